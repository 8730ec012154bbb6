"""What a test tool is asked to run, and what it reported, in its own terms."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from verifygate.model.evidence import Outcome

_ESCAPES = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_SEVERITY = (Outcome.SKIPPED, Outcome.PASSED, Outcome.FAILED)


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
    def outputs(self) -> list[str]:
        return [*(case.output for case in self.cases), *(one.message for one in (*self.broken, *self.crashes))]

    @property
    def complete(self) -> bool:
        return not (self.broken or self.crashes or self.fault or self.timed_out)

    @property
    def green(self) -> bool:
        return self.complete and not self.having(Outcome.FAILED)


def together(runs: Sequence[ToolRun]) -> ToolRun:
    return ToolRun(
        tuple(case for run in runs for case in run.cases),
        tuple(error for run in runs for error in run.broken),
        tuple(error for run in runs for error in run.crashes),
        next((run.fault for run in runs if run.fault), ""),
        any(run.timed_out for run in runs),
        sum(run.seconds for run in runs),
    )


@dataclass(frozen=True)
class Chosen:
    """No units and no cases is the whole suite. A seed asks for a shuffled order.

    Without `types`, tests of types may be left out: they run no code, and can take most of a suite's time.
    """

    units: tuple[str, ...] = ()
    cases: tuple[ToolCase, ...] = ()
    seed: int | None = None
    types: bool = True

    @property
    def all_units(self) -> list[str]:
        return sorted({*self.units, *(case.unit for case in self.cases)} - {""})


@dataclass(frozen=True)
class Hit:
    """A probe was reached. `unit` and `alias` are empty where it could not tell by whom."""

    site: int
    unit: str
    alias: str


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
