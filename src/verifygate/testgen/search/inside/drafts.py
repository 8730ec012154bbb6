"""A case while it is being changed: what its names stand for, and which parameter each argument goes to."""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from .calls import Parameter, find, method_parameters, parameters
from .cases import KEPT_KEYWORDS, PinnedCase, bound_name, is_control

NAMEABLE = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def put(tree: ast.AST, old: ast.AST, new: ast.AST) -> None:
    for node in ast.walk(tree):
        for field, value in ast.iter_fields(node):
            if value is old:
                setattr(node, field, new)
            elif isinstance(value, list) and any(item is old for item in value):
                value[:] = [new if item is old else item for item in value]


def _imported(statement: str) -> Any:
    words = statement.split()
    if words[0] == "from":
        return find(words[1], words[3])
    return sys.modules.get(words[1] if "as" in words else bound_name(statement))


class Draft:
    """A case being changed, with what is known of the names in it."""

    def __init__(self, pin: PinnedCase) -> None:
        self.steps = list(pin.case.steps)
        self.imports = {bound_name(line): line for line in pin.case.imports}
        self.classes = {name: find(module, kind) for name, module, kind in pin.types}
        self.functions = [name for name, _, kind in pin.types if kind == "function"]

    def free(self) -> list[int]:
        """The numbers of the steps that may be changed."""
        return [at for at, step in enumerate(self.steps) if not is_control(step)] or [len(self.steps) - 1]

    def words(self) -> list[str]:
        texts = (text for at in self.free() for text in re.findall(r"'([^']*)'", self.steps[at]))
        return [word for text in texts for word in re.findall(r"[^\s\\]+", text)]

    def resolve(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return _imported(self.imports[node.id]) if node.id in self.imports else None
        if isinstance(node, ast.Attribute):
            owner = self.resolve(node.value)
            return inspect.getattr_static(owner, node.attr, None) if inspect.ismodule(owner) else None
        return None

    def signature(self, call: ast.Call) -> tuple[Any, list[Parameter]]:
        callee = self.resolve(call.func)
        if callee is not None:
            return callee, parameters(callee) or []
        holder, name = (call.func.value, call.func.attr) if isinstance(call.func, ast.Attribute) else (call.func, "")
        kind = self.classes.get(holder.id) if isinstance(holder, ast.Name) else None
        kind = kind or self.resolve(holder.func if isinstance(holder, ast.Call) else holder)
        if not inspect.isclass(kind):
            return None, []
        return getattr(kind, name or "__call__", None), method_parameters(kind, name or "__call__") or []


def bound(call: ast.Call, wanted: list[Parameter]) -> Iterator[tuple[Parameter, ast.expr]]:
    positional = [p for p in wanted if p.kind not in (Parameter.KEYWORD_ONLY, Parameter.VAR_KEYWORD)]
    for number, argument in enumerate(call.args):
        if positional and not isinstance(argument, ast.Starred):
            yield positional[min(number, len(positional) - 1)], argument
    by_name = {parameter.name: parameter for parameter in wanted}
    yield from ((by_name[word.arg], word.value) for word in call.keywords if word.arg in by_name)


def names_in(node: ast.AST) -> list[ast.expr | None]:
    """Its parts that name a key, a file, a variable or an encoding."""
    if isinstance(node, ast.Dict):
        return node.keys if len(node.keys) > 2 else []
    if isinstance(node, ast.BinOp) and ast.unparse(node.left) == "tmp_path":
        return [node.right]
    if isinstance(node, ast.keyword) and node.arg in KEPT_KEYWORDS:
        return [node.value]
    return [*node.args[:1]] if isinstance(node, ast.Call) and ast.unparse(node.func) == "monkeypatch.setenv" else []


@lru_cache(maxsize=4096)
def without_twin_keys(step: str) -> str:
    """Only the last of a table's equal keys counts, and a linter objects to the others."""
    with contextlib.suppress(SyntaxError, ValueError):
        tree = ast.parse(step)
        for table in [node for node in ast.walk(tree) if isinstance(node, ast.Dict)]:
            last = {ast.dump(key) if key else at: at for at, key in enumerate(table.keys)}.values()
            if len(last) < len(table.keys):
                table.keys, table.values = [table.keys[at] for at in last], [table.values[at] for at in last]
                step = ast.unparse(tree)
    return step
