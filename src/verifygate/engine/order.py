"""Whether the suite passes in another order and each new test alone, and which two tests are involved if not."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from verifygate.engine.baseline import Baseline, Doubts, blame_chance_or_company
from verifygate.engine.controls import Controls, Fairness
from verifygate.engine.pool import Pool
from verifygate.engine.red_green import ChangedTest
from verifygate.engine.runner import Ending, Parent, Route, RunRequest, RunResult
from verifygate.model.evidence import Gap, Shuffle
from verifygate.model.ids import digest

MOST_NARROWED = 8
# Unless the project is preloaded, a test alone costs a whole start of the runner.
CASES_ALONE, TESTS_ALONE = 5, 25
_MORE_SEEDS = 2
_SEEDS_TO_NARROW = 4
_RUNS_TO_BE_SURE = 3


@dataclass(frozen=True)
class Dependence:
    """`test` either `needs` `other` to run before it, or is broken by it. `other` is None if it is not known.

    It showed under `seed`. It is `inherited` if the parent has it too.
    """

    test: str
    other: str | None
    needs: bool
    seed: int
    inherited: bool = False

    @property
    def failing_order(self) -> list[str]:
        return [self.test] if self.needs or self.other is None else [self.other, self.test]


@dataclass(frozen=True)
class Order:
    """`misled` is a test whose failure only the fastest route shows."""

    shuffle: Shuffle
    dependences: tuple[Dependence, ...] = ()
    doubts: Doubts = Doubts()
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    misled: str = ""


def shuffle(pool: Pool, routes: Sequence[Route], seed: int) -> tuple[Route, RunResult]:
    """It needs no baseline, so it can run beside it."""
    for route in routes:
        run = pool.run_to_the_end(RunRequest(route, shuffle=seed))
        if run.ending is not Ending.UNAVAILABLE:
            break
    return route, run


def to_run_alone(baseline: Baseline, changed: Mapping[str, ChangedTest], cases: int = CASES_ALONE) -> list[str]:
    new = [name for name in baseline.passing if name in changed and changed[name].new]
    counts: Counter[str] = Counter()
    turns = {}
    for name in new:
        turns[name] = counts[changed[name].family]
        counts[changed[name].family] += 1
    if baseline.route.preloaded:
        return new
    return sorted((name for name in new if turns[name] < cases), key=turns.__getitem__)[:TESTS_ALONE]


def find_culprit(tests: Sequence[str], has_effect: Callable[[Sequence[str]], bool]) -> str | None:
    """Bisect. Where it takes two tests together, this names the later one."""
    if not tests or not has_effect(tests):
        return None
    kept: list[str] = []
    while len(tests) > 1:
        early, late = tests[: len(tests) // 2], tests[len(tests) // 2 :]
        if has_effect([*kept, *early]):
            tests = early
        else:
            kept += [] if has_effect([*kept, *late]) else early
            tests = late
    return tests[0]


def _no_answer(what: str, run: RunResult) -> Gap:
    said = "".join(error.output for error in run.errors)[-300:] or run.explanation or "it ran no test"
    return Gap("isolation", f"{what} gave no answer: {said}")


class OrderCheck:
    def __init__(
        self, pool: Pool, baseline: Baseline, controls: Controls, changed: Mapping[str, ChangedTest], seed: int
    ) -> None:
        self._pool, self._baseline, self._controls = pool, baseline, controls
        self._changed, self._seed, self._can = changed, seed, pool.runner.abilities
        self._new = {name for name, test in changed.items() if test.new}
        has_company = len(baseline.passing) > 1
        self._shuffles = self._can.shuffles and (has_company or self._can.orders)
        cases = CASES_ALONE if self._can.orders else 1  # such a runner may run a whole function for one of its cases
        alone = (
            to_run_alone(baseline, changed, cases) if self._can.selects and (has_company or self._can.orders) else []
        )
        self._alone = {name: pool.submit(controls.alone, name) for name in alone}

    def judge(self, early: tuple[Route, RunResult] | None, doubts: Doubts) -> Order:
        """Call it from the pool, after tasks that were submitted earlier. `early` is a shuffle that was run already."""
        alone = [future.result() for future in self._alone.values()]
        for control in alone:
            doubts |= control.doubts
        runs = [(self._seed, control.run) for control in alone]
        shuffled = self._shuffled(early) if self._shuffles else RunResult()
        runs += [*self._more_orders(shuffled), (self._seed, shuffled)]
        order = Order(Shuffle(self._seed, len(shuffled.results), len(alone)), doubts=doubts, notes=self._notes())
        for _, run in runs:
            order = replace(order, doubts=order.doubts | Doubts(suspects=run.wavered))
        silent = {
            f"Run alone, {name}": control.run
            for name, control in zip(self._alone, alone, strict=True)
            if control.fairness is not Fairness.FAIR and not control.run.failure and not control.doubts.flaky
        }
        if self._shuffles and not (shuffled.results and self._baseline.is_green(replace(shuffled, results=()))):
            silent["The shuffled run"] = shuffled
        return self._explain(replace(order, gaps=tuple(_no_answer(*entry) for entry in silent.items())), runs)

    def _shuffled(self, early: tuple[Route, RunResult] | None) -> RunResult:
        routes = self._baseline.routes
        route, run = early if early and early[0] in routes else shuffle(self._pool, routes, self._seed)
        if route != routes[-1] and not self._baseline.is_green(replace(run, results=())):
            return shuffle(self._pool, routes[-1:], self._seed)[1]
        return run

    def _more_orders(self, shuffled: RunResult) -> list[tuple[int, RunResult]]:
        """A shuffle has even odds of missing a new test that spoils an earlier one."""
        baseline = self._baseline
        if self._can.orders:
            return [(self._seed, self._newcomers_first(shuffled))]
        files = {baseline.cases[name].file for name in self._changed}
        request = baseline.request(baseline.route, (t for t in baseline.passing if baseline.cases[t].file in files))
        seeds = range(self._seed + 1, self._seed + 1 + _MORE_SEEDS) if self._shuffles and request.tests else ()
        return [(seed, self._pool.run(replace(request, shuffle=seed))) for seed in seeds]

    def _newcomers_first(self, shuffled: RunResult) -> RunResult:
        """Those that leave state go before the tests that came before them in both orders."""
        baseline = self._baseline
        names = [name for name in baseline.results if baseline.is_sound(name)]
        suspects = [name for name in names if name in self._changed and name in baseline.leave_state]
        other = {name: at for at, name in enumerate(shuffled.tests)}
        latest, earlier, chosen = -1, [], set(suspects)
        for name in reversed(names):
            if name in chosen:
                latest = max(latest, other.get(name, len(other)))
            elif other.get(name, -1) < latest:
                earlier.append(name)
        request = replace(baseline.request(baseline.route, suspects), checkpoints=(len(suspects) - 1,))
        if not earlier or not self._pool.run(request).trail:
            return RunResult()
        return self._pool.run_to_the_end(baseline.request(baseline.route, [*suspects, *reversed(earlier)]))

    def _notes(self) -> tuple[str, ...]:
        command, notes = self._pool.runner.command, []
        if not self._can.shuffles:
            notes.append(f"`{command}` cannot shuffle its tests{'' if self._can.selects else ' or run one alone'}.")
        if not self._baseline.route.preloaded and len(self._alone) == TESTS_ALONE < len(self._new):
            notes.append(f"{TESTS_ALONE} of the {len(self._new)} new cases of `{command}` were run alone.")
        return tuple(notes)

    def _explain(self, order: Order, runs: Sequence[tuple[int, RunResult]]) -> Order:
        failures = {
            result.id: (seed, run, run.tests[:at])
            for seed, run in reversed(runs)
            for at, result in enumerate(run.results)
            if result.failed and self._baseline.is_sound(result.id) and result.id not in order.doubts.flaky
        }
        ranked = sorted(failures, key=lambda name: (name not in self._changed, name))
        for name in ranked[:MOST_NARROWED]:
            order = self._investigate(order, name, *failures[name])
        for name in ranked[MOST_NARROWED:]:
            seed, _, before = failures[name]
            if not self._parent_fails([*self._neighbours(name, before), name], seed):
                gap = Gap("isolation", f"{name} also fails in another order; mend the others first.")
                return replace(order, gaps=(*order.gaps, gap))
        return order

    def _investigate(self, order: Order, name: str, seed: int, run: RunResult, before: Sequence[str]) -> Order:
        baseline, usual = self._baseline, self._baseline.run.tests
        needs = self._fails([name], None)
        whole, how = ([name], None) if needs else ([*self._neighbours(name, before), name], seed)
        # The parent is asked first: bisecting is slow, and nobody is asked to mend old debt.
        if self._parent_fails(whole, how) and self._fails(whole, how):
            return replace(order, dependences=(*order.dependences, Dependence(name, None, needs, seed, True)))
        if needs:
            helpers = self._neighbours(name, usual[: usual.index(name)])
            other = find_culprit(helpers, lambda some: not self._fails([*some, name], None))
        else:
            other = find_culprit(self._neighbours(name, before), lambda some: self._fails([*some, name], seed))
        found = Dependence(name, other, needs, seed)
        tests = found.failing_order
        if not (needs or other) or not all(self._fails(tests, how) for _ in range(_RUNS_TO_BE_SURE)):
            crowded = run.crowded and not (needs or other)
            return replace(order, doubts=order.doubts | blame_chance_or_company(self._pool, baseline, {name}, crowded))
        then = self._on_the_parent(tests, how) if self._new.isdisjoint(tests) else None
        if then and not then.results and self._changed.keys().isdisjoint(tests):
            asked = f"{name} fails in another order. Asked whether it did so before, the parent"
            return replace(order, gaps=(*order.gaps, _no_answer(asked, then)))
        if then and then.failed(name):
            found = replace(found, inherited=True)
        elif len(baseline.routes) > 1 and not (plain := self._run(tests, how, baseline.routes[-1])).failed(name):
            if name in plain.tests:
                return replace(order, misled=name)
            return replace(
                order, gaps=(*order.gaps, _no_answer(f"Run plainly in the order that fails it, {name}", plain))
            )
        return replace(order, dependences=(*order.dependences, found))

    def _neighbours(self, test: str, earlier: Sequence[str]) -> list[str]:
        """Of a runner that keeps its own order, we know only which tests share a process."""
        baseline = self._baseline
        if self._can.orders:
            return list(earlier)
        return [t for t in baseline.passing if t != test and baseline.cases[t].file == baseline.cases[test].file]

    def _parent_fails(self, tests: Sequence[str], seed: int | None) -> bool:
        old = [test for test in tests if test not in self._new]
        known, asked = self._pool.old_failures, digest(old, seed)
        if tests[-1] in old and asked not in known and self._on_the_parent(old, seed).failed(old[-1]):
            known.add(asked)
        return tests[-1] in old and asked in known

    def _on_the_parent(self, tests: Sequence[str], seed: int | None) -> RunResult:
        return self._run(tests, seed, self._baseline.fresh_route, Parent.AS_IT_WAS)

    def _fails(self, tests: Sequence[str], seed: int | None) -> bool:
        """Whether the last fails after the others."""
        return self._run(tests, seed, self._baseline.route).failed(tests[-1])

    def _run(self, tests: Sequence[str], seed: int | None, route: Route, edit: Parent | None = None) -> RunResult:
        """A runner that takes no order is given seeds until one makes the last test fail."""
        request = replace(self._baseline.request(route, tests), files=None, edit=edit)
        for one in [None] if self._can.orders or seed is None else range(seed, seed + _SEEDS_TO_NARROW):
            run = self._pool.run_to_the_end(replace(request, shuffle=one), alone=True)
            if run.failed(tests[-1]):
                break
        return run
