"""What is still open in a report, one entry a gap, each at its line, the most important first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from verifygate.model.evidence import MIGRATION_IS_RUN, Failure, Finding, Mutant, Row, RowKind, family
from verifygate.model.items import ITEM_OF_RULE
from verifygate.model.proof import ITEMS, Proof
from verifygate.model.report import ItemStatus, Report
from verifygate.reports.grouping import Untested, untested
from verifygate.reports.wording import a_few, both_sides, cause_of, wording

_MOST_COPIES = 5
_ITEM_OF_KIND = {RowKind.CLAIM: "claims", RowKind.BOUNDARY: "partial-completion"}


@dataclass(frozen=True)
class Problem:
    """`id` is what `show` and `waive` take, or a test's id. `path` is empty where no file is to blame.

    `members` are the ids of its rows and mutants, or of its finding. `items` are those of the checklist that it
    counts against. The message says `what` is wrong, and may go on to the `action`. `tests` already run the code.
    """

    id: str
    rule: str
    title: str
    path: str
    line: int
    end_line: int
    message: str
    blocks: bool
    members: tuple[str, ...] = ()
    items: frozenset[str] = frozenset()
    action: str = ""
    tests: tuple[str, ...] = ()
    what: str = ""


def _blocking(report: Report) -> set[str]:
    return {item.id for item in report.checklist if item.blocking and item.status is ItemStatus.FAIL}


def finding_blocks(report: Report, finding: Finding) -> bool:
    is_open = not (finding.reason or finding.advisory or finding.spared)
    return is_open and ITEM_OF_RULE.get(finding.rule) in _blocking(report)


def failure_blocks(report: Report, failure: Failure) -> bool:
    return "suite" in _blocking(report) and not (failure.old and report.suite.newly_failed)


def what_is_wrong(gap: Untested) -> str:
    lead = gap.lead
    if isinstance(lead, Row):
        said = lead.label if lead.kind is RowKind.CLAIM else f"`{lead.label}`"
        said += f" in {lead.unit}" if lead.unit and lead.unit not in lead.label else ""
        return f"{said} ({lead.note})" if lead.note else said
    before, after = both_sides(lead, 100)
    return f"No test fails when `{before}` becomes `{after}`." if gap.is_reached else f"No test runs `{before}`."


def _who_ran(gap: Untested) -> str:
    """Empty where no test runs it."""
    lead = gap.lead
    if not (gap.is_reached and lead.tests):
        return ""
    others = (lead.ran if isinstance(lead, Mutant) else len(lead.tests)) - 1
    return f"Run by `{family(lead.tests[0])}`" + (f" and {others} more." if others > 0 else ".")


def advice(gap: Untested) -> str:
    """What to add, which test to start from, and where else."""
    copies = a_few([f"`{path}:{line}`" for path, line in gap.copies], _MOST_COPIES)
    return " ".join(filter(None, (what_to_add(gap), _who_ran(gap), copies and f"The same holds at {copies}.")))


def what_to_add(gap: Untested) -> str:
    lead = gap.lead
    if isinstance(lead, Mutant) and gap.is_reached:
        return f"Add {lead.hint or 'a case for which the two give different results'}."
    if isinstance(lead, Row) and lead.label == MIGRATION_IS_RUN:
        return "Make the tests' database by migrating, or migrate in `prepare-command`."
    if isinstance(lead, Mutant) or lead.kind in (RowKind.FUNCTION, RowKind.SYMBOL):
        return (
            f"Add a test that reaches this part of `{lead.unit}`, and checks the result."
            if isinstance(lead, Mutant)
            else f"Add a test that uses `{lead.unit}`, and checks the result."
        )
    if lead.kind in _ITEM_OF_KIND:
        return ""
    condition, _, arm = lead.label.removeprefix("if ").rpartition(": ")
    if arm in ("true", "false"):
        return f"Add a case in which `{condition}` is {arm}."
    if lead.label.startswith("except "):
        return f"Add a case in which the `try` raises `{lead.label.removeprefix('except ')}`."
    if arm == "the loop runs out":
        return f"Add a case in which `{condition}` ends without leaving early."
    if lead.label.startswith("raise "):
        return f"Add a case that expects this `{lead.label.removeprefix('raise ')}`."
    return f"Add a case in which `{lead.unit}` takes this path."


def _of_gap(gap: Untested, blocking: set[str]) -> Problem:
    lead = gap.lead
    items = {_ITEM_OF_KIND.get(row.kind, "ledger") for row in gap.rows}
    items |= {"error-contracts" if mutant.of_a_message else "mutation" for mutant in gap.mutants}
    title = (
        f"Untested {lead.kind}" if isinstance(lead, Row) else "Surviving mutant" if gap.is_reached else "Untested code"
    )
    rule = "surviving-mutant" if isinstance(lead, Mutant) and gap.is_reached else "missing-test"
    what = f"{what_is_wrong(gap).removesuffix('.')}."
    said = f"{what} {advice(gap)}".rstrip()
    members = tuple(member.id for member in gap.members)
    more = members, frozenset(items), what_to_add(gap), tuple(dict.fromkeys(map(family, lead.tests))), what
    return Problem(gap.id, rule, title, lead.path, lead.line, gap.end_line, said, bool(items & blocking), *more)


def by_cause(failures: Sequence[Failure]) -> list[list[Failure]]:
    """Those that fail with the same words together, new failures first."""
    found: dict[tuple[bool, str], list[Failure]] = {}
    for failure in sorted(failures, key=lambda failure: failure.old):
        found.setdefault((failure.old, cause_of(failure) or failure.test), []).append(failure)
    return list(found.values())


def others_of(failures: Sequence[Failure]) -> str:
    return f", and {len(failures) - 1} more in the same way" if failures[1:] else ""


def _of_failures(report: Report, failures: Sequence[Failure]) -> Problem:
    failure = failures[0]
    how = " as on the parent" * failure.old + others_of(failures)
    said = f"{failure.test} fails{how}.\n{failure.output[-600:]}".rstrip()
    title, blocks = "Already failing" if failure.old else "Failing test", failure_blocks(report, failure)
    place = failure.path, failure.line, failure.line
    return Problem(failure.test, "test-fails", title, *place, said, blocks, items=frozenset({"suite"}))


def _of_proof(proof: Proof, blocks: bool) -> Problem:
    cause = proof.measurements.get("cause") or {}
    line = cause.get("line") or 1
    place = cause.get("path") or proof.test.partition("::")[0], line, line
    title, said = f"Failed {proof.kind} proof", f"{proof.test}: {proof.message}"
    return Problem(proof.test, "proof-fails", title, *place, said, blocks, items=frozenset({ITEMS.get(proof.kind, "")}))


def by_fault(findings: Sequence[Finding]) -> list[list[Finding]]:
    """The open ones. Those of a file that say the same, each of its own subject, are one."""
    found: dict[tuple[object, ...], list[Finding]] = {}
    for one in (finding for finding in findings if not finding.reason):
        said = one.message.removeprefix(family(one.subject))
        found.setdefault((one.rule, one.path, said, one.advisory, one.spared), []).append(one)
    return list(found.values())


def _of_findings(report: Report, findings: Sequence[Finding]) -> Problem:
    first, *others = findings
    message, remedy = wording(first)
    more = f"The same holds on lines {', '.join(str(other.line) for other in others[:20])}." if others else ""
    what, place = f"{message} {more}".strip(), (first.path, first.line, first.line)
    title, members = first.rule.replace("-", " ").capitalize(), tuple(finding.id for finding in findings)
    items = frozenset({ITEM_OF_RULE.get(first.rule, "")})
    said, blocks = f"{what} {remedy}".strip(), finding_blocks(report, first)
    return Problem(first.id, first.rule, title, *place, said, blocks, members, items, remedy, what=what)


def _all(report: Report) -> Iterator[Problem]:
    blocking = _blocking(report)
    yield from (_of_failures(report, failures) for failures in by_cause(report.suite.failures))
    yield from (_of_proof(proof, bool(blocking)) for proof in report.proofs if proof.status == "fail")
    yield from (_of_findings(report, findings) for findings in by_fault(report.findings))
    yield from (_of_gap(gap, blocking) for gap in untested(report))


def spread(found: Sequence[Problem], place: Callable[[Problem], object]) -> list[Problem]:
    """For a short list: one problem of each place before any second, or the first place would hide the rest."""
    first = {place(problem): problem for problem in reversed(found)}
    return sorted(found, key=lambda problem: (not problem.blocks, first[place(problem)] is not problem))


def problems(report: Report) -> list[Problem]:
    return sorted(_all(report), key=lambda problem: not problem.blocks)
