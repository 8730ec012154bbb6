"""One row, mutant, finding or replay in full, with a command that reproduces it."""

import shlex
from collections.abc import Iterable

from verifygate.model.evidence import Failure, Finding, Mutant, Replay, Row
from verifygate.model.report import Report
from verifygate.reports.terminal import Line, describe, open_mutants, open_rows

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


def render_detail(report: Report, subject: Row | Mutant | Finding | Replay) -> list[Line]:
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
    return [
        *_field("Mutant", f"{mutant.operator}, in {mutant.unit}"),
        *_field("Status", ": ".join(filter(None, (mutant.status, mutant.note)))),
        *_field("Killed by", mutant.killed_by or ""),
        *_field("Code", mutant.original, "red"),
        *_field("Becomes", mutant.mutated or "(nothing)", "green"),
        *_field("Reproduce", f"verifygate show {mutant.id} --run"),
    ]


def render_listing(report: Report) -> list[Line]:
    """Everything that is open, and the changed lines that were not mutated."""
    findings = [finding for finding in report.findings if not finding.reason]
    unknown = [mutant for mutant in report.mutants if mutant.status.unknown]
    mutants = sorted(open_mutants(report), key=lambda mutant: (mutant.path, mutant.line))
    entries: list[Failure | Row | Mutant | Finding] = [*report.suite.failures, *open_rows(report)]
    entries += [*mutants, *unknown, *findings]
    lines = [line for entry in entries for line in describe(entry)] or [[("Nothing is open.", "green")]]
    skipped = [lines for lines in report.unmutated if lines.reason != "blank or comment"]
    if skipped:
        lines += [[], [("Changed lines without a mutant", "bold")]]
        lines += [[(f"  {s.path}:{s.line}-{s.end_line}  ", "cyan"), (s.reason, "")] for s in skipped]
    return lines
