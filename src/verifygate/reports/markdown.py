"""The paste-in for a pull request. What matters most comes first, since a comment is cut at its end."""

from verifygate.model.evidence import RowStatus
from verifygate.model.report import ItemStatus, Report
from verifygate.reports import paste_in
from verifygate.reports.markup import code, folded, prose, table, text
from verifygate.reports.problems import is_open

_OPEN = (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE)


def render_markdown(report: Report) -> str:
    verdict = "interrupted" if report.interrupted else report.verdict
    parts = [
        f"## verifygate: {verdict}{', done' if report.done else ''}",
        _next(report),
        paste_in.figures(report),
        paste_in.summary(report),
        paste_in.waivers(report),
        _findings(report),
        _survivors(report),
        *paste_in.proofs(report),
        _ledger(report),
        paste_in.tests(report),
        _checklist(report),
        "\n".join(f"- Note: {prose(note)}" for note in report.notes),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _next(report: Report) -> str:
    pending = sorted((item for item in report.checklist if item.status in _OPEN), key=lambda item: not item.blocking)
    lines = [
        f"- **{item.id}** ({item.status if item.blocking else 'does not block'}): {prose(item.evidence.rstrip('.'))}. "
        + prose(item.action)
        for item in pending
    ]
    lines += [f"- {code(failure.test)} fails." for failure in report.suite.failures[:5]]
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


def _survivors(report: Report) -> str:
    escaped = sorted((m for m in report.mutants if m.status.escaped or m.reason), key=lambda m: not is_open(m))
    rows = [
        (
            code(f"{m.path}:{m.line}"),
            code(m.original),
            code(m.mutated),
            text(f"{m.status}. {m.reason or m.note}"),
            code(m.id),
        )
        for m in escaped
    ]
    return folded("Mutants that no test notices", len(rows), table(("Where", "Is", "Could be", "Note", "Id"), rows))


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
