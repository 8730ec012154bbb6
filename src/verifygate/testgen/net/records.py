"""What is remembered between runs: tiers that a person overrode, and what earlier attempts to pin found out."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from verifygate.errors import VerifygateError
from verifygate.files import parse_toml, read_text, state_folder, write_atomic
from verifygate.testgen.net.model import Tier, Unit
from verifygate.testgen.search.groups import parse_groups

TIERS = "ledgers/net-tiers.toml"
ATTEMPTS = ".verifygate/net.json"
VERSION = 1


@dataclass(frozen=True)
class Override:
    id: str
    tier: Tier
    reason: str
    allow: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attempt:
    """It holds for as long as the unit's code has this digest."""

    digest: str
    tier: Tier
    reason: str
    groups: tuple[str, ...] = ()
    seam: str = ""


def _check_version(table: Any, name: str) -> None:
    version = table.get("version") if isinstance(table, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise VerifygateError(
            f"{name} has format version {version}; this release reads {VERSION}.", "Upgrade verifygate."
        )
    if version != VERSION:
        raise VerifygateError(f"{name} needs `version = {VERSION}`.", "Add that line, or delete the file.")


def _lowered(table: Any) -> Any:
    return {key.lower(): value for key, value in table.items()} if isinstance(table, dict) else table


def check_override(override: Override) -> Override:
    allow = parse_groups(override.allow)
    if not override.reason.strip():
        raise VerifygateError(
            f"The tier of {override.id} is overridden with no reason.", "Say why the ranking is wrong."
        )
    if (override.tier is Tier.BOUNDARY) != bool(allow):
        raise VerifygateError(
            f"{override.id}: tier 2, and no other, names the groups that it allows.", "Correct the tier or the groups."
        )
    return Override(override.id.strip(), override.tier, override.reason.strip(), allow)


def load_overrides(root: Path) -> dict[str, Override]:
    """Of several entries for one unit, the last."""
    if not (root / TIERS).exists():
        return {}
    table = _lowered(parse_toml(read_text(root / TIERS), TIERS))
    _check_version(table, TIERS)
    entries = table.get("unit", [])
    try:
        found = msgspec.convert([*map(_lowered, entries)] if isinstance(entries, list) else entries, list[Override])
    except msgspec.ValidationError as error:
        raise VerifygateError(f"An entry in {TIERS} is wrong: {error}.", "Each needs id, tier and reason.") from error
    return {override.id: override for override in map(check_override, found)}


def save_override(root: Path, override: Override) -> None:
    def quoted(value: object) -> str:
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "?")

    load_overrides(root)
    old = read_text(root / TIERS).rstrip("\n") if (root / TIERS).exists() else f"version = {VERSION}"
    entry = {"id": override.id, "tier": int(override.tier), "allow": override.allow, "reason": override.reason}
    lines = "".join(f"{key} = {quoted(value)}\n" for key, value in entry.items() if value)
    write_atomic(root / TIERS, f"{old}\n\n[[unit]]\n{lines}".encode(errors="replace"))
    attempts = load_attempts(root)
    if attempts.pop(override.id, None):
        save_attempts(root, attempts)


def load_attempts(root: Path) -> dict[str, Attempt]:
    """They can be found out again, so a damaged file counts as empty."""
    try:
        table = msgspec.json.decode((root / ATTEMPTS).read_bytes(), type=dict[str, Any])
        _check_version(table, ATTEMPTS)
        return msgspec.convert(table.get("units"), dict[str, Attempt])
    except (FileNotFoundError, msgspec.MsgspecError):
        return {}


def note_attempts(root: Path, failed: Sequence[Unit]) -> None:
    if failed:
        attempts = {unit.id: Attempt(unit.digest, unit.tier, unit.reason, unit.groups, unit.seam) for unit in failed}
        save_attempts(root, load_attempts(root) | attempts)


def save_attempts(root: Path, attempts: Mapping[str, Attempt]) -> None:
    state_folder(root)
    write_atomic(root / ATTEMPTS, json.dumps({"version": VERSION, "units": msgspec.to_builtins(attempts)}, indent=1))
