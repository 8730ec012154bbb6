"""One body of evidence from several projects, where the tests of one may run the changed code of another."""

from dataclasses import replace

from verifygate.model.evidence import Evidence, Mutant, MutantStatus, Row, combine


def join(earlier: Evidence, later: Evidence, folder: str) -> Evidence:
    """`later` is from the project in `folder`. A mutant has survived only if it did in each."""
    mutants, rows = {one.id: one for one in earlier.mutants}, {one.id: one for one in earlier.rows}
    for mutant in later.mutants:
        if (known := mutants.get(mutant.id)) is None:
            mutants[mutant.id] = mutant
        elif _weight(mutant) > _weight(known):
            where = f"in {folder or 'the root project'}"
            mutants[mutant.id] = replace(mutant, note=f"{mutant.note} ({where})" if mutant.note else where)
    for row in later.rows:
        rows[row.id] = _both(rows[row.id], row) if row.id in rows else row
    seen = {finding.id for finding in earlier.findings if finding in later.findings}
    findings = tuple(finding for finding in later.findings if finding.id not in seen)
    both = combine(earlier, replace(later, findings=findings))
    return replace(both, mutants=tuple(mutants.values()), rows=tuple(rows.values()))


def _weight(mutant: Mutant) -> tuple[bool, ...]:
    return mutant.status.caught, mutant.status.unknown, mutant.status is MutantStatus.SURVIVED


def _both(one: Row, other: Row) -> Row:
    tests, mutants = sorted({*one.tests, *other.tests}), dict.fromkeys((*one.mutants, *other.mutants))
    return replace(one, tests=tuple(tests), mutants=tuple(mutants))
