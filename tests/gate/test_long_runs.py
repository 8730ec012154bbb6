"""Progress, `--fail-fast`, and resuming after an interrupt."""

import subprocess
import sys
from dataclasses import replace

import pytest
from samples import MUTANT
from shop import MUTATION, START, WEAK, WEAK_TESTS, assert_only_the_boundary_survives, verdicts

from verifygate.cli.progress import ProgressBar
from verifygate.gate.watching import Watch
from verifygate.lab.budget import Budget
from verifygate.lab.progress import Progress
from verifygate.ledger.waivers import WaiverKind, waiver_for
from verifygate.model.evidence import MutantStatus

WAIVER = waiver_for(MUTANT, WaiverKind.WONT_TEST, "why")
UNREACHED = replace(MUTANT, status=MutantStatus.NO_COVERAGE)


def test_should_give_a_log_counts_an_estimate_and_each_survivor_when_the_run_is_long(capsys):
    now = [0]
    meter = ProgressBar(lambda: now[0])
    meter.start("mutants", 40)
    meter.escaped(replace(MUTANT, path="fee.py", original="a >= b", mutated="a > b"))
    meter.escaped(UNREACHED)
    assert capsys.readouterr().err == "verifygate: running 40 mutants\n"

    for _ in range(10):
        meter.advance("mutants")
    now[0] = 12
    meter.tick()
    meter.tick()
    for _ in range(20):
        meter.advance("mutants")
    now[0] = 22
    meter.tick()
    meter.close()

    assert capsys.readouterr().err.splitlines() == [
        "verifygate: survivor at fee.py:2: a >= b  ->  a > b",
        "verifygate: 10 of 40 mutants",
        "verifygate: 30 of 40 mutants, 7 s left at this pace",
    ]


@pytest.mark.parametrize(
    ("mutant", "waivers", "advisory", "stops"),
    [
        (MUTANT, [], [], True),
        (MUTANT, [WAIVER], [], False),
        (MUTANT, [], ["mutation"], False),
        (replace(MUTANT, of_a_message=True), [], [], False),
        (MUTANT, [replace(WAIVER, id="r-1")], [], True),
        (UNREACHED, [replace(WAIVER, id="r-1")], [], False),
    ],
)
def test_should_stop_at_an_escape_only_when_it_is_sure_to_block(mutant, waivers, advisory, stops):
    Watch(Progress(), waivers, advisory, budget := Budget()).escaped(mutant)
    assert budget.is_spent == stops


@pytest.mark.parametrize(("tests", "item"), [(WEAK_TESTS, "mutation"), (WEAK_TESTS.replace("== 5", "== 6"), "suite")])
def test_should_fail_with_mutants_unrun_and_spoil_no_later_run_when_it_fails_fast(repo, tests, item):
    repo.change(START, {**WEAK, "tests/test_shipping.py": tests})

    fast = repo.check("--fail-fast", "--workers", "1")

    assert (fast.exit, fast.item(item), "not-run" in fast.statuses()) == (1, "fail", True)
    assert verdicts(repo.check()) == verdicts(repo.check("--no-cache"))


def test_should_resume_from_its_verdicts_when_it_was_interrupted(repo, tmp_path):
    stops = """
        import os, pathlib, signal, time
        from shop.shipping import shipping

        def pytest_runtest_setup():
            gate = pathlib.Path(os.environ["SCRATCH"], "gate")
            if shipping(1) == 6 and gate.exists():
                os.kill(int(gate.read_text()), signal.SIGTERM)
                time.sleep(3)
    """
    repo.change(START, {**WEAK, "tests/conftest.py": stops})
    command = [sys.executable, "-P", "-m", "verifygate", "check", "base", *MUTATION, "--workers", "1"]
    with subprocess.Popen(command, cwd=repo.root, env=repo.env) as gate:
        (tmp_path / "gate").write_text(str(gate.pid))
        assert gate.wait(60) == 130
    (tmp_path / "gate").unlink()

    run = repo.check(*MUTATION)

    assert_only_the_boundary_survives(run)
    assert 0 < run.report["cache"][0]["mutants"] < len(run.report["mutants"])
