"""Tests for the survivors and missing rows of JavaScript and TypeScript."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from verifygate.lab.session import Lab
from verifygate.languages.syntax.grammar import Splice
from verifygate.languages.syntax.outline import Outline
from verifygate.model.evidence import Mutant, Row
from verifygate.model.report import Report
from verifygate.settings import Settings
from verifygate.testgen.plain.constants import named_by
from verifygate.testgen.plain.dialect import Callee, NotPlain
from verifygate.testgen.plain.proving import Prover
from verifygate.testgen.plain.search import Edit, Search, fewest
from verifygate.testgen.plain.writer import Writer
from verifygate.testgen.suggest.closed import HEADER, Closing, Open, Suggestion, missing_rows, survivors

_SECONDS_TO_FAIL = 20
_MOST_CALLERS = 6


def close_file(lab: Lab, settings: Settings, report: Report, path: str, inputs: int) -> Closing:
    mutants = [one for one in survivors(report) if one.path == path]
    rows = [one for one in missing_rows(report) if one.path == path]
    items: list[Mutant | Row] = [*mutants, *rows]
    try:
        writer = Writer(lab, settings, "node", path, "suggested")
    except NotPlain as why:
        return Closing((), tuple(Open(item.id, path, item.line, str(why)) for item in items))
    edits = {edit.id: edit for edit in _edits(writer, mutants, rows) if edit.callees}
    callees = list(dict.fromkeys(callee for edit in edits.values() for callee in edit.callees))
    if not callees:
        return Closing((), tuple(_why_open(item, None, None, {}) for item in items))
    with writer.searched(callees, list(edits.values()), inputs) as (stand, search):
        if not (cases := fewest(search.cases, edits)):
            return Closing((), tuple(_why_open(item, edits.get(item.id), search, {}) for item in items))
        prover = Prover(stand, writer.dialect, cases, HEADER)
        prover.red_then_green()
        prover.harmless()
        killers = dict(_killers(prover, edits))
        prover.tests = {name: case for name, case in prover.tests.items() if name in killers.values()}
        addition = prover.addition()[0] if prover.tests else None
    suggestions = tuple(
        Suggestion(
            f"{prover.home}::{name}",
            writer.dialect.test(name, case).rstrip(),
            tuple(one for one in mutants if killers.get(one.id) == name),
            tuple(one for one in rows if killers.get(one.id) == name),
        )
        for name, case in prover.tests.items()
    )
    caught = {*killers, *(one.id for one in report.mutants if one.status.caught)}
    is_run = (row for row in rows if row.tests or row.id in killers)
    closed = {row.id for row in is_run if not row.mutants or caught & {*row.mutants}} | {m.id for m in mutants} & caught
    refused = {key: why for case, why in prover.refused.items() for key in case.kills}
    left = tuple(_why_open(item, edits.get(item.id), search, refused) for item in items if item.id not in closed)
    return Closing(suggestions, left, (lambda: addition.save(lab.tree.root),) if addition else ())


def _edits(writer: Writer, mutants: Sequence[Mutant], rows: Sequence[Row]) -> Iterator[Edit]:
    """A row that no test runs gets a trap, which only a call that runs it can notice."""
    source, callees = writer.source, []
    for function in writer.functions:
        with suppress(NotPlain):
            callees.append(writer.dialect.callee(function))
    reach = {callee: [source.lines_of(node) for node in named_by(source, callee.node)] for callee in callees}

    def reaching(line: int) -> tuple[Callee, ...]:
        own = [callee for callee in callees if line in source.lines_of(callee.node)]
        others = (callee for callee in callees if any(line in lines for lines in reach[callee]))
        return tuple(own or sorted(others, key=lambda callee: len(reach[callee]))[:_MOST_CALLERS])

    for one in mutants:
        edit = Splice(source.start_of(one.line), source.end_of(one.end_line), one.mutated)
        yield Edit(one.id, source.edited([edit]), reaching(one.line))
    needs = Outline(writer.as_new(source.lines_of(source.root))).needs
    sites = {(need.row.line, need.row.kind, need.row.label): need.site for need in needs}
    for row in rows:
        if not row.tests and (site := sites.get((row.line, row.kind, row.label))):
            yield Edit(row.id, source.edited(site.filled(source.grammar.trap)), reaching(row.line))


def _killers(prover: Prover, edits: dict[str, Edit]) -> Iterator[tuple[str, str]]:
    """Each edit with a test that is red once that is written into the file."""
    for key, edit in edits.items():
        claimants = [name for name, case in prover.tests.items() if key in case.kills | case.hangs]
        red = prover.red_on(edit, _SECONDS_TO_FAIL) if claimants else []
        yield from [(key, name) for name in claimants if name in red][:1]


def _why_open(item: Mutant | Row, edit: Edit | None, search: Search | None, refused: dict[str, str]) -> Open:
    def because(reason: str, waivable: bool = False) -> Open:
        return Open(item.id, item.path, item.line, reason, waivable)

    if isinstance(item, Row) and (item.tests or (search and any(item.id in case.kills for case in search.cases))):
        return because("it can be run, and no test was found that kills one of its mutants")
    if edit is None or search is None:
        return because("no exported function of its file reaches it")
    if item.id in refused or any(item.id in case.kills | case.hangs for case in search.cases):
        return because(f"a test was found and discarded, since {refused.get(item.id, 'it was not red')}")
    if (tried := search.tried[item.id]) and isinstance(item, Mutant):
        return because(f"no difference in {tried} inputs", waivable=True)
    if trips := "; ".join(f"{group}: {what}" for one in edit.callees for group, what in search.trips[one].items()):
        return because(f"the guard tripped ({trips}), so it needs a seam")
    return because(next(filter(None, map(search.problems.get, edit.callees)), "no input gave a test that runs it"))
