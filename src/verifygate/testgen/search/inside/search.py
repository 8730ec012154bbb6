"""The search for one unit: inputs that reach its branches, and inputs on which its mutants differ from it."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import itertools
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from . import forks
from .calls import Calls, Known
from .cases import PinnedCase, Scenario
from .mutants import LoadedProject
from .observe import PASSED, TRIPPED, WARNED, Declined, Describer, compiled
from .pools import Pools
from .shrink import smaller
from .values import Values
from .vary import Variations

HUNG = -3
_FIRST_ROUND = 60
_LARGEST_ROUND = 400
_TRACED_AFTER = 150  # inputs; most mutants are dead by then, and tracing is slow
_HOPELESS = 800  # inputs of which none entered the unit
_LATE = "the call did not end in time"
_SLOW_CPU_SECONDS = 2.0
_MOST_IMPORTS = 25
_PATIENCE = 6  # times the limit, before a mutant counts as hung
# In calls: of the cases that are observed, and of a round's runs of all the mutants.
_WORK_AN_INPUT, _WORK_A_ROUND = 12_000, 4_000_000
_FALSE_ALARMS = 12  # in a round: cases that fail on a survivor only through what an earlier one left behind
_SHRINK_ROUNDS, _SHRINK_ROUNDS_FOR_A_NET = 25, 6
_SHRINK_WIDTH, _SHRINK_BATCH, _WORK_A_SHRINK = 150, 30, 300_000
_GRACE = 30  # seconds past the deadline, for what was put off and for shrinking


def observe_all(
    observer: Describer, cases: Sequence[Scenario], cpu: float = forks.CPU_SECONDS
) -> list[PinnedCase | Declined]:
    """The libraries that they load late are loaded here afterwards, or each child would spend its time on them."""
    found = forks.each(observer.observe, cases, observer.enter, cpu=cpu, deaths=4 + len(cases) // 40)
    observed = [seen or Declined(_LATE) for seen in found]
    for name in dict.fromkeys(name for seen in observed if not getattr(seen, "group", "") for name in seen.loaded):
        with contextlib.suppress(BaseException):
            if not observer.guard.owns(getattr(importlib.util.find_spec(name), "origin", None) or ""):
                importlib.import_module(name)
    observer.trips.clear()
    return observed


class Search:
    """`target` is described in `explorer.py`. `killers` holds, for each mutant, the pin and how it failed."""

    def __init__(self, observer: Describer, project: LoadedProject, target: dict[str, Any], seconds: float) -> None:
        self.observer = observer
        self.project = project
        self.target = target
        self.elapsed, self.deadline = forks.Stopwatch(), seconds
        self.number = observer.files[target["file"]]
        self.mutants: dict[str, dict[str, Any]] = {mutant["id"]: mutant for mutant in target["mutants"]}
        self.chance = random.Random(target["name"])
        calls = Calls(
            Values(self.chance, target["constants"], target["hints"]), observer.guard, Known(**target["known"])
        )
        calls.values.compared = [ast.literal_eval(text) for text in target["compared"]]
        calls.values.imports.update(target["imports"])
        entries = [tuple(entry) for entry in target["entries"]]
        self.variations = Variations(calls, entries, observer.guard.allow, is_a_net=not target["smallest"])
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
        self._pools = Pools(self.chance, self.own_arcs)
        self._faced: dict[str, set[PinnedCase]] = defaultdict(set)
        self._sound: list[PinnedCase] = []
        self._cpu, self._has_doubted_limit, self._work = forks.CPU_SECONDS, False, 0
        self._swept: list[Scenario] = []
        self._shrunk: dict[Scenario, PinnedCase | Declined] = {}
        # Each run of a mutant above the body imports the project anew. Where there are many, they are run last.
        above = {key for key, mutant in self.mutants.items() if mutant["above_body"] and not target["smallest"]}
        self._put_off = above if len(above) > _MOST_IMPORTS else set()
        self._passing: set[PinnedCase] = set()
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
        patience: float = 1,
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

        cpu = _SLOW_CPU_SECONDS if any(pin.is_slow for pin in pins) else forks.CPU_SECONDS
        cpu *= patience
        found = [answer or (HUNG, frozenset()) for answer in forks.each(run, tests, prepare, last, cpu, deaths)]
        for pin, (outcome, detour) in zip(pins, found):
            if mutant_id and detour and outcome == PASSED and not pin.misuse:
                self._pools.note_warm(mutant_id, detour, pin)
        return [outcome for outcome, _ in found]

    def run(self, seeds: Sequence[PinnedCase | Declined], budget: int, stop_on_trip: bool) -> None:
        """With `stop_on_trip`, it gives up if the unit's own lines trip the guard."""
        self._hunt_with(self._take(seeds, counted=False))
        for pin in (pin for pin in seeds if isinstance(pin, PinnedCase) and "=" in pin.case.text):
            self.variations.learn_keywords(pin)
        strangers = [pin for pin in seeds if isinstance(pin, PinnedCase) and not self.reaches(pin, self.target["span"])]
        aimed = [case for case in map(self.variations.aim, strangers) if case]
        self._rounds(aimed, budget, stop_on_trip)
        if self._put_off:
            self._put_off, self.deadline = set(), max(self.deadline, self.elapsed()) + _GRACE
            self._hunt_with([*self._pools.parents, *(pin for pin, _ in self.killers.values())])

    def _rounds(self, aimed: list[Scenario], budget: int, stop_on_trip: bool) -> None:
        size, spent, stale = _FIRST_ROUND, 0, 0
        while spent < budget and self.elapsed() < self.deadline and not (stop_on_trip and self.trips_itself):
            before = len(self.by_arc), len(self.killers)
            pins = self._take(self._observe(self.chance.sample(aimed, min(len(aimed), 20))))
            for done in range(0, count := min(size, budget - spent), _FIRST_ROUND):
                if self.elapsed() < self.deadline:
                    pins += self._take(self._observe(self._new_cases(min(_FIRST_ROUND, count - done))))
            if spent <= _FIRST_ROUND:
                pins += self._take(self._observe([*self._at_edges() * (not spent), *self._with_options()]))
            self._hunt_with(pins)
            spent, size = spent + size, min(2 * size, _LARGEST_ROUND if self._cpu < _SLOW_CPU_SECONDS else _FIRST_ROUND)
            stale = stale + 1 if before == (len(self.by_arc), len(self.killers)) else 0
            if (spent >= _HOPELESS and not self._pools.parents) or self._work > budget * _WORK_AN_INPUT:
                return
            if not self._open() and ((stale and self.by_arc) or not self.target["cover"]):
                return

    def _observe(self, cases: Sequence[Scenario]) -> list[PinnedCase | Declined]:
        """Calls that run out of time may only be slow. If one ends when given more, they all get more."""
        seen = observe_all(self.observer, cases, self._cpu)
        late = [case for case, one in zip(cases, seen) if one == Declined(_LATE)]
        if len(late) > 1 and not self._has_doubted_limit:
            self._has_doubted_limit = True
            again = observe_all(self.observer, late[:2], _SLOW_CPU_SECONDS)
            if any(isinstance(one, PinnedCase) for one in again):
                self._cpu = _SLOW_CPU_SECONDS
                seen += again
        return seen

    def _at_edges(self) -> list[Scenario]:
        numbered = (pin for pin in self._pools.parents if re.search(r"\d", pin.case.steps[-1]))
        plainest = sorted(numbered, key=lambda pin: pin.cost)[:2]
        return list(dict.fromkeys(case for pin in plainest for case in self.variations.edges(pin)))

    def _with_options(self) -> list[Scenario]:
        working = sorted((pin for pin in self._pools.parents if not pin.raises), key=lambda pin: pin.cost)
        lists = filter(None, map(self.variations.options, working))
        return [case for cases in itertools.islice(lists, 3) for case in cases if case.steps not in self._seen]

    def _open(self) -> list[str]:
        """Mutants without a killer, or with one that misuses the code or leaves a file open."""
        keys = (key for key in self.mutants if key not in self._put_off)
        return [key for key in keys if key not in self.killers or not self.killers[key][0].is_sound]

    def _promising(self) -> Callable[[PinnedCase], bool]:
        """Once each open mutant has been run, and no lines are to be covered, only the cases that run one are."""
        keys = self._open()
        if self.target["cover"] or not all(self._pools.near.get(key) for key in keys):
            return lambda pin: True
        spans = {tuple(self.mutants[key]["reach"]) for key in keys}
        return lambda pin: any(self.reaches(pin, span) for span in spans)

    def _new_cases(self, count: int) -> list[Scenario]:
        """Up to half come from sweeps, which follow each case that has got somewhere new."""
        killers = [pin for pin, _ in self.killers.values()]
        is_promising = self._promising()
        while len(self._swept) < count // 2 and self._pools.lacking:
            self._swept += self.variations.provided(self._pools.lacking.pop())
        while len(self._swept) < count // 2 and (pin := self._pools.next_to_sweep(killers, is_promising)):
            self._swept += (case for case in self.variations.each_input(pin) if case.steps not in self._seen)
        swept, self._swept = self._swept[: count // 2], self._swept[count // 2 :]
        pick = self._pools.picker(self._open(), is_lost=not self.by_arc, is_promising=is_promising)
        varied = (self.variations.vary(pin) if (pin := pick()) else self.variations.fresh() for _ in range(3 * count))
        cases: list[Scenario] = []
        for case in itertools.chain(swept, varied):
            if case and case.steps not in self._seen:
                self._seen.add(case.steps)
                cases.append(case)
            if len(cases) == count:
                break
        return cases

    def _take(self, observed: Sequence[PinnedCase | Declined], counted: bool = True) -> list[PinnedCase]:
        """Notes what they show, and returns those that are worth running against mutants."""
        pins = []
        for seen in observed:
            reached = self.reaches(seen, self.target["span"])
            self.inputs += counted or reached
            self._work += getattr(seen, "work", 0) * counted
            if isinstance(seen, PinnedCase) and reached:
                pins.append(seen)
            elif isinstance(seen, PinnedCase) and counted and (seen.arcs or seen.lacks):
                self._pools.note_stone(seen)
            elif isinstance(seen, Declined) and seen.group and reached:
                self._note_trip(seen)
            elif isinstance(seen, Declined) and seen.reason and (counted or reached):
                self.reasons[seen.reason] += 1
                self.strays[seen.stray] += 1
        pins.sort(key=lambda pin: pin.cost)
        pins = [pin for pin in pins if self._note(pin) or not pin.is_slow]
        self._sound += (pin for pin in pins if not pin.cost[0])
        return pins

    def _hunt_with(self, pins: list[PinnedCase]) -> None:
        ways: Counter[object] = Counter()
        turns = {}
        for pin in sorted(pins, key=lambda pin: pin.cost):  # one of each way through the file before a second of any
            ways[pin.arcs] += 1
            turns[pin] = ways[pin.arcs]
        pins = sorted(turns, key=turns.__getitem__)
        lines = {line for pin in pins for file, _, line in pin.arcs if file == self.number}
        spans = {key: self.mutants[key]["reach"] for key in self._open()}
        hunted = [key for key, span in spans.items() if not span or not lines.isdisjoint(range(span[0], span[1] + 1))]
        for key in hunted:
            self._hunt(key, pins, _WORK_A_ROUND // len(hunted))

    def _note_trip(self, seen: Declined) -> None:
        path, _, line = seen.reason.partition(" at ")[2].rpartition(":")
        span = self.target["span"]
        if span and self.observer.guard.root + path == self.target["file"] and span[0] <= int(line) <= span[1]:
            self.trips[seen.group], self.trips_itself = seen.reason, True
        self.trips.setdefault(seen.group, seen.reason)

    def _note(self, pin: PinnedCase) -> bool:
        """Whether it takes a step in the unit that no other has."""
        own = self.own_arcs(pin)
        is_new = not own <= self.by_arc.keys() and not pin.accident
        for arc in own:
            if not (pin.misuse if self.target["smallest"] else pin.accident) and (
                arc not in self.by_arc or pin.cost < self.by_arc[arc].cost
            ):
                self.by_arc[arc] = pin
        oddity = pin.case.text if pin.contradicts else pin.accident if pin.suspicious and not pin.case.strain else ""
        if oddity and (oddity not in self.suspects or pin.cost < self.suspects[oddity].cost):
            self.suspects[oddity] = pin
        if self._pools.admit(pin) and not pin.accident and not pin.case.strain:
            self.variations.learn(pin)
        return is_new

    def _hunt(self, key: str, pins: list[PinnedCase], work: int) -> None:
        span = self.mutants[key]["reach"]
        lenient = self.target["smallest"] and key not in self.killers
        sound = (pin for pin in pins if lenient or not (pin.misuse if self.target["smallest"] else pin.accident))
        reaching = [pin for pin in sound if self.reaches(pin, span) and (key not in self.killers or pin.is_sound)]
        reaching = within(reaching, work)
        if not reaching or self.elapsed() > self.deadline:
            return
        near = self._pools.near.setdefault(key, [])
        near += self.chance.sample(reaching, min(len(reaching), 12))
        proven = (pin for pin, _ in self.killers.values() if pin.is_sound and self.reaches(pin, span))
        order = [*within([pin for pin in dict.fromkeys(proven) if pin not in self._faced[key]], work), *reaching]
        self._faced[key].update(order)
        is_worth_it = self.target["smallest"] or (self.chance.random() < 0.2 and not any(pin.is_slow for pin in order))
        traced = self.inputs > _TRACED_AFTER and is_worth_it
        new = set(reaching)
        for _ in range(1 + _FALSE_ALARMS * self.target["smallest"]):
            outcomes = self.failures(key, order, deaths=3 if self.target["smallest"] else 1, traced=traced)
            self.tried[key] += sum(outcome == PASSED and pin in new for pin, outcome in zip(order, outcomes))
            if self._has_a_killer(key, order, outcomes):
                if not (pin := self.killers[key][0]).is_sound:
                    self._pools.note_warm(key, pin.accident, pin)
                return
            order = order[len(outcomes) :]
            if not order or outcomes[-1:] in ([], [HUNG]):
                return

    def _has_a_killer(self, key: str, pins: Sequence[PinnedCase], outcomes: Sequence[int]) -> bool:
        """Takes the last that ran, if it also fails alone: an earlier case may have left something behind."""
        if not outcomes or outcomes[-1] in (PASSED, TRIPPED) or (outcomes[-1] == HUNG and self.target["smallest"]):
            return False
        pin, how = pins[len(outcomes) - 1], outcomes[-1]
        if pin not in self._passing and self.failures(None, [pin]) != [PASSED]:
            return False
        self._passing.add(pin)
        if how == HUNG:  # it may only have been slow
            (how,) = self.failures(key, [pin], patience=_PATIENCE) or [PASSED]
        elif len(outcomes) > 1 and self.failures(key, [pin]) != [how]:
            return False
        if how in (PASSED, TRIPPED):
            return False
        self.killers[key] = pin, how
        return True

    def prefer_a_plainer(self, key: str) -> None:
        """The first killer may have odd values, where a later case that has none would do."""
        killer, how = self.killers[key]
        if killer.cost[0] and how != HUNG:
            fresh = (pin for pin in self._sound if pin not in self._faced[key])
            plain = sorted(
                (pin for pin in fresh if self.reaches(pin, self.mutants[key]["reach"])), key=lambda p: p.cost
            )
            self._take_killer(key, within(plain, _WORK_A_ROUND // len(self.mutants)))

    def _take_killer(self, key: str, pins: Sequence[PinnedCase]) -> bool:
        outcomes = self.failures(key, pins, deaths=2)
        return outcomes[-1:] != [HUNG] and self._has_a_killer(key, pins, outcomes)

    def shrink(self, key: str) -> None:
        for _ in range(_SHRINK_ROUNDS if self.target["smallest"] else _SHRINK_ROUNDS_FOR_A_NET):
            best = self.killers[key][0]
            width = min(_SHRINK_WIDTH, _WORK_A_SHRINK // max(best.work, 1))
            cases = smaller(best.case)[:width] if self.elapsed() < self.deadline + _GRACE else []
            batches = (cases[at : at + _SHRINK_BATCH] for at in range(0, len(cases), _SHRINK_BATCH))
            if not any(self._take_killer(key, self._better(best, batch)) for batch in batches):
                return

    def _better(self, best: PinnedCase, cases: Sequence[Scenario]) -> list[PinnedCase]:
        """The same small cases come up for many mutants, so each is observed once."""
        fresh = [case for case in cases if case not in self._shrunk]
        self._shrunk.update(zip(fresh, observe_all(self.observer, fresh, self._cpu)))
        pins = (pin for pin in map(self._shrunk.get, cases) if isinstance(pin, PinnedCase))
        reaching = (pin for pin in pins if self.reaches(pin, self.target["span"]) and pin.cost < best.cost)
        return sorted(reaching, key=lambda pin: pin.cost)


def within(pins: Sequence[PinnedCase], work: int) -> list[PinnedCase]:
    """The first few, until they have done that much."""
    before = itertools.accumulate((pin.work for pin in pins), initial=0)
    return [pin for pin, done in zip(pins, before) if done <= work]


def trimmed(pin: PinnedCase, outcomes: Sequence[int], leading: int) -> PinnedCase:
    """Keep the first `leading` checks, and those that failed on a mutant."""
    first = len(pin.body()) - len(pin.checks) + 1
    failed = {outcome - first for outcome in outcomes if outcome >= first}
    kept = sorted(failed | set(range(max(leading, not failed))))
    return replace(pin, checks=tuple(pin.checks[at] for at in kept if at < len(pin.checks)), quiet=WARNED in outcomes)
