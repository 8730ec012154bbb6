"""What `suggest` is asked to close, and what it has closed."""

from collections.abc import Callable
from dataclasses import dataclass

from verifygate.model.evidence import Mutant, Row, RowStatus
from verifygate.model.report import Report

HEADER = "Tests from `verifygate suggest`. They pin today's behaviour: confirm that it is right."


@dataclass(frozen=True)
class Suggestion:
    """`kills` were each proved red; `rows` are the missing rows that it runs.

    One that `extends` a test of the project's has a diff for its `code`.
    """

    test: str
    code: str
    kills: tuple[Mutant, ...]
    rows: tuple[Row, ...]
    extends: bool = False

    @property
    def path(self) -> str:
        return self.test.partition("::")[0]


@dataclass(frozen=True)
class Open:
    """A survivor or missing row that got no test. `waivable` says that it was really tried."""

    id: str
    path: str
    line: int
    reason: str
    waivable: bool = False


@dataclass(frozen=True)
class Closing:
    """`writers` add the tests to the checkout."""

    suggestions: tuple[Suggestion, ...]
    open: tuple[Open, ...]
    writers: tuple[Callable[[], None], ...] = ()
    incomplete: bool = False


def survivors(report: Report) -> list[Mutant]:
    return [mutant for mutant in report.mutants if mutant.status.escaped and not mutant.reason]


def missing_rows(report: Report) -> list[Row]:
    return [row for row in report.ledger if row.status is RowStatus.MISSING]
