"""A test that the project has: the places where it could assert more, and the rows that its table could gain."""

import ast
import builtins
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from verifygate.languages.python.source.nodes import Function

_MOST_PLACES, _MOST_CALLS, _MOST_ROWS_VARIED = 12, 4, 6
_STRING = re.compile(r"""'((?:[^'"\\]|\\[^'"])*)'|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_EXPECTS_AN_ERROR = ("raises", "assertRaises", "assertRaisesRegex")
_NO_RESULT = re.compile(r"assert|raises$|warns$|approx$|patch|setattr$|set(?:env|item)$")


@dataclass(frozen=True)
class Insertion:
    at: int
    text: str


class SuiteFile:
    """Places in it are offsets into its bytes. Raises `ValueError` or `SyntaxError` unless it is Python in UTF-8."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.content, self.text = path, content, content.decode("utf-8-sig")
        self.tree, self._lines = ast.parse(self.text), content.splitlines(keepends=True)
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]

    def test(self, name: str) -> "ExistingTest | None":
        """`name` is what follows the file in its id. None for one that is inherited or generated."""
        found: ast.AST | None = self.tree
        for part in name.split("::"):
            found = next(
                (one for one in reversed(getattr(found, "body", ())) if getattr(one, "name", "") == part), None
            )
        return (
            ExistingTest(self, name, found) if isinstance(found, Function) and self.is_alone(found.body[-1]) else None
        )

    def start(self, node: ast.stmt | ast.expr) -> int:
        return self._starts[node.lineno - 1] + node.col_offset

    def end(self, node: ast.stmt | ast.expr) -> int:
        return self._starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)

    def code(self, node: ast.stmt | ast.expr) -> str:
        return self.content[self.start(node) : self.end(node)].decode().replace("\r\n", "\n")

    def indent(self, node: ast.stmt | ast.expr) -> str:
        return self._lines[node.lineno - 1][: node.col_offset].decode()

    def rest_of_line(self, node: ast.stmt | ast.expr) -> str:
        """After it, less a comment."""
        return self.content[self.end(node) : self._starts[node.end_lineno or 1]].decode().partition("#")[0].strip()

    def is_alone(self, statement: ast.stmt) -> bool:
        return self.indent(statement).isspace() and not self.rest_of_line(statement)

    def after(self, node: ast.stmt | ast.expr, lines: Iterable[str]) -> Insertion:
        """Whole lines, indented as it is."""
        at = self._starts[node.end_lineno or 1]
        unended = "" if self.content[:at].endswith((b"\n", b"\r")) else "\n"
        return Insertion(at, unended + "".join(f"{self.indent(node)}{line}\n" for line in lines))

    def quoted(self, code: str) -> str:
        """With the quotes that the file prefers."""
        if self.text.count('"') < self.text.count("'"):
            return code
        return _STRING.sub(lambda found: found[0] if found[1] is None else f'"{found[1]}"', code)

    def edited(self, insertions: Iterable[Insertion]) -> bytes:
        """Those at one place keep their order."""
        newline, content = "\r\n" if b"\r\n" in self.content else "\n", bytearray(self.content)
        for one in sorted(dict.fromkeys(insertions), key=lambda one: one.at)[::-1]:
            content[one.at : one.at] = one.text.replace("\n", newline).encode()
        return bytes(content)


@dataclass(frozen=True, eq=False)
class ExistingTest:
    file: SuiteFile
    name: str
    node: Function

    @property
    def id(self) -> str:
        return f"{self.file.path}::{self.name}"

    @cached_property
    def places(self) -> list["Place"]:
        """After each step and its assertions, and at the end for each call whose result it lets go."""
        steps = list(self._steps(self.node.body))[-_MOST_PLACES:]
        last, name = self.node.body[-1], self._unused("result")
        calls = dict.fromkeys(self._calls()) if steps and steps[-1].after is last else ()
        return [*steps, *(Place(self, last, name=name, call=call) for call in list(calls)[-_MOST_CALLS:])]

    def _steps(self, block: Sequence[ast.stmt]) -> Iterator["Place"]:
        for statement, following in zip(block, [*block[1:], None], strict=True):
            naming = None
            if isinstance(statement, ast.With | ast.AsyncWith):
                expecting = [one for one in statement.items if _called(one.context_expr) in _EXPECTS_AN_ERROR]
                yield from () if expecting else self._steps(statement.body)
                if expecting and not expecting[0].optional_vars:
                    name = self._unused(f"raised_{statement.lineno}" if self._errors_expected > 1 else "raised")
                    naming = Insertion(self.file.end(expecting[0].context_expr), f" as {name}")
            goes_on = not isinstance(statement, ast.Return | ast.Raise)
            if goes_on and self.file.is_alone(statement) and (naming or not _asserts(following)):
                yield Place(self, statement, naming)

    @cached_property
    def _errors_expected(self) -> int:
        return sum(_called(node) in _EXPECTS_AN_ERROR for node in ast.walk(self.node))

    def _calls(self) -> Iterator[str]:
        for statement in (one for one in self.node.body if isinstance(one, ast.Assert | ast.Expr)):
            for node in reversed(list(ast.walk(statement))):
                if (
                    isinstance(node, ast.Call)
                    and node.lineno == node.end_lineno
                    and not _NO_RESULT.search(_called(node))
                ):
                    is_builtin = isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id)
                    yield from () if is_builtin else [self.file.code(node)]

    def _unused(self, name: str) -> str:
        taken = set(re.findall(r"\w+", self.file.code(self.node)))
        return next(one for one in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if one not in taken)

    def assertion(self, actual: str, expected: str) -> str:
        is_singleton = expected in ("None", "True", "False")
        if "self.assert" in self.file.code(self.node):
            return self.file.quoted(f"self.assert{'Is' if is_singleton else 'Equal'}({actual}, {expected})")
        return self.file.quoted(f"assert {actual} {'is' if is_singleton else '=='} {expected}")

    @cached_property
    def table(self) -> "Table | None":
        """One that is written out above it, with a column that it only compares a result with."""
        nodes = list(ast.walk(self.node))
        used = [node.id for node in nodes if isinstance(node, ast.Name)]
        compared = [side.id for node in nodes for side in _sides(node) if isinstance(side, ast.Name)]
        for mark in self.node.decorator_list:
            if (
                isinstance(mark, ast.Call)
                and _called(mark) == "parametrize"
                and len(mark.args) == 2
                and not mark.keywords
            ):
                columns, rows = re.findall(r"\w+", ast.unparse(mark.args[0])), mark.args[1]
                expected = [name for name in columns if used.count(name) == compared.count(name) > 0]
                if len(columns) > 1 and expected and isinstance(rows, ast.List | ast.Tuple) and rows.elts:
                    return Table(self, rows, columns.index(expected[-1]))
        return None


@dataclass(frozen=True, eq=False)
class Place:
    """With a `call`, that is made once more and its result gets the `name`. `naming` names an expected error."""

    test: ExistingTest
    after: ast.stmt
    naming: Insertion | None = None
    name: str = ""
    call: str = ""

    def watched(self, number: int) -> list[Insertion]:
        return self._with([f"__verifygate_look__({number}, locals(), globals(), {self.name!r}, {self.call!r})"], True)

    def extended(self, actual: str, expected: str) -> list[Insertion]:
        lines = [self.test.assertion(actual, expected)]
        if self.call and len(re.findall(rf"(?<![\w.'\"]){self.name}\b", actual)) == 1:
            lines = [self.test.assertion(re.sub(rf"(?<![\w.'\"]){self.name}\b", lambda _: self.call, actual), expected)]
        return self._with(lines, "raised" in actual)

    def _with(self, lines: Sequence[str], named: bool) -> list[Insertion]:
        earlier = (one.naming for one in self.test.places if one.after.lineno <= self.after.lineno)
        namings = [one for one in earlier if one and named and ("look__" in lines[0] or one.text[4:] in lines[0])]
        return [*namings, self.test.file.after(self.after, lines)]


@dataclass(frozen=True, eq=False)
class Table:
    test: ExistingTest
    node: ast.List | ast.Tuple
    expected: int

    def new_rows(self, values: Sequence[object]) -> Iterator["NewRow"]:
        """Each is one of its rows with one constant replaced, by these values in their order."""
        file = self.test.file
        rows = [row for row in self.node.elts if isinstance(row, ast.List | ast.Tuple) and row.lineno == row.end_lineno]
        rows = [row for row in rows if len(row.elts) > self.expected]
        shapes = {re.sub(r"[\d_.]+|'.*?'", "", ast.unparse(row)): row for row in rows}
        varied = list(dict.fromkeys([*shapes.values(), *rows]))[:_MOST_ROWS_VARIED]
        seen = {tuple(file.code(cell) for cell in self._inputs(row)) for row in rows}
        for value, row in itertools.product(values, varied):
            for old in (node for cell in self._inputs(row) for node in ast.walk(cell)):
                if isinstance(old, ast.Constant) and _kind(old.value) is _kind(value):
                    cells = [_replaced(file, cell, old, file.quoted(repr(value))) for cell in row.elts]
                    if (given := (*cells[: self.expected], *cells[self.expected + 1 :])) not in seen:
                        seen.add(given)
                        yield NewRow(self, tuple(cells), "[]" if isinstance(row, ast.List) else "()")

    def _inputs(self, row: ast.List | ast.Tuple) -> list[ast.expr]:
        return [cell for at, cell in enumerate(row.elts) if at != self.expected]

    def with_row(self, row: str) -> Insertion:
        file, last = self.test.file, self.node.elts[-1]
        if file.indent(last).isspace() and file.rest_of_line(last) == ",":
            return file.after(last, [f"{row},"])
        return Insertion(file.end(last), f", {row}")


@dataclass(frozen=True, eq=False)
class NewRow:
    table: Table
    cells: tuple[str, ...]
    brackets: str

    @property
    def test(self) -> ExistingTest:
        return self.table.test

    def watched(self, number: int) -> list[Insertion]:
        return [self.table.with_row(f"*__verifygate_row__(lambda: {self._code(f'__verifygate_unknown__({number})')})")]

    def extended(self, actual: str, expected: str) -> list[Insertion]:
        return [self.table.with_row(self._code(self.test.file.quoted(expected)))]

    def _code(self, expected: str) -> str:
        cells = (expected if at == self.table.expected else cell for at, cell in enumerate(self.cells))
        return self.brackets[0] + ", ".join(cells) + self.brackets[1]


def _kind(value: object) -> type:
    return int if type(value) is float else type(value)


def _replaced(file: SuiteFile, cell: ast.expr, old: ast.expr, new: str) -> str:
    if not file.start(cell) <= file.start(old) < file.end(cell):
        return file.code(cell)
    before, after = file.content[file.start(cell) : file.start(old)], file.content[file.end(old) : file.end(cell)]
    return before.decode() + new + after.decode()


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def _asserts(statement: ast.stmt | None) -> bool:
    is_call = isinstance(statement, ast.Expr) and _called(statement.value).startswith("assert")
    return is_call or isinstance(statement, ast.Assert)


def _sides(node: ast.AST) -> list[ast.expr]:
    """Of an assertion that two values are equal."""
    test = node.test if isinstance(node, ast.Assert) else None
    if isinstance(test, ast.Compare) and [type(one) for one in test.ops] == [ast.Eq]:
        return [test.left, *test.comparators]
    return []
