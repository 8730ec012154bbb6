"""What a maintainer sees: the verdict, what blocks, and what to do next, within one screen.

Lines are lists of text and style, so that nothing in them is ever read as markup.
"""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from verifygate.model.evidence import Failure, Finding, Mutant, Row, SuiteScope
from verifygate.model.report import Item, ItemStatus, Report, Verdict
from verifygate.reports.cache_use import from_the_cache
from verifygate.reports.grouping import Untested, untested
from verifygate.reports.problems import advice, by_cause, by_fault, failure_blocks, finding_blocks
from verifygate.reports.wording import (
    both_sides,
    by_reason,
    cause_of,
    clip,
    excuses,
    exemptions,
    repinned,
    why_hardening,
)

Line = list[tuple[str, str]]

_T = TypeVar("_T")
Entry = Failure | Untested | Row | Mutant | Finding
_MOST = {"failures": 4, "gaps": 6, "findings": 4, "aside": 2}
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
    facts += ["affected tests only"] * (report.suite.scope is SuiteScope.AFFECTED)
    facts += [report.mode.value, *(["a fix"] if report.fix else []), f"{report.seconds:.1f} s"]
    word = "INTERRUPTED" if report.interrupted else report.verdict.upper()
    done = f", with {excused}" if (excused := excuses(report)) else ", done" if report.done else ""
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


def _some(title: str, entries: Sequence[Entry], kind: str) -> Iterator[Line]:
    most = _MOST[kind] + (len(entries) == _MOST[kind] + 1)
    if entries:
        yield from ([], [(f"{title} ({len(entries)})", "bold")])
        yield from (line for entry in entries[:most] for line in describe(entry))
    if entries[most:]:
        yield [(f"  and {len(entries) - most} more: `verifygate show` lists them all", "dim")]


def _firsts_first(groups: Sequence[Sequence[_T]]) -> list[_T]:
    return [group[at] for at in range(max(map(len, groups), default=0)) for group in groups if at < len(group)]


def _details(report: Report) -> Iterator[Line]:
    """What blocks comes before what does not, and one of each cause before any second."""
    groups, exempted = by_cause(report.suite.failures), exemptions(report)
    failures = _firsts_first(groups)
    findings = [finding for finding in _firsts_first(by_fault(report.findings)) if finding not in exempted]
    blocking = [finding for finding in findings if finding_blocks(report, finding)]
    old = [failure for failure in failures if failure.old and not failure_blocks(report, failure)]
    yield from _some("Failing tests", [failure for failure in failures if failure not in old], "failures")
    yield from _some("Findings that block", blocking, "findings")
    yield from _some("Exemptions that this change adds", exempted, "findings")
    open_gaps = untested(report)
    yield from _some("Untested", [gap for gap in open_gaps if not gap.is_of_a_message], "gaps")
    yield from _some("Messages that no test checks", [gap for gap in open_gaps if gap.is_of_a_message], "aside")
    yield from _some("Already failing on the parent", old, "failures")
    others = sorted((finding for finding in findings if finding not in blocking), key=lambda f: f.advisory)
    yield from _some("Findings that do not block", others, "aside" if report.verdict is Verdict.FAIL else "findings")
    for proof in (proof for proof in report.proofs if proof.status != "pass"):
        yield from ([], [(f"Proof {proof.status}: {proof.test}", "bold")])
        yield from ([(f"  {line}", "")] for line in proof.message.splitlines())
    said = {item.evidence for item in report.checklist}
    if gaps := [gap for gap in {gap.message: gap for gap in report.gaps}.values() if gap.message not in said]:
        yield from ([], [("Missing evidence", "bold")])
        yield from ([(f"  {gap.message} ", "yellow"), (gap.remedy, "dim")] for gap in gaps)
    yield from _for_the_reviewer(report)
    if notes := [
        *(f"Note: {note}" for note in (*why_hardening(report), *report.notes)),
        *filter(None, [from_the_cache(report)]),
    ]:
        yield []
        yield from ([(note, "dim")] for note in notes)


def _for_the_reviewer(report: Report) -> Iterator[Line]:
    """Nothing here blocks, and none of it should pass unseen."""
    lines = []
    for (kind, reason), (first, *rest) in by_reason(report).items():
        more = f" and {len(rest)} more" if rest else ""
        lines.append(f"{first.id}{more} waived as {kind} ({clip(first.subject, 100)}): {reason}")
    lines += [f"{finding.message} Reason: {finding.reason}" for finding in repinned(report)]
    for proof in (proof for proof in report.proofs if proof.status == "pass"):
        now, then = proof.measurements.get("counters"), proof.parent
        if now and then and now != then:
            moves = (f"{name} {then[name]:g} -> {now[name]:g}" for name in now if name in then)
            lines.append(f"{proof.test}, parent -> today: {', '.join(moves)}")
    if lines:
        yield from ([], [("For the reviewer", "bold")])
        yield from ([(f"  {line}", "")] for line in lines)


def describe(entry: Entry) -> list[Line]:
    if isinstance(entry, Untested):
        (*first, _), more = describe(entry.lead)[0], len(entry.members) - 1
        name = (f"  {entry.id}" + f", with {more} more" * bool(more), "dim")
        return [[*first, name], *([[(f"    {said}", "dim")]] if (said := advice(entry)) else [])]
    place = (f"  {entry.path}:{entry.line}  ", "cyan")
    if isinstance(entry, Failure):
        return [[place, (entry.test if entry.test != entry.path else "", "")], [(f"    {cause_of(entry)}", "red")]]
    name = (f"  {entry.id}", "dim")
    if isinstance(entry, Row):
        return [[place, (entry.label, ""), (f"  ({entry.note})" if entry.note else "", "yellow"), name]]
    if isinstance(entry, Mutant):
        before, after = both_sides(entry)
        why = (f"  ({entry.note.partition(':')[0]})" if entry.note else "", "yellow")
        return [[place, (before, "red"), ("  ->  ", "dim"), (after, "green"), why, name]]
    remedy = entry.remedy.partition("\n")[0].replace("waive ID ", f"waive {entry.id} ")
    rule = (f"{entry.rule}: ", "yellow" if entry.advisory else "red")
    return [[place, rule, (entry.message, ""), name], *([[(f"    {remedy}", "dim")]] if remedy else [])]


def _next(report: Report) -> Iterator[Line]:
    pending = (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE)
    blocking = [item for item in report.checklist if item.status in pending and item.blocking and item.action]
    if not blocking:
        return
    yield from ([], [("Next", "bold")])
    yield from ([(f"  {action}", "")] for action in dict.fromkeys(item.action for item in blocking))
    if untested(report):
        yield [("  verifygate show ID | suggest | recheck | waive ID --as KIND --reason TEXT", "dim")]
    elif any(not finding.reason for finding in report.findings):
        yield [("  verifygate show ID  |  verifygate waive ID --as explained --reason TEXT", "dim")]
