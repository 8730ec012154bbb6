from dataclasses import replace

import pytest

from verifygate.checklist.judge import judge
from verifygate.languages.paths import Roles
from verifygate.model.evidence import Evidence, Mutant, MutantStatus, Suite
from verifygate.model.options import Mode, Step
from verifygate.model.report import Rules
from verifygate.recheck.edits import needless
from verifygate.recheck.settling import left_of_gaps, left_of_items, steps_for
from verifygate.reports.todo import todo
from verifygate.settings import Settings

KILLED, SURVIVED, NOT_RUN = MutantStatus.KILLED, MutantStatus.SURVIVED, MutantStatus.NOT_RUN


def report(*statuses):
    mutants = (
        Mutant(f"m-{at}", "shop.py", 10 * at + 1, 10 * at + 1, "operator", "a + b", "a - b", f"f{at}", "", status)
        for at, status in enumerate(statuses)
    )
    evidence = Evidence(Suite("check", 1), mutants=tuple(mutants))
    return judge(evidence, (), Rules(Mode.CHANGE_SET, False, (Step.LEDGER, Step.MUTATION)))


@pytest.mark.parametrize("status", MutantStatus)
def test_should_settle_a_survivor_only_when_the_edited_tests_catch_it(status):
    last = report(SURVIVED, KILLED)
    assert left_of_gaps(last, report(status, SURVIVED), todo(last)) == ([] if status.caught else todo(last))


@pytest.mark.parametrize(("status", "left"), [(KILLED, []), (SURVIVED, ["m-0"]), (NOT_RUN, ["m-0"])])
def test_should_keep_a_named_gap_open_when_it_has_no_verdict_and_another_fails_the_item(status, left):
    wanted = todo(report(SURVIVED, SURVIVED))[:1]
    assert [one.id for one in left_of_items(report(status, SURVIVED), wanted, is_all=False)] == left


@pytest.mark.parametrize(("item", "steps"), [("isolation", {Step.ORDER}), ("coverage", set(Step))])
def test_should_run_the_steps_that_decide_it_when_an_item_blocked(item, steps):
    assert steps_for([replace(todo(report(SURVIVED))[0], items=(item,))]) == steps


@pytest.mark.parametrize(("edited", "spared"), [("tests/test_a.py", ("tests/test_c.py",)), ("tests/rates.csv", ())])
def test_should_spare_a_test_file_only_when_it_cannot_see_the_edit(edited, spared):
    files = {"tests/test_a.py": b"", "tests/test_b.py": b"from test_a import Cases", "tests/test_c.py": b""}
    roles = Roles(tuple(files), files.get, Settings(), ())
    assert needless([edited], tuple(files), roles, files.get) == spared
