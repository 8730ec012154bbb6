"""What one run of the gate was asked to do."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Step(StrEnum):
    """What `--only` chooses among."""

    LEDGER = "ledger"
    MUTATION = "mutation"
    RED_GREEN = "red-green"
    ORDER = "order"
    CHECKLIST = "checklist"
    PROOFS = "proofs"


class Mode(StrEnum):
    CHANGE_SET = "change-set"
    HARDENING = "hardening"
    DEEP_AUDIT = "deep-audit"


class Stage(StrEnum):
    """What `--stage` chooses among: the place in a pipeline."""

    PR = "pr"
    PRE_MERGE = "pre-merge"
    NIGHTLY = "nightly"
    PRE_RELEASE = "pre-release"


class Isolation(StrEnum):
    AUTO = "auto"
    FORK = "fork"
    SPAWN = "spawn"


@dataclass(frozen=True)
class Options:
    """None means "detect it". `audit` names whole files or folders to judge in place of a diff.

    A recheck runs `only_mutants`, by their ids, and may spare the Python test files that are `left_out`.
    """

    base: str | None = None
    pytest_args: tuple[str, ...] = ()
    steps: frozenset[Step] = frozenset(Step)
    mode: Mode | None = None
    stage: Stage | None = None
    fix: bool | None = None
    strict: bool = False
    specs: tuple[Path, ...] = ()
    pr_text: str = ""
    python: str | None = None
    workers: int | None = None
    cache: bool = True
    budget: float | None = None
    shard: tuple[int, int] | None = None
    scheduler: str | None = None
    isolation: Isolation = Isolation.AUTO
    no_network: bool = False
    audit: tuple[str, ...] = ()
    test_command: str = ""
    affected: bool = False
    fail_fast: bool = False
    pr_text_is_cut: bool = False
    only_mutants: frozenset[str] | None = None
    left_out: tuple[str, ...] = ()
