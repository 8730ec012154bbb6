"""What the runs showed. Stacks produce it; the checklist judges it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from enum import StrEnum
from typing import Any, TypeVar

from verifygate.model.proof import Proof
from verifygate.model.quality import Quality

# The label of a migration's one row.
MIGRATION_IS_RUN = "the migration is run"


class RowKind(StrEnum):
    FUNCTION = "function"
    BRANCH = "branch"
    ERROR = "error"
    SYMBOL = "symbol"
    BOUNDARY = "boundary"
    CLAIM = "claim"


class RowStatus(StrEnum):
    TESTED = "tested"
    MISSING = "missing"
    WONT_TEST = "wont-test"
    NEEDS_INFRA = "needs-infra"


class MutantStatus(StrEnum):
    KILLED = "killed"
    TIMEOUT = "timeout"
    SURVIVED = "survived"
    NO_COVERAGE = "no-coverage"
    EQUIVALENT = "equivalent"
    ERROR = "error"
    NOT_RUN = "not-run"

    @property
    def caught(self) -> bool:
        return self in (MutantStatus.KILLED, MutantStatus.TIMEOUT)

    @property
    def escaped(self) -> bool:
        return self in (MutantStatus.SURVIVED, MutantStatus.NO_COVERAGE)

    @property
    def unknown(self) -> bool:
        return self in (MutantStatus.ERROR, MutantStatus.NOT_RUN)


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    ERROR = "error"
    MISSING_SYMBOL = "missing-symbol"


def family(test: str) -> str:
    """A case's id without its parameters."""
    return test.partition("[")[0]


@dataclass(frozen=True)
class Row:
    """One thing that needs a test.

    `label` says which (`if total >= 100: false arm`). `digest` is of the code that a waiver would
    excuse. `tests` are the passing tests that ran it, and `mutants` the ids of its mutants.
    `reason` is a waiver's; `note` explains the status. The lower its `risk`, the sooner it is listed.
    """

    id: str
    path: str
    line: int
    unit: str
    kind: RowKind
    label: str
    test_type: str
    digest: str
    status: RowStatus = RowStatus.MISSING
    tests: tuple[str, ...] = ()
    mutants: tuple[str, ...] = ()
    note: str = ""
    reason: str = ""
    risk: int = 0


@dataclass(frozen=True)
class Mutant:
    """`mutated` replaces `original`, the whole text of the lines `line` to `end_line`.

    `digest` is of the function around it, and `own_digest` of its statement and the conditions that lead there.
    A survivor names a few of the `tests` that `ran` it, and has a `hint` at the test that would tell the two apart.
    One that is `of_a_message` alters nothing else, and counts against `error-contracts` instead of `mutation`.
    """

    id: str
    path: str
    line: int
    end_line: int
    operator: str
    original: str
    mutated: str
    unit: str
    digest: str
    status: MutantStatus = MutantStatus.NOT_RUN
    killed_by: str | None = None
    note: str = ""
    reason: str = ""
    own_digest: str = ""
    tests: tuple[str, ...] = ()
    ran: int = 0
    hint: str = ""
    risk: int = 0
    of_a_message: bool = False

    @property
    def by_chance(self) -> bool:
        """Its tests fail with some random numbers and pass with others. No later run will say more."""
        return self.status is MutantStatus.ERROR and self.killed_by is not None


@dataclass(frozen=True)
class Replay:
    """A new or changed test case, today and on the parent. `kills` is None where no mutant was tried."""

    test: str
    head: Outcome
    parent: Outcome
    path: str = ""
    line: int = 1
    new: bool = True
    kills: bool | None = None
    head_output: str = ""
    parent_output: str = ""


def reds(replays: Sequence[Replay]) -> list[Replay]:
    """Tests that the bug fails. A skip, an error and a missing name are not the bug."""
    return [replay for replay in replays if replay.head is Outcome.PASSED and replay.parent is Outcome.FAILED]


@dataclass(frozen=True)
class Finding:
    """A rule that something broke. `advisory` ones are shown and fail no item; `reason` is a waiver's.

    One that is `spared` lies outside the code that chose the hardening mode, and so does not block.
    `digest` is of the code that it is about, and `own_digest`, if it has one, of the fault alone.
    """

    id: str
    rule: str
    subject: str
    path: str
    line: int
    message: str
    remedy: str = ""
    digest: str = ""
    advisory: bool = False
    reason: str = ""
    spared: bool = False
    own_digest: str = ""


@dataclass(frozen=True)
class Failure:
    """A test, or a file of tests, that fails with the change as it stands. It is `old` if it did so on the parent."""

    test: str
    path: str
    line: int
    output: str
    old: bool = False


class SuiteScope(StrEnum):
    ALL = "all"
    AFFECTED = "affected"


@dataclass(frozen=True)
class Suite:
    """`left_out` counts the tests that the change cannot reach, where those were not run."""

    command: str = ""
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    failures: tuple[Failure, ...] = ()
    already_failing: tuple[str, ...] = ()
    scope: SuiteScope = SuiteScope.ALL
    left_out: int = 0

    @property
    def newly_failed(self) -> int:
        return self.failed - len(self.already_failing)


@dataclass(frozen=True)
class Shuffle:
    """One run of a suite in another order, and how many new tests ran alone."""

    seed: int
    tests: int
    alone: int


@dataclass(frozen=True)
class Unmutated:
    """Changed lines that got no mutant, and why."""

    path: str
    line: int
    end_line: int
    reason: str


@dataclass(frozen=True)
class Gap:
    """Evidence that is missing. It makes the checklist item `item` inconclusive."""

    item: str
    message: str
    remedy: str = ""


@dataclass(frozen=True)
class CacheUse:
    """What came from the cache for the project in `folder`: the `whole` run, or so many `mutants` and `tests`.

    `missed` says why the whole run did not, and `not_kept` why this one was not stored. The `doubt` is why no test's
    result did, where some were kept.
    """

    folder: str
    whole: bool = False
    mutants: int = 0
    missed: str = ""
    not_kept: str = ""
    language: str = "python"
    tests: int = 0
    doubt: str = ""


@dataclass(frozen=True)
class Evidence:
    suite: Suite = Suite()
    rows: tuple[Row, ...] = ()
    mutants: tuple[Mutant, ...] = ()
    replays: tuple[Replay, ...] = ()
    findings: tuple[Finding, ...] = ()
    proofs: tuple[Proof, ...] = ()
    shuffles: tuple[Shuffle, ...] = ()
    unmutated: tuple[Unmutated, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    changed_sources: tuple[str, ...] = ()
    quality: Quality = field(default_factory=Quality)
    cache: tuple[CacheUse, ...] = ()


_T = TypeVar("_T")


def combine(left: _T, right: _T) -> _T:
    """Add two stacks' evidence: counts are summed, and lists and commands joined."""
    a: Any = left
    b: Any = right
    both: Any
    if is_dataclass(a) and not isinstance(a, type):
        both = replace(a, **{f.name: combine(getattr(a, f.name), getattr(b, f.name)) for f in fields(a)})
    elif isinstance(a, SuiteScope):
        both = b if a is SuiteScope.ALL else a
    elif isinstance(a, bool):
        both = a or b
    elif isinstance(a, str):
        both = " && ".join(filter(None, (a, b)))
    else:
        both = a + b
    return both  # type: ignore[no-any-return]


def in_shard(mutant: Mutant, shard: tuple[int, int] | None) -> bool:
    index, count = shard or (1, 1)
    return zlib.crc32(mutant.id.encode()) % count == index - 1
