"""The changed files of a Python project, read and sorted by role."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verifygate.languages.base import Request
from verifygate.languages.paths import MIGRATION, PYTEST_SETTINGS
from verifygate.languages.python.runner.interpreter import Interpreter, run_script
from verifygate.languages.python.source.changed_code import ChangedCode, compare
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import MAX_DEPTH, Parser, Source, TooDeep, Unreadable, tree_from_json
from verifygate.languages.python.source.migrations import Migration, changed_migration
from verifygate.model.change import FileChange
from verifygate.model.evidence import Failure, Gap, Unmutated


@dataclass
class Reading:
    codes: list[ChangedCode] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    unmutated: list[Unmutated] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    migrations: list[Migration] = field(default_factory=list)


class Reader:
    """`old` and `new` parse with our own interpreter, and with the project's where that one is newer.

    `files` are the change's, less those that are the business of projects `elsewhere`.
    """

    def __init__(self, request: Request, interpreter: Interpreter, elsewhere: Collection[str] = ()) -> None:
        self.files = [file for file in request.change.files if file.path not in elsewhere]
        self._change, self._roles = request.change, request.roles
        self.newer = _parser(interpreter, request.change.root)
        self.old, self.new = Codebase.both_sides(request.change, request.lab.master, request.settings, self.newer)
        self.old.python = self.new.python = interpreter.version

    @property
    def test_files(self) -> list[FileChange]:
        """The change's tests, fixtures and data."""
        return [file for file in self.files if file.regular and self._roles.is_test(file.path)]

    def tests_before(self) -> dict[str, Source | None]:
        """The parent's version of each changed Python test file, under today's name and, if it moved, its old one."""
        python = [file for file in self.test_files if file.path.endswith(".py")]
        return {
            path: self.old.module(f.old_path) if f.old is not None else None
            for f in python
            for path in (f.old_path, f.path)
        }

    def parent(self, with_new_tests: bool, data: Collection[FileChange] = ()) -> dict[str, bytes | None]:
        """The edits that turn a snapshot into the parent, with or without the change's tests and their `data`."""
        edits: dict[str, bytes | None] = {}
        for file in self._change.with_submodules:
            if file.regular and not (with_new_tests and (file in data or self._goes_with_the_tests(file))):
                edits.setdefault(file.path, None)
                if file.old is not None:
                    edits[file.old_path] = file.old
        return edits

    def _goes_with_the_tests(self, file: FileChange) -> bool:
        if self._roles.is_test(file.path) or file.path.rpartition("/")[2] in PYTEST_SETTINGS:
            return True
        return file.old is None and not file.path.endswith(".py") and not self._roles.is_package_data(file.path)

    def read(self, files: Sequence[FileChange]) -> Reading:
        reading = Reading()
        versions = []
        for file in files:
            if self._roles.is_test(file.path):
                continue
            before = None if file.old is None else self.old.module(file.old_path)
            why = self._roles.why_not_judged(file.path) or ("" if file.regular else "a link")
            if why == MIGRATION:
                reading.migrations += filter(None, [changed_migration(before, self.new.module(file.path))])
            if why := why or self._why_unreadable(file, before, reading):
                if lines := file.changed_lines:
                    reading.unmutated.append(Unmutated(file.path, min(lines), max(lines), why))
            else:
                versions.append((file, before, self.new.module(file.path)))
        reading.codes = compare(versions)
        return reading

    def _why_unreadable(self, file: FileChange, before: Source | None, reading: Reading) -> str:
        now = self.new.parsed(file.path)
        if isinstance(now, TooDeep) or (isinstance(now, Source) and now.is_too_deep):
            cause = f"{file.path} was not read: its code is nested more than {MAX_DEPTH} deep."
            remedy = (
                "Each `elif` and each operator of a chain is a level. Flatten it, or list the file under `exclude`."
            )
            reading.gaps += [Gap(item, cause, remedy) for item in ("ledger", "mutation")]
            return "nested too deeply"
        if not isinstance(now, Unreadable):
            return ""
        if file.old is None or before:  # else a template, which never parsed
            reading.failures.append(Failure(file.path, file.path, now.line, f"It does not parse: {now}"))
        return "does not parse"


def _parser(interpreter: Interpreter, root: Path) -> Parser:
    def parse(text: str) -> Any:
        answer = json.loads(
            run_script(interpreter.executable, "syntax.py", text.encode("utf-8", "surrogatepass"), root)
        )
        if "error" in answer:
            raise SyntaxError(answer["error"], ("", answer["line"], 0, ""))
        return tree_from_json(answer)

    return parse
