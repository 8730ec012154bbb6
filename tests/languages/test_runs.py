"""When a run without the project's tool counts: against a scripted tool, and then against vitest and jest."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import support

from verifygate.lab.process import Limits
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.runs import Runs
from verifygate.languages.syntax.tool_run import ToolCase, ToolRun
from verifygate.model.evidence import Outcome

MUTANT = {"a.go": b"mutant"}


def suite(failing="", only="ab", **more):
    outcomes = {name: Outcome.FAILED if name in failing else Outcome.PASSED for name in only}
    return ToolRun(tuple(ToolCase(name, ("t",), outcome, unit=name) for name, outcome in outcomes.items()), **more)


def scripted(*reruns, used=False):
    """The tool itself passes every test. `asked` has the units of each run, marked `!` where it was the tool's."""
    asked, pending = [], list(reruns)

    def run(bench, chosen):
        asked.append("!" + "".join(chosen.all_units))
        return suite(only=chosen.all_units or "ab")

    def rerun(bench, chosen):
        asked.append("".join(chosen.all_units))
        return pending.pop(0)

    lab = SimpleNamespace(raise_if_full=lambda outputs: None)
    bench = SimpleNamespace(lay=lambda overlay: [], limits=Limits(wall_seconds=9), lab=lab)
    tool = SimpleNamespace(run=run, selects=True, end_the_used_process=lambda bench: asked.append("ended"))
    tool.rerun, tool.run_in_a_used_process = (rerun, lambda *_: None)[:: -1 if used else 1]
    return Runs(tool, bench, ProjectTests(Path(), [], suite()), set()), asked


def test_should_take_a_failure_from_a_rerun_only_when_that_test_has_passed_in_one():
    runs, _ = scripted(suite("a"), suite(), suite("a"))
    assert [runs.of_cases(None, MUTANT, None).green for _ in range(3)] == [True, True, False]


@pytest.mark.parametrize("rerun", [None, ToolRun(), suite(only="a"), suite(timed_out=True), suite(fault="died")])
def test_should_ask_the_tool_when_a_rerun_lacks_an_answer(rerun):
    runs, asked = scripted(rerun)
    assert (runs.of_cases(None, MUTANT, None).cases, asked) == (suite().cases, ["", "!"])


@pytest.mark.parametrize(("failing", "expected"), [("b", ["b"]), ("", ["b", "a"])])
def test_should_run_the_other_files_only_when_the_likeliest_passes(failing, expected):
    runs, asked = scripted(suite(failing, "b"), suite(only="a"))
    runs.steady.add("b::t")
    ran = runs.to_a_failure(MUTANT, suite().cases[::-1])
    assert (asked, [case.unit for case in ran.cases]) == (expected, expected)


@pytest.mark.parametrize(
    ("overlay", "answers", "expected"),
    [
        (MUTANT, [suite("a"), suite(only="a")], ["", "a"]),
        (MUTANT, [suite("a"), suite("a", "a")], ["", "a", "ended", "!"]),
        (MUTANT, [suite("a"), None], ["", "a", "ended", "!"]),
        (MUTANT, [suite()], ["", "!"]),
        ({}, [suite()], [""]),
        ({}, [suite("a")], ["", "ended", "!"]),
    ],
)
def test_should_ask_the_tool_when_a_used_process_could_be_the_cause_of_its_answer(overlay, answers, expected):
    runs, asked = scripted(*answers, used=True)
    assert (runs.of_cases(None, overlay, None).green, asked) == (expected != ["", "a"], expected)


FEE = """
    export function fee(total) {
      globalThis.spoilt ||= total < 0;
      return total >= 100 ? 0 : 5;
    }
"""
TEST = """
    import { appendFileSync } from "node:fs";
    import { expect, it } from "vitest";
    import { fee } from "./fee.js";

    it("is free when the order is large", () => {
      expect(globalThis.spoilt).toBe(undefined);
      appendFileSync(process.env.SCRATCH + "/parents", `${process.ppid}\\n`);
      expect([fee(500), fee(1)]).toEqual([0, 5]);
    });
"""
SET_UP = {
    "vitest.config.js": 'export default { test: { globalSetup: "./up.js" } };',
    "up.js": "export default () => {};",
}


@pytest.mark.parametrize(("more", "stays"), [({}, True), (SET_UP, False)])
def test_should_keep_vitest_loaded_only_when_no_run_can_reach_the_next(repo, tmp_path, more, stays):
    modules = next(up for up in Path(support.require("vitest")).resolve().parents if up.name == "node_modules")
    base = {".gitignore": "node_modules\n", "package.json": '{"type": "module", "scripts": {"test": "vitest"}}'}
    old = FEE.replace(">= 100 ? 0 : 5", "> 100")
    repo.change({**base, **more, "fee.js": old}, {"fee.js": FEE, "fee.test.js": TEST})
    (repo.root / "node_modules").mkdir()
    (repo.root / "node_modules/vitest").symlink_to(modules / "vitest")

    run = repo.check("--only", "mutation", "--workers", "1")

    survivors = {one["mutated"].strip() for one in run.report["mutants"] if one["status"] != "killed"}
    assert survivors == {"return total > 100 ? 0 : 5;", "return total >= 101 ? 0 : 5;"}
    parents = (tmp_path / "parents").read_text().split()
    assert (len(set(parents)) < len(parents), len(parents) > 8) == (stays, True), parents


JEST_FEE = """
    const os = require("node:os");
    exports.fee = (total) => {
      if (total < 0) os.spoilt = true;
      return total >= 100 ? 0 : 5;
    };
"""
JEST_TEST = """
    const fs = require("node:fs");
    const { fee } = require("./fee");

    it("is free when the order is large", async () => {
      expect(require("node:os").spoilt).toBe(undefined);
      fs.appendFileSync(process.env.SCRATCH + "/processes", `${process.pid}\\n`);
      // MORE
      expect([fee(500), fee(1)]).toEqual([0, 5]);
    });
"""
LISTENS = """await new Promise((done, fail) =>
        require("node:net").createServer().on("error", fail).listen("\\0" + process.env.SCRATCH, done).unref());"""


@pytest.mark.parametrize(("more", "stays"), [("", True), (LISTENS, False)], ids=["tidy", "holds a socket"])
def test_should_keep_jest_loaded_and_its_verdicts_true_when_runs_leave_state(repo, tmp_path, more, stays):
    modules = next(up for up in Path(support.require("jest")).resolve().parents if up.name == "node_modules")
    base = {".gitignore": "node_modules\n", "package.json": '{"scripts": {"test": "jest --forceExit"}}'}
    repo.change(base, {"fee.js": JEST_FEE, "fee.test.js": JEST_TEST.replace("// MORE", more)})
    (repo.root / "node_modules").mkdir()
    (repo.root / "node_modules/jest").symlink_to(modules / "jest")

    run = repo.check("--only", "mutation", "--workers", "1")

    killed = {one["mutated"].strip() for one in run.report["mutants"] if one["status"] == "killed"}
    assert {one["line"] for one in run.report["mutants"] if one["status"] == "survived"} == {3, 4}
    assert killed == {"return total >= 100 ? 0 : 6;", "return total < 100 ? 0 : 5;", "return total >= 100 ? 1 : 5;"}
    processes = (tmp_path / "processes").read_text().split()
    assert (len(set(processes)) < len(processes)) == stays, processes
