"""How much of the changed code is tested: by the tests that were there before, and by all of them now."""

from collections.abc import Sequence

from verifygate.model.evidence import Evidence, Row, RowKind
from verifygate.model.quality import Figure
from verifygate.model.report import Rules


def fresh_tests(evidence: Evidence) -> set[str]:
    """The test cases that the change added or altered."""
    listed = (case for test in evidence.quality.tests for case in test.cases)
    return {*listed, *(replay.test for replay in evidence.replays)}


def figures(evidence: Evidence, rules: Rules) -> tuple[Figure, Figure, Figure]:
    fresh = fresh_tests(evidence)
    new = {case for test in evidence.quality.tests if test.new for case in test.cases}
    new |= {replay.test for replay in evidence.replays if replay.new}

    def rows(name: str, kind: RowKind, target: int) -> Figure:
        counted = [row for row in evidence.rows if row.kind is kind and not row.reason]
        before = sum(not new.issuperset(row.tests) for row in counted)
        return Figure(name, (before, len(counted)), (sum(bool(row.tests) for row in counted), len(counted)), target)

    errors = [row for row in evidence.rows if row.kind is RowKind.ERROR and not row.reason]
    fallible = {(row.path, row.unit) for row in errors}
    tests = {test for row in evidence.rows if (row.path, row.unit) in fallible for test in row.tests}
    negative = {*evidence.quality.expecting, *(test for row in errors for test in row.tests)}

    def share(cases: set[str]) -> tuple[int, int]:
        return len(_functions([*cases & negative])), len(_functions([*cases]))

    # Old tests that merely pass through a changed function are old debt, where the change has tests of its own.
    return (
        rows("Branches", RowKind.BRANCH, rules.branch_target),
        rows("Error paths", RowKind.ERROR, 100),
        Figure("Negative-path tests", share(tests - new), share(tests & fresh or tests), rules.negative_target),
    )


def _functions(cases: Sequence[str]) -> set[str]:
    return {case.partition("[")[0] for case in cases}


def is_met(figure: Figure) -> bool:
    return figure.after[0] * 100 >= figure.target * figure.after[1]


def code_rows(evidence: Evidence) -> list[Row]:
    return [row for row in evidence.rows if row.kind not in (RowKind.BOUNDARY, RowKind.CLAIM)]
