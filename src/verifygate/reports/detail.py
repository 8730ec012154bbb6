"""One row, mutant, finding or replay in full, with a command that reproduces it."""

import shlex
from collections.abc import Iterable

from verifygate.model.evidence import Finding, Mutant, Replay, Row
from verifygate.model.report import Report
from verifygate.reports.grouping import Untested, untested
from verifygate.reports.problems import what_is_wrong, what_to_add
from verifygate.reports.terminal import Entry, Line, describe

_MOST_TESTS = 12


def _field(name: str, value: str, style: str = "") -> list[Line]:
    lines = value.splitlines()
    return [[((name if at == 0 else "").ljust(11), "bold"), (line, style)] for at, line in enumerate(lines)]


def _pytest(report: Report, tests: Iterable[str]) -> str:
    own = [test for test in tests if ".py::" in test][:_MOST_TESTS]
    is_plain = report.suite.command.startswith("python -m pytest") and "&&" not in report.suite.command
    return shlex.join(["python", "-m", "pytest", *own]) if own and is_plain else report.suite.command


def _gate(report: Report, step: str) -> str:
    return shlex.join(["verifygate", "check", report.base[:12], *(["--only", step] if step else []), "--no-cache"])


def render_detail(report: Report, subject: Untested | Row | Mutant | Finding | Replay) -> list[Line]:
    if isinstance(subject, Untested):
        return _gap(subject)
    place = _field("Where", f"{subject.path}:{subject.line}", "cyan")
    if isinstance(subject, Replay):
        today = _field("Today", f"{subject.head}\n{subject.head_output}")
        parent = _field("Parent", f"{subject.parent}\n{subject.parent_output}")
        return [
            *_field("Test", subject.test),
            *place,
            *today,
            *parent,
            *_field("Reproduce", _gate(report, "red-green")),
        ]
    lines = [*_field("Id", subject.id), *place]
    if isinstance(subject, Row):
        lines += _row(report, subject)
    elif isinstance(subject, Mutant):
        lines += _mutant(report, subject)
    else:
        lines += [
            *_field("Rule", subject.rule),
            *_field("Subject", subject.subject),
            *_field("Finding", subject.message),
        ]
        lines += [*_field("Remedy", subject.remedy), *_field("Reproduce", _gate(report, ""))]
    return lines + _field("Waived", subject.reason)


def _gap(gap: Untested) -> list[Line]:
    return [
        *_field("Id", gap.id),
        *_field("Where", f"{gap.lead.path}:{gap.lead.line}", "cyan"),
        *_field("Gap", what_is_wrong(gap)),
        *_field("Run by", "\n".join(gap.lead.tests[:_MOST_TESTS])),
        *_field("Remedy", what_to_add(gap)),
        *(line for member in gap.members for line in describe(member)),
    ]


def _row(report: Report, row: Row) -> list[Line]:
    more = [f"and {len(row.tests) - _MOST_TESTS} more"] if len(row.tests) > _MOST_TESTS else []
    own = [f"{mutant.id} {mutant.status}" for mutant in report.mutants if mutant.id in row.mutants]
    return [
        *_field("Row", f"{row.label}, in {row.unit} ({row.kind})"),
        *_field("Needs", f"a {row.test_type} test"),
        *_field("Status", ": ".join(filter(None, (row.status, row.note)))),
        *_field("Tests", "\n".join([*row.tests[:_MOST_TESTS], *more])),
        *_field("Mutants", "\n".join(own)),
        *_field("Reproduce", _pytest(report, row.tests) if row.tests else _gate(report, "ledger")),
    ]


def _mutant(report: Report, mutant: Mutant) -> list[Line]:
    others = mutant.ran - len(mutant.tests)
    return [
        *_field("Mutant", f"{mutant.operator}, in {mutant.unit}"),
        *_field("Status", ": ".join(filter(None, (mutant.status, mutant.note)))),
        *_field("Killed by", mutant.killed_by or ""),
        *_field("Code", mutant.original, "red"),
        *_field("Becomes", mutant.mutated or "(nothing)", "green"),
        *_field("Run by", "\n".join(mutant.tests) + f"\nand {others} more" * (others > 0)),
        *_field("Remedy", mutant.hint and f"Add {mutant.hint}."),
        *_field("Reproduce", f"verifygate show {mutant.id} --run"),
    ]


def render_listing(report: Report) -> list[Line]:
    """Everything that is open, and the changed lines that were not mutated."""
    findings = [finding for finding in report.findings if not finding.reason]
    unknown = [mutant for mutant in report.mutants if mutant.status.unknown]
    entries: list[Entry] = [*report.suite.failures, *untested(report), *unknown, *findings]
    lines = [line for entry in entries for line in describe(entry)] or [[("Nothing is open.", "green")]]
    skipped = [lines for lines in report.unmutated if lines.reason != "blank or comment"]
    if skipped:
        lines += [[], [("Changed lines without a mutant", "bold")]]
        lines += [[(f"  {s.path}:{s.line}-{s.end_line}  ", "cyan"), (s.reason, "")] for s in skipped]
    return lines
