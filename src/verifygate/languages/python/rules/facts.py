"""What a test's checks say, however it is laid out: one fact for each row of its tables."""

import ast
import copy
import itertools
from collections.abc import Iterator, Mapping
from functools import lru_cache

from verifygate.languages.python.rules.checks import Assertion, checks
from verifygate.languages.python.rules.test_functions import WrittenTest
from verifygate.languages.python.source.nodes import spelled

Fact = tuple[str, str, str]
_Values = dict[str, ast.expr]
_MOST_ROWS = 300


@lru_cache(maxsize=4096)
def facts_of(test: WrittenTest) -> frozenset[Fact]:
    return frozenset().union(*(facts(test, check) for check in checks(test)))


def facts(test: WrittenTest, check: Assertion) -> frozenset[Fact]:
    rows = itertools.islice(itertools.product(*_tables(test, check)), _MOST_ROWS)
    values = ({name: value for part in row for name, value in part.items()} for row in rows)
    return frozenset(_fact(test, check, one) for one in values)


def _fact(test: WrittenTest, check: Assertion, values: _Values) -> Fact:
    return _plain(test, check.subject, values), check.relation, _plain(test, check.expected, values)


def _tables(test: WrittenTest, check: Assertion) -> Iterator[list[_Values]]:
    """Its `parametrize` marks, and the loops over written-out values around this check."""
    for mark in test.marks:
        if isinstance(mark, ast.Call) and spelled(mark.func).endswith("parametrize") and len(mark.args) > 1:
            given = [getattr(name, "value", "") for name in getattr(mark.args[0], "elts", [mark.args[0]])]
            names = [name.strip() for text in given for name in str(text).split(",") if name.strip()]
            yield _rows(test, names, mark.args[1])
    for loop in test.nodes:
        if isinstance(loop, ast.For) and loop.lineno <= check.line <= (loop.end_lineno or 0):
            yield _rows(test, [spelled(name) for name in getattr(loop.target, "elts", [loop.target])], loop.iter)


def _rows(test: WrittenTest, names: list[str], table: ast.expr) -> list[_Values]:
    assigned = (one for one in test.nodes if isinstance(one, ast.Assign) and spelled(one.targets[0]) == spelled(table))
    table = getattr(next(assigned, test.module.names.get(spelled(table))), "value", None) or table
    found = []
    for row in getattr(table, "elts", ()):
        is_param = isinstance(row, ast.Call) and spelled(row.func).endswith("param")
        if is_param and any(word in ast.unparse(keyword) for keyword in row.keywords for word in ("skip", "xfail")):
            continue
        cells = row.args if is_param else getattr(row, "elts", []) if len(names) > 1 else [row]
        found.append(dict(zip(names, cells, strict=False)))
    return found or [{}]


def _plain(test: WrittenTest, text: str, values: _Values) -> str:
    """`raises` gives a type and a pattern side by side, which is no expression."""
    for parts in ([text], text.split(" ", 1)):
        try:
            return " ".join(ast.unparse(_Plain(test, values).visit(ast.parse(part))) for part in parts)
        except (SyntaxError, ValueError, RecursionError):
            continue
    return text


class _Plain(ast.NodeTransformer):
    """Writes a row's values in, and every argument of the project's functions by name."""

    def __init__(self, test: WrittenTest, values: Mapping[str, ast.expr]) -> None:
        self._test, self._values = test, values

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._values:
            inner: ast.AST = _Plain(self._test, {}).visit(copy.deepcopy(self._values[node.id]))
            return inner
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        args = [
            one
            for arg in node.args
            for one in (getattr(arg.value, "elts", [arg]) if isinstance(arg, ast.Starred) else [arg])
        ]
        names = [] if any(isinstance(arg, ast.Starred) for arg in args) else self._parameters(node)
        named = [ast.keyword(name, arg) for name, arg in zip(names, args, strict=False)]
        keywords = sorted([*named, *node.keywords], key=lambda keyword: keyword.arg or "")
        is_dotted = all(part.isidentifier() for part in spelled(node.func).split("."))
        function = ast.Name(self._test.module.resolve(node.func)) if is_dotted else node.func
        return ast.Call(function, args[len(named) :], keywords)

    def _parameters(self, call: ast.Call) -> list[str]:
        project, path = self._test.project, self._test.module.resolve(call.func)
        home, found = (project.define(path) if project.is_product(path) else None) or (None, None)
        if home and isinstance(found, ast.ClassDef):
            found = (project.method(home, found.name, "__init__") or (None,))[-1]
        spec = getattr(found, "args", None)
        return [arg.arg for arg in (*spec.posonlyargs, *spec.args) if arg.arg not in ("self", "cls")] if spec else []
