"""The categories of test that a mode requires, and those that the change has."""

from verifygate.checklist.figures import code_rows
from verifygate.checklist.hardening import hardened_part
from verifygate.model.evidence import Evidence, Outcome, RowKind
from verifygate.model.items import deferred
from verifygate.model.options import Mode, Step
from verifygate.model.quality import Category
from verifygate.model.report import Rules

_CHANGE_SET = (Category.BEHAVIOUR, Category.FAILURE, Category.INTEGRATION, Category.REGRESSION)
_REQUIRED = {
    Mode.CHANGE_SET: _CHANGE_SET,
    Mode.HARDENING: (*_CHANGE_SET, Category.INVARIANT, Category.CONCURRENCY, Category.FUZZ),
    Mode.DEEP_AUDIT: tuple(Category),
}
HOW = {
    Category.BEHAVIOUR: "a test that runs the changed code and asserts on its result",
    Category.FAILURE: "a test that expects one of its errors",
    Category.INTEGRATION: "a test that crosses its boundary for real, with no mock",
    Category.REGRESSION: "a test that fails on the parent",
    Category.INVARIANT: "a Hypothesis test of a property that always holds",
    Category.CONCURRENCY: "a `proofs.race` or `proofs.parallel`",
    Category.FUZZ: "a Hypothesis test over unbounded values, such as `st.text()` or `st.integers()`",
    Category.PERFORMANCE: "a `proofs.complexity`, `round_trips` or `latency`",
    Category.CONTRACT: "a test against its schema or signature",
}


def present(evidence: Evidence) -> list[Category]:
    """What rows and replays show holds in any language; a stack's own reading adds to it."""
    found = set(evidence.quality.present)
    for row in code_rows(evidence):
        if row.tests:
            found |= {Category.BEHAVIOUR, Category.FAILURE} if row.kind is RowKind.ERROR else {Category.BEHAVIOUR}
    if any(replay.parent is Outcome.FAILED and replay.head is Outcome.PASSED for replay in evidence.replays):
        found.add(Category.REGRESSION)
    return [category for category in Category if category in found]


def required(evidence: Evidence, rules: Rules) -> list[Category]:
    """Only those for which the change gives an occasion. Code that is waived gives none."""
    rows = [row for row in code_rows(evidence) if not row.reason]
    occasions = {*hardened_part(evidence, rules).quality.occasions, Category.BEHAVIOUR} if rows else set()
    occasions |= {Category.FAILURE} if any(row.kind is RowKind.ERROR for row in rows) else set()
    occasions |= {Category.REGRESSION} if rules.fix and Step.RED_GREEN in rules.steps and rows else set()
    return [
        category
        for category in _REQUIRED[rules.mode]
        if category in occasions and category not in deferred(rules.stage)
    ]
