import importlib
import pkgutil
from dataclasses import is_dataclass, replace

import pytest
from scripted import FAIL, PASS, WARM, leaves, mutation

from verifygate import engine
from verifygate.engine.runner import Bounds, CaseResult, Ending, Route, RunRequest, RunResult, Seconds
from verifygate.model.evidence import Outcome


def test_should_keep_only_their_limits_and_checkpoints_when_a_request_is_narrowed():
    limits = (("a", Seconds(1, 1)), ("b", Seconds(2, 2)), ("c", Seconds(3, 3)))
    bounds = Bounds(100, Seconds(9, 9), limits)
    request = RunRequest(WARM, ("a", "b", "c"), edit=mutation(), bounds=bounds, chance=7, checkpoints=(0, 1, 2))

    assert request.only(["c", "b"]) == replace(
        request, tests=("c", "b"), bounds=replace(bounds, tests=limits[1:]), checkpoints=(0, 1)
    )


def test_should_stay_unbounded_when_a_request_without_bounds_is_narrowed():
    assert RunRequest(WARM).only(["a"]) == RunRequest(WARM, ("a",))


def test_should_ask_for_nothing_extra_when_a_request_names_only_its_route():
    request = RunRequest(WARM)

    assert not any((request.stop_at_failure, request.watch, request.describe, request.explain, request.optional))


@pytest.mark.parametrize(
    ("outcome", "failed"),
    [
        (Outcome.PASSED, False),
        (Outcome.SKIPPED, False),
        (Outcome.FAILED, True),
        (Outcome.ERROR, True),
        (Outcome.MISSING_SYMBOL, True),
    ],
)
def test_should_count_a_case_as_failed_when_it_neither_passed_nor_was_skipped(outcome, failed):
    assert replace(PASS, outcome=outcome).failed is failed


def test_should_name_the_first_failure_when_several_tests_fail():
    run = RunResult((replace(PASS, id="a"), replace(FAIL, id="b"), replace(FAIL, id="c")))

    assert run.tests == ("a", "b", "c")
    assert run.failure.id == "b"
    assert [run.failed(test) for test in "abcd"] == [False, True, True, False]


def test_should_give_positions_and_digests_when_some_tests_left_state():
    assert RunResult((PASS, leaves(0), PASS, leaves(7))).trail == [(1, 0), (3, 7)]


def test_should_tell_a_time_limit_from_other_endings_when_a_run_ends():
    runs = [RunResult(ending=ending) for ending in Ending]

    assert {run.ending for run in runs if run.finished} == {Ending.FINISHED}
    assert {run.ending for run in runs if run.timed_out} == {Ending.OUT_OF_CPU, Ending.OUT_OF_TIME}


def test_should_claim_nothing_when_a_runner_leaves_a_field_out():
    case, run = CaseResult("a", Outcome.PASSED), RunResult()

    assert (case.took, case.output, case.breadth) == ((0, 0), "", 0)
    assert (run.explanation, run.cases, run.memory_mb) == ("", (), 0)
    assert (Route("plain").cost, Bounds(1, Seconds()).tests) == ("", ())


def test_should_be_frozen_when_a_value_is_shared_between_workers():
    modules = [importlib.import_module(one.name) for one in pkgutil.iter_modules(engine.__path__, "verifygate.engine.")]
    values = {kind for module in modules for kind in vars(module).values() if is_dataclass(kind)}

    assert RunRequest in values
    assert [kind for kind in values if isinstance(kind, type) and not kind.__dataclass_params__.frozen] == []
