"""The paste-in for a pull request. What matters most comes first, since a comment is cut at its end."""

from verifygate.model.evidence import RowStatus
from verifygate.model.report import ItemStatus, Report
from verifygate.reports import paste_in
from verifygate.reports.grouping import untested
from verifygate.reports.markup import code, folded, prose, table, text
from verifygate.reports.problems import advice, by_cause, others_of, what_is_wrong
from verifygate.reports.wording import cause_of, excuses, exemptions, why_hardening

_OPEN = (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE)
_MOST_AT_THE_TOP = 5


def render_markdown(report: Report) -> str:
    verdict = "interrupted" if report.interrupted else report.verdict
    excused = excuses(report)
    parts = [
        f"## verifygate: {verdict}{f', with {excused}' if excused else ', done' if report.done else ''}",
        _next(report),
        paste_in.figures(report),
        paste_in.summary(report),
        paste_in.waivers(report),
        _untested(report),
        _findings(report),
        *paste_in.proofs(report),
        _ledger(report),
        paste_in.tests(report),
        _checklist(report),
        "\n".join(f"- Note: {prose(note)}" for note in (*why_hardening(report), *report.notes)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _next(report: Report) -> str:
    pending = sorted((item for item in report.checklist if item.status in _OPEN), key=lambda item: not item.blocking)
    lines = [
        f"- **{item.id}** ({item.status if item.blocking else 'does not block'}): {prose(item.evidence.rstrip('.'))}. "
        + prose(item.action)
        for item in pending
    ]
    for failures in by_cause(report.suite.failures)[:_MOST_AT_THE_TOP]:
        how = " as on the parent" * failures[0].old + others_of(failures)
        lines.append(f"- {code(failures[0].test)} fails{how}. {code(cause_of(failures[0]))}")
    lines += [f"- {code(f'{f.path}:{f.line}')} {prose(f.message)}" for f in exemptions(report)[:_MOST_AT_THE_TOP]]
    if report.added_waivers:
        lines.append("- Review the waivers below: they stand in place of evidence.")
    if left_out := report.suite.left_out:
        lines.append(f"- Only the tests that the change can reach were run; {left_out} were not. Done needs them all.")
    unjudged = "Nothing blocks. Some items were not judged in this run."
    return "\n".join(lines) or ("Every item holds. Nothing is left to do." if report.done else unjudged)


def _findings(report: Report) -> str:
    rows = [
        (
            text(finding.rule) + (" (for review)" if finding.advisory else ""),
            f"{code(f'{finding.path}:{finding.line}')} {code(finding.subject.rpartition('::')[2])}",
            prose(finding.message),
            f"Waived: {text(finding.reason)}" if finding.reason else prose(finding.remedy),
            code(finding.id),
        )
        for finding in sorted(report.findings, key=lambda finding: (bool(finding.reason), finding.advisory))
    ]
    return folded("Findings", len(rows), table(("Rule", "Where", "Why it matters", "What to do", "Id"), rows))


def _untested(report: Report) -> str:
    rows = [
        (
            code(f"{gap.lead.path}:{gap.lead.line}"),
            prose(what_is_wrong(gap)) + f" And {len(gap.members) - 1} more there." * (len(gap.members) > 1),
            prose(advice(gap)),
            code(gap.id),
        )
        for gap in untested(report)
    ]
    return folded("Untested", len(rows), table(("Where", "Gap", "What to do", "Id"), rows))


def _ledger(report: Report) -> str:
    rows = [
        (
            f"{code(f'{row.path}:{row.line}')} {code(row.unit) if row.unit not in row.label else ''} {text(row.label)}",
            text(row.test_type),
            {RowStatus.TESTED: "yes", RowStatus.MISSING: "**no**"}.get(row.status, row.status),
            text(row.reason) or prose(row.note) or (code(row.tests[0]) if row.tests else ""),
            code(row.id),
        )
        for row in report.ledger
    ]
    return folded("Ledger", len(rows), table(("Changed unit", "Test type", "Exists", "Note", "Id"), rows))


def _checklist(report: Report) -> str:
    rows = [(item.id, item.status, "yes" if item.blocking else "no", prose(item.evidence)) for item in report.checklist]
    return folded("Checklist", len(rows), table(("Item", "Status", "Blocks", "Evidence"), rows))
