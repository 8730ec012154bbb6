"""A file as a tree of statements, each known by its header: the part that is not other statements."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from verifygate.languages.python.source.spellings import usual

MODULE = "<module>"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
# What a reformat, a docstring or a type hint can change without changing what the code does.
_INERT = frozenset({"annotation", "returns", "type_comment", "type_params", "kind", "ctx", "simple"})


@dataclass(eq=False)
class Statement:
    """An `except` clause and a `case` count as statements. `top` is the index of the top-level one around it."""

    node: Any
    parent: "Statement | None"
    block: str
    top: int
    children: list["Statement"] = field(default_factory=list)

    @cached_property
    def function(self) -> "Statement | None":
        """The outermost function that it is, or is in."""
        outer = self.parent.function if self.parent else None
        return outer or (self if isinstance(self.node, FUNCTIONS) else None)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The classes around it, outside any function."""
        if not self.parent:
            return ()
        is_class = isinstance(self.parent.node, ast.ClassDef) and not self.parent.function
        return (*self.parent.classes, self.parent.node.name) if is_class else self.parent.classes

    @cached_property
    def unit(self) -> str:
        named = self.function or (self if isinstance(self.node, ast.ClassDef) else None)
        return ".".join((*self.classes, named.node.name) if named else self.classes) or MODULE

    @cached_property
    def first_line(self) -> int:
        node = self.node.pattern if isinstance(self.node, ast.match_case) else self.node
        return int(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))))

    @property
    def last_line(self) -> int:
        return int(getattr(self.node, "end_lineno", None) or self.children[-1].last_line)

    @cached_property
    def header_lines(self) -> range:
        if not self.children:
            return range(self.first_line, self.last_line + 1)
        ends = [getattr(node, "end_lineno", 0) for node in self.header_nodes()]
        return range(self.first_line, max(getattr(self.node, "lineno", 0), self.first_line, *ends) + 1)

    def header_nodes(self) -> Iterator[ast.AST]:
        """Every node of the header that runs, outermost first."""
        pending = list(parts_of(self.node))
        while pending:
            node = pending.pop(0)
            yield node
            pending[:0] = parts_of(node)

    def walk(self) -> Iterator["Statement"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestors(self) -> Iterator["Statement"]:
        return (outer for outer, _ in self.way())

    def way(self) -> Iterator[tuple["Statement", str]]:
        """Each ancestor, innermost first, with the block of it that leads here."""
        if self.parent:
            yield self.parent, self.block
            yield from self.parent.way()

    def way_in_function(self) -> list[tuple["Statement", str]]:
        return [(outer, block) for outer, block in self.way() if outer.function and outer.function is not outer]

    def within(self, block: str) -> list["Statement"]:
        return [child for child in self.children if child.block == block]


def _is_block(node: ast.AST, name: str) -> bool:
    return name in _BLOCKS and isinstance(getattr(node, name), list)


def parts_of(node: ast.AST) -> Iterator[ast.AST]:
    for name, value in ast.iter_fields(node):
        if name not in _INERT and not _is_block(node, name):
            yield from (part for part in (value if isinstance(value, list) else [value]) if isinstance(part, ast.AST))


def statements_of(tree: ast.Module) -> list[Statement]:
    """The top-level ones."""

    def build(node: ast.AST, parent: Statement | None, block: str, top: int) -> Statement:
        statement = Statement(node, parent, block, top)
        for name in _BLOCKS:
            statement.children += [build(inner, statement, name, top) for inner in getattr(node, name, ())]
        return statement

    return [build(node, None, "body", top) for top, node in enumerate(tree.body)]


def shape(
    node: Any,
    renames: Mapping[str, str] | None = None,
    untyped: bool = False,
    meant: Mapping[ast.AST, ast.AST] | None = None,
) -> str:
    """A header or an expression as text that layout, comments and type hints do not affect.

    With `untyped`, nor do casts, `Generic` bases, a caught error's name and other spellings of the same. Stored
    digests are made without it. `meant` gives nodes to read in place of others.
    """
    names = renames or {}
    words: list[str] = []
    pending: list[Any] = [node]
    while pending:
        value = pending.pop()
        if meant and isinstance(value, ast.AST):
            value = meant.get(value, value)
        if isinstance(value, ast.Constant):
            words.append(hex(value.value) if type(value.value) is int else repr(value.value))
        elif isinstance(value, ast.AnnAssign) and value.value:
            pending.append(ast.Assign([value.target], value.value))
        elif untyped and isinstance(value, ast.Call | ast.UnaryOp | ast.BinOp) and (respelt := usual(value)):
            pending.append(respelt)
        elif untyped and isinstance(value, ast.ClassDef):
            bases = [base for base in value.bases if last_name(base) not in ("Generic", "object")]
            pending += [value.decorator_list, value.keywords, [dotted(base) or base for base in bases], value.name]
        elif untyped and isinstance(value, ast.ExceptHandler) and value.name:
            pending.append(ast.ExceptHandler(value.type, None, []))
        elif isinstance(value, ast.AST):
            words.append(type(value).__name__)
            fields = (name for name in value._fields if name not in _INERT and not _is_block(value, name))
            pending += reversed([getattr(value, name, None) for name in fields])
        elif isinstance(value, list):
            words.append(str(len(value)))
            pending += reversed(value)
        else:
            words.append(names.get(value, value) if isinstance(value, str) else str(value))
    return " ".join(words)


def is_public(statement: Statement, name: str) -> bool:
    parts = (*statement.classes, name)
    return not any(part.startswith("_") and not (part.startswith("__") and part.endswith("__")) for part in parts)


def assigned_names(node: ast.AST) -> list[str]:
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return []
    flat = [part for target in targets for part in getattr(target, "elts", [target])]
    return [target.id for target in flat if isinstance(target, ast.Name)]


def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for a name, an attribute, or a call or subscript of one; otherwise empty."""
    if isinstance(node, ast.Call):
        return dotted(node.func)
    if isinstance(node, ast.Subscript):
        return dotted(node.value)
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST | None) -> str:
    return dotted(node).rpartition(".")[2]
