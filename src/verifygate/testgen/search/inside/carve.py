"""Cuts an existing test into cases that stand alone: fixtures and helpers are copied in, assertions left out."""

from __future__ import annotations

import ast
import copy
import inspect
import re
import sys
import tokenize
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from .cases import FIXTURES, Scenario, needed
from .literals import source

MAX_CASES = 30
MAX_CHARACTERS = 4000
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_EXPECTING = re.compile(r"\b(raises|warns|deprecated_call|assert[A-Z]\w*|subTest|catch_warnings)\(")
_TEST_MODULE = re.compile(r"(^|\.)(tests?|test_\w*|\w*_test|conftest)(\.|$)")


def one_name_imports(statement: ast.Import | ast.ImportFrom) -> list[str]:
    start = f"from {statement.module} import" if isinstance(statement, ast.ImportFrom) else "import"
    names = (alias for alias in statement.names if alias.name != "*")
    return [f"{start} {alias.name}" + (f" as {alias.asname}" if alias.asname else "") for alias in names]


def _inner(statement: ast.AST) -> set[str]:
    """Names that belong to a function or a comprehension within it."""
    nodes = list(ast.walk(statement))
    targets = (part for node in nodes if isinstance(node, ast.comprehension) for part in ast.walk(node.target))
    return {node.arg for node in nodes if isinstance(node, ast.arg)} | {getattr(part, "id", "") for part in targets}


def _bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return {(alias.asname or alias.name).split(".")[0] for alias in statement.names}
    nodes = list(ast.walk(statement))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return (stored - _inner(statement)) | {node.name for node in nodes if isinstance(node, _DEFINITIONS)}


def _read(statement: ast.AST) -> set[str]:
    names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    changed = (
        {statement.target.id} if isinstance(statement, ast.AugAssign) and type(statement.target) is ast.Name else set()
    )
    return (names | changed) - _inner(statement)


def free_names(statements: list[ast.stmt]) -> set[str]:
    return set().union(*map(_read, statements)) - set().union(*map(_bound, statements))


def sliced(earlier: list[ast.stmt], last: ast.stmt) -> list[ast.stmt]:
    """`last`, after the earlier statements that make or may change the variables that it uses."""
    made = (statement for statement in earlier if not isinstance(statement, (ast.Import, ast.ImportFrom)))
    variables = set(FIXTURES).union(*map(_bound, made))
    wanted, kept = _read(last) | {"monkeypatch"}, [last]
    for statement in reversed(earlier):
        reading = not isinstance(statement, _DEFINITIONS) or bool(statement.decorator_list)
        if _bound(statement) & wanted or (reading and _read(statement) & variables & wanted):
            kept.append(statement)
            if isinstance(statement, ast.Assign) and all(isinstance(name, ast.Name) for name in statement.targets):
                wanted -= _bound(statement)
            wanted |= _read(statement)
    return kept[::-1]


@cache
def tree_of(path: str) -> ast.Module:
    with tokenize.open(path) as file:
        return ast.parse(file.read())


def _definition(function: Any) -> ast.FunctionDef | ast.AsyncFunctionDef:
    code = inspect.unwrap(function).__code__
    functions = (
        n for n in ast.walk(tree_of(code.co_filename)) if isinstance(n, (ast.FunctionDef, ast.AsyncFunctionDef))
    )
    found = (n for n in functions if n.name == code.co_name)
    return copy.deepcopy(next(n for n in found if n.lineno >= code.co_firstlineno))


def _checked(statement: ast.stmt) -> list[ast.expr] | None:
    """The expressions that an assertion looks at, or None for any other statement."""
    if isinstance(statement, ast.Assert):
        test = statement.test.operand if isinstance(statement.test, ast.UnaryOp) else statement.test
        return [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
    call = statement.value if isinstance(statement, ast.Expr) else None
    name = getattr(call.func, "attr", "") if isinstance(call, ast.Call) else ""
    if not isinstance(call, ast.Call) or not re.match(r"assert[A-Z]|raises$", name):
        return None
    if re.search("[rR]aises|Warns", name):
        rest = call.args[2 if "Regex" in name else 1 :]
        return [ast.Call(rest[0], rest[1:], call.keywords)] if rest else []
    return list(call.args[:2])


class _Plain(ast.NodeTransformer):
    """Leaves out assertions, and turns the attributes of the test's own `self` into variables.

    What the test itself awaits gets an event loop of its own.
    """

    def __init__(self) -> None:
        self.attributes: set[str] = set()
        self._may_await: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.ClassDef):
            return node
        if isinstance(node, ast.AsyncFunctionDef):
            self._may_await.update(ast.walk(node))
        elif isinstance(node, ast.Await) and node not in self._may_await:
            return ast.Call(ast.parse("asyncio.run", mode="eval").body, [self.visit(node.value)], [])
        checked = _checked(node) if isinstance(node, ast.stmt) else None
        if checked is not None:
            calls = [part for part in checked if any(isinstance(each, ast.Call) for each in ast.walk(part))]
            return ast.Expr(self.visit(calls[0])) if calls else ast.Pass()
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self":
            self.attributes.add(node.attr)
            return ast.Name(node.attr, node.ctx)
        return self.generic_visit(node)


class _Carver:
    def __init__(self, item: Any) -> None:
        self.item = item
        self.plain = _Plain()
        self.imports: set[str] = set()
        self.prelude: list[ast.stmt] = []
        self._done: set[str] = set(FIXTURES)

    def split(self, body: Iterable[ast.stmt], earlier: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
        for statement in body:
            checked = _checked(statement)
            if isinstance(statement, ast.With) and _EXPECTING.search(ast.unparse(statement.items[0])):
                fails = "aises" in ast.unparse(statement.items[0])
                yield from self.split(statement.body, list(earlier) if fails else earlier)
                continue
            if isinstance(statement, ast.For):
                for at in (0, -1):
                    turn = f"{ast.unparse(statement.target)} = list({ast.unparse(statement.iter)})[{at}]"
                    yield from self.split([*ast.parse(turn).body, *copy.deepcopy(statement.body)], list(earlier))
            parts = [part for part in checked or () if not isinstance(part, ast.Constant)]
            for part in parts:
                yield [*earlier, ast.Expr(self.plain.visit(copy.deepcopy(part)))]
            if checked is not None and "aises" in ast.unparse(statement).partition("(")[0]:
                continue
            plain = self.plain.visit(statement)
            if checked is None and any(isinstance(node, ast.Call) for node in ast.walk(plain)):
                yield [*earlier, ast.Expr(plain.value) if isinstance(plain, ast.Assign) else plain]
            elif checked is None and isinstance(plain, (ast.Assign, ast.Delete, ast.ClassDef)):
                yield [*earlier, plain]
            earlier.append(plain)

    def adopt(self, statements: list[ast.stmt], home: dict[str, Any]) -> None:
        """Add statements to the prelude, after whatever they need."""
        self.resolve(free_names(statements), home)
        self.prelude += statements

    def resolve(self, names: Iterable[str], home: dict[str, Any]) -> None:
        for name in sorted(names):
            if name in self._done:
                continue
            self._done.add(name)
            if name in self.item.funcargs and name != "request":
                self._argument(name, home)
            elif name in self.plain.attributes and hasattr(self.item.instance, name):
                self._attribute(name)
            elif name in home:
                self._global(name, home)

    def _assign(self, name: str, value: Any) -> bool:
        def helper(thing: Any) -> str | None:
            module = sys.modules.get(getattr(thing, "__module__", None) or "")
            title = getattr(thing, "__name__", "")
            if module and _TEST_MODULE.search(module.__name__) and vars(module).get(title) is thing:
                self.resolve([title], vars(module))
                return title
            return None

        text = source(value, self.imports, helper)
        self.prelude += ast.parse(f"{name} = {text}").body if text else []
        return bool(text)

    def _attribute(self, name: str) -> None:
        value = getattr(self.item.instance, name)
        if inspect.ismethod(value):
            definition = _definition(value.__func__)
            definition.args.args, definition.decorator_list = definition.args.args[1:], []
            self.adopt([self.plain.visit(definition)], value.__func__.__globals__)
        else:
            self._assign(name, value)

    def _argument(self, name: str, home: dict[str, Any]) -> None:
        value = self.item.funcargs[name]
        if self._assign(name, value):
            return
        written = self._parameter_text(name, value)
        if written:
            self.adopt(ast.parse(f"{name} = {written}").body, home)
            return
        fixture = inspect.unwrap(self.item._fixtureinfo.name2fixturedefs[name][-1].func)
        body = []
        for statement in _definition(fixture).body if _TEST_MODULE.search(fixture.__module__) else ():
            given = getattr(statement, "value", None)
            if isinstance(statement, ast.Return) or isinstance(given, ast.Yield):
                made = given.value if isinstance(given, ast.Yield) else given
                body += ast.parse(f"{name} = {made and ast.unparse(made)}").body
                break
            body.append(statement)
        self.adopt(body, fixture.__globals__)

    def _parameter_text(self, name: str, value: Any) -> str | None:
        """How `parametrize` spells a value that has no literal."""
        marks = {str(mark.args[0]): mark for mark in self.item.iter_markers("parametrize") if len(mark.args) > 1}
        for call in _definition(self.item.function).decorator_list:
            written = getattr(call, "args", [])
            if len(written) < 2 or not isinstance(written[1], (ast.List, ast.Tuple)):
                continue
            title = str(ast.literal_eval(written[0]))
            names = re.findall(r"\w+", title)
            for row, node in zip(marks[title].args[1], written[1].elts) if name in names else ():
                wrapped = hasattr(row, "marks")
                cells = row.values if wrapped else row if len(names) > 1 else [row]
                nodes = getattr(node, "args" if wrapped else "elts", []) if wrapped or len(names) > 1 else [node]
                if cells[names.index(name)] is value and len(nodes) == len(names):
                    return ast.unparse(nodes[names.index(name)])
        return None

    def _global(self, name: str, home: dict[str, Any]) -> None:
        statement = next((s for s in reversed(tree_of(home["__file__"]).body) if name in _bound(s)), None)
        if isinstance(statement, ast.ImportFrom) and (statement.level or _TEST_MODULE.search(statement.module or "")):
            module = sys.modules.get(getattr(home[name], "__module__", None) or "")
            if module and vars(module) is not home and name in vars(module) and _TEST_MODULE.search(module.__name__):
                self._global(name, vars(module))
            else:
                self._assign(name, home[name])
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            self.imports.update(one_name_imports(statement))
        elif statement is not None and isinstance(statement, (*_DEFINITIONS, ast.Assign, ast.AnnAssign)):
            self.adopt([statement], home)
        else:
            self._assign(name, home[name])


def carve(item: Any) -> list[Scenario]:
    """The cases in a pytest item that is about to run."""
    carver = _Carver(item)
    setup: list[ast.stmt] = []
    for name in ("setUp", "setup_method"):
        method = getattr(item.instance, name, None)
        if method and not method.__module__.startswith("unittest"):
            setup += [carver.plain.visit(statement) for statement in _definition(method.__func__).body]
    programs = list(carver.split(_definition(item.function).body, setup))[: 3 * MAX_CASES]
    programs = [sliced(program[:-1], program[-1]) for program in programs]
    for program in programs:
        carver.resolve(free_names(program), inspect.unwrap(item.function).__globals__)
    cases = {}
    for *earlier, last in programs:
        steps = tuple(ast.unparse(ast.fix_missing_locations(s)) for s in sliced([*carver.prelude, *earlier], last))
        text = "\n".join(steps)
        if len(text) < MAX_CHARACTERS:
            cases[text] = Scenario(needed(carver.imports, text), steps)
    return list(cases.values())[:MAX_CASES]
