"""From raw captures to PASS, FAIL or INCONCLUSIVE. The runner has no say."""

import html
import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from urllib.parse import unquote, unquote_plus

import msgspec

from verifygate.errors import ExitCode, VerifygateError
from verifygate.files import read_text, write_atomic
from verifygate.model.evidence import Outcome
from verifygate.playbook.book import Playbook

MAX_CAPTURE_BYTES = 64 << 20
_CONDUCT = "run.json"
_EMPTY = (
    "{}.txt is empty, so nothing shows that it was captured, and an absence from it means nothing. "
    "Add a step that puts something there, and a check that it must appear."
)


class Grade(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INCONCLUSIVE = "INCONCLUSIVE"

    @property
    def exit_code(self) -> ExitCode:
        return {Grade.PASS: ExitCode.PASS, Grade.FAIL: ExitCode.BLOCKED}.get(self, ExitCode.INCONCLUSIVE)

    @property
    def outcome(self) -> Outcome:
        return {Grade.PASS: Outcome.PASSED, Grade.FAIL: Outcome.FAILED}.get(self, Outcome.ERROR)


@dataclass(frozen=True)
class Conduct:
    """How a run went, kept beside its captures. Each field is empty, or says what went wrong."""

    dirty: str = ""
    unfinished: str = ""
    version: int = 1


@dataclass(frozen=True)
class Grading:
    """`markers` are those whose check broke."""

    grade: Grade
    markers: tuple[str, ...]
    reasons: tuple[str, ...]


def _readings(text: str) -> list[str]:
    """A sink may hold a marker as JSON, HTML or a URL spells it."""
    unescaped = re.sub(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/])+', lambda found: json.loads(f'"{found[0]}"'), text)
    forms = {text, unescaped, html.unescape(text), unquote(text), unquote_plus(text)}
    return [unicodedata.normalize("NFC", form) for form in forms]


def grade(book: Playbook, captures: Mapping[str, str], conduct: Conduct) -> Grading:
    if conduct.dirty:
        return Grading(Grade.INCONCLUSIVE, (), (f"The start was dirty: {conduct.dirty}",))
    readings = {sink: _readings(text) for sink, text in captures.items()}
    broken: list[tuple[str, str]] = []
    for check in book.checks:
        marker = unicodedata.normalize("NFC", check.marker)
        # A leak is a leak in any letter case. An absence means nothing if the run stopped early.
        for sink in check.must_not:
            if any(marker.casefold() in text.casefold() for text in readings.get(sink, ())):
                broken.append((check.marker, f'"{check.marker}" appears in {sink}, where it must not.'))
        for sink in () if conduct.unfinished else check.must:
            if sink in readings and not any(marker in text for text in readings[sink]):
                broken.append((check.marker, f'"{check.marker}" is absent from {sink}, where it must appear.'))
    gaps = [f"The run did not finish: {conduct.unfinished}"] if conduct.unfinished else []
    gaps += [f"There is no capture {sink}.txt." for sink in book.sinks if sink not in captures]
    silent = (sink for sink, text in captures.items() if not re.search(r"\w", text))
    gaps += [_EMPTY.format(sink) for sink in silent if not any(sink in check.must for check in book.checks)]
    verdict = Grade.FAIL if broken else Grade.INCONCLUSIVE if gaps else Grade.PASS
    return Grading(verdict, tuple(dict.fromkeys(m for m, _ in broken)), (*(why for _, why in broken), *gaps))


def save_conduct(folder: Path, conduct: Conduct) -> None:
    write_atomic(folder / _CONDUCT, json.dumps(vars(conduct)))


def _conduct(folder: Path) -> Conduct:
    if not (folder / _CONDUCT).exists():
        return Conduct()
    try:
        conduct = msgspec.convert(json.loads(read_text(folder / _CONDUCT)), Conduct)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return Conduct(unfinished=f"{_CONDUCT} cannot be read.")
    if conduct.version > Conduct.version:
        raise VerifygateError(f"{folder / _CONDUCT} was written by a newer release.", "Upgrade verifygate.")
    return conduct


def grade_folder(book: Playbook, folder: Path) -> Grading:
    if not folder.is_dir():
        return Grading(Grade.INCONCLUSIVE, (), (f"There is no folder of captures {folder}.",))
    files = sorted(path for path in folder.iterdir() if path.is_file())
    captures = {}
    for sink in book.sinks:
        texts = [_read_capture(path) for path in files if path.name.casefold() == f"{sink}.txt".casefold()]
        if texts:
            captures[sink] = "\n".join(texts)
    return grade(book, captures, _conduct(folder))


def _read_capture(path: Path) -> str:
    """Captures are raw: a log with one broken byte is still evidence."""
    if path.stat().st_size > MAX_CAPTURE_BYTES:
        raise VerifygateError(f"{path} is larger than {MAX_CAPTURE_BYTES >> 20} MiB.", "Capture this run's part only.")
    data = path.read_bytes()
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
