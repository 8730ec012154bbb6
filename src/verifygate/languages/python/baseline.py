"""The one instrumented run: whether the suite is green, and what each test reached."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec

from verifygate.errors import VerifygateError
from verifygate.languages.python.pool import Pool, run_to_the_end
from verifygate.languages.python.runner.results import Case, Collected, Provenance, Result, Route, Run
from verifygate.model.evidence import Outcome

_WATCHED = {"watch": True, "describe": True, "explain": True, "checkpoint_share": 100}
# More tests than this that fail only beside other workers share something; they are not all flaky.
_MOST_FLAKY_AT_ONCE = 3
_REPEATS = 4


class NoTests(VerifygateError):
    """pytest is missing, cannot start, or finds nothing."""


@dataclass
class Baseline:
    """`flaky` tests have both passed and failed on the same code, with no other worker to blame."""

    route: Route
    collected: Collected
    results: dict[str, Result]
    provenance: Provenance
    flaky: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.collected.cases}

    @cached_property
    def _ordinals(self) -> dict[str, int]:
        seen: Counter[str] = Counter()
        found: dict[str, int] = {}
        for case in self.collected.cases:
            found.setdefault(case.id, seen[case.family])
            seen[case.family] += 1
        return found

    @cached_property
    def _by_signal(self) -> dict[int | str, list[str]]:
        found: dict[int | str, list[str]] = defaultdict(list)
        for result in self.results.values():
            keys: list[int | str] = [*result.signals, *result.unseen]
            for key in keys:
                found[key].append(result.id)
        return found

    @cached_property
    def lasting(self) -> frozenset[int]:
        return frozenset().union(*(result.lasting for result in self.results.values()))

    @cached_property
    def elsewhere(self) -> frozenset[int]:
        return frozenset().union(*(result.elsewhere for result in self.results.values()))

    @cached_property
    def inspected(self) -> frozenset[str]:
        """Changed files' functions, as `path:name`, whose defaults something has read."""
        return self.collected.inspected.union(*(result.inspected for result in self.results.values()))

    @cached_property
    def failing(self) -> frozenset[str]:
        return frozenset(name for name, result in self.results.items() if result.failed)

    @cached_property
    def seconds(self) -> float:
        return sum(result.wall for result in self.results.values())

    @cached_property
    def leave_state(self) -> frozenset[str]:
        """Tests after which, or after a near neighbour of which, the project's lasting state had changed."""
        results = list(self.results.values())
        stride = 1 + len(results) // int(_WATCHED["checkpoint_share"])
        ends = (at for at, result in enumerate(results) if result.state is not None)
        return frozenset(result.id for at in ends for result in results[max(0, at + 1 - stride) : at + 1])

    def reaching(self, signal: int | str | None) -> list[str]:
        """The tests that raised a signal, or that ran a file, named by its path, without instrumentation."""
        return [] if signal is None else self._by_signal.get(signal, [])

    def is_sound(self, test: str) -> bool:
        return test in self.results and test not in self.failing and test not in self.flaky

    def selection(self, tests: Iterable[str] | None) -> dict[str, Any]:
        """The part of a job that picks these tests, or with None every sound test in the suite's own order."""
        broken = [error["id"] for error in self.collected.errors]
        if tests is None:
            return {"skip": [*self.failing, *list(self.flaky), *broken]}
        known = [test for test in tests if test in self.cases]
        files = sorted({self.cases[test].file for test in known})
        return {"tests": [(test, self._ordinals[test]) for test in known], "files": files, "skip": broken}


def run_baseline(pool: Pool, route: Route) -> Baseline:
    notes = []
    collection = None
    if route is Route.WARM:
        collection = pool.worker.collect(describe=True)
        if not pool.worker.is_warm:
            route = Route.COLD
            if collection.collected and collection.collected.hazard:
                notes.append(f"Each mutant imports the project anew, which is slower: {collection.collected.hazard}.")
    run = run_to_the_end(pool, route, _WATCHED)
    collected = collection.collected if collection and route is Route.WARM else run.collected
    if route is not Route.SPAWN and (run.provenance is None or collected is None):
        return run_baseline(pool, Route.SPAWN)
    baseline = _accept(pool, route, run, collected)
    baseline.notes += notes
    baseline = _with_proofs_uninstrumented(pool, baseline)
    return _confirm_failures(pool, baseline, run.crowded) if _needs_confirming(baseline) else baseline


def _with_proofs_uninstrumented(pool: Pool, baseline: Baseline) -> Baseline:
    """A proof counts the work that our inserted calls do too, so its test's outcome comes from a run without them."""
    proving = [name for name, result in baseline.results.items() if "proof" in result.records and result.signals]
    if proving:
        for plain in run_to_the_end(pool, baseline.route, {**baseline.selection(proving), "explain": True}).results:
            seen = baseline.results[plain.id]
            records = {**seen.records, "proof": plain.records.get("proof", [])}
            changes = {"outcome": plain.outcome, "output": plain.output, "records": records}
            baseline.results[plain.id] = msgspec.structs.replace(seen, **changes)
    return replace(baseline)  # without what was derived from the earlier outcomes


def _needs_confirming(baseline: Baseline) -> bool:
    """A failed proof has been measured, and is measured again without instrumentation by its own code."""
    return any("proof" not in baseline.results[name].records for name in baseline.failing) or bool(
        baseline.collected.errors
    )


def _accept(pool: Pool, route: Route, run: Run, collected: Collected | None) -> Baseline:
    python = pool.bench.interpreter
    where = f"{python.executable} ({python.why})"
    install = f"Install the project's test dependencies for {where}, or name another interpreter with --python."
    if "No module named 'pytest'" in run.fault:
        raise NoTests(f"pytest is not installed for {where}.", "Install pytest there, or name another with --python.")
    if collected is None or run.provenance is None:
        raise NoTests(f"pytest could not start:\n{run.explanation}", f"Make `python -m pytest` work. {install}")
    absent = [
        found for error in collected.errors for found in re.findall(r"No module named '([\w.]+)'", error["output"])
    ]
    stems = {
        part.removesuffix(".py") for path in (*pool.lab.tree.paths, *pool.bench.changed) for part in path.split("/")
    }
    if foreign := [name for name in absent if name.partition(".")[0] not in stems]:
        raise NoTests(f"The tests cannot be collected: there is no module named {foreign[0]}.", install)
    if not collected.cases and not collected.errors:
        said = [line for line in run.log.splitlines() if line.startswith("ERROR")]
        raise NoTests(
            " ".join(["pytest found no tests.", *said]),
            "Add one (tests/test_*.py), or name their folder after `--`. `verifygate net` can write the first ones.",
        )
    return Baseline(route, collected, {result.id: result for result in run.results}, run.provenance)


def _confirm_failures(pool: Pool, first: Baseline, crowded: bool) -> Baseline:
    """A failure is the project's only if plain pytest, in a fresh process with no company, fails too."""
    plain = run_to_the_end(pool, Route.SPAWN, {"explain": True}, alone=True)
    if plain.collected is None:
        return first
    truth = {result.id: result for result in plain.results}
    failing = {name for name, result in truth.items() if result.failed}
    recovered = {name for name in first.failing if name in truth and name not in failing}
    baseline = first
    if recovered or len(plain.collected.errors) < len(first.collected.errors):
        baseline = _recover(pool, first, recovered, crowded)
    for name in (baseline.results.keys() & truth.keys()) - baseline.flaky:
        seen, true = baseline.results[name], truth[name]
        if true.failed and not seen.failed and not _always_fails(pool, baseline, name):
            baseline.flaky.add(name)
        elif true.failed or seen.failed:
            unseen = seen.unseen if true.failed else frozenset(pool.bench.plan)  # it passes only uninstrumented
            changes = {"outcome": true.outcome, "output": true.output, "unseen": unseen}
            baseline.results[name] = msgspec.structs.replace(seen, **changes)
    for name in baseline.flaky & baseline.results.keys():
        baseline.results[name] = msgspec.structs.replace(baseline.results[name], outcome=Outcome.PASSED, output="")
    return replace(baseline)


def _recover(pool: Pool, first: Baseline, recovered: set[str], crowded: bool) -> Baseline:
    """Tests failed for us and pass for plain pytest. The cause is chance, other workers, or the route."""
    if recovered:
        again = run_to_the_end(pool, first.route, _WATCHED, alone=True)
        results = {result.id: result for result in again.results}
        if again.provenance and not any(results[name].failed for name in recovered & results.keys()):
            second = Baseline(first.route, first.collected, results, again.provenance, notes=first.notes)
            blame_chance_or_company(pool, second, recovered, crowded)
            return second
    if first.route is Route.SPAWN:
        return first
    run = run_to_the_end(pool, Route.SPAWN, _WATCHED, alone=True)
    spawned = _accept(pool, Route.SPAWN, run, run.collected)
    spawned.notes.append("Each mutant runs in a fresh process, which is slower: the suite fails in a forked one.")
    return spawned


def blame_chance_or_company(pool: Pool, baseline: Baseline, tests: set[str], crowded: bool) -> None:
    """These tests failed once and then passed, on the same code."""
    may_be_chance = len(tests) <= _MOST_FLAKY_AT_ONCE
    flaky = {name for name in tests if not crowded or (may_be_chance and any(_repeats(pool, baseline, name)))}
    baseline.flaky.update(flaky)
    pool.suspects.update(tests - flaky if may_be_chance else ())
    if flaky != tests and not pool.serial:
        pool.serial = True
        baseline.notes.append("Tests failed beside other workers and passed alone, so the rest ran one at a time.")


def _repeats(pool: Pool, baseline: Baseline, test: str) -> Iterable[bool]:
    return (bool(pool.run(baseline.route, baseline.selection([test]), alone=True).failure) for _ in range(_REPEATS))


def _always_fails(pool: Pool, baseline: Baseline, test: str) -> bool:
    """In the plain suite, that is: it may need the tests before it to fail."""
    names = list(baseline.results)
    job = {**baseline.selection(names[: names.index(test) + 1]), "files": None}
    runs = (run_to_the_end(pool, Route.SPAWN, job, alone=True) for _ in range(2))
    return all(any(result.id == test and result.failed for result in run.results) for run in runs)
