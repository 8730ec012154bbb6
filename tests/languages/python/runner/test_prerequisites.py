import pytest

from verifygate.languages.python.runner.prerequisites import Prerequisites
from verifygate.languages.python.runner.results import PytestResult, PytestRun
from verifygate.model.evidence import Outcome
from verifygate.probe.messages import Imposed, Provenance

SUITE = ("a", "b", "c", "d")


def needs_of_d(outcome, wanted, imposed=None):
    watched = PytestRun(
        tuple(PytestResult(name, Outcome.PASSED) for name in SUITE), provenance=Provenance(imposed=imposed or Imposed())
    )
    found = Prerequisites(watched)
    found.learn([PytestResult("d", outcome)], lambda tests: set(wanted) <= set(tests))
    return found.before(["d", "b"])


@pytest.mark.parametrize(("wanted", "order"), [("b", "bd"), ("ac", "abcd"), ("", "db"), ("z", "db")])
def test_should_run_what_a_test_needs_first_when_it_is_skipped_without(wanted, order):
    assert needs_of_d(Outcome.SKIPPED, wanted) == tuple(order)


@pytest.mark.parametrize(
    ("imposed", "order"),
    [
        (Imposed(("c", "a", "d", "b"), ("d",)), "adb"),
        (Imposed(("c", "a", "d", "b"), ()), "db"),
        (Imposed(("c", "d", "b", "a"), ("d",)), "db"),
    ],
)
def test_should_excuse_a_failure_alone_only_when_the_test_asked_to_come_after(imposed, order):
    assert needs_of_d(Outcome.FAILED, "a", imposed) == tuple(order)
