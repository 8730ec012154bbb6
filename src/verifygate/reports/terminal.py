"""What a maintainer sees: the verdict, what blocks, and what to do next, within one screen.

Lines are lists of text and style, so that nothing in them is ever read as markup.
"""

import os
from collections.abc import Iterator, Sequence
from typing import TypeVar

from verifygate.model.evidence import Failure, Finding, Mutant, MutantStatus, Row, RowKind, RowStatus
from verifygate.model.report import Item, ItemStatus, Report, Verdict
from verifygate.reports.cache_use import from_the_cache

Line = list[tuple[str, str]]
_T = TypeVar("_T")

_MOST = {"failures": 4, "rows": 6, "survivors": 8, "findings": 5}
_WIDTH = 44
_LOOK = {
    ItemStatus.PASS: ("ok  ", "green"),
    ItemStatus.WAIVED: ("ok  ", "green"),
    ItemStatus.FAIL: ("FAIL", "bold red"),
    ItemStatus.INCONCLUSIVE: ("??  ", "bold yellow"),
}
_ALWAYS_SHOWN = ("suite", "ledger", "mutation", "red-green", "isolation")
_COLOURS = {Verdict.PASS: "bold green", Verdict.FAIL: "bold red", Verdict.INCONCLUSIVE: "bold yellow"}


def render_terminal(report: Report) -> list[Line]:
    return [_headline(report), *_items(report), *_details(report), *_next(report)]


def _headline(report: Report) -> Line:
    facts = [f"against {report.base_name}"] if report.base_name else []
    facts += [report.mode.value, *(["a fix"] if report.fix else []), f"{report.seconds:.1f} s"]
    word = "INTERRUPTED" if report.interrupted else report.verdict.upper()
    done = ", done" if report.done else ""
    return [(f"verifygate: {word}{done}", _COLOURS[report.verdict]), (f"  ({', '.join(facts)})", "dim")]


def _items(report: Report) -> Iterator[Line]:
    shown = [item for item in report.checklist if _is_worth_a_line(item, report)]
    width = max((len(item.id) for item in shown), default=0)
    for item in shown:
        mark, style = _LOOK.get(item.status, ("-   ", "dim"))
        if item.status is ItemStatus.FAIL and not item.blocking:
            mark, style = "warn", "yellow"
        yield [(f"  {mark} ", style), (item.id.ljust(width + 2), "bold"), (item.evidence, "")]


def _is_worth_a_line(item: Item, report: Report) -> bool:
    if item.status in (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE):
        return True
    has_news = item.status is not ItemStatus.NOT_APPLICABLE or (item.id == "red-green" and bool(report.red_green))
    return item.id in _ALWAYS_SHOWN and item.status is not ItemStatus.SKIPPED and has_news


def _some(title: str, things: Sequence[_T], kind: str) -> Iterator[Line | _T]:
    if things:
        yield []
        yield [(f"{title} ({len(things)})", "bold")]
        yield from things[: _MOST[kind] + (len(things) == _MOST[kind] + 1)]
        if len(things) > _MOST[kind] + 1:
            yield [(f"  and {len(things) - _MOST[kind]} more: `verifygate show` lists them all", "dim")]


def open_rows(report: Report) -> list[Row]:
    judged = any(item.id == "ledger" and item.status is not ItemStatus.SKIPPED for item in report.checklist)
    unknown = {mutant.id for mutant in report.mutants if mutant.status.unknown}
    missing = [row for row in report.ledger if row.status is RowStatus.MISSING and judged]
    return [row for row in missing if not row.tests or unknown.isdisjoint(row.mutants)]


def open_mutants(report: Report) -> list[Mutant]:
    """One of each line first: a line's other survivors usually die by the same test."""
    escaped = [mutant for mutant in report.mutants if mutant.status.escaped and not mutant.reason]
    firsts = {(mutant.path, mutant.line): mutant for mutant in reversed(escaped)}
    return sorted(escaped, key=lambda m: (firsts[m.path, m.line] is not m, m.status is MutantStatus.NO_COVERAGE))


def _details(report: Report) -> Iterator[Line]:
    rows = open_rows(report)
    # A mutant that no test reaches says nothing that its missing row has not said.
    explained = {name for row in rows if not row.tests and row.kind is not RowKind.CLAIM for name in row.mutants}
    mutants = [m for m in open_mutants(report) if m.status is MutantStatus.SURVIVED or m.id not in explained]
    findings = sorted((finding for finding in report.findings if not finding.reason), key=lambda f: f.advisory)
    sections: list[Iterator[Line | Failure | Row | Mutant | Finding]] = [
        _some("Failing tests", report.suite.failures, "failures"),
        _some("Untested", rows, "rows"),
        _some("Mutants that no test notices", mutants, "survivors"),
        _some("Findings", findings, "findings"),
    ]
    for entry in (entry for section in sections for entry in section):
        yield from [entry] if isinstance(entry, list) else describe(entry)
    for proof in (proof for proof in report.proofs if proof.status != "pass"):
        yield from ([], [(f"Proof {proof.status}: {proof.test}", "bold")])
        yield from ([(f"  {line}", "")] for line in proof.message.splitlines())
    said = {item.evidence for item in report.checklist}
    if gaps := [gap for gap in {gap.message: gap for gap in report.gaps}.values() if gap.message not in said]:
        yield from ([], [("Missing evidence", "bold")])
        yield from ([(f"  {gap.message} ", "yellow"), (gap.remedy, "dim")] for gap in gaps)
    yield from _for_the_reviewer(report)
    if notes := [*(f"Note: {note}" for note in report.notes), *filter(None, [from_the_cache(report)])]:
        yield []
        yield from ([(note, "dim")] for note in notes)


def _for_the_reviewer(report: Report) -> Iterator[Line]:
    """Nothing here blocks, and none of it should pass unseen."""
    lines = [
        f"{waiver.id} waived as {waiver.kind} ({waiver.subject}): {waiver.reason}" for waiver in report.added_waivers
    ]
    lines += [f"{f.message} Reason: {f.reason}" for f in report.findings if f.rule == "gate-loosened" and f.reason]
    for proof in (proof for proof in report.proofs if proof.status == "pass"):
        now, then = proof.measurements.get("counters"), proof.parent
        if now and then and now != then:
            moves = (f"{name} {then[name]:g} -> {now[name]:g}" for name in now if name in then)
            lines.append(f"{proof.test}, parent -> today: {', '.join(moves)}")
    if lines:
        yield from ([], [("For the reviewer", "bold")])
        yield from ([(f"  {line}", "")] for line in lines)


def describe(entry: Failure | Row | Mutant | Finding) -> list[Line]:
    place = (f"  {entry.path}:{entry.line}  ", "cyan")
    if isinstance(entry, Failure):
        lines = [line for line in entry.output.splitlines() if line.strip()] or [""]
        cause = next((line[1:] for line in lines if line.startswith("E ")), lines[-1]).strip()
        return [[place, (entry.test if entry.test != entry.path else "", "")], [(f"    {cause[:200]}", "red")]]
    name = (f"  {entry.id}", "dim")
    if isinstance(entry, Row):
        return [[place, (entry.label, ""), (f"  ({entry.note})" if entry.note else "", "yellow"), name]]
    if isinstance(entry, Mutant):
        before, after = one_line_diff(entry)
        why = (f"  ({entry.note.partition(':')[0]})" if entry.note else "", "yellow")
        return [[place, (before, "red"), ("  ->  ", "dim"), (after, "green"), why, name]]
    advice = [[(f"    {entry.remedy.splitlines()[0]}", "dim")]] if entry.remedy else []
    return [[place, (f"{entry.rule}: ", "yellow" if entry.advisory else "red"), (entry.message, ""), name], *advice]


def one_line_diff(mutant: Mutant) -> tuple[str, str]:
    """Both sides on one line each, cut around the place where they differ."""
    before, after = (" ".join(text.split()) for text in (mutant.original, mutant.mutated))
    start = max(0, len(os.path.commonprefix([before, after])) - _WIDTH // 2)
    start = 0 if max(len(before), len(after)) <= _WIDTH else start

    def cut(text: str) -> str:
        return "..." * bool(start) + text[start : start + _WIDTH] + "..." * (len(text) > start + _WIDTH)

    return cut(before), cut(after) or "(nothing)"


def _next(report: Report) -> Iterator[Line]:
    pending = (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE)
    blocking = [item for item in report.checklist if item.status in pending and item.blocking and item.action]
    if not blocking:
        return
    yield from ([], [("Next", "bold")])
    yield from ([(f"  {action}", "")] for action in dict.fromkeys(item.action for item in blocking))
    if open_rows(report) or open_mutants(report):
        yield [("  verifygate show ID  |  verifygate suggest  |  verifygate waive ID --as KIND --reason TEXT", "dim")]
    elif any(not finding.reason for finding in report.findings):
        yield [("  verifygate show ID  |  verifygate waive ID --as explained --reason TEXT", "dim")]
