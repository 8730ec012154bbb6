"""What a name in a file stands for, and which of the project's functions a call can reach."""

import ast
import io
import queue
import re
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import Function, members, spelled

Reachable = tuple[Source, Function]
_STANDARD_KINDS = (str, bytes, list, dict, set, int, io.TextIOWrapper, socket.socket, queue.Queue, Path)
_BUILT_IN_METHODS = frozenset(name for kind in _STANDARD_KINDS for name in dir(kind))
_SAME_AS_THEIR_VALUES = frozenset({"IntEnum", "IntFlag", "StrEnum"})
_MOST_NAMESAKES = 12


def around(source: Source, node: ast.AST) -> Iterator[ast.AST]:
    """Innermost first."""
    while outer := source.parents.get(node):
        yield outer
        node = outer


def function_of(source: Source, node: ast.AST) -> Function | None:
    return next((outer for outer in around(source, node) if isinstance(outer, Function)), None)


def locals_of(source: Source, function: Function) -> frozenset[str]:
    """Its parameters and the names that it assigns."""
    if (key := ("locals", function)) not in source.memo:
        nodes = list(ast.walk(function))
        stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        source.memo[key] = frozenset(stored | {node.arg for node in nodes if isinstance(node, ast.arg)})
    names: frozenset[str] = source.memo[key]
    return names


def meaning(source: Source, node: ast.AST) -> str:
    """An expression's dotted path through the imports. Empty if it starts from a name of the file's own."""
    first = spelled(node).partition(".")[0].rstrip("()[]")
    scopes = (outer for outer in around(source, node) if isinstance(outer, Function))
    if any(first in locals_of(source, scope) for scope in scopes):
        return ""
    return "" if first in source.names and first not in source.imports else source.resolve(node)


def definition(source: Source, node: ast.AST) -> tuple[Source, ast.AST] | None:
    """Where the project defines a name that is no local variable."""
    if path := meaning(source, node):
        is_imported = spelled(node).partition(".")[0] in source.imports
        is_standard = path.partition(".")[0] in sys.stdlib_module_names
        return source.project.define(path) if source.project and is_imported and not is_standard else None
    scope, name = function_of(source, node), spelled(node)
    return (
        (source, source.names[name])
        if name in source.names and not (scope and name in locals_of(source, scope))
        else None
    )


def reachable(source: Source, call: ast.Call) -> list[Reachable]:
    """Empty where the call may leave the project. Types are not known, so a method may be any of its name."""
    function = call.func
    if found := definition(source, function):
        home, node = found
        if isinstance(node, ast.ClassDef) and home.project:
            made = home.project.method(home, node.name, "__init__")
            return [(made[0], made[2])] if made else []
        if isinstance(node, Function) and spelled(function).partition(".")[0] not in source.names.keys() - {node.name}:
            return [(home, node)]
    if not isinstance(function, ast.Attribute) or spelled(function).partition(".")[0] in source.imports:
        return []
    owner = next((outer.name for outer in around(source, call) if isinstance(outer, ast.ClassDef)), "")
    if spelled(function.value) in ("self", "cls"):
        if source.project and not source.project.method(source, owner, function.attr):
            return []
    elif spelled(function.value) == "super()" or function.attr in _BUILT_IN_METHODS:
        return []
    project = source.project
    modules = (
        [m for m in project.mentioning(f"def {function.attr}(") if not project.is_test(m.path)] if project else [source]
    )
    namesakes = [(m, node) for m in modules for name, node in m.functions.items() if name.endswith(f".{function.attr}")]
    return namesakes if len(namesakes) <= _MOST_NAMESAKES else []


def parameter_for(target: Reachable, call: ast.Call, argument: ast.AST) -> str | None:
    """The parameter that takes one of a call's `args` or `keywords`. None if a star hides which."""
    home, function = target
    spec = function.args
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    if isinstance(argument, ast.keyword):
        return argument.arg if argument.arg in (*positional, *(arg.arg for arg in spec.kwonlyargs)) else None
    is_static = any(spelled(mark) == "staticmethod" for mark in function.decorator_list)
    at = next(at for at, one in enumerate(call.args) if one is argument)
    if any(isinstance(one, ast.Starred) for one in call.args[: at + 1]):
        return None
    at += isinstance(home.parents.get(function), ast.ClassDef) and not is_static
    return positional[at] if at < len(positional) else None


def reads(scope: ast.AST, name: str) -> list[ast.Name]:
    names = (node for node in ast.walk(scope) if isinstance(node, ast.Name) and node.id == name)
    return [node for node in names if isinstance(node.ctx, ast.Load)]


def is_stub(function: Function) -> bool:
    def is_empty(node: ast.stmt) -> bool:
        unimplemented = isinstance(node, ast.Raise) and node.exc and spelled(node.exc).startswith("NotImplementedError")
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return bool(unimplemented) or is_text or isinstance(node, ast.Pass)

    return all(map(is_empty, function.body))


def literal_of(source: Source, node: ast.AST) -> ast.Constant | None:
    """The value of a constant in a module, a plain class, or an enum whose members equal their values.

    Not of one that may be set as the program runs: a flag, a blank, a `global`, or one that a star import may replace.
    """
    owner, _, name = spelled(node).rpartition(".")
    found = definition(source, node.value if isinstance(node, ast.Attribute) else node) if name.isupper() else None
    if found is None or re.search(rf"\bglobal .*\b{name}\b|import \*", found[0].text):
        return None
    given: ast.AST | None = found[1]
    if owner and isinstance(given, ast.ClassDef | ast.Module):
        bases = {spelled(base).rpartition(".")[2] for base in getattr(given, "bases", ())}
        given = members(given.body).get(name) if not bases or bases & _SAME_AS_THEIR_VALUES else None
    elif owner:
        return None
    value = given.value if isinstance(given, ast.Assign | ast.AnnAssign) else None
    return value if isinstance(value, ast.Constant) and not isinstance(value.value, bool | None) else None
