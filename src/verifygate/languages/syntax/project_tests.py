"""A project's tests: the cases that its tool reported, and where each is written."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from verifygate.files import reader
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.edited_tests import EditedTest, edited_tests
from verifygate.languages.syntax.grammar import Declared
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.languages.syntax.source_readers import readers_in
from verifygate.languages.syntax.tool_run import ToolCase, ToolRun
from verifygate.model.evidence import Outcome


@dataclass(frozen=True)
class ProjectTests:
    """`root` holds the working tree, and `files` are the project's changed ones."""

    root: Path
    files: list[Changed]
    baseline: ToolRun

    @property
    def by_id(self) -> Mapping[str, ToolCase]:
        return self.baseline.by_id

    @cached_property
    def _sources(self) -> dict[str, SyntaxFile]:
        return {changed.new.path: changed.new for changed in self.files}

    def source(self, path: str) -> SyntaxFile:
        """Any file of the working tree, in this stack's language."""
        if path not in self._sources:
            self._sources[path] = SyntaxFile(path, reader(self.root)(path) or b"", self.files[0].new.grammar)
        return self._sources[path]

    @cached_property
    def passing(self) -> list[ToolCase]:
        return [case for case in self.baseline.by_id.values() if case.outcome is Outcome.PASSED]

    @cached_property
    def edited(self) -> dict[EditedTest, list[ToolCase]]:
        """Each new or changed test, and the cases that it gave rise to."""
        found: dict[EditedTest, list[ToolCase]] = {test: [] for test in edited_tests(self.files)}
        sources = {changed.new.path: changed.new for changed in self.files}
        by_place = {(test.source.path, test.declared.start): cases for test, cases in found.items()}
        for case in self.baseline.by_id.values():
            if case.path in sources and (declared := declaration_of(sources[case.path], case)):
                by_place.get((case.path, declared.start), []).append(case)
        return found

    def reading_source(self, folder: str) -> set[str]:
        """The cases that read the text of changed code. `folder` is the project's."""
        changed = {one.new.path for one in self.files if one.product_differs}
        names, read = [posixpath.basename(path).encode() for path in changed], reader(self.root)
        contents = ((path, read(path) or b"") for path in {case.path for case in self.by_id.values()})
        suspects = (path for path, content in contents if any(name in content for name in names))
        readers = {path: list(readers_in(self.source(path), folder, changed)) for path in suspects}
        return {
            case.id
            for case in self.by_id.values()
            if readers.get(case.path) and declaration_of(self.source(case.path), case) in readers[case.path]
        }


def declaration_of(source: SyntaxFile, case: ToolCase) -> Declared | None:
    here = [test for test in source.tests if case.line in source.lines_of(test.node)]
    exact = [test for test in source.tests if test.parts == case.parts[: len(test.parts)]]
    alike = [test for test in source.tests if test.pattern and re.fullmatch(f"{test.pattern}(?: > .*)?", case.name)]
    return next(iter([test for test in exact if test in here] or exact or here or alike), None)
