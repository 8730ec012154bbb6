"""Conditions that ask which platform or Python this is, and the code that they keep from running here."""

import ast
import operator
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from verifygate.languages.python.source.bindings import definition, meaning
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import spelled
from verifygate.languages.python.source.statements import Statement

_FACT = re.compile(r"(?:sys\.(?:version_info|platform|implementation|hexversion)|os\.name|platform\.\w+\(\))(?!\w)")
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge, ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b,
}  # fmt: skip
_HOPS = 3


def asks_the_platform(source: Source, test: ast.AST, hops: int = _HOPS) -> bool:
    """And nothing else. One interpreter on one machine can take only one arm of such a condition."""
    match test:
        case ast.BoolOp(_, values):
            return all(asks_the_platform(source, value, hops) for value in values)
        case ast.UnaryOp(ast.Not(), operand):
            return asks_the_platform(source, operand, hops)
        case ast.Compare(left, _, rights):
            asked = [side for side in (left, *rights) if not _is_literal(side)]
            return bool(asked) and all(_is_fact(source, side) for side in asked)
        case ast.Call(ast.Attribute(subject, "startswith" | "endswith"), [prefix]):
            return _is_fact(source, subject) and _is_literal(prefix)
        case ast.Name("__debug__"):
            return True
    flag = _flag(source, test) if hops else None
    return flag is not None and asks_the_platform(*flag, hops - 1)


def platform_checks(source: Source, test: ast.AST) -> Iterator[ast.AST]:
    """The parts of a condition that ask."""
    if asks_the_platform(source, test):
        yield test
    elif isinstance(test, ast.BoolOp):
        yield from (check for value in test.values for check in platform_checks(source, value))


def is_platform_flag(source: Source, node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Assign | ast.AnnAssign)
        and node.value is not None
        and asks_the_platform(source, node.value)
    )


def answer_here(source: Source, test: ast.AST, hops: int = _HOPS) -> bool | None:
    """None where more than the platform decides."""
    match test:
        case ast.BoolOp(kind, values):
            answers, decisive = {answer_here(source, value, hops) for value in values}, isinstance(kind, ast.Or)
            return decisive if decisive in answers else None if None in answers else not decisive
        case ast.UnaryOp(ast.Not(), operand):
            return None if (answer := answer_here(source, operand, hops)) is None else not answer
    if flag := _flag(source, test) if hops else None:
        return answer_here(*flag, hops - 1)
    try:
        return bool(_value(source, test)) if asks_the_platform(source, test) else None
    except (ValueError, TypeError, LookupError):
        return None


def runs_elsewhere(source: Source, statement: Statement) -> bool:
    """Whether the `if` around it, or a guard before it in its block, keeps it from running here."""
    parent = statement.parent
    if (
        parent
        and isinstance(parent.node, ast.If)
        and answer_here(source, parent.node.test) is (statement.block != "body")
    ):
        return True
    if _is_for_a_missing_package(statement):
        return True
    if (key := ("leaves", parent, statement.block)) not in source.memo:
        block = parent.within(statement.block) if parent else source.statements
        source.memo[key] = next((one.last_line for one in block if _leaves_here(source, one.node)), None)
    return source.memo[key] is not None and statement.first_line > source.memo[key]


def _is_for_a_missing_package(clause: Statement) -> bool:
    """An `except ImportError` around imports, and calls of nothing else. Only another set of packages can enter it."""
    match clause.node, clause.parent:
        case ast.ExceptHandler(ast.Name("ImportError" | "ModuleNotFoundError")), Statement(node=ast.Try(body)):
            nodes = [node for statement in body for node in ast.walk(statement)]
            imported = {(one.asname or one.name).partition(".")[0] for one in nodes if isinstance(one, ast.alias)}
            called = {spelled(one.func).partition(".")[0] for one in nodes if isinstance(one, ast.Call)}
            return clause.function is None and bool(imported) and called <= imported
    return False


def _leaves_here(source: Source, node: ast.AST) -> bool:
    if isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return | ast.Raise):
        return answer_here(source, node.test) is True
    return isinstance(node, ast.Assert) and answer_here(source, node.test) is False


def _is_literal(node: ast.AST) -> bool:
    is_collection = isinstance(node, ast.Tuple | ast.List | ast.Set)
    return isinstance(node, ast.Constant) or (is_collection and all(map(_is_literal, getattr(node, "elts", ()))))


def _is_fact(source: Source, node: ast.AST) -> bool:
    is_bound = spelled(node).partition(".")[0].rstrip("()[]") in ("sys", "os", *source.imports)
    return is_bound and bool(_FACT.match(source.resolve(node))) and bool(meaning(source, node))


def _flag(source: Source, node: ast.AST) -> tuple[Source, ast.expr] | None:
    """What a name such as `WINDOWS` was set to, if it is set once."""
    first = spelled(node).partition(".")[0]
    is_global = isinstance(node, ast.Name | ast.Attribute) and (first in source.names or first in source.imports)
    home, bound = (definition(source, node) if is_global else None) or (source, None)
    if not (isinstance(bound, ast.Assign | ast.AnnAssign) and bound.value):
        return None
    name = re.escape(spelled(node).rpartition(".")[2])
    return (home, bound.value) if len(re.findall(rf"(?m)^\s*{name}\s*(?::[^=\n]+)?=(?!=)", home.text)) == 1 else None


def _value(source: Source, node: ast.AST) -> Any:
    """Raises ValueError for what it does not know."""
    version = (*(source.project.python if source.project else sys.version_info[:3]), "final", 0)
    facts = {
        "sys.platform": sys.platform,
        "os.name": os.name,
        "__debug__": True,
        "platform.system()": platform.system(),
    }
    facts_of_python = {
        "sys.version_info": version,
        "sys.version_info.major": version[0],
        "sys.version_info.minor": version[1],
    }
    match node:
        case ast.Compare(left, [relation], [right]):
            return _COMPARISONS[type(relation)](_value(source, left), _value(source, right))
        case ast.Call(ast.Attribute(subject, "startswith"), [prefix]):
            return str.startswith(_value(source, subject), _value(source, prefix))
        case ast.Subscript(subject, ast.Slice(None, ast.Constant(stop), None)):
            return _value(source, subject)[:stop]
        case ast.Subscript(subject, ast.Constant(index)):
            return _value(source, subject)[index]
    return {**facts, **facts_of_python}.get(source.resolve(node)) or ast.literal_eval(node)
