"""What the engine asks of a test runner, and the answers that it gives."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from verifygate.errors import VerifygateError
from verifygate.languages.base import Request
from verifygate.languages.projects import Project, Projects
from verifygate.model.evidence import Evidence, Outcome

if TYPE_CHECKING:
    from verifygate.languages.engine.bench import Bench
    from verifygate.languages.engine.trials import Trial
    from verifygate.languages.engine.work import Work
    from verifygate.languages.syntax.changed import Changed

_ESCAPES = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_SEVERITY = (Outcome.SKIPPED, Outcome.PASSED, Outcome.FAILED)


class Unavailable(VerifygateError):
    """The project's tests cannot be run here. That is missing evidence, and says nothing about the change."""


@dataclass(frozen=True)
class ToolCase:
    """One test as its runner reported it.

    `unit` is the file or package that can be run alone to run it, and `alias` is what probes call it.
    """

    path: str
    parts: tuple[str, ...]
    outcome: Outcome
    output: str = ""
    unit: str = ""
    alias: str = ""
    line: int = 0

    @property
    def name(self) -> str:
        return " > ".join(self.parts)

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"


@dataclass(frozen=True)
class Position:
    path: str
    line: int = 1
    column: int = 1


@dataclass(frozen=True)
class Diagnostic:
    """`places` are the files of the repository that the message points at, the likeliest first."""

    message: str
    places: tuple[Position, ...]


@dataclass(frozen=True)
class ToolRun:
    """`broken` did not compile. `crashes` failed outside any test. `fault` is a run that gave no answer at all."""

    cases: tuple[ToolCase, ...] = ()
    broken: tuple[Diagnostic, ...] = ()
    crashes: tuple[Diagnostic, ...] = ()
    fault: str = ""
    timed_out: bool = False
    seconds: float = 0.0
    log: str = ""

    @cached_property
    def by_id(self) -> Mapping[str, ToolCase]:
        """Of tests that share a name, the one that fared worst."""
        ordered = sorted(self.cases, key=lambda case: (case.id, _SEVERITY.index(case.outcome)))
        return {case.id: case for case in ordered}

    def having(self, outcome: Outcome) -> list[str]:
        return [name for name, case in self.by_id.items() if case.outcome is outcome]

    @property
    def complete(self) -> bool:
        return not (self.broken or self.crashes or self.fault or self.timed_out)

    @property
    def green(self) -> bool:
        return self.complete and not self.having(Outcome.FAILED)


@dataclass(frozen=True)
class Selection:
    """No units and no cases is the whole suite. A seed asks for a shuffled order."""

    units: tuple[str, ...] = ()
    cases: tuple[ToolCase, ...] = ()
    seed: int | None = None

    @property
    def chosen_units(self) -> list[str]:
        return sorted({*self.units, *(case.unit for case in self.cases)} - {""})


@dataclass(frozen=True)
class Hit:
    """A probe was reached. `unit` and `alias` are empty where it could not tell by whom."""

    site: int
    unit: str
    alias: str


class Tool(ABC):
    compiles = False  # a compiler keeps every core busy, so mutants go one by one, in one warm snapshot
    selects = True  # can run chosen cases alone
    shuffles = False
    keeps_order = True  # two tests keep their shuffled order when the others are left out
    kept: tuple[str, ...] = ()  # build caches inside the tree
    manifests: tuple[str, ...] = ()  # files that say how tests are built, which a replay takes from the change
    remedy = ""  # for a run that gives no answer

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        self.request = request
        self.layout = layout
        self.folder = project.folder
        self.command = project.runner

    @property
    def shown_command(self) -> str:
        return f"(cd {shlex.quote(self.folder)} && {self.command})" if self.folder else self.command

    def program(self, name: str, remedy: str) -> str:
        if found := shutil.which(name, path=self.request.lab.environment.get("PATH")):
            return found
        raise Unavailable(f"`{name}` is not on PATH", remedy)

    def prepare(self, bench: Bench) -> None:  # noqa: B027
        """Make a new snapshot ready."""

    @abstractmethod
    def run(self, bench: Bench, selection: Selection) -> ToolRun: ...

    def hits(self, bench: Bench, result: ToolRun) -> Iterator[Hit]:
        for line in bench.reach_log.read_text(errors="replace").split("\n") if bench.reach_log.exists() else ():
            if len(fields := line.split("\t", 2)) == 3 and fields[0].isdigit():
                yield Hit(int(fields[0]), bench.relative(fields[1]) if fields[1] else "", fields[2])

    def vet(self, baseline: ToolRun) -> None:  # noqa: B027
        """Raise `Unavailable` if the baseline failed for want of something that is not the change's."""

    def built_copy(self, path: str) -> str | None:
        """A build product that tests may be running in place of this file."""
        return None

    def own_trials(self, work: Work, changed: list[Changed]) -> tuple[list[Trial], list[str]]:
        """The mutants of a mutation tool that the project has, with their verdicts, and notes."""
        return [], []

    def own_evidence(self, work: Work, ran: Mapping[str, tuple[str, ...]]) -> Evidence:
        """The findings of rules that only this stack has. `ran` gives the tests of each `path::function`."""
        return Evidence()


def json_lines(output: str) -> Iterator[dict[str, Any]]:
    for line in output.split("\n"):
        if line.startswith("{"):
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                continue


def tail(output: str, limit: int = 3000) -> str:
    return _ESCAPES.sub("", output).strip()[-limit:]


def head(output: str, limit: int = 3000) -> str:
    return _ESCAPES.sub("", output).strip()[:limit]
