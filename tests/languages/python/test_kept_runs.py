from dataclasses import replace

import pytest
from scripted import FAIL, PASS, PLAIN, ScriptedRunner, in_turn, mutation

from verifygate.engine.runner import Bounds, Ending, Parent, RunRequest, Seconds
from verifygate.languages.python.kept_runs import KeptRuns
from verifygate.languages.python.runner.results import PytestRun

CONTROL = RunRequest(PLAIN, ("a",), bounds=Bounds(100, Seconds(1, 1)), chance=2)
REPLAY = replace(CONTROL, edit=Parent.WITH_NEW_TESTS)


def runs_again(request, later=None, result=PASS, code="", failing=(), **fields):
    """Whether a second check makes a run that the first has made twice."""
    runner = ScriptedRunner({"a": result}, amend=lambda request, run: PytestRun(**vars(run) | fields))
    first, second = KeptRuns(runner, lambda parent: ""), KeptRuns(runner, lambda parent: code)
    first.run(request)
    first.run(request)
    second.earlier = first.to_keep(failing, on_the_parent=request.edit is not None)
    second.run(later or request)
    return len(runner.requests) == 3


def test_should_not_run_again_when_only_the_time_limits_differ():
    assert not runs_again(CONTROL, replace(CONTROL, bounds=Bounds(100, Seconds(2, 2)), optional=True))
    assert not runs_again(REPLAY, result=FAIL)
    assert not runs_again(RunRequest(PLAIN, (), edit=Parent.AS_IT_WAS, describe=True))


@pytest.mark.parametrize("other", [{"chance": 3}, {"bounds": Bounds(64, Seconds(1, 1))}, {"skip": frozenset("b")}])
def test_should_run_again_when_the_request_differs(other):
    assert runs_again(CONTROL, replace(CONTROL, **other))


@pytest.mark.parametrize("kind", [{"edit": mutation()}, {"edit": Parent.AS_IT_WAS}, {"checkpoints": (0,)}])
def test_should_run_again_when_that_kind_of_run_is_never_kept(kind):
    assert runs_again(replace(CONTROL, **kind))


def test_should_run_again_when_the_answer_might_be_another():
    assert runs_again(REPLAY, code="edited")
    assert runs_again(REPLAY, result=in_turn(FAIL, PASS))
    assert runs_again(REPLAY, result=FAIL, failing={"a"})
    assert runs_again(REPLAY, ending=Ending.OUT_OF_TIME)
    assert runs_again(CONTROL, result=FAIL)
    assert runs_again(CONTROL, exclusive=True)


def test_should_really_repeat_a_red_when_the_earlier_check_saw_it_only_once():
    runner = ScriptedRunner({"a": in_turn(FAIL, PASS)}, amend=lambda request, run: PytestRun(**vars(run)))
    first, second = KeptRuns(runner, str), KeptRuns(runner, str)
    first.run(REPLAY)
    second.earlier = first.to_keep((), on_the_parent=True)

    assert [second.run(REPLAY).failed("a") for _ in range(2)] == [True, False]
    assert second.to_keep((), on_the_parent=True) == {}
