// Loaded into every Node process of the run with probes. It records which test reaches which site.
"use strict";
const { appendFileSync, readFileSync } = require("node:fs");

const log = process.env.VERIFYGATE_REACH_LOG;
const seen = new Set();
let running = ["", ""];

// `world` is the global object that the probe sees, which under jest is the test file's own.
function whoIs(world) {
  const vitest = world.__vitest_worker__;
  if (vitest) {
    const names = [];
    let task = vitest.current?.type === "test" ? vitest.current : undefined;
    for (; task && !task.filepath; task = task.suite) names.unshift(task.name);
    return [vitest.filepath, names.join(" ")];
  }
  const jest = world[Symbol.for("$$jest-matchers-object")]?.state;
  return jest?.testPath ? [jest.testPath, jest.currentTestName ?? ""] : running;
}

process.verifygateRunning = (file, test) => {
  running = [file, test];
};

// Which of the mutants that were compiled together is in force.
process.verifygateSwitch = (file) => Number(readFileSync(file, "latin1"));

process.verifygateReach = (site, world) => {
  const [file, test] = whoIs(world);
  const line = `${site}\t${file ?? ""}\t${test.replace(/\s/g, " ")}\n`;
  if (!seen.has(line)) {
    seen.add(line);
    appendFileSync(log, line);
  }
};

// Only the process of a test file: a hook would make any child of that one print a test report.
if (process.env.NODE_TEST_CONTEXT && !process.env.VERIFYGATE_TEST_FILE && require("node:worker_threads").isMainThread) {
  process.env.VERIFYGATE_TEST_FILE = process.argv[1];
  require("node:test").beforeEach((test) => {
    running = [process.argv[1], test.name];
  });
}
running = [process.env.VERIFYGATE_TEST_FILE ?? "", ""];
