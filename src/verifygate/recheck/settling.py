"""What a recheck must run for the things that blocked, and what its run says of them."""

from collections.abc import Sequence
from dataclasses import replace

from verifygate.errors import VerifygateError
from verifygate.ledger.status import settle
from verifygate.model.evidence import Mutant, MutantStatus, RowStatus
from verifygate.model.options import Step
from verifygate.model.report import Report
from verifygate.reports.todo import Todo, placed, todo

_OF_GAPS = ("ledger", "mutation")
_STEPS = {
    "suite": {Step.LEDGER},
    "isolation": {Step.ORDER},
    "red-green": {Step.RED_GREEN, Step.MUTATION},
    **{item: {Step.LEDGER, Step.MUTATION} for item in _OF_GAPS},
    **{item: {Step.CHECKLIST} for item in ("tamper", "golden-drift", "test-names", "internal-mocks")},
}


def chosen(entries: Sequence[Todo], names: Sequence[str]) -> list[Todo]:
    """All of them, or those with these ids. The id of a row or a mutant stands for its gap."""

    def named(name: str) -> list[Todo]:
        wanted = name.strip()
        found = [one for one in entries if not {wanted, wanted.lower()}.isdisjoint((one.id, *one.ids))]
        if not found:
            raise VerifygateError(
                f"Nothing called {name} blocks in the last report.", "`verifygate show --json` lists what does."
            )
        return found

    return list(dict.fromkeys(one for name in names for one in named(name)) if names else entries)


def split(entries: Sequence[Todo]) -> tuple[list[Todo], list[Todo]]:
    """The gaps, which a new test can settle whatever the others do, and the rest. Or all, if the rest needs mutants."""
    gaps = [one for one in entries if one.path and one.items and set(one.items) <= set(_OF_GAPS)]
    rest = [one for one in entries if one not in gaps]
    return ([], list(entries)) if Step.MUTATION in steps_for(rest) else (gaps, rest)


def with_known_ids(left: Sequence[Todo], wanted: Sequence[Todo]) -> list[Todo]:
    """What remains of a gap has an id that the last report lacks, so it goes by one of its members."""
    known = {one.id for one in wanted}
    return list(dict.fromkeys(one if one.id in known else replace(one, id=one.ids[0]) for one in left))


def steps_for(entries: Sequence[Todo]) -> frozenset[Step]:
    return frozenset(step for one in entries for item in one.items or ("",) for step in _STEPS.get(item, Step))


def mutants_of(report: Report, entries: Sequence[Todo]) -> frozenset[str]:
    names = {name for one in entries for name in one.ids}
    return frozenset(names.union(*(row.mutants for row in report.ledger if row.id in names)))


def _later(old: Mutant, new: Mutant | None) -> Mutant:
    """Most tests were left out, so only a kill or a first test to reach it is news."""
    is_reached = new and old.status is MutantStatus.NO_COVERAGE and new.status is MutantStatus.SURVIVED
    return new if new and old.status.escaped and (new.status.caught or is_reached) else old


def _failures(report: Report) -> list[Todo]:
    return [one for one in placed(report) if "suite" in one.items]


def left_of_gaps(last: Report, run: Report, wanted: Sequence[Todo]) -> list[Todo]:
    """`run` had only the edited tests and the mutants of these gaps."""
    tried, reached = {one.id: one for one in run.mutants}, {row.id: row.tests for row in run.ledger}
    mutants = tuple(_later(one, tried.get(one.id)) for one in last.mutants)
    missing = (row for row in last.ledger if row.status is RowStatus.MISSING)
    again = (replace(row, tests=row.tests or reached.get(row.id, ())) for row in missing)
    rows = {row.id: row for row in settle(again, mutants)}
    now = replace(last, mutants=mutants, ledger=tuple(rows.get(row.id, row) for row in last.ledger))
    names = {name for one in wanted for name in one.ids}
    return [*_failures(run), *(one for one in placed(now) if not names.isdisjoint(one.ids))]


def left_of_items(run: Report, wanted: Sequence[Todo], is_all: bool) -> list[Todo]:
    """`run` judged these items afresh. Unless what is wanted `is_all` that blocked, their other faults do not count."""
    items, names = {item for one in wanted for item in one.items}, {name for one in wanted for name in one.ids}

    def counts(one: Todo) -> bool:
        is_of_an_item = (is_all or not one.path or not names.isdisjoint(one.items)) and not items.isdisjoint(one.items)
        return is_of_an_item or "suite" in one.items or not names.isdisjoint(one.ids)

    left, unknown = list(filter(counts, todo(run))), {one.id for one in run.mutants if one.status.unknown}
    said = {name for one in left for name in one.ids}
    return [*left, *(one for one in wanted if said.isdisjoint(one.ids) and not unknown.isdisjoint(one.ids))]
