"""The paste-in for a pull request."""

import re

from verifygate.model.evidence import RowStatus
from verifygate.model.report import ItemStatus, Report


def _text(value: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#@~$]", lambda found: f"&#{ord(found[0])};", " ".join(value.split()))


def render_markdown(report: Report) -> str:
    items = {item.id: item for item in report.checklist}
    holding = (ItemStatus.PASS, ItemStatus.WAIVED, ItemStatus.NOT_APPLICABLE)
    resolved = sum(row.status is not RowStatus.MISSING for row in report.ledger)
    suite = report.suite
    lines = [
        f"## verifygate: {report.verdict}",
        "",
        *(f"- **{item.id}**: {_text(item.action)}" for item in report.checklist if item.action),
        "",
        f"- Diff ledger: {resolved} of {len(report.ledger)} resolved; {_text(items['ledger'].evidence)}",
        f"- Mutation (changed lines): {_text(items['mutation'].evidence)}",
        f"- Red-green: {_text(items['red-green'].evidence)}",
        f"- DoD checklist: {sum(item.status in holding for item in items.values())} of {len(items)}",
        f"- Mode: {report.mode}",
        f"- {_text(suite.command)}: {suite.passed} passed, {suite.failed} failed, {suite.skipped} skipped",
        "",
        "| Changed unit | Test type | Exists | Note |",
        "|---|---|---|---|",
        *(f"| {_text(r.label)} | {r.test_type} | {r.status} | {_text(r.reason or r.note)} |" for r in report.ledger),
    ]
    return "\n".join(lines) + "\n"
