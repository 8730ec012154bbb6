"""One gap, one finding: the open rows and mutants that a single new test would most likely settle."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from verifygate.model.evidence import Mutant, MutantStatus, Row, RowKind, RowStatus
from verifygate.model.ids import make_id
from verifygate.model.report import ItemStatus, Report
from verifygate.reports.wording import is_open

# The survivor that says most about a gap comes first.
_TELLING = ("raise.deletion", "statement.deletion", "condition.", "undo-", "return.none", "operator")
# Shorter lines, such as `return result`, are alike by chance.
_SHORTEST_COPY = 20


@dataclass(frozen=True)
class Untested:
    """`copies` are other places, as path and line, where the same edit of the same text survives."""

    rows: tuple[Row, ...]
    mutants: tuple[Mutant, ...]
    copies: tuple[tuple[str, int], ...] = ()

    @property
    def members(self) -> tuple[Row | Mutant, ...]:
        return (*self.rows, *self.mutants)

    @cached_property
    def lead(self) -> Row | Mutant:
        """What stands for it: code that no test runs, or else the most telling survivor."""
        unreached = (row for row in self.rows if not row.tests)
        return next(unreached, None) or min(self.mutants, key=_how_telling, default=None) or self.rows[0]

    @property
    def id(self) -> str:
        return make_id("g", self.lead.id) if len(self.members) > 1 else self.lead.id

    @property
    def risk(self) -> int:
        return min(member.risk for member in self.members)

    @property
    def is_reached(self) -> bool:
        lead = self.lead
        return bool(lead.tests) if isinstance(lead, Row) else lead.status is MutantStatus.SURVIVED

    @property
    def is_of_a_message(self) -> bool:
        return not self.rows and all(mutant.of_a_message for mutant in self.mutants)

    @property
    def end_line(self) -> int:
        lead = self.lead
        limit = min((line for path, line in self.copies if path == lead.path and line > lead.line), default=math.inf)
        near = (one for one in self.mutants if one.path == lead.path and one.line < limit)
        return max([lead.line, *(mutant.end_line for mutant in near)])


def _how_telling(mutant: Mutant) -> tuple[bool, bool, int, int]:
    rank = next((at for at, start in enumerate(_TELLING) if mutant.operator.startswith(start)), len(_TELLING))
    return mutant.of_a_message, mutant.status is not MutantStatus.SURVIVED, mutant.line, rank


def open_rows(report: Report) -> list[Row]:
    judged = any(item.id == "ledger" and item.status is not ItemStatus.SKIPPED for item in report.checklist)
    unknown = {mutant.id for mutant in report.mutants if mutant.status.unknown}
    missing = [row for row in report.ledger if row.status is RowStatus.MISSING]
    asked = (row for row in missing if judged or row.kind in (RowKind.CLAIM, RowKind.BOUNDARY))
    return [row for row in asked if not row.tests or unknown.isdisjoint(row.mutants)]


def untested(report: Report) -> list[Untested]:
    """The riskiest first."""
    rows, mutants = open_rows(report), list(filter(is_open, report.mutants))
    leaders = {member.id: member.id for group in (rows, mutants) for member in group}

    def leader(name: str) -> str:
        while leaders[name] != name:
            leaders[name] = leaders[leaders[name]]
            name = leaders[name]
        return name

    for names in (
        *_by_place(mutants),
        *_by_row(report, rows, mutants),
        *_never_run(report),
        *_falling_through(report, rows, mutants),
    ):
        for one, other in pairwise(name for name in names if name in leaders):
            leaders[leader(one)] = leader(other)
    groups: dict[str, tuple[list[Row], list[Mutant]]] = defaultdict(lambda: ([], []))
    for row in sorted(rows, key=lambda row: (row.line, row.kind is not RowKind.FUNCTION)):
        groups[leader(row.id)][0].append(row)
    for mutant in mutants:
        groups[leader(mutant.id)][1].append(mutant)
    gaps = _with_copies(Untested(tuple(own), tuple(inside)) for own, inside in groups.values())
    return sorted(gaps, key=lambda gap: (gap.is_of_a_message, gap.risk, gap.is_reached, gap.lead.path, gap.lead.line))


def _with_copies(gaps: Iterable[Untested]) -> Iterator[Untested]:
    """Code that was copied, as into a function's async twin, has one gap for all its copies."""
    alike: dict[object, list[Untested]] = defaultdict(list)
    for gap in gaps:
        edits = frozenset(("".join(one.original.split()), "".join(one.mutated.split())) for one in gap.mutants)
        is_distinct = gap.is_reached and any(len(original) >= _SHORTEST_COPY for original, _ in edits)
        alike[edits if is_distinct else gap.id].append(gap)
    for same in alike.values():
        whole = Untested(
            tuple(row for gap in same for row in gap.rows), tuple(one for gap in same for one in gap.mutants)
        )
        yield replace(whole, copies=tuple((gap.lead.path, gap.lead.line) for gap in same if gap.lead != whole.lead))


def _by_place(mutants: Sequence[Mutant]) -> Iterator[list[str]]:
    """Those of one line, of one statement, and of a unit's lines that follow each other."""
    found: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for mutant in mutants:
        for line in range(mutant.line, mutant.end_line + 1 + (mutant.unit != "<module>")):
            found[mutant.path, mutant.unit, line].append(mutant.id)
        found[mutant.path, mutant.unit, mutant.own_digest or mutant.id].append(mutant.id)
    yield from found.values()


def _by_row(report: Report, rows: Sequence[Row], mutants: Sequence[Mutant]) -> Iterator[list[str]]:
    """An open row with its mutants; and the mutants of an arm that can be passed over with no test noticing."""
    yield from ([row.id, *row.mutants] for row in rows)
    passed_over = {(m.path, m.line, m.operator) for m in mutants}
    for row in report.ledger:
        leaving = "condition.false" if row.label.endswith(": true") else "condition.true"
        if row.label.endswith((": true", ": false")) and (row.path, row.line, leaving) in passed_over:
            yield list(row.mutants)


def _falling_through(report: Report, rows: Sequence[Row], mutants: Sequence[Mutant]) -> Iterator[list[str]]:
    """An `if` that always leaves, with the code after it, which is its other arm in effect."""
    in_an_arm = {name for row in report.ledger if row.kind is RowKind.BRANCH for name in row.mutants}
    loose: dict[tuple[str, str], list[Mutant]] = defaultdict(list)
    unreached = (one for one in mutants if one.status is MutantStatus.NO_COVERAGE and not one.of_a_message)
    for mutant in (one for one in unreached if one.id not in in_an_arm):
        loose[mutant.path, mutant.unit].append(mutant)
    for row in (row for row in rows if row.label.endswith((": false", ": false arm")) and not row.tests):
        yield [row.id, *(one.id for one in loose[row.path, row.unit] if one.line > row.line)]
        own = [one for one in report.mutants if (one.path, one.unit) == (row.path, row.unit)]
        arms = {name for arm in report.ledger if (arm.path, arm.line) == (row.path, row.line) for name in arm.mutants}
        end = max((one.end_line for one in own if one.id in arms), default=row.line)
        if all(one.status is MutantStatus.NO_COVERAGE for one in own if one.line > end):  # the rest waits on it
            yield [row.id, *[one.id for one in own if one.line > end][:1]]


def _never_run(report: Report) -> Iterator[list[str]]:
    """Each stretch of a unit in which no test runs anything."""
    unreached = (MutantStatus.NO_COVERAGE, MutantStatus.EQUIVALENT)
    marks: dict[tuple[str, str], list[tuple[int, bool, str]]] = defaultdict(list)
    for mutant in report.mutants:
        marks[mutant.path, mutant.unit].append((mutant.line, mutant.status not in unreached, mutant.id))
    for row in (row for row in report.ledger if row.kind not in (RowKind.CLAIM, RowKind.BOUNDARY)):
        marks[row.path, row.unit].append((row.line, bool(row.tests), row.id))
    for own in marks.values():
        reached = {line for line, is_run, _ in own if is_run}
        for before, after in pairwise(sorted(own)):
            if reached.isdisjoint((before[0], after[0])):
                yield [before[2], after[2]]
