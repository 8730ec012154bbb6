"""The search for one unit: inputs that reach its branches, and inputs on which its mutants differ from it."""

from __future__ import annotations

import contextlib
import importlib.util
import random
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from . import forks
from .calls import Calls, Known
from .cases import PinnedCase, Scenario
from .mutants import LoadedProject
from .observe import PASSED, TRIPPED, WARNED, Declined, Describer, compiled
from .shrink import smaller
from .values import Values
from .vary import Variations

HUNG = -3
_FIRST_ROUND = 60
_LARGEST_ROUND = 400
_TRACED_AFTER = 150  # inputs; most mutants are dead by then, and tracing is slow
_HOPELESS = 800  # inputs of which none entered the unit
_SHRINK_ROUNDS = 25
_SHRINK_WIDTH = 150


def observe_all(observer: Describer, cases: Sequence[Scenario]) -> list[PinnedCase | Declined]:
    """The libraries that they load late are loaded here afterwards, or each child would spend its time on them."""
    found = forks.each(observer.observe, cases, observer.enter, deaths=4 + len(cases) // 40)
    observed = [seen or Declined("the call did not end in time") for seen in found]
    for name in dict.fromkeys(name for seen in observed if not getattr(seen, "group", "") for name in seen.loaded):
        with contextlib.suppress(BaseException):
            if not observer.guard.owns(getattr(importlib.util.find_spec(name), "origin", None) or ""):
                importlib.import_module(name)
    observer.trips.clear()
    return observed


class Search:
    """`target` is described in `explorer.py`. `killers` holds, for each mutant, the pin and how it failed."""

    def __init__(self, observer: Describer, project: LoadedProject, target: dict[str, Any], deadline: float) -> None:
        self.observer = observer
        self.project = project
        self.target = target
        self.deadline = deadline
        self.number = observer.files[target["file"]]
        self.mutants: dict[str, dict[str, Any]] = {mutant["id"]: mutant for mutant in target["mutants"]}
        self.chance = random.Random(target["name"])
        calls = Calls(
            Values(self.chance, target["constants"], target["hints"]), observer.guard, Known(**target["known"])
        )
        calls.values.imports.update(target["imports"])
        entries = [tuple(entry) for entry in target["entries"]]
        self.variations = Variations(calls, entries, target["attributes"], observer.guard.allow)
        self.killers: dict[str, tuple[PinnedCase, int]] = {}
        self.tried: Counter[str] = Counter()
        self.inputs = 0
        self.reasons: Counter[str] = Counter()
        self.trips: dict[str, str] = {}
        self.trips_itself = False
        self.strays: Counter[str] = Counter()
        self.by_arc: dict[tuple[int, int, int], PinnedCase] = {}
        self.suspects: dict[str, PinnedCase] = {}
        spans = filter(None, (target["span"], *target["cover"]))
        self._lines = {line for first, last in spans for line in range(first, last + 1)}
        self._parents: list[PinnedCase] = []
        self._near: dict[str, list[PinnedCase]] = {}
        self._warm: dict[str, dict[object, PinnedCase]] = {}
        self._features: set[object] = set()
        self._seen: set[tuple[str, ...]] = set()

    def reaches(self, seen: PinnedCase | Declined, span: Sequence[int]) -> bool:
        """An empty span is code that runs at import, which any case may depend on."""
        return not span or any(file == self.number and span[0] <= line <= span[1] for file, _, line in seen.arcs)

    def own_arcs(self, pin: PinnedCase) -> set[tuple[int, int, int]]:
        return {arc for arc in pin.arcs if arc[0] == self.number and (arc[2] or arc[1]) in self._lines}

    def failures(
        self,
        mutant_id: str | None,
        pins: Sequence[PinnedCase],
        every: bool = False,
        deaths: int = 1,
        traced: bool = False,
    ) -> list[int]:
        """How each pin fares with the mutant in force (or none), up to the first that fails.

        If `traced`, those that pass by another way than the code's are kept: they are close to a difference that shows.
        """
        tests = [(pin, tuple(pin.body())) for pin in pins]
        for pin, body in tests:
            with contextlib.suppress(SyntaxError):
                compiled(pin.case.imports, body)  # here, so that every child inherits it

        def prepare() -> None:
            self.observer.enter()
            if mutant_id:
                self.project.mutate(self.target["module"], self.target["file"], self.mutants[mutant_id])

        def run(test: tuple[PinnedCase, tuple[str, ...]]) -> tuple[int, frozenset[object]]:
            if traced:
                return self.observer.run_traced(*test)
            return self.observer.run(test[0].case.imports, test[1]), frozenset()

        def last(answer: tuple[int, object]) -> bool:
            return not every and answer[0] not in (PASSED, TRIPPED)

        found = [answer or (HUNG, frozenset()) for answer in forks.each(run, tests, prepare, last, deaths=deaths)]
        for pin, (outcome, detour) in zip(pins, found):
            if mutant_id and detour and outcome == PASSED and not pin.misuse:
                warm = self._warm.setdefault(mutant_id, {})
                warm[detour] = min(warm.get(detour, pin), pin, key=lambda one: one.cost)
        return [outcome for outcome, _ in found]

    def run(self, seeds: Sequence[PinnedCase | Declined], budget: int, stop_on_trip: bool) -> None:
        """With `stop_on_trip`, it gives up if the unit's own lines trip the guard."""
        self._take(seeds, counted=False)
        for pin in (pin for pin in seeds if isinstance(pin, PinnedCase) and "=" in pin.case.text):
            self.variations.learn_keywords(pin)
        strangers = [pin for pin in seeds if isinstance(pin, PinnedCase) and not self.reaches(pin, self.target["span"])]
        aimed = [case for case in map(self.variations.aim, strangers) if case]
        size, spent, stale = _FIRST_ROUND, 0, 0
        while spent < budget and time.monotonic() < self.deadline and not (stop_on_trip and self.trips_itself):
            before = len(self.by_arc), len(self.killers)
            cases = [*self.chance.sample(aimed, min(len(aimed), 20)), *self._new_cases(min(size, budget - spent))]
            self._take(observe_all(self.observer, cases))
            if not spent:
                plainest = sorted(
                    (p for p in self._parents if re.search(r"\d", p.case.steps[-1])), key=lambda p: p.cost
                )
                edges = dict.fromkeys(case for pin in plainest[:2] for case in self.variations.edges(pin) if case)
                self._take(observe_all(self.observer, list(edges)))
            spent, size = spent + size, min(2 * size, _LARGEST_ROUND)
            stale = stale + 1 if before == (len(self.by_arc), len(self.killers)) else 0
            if spent >= _HOPELESS and not self._parents:
                return
            if not self._open() and ((stale and self.by_arc) or not self.target["cover"]):
                return

    def _open(self) -> list[str]:
        """Mutants without a killer, or with one that misuses the code."""
        return [key for key in self.mutants if key not in self.killers or self.killers[key][0].misuse]

    def _new_cases(self, count: int) -> Iterator[Scenario]:
        near = [self._near[key] for key in self._open() if self._near.get(key)]
        warm = [list(self._warm[key].values()) for key in self._open() if self._warm.get(key)]
        for _ in range(3 * count):
            roll, pick = self.chance.random(), self.chance.choice
            pool = pick(warm) if warm and roll < 0.3 else pick(near) if near and roll < 0.55 else self._parents
            case = self.variations.vary(pick(pool)) if pool and roll < 0.85 else self.variations.fresh()
            if case and case.steps not in self._seen and count:
                self._seen.add(case.steps)
                count -= 1
                yield case
            if not count:
                return

    def _take(self, observed: Sequence[PinnedCase | Declined], counted: bool = True) -> None:
        pins = []
        for seen in observed:
            reached = self.reaches(seen, self.target["span"])
            self.inputs += counted or reached
            if isinstance(seen, PinnedCase) and reached:
                pins.append(seen)
            elif isinstance(seen, Declined) and seen.group and reached:
                self._note_trip(seen)
            elif isinstance(seen, Declined) and seen.reason and (counted or reached):
                self.reasons[seen.reason] += 1
                self.strays[seen.stray] += 1
        pins.sort(key=lambda pin: pin.cost)
        for pin in pins:
            self._note(pin)
        for key in self._open():
            self._hunt(key, pins)

    def _note_trip(self, seen: Declined) -> None:
        path, _, line = seen.reason.partition(" at ")[2].rpartition(":")
        span = self.target["span"]
        if span and self.observer.guard.root + path == self.target["file"] and span[0] <= int(line) <= span[1]:
            self.trips[seen.group], self.trips_itself = seen.reason, True
        self.trips.setdefault(seen.group, seen.reason)

    def _note(self, pin: PinnedCase) -> None:
        own = self.own_arcs(pin)
        for arc in own:
            if not (pin.misuse if self.target["misuse"] else pin.accident) and (
                arc not in self.by_arc or pin.cost < self.by_arc[arc].cost
            ):
                self.by_arc[arc] = pin
        oddity = pin.case.text if pin.contradicts else pin.accident if pin.suspicious and not pin.case.strain else ""
        if oddity and (oddity not in self.suspects or pin.cost < self.suspects[oddity].cost):
            self.suspects[oddity] = pin
        features = {
            (pin.misuse, feature)
            for feature in (*pin.arcs, pin.raises, *pin.lacks[:1], *[frozenset(own)] * (not pin.misuse))
        }
        if not features <= self._features:
            self._features |= features
            self._parents.append(pin)
            if not pin.accident and not pin.case.strain:
                self.variations.learn(pin)

    def _hunt(self, key: str, pins: list[PinnedCase]) -> None:
        span = self.mutants[key]["reach"]
        lenient = self.target["misuse"] and key not in self.killers
        sound = (pin for pin in pins if lenient or not (pin.misuse if self.target["misuse"] else pin.accident))
        reaching = [pin for pin in sound if self.reaches(pin, span)]
        if not reaching or time.monotonic() > self.deadline:
            return
        near = self._near.setdefault(key, [])
        near += self.chance.sample(reaching, min(len(reaching), 12))
        proven = (pin for pin, _ in self.killers.values() if not pin.misuse and self.reaches(pin, span))
        order = [*dict.fromkeys(proven), *reaching]
        outcomes = self.failures(
            key, order, deaths=1 if self.target["hangs"] else 3, traced=self.inputs > _TRACED_AFTER
        )
        self.tried[key] += sum(outcome == PASSED for outcome in outcomes[len(order) - len(reaching) :])
        if outcomes and outcomes[-1] not in (PASSED, TRIPPED) and (outcomes[-1] != HUNG or self.target["hangs"]):
            pin = order[len(outcomes) - 1]
            # Alone, since what an earlier case left behind may have made the difference.
            if self.failures(None, [pin]) == [PASSED] and (
                len(outcomes) == 1 or outcomes[-1] == HUNG or self.failures(key, [pin]) == outcomes[-1:]
            ):
                self.killers[key] = pin, outcomes[-1]
                if pin.misuse:
                    self._warm.setdefault(key, {})[pin.accident] = pin

    def shrink(self, key: str) -> None:
        for _ in range(_SHRINK_ROUNDS):
            best = self.killers[key][0]
            seen = observe_all(self.observer, smaller(best.case)[:_SHRINK_WIDTH])
            reaching = (p for p in seen if isinstance(p, PinnedCase) and self.reaches(p, self.target["span"]))
            better = sorted((pin for pin in reaching if pin.cost < best.cost), key=lambda pin: pin.cost)
            outcomes = self.failures(key, better, deaths=2)
            if not outcomes or outcomes[-1] in (PASSED, TRIPPED, HUNG):
                return
            pin = better[len(outcomes) - 1]
            if self.failures(None, [pin]) != [PASSED] or self.failures(key, [pin]) != outcomes[-1:]:
                return
            self.killers[key] = pin, outcomes[-1]


def trimmed(pin: PinnedCase, outcomes: Sequence[int], leading: int) -> PinnedCase:
    """Keep the first `leading` checks, and those that failed on a mutant."""
    first = len(pin.body()) - len(pin.checks) + 1
    failed = {outcome - first for outcome in outcomes if outcome >= first}
    kept = sorted(failed | set(range(max(leading, not failed))))
    return replace(pin, checks=tuple(pin.checks[at] for at in kept if at < len(pin.checks)), quiet=WARNED in outcomes)
