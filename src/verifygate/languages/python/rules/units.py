"""The changed functions, each with its syntax and the passing tests that ran it."""

import ast
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import Function, span
from verifygate.model.change import FileChange
from verifygate.model.evidence import Row, RowKind
from verifygate.model.ids import digest


@dataclass(frozen=True, eq=False)
class ChangedFunction:
    """`before` is the parent's function of that name, if it has one; `lines` are the changed ones within.

    `reached` are the tests that ran it, and `tests` those of them that pass.
    """

    module: Source
    name: str
    node: Function
    before: Function | None
    lines: frozenset[int]
    rows: tuple[Row, ...]
    reached: frozenset[str]
    tests: frozenset[str]

    @property
    def path(self) -> str:
        return self.module.path

    @cached_property
    def digest(self) -> str:
        return digest(ast.unparse(self.node))

    @cached_property
    def changed(self) -> list[ast.expr | ast.stmt]:
        """The nodes of its body that begin on a changed line."""
        nodes = (node for part in self.node.body for node in ast.walk(part))
        return [node for node in nodes if isinstance(node, ast.expr | ast.stmt) and node.lineno in self.lines]


def changed_units(
    old: Codebase,
    new: Codebase,
    files: Sequence[FileChange],
    rows: Sequence[Row],
    reached: Mapping[tuple[str, int], set[str]],
    passing: Set[str],
) -> list[ChangedFunction]:
    """`reached` has the functions whose code changed, by path and line: a new comment or annotation is no change."""
    units = []
    for file in files:
        lines_reached = {line: tests for (path, line), tests in reached.items() if path == file.path}
        module = new.module(file.path) if lines_reached else None
        if module is None:
            continue
        parent, changed = old.module(file.old_path), file.changed_lines
        own_rows = [row for row in rows if row.path == file.path and row.kind is not RowKind.SYMBOL]
        for name, node in module.functions.items():
            lines = span(node)
            if inside := [tests for line, tests in lines_reached.items() if line in lines]:
                its_rows = tuple(row for row in own_rows if row.line in lines)
                tests = frozenset(test for group in (*inside, *(row.tests for row in its_rows)) for test in group)
                before = parent.functions.get(name) if parent else None
                units.append(
                    ChangedFunction(
                        module, name, node, before, changed.intersection(lines), its_rows, tests, tests & passing
                    )
                )
    return units
