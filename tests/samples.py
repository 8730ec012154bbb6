"""Reports made by hand, for the tests of the formats."""

from dataclasses import replace

from verifygate.model.change import FileChange, Hunk
from verifygate.model.evidence import (
    Failure,
    Finding,
    Gap,
    Mutant,
    MutantStatus,
    Outcome,
    Replay,
    Row,
    RowKind,
    RowStatus,
    Suite,
)
from verifygate.model.options import Mode
from verifygate.model.proof import Proof
from verifygate.model.report import Item, ItemStatus, Report, Verdict

AWKWARD = '</pre><img src=x onerror="document.title=1"> ]]> & {0} [a](b) 100%\x1b[2J\x00\udc80\u202e\n::error::forged'
LINE = '    return "😀<b>" if total >= 100 else None'
PATH = "shop/a b,c:é.py"
FILES = (
    FileChange(
        PATH,
        PATH,
        b"def fee(total):\n    pass\n",
        f"def fee(total):\r\n{LINE}\r\n".encode(),
        (Hunk(range(2, 3), range(2, 3)),),
    ),
)
MUTANT = Mutant("m-0", PATH, 2, 2, "comparison", LINE, LINE.replace(">=", ">"), "fee", "d", MutantStatus.SURVIVED)


def ladder(power):
    return {f"n={size}": 3 * size**power for size in (100, 200, 400, 800)}


def awkward_report():
    """One of everything, with text that means something to some format wherever a user's text can stand."""
    test = f"tests/test_fee.py::test_fee[{AWKWARD}]"
    mutants = [
        replace(MUTANT, id=f"m-{at}", status=status, killed_by=test if status == "killed" else None)
        for at, status in enumerate(MutantStatus)
    ]
    point = {
        "step": 1,
        "call": 1,
        "dependency": "http",
        "interaction": AWKWARD,
        "timing": "ack-lost",
        "retry": "succeeds",
    }
    point |= {"remains": {"external": "a charge"}, "problem": "2 charges after the retry"}
    return Report(
        1,
        Verdict.FAIL,
        False,
        True,
        Mode.CHANGE_SET,
        "a" * 40,
        "b" * 40,
        Suite("pytest", 3, 1, 0, (Failure(test, "tests/test_fee.py", 4, AWKWARD),)),
        ledger=(
            Row("r-1", PATH, 2, "fee", RowKind.BRANCH, AWKWARD, "unit", "d"),
            Row("r-2", PATH, 1, "fee", RowKind.FUNCTION, "fee", "unit", "d", RowStatus.TESTED, (test,)),
            Row("r-3", "", 0, "", RowKind.CLAIM, "it is fast", "unit", "d"),
        ),
        mutants=(*mutants, replace(MUTANT, id="m-waived", reason=AWKWARD)),
        red_green=(Replay(test, Outcome.PASSED, Outcome.FAILED, head_output="all is well", parent_output=AWKWARD),),
        checklist=(
            *(Item(name, ItemStatus.FAIL, AWKWARD, True, "Add a test.") for name in ("suite", "ledger", "mutation")),
            Item("test-names", ItemStatus.FAIL, "1 vague name", False),
            Item("leaks", ItemStatus.NOT_APPLICABLE, "nothing triggers it", False),
        ),
        findings=(Finding("f-1", "vague-name", test, "tests/test_fee.py", 4, AWKWARD),),
        proofs=(
            Proof(test, "complexity", "fail", "It grows as n^2.", {"counters": ladder(2), "baseline": ladder(1)}),
            Proof("tests/test_pay.py::test_pay", "failpoints", "fail", "0 of 1 points", {"matrix": [point]}),
        ),
        gaps=(Gap("mutation", AWKWARD),),
        notes=(AWKWARD,),
        base_name="<main>",
    )


def huge_report(count):
    mutants = tuple(
        replace(MUTANT, id=f"m-{at:08x}", line=3 * at + 1, end_line=3 * at + 1, mutated=f"{MUTANT.mutated} {at}")
        for at in range(count)
    )
    rows = tuple(
        Row(f"r-{at:08x}", PATH, 3 * at + 1, "fee", RowKind.BRANCH, LINE * 3, "unit", "d") for at in range(count)
    )
    return replace(awkward_report(), mutants=mutants, ledger=rows)


FEE = "def fee(total):\n    if total >= 100:\n        return 0\n    return 5\n"
START = {
    "shop.py": "NAME = 'shop'\n",
    "tests/test_shop.py": "def test_should_import():\n    import shop\n    assert shop.NAME\n",
}


def fee_change(*totals):
    """A change to START. Its tests leave a survivor unless `totals` has 99 and 100."""
    body = "".join(f"    assert fee({total}) == {0 if total >= 100 else 5}\n" for total in totals)
    test = f"from fees import fee\n\n\ndef test_should_waive_the_fee_when_the_order_is_large():\n{body}"
    return {"fees.py": FEE, "tests/test_fees.py": test}
