// A reporter for mocha that appends one JSON object a test to a file, and tells the probes which test is running.
"use strict";
const { appendFileSync } = require("node:fs");

const report = process.env.VERIFYGATE_MOCHA_REPORT;
const write = (event) => appendFileSync(report, `${JSON.stringify(event)}\n`);

module.exports = function Reporter(runner) {
  const told = (status) => (test, error) => {
    const said = error ? String(error.stack || error) : "";
    write({ status, said, isTest: test.type === "test", file: test.file ?? "", parts: test.titlePath() });
  };
  runner.on("test", (test) => process.verifygateRunning("", test.fullTitle()));
  runner.on("test end", () => process.verifygateRunning("", ""));
  runner.on("pass", told("passed"));
  runner.on("fail", told("failed"));
  runner.on("pending", told("skipped"));
  runner.on("end", () => write({ status: "ended" }));
};
