// Keeps vitest loaded between runs. Each test file still gets a new worker, so nothing of one run reaches the next.
// Its argument is JSON: vitest's package, the project's own arguments, the report's file and the mark of an answer.
// Each line on standard input asks for a run. It ends at once where a run could depend on this process's own state.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { home, words, report, mark } = JSON.parse(process.argv.splice(2)[0]);
const api = createRequire(join(home, "package.json")).resolve("vitest/node");
const { createVitest, parseCLI } = await import(pathToFileURL(api));
Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });

const read = (file) => {
  try {
    return readFileSync(file, "latin1");
  } catch {
    return null;
  }
};
const compiled = new Map(); // each file's text when it was last compiled
const stale = new Set();
const watcher = {
  name: "verifygate",
  enforce: "pre",
  transform(_, id) {
    const file = id.split("?")[0];
    compiled.set(file, read(file));
    stale.delete(file);
  },
};

const ours = ["--reporter=json", `--outputFile=${report}`, "--coverage.enabled=false", "--bail=0"];
const { filter, options } = parseCLI(["vitest", "run", ...words, ...ours, "--includeTaskLocation"]);
const settings = { ...options, watch: false, api: false, passWithNoTests: true };
// The tests' temporary folder is emptied after each run, so vitest must keep what it has compiled in another.
const { TMPDIR } = process.env;
process.env.TMPDIR = dirname(report);
const vitest = await createVitest("test", settings, { plugins: [watcher] });
process.env.TMPDIR = TMPDIR;
const isolates = (config) => config.isolate && config.poolOptions?.[config.pool]?.isolate !== false;
const isPlain = ({ config }) =>
  isolates(config) && ["forks", "threads"].includes(config.pool) && !config.globalSetup.length && !config.browser.enabled;
if (options.dom || vitest.projects.length !== 1 || !vitest.projects[0].isRootProject() || !isPlain(vitest)) {
  process.exit();
}
await vitest.init();
const settingsFiles = vitest.vite.config.configFileDependencies;
const ownPattern = vitest.config.testNamePattern;

async function run({ files, pattern, edited, types }) {
  if (edited.some((file) => settingsFiles.includes(file))) return { status: null };
  for (const [file, text] of compiled) {
    if (read(file) === text) continue;
    vitest.invalidateFile(file);
    compiled.delete(file);
    stale.add(file);
  }
  const all = await vitest.globTestSpecifications(files.length ? [] : filter);
  const wanted = all
    .filter((one) => types || one.pool !== "typescript")
    .filter((one) => !files.length || files.includes(one.moduleId));
  if (pattern ?? ownPattern) vitest.setGlobalTestNamePattern(pattern ?? ownPattern);
  else vitest.resetGlobalTestNamePattern();
  process.exitCode = 0;
  vitest.state.clearErrors();
  await vitest.runTestSpecifications(wanted, false);
  // A pass shows nothing about an edit that was not compiled anew.
  return { status: process.exitCode || (edited.some((file) => stale.has(file)) ? null : 0) };
}

for await (const line of createInterface({ input: process.stdin })) {
  process.stdout.write(`\n${mark}${JSON.stringify(await run(JSON.parse(line)))}\n`);
}
process.exit();
