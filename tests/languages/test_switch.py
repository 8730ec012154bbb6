"""Mutants that are built together: the rounds against a scripted compiler, and then real ones."""

import json
import subprocess

import pytest
import support
from parsed import changed
from support import lend

from verifygate.engine.runner import Mutation
from verifygate.languages.node.tool import INSIDE
from verifygate.languages.syntax import mutator
from verifygate.languages.syntax.switch import UNEDITED, Switch
from verifygate.languages.syntax.tool_run import Diagnostic, Position, ToolCase, ToolRun
from verifygate.model.evidence import Outcome
from verifygate.model.ids import IdMaker

CODE = "const TOP: u8 = 90;\nfn f() {\n    g(10, 20, 30, 40, 50);\n}\nfn h() {\n    g(60, 70, 80);\n}\n"
GREEN, RED = (ToolRun((ToolCase("a.rs", ("t",), outcome),)) for outcome in (Outcome.PASSED, Outcome.FAILED))


def built(tmp_path, refused="nothing", suite=GREEN):
    """What becomes of each mutant of a number, by that number, if a copy with `refused` does not compile."""

    def run(overlay):
        lines = overlay["a.rs"].decode().splitlines()
        copied = (number for number in range(1, len(lines)) if "verifygate_on ==" in lines[number - 1])
        places = [Position("a.rs", number + 1) for number in copied if refused in lines[number]]
        return ToolRun(broken=(Diagnostic("no", (places[0],)),)) if places else suite

    mutants = mutator.mutants_of(changed("a.rs", None, CODE), IdMaker("m"))
    (switch := Switch(mutants, tmp_path / "switch")).build(run, GREEN)
    numbers = {one.edit.text: switch.number_of(Mutation("a.rs", one.source.edited([one.edit]))) for one in mutants}
    return {
        int(text): "edited" if number is None else "unbuilt" if switch.error_of(number) else "switched"
        for text, number in numbers.items()
        if text.isdigit()
    }


def test_should_leave_out_only_that_mutant_when_its_copy_does_not_compile(tmp_path):
    assert built(tmp_path, "21") == {
        **dict.fromkeys((11, 31, 41, 51, 61, 71, 81), "switched"),
        21: "unbuilt",
        91: "edited",
    }


def test_should_edit_the_file_for_a_whole_function_when_its_unedited_copy_does_not_compile(tmp_path):
    found = built(tmp_path, "g(60, 70, 80)")
    assert {number for number, route in found.items() if route == "switched"} == {11, 21, 31, 41, 51}
    assert set(found.values()) == {"switched", "edited"}


def test_should_use_no_switch_when_the_suite_fails_on_the_unedited_copies(tmp_path):
    assert set(built(tmp_path, suite=RED).values()) == {"edited"}


FEES = """
    package till

    import "runtime"

    func Fee(total int, extras ...int) (fee int, ok bool) {
        defer func() { fee += len(extras) }()
        fee, free := 5, total >= 100
        if free {
            fee = 0
        }
        ok = total > 0
        return
    }

    func Own() string {
        at, _, _, _ := runtime.Caller(0)
        return runtime.FuncForPC(at).Name()
    }
"""
TEST = """
    package till

    import ("os"; "testing")

    func TestFeeFallsAwayForLargeOrders(t *testing.T) {
        if _, err := os.Stat("verifygate_switch.go"); err == nil {
            log, _ := os.OpenFile(os.Getenv("SCRATCH")+"/switched", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0600)
            log.WriteString("x")
        }
        small, ok := Fee(1, 7)
        if large, _ := Fee(500); small != 6 || large != 0 || !ok || %s {
            t.Fatal(small, large)
        }
    }
"""


@pytest.mark.parametrize(("also", "is_used"), [('Own() == ""', True), ('Own() != "till.Own"', False)])
def test_should_give_true_verdicts_whether_or_not_a_test_can_tell_a_copy_from_its_function(
    repo, tmp_path, also, is_used
):
    support.require("go")
    repo.change({"go.mod": "module till\n\ngo 1.19\n"}, {"fee.go": FEES, "fee_test.go": TEST % also})

    run = repo.check("--only", "mutation")

    survivors = {one["mutated"].strip() for one in run.report["mutants"] if one["status"] != "killed"}
    assert {one for one in survivors if "Caller" not in one} == {
        *("fee, free := 5, total > 100", "fee, free := 5, total >= 101", "ok = total >= 0"),
    }, run.output
    assert (len((tmp_path / "switched").read_text()) > 8) == is_used


TYPED_FEES = """
    export function fee(total: number, note: (text: string) => void) {
      const free = total >= 100;
      if (total < 0) {
        note("negative");
        return 0;
      }
      const cents = free ? 1 : 5;
      return cents * 10 + (total > 500 ? 2 : 3);
    }

    export function sum(count: number): number {
      var all = count * 2;
      return all;
    }
"""
TYPED_TEST = """
    // @ts-nocheck
    import { fee, sum } from "./fee";

    test("charges by the total", () => {
      const line = String(fee).includes("verifygateOn") ? process.pid + " " : "";
      require("fs").appendFileSync(process.env.SCRATCH + "/switched", line);
      const notes = [];
      expect([-1, 0, 99, 100, 500, 900].map((total) => fee(total, (text) => notes.push(text)))).toEqual(
        [0, 53, 53, 13, 13, 12],
      );
      expect([notes, sum(3)]).toEqual([["negative"], 6]);
    });
"""


def test_should_compile_mutants_together_when_jest_checks_their_types(repo, tmp_path):
    settings = {"scripts": {"test": "jest"}, "jest": {"preset": "ts-jest"}}
    options = {"strict": True, "allowUnreachableCode": False, "types": [], "lib": ["es5"], "esModuleInterop": True}
    base = {"package.json": json.dumps(settings), "tsconfig.json": json.dumps({"compilerOptions": options})}
    repo.change({**base, ".gitignore": "node_modules\n"}, {"fee.ts": TYPED_FEES, "fee.test.ts": TYPED_TEST})
    lend(repo, "", "jest", "jest", "ts-jest", "typescript")

    run = repo.check("--only", "mutation", "--workers", "1")

    survivors = [one["mutated"].strip() for one in run.report["mutants"] if one["status"] == "survived"]
    assert survivors == ["return cents * 10 + (total > 501 ? 2 : 3);"], run.output
    processes = (tmp_path / "switched").read_text().split()
    assert len(processes) > 5 * len(set(processes)) > 0


def test_should_run_the_chosen_copy_when_javascript_has_a_switch(tmp_path):
    code = "exports.f = function (n) {\n  const more = n + 10;\n  if (n > 5) return more * 20;\n};\n"
    mutants = mutator.mutants_of(changed("a.js", None, code), IdMaker("m"))
    (switch := Switch(mutants, tmp_path / "switch")).build(lambda overlay: GREEN, GREEN)

    def answers(content):
        (tmp_path / "a.js").write_bytes(content)
        command = [support.require("node"), "-r", INSIDE / "reach.cjs", "-p", "[5, 6].map(require('./a').f)"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout

    edited = {number: one.source.edited([one.edit]) for number, one in switch.mutants.items()}
    numbers = [number for number, content in edited.items() if switch.number_of(Mutation("a.js", content))]
    assert len(numbers) >= 5
    for number, content in {UNEDITED: code.encode(), **{number: edited[number] for number in numbers}}.items():
        switch.choose(number)
        assert answers(switch.overlay["a.js"]) == answers(content)
