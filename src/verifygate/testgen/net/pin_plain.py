"""Characterization tests for Node, Go and Rust functions over plain values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from verifygate.lab.session import Lab
from verifygate.languages.syntax import mutator
from verifygate.languages.syntax.grammar import Splice, child, swap, text
from verifygate.model.ids import IdMaker
from verifygate.settings import Settings
from verifygate.testgen.net.gutting import GUTTED, MOST_ARGUMENTS, what_is_left
from verifygate.testgen.net.model import Tier, Unit, explain
from verifygate.testgen.net.pinned import HEADER, Netting, Pinned, joined
from verifygate.testgen.net.seams import Touch, seam_at
from verifygate.testgen.plain.dialect import Callee, Case, NotPlain
from verifygate.testgen.plain.proving import Prover
from verifygate.testgen.plain.search import Edit, Search, fewest
from verifygate.testgen.plain.writer import Writer
from verifygate.testgen.search.groups import NEVER

_TASK = "files"


class PlainUnits:
    def __init__(self, lab: Lab, settings: Settings) -> None:
        self._lab, self._settings = lab, settings
        self._writers: dict[str, Writer] = {}
        self._callees: dict[str, Callee] = {}

    def why_not(self, unit: Unit) -> str:
        """Empty if it can be called with plain values."""
        if unit.groups and unit.stack != "node":
            return f"a generated test cannot control what it touches ({unit.reason})"
        try:
            if unit.path not in self._writers:
                self._writers[unit.path] = Writer(self._lab, self._settings, unit.stack, unit.path, "net")
            writer = self._writers[unit.path]
            inside = (
                one for one in writer.functions if unit.line <= writer.source.line_at(one.start_byte) <= unit.end_line
            )
            if not (function := next(inside, None)):
                return "it is not a function that a test can name"
            self._callees[unit.id] = writer.dialect.callee(function)
        except NotPlain as why:
            return str(why)
        return ""

    def pin(self, units: Sequence[Unit], inputs: int) -> Netting:
        """For units of which `why_not` has had nothing to say."""
        homes: dict[tuple[str, str], dict[Callee, Unit]] = defaultdict(dict)
        for unit in units:
            homes[unit.path, self._callees[unit.id].home][self._callees[unit.id]] = unit
        found: list[Netting] = []
        self._lab.progress.start(_TASK, len(homes))
        for (path, _), own in homes.items():
            found += _of_a_home(self._lab, self._writers[path], own, inputs)
            self._lab.progress.advance(_TASK)
        self._lab.progress.finish(_TASK)
        return joined(found)


def _unproved(unit: Unit, why: str) -> Netting:
    return Netting((), (replace(unit, reason=f"could not be proved: {why}"),), ())


def _edits(writer: Writer, callee: Callee, make_id: IdMaker) -> Iterator[Edit]:
    for one in mutator.mutants_of(writer.as_new(writer.source.lines_of(callee.node)), make_id):
        if mutator.still_parses(writer.source, one.edit):
            yield Edit(one.mutant.id, writer.source.edited([one.edit]), (callee,), one)


def _guts(writer: Writer, callee: Callee, make_id: IdMaker) -> Iterator[tuple[Edit, str]]:
    """The function ends at once. Each comes with what its body then does."""
    body = child(callee.node, "body") or callee.node
    for name, statement in list(writer.dialect.early_returns(callee).items())[: 1 + MOST_ARGUMENTS]:
        if re.findall(r"\w+", text(body)) not in ([name], ["return", name]):
            inside = body.start_byte + 1
            edit = Splice(inside, inside, statement) if "block" in body.type else swap(body, f"{{ {statement} }}")
            one = mutator.plan(writer.source, GUTTED, edit, make_id)
            yield Edit(one.mutant.id, writer.source.edited([edit]), (callee,), one), what_is_left(name)


def _worth_keeping(search: Search, callee: Callee, edits: Sequence[Edit]) -> list[Case]:
    """None unless some call takes the working path, and kills a mutant where there is one."""
    cases = [case for case in search.cases if case.call.callee is callee]
    working = [case for case in cases if case.outcome.works and (case.kills or not edits)]
    kept = fewest(cases, [edit.id for edit in edits]) if working else []
    # With no mutant to go by, the call whose result says most for its length.
    telling = sorted(working, key=lambda case: min(len(case.outcome.what), 40) - len(case.call.code) / 2)[-1:]
    return kept if any(case.outcome.works for case in kept) else [*telling, *kept]


def _of_a_home(lab: Lab, writer: Writer, units: dict[Callee, Unit], inputs: int) -> Iterator[Netting]:
    make_id = IdMaker("m")
    edits = {callee: list(_edits(writer, callee, make_id)) for callee in units}
    guts = {callee: dict(_guts(writer, callee, make_id)) for callee in units}
    every = [edit for callee in units for edit in (*edits[callee], *guts[callee])]
    with writer.searched(list(units), every, inputs) as (stand, search):
        guts = {
            one: {edit: why for edit, why in own.items() if edit.id not in search.unbuilt} for one, own in guts.items()
        }
        edits = {callee: [edit for edit in own if edit.id not in search.unbuilt] for callee, own in edits.items()}
        seams = {one: trips for one, trips in search.trips.items() if not trips.keys().isdisjoint(NEVER)}
        kept = [
            case for one in units if one not in seams for case in _worth_keeping(search, one, [*edits[one], *guts[one]])
        ]
        tests, refused = {}, {}
        if kept:
            prover = Prover(stand, writer.dialect, kept, HEADER)
            prover.red_then_green()
            prover.harmless()
            for callee in units:
                noticed = {key for case in prover.tests.values() for key in case.kills}
                for why in [why for edit, why in guts[callee].items() if edit.id not in noticed][:1]:
                    prover.refuse(callee, f"its tests still pass when its body {why}")
            tests, refused = prover.tests, prover.refused
            if tests:
                prover.addition()[0].save(lab.tree.root)
    for callee, unit in units.items():
        own = {f"{callee.home}::{name}": case for name, case in tests.items() if case.call.callee is callee}
        reasons = tuple(why for case, why in refused.items() if case.call.callee is callee)
        if own:
            yield Netting((_pinned(unit, own, edits[callee], reasons),), (), ())
        elif trips := search.trips.get(callee):
            reason, groups = f"the guard tripped on {explain(trips)}", tuple(sorted({*unit.groups, *trips}))
            seam = seam_at(unit.name, Touch(next(iter(trips.values())), unit.name))
            yield Netting((), (), (replace(unit, tier=Tier.SEAM, groups=groups, reason=reason, seam=seam),))
        else:
            no_call = "no call gave a steady, plain result that depends on its code"
            yield _unproved(unit, search.problems.get(callee) or next(iter(reasons), no_call))


def _pinned(unit: Unit, tests: dict[str, Case], edits: Sequence[Edit], discarded: tuple[str, ...]) -> Pinned:
    failed = {edit.id for edit in edits if any(edit.id in case.kills for case in tests.values())}
    hung = {edit.id for edit in edits if any(edit.id in case.hangs for case in tests.values())} - failed
    survivors = tuple(edit.spliced.mutant for edit in edits if edit.spliced and edit.id not in failed | hung)
    return Pinned(unit, tuple(tests), len(edits), len(failed | hung), len(hung), survivors, (), discarded)
