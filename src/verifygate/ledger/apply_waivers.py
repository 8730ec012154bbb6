"""Applying waivers to evidence. A waiver whose code has changed lapses, and says so."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from verifygate.ledger.status import settle
from verifygate.ledger.waivers import Waiver, WaiverKind, waiver_for
from verifygate.model.evidence import Evidence, Finding, Mutant, MutantStatus, Row, RowStatus
from verifygate.model.ids import make_id

_ALIKE = 0.8


def apply_waivers(evidence: Evidence, waivers: Sequence[Waiver]) -> Evidence:
    """Also settles the rows. A waived row excuses its mutants that no test reaches."""
    by_id = {waiver.id: waiver for waiver in waivers}

    def valid(subject: Row | Mutant | Finding) -> Waiver | None:
        waiver = by_id.get(subject.id)
        return waiver if waiver and waiver.excuses(subject) else None

    mutants = tuple(_excused_mutant(mutant, valid(mutant)) for mutant in evidence.mutants)
    rows = tuple(_excused_row(row, valid(row)) for row in settle(evidence.rows, mutants))
    inherited = {name: row.reason for row in rows if row.reason for name in row.mutants}
    mutants = tuple(
        replace(mutant, reason=mutant.reason or inherited[mutant.id])
        if mutant.id in inherited and mutant.status is MutantStatus.NO_COVERAGE
        else mutant
        for mutant in mutants
    )
    findings = tuple(replace(f, reason=waiver.reason) if (waiver := valid(f)) else f for f in evidence.findings)
    excused = replace(evidence, rows=rows, mutants=mutants, findings=findings)
    return replace(excused, findings=findings + _lapsed(excused, waivers))


def _excused_mutant(mutant: Mutant, waiver: Waiver | None) -> Mutant:
    if not waiver or not (mutant.status.escaped or mutant.by_chance):
        return mutant
    status = MutantStatus.EQUIVALENT if waiver.kind is WaiverKind.EQUIVALENT else mutant.status
    return replace(mutant, status=status, reason=waiver.reason)


def _excused_row(row: Row, waiver: Waiver | None) -> Row:
    if not waiver or row.status is not RowStatus.MISSING:
        return row
    status = RowStatus.NEEDS_INFRA if waiver.kind is WaiverKind.NEEDS_INFRA else RowStatus.WONT_TEST
    return replace(row, status=status, reason=waiver.reason)


def _lapsed(evidence: Evidence, waivers: Sequence[Waiver]) -> tuple[Finding, ...]:
    """An edit may change the id too, so a waiver also lapses when its id is gone and its like is open in its unit."""
    subjects: list[Row | Mutant | Finding] = [*evidence.rows, *evidence.mutants, *evidence.findings]
    known = {subject.id for subject in subjects}
    still_open: list[Row | Mutant | Finding] = [
        *(row for row in evidence.rows if row.status is RowStatus.MISSING),
        *(mutant for mutant in evidence.mutants if mutant.status.escaped and not mutant.reason),
        *(finding for finding in evidence.findings if not finding.reason),
    ]
    by_id = {subject.id: subject for subject in still_open}
    added = {waiver.id for waiver in evidence.quality.waivers}
    by_unit: dict[tuple[str, str, str], list[Row | Mutant]] = {}
    for one in (one for one in still_open if not isinstance(one, Finding)):
        by_unit.setdefault((one.id[0], one.path, one.unit), []).append(one)

    def heir(waiver: Waiver) -> Row | Mutant | None:
        """The base's waiver for a line that this change leaves alone has none."""
        for one in by_unit.get((waiver.id[0], waiver.path, waiver.unit), ()):
            text = waiver_for(one, WaiverKind.WONT_TEST, "").subject
            if waiver.id in added or SequenceMatcher(None, text[:400], waiver.subject[:400]).ratio() >= _ALIKE:
                return one
        return None

    lapsed = []
    for waiver in waivers:
        if subject := by_id.get(waiver.id) if waiver.id in known else heir(waiver):
            lapsed.append(
                Finding(
                    id=make_id("f", "waiver-lapsed", waiver.id),
                    rule="waiver-lapsed",
                    subject=waiver.subject or waiver.id,
                    path=subject.path,
                    line=subject.line,
                    message=f'The waiver {waiver.id} ("{waiver.reason}") has lapsed: its code has changed.',
                    remedy=f"If the reason still holds, waive {subject.id} again; otherwise delete {waiver.file}.",
                    advisory=True,
                )
            )
    return tuple(lapsed)
