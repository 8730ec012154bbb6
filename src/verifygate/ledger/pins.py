"""Proofs against their baselines: judging a run, and moving the pins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from verifygate.files import write_atomic
from verifygate.model.proof import Proof
from verifygate.proofs import baselines
from verifygate.proofs.baselines import Pin


def proofs_of(test: str, records: Iterable[Mapping[str, Any]]) -> list[Proof]:
    seen: Counter[str] = Counter()
    found = []
    for record in records:
        seen[record["kind"]] += 1
        said = record["kind"], record["status"], record["message"], record["measurements"]
        found.append(Proof(record.get("test") or test, *said, seen[record["kind"]]))
    return found


def pin_of(proof: Proof) -> Pin | None:
    measured = proof.measurements
    return Pin.of(proof.test, proof.kind, proof.ordinal, measured) if measured.get("counters") else None


def judged(proofs: Sequence[Proof], on_parent: Sequence[Proof], pins: Sequence[Pin]) -> tuple[Proof, ...]:
    """Of two pins with one key, the later counts."""
    pinned = {pin.key: pin for pin in pins}
    elsewhere = {pin.proof for pin in pins}
    before = {pin.key: pin for pin in map(pin_of, on_parent) if pin}

    def judge(proof: Proof) -> Proof:
        today = pin_of(proof)
        if today is None:
            return proof
        pin, parent = pinned.get(today.key), before.get(today.key)
        status, why = baselines.judge(today, proof.measurements, pin, parent)
        if pin is None and not why and today.proof in elsewhere:
            why = f"Its baseline is for another counter or Python, and was not compared. Pin it on {today.python} too."
        beside = {name: dict(other.counters) for name, other in (("parent", parent), ("baseline", pin)) if other}
        return replace(
            proof,
            status=status if proof.status == "pass" else proof.status,
            message=f"{why}\n{proof.message}" if why else proof.message,
            measurements={**proof.measurements, **beside},
        )

    return tuple(map(judge, proofs))


@dataclass
class Repinning:
    """`pins` is what the files should hold; the other fields say how that differs from what they do."""

    pins: list[Pin]
    added: list[Pin] = field(default_factory=list)
    tightened: list[Pin] = field(default_factory=list)
    loosened: list[tuple[Pin, Pin]] = field(default_factory=list)
    dropped: list[Pin] = field(default_factory=list)


def repin(old: Sequence[Pin], measured: Sequence[Pin], reason: str, gone: Iterable[Pin] = ()) -> Repinning:
    dropped = list(gone)
    pins = {pin.key: pin for pin in old if pin not in dropped}
    result = Repinning([], dropped=dropped)
    for today in measured:
        pin = pins.get(today.key)
        # Timings wander, and pinning each lucky run would ratchet them down until an ordinary one failed.
        slack = baselines.TOLERANCE if today.kind == "latency" else 1.0
        if pin is None:
            result.added.append(today)
        elif today.above(pin, slack) or pin.counters.keys() != today.counters.keys():
            today = replace(today, reason=reason)
            result.loosened.append((pin, today))
        elif pin.above(today, slack):
            today = replace(today, reason=pin.reason)
            result.tightened.append(today)
        else:
            continue
        pins[today.key] = today
    result.pins = list(pins.values())
    return result


def save(root: Path, old: Sequence[Pin], new: Sequence[Pin]) -> list[str]:
    """Write the files whose pins differ, and return their names."""
    before, after = _by_file(old), _by_file(new)
    changed = sorted(name for name in {*before, *after} if before[name] != after[name])
    for name in changed:
        if after[name]:
            write_atomic(root / name, _text(after[name]))
        else:
            (root / name).unlink(missing_ok=True)
    return changed


def _by_file(pins: Sequence[Pin]) -> dict[str, list[Pin]]:
    files = defaultdict(list)
    for pin in sorted(pins, key=lambda pin: (*pin.proof, pin.counter, pin.python, pin.machine)):
        files[baselines.file_for(pin.test)].append(pin)
    return files


def _text(pins: Sequence[Pin]) -> str:
    import tomlkit

    def printable(value: Any) -> Any:
        """TOML 1.0, which tomllib reads, has neither the \\e escape nor lone surrogates."""
        return value.replace("\x1b", "?").encode(errors="replace").decode() if isinstance(value, str) else value

    entries = [{key: printable(value) for key, value in asdict(pin).items() if value} for pin in pins]
    body = tomlkit.dumps({"schema": baselines.SCHEMA, "proof": entries})
    return f"# Written by `verifygate pin`. Work above {baselines.TOLERANCE} times these figures fails.\n{body}"
