"""The Markdown report's Definition of Done: figures, one-line summaries, the test list, proofs and waivers."""

from collections.abc import Iterator, Sequence

from verifygate.model.evidence import MutantStatus, Outcome, RowKind, RowStatus
from verifygate.model.proof import Proof
from verifygate.model.report import ItemStatus, Report
from verifygate.reports.markup import block, code, folded, prose, table, text
from verifygate.reports.wording import repinned

_HOLDS = (ItemStatus.PASS, ItemStatus.WAIVED)
_SAFETY = ("performance", "leaks", "concurrency", "idempotency")


def figures(report: Report) -> str:
    def share(part: int, whole: int) -> str:
        return f"{100 * part // whole}% ({part} of {whole})" if whole else "n/a"

    rows = [(f.name, share(*f.before), share(*f.after), f"{f.target}%") for f in report.figures]
    return table(("Changed code", "Before", "After", "Target"), rows) if rows else ""


def summary(report: Report) -> str:
    items = {item.id: item for item in report.checklist}

    def said(name: str) -> str:
        return f"{items[name].status}: {prose(items[name].evidence)}" if name in items else "skipped"

    rows = [row.status for row in report.ledger]
    tested, resolved = rows.count(RowStatus.TESTED), len(rows) - rows.count(RowStatus.MISSING)
    mutants = [mutant.status for mutant in report.mutants]
    counted = [item for item in report.checklist if item.status is not ItemStatus.NOT_APPLICABLE]
    red = sum(replay.parent is Outcome.FAILED and replay.head is Outcome.PASSED for replay in report.red_green)
    suite, steps = report.suite, sum(row.kind is RowKind.BOUNDARY for row in report.ledger)
    lacking = [f.subject.split()[0] for f in report.findings if f.rule == "category-missing" and not f.reason]
    lacking += ["regression" for finding in report.findings if finding.rule == "no-red" and not finding.reason]
    lines = {
        "Categories": (", ".join(report.categories) or "none") + (f"; missing {', '.join(lacking)}" if lacking else ""),
        "Production-safety": ", ".join(f"{name} {items[name].status}" for name in _SAFETY if name in items),
        "Refactor proposals": said("refactor-proposal"),
        "Partial completion": said("partial-completion") + (f" ({steps} boundary calls)" if steps else ""),
        "Diff ledger": f"{resolved} of {len(rows)} resolved ({tested} tested, {resolved - tested} waived)",
        "Mutation (changed lines)": f"{sum(status.caught for status in mutants)} of {len(mutants)} killed, "
        f"{mutants.count(MutantStatus.EQUIVALENT)} justified as equivalent",
        "Red-green": f"{red} of {len(report.red_green)} new or changed cases fail on the parent and pass now"
        + (" (a fix)" if report.fix else ""),
        "DoD checklist": f"{sum(item.status in _HOLDS for item in counted)} of {len(counted)} "
        f"({len(report.checklist) - len(counted)} not applicable)",
        "Mode": report.mode + (f", stage {report.stage}" if report.stage else ""),
        "Suite": f"{code(suite.command) or 'not run'}: "
        f"{suite.passed} passed, {suite.failed} failed, {suite.skipped} skipped",
        "Gate": code(report.command),
    }
    return "\n".join(f"- **{name}:** {value}" for name, value in lines.items() if value)


def waivers(report: Report) -> str:
    """Never folded: a reviewer must see each reason that the change gives itself."""
    rows = [(code(w.id), text(w.kind), code(w.subject), text(w.reason)) for w in report.added_waivers]
    rows += [(code(f.id), "baseline", f"{code(f.subject)} {text(f.message)}", text(f.reason)) for f in repinned(report)]
    return f"### Waivers that this change adds\n\n{table(('Id', 'As', 'For', 'Reason'), rows)}" if rows else ""


def tests(report: Report) -> str:
    rows = [
        (code(test.test), "new" if test.new else "changed", ", ".join(test.categories), prose(test.catches))
        for test in report.tests
    ]
    return folded("Tests", len(rows), table(("Test", "Is", "Category", "Catches"), rows))


def proofs(report: Report) -> Iterator[str]:
    rows = [(code(proof.test), text(proof.kind), proof.status, *_counters(proof)) for proof in report.proofs]
    yield folded("Proofs", len(rows), table(("Test", "Kind", "Status", "Counter", "Baseline", "Parent", "Today"), rows))
    for proof in report.proofs:
        if proof.status != "pass":
            yield f"{code(proof.test)}\n\n{block(proof.message)}"
        if matrix := proof.measurements.get("matrix"):
            yield folded(
                f"Partial-completion matrix of {text(proof.test.rpartition('::')[2])}", len(matrix), _matrix(matrix)
            )


def _counters(proof: Proof) -> Sequence[str]:
    today = proof.measurements.get("counters") or {}
    if not today:
        return "", "", "", text(proof.message.partition("\n")[0])
    sides = (proof.measurements.get("baseline") or {}, proof.measurements.get("parent") or {}, today)
    values = (" / ".join(f"{side[name]:,.10g}" for name in today if name in side) for side in sides)
    return text(" / ".join(today)), *values


def _matrix(rows: Sequence[dict[str, object]]) -> str:
    columns = {
        "step": "Step",
        "call": "Call",
        "dependency": "Dependency",
        "interaction": "Interaction",
        "already_done": "Already done",
        "seam": "Seam",
        "scope": "Scope",
        "response": "Response",
        "timing": "Timing",
        "remains": "Remains",
        "retry": "A retry",
        "finding": "Design finding",
    }

    def cell(value: object) -> str:
        if isinstance(value, dict):
            value = [f"{name}: {left}" for name, left in value.items() if left]
        return text("; ".join(value) if isinstance(value, list) else str(value))

    return table(tuple(columns.values()), [[cell(row.get(key, "")) for key in columns] for row in rows])
