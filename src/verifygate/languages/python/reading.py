"""The changed files of a Python project, read and sorted by role."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verifygate.languages.python.roles import PYTEST_SETTINGS, Roles
from verifygate.languages.python.runner.interpreter import Interpreter, run_script
from verifygate.languages.python.source.changed_code import ChangedCode, compare
from verifygate.languages.python.source.file import Parser, Source, Unreadable, read_source, tree_from_json
from verifygate.model.change import Change, FileChange
from verifygate.model.evidence import Failure, Gap, Unmutated


@dataclass
class Reading:
    codes: list[ChangedCode] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    unmutated: list[Unmutated] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


class Reader:
    """Parses with our own interpreter, and with the project's where that one is newer."""

    def __init__(self, change: Change, interpreter: Interpreter, roles: Roles) -> None:
        self._change, self._roles = change, roles
        self._newer = _parser(interpreter, change.root)
        self._changed = {file.path: file for file in change.files}
        self._sources: dict[tuple[str, bytes], Source | None] = {}

    def source(self, path: str, content: bytes | None) -> Source | None:
        """None for a file that is absent or does not parse."""
        if content is None:
            return None
        if (path, content) not in self._sources:
            try:
                self._sources[path, content] = read_source(path, content, self._newer)
            except (Unreadable, RecursionError):
                self._sources[path, content] = None
        return self._sources[path, content]

    def content(self, path: str) -> bytes | None:
        if path in self._changed:
            return self._changed[path].new
        file = self._change.root / path
        return file.read_bytes() if file.is_file() else None

    def now(self, path: str) -> Source | None:
        return self.source(path, self.content(path))

    @property
    def test_files(self) -> list[FileChange]:
        """The change's tests, fixtures and data."""
        return [file for file in self._change.files if file.regular and self._roles.is_test(file.path)]

    def tests_before(self) -> dict[str, Source | None]:
        """The parent's version of each changed Python test file, under today's name and, if it moved, its old one."""
        python = [file for file in self.test_files if file.path.endswith(".py")]
        return {path: self.source(f.old_path, f.old) for f in python for path in (f.old_path, f.path)}

    def parent(self, with_new_tests: bool) -> dict[str, bytes | None]:
        """The edits that turn a snapshot into the parent, with or without the change's tests laid over it."""
        edits: dict[str, bytes | None] = {}
        for file in self._change.files:
            if file.regular and not (with_new_tests and self._goes_with_the_tests(file)):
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
            why = self._roles.why_not_judged(file.path)
            if not why and not file.regular:
                why = "a link, or larger than 16 MiB"
            if not why and not self._is_readable(file, reading):
                why = "does not parse"
            if not why:
                versions.append((file, self.source(file.old_path, file.old), self.source(file.path, file.new)))
            elif lines := file.changed_lines:
                reading.unmutated.append(Unmutated(file.path, min(lines), max(lines), why))
        reading.codes = compare(versions)
        return reading

    def _is_readable(self, file: FileChange, reading: Reading) -> bool:
        if file.new is None or self.source(file.path, file.new):
            return True
        try:
            read_source(file.path, file.new, self._newer)
        except RecursionError:
            reading.gaps.append(Gap("ledger", f"{file.path} is nested too deeply to read.", "Split it, or exclude it."))
        except Unreadable as error:
            if file.old is None or self.source(file.old_path, file.old):  # else a template, which never parsed
                reading.failures.append(Failure(file.path, file.path, error.line, f"It does not parse: {error}"))
        return False


def _parser(interpreter: Interpreter, root: Path) -> Parser:
    def parse(text: str) -> Any:
        answer = json.loads(
            run_script(interpreter.executable, "syntax.py", text.encode("utf-8", "surrogatepass"), root)
        )
        if "error" in answer:
            raise SyntaxError(answer["error"], ("", answer["line"], 0, ""))
        return tree_from_json(answer)

    return parse
