"""The numbers that docs/trust.md and docs/check.md give."""

import pytest
from scripted import PASS, PLAIN, WARM, ScriptedRunner, after, changed, fails_if, judge_of, takes

from verifygate.engine.baseline import fails_plainly
from verifygate.engine.order import OrderCheck, to_run_alone
from verifygate.engine.pipeline import Plan
from verifygate.engine.runner import Seconds
from verifygate.model.options import Options
from verifygate.settings import Settings


@pytest.mark.parametrize(
    ("took", "limit"),
    [(takes(0.25, 0.5), Seconds(3.5, 10)), (takes(2, 2), Seconds(11, 25)), (takes(8, 1), Seconds(24, 15))],
    ids=["by the test", "by the suite", "on many cores"],
)
def test_should_allow_the_stated_time_when_a_mutants_test_is_bounded(took, limit):
    assert judge_of(ScriptedRunner({"a": took})).controls.request(WARM, "a").bounds.of("a") == limit


def test_should_cap_memory_as_the_settings_do_when_a_plan_names_no_cap():
    assert Plan(Options()).memory_mb == Settings().memory_mb


@pytest.mark.parametrize(("seconds", "runs"), [(0.099, 2), (0.1, 0)])
def test_should_run_a_test_twice_more_only_when_it_takes_under_a_tenth_of_a_second(seconds, runs):
    runner = ScriptedRunner({"a": takes(seconds)})

    judge_of(runner).controls.vet(WARM, ["a"])

    assert len(runner.requests) == runs


def test_should_try_ten_times_when_a_flaky_test_does_not_fail_in_a_fresh_process():
    runner = ScriptedRunner({"a": PASS})
    judge = judge_of(runner)

    assert (fails_plainly(judge.pool, judge.baseline, "a"), len(runner.requests)) == (False, 10)


def test_should_run_twenty_five_cases_alone_when_each_costs_a_start():
    tests = [f"t{number}" for number in range(30)]
    baseline = judge_of(ScriptedRunner(dict.fromkeys(tests, PASS), (PLAIN,))).baseline

    assert to_run_alone(baseline, changed(*tests)) == tests[:25]


def test_should_narrow_eight_failures_when_there_are_more():
    judge = judge_of(ScriptedRunner({**dict.fromkeys("abcdefghij", fails_if(after("z"))), "z": PASS}))

    order = OrderCheck(judge.pool, judge.baseline, judge.controls, {}, 1).judge(None, judge.baseline.doubts)

    assert len(order.dependences) == 8
