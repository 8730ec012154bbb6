"""A migration gets no mutants: it is judged by being run."""

from collections.abc import Iterator, Sequence

from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.source.digests import code_digest
from verifygate.languages.python.source.migrations import Migration
from verifygate.model.evidence import MIGRATION_IS_RUN, Row, RowKind
from verifygate.model.ids import make_id

_NOT_RUN = "no test runs it"


def migration_rows(migrations: Sequence[Migration], coverage: CoverageMap) -> Iterator[Row]:
    """Every test rests on one that ran before them all, and the first is named."""
    for one in migrations:
        path, signal = one.source.path, coverage.plan.signal(one.entry.node, one.position)
        is_first = signal in coverage.at_import.hits or signal in coverage.prepared or path in coverage.hidden
        tests = coverage.baseline.passing[:1] if is_first else (*coverage.reaching(signal), *coverage.reaching(path))
        yield Row(
            id=make_id("r", "migration", path),
            path=path,
            line=one.entry.first_line,
            unit=one.entry.node.name,
            kind=RowKind.SYMBOL,
            label=MIGRATION_IS_RUN,
            test_type="Integration",
            digest=code_digest(one.source.statements),
            tests=tests,
            note="" if tests else _NOT_RUN,
        )
