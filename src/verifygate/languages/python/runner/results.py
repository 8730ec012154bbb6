"""What the probe reported about one job."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import msgspec

from verifygate.model.evidence import Outcome


class Route(StrEnum):
    """From fastest to most like a plain pytest run."""

    WARM = "warm"
    COLD = "cold"
    SPAWN = "spawn"

    def and_slower(self) -> list["Route"]:
        return list(Route)[list(Route).index(self) :]


class Case(msgspec.Struct, frozen=True):
    """A collected test. `function` is the qualified name of its definition, in the file `defined_in`, at `line`."""

    id: str
    file: str
    defined_in: str
    function: str
    line: int
    parameters: str | None
    fixtures: tuple[str, ...]
    markers: tuple[str, ...]
    doctest: str | None = None

    @property
    def family(self) -> str:
        """The id without its parameters."""
        return self.id.partition("[")[0]


class Result(msgspec.Struct, frozen=True):
    """One test's run. Signals raised in another process are also in `elsewhere`, and in `lasting` if it lives on.

    `unseen` are changed files that ran without instrumentation. `state` is a digest of what the test left behind.
    """

    id: str
    outcome: Outcome
    wall: float = 0.0
    cpu: float = 0.0
    output: str = ""
    signals: frozenset[int] = frozenset()
    elsewhere: frozenset[int] = frozenset()
    lasting: frozenset[int] = frozenset()
    unseen: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    inspected: frozenset[str] = frozenset()
    records: dict[str, list[Any]] = {}
    state: int | None = None

    @property
    def failed(self) -> bool:
        return self.outcome not in (Outcome.PASSED, Outcome.SKIPPED)


class Collected(msgspec.Struct, frozen=True):
    """`errors` and `skipped` are of whole files. `lost` are statements of test files that failed on the parent."""

    errors: list[dict[str, str]] = []
    skipped: list[str] = []
    deselected: list[str] = []
    cases: list[Case] = []
    libraries: list[str] = []
    lost: list[dict[str, Any]] = []
    hazard: str = ""
    wall: float = 0.0
    cpu: float = 0.0
    signals: frozenset[int] = frozenset()
    unseen: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    inspected: frozenset[str] = frozenset()


class Provenance(msgspec.Struct, frozen=True):
    """`loaded` came from the snapshot; `foreign` are project modules that did not. `entered`: a swapped mutant ran."""

    foreign: list[str] = []
    loaded: list[str] = []
    entered: bool = False
    outside: list[str] = []
    online: bool = False
    memory: int = 0
    patterns: list[tuple[str, int]] = []


@dataclass
class Run:
    """`broken`: the project's code stopped pytest before any test. `fault`: something of ours did."""

    results: list[Result] = field(default_factory=list)
    collected: Collected | None = None
    provenance: Provenance | None = None
    began: bool = False
    unswappable: bool = False
    waited: bool = False
    locked: bool = False
    broken: str = ""
    fault: str = ""
    timeout: str = ""
    status: int = 0
    log: str = ""
    dirty: list[str] = field(default_factory=list)
    crowded: bool = False

    @property
    def tests(self) -> list[str]:
        return [result.id for result in self.results]

    @property
    def failure(self) -> Result | None:
        return next((result for result in self.results if result.failed), None)

    @property
    def trail(self) -> list[tuple[int, int]]:
        return [(at, result.state) for at, result in enumerate(self.results) if result.state is not None]

    @property
    def explanation(self) -> str:
        lines = (self.broken or self.fault or self.log).strip().splitlines()
        said = "\n".join(line[:300] for line in lines[-8:] if "Traceback (most recent" not in line)
        return said or f"pytest ended with status {self.status}"


def read_events(data: bytes, status: int, timeout: str) -> Run:
    """A test that started and has no result is the one that crashed or ran out of time."""
    run, pending = Run(status=status, timeout=timeout), None
    for line in data.split(b"\n")[:-1]:
        event = json.loads(line)
        kind = event["event"]
        if kind == "start":
            pending = event["id"]
        elif kind == "result":
            run.results.append(msgspec.convert(event, Result))
            pending = None
        elif kind == "collected":
            run.collected = msgspec.convert(event, Collected)
        elif kind == "finished":
            run.provenance = msgspec.convert(event, Provenance)
        elif kind in ("broken", "fault"):
            setattr(run, kind, event["output"])
        elif kind in ("collecting", "unswappable", "waiting", "locked"):
            setattr(run, {"collecting": "began", "waiting": "waited"}.get(kind, kind), True)
    if pending is not None and not run.fault:
        ending = "ran out of time" if timeout else run.broken or f"ended its process (status {status})"
        run.results.append(Result(pending, Outcome.FAILED, output=f"The test {ending}."))
        run.broken = ""
    return run
