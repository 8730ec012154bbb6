"""The one watched run: whether the suite is green, by which route it can be run, and which tests cannot be trusted."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from verifygate.engine.pool import Pool
from verifygate.engine.runner import Case, CaseResult, Ending, Route, RunRequest, RunResult
from verifygate.model.evidence import Failure, Gap, Outcome, Suite

# More tests than this that fail only beside other workers share something; they are not all flaky.
_MOST_FLAKY_AT_ONCE = 3
_REPEATS = 4
_PLAIN_TRIES = 10
# In a watched run, lasting state is looked at about this many times.
LOOKS_AT_STATE = 100


@dataclass(frozen=True)
class Doubts:
    """`flaky` tests both passed and failed on the same code. `suspects` failed only beside other workers."""

    flaky: frozenset[str] = frozenset()
    suspects: frozenset[str] = frozenset()

    def __or__(self, other: "Doubts") -> "Doubts":
        return Doubts(self.flaky | other.flaky, self.suspects | other.suspects)

    def __bool__(self) -> bool:
        return bool(self.flaky or self.suspects)


@dataclass(frozen=True)
class Baseline:
    """`routes` are those left to use, fastest first. The last has shown the failure of tests that `failed_plainly`."""

    routes: tuple[Route, ...]
    run: RunResult
    doubts: Doubts = Doubts()
    notes: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()
    failed_plainly: frozenset[str] = frozenset()

    @property
    def route(self) -> Route:
        return self.routes[0]

    @property
    def fresh_route(self) -> Route:
        """The fastest on which any edit takes effect."""
        return next(route for route in self.routes if not route.preloaded)

    @cached_property
    def cases(self) -> Mapping[str, Case]:
        return {case.id: case for case in self.run.cases}

    @cached_property
    def results(self) -> Mapping[str, CaseResult]:
        return {result.id: result for result in self.run.results}

    @cached_property
    def failing(self) -> frozenset[str]:
        return frozenset(name for name, result in self.results.items() if result.failed)

    @cached_property
    def broken(self) -> frozenset[str]:
        """What fails outside any test."""
        return frozenset(error.test for error in self.run.errors)

    @cached_property
    def discredited(self) -> frozenset[str]:
        """Tests whose failure under an edit would show nothing."""
        return self.failing | self.doubts.flaky | {name for name, one in self.results.items() if one.reads_source}

    @cached_property
    def passing(self) -> tuple[str, ...]:
        passed = (name for name, result in self.results.items() if result.outcome is Outcome.PASSED)
        return tuple(name for name in passed if name not in self.discredited)

    @cached_property
    def leave_state(self) -> frozenset[str]:
        """Tests after which, or after a near neighbour of which, the project's lasting state had changed."""
        tests, stride = self.run.tests, 1 + len(self.run.results) // LOOKS_AT_STATE
        return frozenset(test for at, _ in self.run.trail for test in tests[max(0, at + 1 - stride) : at + 1])

    def is_sound(self, test: str) -> bool:
        return test in self.results and test not in self.discredited

    def why_no_credit(self, tests: Collection[str]) -> str:
        """For code that these tests run. Empty if one of them counts."""
        if not tests or not self.discredited.issuperset(tests):
            return ""
        first = min(tests)
        fault = "fails" if first in self.failing else "is flaky" if first in self.doubts.flaky else "reads the source"
        return f"no sound test runs it: {first} {fault}"

    def is_green(self, run: RunResult) -> bool:
        """Whether a later run ended with nothing wrong that is not wrong here too."""
        return run.finished and not run.failure and all(error.test in self.broken for error in run.errors)

    def request(self, route: Route, tests: Iterable[str] | None) -> RunRequest:
        """For these tests, or with None for every sound test in the suite's own order."""
        if tests is None:
            return RunRequest(route, skip=self.discredited | self.broken)
        known = tuple(test for test in tests if test in self.cases)
        return RunRequest(route, known, self.broken, tuple(sorted({self.cases[test].file for test in known})))

    def suite(self, command: str, old_debt: Collection[str] = ()) -> Suite:
        def count(outcome: Outcome) -> int:
            return sum(1 + result.namesakes for result in self.results.values() if result.outcome is outcome)

        failed = ((self.cases[name], result) for name, result in self.results.items() if result.failed)
        failures = (*self.run.errors, *(Failure(c.id, c.defined_in, c.line, result.output) for c, result in failed))
        failures = tuple(replace(failure, old=failure.test in old_debt) for failure in failures)
        old = tuple(failure.test for failure in failures if failure.old)
        skipped = count(Outcome.SKIPPED) + self.run.skipped_files
        return Suite(command, count(Outcome.PASSED), len(failures), skipped, failures, old)


def run_baseline(pool: Pool) -> Baseline:
    baseline = _watch(pool, pool.runner.routes, alone=False)
    unmeasured = any(not baseline.results[name].measured for name in baseline.failing)
    if baseline.run.finished and (unmeasured or baseline.broken):
        baseline = _confirm_failures(pool, baseline)
    return replace(baseline, gaps=(*baseline.gaps, *_missing_evidence(baseline.run)))


def slower(routes: Sequence[Route], why: str) -> str:
    return f"Each mutant {routes[0].cost}, which is slower: {why}."


def _watch(pool: Pool, routes: Sequence[Route], alone: bool) -> Baseline:
    """On the first route that gets to the end, which no test may cut short unless it does so on the last too."""
    notes: tuple[str, ...] = ()
    while True:
        run = pool.run_to_the_end(RunRequest(routes[0], watch=True, describe=True, explain=True), alone)
        if run.finished or len(routes) == 1:
            return Baseline(tuple(routes), run, Doubts(suspects=run.wavered), notes)
        why = run.explanation if run.ending is Ending.UNAVAILABLE else f"the {routes[0].name} route gave no answer"
        routes = routes[1:]
        notes = (slower(routes, why),)


def _missing_evidence(run: RunResult) -> Iterable[Gap]:
    if not run.finished and not run.errors:
        yield Gap("suite", f"The suite did not run to its end: {run.explanation}", "Make it end when run by hand.")
    if run.finished and not (run.results or run.errors or run.skipped_files):
        yield Gap("suite", "The project's test command ran no test.", "Add a test that it finds.")
    for item in ("ledger", "mutation") if run.foreign else ():
        message = f"The tests load {run.foreign[0]} by its absolute path, so they do not run the snapshot's code."
        yield Gap(item, message, "Locate it relative to the test file, or import it by name.")


def _confirm_failures(pool: Pool, first: Baseline) -> Baseline:
    """A failure is the project's only if its own command, unwatched and with no company, fails too."""
    last = first.routes[-1]
    part = Baseline((last,), _run_their_files(pool, first))
    if part.run.finished and part.failing == first.failing and not (first.broken or part.broken):
        return _corrected(pool, first, part)
    plain = pool.run_to_the_end(RunRequest(last, explain=True, confirms=True), alone=True)
    truth = Baseline((last,), plain)
    if not plain.finished:
        return _unconfirmed(first, truth)

    def only_ours(baseline: Baseline) -> frozenset[str]:
        return (baseline.failing & truth.results.keys()) - truth.failing | baseline.broken - truth.broken

    baseline = first
    if ours := only_ours(first):  # the cause is chance, other workers, or the route
        again = _watch(pool, first.routes, alone=True)
        if again.run.finished and again.route == first.route and ours.isdisjoint(only_ours(again)):
            doubts = blame_chance_or_company(pool, again, ours & first.failing, first.run.crowded)
            baseline = replace(again, doubts=first.doubts | doubts, notes=first.notes)
        elif first.route != last:
            why = f"the suite fails on the {first.route.name} route, and not when run plainly"
            baseline = replace(_watch(pool, (last,), alone=True), notes=(slower((last,), why),))
    return _corrected(pool, baseline, truth, part.passing)


def _run_their_files(pool: Pool, first: Baseline) -> RunResult:
    """Plainly, the failing tests and their neighbours. Where just the same ones fail, the rest need not run."""
    files = {case.file for case in first.run.cases if case.id in first.failing}
    tests = [case.id for case in first.run.cases if case.file in files]
    if first.broken or len(tests) == len(first.cases) or not pool.runner.abilities.selects:
        return RunResult()
    return pool.run_to_the_end(replace(first.request(first.routes[-1], tests), explain=True, confirms=True), alone=True)


def _unconfirmed(first: Baseline, truth: Baseline) -> Baseline:
    unseen = first.failing - truth.failing
    results = (replace(one, outcome=Outcome.SKIPPED) if one.id in unseen else one for one in first.run.results)
    gap = Gap("suite", f"A plain run, to confirm the failures, did not end: {truth.run.explanation}")
    errors = tuple(error for error in first.run.errors if error.test in truth.broken)
    return replace(first, run=replace(first.run, results=tuple(results), errors=errors), gaps=(gap,))


def _corrected(pool: Pool, baseline: Baseline, truth: Baseline, passed_once: Collection[str] = ()) -> Baseline:
    results, flaky = dict(baseline.results), set(baseline.doubts.flaky)
    for name in (name for name in results if name in truth.results and name not in flaky):
        seen, true = results[name], truth.results[name]
        if true.failed and (name in passed_once or not seen.failed) and not _always_fails(pool, baseline, name):
            flaky.add(name)
        elif true.failed or seen.failed:
            results[name] = replace(seen, outcome=true.outcome, output=true.output, observed=true.failed)
    gaps = tuple(
        Gap("suite", f"{error.test} fails only while its coverage is recorded: {error.output[-300:]}")
        for error in baseline.run.errors
        if error.test not in truth.broken
    )
    run = replace(baseline.run, results=tuple(results.values()), errors=truth.run.errors)
    return replace(
        baseline, run=run, doubts=baseline.doubts | Doubts(frozenset(flaky)), gaps=gaps, failed_plainly=truth.failing
    )


def _always_fails(pool: Pool, baseline: Baseline, test: str) -> bool:
    """On the last route, that is. It may need the tests before it to fail."""
    tests = baseline.run.tests
    earlier = tests[: tests.index(test) + 1] if pool.runner.abilities.orders else tests
    request = replace(baseline.request(baseline.routes[-1], earlier), files=None)
    return all(pool.run_to_the_end(request, alone=True).failed(test) for _ in range(2))


def blame_chance_or_company(pool: Pool, baseline: Baseline, tests: Collection[str], crowded: bool) -> Doubts:
    """These tests failed once and then passed, on the same code. If company is to blame, runs take turns from now."""

    def fails_alone(test: str) -> bool:
        return any(pool.run(baseline.request(baseline.route, [test]), alone=True).failure for _ in range(_REPEATS))

    may_be_chance = len(tests) <= _MOST_FLAKY_AT_ONCE
    flaky = frozenset(test for test in tests if not crowded or (may_be_chance and fails_alone(test)))
    if len(flaky) < len(tests):
        pool.take_turns()
    return Doubts(flaky, frozenset(tests) - flaky if may_be_chance else frozenset())


def fails_plainly(pool: Pool, baseline: Baseline, test: str) -> bool:
    """Whether the last route, too, shows this flaky test to fail."""
    if len(baseline.routes) == 1 or test in baseline.failed_plainly:
        return True
    request = baseline.request(baseline.routes[-1], [test])
    return any(pool.run(replace(request, chance=seed), alone=True).failure for seed in range(_PLAIN_TRIES))
