// A mocha reporter that writes results in the guard's own format.
"use strict";
const { openSync, writeSync } = require("node:fs");

module.exports = function Reporter(runner) {
  const report = openSync(process.env.VERIFYGATE_MOCHA_REPORT, "a");
  const say = (fact) => writeSync(report, JSON.stringify(fact) + "\n");
  const told = (outcome) => (test, error) =>
    say({ kind: "test", test: test.fullTitle(), outcome, output: String(error?.message ?? "") });
  runner.on("pass", told("passed")).on("fail", told("failed")).on("pending", told("skipped"));
  runner.on("end", () => say({ kind: "finished" }));
};
