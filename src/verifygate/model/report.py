"""The one frozen report that every format is made from. Its field names are the JSON keys."""

from dataclasses import dataclass
from enum import StrEnum

from verifygate.errors import ExitCode
from verifygate.model.evidence import CacheUse, Evidence, Finding, Gap, Mutant, Replay, Row, Shuffle, Suite, Unmutated
from verifygate.model.options import Mode, Stage, Step
from verifygate.model.proof import Proof, Proposal
from verifygate.model.quality import AddedWaiver, Category, Figure, Input, ListedTest

SCHEMA = 1


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


class ItemStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    WAIVED = "waived"
    NOT_APPLICABLE = "not-applicable"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Item:
    """`blocking` says that a failure of this item would block; `action` is what to do if it does not hold."""

    id: str
    status: ItemStatus
    evidence: str
    blocking: bool
    action: str = ""


# In place of a word that chose the hardening mode.
A_MODEL = "a call to a language model"


@dataclass(frozen=True)
class Hardened:
    """Changed lines, from the start of their definition, that chose the hardening mode by this `word`."""

    path: str
    line: int
    end_line: int
    word: str

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.line <= line <= self.end_line


@dataclass(frozen=True)
class Rules:
    """How evidence is to be judged. A mode that was asked for has nothing `hardened`, and falls on the whole change.

    Unless a change `may_exempt` its own code, an exemption blocks.
    """

    mode: Mode
    fix: bool
    steps: tuple[Step, ...]
    strict: bool = False
    stage: Stage | None = None
    advisory: tuple[str, ...] = ()
    branch_target: int = 80
    negative_target: int = 50
    hardened: tuple[Hardened, ...] = ()
    may_exempt: bool = True


@dataclass(frozen=True)
class Shard:
    """What `merge` needs to judge again: one shard's evidence before waivers, and the waivers as JSON."""

    index: int
    count: int
    rules: Rules
    evidence: Evidence
    waivers: tuple[dict[str, str], ...]


@dataclass(frozen=True)
class Report:
    """`tree` is a digest of the working tree that was judged; `command` the gate's own command line."""

    schema: int
    verdict: Verdict
    done: bool
    fix: bool
    mode: Mode
    base: str
    head: str
    suite: Suite
    ledger: tuple[Row, ...] = ()
    mutants: tuple[Mutant, ...] = ()
    red_green: tuple[Replay, ...] = ()
    checklist: tuple[Item, ...] = ()
    findings: tuple[Finding, ...] = ()
    proofs: tuple[Proof, ...] = ()
    shuffles: tuple[Shuffle, ...] = ()
    unmutated: tuple[Unmutated, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    base_name: str = ""
    tree: str = ""
    command: str = ""
    seconds: float = 0.0
    interrupted: bool = False
    stage: Stage | None = None
    figures: tuple[Figure, ...] = ()
    categories: tuple[Category, ...] = ()
    tests: tuple[ListedTest, ...] = ()
    inputs: tuple[Input, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    added_waivers: tuple[AddedWaiver, ...] = ()
    shard: Shard | None = None
    cache: tuple[CacheUse, ...] = ()
    hardened: tuple[Hardened, ...] = ()

    @property
    def exit_code(self) -> ExitCode:
        if self.interrupted:
            return ExitCode.INTERRUPTED
        codes = {Verdict.PASS: ExitCode.PASS, Verdict.FAIL: ExitCode.BLOCKED}
        return codes.get(self.verdict, ExitCode.INCONCLUSIVE)
