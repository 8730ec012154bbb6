"""An append-only file of JSON lines, each bound by digest to the one before it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from verifygate.errors import ExitCode, VerifygateError
from verifygate.files import read_text, state_folder, write_atomic

EVIDENCE = "ledgers/evidence.jsonl"
VERSION = 1
MAX_CHAIN_BYTES = 64 << 20

_T = TypeVar("_T")


@dataclass(frozen=True)
class Entry:
    """`previous` is the digest of the entry before. After a merge it names the last entry of each branch."""

    version: int
    kind: str
    time: str
    previous: tuple[str, ...]
    body: dict[str, Any]
    digest: str

    def read(self, shape: type[_T]) -> _T:
        try:
            return msgspec.convert(self.body, shape)
        except msgspec.ValidationError as error:
            raise VerifygateError(
                f"The {self.kind} entry {self.digest[:12]} cannot be read: {error}.", "Restore the file from git."
            ) from error


@dataclass(frozen=True)
class Chain:
    entries: tuple[Entry, ...] = ()
    faults: tuple[str, ...] = ()

    @property
    def tips(self) -> tuple[str, ...]:
        followed = {digest for entry in self.entries for digest in entry.previous}
        return tuple(entry.digest for entry in self.entries if entry.digest not in followed)

    def bodies(self, kind: str, shape: type[_T]) -> list[_T]:
        return [entry.read(shape) for entry in self.entries if entry.kind == kind]


def sha256(content: str | bytes) -> str:
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _canonical(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, sort_keys=True, separators=(",", ":"))


def _seal(fields: Mapping[str, Any]) -> str:
    return sha256(_canonical({key: value for key, value in fields.items() if key != "digest"}))


def _once_each(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key would show a reader one value and the digest another."""
    if len(fields := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return fields


def _parse_line(line: str, where: str) -> tuple[Entry, bool] | None:
    try:
        fields = json.loads(line, object_pairs_hook=_once_each)
        sealed = isinstance(fields, dict) and _seal(fields) == fields.get("digest")
        if sealed and isinstance(version := fields.get("version"), int) and version > VERSION:
            raise VerifygateError(
                f"{where} has format version {version}; this release reads {VERSION}.", "Upgrade verifygate."
            )
        return msgspec.convert(fields, Entry), sealed
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None


def parse_chain(text: str, name: str) -> Chain:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    parsed = [(number, _parse_line(line, f"{name}:{number}")) for number, line in lines]
    anywhere = {found[0].digest for _, found in parsed if found}
    entries: dict[str, Entry] = {}
    faults = []
    for number, found in parsed:
        if not found:
            faults.append(f"{name}:{number} is not an entry: it was edited, cut short, or left by a merge conflict.")
            continue
        entry, sealed = found
        if not sealed:
            faults.append(f"{name}:{number} was edited: its digest does not match its content.")
        elif entry.digest in entries:
            faults.append(f"{name}:{number} repeats an earlier entry.")
        for digest in entry.previous if sealed else ():
            if digest not in anywhere:
                faults.append(f"{name}:{number} follows the entry {digest[:12]}, which was dropped.")
            elif digest not in entries:
                faults.append(f"{name}:{number} was reordered: it stands before {digest[:12]}, which it follows.")
        entries.setdefault(entry.digest, entry)
    return Chain(tuple(entries.values()), tuple(faults))


def _text(path: Path) -> str:
    return read_text(path, MAX_CHAIN_BYTES) if path.exists() else ""


def entries_of(root: Path, *kinds: str) -> Chain:
    """A quick look that proves nothing: other entries are not even parsed."""
    lines = (line for line in _text(root / EVIDENCE).split("\n") if any(f'"{kind}"' in line for kind in kinds))
    return Chain(parse_chain("\n".join(lines), EVIDENCE).entries)


def load_chain(root: Path, name: str = EVIDENCE) -> Chain:
    return parse_chain(_text(root / name), name)


def sound_chain(root: Path, name: str = EVIDENCE) -> Chain:
    """For those who build on the entries: an altered chain is refused."""
    chain = load_chain(root, name)
    if chain.faults:
        raise VerifygateError(
            chain.faults[0],
            "Restore the file from git. After a merge conflict, keep the lines of both sides.",
            exit_code=ExitCode.BLOCKED,
        )
    return chain


def append(root: Path, kind: str, body: Any, name: str = EVIDENCE) -> Entry:
    """`body` is a dataclass."""
    from filelock import FileLock  # slow to import, and every check reads the chain

    with FileLock(state_folder(root) / "chain.lock"):
        entry = Entry(VERSION, kind, now(), sound_chain(root, name).tips, json.loads(json.dumps(asdict(body))), "")
        entry = replace(entry, digest=_seal(asdict(entry)))
        kept = (root / name).read_bytes() if (root / name).exists() else b""
        if kept[:2] in (b"\xff\xfe", b"\xfe\xff"):
            kept = _text(root / name).encode()
        gap = b"\n" if kept and not kept.endswith(b"\n") else b""
        write_atomic(root / name, kept + gap + _canonical(asdict(entry)).encode() + b"\n")
    return entry
