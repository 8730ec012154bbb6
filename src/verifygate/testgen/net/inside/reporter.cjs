// A node:test reporter that writes results in the guard's own format.
"use strict";

module.exports = async function* report(events) {
  const errors = [];
  const line = (fact) => JSON.stringify(fact) + "\n";
  for await (const { type, data } of events) {
    if (type === "test:stderr") errors.push(data.message);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const failed = type === "test:fail";
    // A file that registers no test, or cannot be loaded, is itself reported as a test.
    if (data.nesting === 0 && data.file?.endsWith(data.name.replace(/^\.\//, ""))) {
      if (failed) yield line({ kind: "unbuilt", output: errors.join("").slice(-2000) });
    } else if (data.details?.type !== "suite" || failed) {
      const outcome = data.skip || data.todo ? "skipped" : failed ? "failed" : "passed";
      yield line({ kind: "test", test: data.name, outcome, output: String(data.details?.error?.message ?? "") });
    }
  }
  yield line({ kind: "finished" });
};
