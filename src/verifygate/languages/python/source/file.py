"""One version of a Python file: its text, as Python reads it, and its tree."""

import ast
import bisect
import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from verifygate.files import decode_source

# Parses text that our own interpreter cannot, or raises SyntaxError.
Parser = Callable[[str], ast.Module]


class Unreadable(Exception):
    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


@dataclass(frozen=True, eq=False)
class Source:
    """`text` has `\\n` line ends and no byte-order mark. `native` says that our own interpreter parsed it."""

    path: str
    content: bytes
    text: str
    encoding: str
    tree: ast.Module
    native: bool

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


def parse_quietly(text: str) -> ast.Module:
    """The project's own warnings (`"\\d"`) are not ours to print."""
    warnings.filterwarnings("ignore", module="<unknown>")
    return ast.parse(text)


def read_source(path: str, content: bytes, newer: Parser | None = None) -> Source:
    try:
        text, encoding = decode_source(content)
        try:
            return Source(path, content, text, encoding, parse_quietly(text), native=True)
        except SyntaxError:
            if newer is None:
                raise
            return Source(path, content, text, encoding, newer(text), native=False)
    except SyntaxError as error:
        raise Unreadable(error.msg, error.lineno or 1) from error
    except ValueError as error:
        raise Unreadable(str(error)) from error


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
