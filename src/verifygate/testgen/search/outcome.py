"""What a run under the guard showed, read from the guard's own log and never from an exit status."""

import contextlib
import json
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any


class Status(IntEnum):
    """The exit statuses of `net prove`."""

    GREEN = 0
    RED = 1
    NOT_ARMED = 2
    TRIP = 3
    NO_TEST = 4
    NO_BUILD = 5


@dataclass(frozen=True)
class GuardStop:
    """`test` is empty for a trip outside any test, as at import."""

    group: str
    what: str
    place: str
    test: str = ""

    def __str__(self) -> str:
        return f"{self.group}: {self.what} at {self.place}"


@dataclass(frozen=True)
class Verified:
    test: str
    outcome: str
    output: str = ""

    @property
    def name(self) -> str:
        return self.test.rpartition("::")[2]


@dataclass(frozen=True)
class GuardedRun:
    """`unbuilt` holds the errors of files that could not be loaded; `output` is the end of the runner's.

    `unseen` says what this guard is blind to.
    """

    armed: bool
    finished: bool
    trips: tuple[GuardStop, ...] = ()
    results: tuple[Verified, ...] = ()
    unbuilt: tuple[str, ...] = ()
    output: str = ""
    unseen: str = ""

    @property
    def failures(self) -> tuple[Verified, ...]:
        return tuple(result for result in self.results if result.outcome in ("failed", "error"))

    @property
    def status(self) -> Status:
        if self.trips:
            return Status.TRIP
        if not self.armed:
            return Status.NOT_ARMED
        if self.unbuilt:
            return Status.NO_BUILD
        if self.failures or not self.finished:
            return Status.RED
        return Status.GREEN if any(result.outcome == "passed" for result in self.results) else Status.NO_TEST


def read_lines(path: Path) -> list[dict[str, Any]]:
    """Lines of JSON. A process that was killed may have left the last one unfinished."""
    facts = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with contextlib.suppress(ValueError):
            facts.append(json.loads(line))
    return facts


def read_log(path: Path, output: str) -> GuardedRun:
    facts = read_lines(path)

    def of(kind: str) -> list[dict[str, Any]]:
        return [fact for fact in facts if fact["kind"] == kind]

    return GuardedRun(
        armed=bool(of("armed")) and not any(fact["unguarded"] for fact in of("armed")),
        finished=bool(of("finished")),
        trips=tuple(dict.fromkeys(GuardStop(f["group"], f["what"], f["place"], f["test"]) for f in of("trip"))),
        results=tuple(Verified(fact["test"], fact["outcome"], fact["output"]) for fact in of("test")),
        unbuilt=tuple(fact["output"] for fact in of("unbuilt")),
        output=output.strip()[-2000:],
    )
