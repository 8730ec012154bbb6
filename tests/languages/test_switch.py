"""Mutants that are built together: the rounds against a scripted compiler, and then real ones."""

import pytest
import support
from parsed import changed

from verifygate.engine.runner import Mutation
from verifygate.languages.syntax import mutator
from verifygate.languages.syntax.switch import Switch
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
