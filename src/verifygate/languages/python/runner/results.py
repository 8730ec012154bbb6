"""What the probe said of one job, in the engine's terms."""

import json
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from verifygate.engine.runner import Case, CaseResult, Ending, Route, RunResult, Seconds
from verifygate.model.evidence import Failure, Outcome
from verifygate.probe import messages
from verifygate.probe.calls import UNFOLLOWED
from verifygate.probe.messages import Cause, Collected, Halted, Job, Provenance, Reached

SESSION = "the pytest session"
_KINDS = {kind.__name__: kind for kind in messages.MESSAGES}
_OUT_OF_CPU = 128 + getattr(signal, "SIGPROF", 0)
_NO_TESTS_STATUS = 5
_NOTHING = Reached()


@dataclass(frozen=True)
class PytestResult(CaseResult):
    """`records` are what the test's proofs, and the probe's observer, noted."""

    reached: Reached = _NOTHING
    records: Mapping[str, Sequence[Any]] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class PytestRun(RunResult):
    """It has used `services`. `prepared` are the signals that its worker's `prepare-command` raised."""

    results: tuple[PytestResult, ...] = ()
    collected: Collected | None = None
    provenance: Provenance | None = None
    halted: Cause | None = None
    route: Route | None = None
    services: frozenset[str] = frozenset()
    prepared: frozenset[int] = frozenset()


@dataclass
class Transcript:
    """A job's messages. `pending` is a test that started and has no result; `late`, that it stayed silent too long.

    `status` is the process's, `exited` pytest's, and `log` the end of what they printed. It is `torn` if a message
    was written only in part, as on a disk that was full for a moment.
    It has used `services`, and `awaited` others' locks.
    """

    tested: list[messages.Tested] = field(default_factory=list)
    collected: Collected | None = None
    provenance: Provenance | None = None
    halted: Halted | None = None
    pending: str | None = None
    exited: int | None = None
    kinds: set[type] = field(default_factory=set)
    services: set[str] = field(default_factory=set)
    awaited: set[str] = field(default_factory=set)
    status: int = 0
    late: bool = False
    log: str = ""
    torn: bool = False

    @classmethod
    def read(cls, data: bytes, status: int, late: bool, log: str) -> "Transcript":
        said = cls(status=status, late=late, log=log)
        for line in data.split(b"\n")[:-1]:
            try:
                fields = json.loads(line)
            except ValueError:
                return cls(status=status, log=f"{log}\nPart of the tests' results was lost.", torn=True)
            message = msgspec.convert(fields, _KINDS[fields["kind"]])
            said.kinds.add(type(message))
            match message:
                case messages.Started():
                    said.pending = message.id
                case messages.Tested():
                    said.tested.append(message)
                    said.pending = None
                case Collected():
                    said.collected = message
                case Provenance():
                    said.provenance = message
                case messages.Exited():
                    said.exited = message.status
                case messages.Waiting():
                    said.awaited.add(message.service)
                case messages.Connected():
                    said.services = said.services.difference(message.passed) | {message.service}
                    said.awaited.difference_update(message.passed)
                case Halted():
                    said.halted = message
        return said

    @property
    def ending(self) -> Ending:
        cause = self.halted and self.halted.cause
        if self.provenance and cause is not Cause.COMMAND:
            return Ending.FINISHED
        if cause is Cause.UNSWAPPABLE:
            return Ending.UNAVAILABLE
        if cause not in (None, Cause.PROJECT) or not self.kinds:
            return Ending.FAULT
        return Ending.OUT_OF_TIME if self.late else Ending.OUT_OF_CPU if self.status == _OUT_OF_CPU else Ending.DIED

    @property
    def explanation(self) -> str:
        lines = (self.halted.output if self.halted else self.log).strip().splitlines()
        said = "\n".join(line[:300] for line in lines[-8:] if "Traceback (most recent" not in line)
        return said or f"pytest ended with status {self.status}"


def as_run(said: Transcript, job: Job, folder: str) -> PytestRun:
    ending, collected, provenance = said.ending, said.collected or Collected(), said.provenance or Provenance()
    results = [_result(tested) for tested in said.tested]
    if cut_short := said.pending is not None and ending is not Ending.FAULT:
        results.append(_fatal(said))
    errors = [
        Failure(name or SESSION, _file_of(name, collected.rootdir) or folder or ".", 1, output)
        for name, output in collected.errors.items()
    ]
    # A plugin or a hook may fail the session as a whole. Of a part of the suite, that says nothing.
    is_a_part = job.tests is not None or job.until or (job.skip and not job.watch)
    is_whole = not (is_a_part or errors or any(result.failed for result in results))
    if is_whole and provenance and ending is Ending.FINISHED and _session_failed(said):
        output = f"{said.explanation}\nNo test failed, but pytest ended with status {said.exited or 1}."
        errors.append(Failure(SESSION, folder or ".", 1, output))
    explanation = "" if ending is Ending.FINISHED and results else said.explanation
    unrun = {item.id for item in collected.items} - {*job.skip, *(result.id for result in results)}
    if is_whole and ending is Ending.FINISHED and unrun:
        ending, explanation = (
            Ending.FAULT,
            f"{min(unrun)} was collected, and a plugin or an option kept it from running",
        )
    return PytestRun(
        results=tuple(results),
        errors=tuple(errors),
        ending=ending,
        explanation=explanation,
        cases=tuple(Case(item.id, item.file, item.defined_in, item.line) for item in collected.items),
        skipped_files=len(collected.skipped),
        loading=Seconds(collected.cpu, collected.wall),
        memory_mb=provenance.memory >> 20,
        cut_short=cut_short,
        never_began=not results,
        foreign=provenance.foreign,
        ran=None if UNFOLLOWED in provenance.ran else provenance.ran,
        drew=provenance.drew,
        contended=bool(said.awaited),
        services=frozenset(said.services),
        exclusive=messages.Locked in said.kinds,
        collected=said.collected,
        provenance=said.provenance,
        halted=said.halted.cause if said.halted else None,
    )


def _session_failed(said: Transcript) -> bool:
    return said.exited not in (None, 0, _NO_TESTS_STATUS) or bool(said.halted and said.halted.cause is Cause.PROJECT)


def _file_of(name: str, folder: str) -> str:
    return "/".join(filter(None, (folder, name.partition("::")[0])))


def _result(tested: messages.Tested) -> PytestResult:
    reached = tested.reached or _NOTHING
    return PytestResult(
        id=tested.id,
        outcome=Outcome(tested.outcome),
        took=Seconds(tested.cpu, tested.wall),
        output=tested.output,
        state=tested.state,
        breadth=len(reached.hits),
        measured="proof" in tested.records,  # a proof that fails has measured again without instrumentation
        reached=reached,
        records=tested.records,
    )


def _fatal(said: Transcript) -> PytestResult:
    assert said.pending is not None
    if said.ending is not Ending.DIED:
        return PytestResult(said.pending, Outcome.FAILED, output="The test ran out of time.", hung=True, late=said.late)
    output = said.halted.output if said.halted else f"The test ended its process (status {said.status})."
    return PytestResult(said.pending, Outcome.FAILED, output=output)


def not_collected(item: messages.Item, collected: Collected) -> PytestResult:
    """Why the parent's code gave no rise to one of today's tests."""
    names = {*item.family.split("::")[1:], *item.function.split(".")}
    for lost in collected.lost:
        if lost.file in (item.file, item.defined_in) and names.intersection(lost.names):
            return PytestResult(item.id, Outcome.MISSING_SYMBOL if lost.missing else Outcome.ERROR, output=lost.output)
    for name, output in collected.errors.items():
        if item.id.startswith(name):
            return PytestResult(item.id, Outcome.ERROR, output=output)
    if item.id.startswith(tuple(collected.skipped)):
        return PytestResult(item.id, Outcome.SKIPPED)
    return PytestResult(item.id, Outcome.MISSING_SYMBOL, output="The parent's code does not give rise to this case.")
