"""A row's status, from its tests and its mutants."""

from collections.abc import Iterable
from dataclasses import replace

from verifygate.model.evidence import Mutant, MutantStatus, Row, RowKind, RowStatus

_RUN_KINDS = (RowKind.FUNCTION, RowKind.BRANCH, RowKind.ERROR, RowKind.SYMBOL)


def settle(rows: Iterable[Row], mutants: Iterable[Mutant]) -> tuple[Row, ...]:
    """Boundary and claim rows keep the status that their own evidence gave them."""
    statuses = {mutant.id: mutant.status for mutant in mutants}
    return tuple(
        _settled(row, [statuses[name] for name in row.mutants if name in statuses]) if row.kind in _RUN_KINDS else row
        for row in rows
    )


def _settled(row: Row, statuses: list[MutantStatus]) -> Row:
    if not row.tests:
        return replace(row, status=RowStatus.MISSING, note=row.note or "no passing test runs it")
    killable = [status for status in statuses if status is not MutantStatus.EQUIVALENT]
    if not killable or any(status.caught for status in killable):
        return replace(row, status=RowStatus.TESTED, note="")
    if any(status.unknown for status in killable):
        return replace(row, status=RowStatus.MISSING, note="tests run it; its mutants have no verdict")
    return replace(row, status=RowStatus.MISSING, note="tests run it, and notice none of its mutants")


def is_undecided(row: Row, statuses: dict[str, MutantStatus]) -> bool:
    """A row that is `missing` only until its mutants are run."""
    unknown = any(statuses[name].unknown for name in row.mutants if name in statuses)
    return row.status is RowStatus.MISSING and bool(row.tests) and unknown
