"""Recorded reasons: one small TOML file each under `ledgers/waivers/`, so that branches never conflict."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import parse_toml, read_text, write_atomic
from verifygate.model.evidence import Finding, Mutant, Row

FOLDER = "ledgers/waivers"
EXPLAIN = "`verifygate waive ID --as explained --reason TEXT`"
VERSION = 1
SAY_WHY = "Say why, in a few words that a reviewer can check."
_FILLER = re.compile(
    r"a|any|asdf|bar|baz|because|dummy|fine|fixme|foo|here|ignore|ipsum|is|it|just|lorem|na|need(ed)?|no(ne|t)?|ok"
    r"|placeholder|reason|see|skip|so(me)?|tbd|test(ing)?|text|the|this|todo|waive[dr]?|whatever|wip|wont"
    r"|(?P<sign>[a-z0-9])(?P=sign)*"
)
# A word, or one sign of a script that is written without spaces.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")


class WaiverKind(StrEnum):
    WONT_TEST = "wont-test"
    NEEDS_INFRA = "needs-infra"
    EQUIVALENT = "equivalent"
    EXPLAINED = "explained"


@dataclass(frozen=True)
class Waiver:
    """It holds while its subject keeps its `digest` or its `own_digest`. `path`, `unit` and `subject` say which."""

    id: str
    kind: WaiverKind
    reason: str
    digest: str
    path: str = ""
    unit: str = ""
    subject: str = ""
    file: str = ""
    own_digest: str = field(default="", repr=False)  # the evidence chain has digests of the repr

    def excuses(self, subject: Row | Mutant | Finding) -> bool:
        return self.digest == subject.digest or (bool(self.own_digest) and self.own_digest == _own_digest(subject))


def _own_digest(subject: Row | Mutant | Finding) -> str:
    return "" if isinstance(subject, Row) else subject.own_digest


def is_a_reason(text: str) -> bool:
    """Two different words, of which one is more than a letter or a placeholder."""
    words = set(_WORD.findall(re.sub("['\u2019]", "", text.lower())))
    return len(words) > 1 and not all(map(_FILLER.fullmatch, words))


def parse_waiver(text: str, file: str) -> Waiver:
    table = {key.lower(): value for key, value in parse_toml(text, file).items()}
    again = "Delete the file and record it again with `verifygate waive`."
    version = table.get("version")
    if isinstance(version, int) and version > VERSION:
        raise VerifygateError(
            f"{file} has format version {version}; this release reads {VERSION}.", "Upgrade verifygate."
        )
    keys = ("id", "as", "reason", "digest", "own_digest", "path", "unit", "subject")
    values = {key: table.get(key, "") for key in keys}
    for key, value in values.items():
        if not isinstance(value, str) or (key in ("id", "as", "reason") and not value.strip()):
            raise VerifygateError(f"{file} needs `{key}`, as text.", again)
    if version != VERSION:
        raise VerifygateError(f"{file} needs `version = {VERSION}`.", again)
    kind = values.pop("as").strip().lower()
    if kind not in set(WaiverKind):
        raise VerifygateError(f"{file} has `as = {kind!r}`.", f"Use one of: {', '.join(WaiverKind)}.")
    cleaned = {
        key: value.strip().lower() if key in ("id", "digest", "own_digest") else value.strip()
        for key, value in values.items()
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
        ("own_digest", waiver.own_digest),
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
    return Waiver(subject.id, kind, reason, subject.digest, subject.path, unit, what, own_digest=_own_digest(subject))


def waivers_for(subjects: Sequence[Row | Mutant | Finding], kind: WaiverKind, reason: str) -> list[Waiver]:
    """A row that tests run needs no waiver once its mutants are equivalent."""
    if kind is WaiverKind.EQUIVALENT and any(isinstance(subject, Mutant) for subject in subjects):
        subjects = [subject for subject in subjects if not (isinstance(subject, Row) and subject.tests)]
    return [waiver_for(subject, kind, reason) for subject in subjects]
