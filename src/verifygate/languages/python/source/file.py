"""The one model of a Python file: its text as Python reads it, its tree, its statements and its names."""

import ast
import bisect
import itertools
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from verifygate.files import decode_source
from verifygate.languages.python.source.exclusions import Exclusions
from verifygate.languages.python.source.nodes import Function, in_scope, members, span, spelled
from verifygate.languages.python.source.statements import Statement, dotted, statements_of

MAX_DEPTH = 400
# Enough to walk the deepest tree that Python itself compiles.
_FRAMES = 10_000
# Parses text that our own interpreter cannot, or raises SyntaxError.
Parser = Callable[[str], ast.Module]


class Unreadable(Exception):
    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


class TooDeep(Unreadable):
    def __init__(self) -> None:
        super().__init__(f"it is nested more than {MAX_DEPTH} deep")


class Project(Protocol):
    """What a file's neighbours say of it. `python` is the version that runs its tests."""

    python: tuple[int, ...]

    def exclusions(self, path: str) -> Exclusions: ...

    def is_test(self, path: str) -> bool: ...

    def define(self, name: str) -> "tuple[Source, ast.AST] | None": ...

    def callee(self, module: "Source", owner: str, call: ast.Call) -> "tuple[Source, str, Function] | None": ...

    def method(self, module: "Source", owner: str, name: str) -> "tuple[Source, str, Function] | None": ...

    def mentioning(self, text: str) -> "list[Source]": ...


@dataclass(frozen=True, eq=False)
class Source:
    """`text` has `\\n` line ends and no byte-order mark. `native` says that our own interpreter parsed it.

    `name` is the one under which it is imported. `memo` keeps answers about it that are dear to find.
    """

    path: str
    content: bytes
    text: str
    encoding: str
    tree: ast.Module
    native: bool
    name: str = ""
    project: Project | None = None
    memo: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    @cached_property
    def uses(self) -> dict[str, list[ast.Name]]:
        """Where each name is read."""
        found: dict[str, list[ast.Name]] = {}
        for node in (node for node in self.parents if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)):
            found.setdefault(node.id, []).append(node)
        return found

    @cached_property
    def exclusions(self) -> Exclusions:
        return self.project.exclusions(self.path) if self.project else Exclusions()

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, byte_column: int = 0) -> int:
        text = self.lines[line - 1]
        column = byte_column if text.isascii() else len(text.encode()[:byte_column].decode(errors="ignore"))
        return self._starts[line - 1] + column

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset)

    def span(self, node: Any) -> tuple[int, int]:
        return self.offset(node.lineno, node.col_offset), self.offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def with_lines(self, first: int, last: int, replacement: str) -> str:
        return "\n".join([*self.lines[: first - 1], replacement, *self.lines[last:]])

    @cached_property
    def statements(self) -> list[Statement]:
        return statements_of(self.tree)

    @cached_property
    def outer(self) -> list[Statement]:
        """Outermost functions, and every statement that is in no function."""

        def descend(statements: list[Statement]) -> Iterator[Statement]:
            for statement in statements:
                yield statement
                yield from () if statement.function else descend(statement.children)

        return list(descend(self.statements))

    @cached_property
    def definitions(self) -> dict[tuple[str, str, int], Statement]:
        """Outermost functions. A property's setter and a function's overloads share its name, and are told apart."""
        seen: Counter[tuple[str, str]] = Counter()
        found = {}
        for statement in self.outer:
            if statement.function:
                marks = (dotted(decorator).rpartition(".")[2] for decorator in statement.node.decorator_list)
                key = (statement.unit, "".join(mark for mark in marks if mark in ("setter", "deleter", "overload")))
                seen[key] += 1
                found[*key, seen[key]] = statement
        return found

    @cached_property
    def imports(self) -> dict[str, str]:
        """Each imported name, from any scope of the file, with the dotted path that it stands for."""
        package = self.name.split(".")[: None if self.path.endswith("__init__.py") else -1]
        found = {}
        pending, nested = [self.tree.body], re.search(r"(?m)^[ \t]+(?:from \S+ )?import ", self.text)
        while pending:
            for node in in_scope(pending.pop()):
                if nested and isinstance(node, Function | ast.ClassDef):
                    pending.append(node.body)
                elif isinstance(node, ast.Import):
                    for alias in node.names:
                        top = alias.name.partition(".")[0]
                        found[alias.asname or top] = alias.name if alias.asname else top
                elif isinstance(node, ast.ImportFrom):
                    base = package[: len(package) - node.level + 1] if node.level else []
                    home = ".".join([*base, *filter(None, [node.module])])
                    for alias in node.names:
                        key = f"*{home}" if alias.name == "*" else alias.asname or alias.name
                        found[key] = home if alias.name == "*" else f"{home}.{alias.name}".lstrip(".")
        return found

    @cached_property
    def names(self) -> dict[str, ast.stmt]:
        return members(self.tree.body)

    @cached_property
    def functions(self) -> dict[str, Function]:
        """By qualified name, methods included. A later definition replaces an earlier one, as it does when run."""
        found: dict[str, Function] = {}

        def visit(body: list[ast.stmt], prefix: str) -> None:
            for node in in_scope(body):
                if isinstance(node, Function):
                    found[prefix + node.name] = node
                elif isinstance(node, ast.ClassDef):
                    visit(node.body, f"{prefix}{node.name}.")

        visit(self.tree.body, "")
        return found

    def resolve(self, node: ast.AST) -> str:
        """The dotted path of an expression, with its first name followed through the imports."""
        first, dot, rest = spelled(node).partition(".")
        name = first.rstrip("()[]")
        return self.imports.get(name, name) + first[len(name) :] + dot + rest

    def lines_of(self, node: ast.stmt | ast.expr) -> str:
        lines = span(node)
        return "\n".join(self.lines[lines.start - 1 : lines.stop - 1])

    @property
    def is_too_deep(self) -> bool:
        """Each `elif`, and each operator of a chain, is one level more."""
        level: list[ast.AST] = [self.tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        return bool(level)


def parse_quietly(text: str) -> ast.Module:
    """The project's own warnings (`"\\d"`) are not ours to print."""
    warnings.filterwarnings("ignore", module="<unknown>")
    return ast.parse(text)


def read_source(
    path: str, content: bytes, newer: Parser | None = None, name: str = "", project: Project | None = None
) -> Source:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    try:
        text, encoding = decode_source(content)
        try:
            return Source(path, content, text, encoding, parse_quietly(text), True, name, project)
        except SyntaxError:
            if newer is None:
                raise
            return Source(path, content, text, encoding, newer(text), False, name, project)
    except SyntaxError as error:
        raise Unreadable(error.msg, error.lineno or 1) from error
    except ValueError as error:
        raise Unreadable(str(error)) from error
    except (RecursionError, MemoryError) as error:
        raise TooDeep from error


def tree_from_json(value: Any) -> Any:
    """Rebuild what `probe/syntax.py` printed. Kinds of node that we lack get a class made on the spot."""
    if isinstance(value, list):
        return [tree_from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "literal" in value:
        return ast.literal_eval(value["literal"])
    kind = value["node"]
    parts = {name: tree_from_json(part) for name, part in value.items() if name != "node"}
    fields = tuple(name for name in parts if name not in ast.stmt._attributes)
    base = ast.stmt if kind == "TypeAlias" else ast.expr
    node = ast.AST.__new__(getattr(ast, kind, None) or type(kind, (base,), {"_fields": fields}))
    vars(node).update(parts)
    return node
