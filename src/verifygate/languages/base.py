"""What the gate asks of a language's adapter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from verifygate.files import reader
from verifygate.lab.session import Lab
from verifygate.languages.paths import Roles
from verifygate.model.change import Change, FileChange
from verifygate.model.evidence import Evidence, SuiteScope
from verifygate.model.options import Mode, Options
from verifygate.model.report import Hardened
from verifygate.settings import Settings


@dataclass(frozen=True)
class Request:
    """`settings` are the parent's. `mode` and `fix` are decided already, the first perhaps by the `hardened` lines."""

    change: Change
    options: Options
    settings: Settings
    mode: Mode
    fix: bool
    lab: Lab
    hardened: tuple[Hardened, ...] = ()
    beside_the_fix: Mapping[str, frozenset[int]] = field(default_factory=dict)

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.change.paths, reader(self.lab.master), self.settings, self.change.files)

    @cached_property
    def tracks_our_state(self) -> bool:
        """Then the change itself could have written whatever is under `.verifygate/`."""
        return any(path.startswith(".verifygate/") for path in self.change.paths)


class Doubt(Exception):
    """Which tests a change can reach is not known, for this reason."""


class Language(Protocol):
    name: str

    def claims(self, file: FileChange) -> bool:
        """Whether this changed file is the stack's to judge."""

    def examine(self, request: Request, files: Sequence[FileChange]) -> Evidence:
        """Run the steps in `request.options` on the files that the stack claimed.

        Rows come back with their `tests` and `mutants`; the gate settles their status and applies
        waivers. Whatever could not be found out is a `Gap`, never silence.
        """


def stating_scope(evidence: Evidence, left_out: int, doubt: str) -> Evidence:
    """For `--affected`: that so many tests were `left_out`, or why none was."""
    if left_out:
        return replace(evidence, suite=replace(evidence.suite, scope=SuiteScope.AFFECTED, left_out=left_out))
    return replace(evidence, notes=(*evidence.notes, f"Every test ran: {doubt}.")) if doubt else evidence
