"""How a proof ends: it tells the gate, meets its baseline, and raises if it does not hold."""

import builtins
import os
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verifygate.errors import VerifygateError
from verifygate.proofs import baselines
from verifygate.proofs.places import Place, repository

CHANNEL = "proof"


class ProofFailed(AssertionError):
    """A proof ran and does not hold. `measurements` has what it saw."""

    def __init__(self, message: str, measurements: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.measurements = dict(measurements or {})


class _NothingObserved(ProofFailed, ValueError):
    pass


@dataclass
class Result:
    """`counters` are what `verifygate pin` records; `cause` is the line behind a design fault.

    A proof that is `blind` has observed nothing, and so does not hold.
    """

    kind: str
    holds: bool
    message: str
    measurements: dict[str, Any] = field(default_factory=dict)
    counter: str = ""
    counters: dict[str, float] = field(default_factory=dict)
    machine: str = ""
    cause: Place | None = None
    unknown: bool = False
    blind: bool = False


_calls: Counter[tuple[str, str]] = Counter()


def conclude(result: Result) -> dict[str, Any]:
    __tracebackhide__ = True
    measured = {**result.measurements}
    if result.counters:
        python = f"{sys.implementation.name} {sys.version_info[0]}.{sys.version_info[1]}"
        measured.update(counter=result.counter, counters=result.counters, python=python, machine=result.machine)
    if result.cause and not result.holds:
        measured["cause"] = result.cause.as_json()
    status = "inconclusive" if result.unknown else "pass" if result.holds else "fail"
    message = result.message
    if record := getattr(builtins, "__verifygate_record__", None):
        # The gate holds the counters to their baseline itself, with the parent's beside them.
        facts = {"kind": result.kind, "status": status, "message": message, "measurements": measured}
        record(CHANNEL, {**facts, "test": _current_test()[1]})
    else:
        compared, why = _meet_baseline(result.kind, measured)
        if status == "pass" and compared != "pass":
            status, message = compared, f"{why}\n{message}"
        if status == "inconclusive" and "PYTEST_CURRENT_TEST" in os.environ:
            sys.modules["pytest"].skip(f"inconclusive: {message}")
    if status == "fail":
        raise (_NothingObserved if result.blind else ProofFailed)(message, measured)
    return measured


def observed_nothing(kind: str, message: str) -> dict[str, Any]:
    __tracebackhide__ = True
    return conclude(Result(kind, False, message, blind=True))


def _meet_baseline(kind: str, measured: dict[str, Any]) -> tuple[str, str]:
    root, test = _current_test()
    if any(earlier != test for earlier, _ in _calls):
        _calls.clear()
    _calls[test, kind] += 1
    if not measured.get("counters") or not test:
        return "pass", ""
    today = baselines.Pin.of(test, kind, _calls[test, kind], measured)
    try:
        pins = baselines.read(root, baselines.file_for(test))
    except VerifygateError as error:
        raise ValueError(str(error)) from None
    return baselines.judge(today, measured, next((pin for pin in pins if pin.key == today.key), None))


def _current_test() -> tuple[Path, str]:
    """The repository, and the test's id from there. pytest's own root may be a folder within it."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
    name, _, rest = test.partition("::")
    frame: Any = sys._getframe()
    while name and frame is not None:
        path = Path(frame.f_code.co_filename)
        if path.as_posix().endswith(f"/{name}"):
            root = Path(repository(path.as_posix().removesuffix(f"/{name}") or "/"))
            return root, f"{path.relative_to(root).as_posix()}::{rest}"
        frame = frame.f_back
    return Path(repository(os.getcwd())), test


def begin(kind: str) -> None:
    """Skip a proof that `check --stage` leaves to a later stage."""
    if stage := getattr(builtins, "__verifygate_later__", {}).get(kind):
        sys.modules["pytest"].skip(f"left to the {stage} stage")


def at_least(name: str, value: int, minimum: int) -> None:
    if not isinstance(value, int) or value < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def table(rows: list[tuple[object, ...]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(f"  {line}".rstrip() for line in lines)
