"""Ways in which a change can lower the bar that it is judged by."""

import re
from collections.abc import Callable, Iterator, Sequence

from verifygate.files import decode_text
from verifygate.ledger.waivers import EXPLAIN, FOLDER, is_a_reason, parse_waiver
from verifygate.model.change import FileChange
from verifygate.model.evidence import Finding
from verifygate.model.ids import digest, make_id
from verifygate.model.quality import AddedWaiver
from verifygate.proofs import baselines
from verifygate.proofs.baselines import Pin
from verifygate.settings import Settings

_LOOSER_WITH_MORE = ("exclude", "advisory", "boundaries")
_LOOSER_WITH_LESS = ("include", "hardening_words", "hot", "golden", "specs")
_LOOSER_WHEN_LOWER = ("branch_target", "negative_target", "thorough")
_SELECTS = re.compile(r"-[km]|--(deselect|ignore|lf|last-failed)|[^-].*(\.py|::|/)|tests?$")
_COVERAGE_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", ".coveragerc", "pytest.ini")
_FAIL_UNDER = re.compile(rb"^[^#\n]*fail[-_]under[ =:\"']+(\d+(?:\.\d+)?)", re.MULTILINE)


def _finding(subject: str, path: str, line: int, message: str, reason: str = "") -> Finding:
    remedy = (
        f"Undo that. Or say why the bar may drop, in a commit that an approver signs or that lands first: {EXPLAIN}."
    )
    identity = make_id("f", "gate-loosened", subject)
    return Finding(identity, "gate-loosened", subject, path, line, message, remedy, digest(message), reason=reason)


def of_settings(old: Settings, new: Settings, files: Sequence[FileChange]) -> Iterator[Finding]:
    homes = [file for name in ("verifygate.toml", "pyproject.toml") for file in files if file.path == name]
    for name, how in _differences(old, new) if homes else ():
        key = name.replace("_", "-")
        lines = (homes[0].new or b"").decode(errors="replace").replace("_", "-").split("\n")
        mentions = [number for number, text in enumerate(lines, 1) if text.lstrip().startswith(key)]
        line = next((number for number in mentions if number in homes[0].changed_lines), max(mentions, default=1))
        message = f"The setting `{key}` {how}. The base's settings judged this change; these would judge the next."
        yield _finding(f"{homes[0].path}: {key}", homes[0].path, line, message)


def _differences(old: Settings, new: Settings) -> Iterator[tuple[str, str]]:
    def only_in(one: Settings, other: Settings, name: str) -> list[str]:
        return [value for value in getattr(one, name) if value not in getattr(other, name)]

    for name in (*_LOOSER_WITH_MORE, *_LOOSER_WITH_LESS):
        # A pattern that starts with `!` works the other way round.
        more = name in _LOOSER_WITH_MORE
        gains = [value for value in only_in(new, old, name) if value.startswith("!") != more]
        losses = [value for value in only_in(old, new, name) if value.startswith("!") == more]
        if gains or losses:
            parts = (f"{verb} {', '.join(values)}" for verb, values in (("gains", gains), ("loses", losses)) if values)
            yield name, " and ".join(parts)
    for name in _LOOSER_WHEN_LOWER:
        if getattr(new, name) < getattr(old, name):
            yield name, f"drops from {getattr(old, name)} to {getattr(new, name)}".lower()
    has_policy = bool(old.approvers) or old.self_waive is not None
    if has_policy and (only_in(new, old, "approvers") or (old.approvers and not new.approvers)):
        yield "approvers", f"becomes {', '.join(new.approvers) or 'empty'}"
    if granted := [
        kind for kind in new.self_granted if kind not in old.self_granted and new.self_waive != old.self_waive
    ]:
        yield "self_waive", f"now lets a change grant itself {', '.join(granted)}"
    if old.test_name_pattern not in ("", new.test_name_pattern):
        yield "test_name_pattern", "changes"
    if old.test_command not in ("", new.test_command):
        yield "test_command", "changes"
    if old.rules not in ("", new.rules):
        yield "rules", "changes"
    if new.pytest_args != old.pytest_args and any(map(_SELECTS.match, new.pytest_args)):
        yield "pytest_args", f"now selects tests with {' '.join(new.pytest_args)}"


def of_coverage(files: Sequence[FileChange]) -> Iterator[Finding]:
    def floor(content: bytes | None) -> float:
        return max(map(float, _FAIL_UNDER.findall(content or b"")), default=0.0)

    configs = [file for file in files if file.path in _COVERAGE_FILES]
    after = max((floor(file.new) for file in configs), default=0.0)  # it may have moved to another file
    for file in configs:
        if floor(file.old) > after:
            message = f"The coverage threshold drops from {floor(file.old):g} to {after:g}."
            yield _finding(f"{file.path}: fail-under", file.path, min(file.changed_lines, default=1), message)


def pins_in(files: Sequence[FileChange]) -> tuple[list[Pin], list[Pin]]:
    """The parent's and today's pins, in the files that changed."""

    def pins(path: str, content: bytes | None) -> list[Pin]:
        return baselines.parse(decode_text(content, path), path) if content and baselines.is_baseline(path) else []

    old = [pin for file in files for pin in pins(file.old_path, file.old)]
    return old, [pin for file in files for pin in pins(file.path, file.new)]


def of_baselines(files: Sequence[FileChange], lives: Callable[[Pin], bool]) -> Iterator[Finding]:
    """`lives` says whether a pin's proof still exists. A loosening that brings its own new reason is explained."""
    old, new = pins_in(files)
    today = {pin.key: pin for pin in new}
    known = {pin.key for pin in old}
    for pin in old:
        # A renamed test takes its pin along.
        heirs = [other for other in new if other.key not in known and other.key[1:] == pin.key[1:]]
        heir = today.get(pin.key) or (min(heirs, key=lambda h: len(h.above(pin))) if heirs and not lives(pin) else None)
        subject, path = f"{pin.test} ({pin.kind} {pin.ordinal}, {pin.python})", baselines.file_for((heir or pin).test)
        if heir is None and lives(pin):
            yield _finding(subject, path, 1, "Its baseline was removed while the proof lives on.")
        elif heir and (heir.above(pin) or pin.counters.keys() - heir.counters.keys()):
            message = f"Its baseline was loosened ({heir.rises(pin) or 'it is now measured at other sizes'})."
            is_explained = heir.reason != pin.reason and is_a_reason(heir.reason)
            yield _finding(subject, path, 1, message, heir.reason.strip() if is_explained else "")


def added_waivers(files: Sequence[FileChange]) -> Iterator[AddedWaiver]:
    for file in files:
        if (
            file.new
            and file.new != file.old
            and file.path.startswith(f"{FOLDER}/")
            and file.path.lower().endswith(".toml")
        ):
            waiver = parse_waiver(decode_text(file.new, file.path), file.path)
            subject = waiver.subject or waiver.unit or waiver.path
            yield AddedWaiver(waiver.id, waiver.kind.value, subject, waiver.reason, file.path)
