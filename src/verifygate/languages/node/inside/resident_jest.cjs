// Keeps jest and its compilers loaded between runs. Each test file still gets its own context and its own modules.
// Its argument is JSON: jest's package, the project's own arguments, the report's file and the mark of an answer.
// Each line on standard input asks for a run. It ends at once when a run leaves a port, a file or a process open.
"use strict";
const { fstatSync, readFileSync, readdirSync } = require("node:fs");
const { join } = require("node:path");
const { createInterface } = require("node:readline");
const { setTimeout: pause } = require("node:timers/promises");

const { home, words, report, mark } = JSON.parse(process.argv[2]);
process.argv.splice(1, Infinity, join(home, "bin/jest.js"), ...words);
process.env.NODE_ENV ??= "test";
const jest = require(home);
const folder = process.cwd();

function isHeld(descriptor) {
  try {
    const kind = fstatSync(Number(descriptor));
    return kind.isSocket() || kind.isFile();
  } catch {
    return false; // the listing's own
  }
}
const held = () =>
  readdirSync("/dev/fd").filter(isHeld).length +
  process.getActiveResourcesInfo().filter((kind) => kind === "ProcessWrap" || kind === "Timeout").length;

async function serve() {
  for await (const line of createInterface({ input: process.stdin })) {
    const before = held();
    await jest.run(JSON.parse(line).words);
    process.chdir(folder);
    await new Promise(setImmediate);
    // jest's own reporter sets a timer of 100 ms, which outlives a quick run.
    for (let waits = 15; waits && held() > before; waits--) await pause(10);
    if (held() > before) break;
    const status = JSON.parse(readFileSync(report, "utf8")).success ? 0 : 1;
    process.stdout.write(`\n${mark}${JSON.stringify({ status })}\n`);
  }
}
serve().finally(() => process.exit());
