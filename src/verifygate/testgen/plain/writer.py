"""From a source file's functions and some edits of it, to proved tests."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from verifygate.lab.session import Lab
from verifygate.languages import paths
from verifygate.languages.dispatch import NO_PROJECT, load
from verifygate.languages.projects import Project, within
from verifygate.languages.suffixes import SUFFIXES
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import ancestors
from verifygate.languages.syntax.source import MAX_BYTES, MAX_DEPTH
from verifygate.model.change import FileChange, Hunk
from verifygate.settings import Settings
from verifygate.testgen.plain.constants import constants_for
from verifygate.testgen.plain.dialect import Callee, Dialect, NotPlain
from verifygate.testgen.plain.search import Edit, Search
from verifygate.testgen.plain.stand import Stand, projects_in

MOST_FILES_READ = 2000


def _dialect_of(stack: str) -> type[Dialect]:
    from verifygate.testgen.plain import go, node, rust

    return next(one for one in (go.GoDialect, node.NodeDialect, rust.RustDialect) if one.stack == stack)


class Writer:
    """Raises `NotPlain` for a file whose functions cannot be called at all."""

    def __init__(self, lab: Lab, settings: Settings, stack: str, path: str, purpose: str) -> None:
        self._lab, self._settings, self._stack, self._grammar = lab, settings, stack, load(stack)[1]
        self._layout, self._path, self._content = projects_in(lab, settings), path, (lab.master / path).read_bytes()
        project = self._layout.project_of(stack, path)
        if not project and stack == "node":  # Node's own runner needs nothing installed
            project = Project(next(iter(self._layout.holders(path, "package.json")), ""), "node:test")
        if not project:
            raise NotPlain(NO_PROJECT[stack][0])
        if len(self._content) > MAX_BYTES or (source := self.as_new(range(0)).new).too_deep():
            raise NotPlain(f"its file is larger than {MAX_BYTES >> 20} MiB, or nested more than {MAX_DEPTH} deep")
        self.source, self.dialect = source, _dialect_of(stack)(source, self._layout, project, purpose)

    def as_new(self, lines: range) -> Changed:
        """The file as if a change had added these lines."""
        file = FileChange(self._path, self._path, None, self._content, (Hunk(range(1, 1), lines),))
        changed = Changed.parse(file, self._grammar)
        return Changed(file, changed.old, self.source) if lines else changed

    @cached_property
    def functions(self) -> list[Node]:
        """Those of the product that are inside no other."""
        source = self.source
        outer = (
            one for one in source.functions if self._grammar.functions.isdisjoint(up.type for up in ancestors(one))
        )
        return [one for one in outer if not source.is_test_code(one.start_byte)]

    @cached_property
    def _others(self) -> list[str]:
        """Tests first, since they call it as it is meant to be."""
        endings, folder = (*SUFFIXES[self._stack], ".md"), self.dialect.project.folder
        own = (path for path in self._layout.paths if within(path, folder) and path.endswith(endings))
        ranked = sorted(own, key=lambda path: (not paths.is_test_code(path), path != self._path, path))
        return [self._layout.read(path)[:MAX_BYTES] for path in ranked[:MOST_FILES_READ] if "CHANGELOG" not in path]

    @contextlib.contextmanager
    def searched(self, callees: Sequence[Callee], edits: Sequence[Edit], inputs: int) -> Iterator[tuple[Stand, Search]]:
        """For callees with one home. Their inputs are of our own making, so no I/O is allowed."""
        constants = {
            one: constants_for(self.source, one.node, one.name.rpartition(".")[2], self._others) for one in callees
        }
        with Stand.open(self._lab, self._settings, self._stack, self.dialect.project, new=callees[0].home) as stand:
            search = Search(stand, self.dialect, constants, inputs)
            search.run(edits)
            yield stand, search
