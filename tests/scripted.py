"""A test runner and a language that follow a script, for testing the engine without a process or a clock.

A suite is a dict from a test's name to its result, or to a function that gives the result for a `Scene`:

    ScriptedRunner({"adds": PASS, "totals": fails_if(lambda scene: scene.mutant and "adds" in scene.before)})
"""

import itertools
import math
from dataclasses import dataclass, replace

from verifygate.engine.baseline import run_baseline
from verifygate.engine.controls import Controls
from verifygate.engine.mutant_verdict import Judge
from verifygate.engine.mutation_run import Target
from verifygate.engine.pipeline import Adapter
from verifygate.engine.pool import Pool
from verifygate.engine.red_green import ChangedTest
from verifygate.engine.runner import (
    Abilities,
    Case,
    CaseResult,
    Ending,
    Mutation,
    Parent,
    Route,
    RunRequest,
    RunResult,
    Seconds,
)
from verifygate.engine.test_selection import Reach
from verifygate.lab.budget import Budget
from verifygate.lab.progress import Progress
from verifygate.model.evidence import Evidence, Failure, Mutant, Outcome, family

WARM = Route("warm", "is swapped in", preloaded=True)
FORK = Route("fork", "gets a fork")
PLAIN = Route("plain", "gets a process")
FILE = "test_shop.py"

PASS = CaseResult("", Outcome.PASSED, Seconds(0.01, 0.01))
FAIL = replace(PASS, outcome=Outcome.FAILED, output="assert False")
SKIP = replace(PASS, outcome=Outcome.SKIPPED)
CRASH = replace(FAIL, output="Segmentation fault")
SPIN = replace(PASS, took=Seconds(math.inf, math.inf))
STALL = replace(PASS, took=Seconds(0, math.inf))
FAULT = RunResult(ending=Ending.FAULT, explanation="the disk is full")
UNAVAILABLE = RunResult(ending=Ending.UNAVAILABLE, explanation="a thread is running")

_OWN_LIMIT = Seconds(10_000, 10_000)


@dataclass(frozen=True)
class Scene:
    """What a test's result may depend on: the request, the tests that ran `before` it, and other runs beside it."""

    request: RunRequest
    before: tuple[str, ...]
    crowded: bool

    @property
    def route(self):
        return self.request.route

    @property
    def mutant(self):
        """The name of the one in force."""
        edit = self.request.edit
        if not isinstance(edit, Mutation):
            return None
        return edit.swap if self.route.preloaded else edit.content.decode()

    @property
    def on_parent(self):
        return isinstance(self.request.edit, Parent)


def when(condition, result, otherwise=PASS):
    return lambda scene: _played(result if condition(scene) else otherwise, scene)


def fails_if(condition):
    return when(condition, FAIL)


def in_turn(*results):
    """One for each time that it is asked, and the last from then on."""
    script = itertools.chain(results, itertools.repeat(results[-1]))
    return lambda scene: _played(next(script), scene)


def mutated(scene):
    return scene.mutant is not None


def on_parent(scene):
    return scene.on_parent


def crowded(scene):
    return scene.crowded


def after(test):
    return lambda scene: test in scene.before


def takes(cpu, wall=None):
    return replace(PASS, took=Seconds(cpu, cpu if wall is None else wall))


def leaves(state):
    return replace(PASS, state=state)


def load_error(path=FILE):
    return Failure(path, path, 1, "ImportError: no shop")


def instead(condition, whole=None, **fields):
    """For a runner's `amend`: where the request meets the condition, another result or other fields."""
    return lambda request, run: replace(whole or run, **fields) if condition(request) else run


def is_trial(request):
    return isinstance(request.edit, Mutation)


def _played(script, scene):
    return script(scene) if callable(script) else script


def _file_of(test):
    return test.rpartition("::")[0] or FILE


class ScriptedRunner:
    """It keeps its `requests`. `amend(request, run)` has the last word on each result.

    An odd seed shuffles the tests into reverse, and an even one leaves them as they are.
    """

    command = "check"

    def __init__(self, suite, routes=(WARM, PLAIN), amend=None, **abilities):
        self.suite, self.routes, self.abilities = suite, routes, Abilities(**abilities)
        self.amend = amend or (lambda request, run: run)
        self.requests = []
        self.has_company = self.abandoned = False

    @property
    def trials(self):
        return [request for request in self.requests if is_trial(request)]

    def run(self, request):
        assert request.route in self.routes
        self.requests.append(request)
        tests = self._tests(request)
        lines = {test: line for line, test in enumerate(self.suite, 1)}
        cases = tuple(Case(test, _file_of(test), _file_of(test), lines[test]) for test in tests if request.describe)
        return self.amend(request, replace(self._play(request, tests), cases=cases, crowded=self.has_company))

    def command_for(self, tests):
        return " ".join([self.command, *tests]) if self.abilities.orders else ""

    def abandon(self):
        self.abandoned = True

    def _tests(self, request):
        tests = list(self.suite)
        if self.abilities.selects:
            asked = tests if request.tests is None else [test for test in request.tests if test in tests]
            tests = [test for test in (asked if self.abilities.orders else tests) if test in asked]
            tests = [test for test in tests if test not in request.skip]
        return tests[::-1] if (request.shuffle or 0) % 2 else tests

    def _play(self, request, tests):
        results, unreported = [], []
        limits = dict(request.bounds.tests) if request.bounds else {}
        for at, test in enumerate(tests):
            script = _played(self.suite[test], Scene(request, tuple(tests[:at]), self.has_company))
            if script is None:  # there is no such case in this scene
                continue
            unreported += [] if script.state is None else [script.state]
            state = None
            if unreported and request.route.preloaded and (request.watch or at in request.checkpoints):
                state, unreported = hash(tuple(unreported)), []
            result = replace(script, id=test, state=state, output=script.output if request.explain else "")
            limit = limits.get(test, _OWN_LIMIT)
            if result.took.cpu > limit.cpu or result.took.wall > limit.wall:
                ending = Ending.OUT_OF_CPU if result.took.cpu > limit.cpu else Ending.OUT_OF_TIME
                result = replace(
                    result, outcome=Outcome.FAILED, hung=True, late=ending is Ending.OUT_OF_TIME, took=limit
                )
                return RunResult((*results, result), ending=ending, cut_short=True)
            results.append(result)
            if script is CRASH:
                return RunResult(tuple(results), ending=Ending.DIED, cut_short=True)
            if result.failed and request.stop_at_failure:
                break
        return RunResult(tuple(results))


class BusyPool(Pool):
    """As if other workers were always at work: a run has company unless it asks to be alone or runs take turns."""

    def run(self, request, alone=False):
        self.runner.has_company = not (alone or self.serial)
        return super().run(request, alone)


class ScriptedBudget(Budget):
    """Time passes only when a test adds to `used`."""

    used = 0.0


class RecordedProgress(Progress):
    def __init__(self):
        self.events = []

    def start(self, task, total=None):
        self.events.append(("start", task, total))

    def advance(self, task):
        self.events.append(("advance", task))

    def finish(self, task):
        self.events.append(("finish", task))

    def escaped(self, mutant):
        self.events.append(("escaped", mutant.id, mutant.status))

    def suite_failed(self):
        self.events.append(("suite failed",))


def judge_of(runner, pool=Pool, budget=None, thorough=False):
    """With the baseline run, and its requests forgotten."""
    pool = pool(runner, budget=budget)
    baseline = run_baseline(pool)
    runner.requests.clear()
    return Judge(pool, baseline, Controls(pool, baseline, 100), thorough)


def mutant(name="m", operator="operator", unit="", path="shop.py"):
    return Mutant(name, path, 1, 1, operator, "a + b", "a - b", unit, "")


def mutation(name="m", swaps=True):
    return Mutation("shop.py", name.encode(), name if swaps else None)


def target(name, *tests, operator="operator", **fields):
    """A mutant of a line that these tests run."""
    return Target(mutant(name, operator), lambda: mutation(name), **{"reach": Reach(tests), **fields})


def changed(*tests, new=True):
    return {test: ChangedTest(new, family(test), 40) for test in tests}


class ScriptedAdapter(Adapter):
    def __init__(self, targets=(), changed=None, rows=()):
        self._targets, self._changed, self._rows = targets, changed or {}, rows
        self._made = []

    def make_mutants(self):
        self._made = [one.mutant for one in self._targets]

    def changed_tests(self, baseline):
        return {test: one for test, one in self._changed.items() if test in baseline.results}

    def targets(self, baseline):
        assert baseline.routes
        return self._targets

    @property
    def mutants(self):
        return self._made

    def describe(self, baseline, mutants):
        return Evidence(rows=tuple(self._rows))
