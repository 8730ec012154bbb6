"""The items that rest on judgement. One that nothing triggers is `not-applicable`, and never `pass`."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from verifygate.checklist import categories
from verifygate.checklist.figures import figures, is_met
from verifygate.checklist.measured import TEST_ROWS, count
from verifygate.model.evidence import Evidence, Finding, Mutant, MutantStatus, Row, RowKind, RowStatus
from verifygate.model.items import RULES
from verifygate.model.proof import ITEMS as PROOF_ITEMS
from verifygate.model.quality import Category
from verifygate.model.report import ItemStatus, Rules


@dataclass(frozen=True)
class Judgement:
    """`measured` says that a proof ran and failed, or gave no answer, which blocks in any mode."""

    status: ItemStatus
    evidence: str
    action: str = ""
    measured: bool = False


@dataclass(frozen=True)
class _Point:
    """One thing that an item looks at."""

    status: ItemStatus
    text: str = ""
    action: str = ""
    measured: bool = False


def judge(evidence: Evidence, rules: Rules) -> dict[str, Judgement]:
    quality = evidence.quality
    branches, errors, negative = figures(evidence, rules)
    error_rows = [row for row in evidence.rows if row.kind is RowKind.ERROR]
    raises = [row for row in error_rows if not row.label.startswith(("except", "catch"))]
    arms = [row for row in error_rows if row.label.startswith(("except", "catch"))]
    steps = [row for row in evidence.rows if row.kind is RowKind.BOUNDARY]
    tests = len(quality.tests) or len({replay.test.partition("[")[0] for replay in evidence.replays})
    fresh = {case for test in quality.tests for case in test.cases}
    wanted = categories.required(evidence, rules)

    def item(name: str, holds: str, none: str, applies: object = False, more: Sequence[_Point] = ()) -> Judgement:
        points = [*_proofs(evidence, name), *_findings(evidence.findings, RULES.get(name, ())), *more]
        points += [_Point(ItemStatus.PASS) for trigger in quality.triggers if trigger.item == name and trigger.tests]
        points += [
            _Point(ItemStatus.INCONCLUSIVE, gap.message, gap.remedy) for gap in evidence.gaps if gap.item == name
        ]
        found = _sum_up(points, holds) if points or applies else Judgement(ItemStatus.NOT_APPLICABLE, none)
        return _as_far_as_checked(found, sorted({language for item, language in quality.unchecked if item == name}))

    def proved(name: str) -> str:
        kinds = [proof.kind for proof in evidence.proofs if PROOF_ITEMS.get(proof.kind) == name and proof.concerned]
        shown = ", ".join(count(kinds.count(kind), f"{kind} proof") for kind in dict.fromkeys(kinds))
        return f"shown by {shown or 'a test of each function that needs it'}"

    def entered(row: Row) -> bool:
        return bool(row.tests)

    def resolved(row: Row) -> bool:
        return row.status is RowStatus.TESTED

    shares = "; ".join(f"{f.name.lower()} {f.after[0]} of {f.after[1]}" for f in (branches, errors) if f.after[1])
    short = [
        _Point(ItemStatus.FAIL, f"{f.name.lower()}: {f.after[0]} of {f.after[1]} run, under {f.target}%", TEST_ROWS)
        for f in (branches, errors)
        if not is_met(f)
    ]
    arms_and_errors = [row for row in evidence.rows if row.kind in (RowKind.BRANCH, RowKind.ERROR)]
    no_tests = "no test is new or changed"
    return {
        "categories": item(
            "categories",
            ", ".join(categories.present(evidence)),
            "no code changed",
            wanted,
            list(_findings(evidence.findings, ["no-red"] if Category.REGRESSION in wanted else [])),
        ),
        "negative-path": item(
            "negative-path",
            "{} of {} tests take a failure path".format(*negative.after),
            "the change has no failure path",
            error_rows,
            [_Point(ItemStatus.WAIVED)] if error_rows and all(row.reason for row in error_rows) else [],
        ),
        "boundary-inputs": item(
            "boundary-inputs",
            f"{count(len(quality.inputs), 'changed input')} met every class of value",
            "no public input of Python code changed",
            quality.inputs,
            [_Point(ItemStatus.WAIVED) for each in quality.inputs if each.missing],
        ),
        "error-contracts": item(
            "error-contracts",
            "each test that expects an error checks which one",
            "the change raises and expects no error",
            fresh.intersection(quality.expecting),
            [*_rows(raises, entered, "is raised in no test", TEST_ROWS), *_unchecked_errors(evidence, raises)],
        ),
        "idempotency": item("idempotency", proved("idempotency"), "no changed code retries or takes webhooks"),
        "integration": item(
            "integration",
            "each is tested with no internal mock",
            "no claim is about transport, streaming or real time",
            more=list(_rows([row for row in evidence.rows if _is_wire_claim(row)], resolved, "has no test", TEST_ROWS)),
        ),
        "failure-injection": item(
            "failure-injection",
            "every `except` arm and retry is entered",
            "the change has no `except` arm or retry",
            more=list(_rows(arms, entered, "is entered by no test", "Make the call inside that `try` fail in a test.")),
        ),
        "partial-completion": item(
            "partial-completion",
            "each failure point has a row in the matrix",
            "no changed operation touches several systems, or one twice",
            more=list(_rows(steps, resolved, "has no passing proof", "Run the operation in `proofs.failpoints(...)`.")),
        ),
        "test-names": item("test-names", f"no empty name in {count(tests, 'test')}", no_tests, tests),
        "internal-mocks": item(
            "internal-mocks",
            "no mock stands inside the project",
            "no Python test is new or changed",
            any(test.path.endswith(".py") for test in quality.tests),
        ),
        "test-quality": item("test-quality", "each test asserts on public behaviour", no_tests, tests),
        "coverage": item(
            "coverage",
            shares or "every row is waived",
            "the change has no branch or error path",
            arms_and_errors,
            [*short, *(_Point(ItemStatus.WAIVED) for row in arms_and_errors if row.reason)],
        ),
        "performance": item("performance", proved("performance"), "no changed function is hot or has a proof"),
        "leaks": item("leaks", proved("leaks"), "no changed code takes a resource outside a `with`"),
        "concurrency": item("concurrency", proved("concurrency"), "no lock, thread, task or pool changed"),
        "refactor-proposal": item(
            "refactor-proposal",
            "each proposal is complete",
            "nothing super-linear or serializing was found",
            more=list(_proposals(evidence)),
        ),
        "api-surface": item(
            "api-surface", f"no break in {count(len(quality.apis), 'file')}", "no public API changed", quality.apis
        ),
        "exemptions": item("exemptions", "", "the change exempts nothing from the gate"),
    }


def _is_wire_claim(row: Row) -> bool:
    return row.kind is RowKind.CLAIM and row.test_type == "Integration"


def _as_far_as_checked(found: Judgement, unchecked: Sequence[str]) -> Judgement:
    if not unchecked or found.status in (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE):
        return found
    rest = "" if found.status is ItemStatus.NOT_APPLICABLE else f"; otherwise, {found.evidence}"
    return Judgement(ItemStatus.SKIPPED, f"not checked for {', '.join(unchecked)}{rest}")


def _sum_up(points: Sequence[_Point], holds: str) -> Judgement:
    for status in (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE):
        if bad := [point for point in points if point.status is status]:
            text = "; ".join(point.text for point in bad[:2]) + (f"; and {len(bad) - 2} more" if len(bad) > 2 else "")
            return Judgement(status, text, bad[0].action, any(point.measured for point in bad))
    if any(point.status is ItemStatus.WAIVED for point in points):
        return Judgement(ItemStatus.WAIVED, "what is lacking has a recorded reason")
    return Judgement(ItemStatus.PASS, holds)


def _findings(findings: Sequence[Finding], rules: Sequence[str]) -> Iterator[_Point]:
    for finding in findings:
        if finding.rule in rules and not finding.advisory:
            status = ItemStatus.WAIVED if finding.reason else ItemStatus.FAIL
            yield _Point(status, f"{finding.rule}: {finding.subject.rpartition('::')[2]}", finding.remedy)


def _rows(rows: Sequence[Row], holds: Callable[[Row], bool], fault: str, action: str) -> Iterator[_Point]:
    for row in rows:
        status = ItemStatus.PASS if holds(row) else ItemStatus.WAIVED if row.reason else ItemStatus.FAIL
        yield _Point(status, f"{row.path}:{row.line} {fault}", action)


def _unchecked_errors(evidence: Evidence, raises: Sequence[Row]) -> Iterator[_Point]:
    """A mutant of a `raise`, or of a message, that survives is a message or field that no test reads."""
    of_errors = {name for row in raises for name in row.mutants}
    places: dict[str, list[Mutant]] = {}
    for mutant in (one for one in evidence.mutants if one.status.escaped):
        if mutant.of_a_message or (mutant.id in of_errors and mutant.status is MutantStatus.SURVIVED):
            places.setdefault(f"{mutant.path}:{mutant.line}", []).append(mutant)
    for place, escaped in places.items():
        status = ItemStatus.WAIVED if all(mutant.reason for mutant in escaped) else ItemStatus.FAIL
        action = 'Check part of the message (`match="..."`) and each field of the error.'
        yield _Point(status, f"the error at {place} can change unnoticed", action)


def _proofs(evidence: Evidence, item: str) -> Iterator[_Point]:
    for proof in evidence.proofs:
        if PROOF_ITEMS.get(proof.kind) == item and (proof.concerned or proof.status != "pass"):
            text = f"{proof.test.rpartition('::')[2]}: {proof.message.partition(chr(10))[0].rstrip('.')}"
            yield _Point(
                ItemStatus(proof.status),
                text,
                f"Mend what the proof shows. To run it alone: `pytest {shlex.quote(proof.test)}`.",
                measured=True,
            )


def _proposals(evidence: Evidence) -> Iterator[_Point]:
    for proposal in evidence.quality.proposals:
        sections = ", ".join(proposal.lacks)
        if proposal.draft:
            action = f"Run `verifygate propose` to file the draft as {proposal.path}, then fill in: {sections}."
            yield _Point(ItemStatus.FAIL, f"{proposal.test.rpartition('::')[2]} needs a proposal", action)
        else:
            status = ItemStatus.FAIL if proposal.lacks else ItemStatus.PASS
            yield _Point(status, f"{proposal.path} is open", f"Fill in: {sections}.")
