"""Choosing the mode, and the work that a stage asks for."""

import json
import re
from collections.abc import Iterator, Mapping

from verifygate.files import reader
from verifygate.languages.paths import MIGRATION, Roles
from verifygate.languages.python.runner.workspace import PROBE_PACKAGE
from verifygate.languages.suffixes import language_of
from verifygate.model.change import Change, FileChange
from verifygate.model.items import deferred
from verifygate.model.options import Mode, Options
from verifygate.settings import Settings, matcher

_DEFINITION = re.compile(r"(\s*)(?:\w+(?:\(\w+\))? )*?(?:def|class|fn|function|func(?: \([^)]*\))?) +(\w+)")


def choose_mode(change: Change, options: Options, settings: Settings) -> Mode:
    if options.mode:
        return options.mode
    wanted = [f" {_words(word)} " for word in settings.hardening_words]
    excluded, roles = matcher(settings.exclude), Roles(change.paths, reader(change.root), settings, change.files)
    for file in change.files:
        is_code = file.path.endswith((".py", ".sql")) or language_of(file)
        if (
            is_code
            and file.hunks
            and file.new is not None
            and not excluded(file.path)
            and _is_shipped(roles, file.path)
        ):
            names = f" {' / '.join(map(_words, (file.path, *_changed_definitions(file))))} "
            if any(word in names for word in wanted):
                return Mode.HARDENING
    return Mode.CHANGE_SET


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name.replace("OAuth", "Oauth"))).lower()


def _is_shipped(roles: Roles, path: str) -> bool:
    """A migration gets no mutants, and is as risky as any code."""
    return not roles.is_test(path) and roles.why_not_judged(path) in ("", MIGRATION)


def _changed_definitions(file: FileChange) -> Iterator[str]:
    """The functions and classes around each changed line, by indentation, which serves every language."""
    changed = file.changed_lines | {hunk.new.start - 1 for hunk in file.hunks if not hunk.new}
    around: list[tuple[int, str]] = []
    for number, line in enumerate((file.new or b"").decode(errors="replace").split("\n"), 1):
        code = line.strip()
        if code and not code.startswith((")", "#", "//")):
            indent = len(line) - len(line.lstrip())
            while around and around[-1][0] >= indent:
                around.pop()
            if definition := _DEFINITION.match(line[:300]):
                around.append((indent, definition[2]))
            if number in changed:
                yield from (name for _, name in around)


def stage_environment(change: Change, options: Options, environment: Mapping[str, str]) -> dict[str, str]:
    """What makes `probe/staging.py` skip the tests and proofs of later stages."""
    if not (later := deferred(options.stage)):
        return {}
    plugins = ",".join(filter(None, (environment.get("PYTEST_PLUGINS"), f"{PROBE_PACKAGE}.staging")))
    roles = Roles(change.paths, reader(change.root))
    touched = [file.path for file in change.files if file.path.endswith(".py") and not roles.is_product(file.path)]
    return {"PYTEST_PLUGINS": plugins, "VERIFYGATE_LATER": json.dumps([later, touched[:1000]])}
