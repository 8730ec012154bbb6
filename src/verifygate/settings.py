"""The project's settings: `verifygate.toml`, or `[tool.verifygate]` in `pyproject.toml`."""

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import msgspec

from verifygate.errors import VerifygateError
from verifygate.files import MAX_TEXT_BYTES, Read, decode_text, parse_toml, reader
from verifygate.model.items import ITEMS, WAIVER_KINDS
from verifygate.model.options import Isolation

_HARDENING_WORDS = (
    *("auth", "authn", "authz", "oauth", "authenticate", "authentication", "authorize", "authorization", "login"),
    *("payment", "payments", "migration", "migrations", "concurrency", "concurrent", "streaming"),
)


@dataclass(frozen=True)
class Settings:
    """Keys are written with hyphens (`memory-mb`). `exclude` and `include` are patterns as in `.gitignore`."""

    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    advisory: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    memory_mb: int = 2048
    thorough: bool = False
    hardening_words: tuple[str, ...] = _HARDENING_WORDS
    hot: tuple[str, ...] = ()
    golden: tuple[str, ...] = ()
    boundaries: tuple[str, ...] = ()
    specs: tuple[str, ...] = ()
    test_name_pattern: str = ""
    branch_target: int = 80
    negative_target: int = 50
    test_command: str = ""
    self_waive: tuple[str, ...] | None = None
    workers: int | None = None
    isolation: Isolation = Isolation.AUTO
    prepare_command: str = ""
    reset_command: str = ""
    rules: str = ""

    @property
    def self_granted(self) -> tuple[str, ...]:
        """The kinds of waiver that count without an approver's signature."""
        unsaid = () if self.approvers else WAIVER_KINDS
        return unsaid if self.self_waive is None else self.self_waive


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    lines = list(patterns)
    if not lines:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines).match_file


def read_settings(root: Path) -> Settings:
    """Those of a working tree."""
    return load_settings(reader(root, MAX_TEXT_BYTES + 1))


def load_settings(read: Read) -> Settings:
    """`read` gives a file of the repository's root, in the working tree or in a commit."""
    if (own := read("verifygate.toml")) is not None:
        table = _parsed(own, "verifygate.toml")
        return _from_table(_nested(table) if "tool" in table else table, "verifygate.toml")
    if (shared := read("pyproject.toml")) is not None:
        return _from_table(_nested(_parsed(shared, "pyproject.toml")), "[tool.verifygate] of pyproject.toml")
    return Settings()


def _parsed(content: bytes, name: str) -> dict[str, Any]:
    if len(content) > MAX_TEXT_BYTES:
        remedy = "Keep only settings in it. In `exclude`, one pattern can stand for a whole folder."
        raise VerifygateError(f"{name} is larger than {MAX_TEXT_BYTES >> 20} MiB, the limit for settings.", remedy)
    return parse_toml(decode_text(content, name), name)


def _nested(table: dict[str, Any]) -> Any:
    tool = table.get("tool")
    return tool.get("verifygate", {}) if isinstance(tool, dict) else {}


def _from_table(table: Any, where: str) -> Settings:
    if not isinstance(table, dict):
        raise VerifygateError(f"The settings in {where} are not a table.", "Write them as `key = value` lines.")
    known = [field.name.replace("_", "-") for field in fields(Settings)]
    values = {}
    for key, value in table.items():
        name = key.lower().replace("_", "-")
        if name not in known:
            raise VerifygateError(f"Unknown setting `{key}` in {where}.", _suggestion(name, known, "settings"))
        values[name.replace("-", "_")] = value
    if isinstance(isolation := values.get("isolation"), str):
        values["isolation"] = isolation.strip().lower()
        if values["isolation"] not in set(Isolation):
            raise VerifygateError(f"`isolation` in {where} is `{isolation}`.", f"Give one of: {', '.join(Isolation)}.")
    try:
        settings = msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        fault, _, place = str(error).partition(" - at `$.")
        key = re.split(r"\W", place)[0].replace("_", "-")
        raise VerifygateError(f"`{key}` in {where} is wrong: {fault}.", "See docs/settings.md.") from error
    return _validated(settings, where)


def _suggestion(word: str, known: Iterable[str], what: str) -> str:
    close = difflib.get_close_matches(word[:100], known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"The {what} are: {', '.join(known)}."


def _validated(settings: Settings, where: str) -> Settings:
    def names(key: str, given: Iterable[str], known: tuple[str, ...], what: str) -> tuple[str, ...]:
        cleaned = tuple(name.strip().lower().replace("_", "-") for name in given)
        for name in (name for name in cleaned if name not in known):
            raise VerifygateError(
                f"`{key}` in {where} names no {what}: `{name}`.", _suggestion(name, known, f"{what}s")
            )
        return cleaned

    advisory = names("advisory", settings.advisory, ITEMS, "item")
    kinds = settings.self_waive and names("self-waive", settings.self_waive, WAIVER_KINDS, "kind")
    for key, share in (("branch-target", settings.branch_target), ("negative-target", settings.negative_target)):
        if not 0 <= share <= 100:
            raise VerifygateError(f"`{key}` in {where} is {share}.", "Give a percentage from 0 to 100.")
    try:
        re.compile(settings.test_name_pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise VerifygateError(
            f"`test-name-pattern` in {where} is wrong: {error}.", "Give a regular expression."
        ) from error
    if settings.workers is not None and not 1 <= settings.workers <= 512:
        raise VerifygateError(f"`workers` in {where} is {settings.workers}.", "Give a number from 1 to 512.")
    if settings.memory_mb < 64:
        raise VerifygateError(f"`memory-mb` in {where} is {settings.memory_mb}.", "Give at least 64.")
    return replace(settings, advisory=advisory, self_waive=kinds)
