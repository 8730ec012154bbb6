"""Replaying new and changed test cases on the parent's code."""

from collections.abc import Mapping
from dataclasses import asdict

from verifygate.languages.python.baseline import Baseline
from verifygate.languages.python.controls import Controls, is_green
from verifygate.languages.python.pool import Pool, run_to_the_end
from verifygate.languages.python.runner.results import Case, Result, Route, Run
from verifygate.languages.python.runner.worker import Edits, Job
from verifygate.languages.python.source.added_symbols import Added
from verifygate.model.evidence import Outcome, Replay


def importing_anew(route: Route) -> Route:
    return Route.COLD if route is Route.WARM else route


def collect_parent(pool: Pool, route: Route, parent: Edits, files: list[str] | None) -> Run:
    """The parent's own test cases, in these files or with None in all."""
    return pool.run(importing_anew(route), {"describe": True, "tests": [], "files": files}, parent)


class Replayer:
    """`parent` turns a snapshot into the parent with today's tests; `test_files` are today's Python test files."""

    def __init__(
        self, pool: Pool, baseline: Baseline, controls: Controls, parent: Edits, added: Added, test_files: list[str]
    ) -> None:
        self._pool, self._baseline, self._controls, self._parent = pool, baseline, controls, parent
        self._route = importing_anew(baseline.route)
        self._added = {**{name: sorted(values) for name, values in asdict(added).items()}, "test_files": test_files}

    def replay(self, chosen: Mapping[str, bool], fix: bool) -> list[Replay]:
        """`chosen` maps each case to whether it is new."""
        baseline = self._baseline
        names = [name for name in baseline.results if name in chosen]
        found = self._on_the_parent(names) if self._parent else {name: baseline.results[name] for name in names}
        red = [name for name in names if found[name].outcome is Outcome.FAILED and name not in baseline.failing]
        if red and self._parent:
            found.update(self._confirm(red, found, fix))
        return [
            Replay(
                test=name,
                head=baseline.results[name].outcome,
                parent=found[name].outcome,
                path=baseline.cases[name].defined_in,
                line=baseline.cases[name].line,
                new=chosen[name],
                head_output=baseline.results[name].output,
                parent_output=found[name].output,
            )
            for name in names
        ]

    def run_on_the_parent(self, names: list[str], extra: Job | None = None) -> Run:
        cases, results = self._baseline.cases, self._baseline.results
        doctests = {name: text for name in names if (text := cases[name].doctest) is not None}
        usual = [name for name in names if name not in doctests]
        job = {**self._baseline.selection(names), "added": self._added, "explain": True, "doctests": doctests}
        # No ordinal: on the parent, another case in the same place is another case.
        job["tests"] = [(name, -1) for name in usual]
        # A hang may be the bug. The allowance is wider than a mutant's, since the parent may only be slower.
        setup = max((result.wall for result in results.values()), default=0)
        job["limits"] = {
            name: (5 + setup + 10 * results[name].cpu, 10 + setup + 10 * results[name].wall) for name in names
        }
        job["limit"] = job["collection_limit"] = (60 + 10 * self._baseline.collected.cpu,) * 2
        job["memory"] = max(2 << 30, 4 * self._baseline.provenance.memory)
        return run_to_the_end(self._pool, self._route, {**job, **(extra or {})}, self._parent)

    def _on_the_parent(self, names: list[str]) -> dict[str, Result]:
        run = self.run_on_the_parent(names)
        if run.provenance and run.provenance.foreign:
            why = f"{run.provenance.foreign[0]} was loaded from outside the parent's snapshot."
            return {name: Result(name, Outcome.ERROR, output=why) for name in names}
        ran = {result.id: result for result in run.results}
        return {name: ran.get(name) or _not_collected(self._baseline.cases[name], run) for name in names}

    def _confirm(self, red: list[str], first: Mapping[str, Result], fix: bool) -> dict[str, Result]:
        """A red must come again in another order, and must be green today by the same route."""
        doubts = {}
        ended = [name for name in red if not first[name].output.startswith("The test ran out of time")]
        again = self._on_the_parent(ended[::-1]) if ended and (fix or len(red) > 1) else {}
        if is_green(self._controls.run(self._route, red)):
            controls = {}
        else:
            job = {**self._baseline.selection(red), "explain": True}
            controls = {result.id: result for result in run_to_the_end(self._pool, self._route, job).results}
        for name in red:
            if name in self._baseline.flaky:
                doubts[name] = Result(name, Outcome.ERROR, output="The test is flaky, so its failure shows nothing.")
            elif name in controls and controls[name].failed:
                why = f"Apart from the rest of the suite it fails with the change too.\n{controls[name].output}"
                doubts[name] = Result(name, Outcome.ERROR, output=why)
            elif name in again and again[name].outcome is not Outcome.FAILED:
                doubts[name] = again[name]
        return doubts


def _not_collected(case: Case, run: Run) -> Result:
    collected = run.collected
    if collected is None:
        return Result(case.id, Outcome.ERROR, output=run.explanation)
    names = {*case.family.split("::")[1:], *case.function.split(".")}
    lost = [entry for entry in collected.lost if entry["file"] in (case.file, case.defined_in)]
    if own := [entry for entry in lost if names.intersection(entry["names"])]:
        return Result(case.id, Outcome.MISSING_SYMBOL if own[0]["missing"] else Outcome.ERROR, output=own[0]["output"])
    if errors := [error for error in collected.errors if case.id.startswith(error["id"])]:
        return Result(case.id, Outcome.ERROR, output=errors[0]["output"])
    if any(case.id.startswith(skipped) for skipped in collected.skipped):
        return Result(case.id, Outcome.SKIPPED)
    if run.provenance is None:
        return Result(case.id, Outcome.ERROR, output=run.explanation)
    return Result(case.id, Outcome.MISSING_SYMBOL, output="The parent's code does not give rise to this case.")
