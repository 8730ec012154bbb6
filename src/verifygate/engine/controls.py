"""Controls: a trial's own request without its edit, which says whether the trial's failure means anything."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from verifygate.engine.baseline import Baseline, Doubts, blame_chance_or_company
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Bounds, Route, RunRequest, RunResult, Seconds

# The seed of the run that repeats a failure, and so of the control that most kills share.
REPEAT_SEED = 2
_QUICK_SECONDS = 0.1
_RUNS_TO_VET = 2
_RUNS_TO_EXAMINE = 6
_RETRIES = 2
_MOST_ROUNDS = 6
_MOST_MEMORY_DOUBLINGS = 3


class Fairness(Enum):
    FAIR = auto()
    AGAIN = auto()  # a limit was raised, a flaky test found or company sent away, so the trial must be run again
    UNFAIR = auto()  # it fails without the edit too


@dataclass(frozen=True)
class Control:
    fairness: Fairness
    run: RunResult
    doubts: Doubts


def _reseeded(request: RunRequest, turn: int) -> RunRequest:
    assert request.chance is not None
    return replace(request, chance=request.chance + turn)


class Controls:
    """Makes the requests of trials, with limits drawn from the baseline, and runs each control once."""

    def __init__(self, pool: Pool, baseline: Baseline, memory_mb: int) -> None:
        self._pool, self._baseline = pool, baseline
        self._most_cpu = 5 + 3 * (sum(r.took.wall for r in baseline.run.results) + baseline.run.loading.wall)
        self._seconds = {name: self._allowance(result.took) for name, result in baseline.results.items()}
        self._loading = self._allowance(baseline.run.loading)
        self._set_up = Seconds()
        self._memory_mb = max(memory_mb, 2 * baseline.run.memory_mb)
        self._doublings: Counter[str | None] = Counter()
        self._known: dict[RunRequest, Control] = {}
        self._trails: dict[tuple[int, RunRequest], list[tuple[int, int]] | None] = {}
        self._vetted: set[str] = set()

    def _allowance(self, took: Seconds) -> Seconds:
        """CPU time decides. The wall clock is looser, and is there for a mutant that waits for ever."""
        cpu = max(3 * took.cpu, min(1 + 10 * took.cpu, self._most_cpu))
        return Seconds(cpu, 5 + 10 * took.wall)

    def _limit(self, test: str) -> Seconds:
        own, shared = self._seconds[test], self._set_up
        return Seconds(own.cpu + 2 * shared.cpu, own.wall + 2 * shared.wall)

    def request(self, route: Route, tests: Iterable[str] | None, chance: int = REPEAT_SEED) -> RunRequest:
        """Bounded, and ending at the first failure. With an edit it is a trial."""
        request = self._baseline.request(route, tests)
        names = list(self._seconds) if request.tests is None else [t for t in request.tests if t in self._seconds]
        doublings = max((n for test, n in list(self._doublings.items()) if test is None or test in names), default=0)
        bounds = Bounds(self._memory_mb << doublings, self._loading, tuple((t, self._limit(t)) for t in names))
        shares = self._baseline.run.sets_up
        return replace(request, bounds=bounds, chance=chance, stop_at_failure=True, shares_set_up=shares)

    def of(self, trial: RunRequest) -> Control:
        request = replace(trial, edit=None)
        key = replace(request, optional=False)
        control = self._known.get(key) or self._judge(request)
        # What a service holds may have changed by the next trial, which then fails with the edit or without.
        if (control.fairness is not Fairness.AGAIN and not control.run.leaves_data) or control.doubts.flaky:
            self._known[key] = control
        return control

    def of_a_hang(self, trial: RunRequest, test: str | None) -> Control:
        """The limit must also leave the unmutated code a margin: in the baseline another test may have set it up."""
        control = self.of(trial)
        assert trial.bounds is not None
        if control.fairness is Fairness.FAIR and self._widen(control.run, test, trial.bounds.of(test)):
            return replace(control, fairness=Fairness.AGAIN)
        return control

    def alone(self, test: str) -> Control:
        """The same run as the control of this test's kills, unless those share a set-up."""
        doubts = Doubts()
        for _ in range(_MOST_ROUNDS):
            control = self.of(replace(self.request(self._baseline.route, [test]), shares_set_up=False))
            doubts |= control.doubts
            if control.fairness is not Fairness.AGAIN or doubts.flaky:
                break
        return replace(control, doubts=doubts)

    def vet(self, route: Route, tests: Sequence[str]) -> Doubts:
        """Repeat those that are quick, together, to see that they are steady. A test is vetted once."""
        results, doubts = self._baseline.results, Doubts()
        quick = [test for test in tests if test not in self._vetted and results[test].took.wall < _QUICK_SECONDS]
        for _ in range(_MOST_ROUNDS):
            if not quick:
                break
            control = self.repeat(self.request(route, quick, REPEAT_SEED + 1), _RUNS_TO_VET)
            doubts |= control.doubts
            self._vetted.update(quick if control.fairness is Fairness.FAIR else doubts.flaky)
            quick = [test for test in quick if test not in self._vetted]
            if control.fairness is Fairness.UNFAIR:
                break
        # They do not pass together, and that must not shield a flaky one among them.
        if self._pool.runner.abilities.selects and (half := len(quick) // 2):
            doubts |= self.vet(route, quick[:half]) | self.vet(route, quick[half:])
        return doubts

    def repeat(self, trial: RunRequest, times: int = _RUNS_TO_EXAMINE) -> Control:
        """The trial's control, and then the same with other random numbers, until one is not fair."""
        for turn in range(times):
            control = self._judge(_reseeded(replace(trial, edit=None), turn))
            if control.fairness is not Fairness.FAIR:
                break
        return control

    def trail_of(self, trial: RunRequest) -> list[tuple[int, int]] | None:
        """The state that these tests leave without the edit; None if they fail, or leave a file in the tree.

        Digests of state compare only within one worker.
        """
        key = threading.get_ident(), replace(trial, edit=None)
        if key not in self._trails:
            run = self._pool.run(key[1])
            self._trails[key] = run.trail if self._baseline.is_green(run) and not run.left_files else None
        return self._trails[key]

    def _judge(self, request: RunRequest) -> Control:
        run = self._pool.run(request)
        doubts = Doubts(suspects=run.wavered)
        if self._baseline.is_green(run):
            return Control(Fairness.FAIR if run.results or not request.tests else Fairness.UNFAIR, run, doubts)
        culprit = run.failure and run.failure.id
        for turn in range(1, 1 + _RETRIES * (not run.timed_out)):
            retry = self._pool.run(_reseeded(request, turn), alone=True)
            if culprit and culprit in retry.tests and not retry.failed(culprit):
                doubts |= blame_chance_or_company(self._pool, self._baseline, {culprit}, run.crowded)
                return Control(Fairness.AGAIN, run, doubts)
            if run.crowded and self._baseline.is_green(retry):
                self._pool.take_turns()
                return Control(Fairness.AGAIN, run, doubts)
        return Control(Fairness.AGAIN if self._raise_limits(request, run) else Fairness.UNFAIR, run, doubts)

    def _raise_limits(self, request: RunRequest, run: RunResult) -> bool:
        """Whether our own limits failed the control, and there was room to raise them."""
        culprit = run.failure.id if run.failure else None
        free = self._pool.run(replace(request, bounds=None), alone=True)
        passed = culprit in free.tests and not free.failed(culprit) if culprit else self._baseline.is_green(free)
        if request.bounds is None or not passed:
            return False
        if run.timed_out:
            return self._widen(free, culprit, request.bounds.of(culprit)) or run.crowded
        doublings = (request.bounds.memory_mb // self._memory_mb).bit_length()
        self._doublings[culprit] = min(max(doublings, self._doublings[culprit]), _MOST_MEMORY_DOUBLINGS)
        return doublings <= _MOST_MEMORY_DOUBLINGS

    def _widen(self, run: RunResult, test: str | None, had: Seconds) -> bool:
        took = next((result.took for result in run.results if result.id == test), run.loading)
        needed = self._allowance(took)
        if needed.cpu <= 1.5 * had.cpu and needed.wall <= 1.5 * had.wall:
            return False
        wider = Seconds(max(needed.cpu, had.cpu), max(needed.wall, had.wall))
        if test is None:
            self._loading = wider
        else:
            self._seconds[test] = wider
            self._allow_for_set_up(took)
        return True

    def _allow_for_set_up(self, took: Seconds) -> None:
        """A test that needs more out of its place has paid for a set-up that tests share, and then any of them may.

        In the baseline one of them paid for it, so it costs no more than the slowest took.
        """
        slowest = map(max, Seconds(), *(result.took for result in self._baseline.run.results))
        self._set_up = Seconds(*map(max, self._set_up, map(min, took, slowest)))
