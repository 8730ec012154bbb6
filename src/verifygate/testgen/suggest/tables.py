"""The rows that a test's `parametrize` table could gain."""

import ast
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from verifygate.testgen.suggest.existing import ExistingTest, Insertion, SuiteFile, called

_MOST_ROWS_VARIED = 6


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


def table_of(test: ExistingTest) -> Table | None:
    """One that is written out above the test, with a column that the test only compares a result with."""
    nodes = list(ast.walk(test.node))
    used = [node.id for node in nodes if isinstance(node, ast.Name)]
    compared = [side.id for node in nodes for side in _sides(node) if isinstance(side, ast.Name)]
    for mark in test.node.decorator_list:
        if isinstance(mark, ast.Call) and called(mark) == "parametrize" and len(mark.args) == 2 and not mark.keywords:
            columns, rows = re.findall(r"\w+", ast.unparse(mark.args[0])), mark.args[1]
            expected = [name for name in columns if used.count(name) == compared.count(name) > 0]
            if len(columns) > 1 and expected and isinstance(rows, ast.List | ast.Tuple) and rows.elts:
                return Table(test, rows, columns.index(expected[-1]))
    return None


def _kind(value: object) -> type:
    return int if type(value) is float else type(value)


def _replaced(file: SuiteFile, cell: ast.expr, old: ast.expr, new: str) -> str:
    if not file.start(cell) <= file.start(old) < file.end(cell):
        return file.code(cell)
    before, after = file.content[file.start(cell) : file.start(old)], file.content[file.end(old) : file.end(cell)]
    return before.decode() + new + after.decode()


def _sides(node: ast.AST) -> list[ast.expr]:
    """Of an assertion that two values are equal."""
    test = node.test if isinstance(node, ast.Assert) else None
    if isinstance(test, ast.Compare) and [type(one) for one in test.ops] == [ast.Eq]:
        return [test.left, *test.comparators]
    return []
