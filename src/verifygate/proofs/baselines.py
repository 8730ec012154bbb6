"""Pinned measurements: their files, and what it means to exceed them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from verifygate.errors import VerifygateError
from verifygate.files import parse_toml, read_text

FOLDER = "baselines/proofs"
SCHEMA = 1
TOLERANCE = 1.5
# How far a machine's speed at a fixed job may drift before its old timings say nothing.
_DRIFT = 1.25
_JITTER_SECONDS = 50e-6
_REPIN = "Restore the file from git, or delete it and run `verifygate pin`."


@dataclass(frozen=True)
class Pin:
    """The `ordinal`-th proof of one kind in one test. `reason` says why it was last loosened."""

    test: str
    kind: str
    ordinal: int
    counter: str
    python: str
    counters: Mapping[str, float]
    machine: str = ""
    pace: float = 0.0
    reason: str = ""

    @classmethod
    def of(cls, test: str, kind: str, ordinal: int, measured: Mapping[str, Any]) -> "Pin":
        counter, python, machine = (measured.get(key, "") for key in ("counter", "python", "machine"))
        return cls(test, kind, ordinal, counter, python, measured["counters"], machine, measured.get("pace", 0.0))

    @property
    def proof(self) -> tuple[str, str, int]:
        return self.test, self.kind, self.ordinal

    @property
    def key(self) -> tuple[object, ...]:
        """Measurements are comparable only under the same key."""
        return *self.proof, self.counter, self.python, self.machine

    def above(self, other: "Pin", factor: float = 1.0) -> list[str]:
        return [name for name, value in self.counters.items() if value > other.counters.get(name, math.inf) * factor]

    def rises(self, other: "Pin", factor: float = 1.0) -> str:
        names = self.above(other, factor)
        return ", ".join(f"{name}: {other.counters[name]:,.10g} to {self.counters[name]:,.10g}" for name in names)


def judge(today: Pin, measured: Mapping[str, Any], pinned: Pin | None, parent: Pin | None = None) -> tuple[str, str]:
    """A status, and why if it is not `pass`. `parent` was measured beside `today`."""
    if today.kind == "latency":
        return _judge_latency(today, measured, pinned, parent)
    if pinned and (rises := today.rises(pinned, TOLERANCE)):
        remedy = "Make it cheaper, or run `verifygate pin --reason TEXT`."
        return "fail", f"The work is above {TOLERANCE} times its pinned baseline ({rises}). {remedy}"
    return "pass", ""


def _judge_latency(today: Pin, measured: Mapping[str, Any], pinned: Pin | None, parent: Pin | None) -> tuple[str, str]:
    def steady(other: Pin | None) -> Pin | None:
        return other if other and other.pace / _DRIFT <= today.pace <= other.pace * _DRIFT else None

    reference = steady(pinned) or steady(parent)
    if reference is None:
        if pinned or parent:
            return "inconclusive", "The machine's speed changed between the timings. Run again when it is quiet."
        return "inconclusive", "No latency baseline is pinned for this machine and Python. Run `verifygate pin`."
    name = "its pinned baseline" if reference is pinned else "the parent's, measured beside it as the baseline"
    slow = [
        figure
        for figure in today.above(reference, TOLERANCE)
        if figure == "median" or today.counters[figure] - reference.counters[figure] > _JITTER_SECONDS
    ]
    if not slow:
        return "pass", ""
    # Noise only ever adds time, so a slowdown is real when even the best batch shows it.
    certain = any(measured["best"][figure] > reference.counters[figure] * TOLERANCE for figure in slow)
    why = f"Latency in seconds is above {TOLERANCE} times {name} ({today.rises(reference, TOLERANCE)})"
    return ("fail", f"{why}.") if certain else ("inconclusive", f"{why}, but not in every batch.")


def file_for(test: str) -> str:
    parts = test.partition("::")[0].removesuffix(".py").split("/")
    return f"{FOLDER}/{'.'.join(part for part in parts if part.strip('.'))}.toml"


def is_baseline(path: str) -> bool:
    return path.startswith(f"{FOLDER}/") and path.endswith(".toml")


def read(root: Path, name: str) -> list[Pin]:
    return parse(read_text(root / name), name) if (root / name).exists() else []


def read_all(root: Path) -> list[Pin]:
    return [pin for path in sorted((root / FOLDER).glob("*.toml")) for pin in read(root, f"{FOLDER}/{path.name}")]


def parse(text: str, name: str) -> list[Pin]:
    document = parse_toml(text, name)
    schema = document.get("schema")
    if isinstance(schema, int) and schema > SCHEMA:
        raise VerifygateError(f"{name} has schema {schema}; this verifygate reads {SCHEMA}.", "Upgrade verifygate.")
    entries = document.get("proof", [])
    if schema != SCHEMA or not isinstance(entries, list):
        raise VerifygateError(f"{name} is not a file of baselines: it needs `schema = 1` and [[proof]] tables.", _REPIN)
    return [_pin(entry, f"{name}, proof {number}") for number, entry in enumerate(entries, 1)]


def _pin(entry: Any, where: str) -> Pin:
    try:
        pin = Pin(**entry)
    except TypeError as error:
        raise VerifygateError(f"{where}: {str(error).removeprefix('Pin.__init__() ')}.", _REPIN) from error
    texts = (pin.test, pin.kind, pin.counter, pin.python, pin.machine, pin.reason)
    if not all(isinstance(text, str) for text in texts) or not isinstance(pin.counters, dict):
        raise VerifygateError(f"{where}: `counters` must be a table, and the names and reason text.", _REPIN)
    for number in (pin.ordinal, pin.pace, *pin.counters.values()):
        if type(number) not in (int, float) or not 0 <= number < math.inf:
            raise VerifygateError(f"{where}: {number!r} is not a count.", _REPIN)
    return pin
