"""Calls functions with many inputs, as they are and with each edit, and keeps a few calls that tell them apart."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from verifygate.engine.runner import Mutation
from verifygate.languages.syntax.bench import Overlay
from verifygate.languages.syntax.mutator import Spliced
from verifygate.languages.syntax.switch import UNEDITED, Switch
from verifygate.languages.syntax.tool_run import Chosen, ToolRun
from verifygate.testgen.plain.constants import Constants
from verifygate.testgen.plain.dialect import Answer, Call, Callee, Case, Dialect
from verifygate.testgen.plain.stand import Stand
from verifygate.testgen.plain.values import Sort, Values, as_kind

ROUNDS = 2
MOST_COMPILED = 300  # calls of one function in one build
_MOST_RESTARTS = 5
_LONGEST_CALL, _LONGEST_ANSWER = 240, 400


@dataclass(frozen=True, eq=False)
class Edit:
    """The source's new `content`, which calls of `callees` may notice. One that is `spliced` can be switched on."""

    id: str
    content: bytes
    callees: tuple[Callee, ...]
    spliced: Spliced | None = None


@dataclass
class Heard:
    """What a run of the harness logged. It `began` if it loaded; `stuck` is the call at which it ended early."""

    ran: ToolRun
    began: bool = False
    answers: dict[int, Answer] = field(default_factory=dict)
    trips: dict[int | None, tuple[str, str]] = field(default_factory=dict)
    stuck: int | None = None


def heard_in(log: str, wanted: Sequence[int], ran: ToolRun) -> Heard:
    """A trip belongs to the call that is answered next."""
    heard, done = Heard(ran), 0
    for line in log.split("\n")[:-1]:
        if line == "=":
            heard.began = True
        elif line.startswith("="):
            number, *answer = line[1:].split("\t")
            heard.answers[int(number)], done = tuple(answer), done + 1
        elif line.startswith("{") and (fact := json.loads(line))["kind"] == "trip":
            heard.trips.setdefault(
                wanted[done] if heard.began and done < len(wanted) else None, (fact["group"], fact["what"])
            )
    heard.stuck = wanted[done] if heard.began and done < len(wanted) else None
    return heard


class Search:
    """For callees with one home. Afterwards `problems` say why some have no case, and `trips` what the guard stopped.

    `tried` counts the calls that each edit faced; an edit that does not compile is `unbuilt`.
    """

    def __init__(self, stand: Stand, dialect: Dialect, constants: Mapping[Callee, Constants], inputs: int) -> None:
        self._stand, self._dialect, self._constants = stand, dialect, constants
        self._inputs = max(1, min(inputs // ROUNDS, MOST_COMPILED) if stand.tool.compiles else inputs // ROUNDS)
        self._values = {callee: Values(own, callee.name) for callee, own in constants.items()}
        self._drawn: dict[Call, Any] = {}
        self._calls: list[Call] = []
        self._harness, self._chosen = "", Chosen()
        self.cases: list[Case] = []
        self.problems: dict[Callee, str] = {}
        self.trips: dict[Callee, dict[str, str]] = defaultdict(dict)
        self.tried: dict[str, int] = defaultdict(int)
        self.unbuilt: set[str] = set()

    def run(self, edits: Sequence[Edit]) -> None:
        callees: Collection[Callee] = self._constants
        for _ in range(ROUNDS):
            found = self._answered(
                [call for one in callees if one not in self.problems for call in self._new_calls(one)]
            )
            kills, hangs = defaultdict[int, set[str]](set), defaultdict[int, set[str]](set)
            for edit, heard in self._with_each(edits, found):
                self.tried[edit.id] += len(heard.answers)
                for number, answer in heard.answers.items():
                    if _differs(answer, found[number].answer) and number not in heard.trips:
                        kills[number].add(edit.id)
                if heard.stuck is not None:
                    hangs[heard.stuck].add(edit.id)
            self.cases += [
                replace(case, kills=frozenset(kills[n]), hangs=frozenset(hangs[n])) for n, case in found.items()
            ]
            settled = self.unbuilt.union(*kills.values(), *hangs.values())
            edits = [edit for edit in edits if edit.id not in settled]
            callees = dict.fromkeys(callee for edit in edits for callee in edit.callees)

    def _new_calls(self, callee: Callee) -> Iterator[Call]:
        """Those that the project makes, new ones, and variations of the former or of those that told something."""
        values, kinds = self._values[callee], callee.inputs.inner
        distinct = {(case.kills, case.outcome.works): case.call for case in self.cases if case.call.callee is callee}
        parents = [self._drawn[call] for call in distinct.values()]
        pending = [
            own for one in self._constants[callee].calls[: self._inputs // 3] if (own := self._like(callee, one))
        ]
        parents, count = parents + pending, 0
        for _ in range(4 * self._inputs if kinds else 1):
            varies = parents and values.chance.random() < 0.6
            drawn = (
                pending.pop()
                if pending
                else values.vary(callee.inputs, values.chance.choice(parents))
                if varies
                else values.draw(callee.inputs)
            )
            call = self._dialect.call(callee, drawn)
            if call not in self._drawn and len(call.code) <= _LONGEST_CALL:
                self._drawn[call] = drawn
                yield call
                if (count := count + 1) == self._inputs:
                    return

    def _like(self, callee: Callee, literals: Sequence[str | float]) -> tuple[Any, ...] | None:
        values, rest = list(self._values[callee].draw(callee.inputs)), list(literals)
        for at, kind in list(enumerate(callee.inputs.inner))[callee.has_receiver :]:
            if kind.sort is Sort.LIST and not kind.before:
                values[at] = tuple(value for one in rest if (value := as_kind(kind.inner[0], one)) is not None)
            elif rest and (value := as_kind(kind, rest.pop(0))) is not None:
                values[at] = value
        return tuple(values)

    def _overlay(self, files: Overlay) -> Overlay:
        home, source = self._calls[0].callee.home, self._dialect.source
        before = (files.get(home) or source.content) if home == source.path else b""
        return {**files, home: before + self._harness.encode()}

    def _ask(self, files: Overlay, wanted: Sequence[int], again: bool = True) -> Heard:
        (self._stand.folder / "wanted").write_text(" ".join(map(str, wanted)))
        ran = self._stand.run(self._overlay(files), self._chosen, again)
        return heard_in(self._stand.log.read_text("utf-8", "replace"), wanted, ran)

    def _load(self, calls: list[Call]) -> bool:
        """Without the functions whose calls do not compile."""
        while calls:
            self._calls = calls
            self._harness, self._chosen = self._dialect.harness(calls, self._stand.folder)
            heard = self._ask({}, [])
            if heard.began and not heard.trips:
                return True
            home, refused = calls[0].callee.home, dict[Callee, str]()
            lines = (self._overlay({})[home] or b"").decode(errors="replace").split("\n")
            for error in heard.ran.broken:
                own = (
                    lines[place.line - 1] for place in error.places if place.path == home and place.line <= len(lines)
                )
                refused |= {calls[int(n)].callee: error.message for line in own for n in re.findall(r"// (\d+)$", line)}
            said = heard.ran.fault or next(filter(None, heard.ran.outputs), "the guard could not be armed")
            for callee, why in (refused or dict.fromkeys((call.callee for call in calls), said)).items():
                self.problems[callee] = f"its calls could not be run: {' '.join(why.split())[:200]}"
                self.trips[callee].update(heard.trips.values())
            calls = [call for call in calls if call.callee not in self.problems]
        return False

    def _answers(self, wanted: list[int]) -> dict[int, Answer]:
        answers: dict[int, Answer] = {}
        stops: dict[Callee, int] = defaultdict(int)
        while wanted:
            heard = self._ask({}, wanted)
            answers |= {number: answer for number, answer in heard.answers.items() if number not in heard.trips}
            for number, (group, what) in heard.trips.items():
                if number is not None:
                    self.trips[self._calls[number].callee].setdefault(group, what)
            if heard.stuck is None:
                break
            stops[self._calls[heard.stuck].callee] += 1
            wanted = [
                n for n in wanted[wanted.index(heard.stuck) + 1 :] if stops[self._calls[n].callee] < _MOST_RESTARTS
            ]
        return answers

    def _answered(self, calls: list[Call]) -> dict[int, Case]:
        """Those that a test could pin, and whose answer is the same when they are made in the other order."""
        first = self._answers(list(range(len(self._calls)))) if self._load(calls) else {}
        short = (number for number, answer in first.items() if sum(map(len, answer)) <= _LONGEST_ANSWER)
        outcomes = {n: outcome for n in short if (outcome := self._dialect.outcome(self._calls[n], first[n]))}
        second = self._answers(sorted(outcomes, reverse=True))
        return {
            n: Case(self._calls[n], first[n], outcome) for n, outcome in outcomes.items() if second.get(n) == first[n]
        }

    def _with_each(self, edits: Sequence[Edit], found: Mapping[int, Case]) -> Iterator[tuple[Edit, Heard]]:
        wanted = {edit: [n for n, case in found.items() if case.call.callee in edit.callees] for edit in edits}
        edits, path = [edit for edit in edits if wanted[edit]], self._dialect.source.path
        switch = self._switch([edit.spliced for edit in edits if edit.spliced], found)
        numbers = {edit: switch.number_of(Mutation(path, edit.content)) for edit in edits}
        for edit in sorted(edits, key=lambda edit: numbers[edit] is None):  # a build of its own ends the switch's
            if (number := numbers[edit]) and switch.error_of(number):
                self.unbuilt.add(edit.id)
                continue
            switch.choose(number or UNEDITED)
            heard = self._ask(switch.overlay if number else {path: edit.content}, wanted[edit])
            if heard.ran.broken:
                self.unbuilt.add(edit.id)
            elif heard.began:
                yield edit, heard
            elif heard.ran.crashes:  # it breaks the import, so any test will do
                yield edit, replace(heard, answers=dict.fromkeys(wanted[edit], ()))

    def _switch(self, mutants: Sequence[Spliced], found: Mapping[int, Case]) -> Switch:
        def run(overlay: Overlay) -> ToolRun:
            heard = self._ask(overlay, list(found), again=False)
            is_alike = all(heard.answers.get(number) == case.answer for number, case in found.items())
            return heard.ran if is_alike or heard.ran.broken else ToolRun(fault="the copies answer otherwise")

        tool = self._stand.tool
        switch = Switch(mutants if tool.switches and tool.compiles else (), self._stand.folder / "switch")
        switch.build(run, ToolRun())
        return switch


def _differs(one: Answer, other: Answer) -> bool:
    """A test that goes by JSON, or awaits, cannot tell how the same value came about."""
    same = {"json": "value", "later": "now"}
    return [same.get(part, part) for part in one] != [same.get(part, part) for part in other]


def fewest(cases: Sequence[Case], wanted: Collection[str]) -> list[Case]:
    """Enough to notice each wanted edit that any of them notices: by a failure if one can, and the simplest first."""
    left, kept = set(wanted), []
    simplest = sorted(cases, key=lambda case: (not case.outcome.works, len(case.call.code) + len(case.outcome.what)))
    for notices in (attrgetter("kills"), attrgetter("hangs")):
        while (best := max(simplest, key=lambda case: len(left & notices(case)), default=None)) and left & notices(
            best
        ):
            kept += [best] * (best not in kept)
            left -= best.kills | notices(best)
    return kept
