"""Judges one mutant against a scripted runner."""

from scripted import (
    fails_if,
    in_turn,
    is_trial,
    judge_of,
    load_error,
    mutant,
    mutated,
    mutation,
)

from verifygate.engine.baseline import Doubts
from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.engine.runner import RunResult
from verifygate.engine.test_selection import Reach, Selector
from verifygate.model.evidence import MutantStatus

KILLED, TIMEOUT, SURVIVED = MutantStatus.KILLED, MutantStatus.TIMEOUT, MutantStatus.SURVIVED
ERROR = MutantStatus.ERROR
KILLS = fails_if(mutated)
KILLED_BY_A = MutantVerdict(KILLED, "a", proof=("a",))
NO_SOUND_TEST = MutantVerdict(MutantStatus.NOT_RUN, note="only failing or flaky tests could see it")
BAD_IMPORT = RunResult(errors=(load_error("y.py"),), never_began=True)


def selection_of(judge, tests=("a",), swaps=True, **reach):
    return Selector(judge.baseline, ()).select(mutant(), mutation(swaps=swaps), Reach(tuple(tests), **reach))


def verdict_of(runner, tests=("a",), flaky=(), judge=None, **reach):
    judge = judge or judge_of(runner)
    return judge.verdict(selection_of(judge, tests, **reach), Doubts(frozenset(flaky)))


def kills(runner, tests, flaky=(), judge=None):
    judge = judge or judge_of(runner)
    return judge.kills(selection_of(judge, runner.suite), tests, Doubts(frozenset(flaky)))


def tried(runner):
    return [(trial.route, trial.tests) for trial in runner.trials]


def trial_on(route):
    return lambda request: is_trial(request) and request.route == route


def bounded(scene):
    return scene.request.bounds is not None


def answers(*runs):
    """Trials get these results in turn, and the last from then on. None is the suite's own."""
    script = in_turn(*runs)
    return lambda request, run: (is_trial(request) and script(request)) or run
