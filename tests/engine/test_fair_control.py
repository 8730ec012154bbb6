import itertools

from verifygate.engine.fair_control import is_earned
from verifygate.model.evidence import Outcome


def test_should_count_a_failure_only_when_the_same_check_was_seen_to_pass_without_the_edit():
    pairs = itertools.product([*Outcome, None], repeat=2)
    assert [pair for pair in pairs if is_earned(*pair)] == [(Outcome.FAILED, Outcome.PASSED)]
