"""Recorded reasons: one small TOML file each under `ledgers/waivers/`, so that branches never conflict."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import parse_toml, read_text, write_atomic
from verifygate.model.evidence import Finding, Mutant, Row

FOLDER = "ledgers/waivers"
EXPLAIN = "`verifygate waive ID --as explained --reason TEXT`"
VERSION = 1


class WaiverKind(StrEnum):
    WONT_TEST = "wont-test"
    NEEDS_INFRA = "needs-infra"
    EQUIVALENT = "equivalent"
    EXPLAINED = "explained"


@dataclass(frozen=True)
class Waiver:
    """`digest` is of the code that the reason was given for. `path`, `unit` and `subject` tell a reader which."""

    id: str
    kind: WaiverKind
    reason: str
    digest: str
    path: str = ""
    unit: str = ""
    subject: str = ""
    file: str = ""


def parse_waiver(text: str, file: str) -> Waiver:
    table = {key.lower(): value for key, value in parse_toml(text, file).items()}
    again = "Delete the file and record it again with `verifygate waive`."
    version = table.get("version")
    if isinstance(version, int) and version > VERSION:
        raise VerifygateError(
            f"{file} has format version {version}; this release reads {VERSION}.", "Upgrade verifygate."
        )
    values = {key: table.get(key, "") for key in ("id", "as", "reason", "digest", "path", "unit", "subject")}
    for key, value in values.items():
        if not isinstance(value, str) or (key in ("id", "as", "reason") and not value.strip()):
            raise VerifygateError(f"{file} needs `{key}`, as text.", again)
    if version != VERSION:
        raise VerifygateError(f"{file} needs `version = {VERSION}`.", again)
    kind = values.pop("as").strip().lower()
    if kind not in set(WaiverKind):
        raise VerifygateError(f"{file} has `as = {kind!r}`.", f"Use one of: {', '.join(WaiverKind)}.")
    cleaned = {
        key: value.strip().lower() if key in ("id", "digest") else value.strip() for key, value in values.items()
    }
    return Waiver(kind=WaiverKind(kind), file=file, **cleaned)


def load_waivers(root: Path) -> tuple[Waiver, ...]:
    files = sorted(path for path in (root / FOLDER).glob("*") if path.suffix.lower() == ".toml")
    return tuple(parse_waiver(read_text(path), f"{FOLDER}/{path.name}") for path in files)


def save_waiver(root: Path, waiver: Waiver) -> Path:
    import tomlkit

    entries: Iterable[tuple[str, str]] = (
        *(("id", waiver.id), ("as", waiver.kind.value), ("reason", waiver.reason)),
        *(("path", waiver.path), ("unit", waiver.unit), ("subject", waiver.subject), ("digest", waiver.digest)),
    )
    # TOML 1.0, which tomllib reads, has neither the \e escape nor lone surrogates.
    table = {key: value.replace("\x1b", "?").encode(errors="replace").decode() for key, value in entries if value}
    path = root / FOLDER / f"{waiver.id}.toml"
    write_atomic(path, tomlkit.dumps({"version": VERSION, **table}))
    return path


def waiver_for(subject: Row | Mutant | Finding, kind: WaiverKind, reason: str) -> Waiver:
    if kind is WaiverKind.EQUIVALENT and not isinstance(subject, Mutant):
        other = WaiverKind.WONT_TEST if isinstance(subject, Row) else WaiverKind.EXPLAINED
        raise VerifygateError(f"{subject.id} is not a mutant, so it cannot be equivalent.", f"Use --as {other}.")
    if isinstance(subject, Finding):
        unit, what = "", f"{subject.rule}: {subject.subject}"
    elif isinstance(subject, Row):
        unit, what = subject.unit, subject.label
    else:
        unit, what = subject.unit, f"{subject.original.strip()}  ->  {subject.mutated.strip()}"
    return Waiver(subject.id, kind, reason, subject.digest, subject.path, unit, what)
