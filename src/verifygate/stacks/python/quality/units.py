"""The changed functions, each with its syntax and the passing tests that ran it."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from verifygate.model.change import FileChange
from verifygate.model.evidence import Row, RowKind
from verifygate.model.ids import digest
from verifygate.stacks.python.quality.sources import Function, Module, Project, span


@dataclass(frozen=True, eq=False)
class Unit:
    """`before` is the parent's function of that name, if it has one; `lines` are the changed ones within."""

    module: Module
    name: str
    node: Function
    before: Function | None
    lines: frozenset[int]
    rows: tuple[Row, ...]

    @property
    def path(self) -> str:
        return self.module.path

    @cached_property
    def tests(self) -> frozenset[str]:
        return frozenset(test for row in self.rows for test in row.tests)

    @cached_property
    def digest(self) -> str:
        return digest(ast.unparse(self.node))

    @cached_property
    def changed(self) -> list[ast.expr | ast.stmt]:
        """The nodes of its body that begin on a changed line."""
        nodes = (node for part in self.node.body for node in ast.walk(part))
        return [node for node in nodes if isinstance(node, ast.expr | ast.stmt) and node.lineno in self.lines]


def changed_units(old: Project, new: Project, files: Sequence[FileChange], rows: Sequence[Row]) -> list[Unit]:
    """A function counts if the ledger has a row in it: a new comment or annotation changes nothing."""
    by_path = defaultdict(list)
    for row in rows:
        by_path[row.path].append(row)
    units = []
    for file in files:
        module = new.module(file.path) if file.path in by_path else None
        if module is None:
            continue
        parent = old.module(file.old_path)
        changed = file.changed_lines
        for name, node in module.functions.items():
            lines = span(node)
            inside = tuple(row for row in by_path[file.path] if row.line in lines and row.kind is not RowKind.SYMBOL)
            if inside:
                before = parent.functions.get(name) if parent else None
                units.append(Unit(module, name, node, before, changed.intersection(lines), inside))
    return units
