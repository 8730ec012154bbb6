"""The suite in a shuffled order, and each new test alone."""

import importlib.util
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from verifygate.engine.order import Dependence, finding_for, narrow
from verifygate.errors import VerifygateError
from verifygate.languages.python.baseline import Baseline
from verifygate.languages.python.controls import Controls
from verifygate.languages.python.pool import Pool, run_to_the_end
from verifygate.languages.python.replays import importing_anew
from verifygate.languages.python.runner.results import Route, Run
from verifygate.languages.python.runner.worker import Edits
from verifygate.model.evidence import Finding, Outcome

MOST_NARROWED = 8
# Off the warm route a test alone costs a whole start of pytest.
CASES_ALONE_ON_SLOW_ROUTES = 5


def _lent_randomly() -> str:
    spec = importlib.util.find_spec("verifygate_lent")
    if spec is None or not spec.submodule_search_locations:
        raise VerifygateError("This installation lacks its copy of pytest-randomly.", "Install verifygate again.")
    return str(Path(next(iter(spec.submodule_search_locations)), "pytest_randomly.py"))


def run_shuffled(pool: Pool, route: Route, seed: int) -> Run:
    if route is Route.WARM:
        pool.worker.collect()
        route = route if pool.worker.is_warm else Route.COLD
    return run_to_the_end(pool, route, {"seed": seed, "lent": _lent_randomly()})


def to_run_alone(baseline: Baseline, changed: Mapping[str, bool]) -> list[tuple[str, bool]]:
    """Each new test, and whether it is its function's first case, which is repeated to see that it is steady."""
    counts: Counter[str] = Counter()
    chosen = []
    for name, result in baseline.results.items():
        if changed.get(name) and result.outcome is Outcome.PASSED:
            counts[family := baseline.cases[name].family] += 1
            if baseline.route is Route.WARM or counts[family] <= CASES_ALONE_ON_SLOW_ROUTES:
                chosen.append((name, counts[family] == 1))
    return chosen


def run_newcomers_first(pool: Pool, baseline: Baseline, changed: Mapping[str, bool], shuffled: Run) -> Run:
    """A shuffle has even odds of missing a new test that spoils an earlier one. Those that leave state go first."""
    names = [name for name in baseline.results if baseline.is_sound(name)]
    suspects = [name for name in names if name in changed and name in baseline.leave_state]
    if not suspects or not pool.run(baseline.route, _with_checkpoint(baseline, suspects)).trail:
        return Run()
    # Only the tests that came before some suspect in both orders are left to try.
    other = {name: at for at, name in enumerate(shuffled.tests)}
    latest, earlier, chosen = -1, [], set(suspects)
    for name in reversed(names):
        if name in chosen:
            latest = max(latest, other.get(name, len(other)))
        elif other.get(name, -1) < latest:
            earlier.append(name)
    earlier.reverse()
    return run_to_the_end(pool, baseline.route, baseline.selection([*suspects, *earlier]))


def _with_checkpoint(baseline: Baseline, tests: list[str]) -> dict[str, object]:
    return {**baseline.selection(tests), "checkpoints": [len(tests) - 1]}


class Investigator:
    """`parent` turns a snapshot into the parent as it was, with its own tests."""

    def __init__(
        self, pool: Pool, baseline: Baseline, controls: Controls, changed: Mapping[str, bool], parent: Edits, seed: int
    ) -> None:
        self._pool, self._baseline, self._controls = pool, baseline, controls
        self._changed, self._parent, self._seed = changed, parent, seed

    def findings(self, runs: Sequence[Run]) -> tuple[list[Finding], list[str]]:
        """Also returns the failures that were too many to narrow and that the parent does not share."""
        failures = {
            result.id: run.tests[:at]
            for run in reversed(runs)
            for at, result in enumerate(run.results)
            if result.failed and self._baseline.is_sound(result.id)
        }
        ranked = sorted(failures, key=lambda name: (name not in self._changed, name))
        found = [finding for name in ranked[:MOST_NARROWED] if (finding := self._investigate(name, failures[name]))]
        rest = ranked[MOST_NARROWED:]
        return found, [name for name in rest if not self._fails_on_the_parent([*failures[name], name])][
            :1
        ] if rest else []

    def _fails(self, tests: Sequence[str]) -> bool:
        job = {**self._baseline.selection(tests), "files": None}
        results = run_to_the_end(self._pool, self._baseline.route, job, alone=True).results
        return bool(results) and results[-1].id == tests[-1] and results[-1].failed

    def _fails_on_the_parent(self, tests: Sequence[str]) -> bool:
        job = {**self._baseline.selection(test for test in tests if not self._changed.get(test)), "files": None}
        run = run_to_the_end(self._pool, importing_anew(self._baseline.route), job, self._parent, alone=True)
        return any(result.id == tests[-1] and result.failed for result in run.results)

    def _investigate(self, name: str, failed_after: list[str]) -> Finding | None:
        usual = list(self._baseline.results)
        dependence = narrow(name, failed_after, usual[: usual.index(name)], self._fails)
        if dependence is None or not self._is_steady(dependence):
            self._controls.wavered(name, crowded=dependence is None)
            return None
        order = dependence.failing_order
        inherited = not any(self._changed.get(test) for test in order) and self._fails_on_the_parent(order)
        case = self._baseline.cases[name]
        command = shlex.join(["pytest", "-p", "no:randomly", *order])
        return finding_for(dependence, case.defined_in, case.line, self._seed, inherited, command)

    def _is_steady(self, dependence: Dependence) -> bool:
        return all(self._fails(dependence.failing_order) for _ in range(3))
