"""What is still open in a report, each at its line, the most important first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from verifygate.model.evidence import Finding, Mutant, MutantStatus, RowStatus
from verifygate.model.items import ITEM_OF_RULE
from verifygate.model.report import ItemStatus, Report


@dataclass(frozen=True)
class Problem:
    """`id` is what `show` and `waive` take, or a test's id. `path` is empty where no file is to blame."""

    id: str
    rule: str
    title: str
    path: str
    line: int
    end_line: int
    message: str
    blocks: bool


def visible(text: str) -> str:
    """Control characters, direction overrides and broken surrogates, spelt out. No format can carry them safely."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() or c in "\n\t\xa0" else ascii(c)[1:-1] for c in text)
    )


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def is_open(mutant: Mutant) -> bool:
    return mutant.status.escaped and not mutant.reason


def edit_of(mutant: Mutant) -> tuple[int, int]:
    """How many characters at the start, and at the end, the mutant leaves as they were."""
    old, new = mutant.original, mutant.mutated
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)

    def joined(text: str, at: int) -> bool:
        pair = text[max(at - 1, 0) : at + 1]
        return len(pair) == 2 and (pair.replace("_", "a").isalnum() or set(pair) <= set("<>=!+-*/&|"))

    # Whole words and operators read better than the letters that happen to differ.
    while head and (joined(old, head) or joined(new, head)):
        head -= 1
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    while tail and (joined(old, len(old) - tail) or joined(new, len(new) - tail)):
        tail -= 1
    return head, tail


def wording(finding: Finding) -> tuple[str, str]:
    """Its message and remedy, for a place that has no column for its subject or its id."""
    name = finding.subject.rpartition("::")[2]
    named = "" if name in finding.message or name == finding.path else f"`{name}`: "
    return named + finding.message, finding.remedy.replace("waive ID ", f"waive {finding.id} ")


def _one_line(text: str) -> str:
    return clip(" ".join(text.split()), 120)


def _all(report: Report) -> Iterator[Problem]:
    blocking = {item.id for item in report.checklist if item.blocking and item.status is ItemStatus.FAIL}
    for failure in report.suite.failures:
        said = f"{failure.test} fails.\n{failure.output[-600:]}".rstrip()
        place = failure.path, failure.line, failure.line
        yield Problem(failure.test, "test-fails", "Failing test", *place, said, "suite" in blocking)
    for proof in report.proofs:
        if proof.status == "fail":
            cause = proof.measurements.get("cause") or {}
            line = cause.get("line") or 1
            place = cause.get("path") or proof.test.partition("::")[0], line, line
            said = f"{proof.test}: {proof.message}"
            yield Problem(proof.test, "proof-fails", f"Failed {proof.kind} proof", *place, said, bool(blocking))
    for finding in report.findings:
        if not finding.reason:
            said, place = " ".join(wording(finding)).strip(), (finding.path, finding.line, finding.line)
            title = finding.rule.replace("-", " ").capitalize()
            blocks = not finding.advisory and ITEM_OF_RULE.get(finding.rule) in blocking
            yield Problem(finding.id, finding.rule, title, *place, said, blocks)
    for row in report.ledger:
        if row.status is RowStatus.MISSING:
            said = row.label if row.kind == "claim" else f"`{row.label}`"
            said += f" in {row.unit}" if row.unit and row.unit not in row.label else ""
            said = f"{said} ({row.note})" if row.note else said
            blocks = ("claims" if row.kind == "claim" else "ledger") in blocking
            yield Problem(row.id, "missing-test", f"Untested {row.kind}", row.path, row.line, row.line, said, blocks)
    for mutant in sorted(filter(is_open, report.mutants), key=lambda m: m.status is MutantStatus.NO_COVERAGE):
        title = "Surviving mutant" if mutant.status is MutantStatus.SURVIVED else "Mutant that no test reaches"
        said = f"No test fails when `{_one_line(mutant.original)}` becomes `{_one_line(mutant.mutated)}`."
        place = mutant.path, mutant.line, mutant.end_line
        yield Problem(mutant.id, "surviving-mutant", title, *place, said, "mutation" in blocking)


def spread(found: Sequence[Problem], place: Callable[[Problem], object]) -> list[Problem]:
    """For a short list: one problem of each place before any second, or the first place would hide the rest."""
    first = {place(problem): problem for problem in reversed(found)}
    return sorted(found, key=lambda problem: (not problem.blocks, first[place(problem)] is not problem))


def problems(report: Report) -> list[Problem]:
    return sorted(_all(report), key=lambda problem: not problem.blocks)
