"""A test's assertions in one form, whether pytest's or unittest's, with how much each pins down."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import lru_cache

from verifygate.languages.python.rules.test_functions import WrittenTest
from verifygate.languages.python.source.nodes import Function, spelled


class Strength(IntEnum):
    NONE = 0
    EXISTS = 1
    PARTIAL = 2
    CLOSE = 3
    EXACT = 4


@dataclass(frozen=True)
class Assertion:
    """`subject relation expected`, with the test's local variables written out."""

    subject: str
    relation: str
    expected: str
    strength: Strength
    text: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    node: ast.AST | None = field(default=None, compare=False)


_RELATIONS = {
    ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_UNITTEST = {
    "Equal": "==", "Equals": "==", "Is": "==", "ListEqual": "==", "DictEqual": "==", "SetEqual": "==",
    "TupleEqual": "==", "SequenceEqual": "==", "MultiLineEqual": "==", "NotEqual": "!=", "IsNot": "!=", "Less": "<",
    "LessEqual": "<=", "Greater": ">", "GreaterEqual": ">=", "In": "in", "NotIn": "not in",
}  # fmt: skip
_RAISES = re.compile(r"(?:^pytest\.(?:raises|warns|RaisesGroup)|\.assert(?:Raises|Warns)(?:Regexp?|Message)?)$")
_ASSERTING = re.compile(
    r"_*(?:assert|check|verify|expect|ensure|validate)(?:_|[A-Z]|$)|fail$|fnmatch_lines|re_match_lines"
)
_ALSO_ASSERTING = ("verifygate.proofs.", "pytest.deprecated_call", "doctest.", "hamcrest.")
_DEPTH = 4
_MAX_INLINED = 400


@lru_cache(maxsize=4096)
def checks(test: WrittenTest, depth: int = _DEPTH) -> tuple[Assertion, ...]:
    """Those that can fail the test. A call to a helper that asserts is one check."""
    return tuple(_Reader(test, depth).block(test.body))


class _Reader:
    def __init__(self, test: WrittenTest, depth: int) -> None:
        self._test, self._depth = test, depth
        self._values: dict[str, str] = {}

    def block(self, body: list[ast.stmt]) -> Iterator[Assertion]:
        for node in body:
            for check in self._statement(node):
                yield check if check.line else replace(check, line=node.lineno, text=_headline(node))
            if isinstance(node, ast.Return):
                return

    def _statement(self, node: ast.stmt) -> Iterator[Assertion]:
        match node:
            case ast.Assert(test):
                yield from (replace(check, node=node) for check in self._condition(test))
            case ast.Raise(error) if error and "Skip" not in spelled(error):
                yield Assertion(self._text(error), "raise", "", Strength.EXISTS, node=node)
            case ast.If(ast.Constant(value)):
                yield from self.block(node.body if value else node.orelse)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield from self.block(node.body)
            case _:
                yield from self._compound(node)

    def _compound(self, node: ast.stmt) -> Iterator[Assertion]:
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr | ast.withitem)]
        for call in (inner for part in parts for inner in ast.walk(part) if isinstance(inner, ast.Call)):
            yield from (replace(check, node=call) for check in self._call(call, node))
        self._assign(node)
        if not _swallows(node):
            yield from self.block(getattr(node, "body", []))
        for arm in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            yield from self.block(arm.body)
        yield from self.block(getattr(node, "orelse", []))
        yield from self.block(getattr(node, "finalbody", []))

    def _assign(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            value = self._text(node.value)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    self._values[target.id] = value if len(value) < _MAX_INLINED else f"<{hash(value):x}>"

    def _text(self, node: ast.AST) -> str:
        def written_out(match: re.Match[str]) -> str:
            name = match[0]
            return self._values.get(name, name) if name.isidentifier() else name

        # Strings are matched too, so that a word inside one is left alone.
        names = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<![\w.])[A-Za-z_]\w*\b(?!=[^=])"""
        return re.sub(names, written_out, ast.unparse(node))

    def _condition(self, test: ast.expr) -> Iterator[Assertion]:
        match test:
            case ast.BoolOp(ast.And(), values):
                for value in values:
                    yield from self._condition(value)
            case ast.BoolOp(ast.Or(), values):
                if not any(isinstance(value, ast.Constant) and value.value for value in values):
                    yield Assertion(self._text(test), "either", "", Strength.EXISTS)
            case ast.Compare(left, operators, rights):
                for operator, right in zip(operators, rights, strict=True):
                    yield from self._comparison(left, _RELATIONS[type(operator)], right)
                    left = right
            case ast.Constant(value) if value:
                return
            case ast.Tuple([_, *_]):  # always true
                return
            case ast.UnaryOp(ast.Not(), operand):
                yield Assertion(self._text(operand), "false", "", Strength.PARTIAL)
            case ast.Call(ast.Name("isinstance"), [value, kind]):
                yield Assertion(self._text(value), "isinstance", self._text(kind), Strength.EXISTS)
            case _:
                yield Assertion(self._text(test), "true", "", Strength.PARTIAL)

    def _comparison(self, left: ast.expr, relation: str, right: ast.expr) -> Iterator[Assertion]:
        if relation in _MIRRORED and (_is_expectation(left) and not _is_expectation(right)):
            left, relation, right = right, _MIRRORED[relation], left
        if relation == "==" and ast.dump(left) == ast.dump(right) and "(" not in ast.unparse(left):
            return
        subject, expected = self._text(left), self._text(right)
        if relation in ("in", "not in") and not _is_expectation(right):
            subject, relation, expected = expected, f"has {relation}", subject
        exact = Strength.CLOSE if "approx(" in expected else Strength.EXACT
        exact = Strength.EXISTS if expected in ("ANY", "mock.ANY") else exact
        yield Assertion(
            subject, relation, expected, {"==": exact, "!=": Strength.EXISTS}.get(relation, Strength.PARTIAL)
        )

    def _call(self, call: ast.Call, statement: ast.stmt) -> Iterator[Assertion]:
        name, args = self._test.module.resolve(call.func), call.args
        last = name.rpartition(".")[2]
        method = last.removeprefix("assert") if name.startswith("self.assert") else ""
        if _RAISES.search(name):
            pattern = next((k.value for k in call.keywords if k.arg in ("match", "check")), None)
            pattern = args[1] if len(args) > 1 and last.endswith(("Regex", "Regexp", "Message")) else pattern
            body = statement.body[-1] if isinstance(statement, ast.With | ast.AsyncWith) else None
            subject = self._text(body) if body else ", ".join(map(self._text, args[1:]))
            kind = self._text(args[0]) if args else "Exception"
            strength = Strength.EXISTS if is_broad(kind) else Strength.EXACT if pattern else Strength.CLOSE
            relation = "warns" if "warns" in last.lower() else "raises"
            yield Assertion(subject, relation, f"{kind} {self._text(pattern)}" if pattern else kind, strength)
        elif method in _UNITTEST and len(args) > 1:
            yield from self._comparison(args[0], _UNITTEST[method], args[1])
        elif method in ("True", "False") and args:
            yield from self._condition(args[0] if method == "True" else ast.UnaryOp(ast.Not(), args[0]))
        elif method in ("IsNone", "IsNotNone") and args:
            yield from self._comparison(args[0], "==" if method == "IsNone" else "!=", ast.Constant(None))
        elif self._asserts(call, name, last):
            close = method in ("AlmostEqual", "CountEqual")
            loose = last in ("assertIsInstance", "assert_called", "assert_called_once", "assert_awaited")
            strength = Strength.CLOSE if close else Strength.EXISTS if loose else Strength.EXACT
            words = [*map(self._text, args), *(f"{k.arg}={self._text(k.value)}" for k in call.keywords)]
            if isinstance(call.func, ast.Attribute) and re.match(r"assert_(?!that)", last) and "mock" not in name:
                words.insert(0, self._text(call.func.value))
            relation = "isinstance" if method == "IsInstance" else last
            yield Assertion(words[0] if words else "", relation, ", ".join(words[1:]), strength)

    def _asserts(self, call: ast.Call, name: str, last: str) -> bool:
        if helper := self._test.helper(call):
            if self._depth and helper.node is not self._test.node and checks(helper, self._depth - 1):
                return True
            if helper.node.name == last:
                return False
        if name.startswith(_ALSO_ASSERTING) or last == "raise_for_status":
            return True
        if name == "subprocess.run":
            return any(keyword.arg == "check" for keyword in call.keywords)
        # The product's own `check_stock()` is what is tested, and no assertion.
        foreign = name.partition(".")[0] in ("self", "pytest") or spelled(call.func) != name or "regression" in name
        foreign = (
            foreign or name.partition(".")[0] in self._test.module.imports
        ) and not self._test.project.is_product(name)
        sure = last.lstrip("_").startswith("assert") or last.endswith("match_lines")
        return sure or (foreign and bool(_ASSERTING.match(last))) or self._method_asserts(last)

    def _method_asserts(self, name: str) -> bool:
        """A method of a helper class in the same file, whatever holds its instance."""
        module = self._test.module
        methods = ((key, node) for key, node in module.functions.items() if key.endswith(f".{name}"))
        return bool(self._depth) and any(
            isinstance(node, Function) and checks(WrittenTest(self._test.project, module, key, node), 0)
            for key, node in methods
        )


def is_broad(kind: str) -> bool:
    return bool({"Exception", "BaseException"} & set(re.findall(r"[\w.]+", kind)))


def _is_expectation(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        return _is_expectation(node.operand)
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return all(map(_is_expectation, node.elts))
    return isinstance(node, ast.Constant | ast.Dict) or spelled(node).endswith(("approx()", "expected"))


def _swallows(node: ast.stmt) -> bool:
    """A `try` or `suppress` that would catch a failed assertion and say nothing."""

    def catches(kinds: str) -> bool:
        return "AssertionError" in kinds or is_broad(kinds)

    if isinstance(node, ast.With):
        managers = (ast.unparse(item.context_expr) for item in node.items)
        return any("suppress(" in manager and catches(manager) for manager in managers)
    return any(
        catches(ast.unparse(handler.type) if handler.type else "Exception")
        and not re.search(r"\b(raise|fail|assert)", ast.unparse(handler.body))
        for handler in getattr(node, "handlers", ())
    )


def _headline(node: ast.stmt) -> str:
    text = ast.unparse(node).partition("\n")[0].removesuffix(":")
    return text if len(text) <= 120 else f"{text[:117]}..."
