"""Where the probe inserts its signals, and which signal speaks for which piece of code."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from verifygate.languages.python.mutators.fallback import NEVER_CAUGHT
from verifygate.languages.python.mutators.mutants import Planned
from verifygate.languages.python.mutators.own import FORCE_FALSE, FORCE_TRUE
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.ignored_code import quiet_reason
from verifygate.languages.python.source.migrations import Migration
from verifygate.languages.python.source.statements import Statement, is_public
from verifygate.model.ids import IdMaker, digest
from verifygate.probe.instrument import numbered

_ORDERING = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


@dataclass(frozen=True)
class Marks:
    """A mutant runs only where `site` was raised, and can differ only where `tell` was. None means "unknown".

    Tests that raised `hint` are worth trying first. A mutant of a default has its function's `definition`.
    """

    site: int | None
    tell: int | None = None
    hint: int | None = None
    definition: int | None = None


def arms(node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """The places, in `probe.instrument`'s words, that show which way a branch went."""
    if isinstance(node, ast.If | ast.IfExp | ast.For | ast.AsyncFor | ast.While):
        yield from ((node, "body"), (node, "orelse"))
    elif isinstance(node, ast.ExceptHandler | ast.match_case | ast.Lambda):
        yield node, "body"
    elif isinstance(node, ast.comprehension):
        yield from ((node, f"{arm} {index}") for index in range(len(node.ifs)) for arm in ("kept", "dropped"))


def runner_of(statement: Statement) -> Statement:
    """A clause's header is run by the statement that it belongs to."""
    is_clause = isinstance(statement.node, ast.ExceptHandler | ast.match_case)
    return statement.parent if is_clause and statement.parent else statement


class CoveragePlan:
    """`functions` maps the signal that carries a changed public function's arguments to that function."""

    def __init__(self, codes: Sequence[ChangedCode], migrations: Sequence[Migration] = ()) -> None:
        self._signals: dict[tuple[ast.AST, str], int] = {}
        self._parents: dict[Statement, dict[ast.AST, ast.AST]] = {}
        self._holders: dict[int, tuple[str, Statement]] = {}
        self.within: dict[Statement, list[int]] = {}
        self.functions: dict[int, tuple[ChangedCode, Statement]] = {}
        self.plan = {code.file.path: plan for code in codes if (plan := self._plan(code))["sites"]}
        self.plan |= {one.source.path: self._of_a_migration(one) for one in migrations}

    def signal(self, node: ast.AST, position: str) -> int | None:
        return self._signals.get((node, position))

    @cached_property
    def names(self) -> dict[int, tuple[str, str]]:
        """For each signal inside a function: that function, and a name that lasts until the function is edited."""
        places = {node: at for _, one in set(self._holders.values()) for at, node in enumerate(ast.walk(one.node))}
        twins = {path: IdMaker("s") for path in self.plan}
        marks = {one: twins[path](one.unit, ast.dump(one.node)) for path, one in dict.fromkeys(self._holders.values())}
        return {
            signal: (f"{held[0]}:{held[1].unit}", f"{marks[held[1]]} {places[node]} {position}")
            for (node, position), signal in self._signals.items()
            if (held := self._holders.get(signal))
        }

    def _of_a_migration(self, one: Migration) -> dict[str, Any]:
        signal = self._signals[one.entry.node, one.position] = len(self._signals)
        name = next(name for name, node in numbered(one.entry.node).items() if node is one.entry.node)
        sites = [(one.entry.top, *name, one.position, signal)]
        return {"source": one.source.content, "sites": sites, "key": digest(sites)}

    def _plan(self, code: ChangedCode) -> dict[str, Any]:
        sites: list[tuple[int, str, int, str, int]] = []
        names: dict[int, dict[ast.AST, tuple[str, int]]] = {}
        for statement, node, position in self._wanted(code):
            if (node, position) in self._signals:
                continue
            if statement.top not in names:
                names[statement.top] = {n: name for name, n in numbered(code.source.tree.body[statement.top]).items()}
            signal = self._signals[node, position] = len(self._signals)
            sites.append((statement.top, *names[statement.top][node], position, signal))
            if statement.function and (statement is not statement.function or position != "before"):
                self._holders[signal] = code.file.path, statement.function
            if position == "arguments":
                self.functions[signal] = code, statement
            elif statement.function and (statement is not statement.function or position == "enter"):
                self.within.setdefault(statement.function, []).append(signal)
        return {"source": code.source.content, "sites": sites, "key": digest(sites)}

    def _wanted(self, code: ChangedCode) -> Iterator[tuple[Statement, ast.AST, str]]:
        for function in code.functions:
            if not quiet_reason(code.source, function):
                yield function, function.node, "enter"
                if is_public(function, function.node.name):
                    yield function, function.node, "arguments"
        for statement in code.statements:
            if quiet_reason(code.source, statement):
                continue
            runner = runner_of(statement)
            yield runner, runner.node, "before"
            for node in (statement.node, *statement.header_nodes()):
                yield from ((statement, *arm) for arm in arms(node))
                if _can_watch(node):
                    yield statement, node, "near"
            if statement.block == "orelse" and statement.parent and not isinstance(statement.parent.node, ast.Try):
                yield from ((statement.parent, *arm) for arm in arms(statement.parent.node))

    def marks(self, planned: Planned) -> Marks:
        statement, edit = planned.statement, planned.edit
        if statement is None:
            return Marks(None)
        entry = self.signal(statement.function.node, "enter") if statement.function else None
        if edit is None:
            return Marks(entry)
        if planned.literal_default() is not None:
            return Marks(entry, definition=self.signal(statement.node, "before"))
        parents = self._parents_in(statement)
        site, inner = None, edit.node
        while site is None and (outer := parents.get(inner)):
            if isinstance(outer, ast.IfExp | ast.Lambda) and inner is not getattr(outer, "test", None):
                part = "body" if inner is outer.body else "orelse" if isinstance(outer, ast.IfExp) else ""
                site = self.signal(outer, part)
            inner = outer
        if site is None:
            site = self.signal(runner_of(statement).node, "before")
        return Marks(site, self._tell(planned, parents.get(edit.node)), entry)

    def _parents_in(self, statement: Statement) -> dict[ast.AST, ast.AST]:
        if statement not in self._parents:
            nodes = (statement.node, *statement.header_nodes())
            self._parents[statement] = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        return self._parents[statement]

    def _tell(self, planned: Planned, parent: Any) -> int | None:
        edit = planned.edit
        assert edit is not None and planned.statement is not None
        if edit.operator in (FORCE_TRUE, FORCE_FALSE):
            if isinstance(parent, ast.comprehension):
                index = next(at for at, test in enumerate(parent.ifs) if test is edit.node)
                return self.signal(parent, f"{'dropped' if edit.operator == FORCE_TRUE else 'kept'} {index}")
            return self.signal(parent, "orelse" if edit.operator == FORCE_TRUE else "body")
        if edit.operator == NEVER_CAUGHT:
            return self.signal(edit.node, "body")
        if edit.operator == "operator" and isinstance(edit.node, ast.Compare):
            return self.signal(edit.node, "near") if isinstance(edit.node.ops[0], _ORDERING) else None
        if edit.operator in ("number", "string.wrap"):
            if isinstance(parent, ast.Tuple | ast.List | ast.Set):
                parent = self._parents_in(planned.statement).get(parent)
            is_on_the_right = isinstance(parent, ast.Compare) and edit.node not in ast.walk(parent.left)
            return self.signal(parent, "near") if is_on_the_right else None
        return None


def _can_watch(node: ast.AST) -> bool:
    if not isinstance(node, ast.Compare) or len(node.ops) > 1:
        return False
    right = node.comparators[0]
    if isinstance(node.ops[0], ast.In | ast.NotIn):
        items = getattr(right, "elts", None)
        return bool(items) and all(isinstance(item, ast.Constant) for item in items or ())
    is_equality = isinstance(node.ops[0], ast.Eq | ast.NotEq)
    return isinstance(node.ops[0], _ORDERING) or (is_equality and isinstance(right, ast.Constant))
