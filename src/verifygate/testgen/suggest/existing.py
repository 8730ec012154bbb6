"""A test that the project has: its text, and the places where it could assert more."""

import ast
import builtins
import codecs
import contextlib
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeGuard

from verifygate.languages.python.source.nodes import Function, names_in
from verifygate.testgen.search.source import MAX_SOURCE_BYTES

_MOST_PLACES, _MOST_CALLS = 12, 4
_STRING = re.compile(r"""'((?:[^'"\\]|\\[^'"])*)'|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_EXPECTS_AN_ERROR = ("raises", "assertRaises", "assertRaisesRegex")
_ACTION = re.compile(r"(?:post|put|patch|delete|create|add|save|set|open|remove|update|send|write|clear|pop)(?![a-z])")
_SAFEGUARD = re.compile(r"(?i)patch|mock|chdir|environ|(?m:^\s*\w+\.[\w.]+ = )")
_NO_RESULT = re.compile(r"assert|raises$|warns$|approx$|patch|setattr$|set(?:env|item)$")


@dataclass(frozen=True)
class Insertion:
    at: int
    text: str

    @property
    def depth(self) -> int:
        lines = self.text.lstrip("\n")
        return len(lines) - len(lines.lstrip()) if self.text.endswith("\n") else 0


class SuiteFile:
    """Places in it are offsets into its bytes. Raises `ValueError` or `SyntaxError` unless it is Python in UTF-8."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.content, self.text = path, content, content.decode("utf-8-sig")
        self.tree, self._lines = ast.parse(self.text), content.splitlines(keepends=True)
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]
        self._starts[0] = content.startswith(codecs.BOM_UTF8) * len(codecs.BOM_UTF8)

    @cached_property
    def tests(self) -> list["ExistingTest"]:
        """Those written at its top or in a class there."""
        classes = (one for one in self.tree.body if isinstance(one, ast.ClassDef))
        holders = (("", self.tree.body), *((f"{one.name}::", one.body) for one in classes))
        names = (prefix + one.name for prefix, body in holders for one in body if _is_a_test(one))
        return [*filter(None, map(self.test, dict.fromkeys(names)))]

    @cached_property
    def names(self) -> set[str]:
        """All that it defines, imports or uses."""
        nodes = (one for one in ast.walk(self.tree) if not isinstance(one, ast.Attribute))
        given = (getattr(one, field, None) for one in nodes for field in ("id", "name", "asname"))
        return {name.partition(".")[0] for name in given if isinstance(name, str)}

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
        return self.content[self._starts[node.lineno - 1] : self.start(node)].decode()

    def rest_of_line(self, node: ast.stmt | ast.expr) -> str:
        """After it, less a comment."""
        return self.content[self.end(node) : self._starts[node.end_lineno or 1]].decode().partition("#")[0].strip()

    def is_alone(self, statement: ast.stmt) -> bool:
        return self.indent(statement).isspace() and not self.rest_of_line(statement)

    def after(self, node: ast.stmt | ast.expr, lines: Iterable[str]) -> Insertion:
        """Whole lines, indented as it is."""
        return self._from_line(node.end_lineno or 1, self.indent(node), lines)

    def below(self, node: ast.stmt, lines: Iterable[str]) -> Insertion:
        """As `after`, and past the comments that end its block."""
        indent, number = self.indent(node), node.end_lineno or 1
        while number < len(self._lines) and re.match(rb"%b[ \t]+#" % indent.encode(), self._lines[number]):
            number += 1
        return self._from_line(number, indent, lines)

    def _from_line(self, number: int, indent: str, lines: Iterable[str]) -> Insertion:
        at = self._starts[number]
        unended = "" if self.content[:at].endswith((b"\n", b"\r")) else "\n"
        return Insertion(at, unended + "".join(f"{indent * bool(line)}{line}\n" for line in lines))

    def quoted(self, code: str) -> str:
        """With the quotes that the file prefers."""
        if self.text.count('"') < self.text.count("'"):
            return code
        return _STRING.sub(lambda found: found[0] if found[1] is None else f'"{found[1]}"', code)

    def edited(self, insertions: Iterable[Insertion]) -> bytes:
        """At one place an inner block's lines come first, and otherwise they keep their order."""
        newline, content = "\r\n" if b"\r\n" in self.content else "\n", bytearray(self.content)
        for one in sorted(dict.fromkeys(insertions), key=lambda one: (one.at, -one.depth))[::-1]:
            content[one.at : one.at] = one.text.replace("\n", newline).encode()
        return bytes(content)


class Suite:
    """The test files under a folder, each read once. One that cannot be read or edited is None."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, SuiteFile | None] = {}

    def file(self, path: str) -> SuiteFile | None:
        if path not in self._files:
            self._files[path], place = None, self._root / path
            with contextlib.suppress(OSError, ValueError, SyntaxError, RecursionError):
                if path.endswith(".py") and not place.is_symlink() and place.stat().st_size <= MAX_SOURCE_BYTES:
                    self._files[path] = SuiteFile(path, place.read_bytes())
        return self._files[path]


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
        """After each step and its assertions, and at the end for each call whose result it could check."""
        steps = list(self._steps(self.node.body))[-_MOST_PLACES:]
        last, name = self.node.body[-1], self._unused("result")
        calls = self._calls() if steps and steps[-1].after is last else ()
        return [*steps, *(Place(self, last, name=name, call=call) for call in calls)]

    def _steps(self, block: Sequence[ast.stmt]) -> Iterator["Place"]:
        for statement, following in zip(block, [*block[1:], None], strict=True):
            naming = None
            if isinstance(statement, ast.With | ast.AsyncWith):
                expecting = [one for one in statement.items if called(one.context_expr) in _EXPECTS_AN_ERROR]
                yield from () if expecting else self._steps(statement.body)
                if expecting and not expecting[0].optional_vars:
                    name = self._unused(f"raised_{statement.lineno}" if self._errors_expected > 1 else "raised")
                    naming = Insertion(self.file.end(expecting[0].context_expr), f" as {name}")
            goes_on = not isinstance(statement, ast.Return | ast.Raise)
            if goes_on and self.file.is_alone(statement) and (naming or not _asserts(following)):
                yield Place(self, statement, naming)

    @cached_property
    def _errors_expected(self) -> int:
        return sum(called(node) in _EXPECTS_AN_ERROR for node in ast.walk(self.node))

    def _calls(self) -> list[str]:
        """Its own, and the questions that its neighbours ask of the same fixtures. Those that act come last."""
        steps = [one for one in self.node.body if isinstance(one, ast.Assert | ast.Expr)]
        has = {one.arg for one in self.node.args.args} | names_in(self.node)
        checks = [step for one in self._alike() for step in one.body if _asserts(step)]
        questions = (call for call in _calls_in(checks) if not _acts(call) and names_in(call) <= has)
        own = sorted(list(_calls_in(steps))[-_MOST_CALLS:], key=_acts)
        borrowed = list(dict.fromkeys(map(self.file.code, questions)))[: 2 * _MOST_CALLS]
        return list(dict.fromkeys([*borrowed, *map(self.file.code, own)]))

    def _alike(self) -> Iterator[Function]:
        """Neighbours that have no safeguard of their own, without which one of their calls could do harm."""
        holder = next(one for one in ast.walk(self.file.tree) if self.node in ast.iter_child_nodes(one))
        fixtures = {one.arg for one in self.node.args.args}
        for one in ast.iter_child_nodes(holder):
            if isinstance(one, Function) and not one.decorator_list and {arg.arg for arg in one.args.args} <= fixtures:
                yield from () if _SAFEGUARD.search(self.file.code(one)) else [one]

    def _unused(self, name: str) -> str:
        return unused(name, set(re.findall(r"\w+", self.file.code(self.node))))

    def assertion(self, actual: str, expected: str) -> str:
        is_singleton = expected in ("None", "True", "False")
        if "self.assert" in self.file.code(self.node):
            return self.file.quoted(f"self.assert{'Is' if is_singleton else 'Equal'}({actual}, {expected})")
        return self.file.quoted(f"assert {actual} {'is' if is_singleton else '=='} {expected}")


@dataclass(frozen=True, eq=False)
class Place:
    """With a `call`, that is made once more and its result gets the `name`. `naming` names an expected error."""

    test: ExistingTest
    after: ast.stmt
    naming: Insertion | None = None
    name: str = ""
    call: str = ""

    def watched(self, number: int) -> list[Insertion]:
        look = f"__verifygate_look__({number}, locals(), globals(), {self.name!r}, {self.call!r})"
        return [*filter(None, [self.naming]), self.test.file.after(self.after, [look])]

    def extended(self, actual: str, expected: str) -> list[Insertion]:
        subjects = set(re.findall(r"\w+", actual))
        namings = [one.naming for one in self.test.places if one.naming and one.naming.text.split()[-1] in subjects]
        if self.call:
            actual = re.sub(rf"\b{self.name}\b", lambda _: self.call, actual, count=1)
        return [*namings, self.test.file.after(self.after, [self.test.assertion(actual, expected)])]


def unused(name: str, taken: Collection[str]) -> str:
    return next(one for one in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if one not in taken)


def _is_a_test(node: ast.stmt) -> TypeGuard[Function]:
    return isinstance(node, Function) and node.name.startswith("test")


def called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def _asserts(statement: ast.stmt | None) -> bool:
    is_call = isinstance(statement, ast.Expr) and called(statement.value).startswith("assert")
    return is_call or isinstance(statement, ast.Assert)


def _calls_in(statements: Iterable[ast.stmt]) -> Iterator[ast.Call]:
    for node in (node for statement in statements for node in reversed(list(ast.walk(statement)))):
        if isinstance(node, ast.Call) and node.lineno == node.end_lineno and not _NO_RESULT.search(called(node)):
            is_builtin = isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id)
            yield from () if is_builtin else [node]


def _acts(call: ast.Call) -> bool:
    return any(_ACTION.match(called(node)) for node in ast.walk(call))
