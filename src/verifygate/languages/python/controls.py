"""Runs of unmutated code, which say whether a failure elsewhere means anything."""

from collections.abc import Sequence

from verifygate.languages.python.baseline import Baseline, blame_chance_or_company
from verifygate.languages.python.pool import Pool
from verifygate.languages.python.runner.results import Route, Run

_QUICK_SECONDS = 0.1
_RUNS_OF_A_QUICK_TEST = 3
_RETRIES = 2


def is_green(run: Run) -> bool:
    return run.provenance is not None and not run.failure


class Controls:
    """Remembers each sequence's control, and records in the baseline the flaky tests that it meets."""

    def __init__(self, pool: Pool, baseline: Baseline) -> None:
        self._pool, self._baseline = pool, baseline
        self._known: dict[tuple[object, ...], Run] = {}

    def run(self, route: Route, tests: Sequence[str], files: Sequence[str] | None = None, vet: bool = False) -> Run:
        """`files` are those to collect; None is the tests' own, and empty is all. `vet` repeats a quick test."""
        job = {**self._baseline.selection(tests), "stop": True, "explain": True}
        if files is not None:
            job["files"] = list(files)
        key = (route, *tests, *(job["files"] if route is not Route.WARM else ()))
        if key not in self._known:
            self._known[key] = self._steady(route, job, 1)
        run = self._known[key]
        is_quick = route is Route.WARM and sum(result.wall for result in run.results) < _QUICK_SECONDS
        if vet and is_quick and is_green(run):
            vetted = ("vetted", *key)
            if vetted not in self._known:
                self._known[vetted] = self._steady(route, job, _RUNS_OF_A_QUICK_TEST - 1)
            return self._known[vetted]
        return run

    def _steady(self, route: Route, job: dict[str, object], times: int) -> Run:
        for _ in range(times):
            run = self._pool.run(route, job)
            if failure := run.failure:
                retries = (self._pool.run(route, job, alone=True) for _ in range(_RETRIES))
                if any(result.id == failure.id and not result.failed for retry in retries for result in retry.results):
                    blame_chance_or_company(self._pool, self._baseline, {failure.id}, run.crowded)
                break
        return run

    def examine(self, route: Route, tests: Sequence[str]) -> None:
        """The last test gave two answers for one mutant. See whether it does so without one."""
        self._steady(route, {**self._baseline.selection(tests), "stop": True}, 2 * _RUNS_OF_A_QUICK_TEST)

    def wavered(self, test: str, crowded: bool) -> None:
        """The test has failed, and passed, on the same code."""
        blame_chance_or_company(self._pool, self._baseline, {test}, crowded)
