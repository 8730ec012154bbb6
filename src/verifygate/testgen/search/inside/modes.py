"""Modes that the project's tests switch on and off, such as a language. Some code acts differently in one."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .carve import one_name_imports
from .cases import Scenario, needed


def _plain_call(statement: ast.stmt) -> ast.Call | None:
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and not call.keywords and all(isinstance(one, ast.Constant) for one in call.args):
        return call
    return None


def _owner(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[0]


def modes_in(tree: ast.Module) -> Iterator[Scenario]:
    """A call that opens a `try`, whose `finally` starts by calling its counterpart. Each has one step."""
    statements = (one for one in tree.body if isinstance(one, (ast.Import, ast.ImportFrom)))
    imports = [line for one in statements if not getattr(one, "level", 0) for line in one_name_imports(one)]
    for node in (node for node in ast.walk(tree) if isinstance(node, ast.Try) and node.finalbody):
        on, off = _plain_call(node.body[0]), _plain_call(node.finalbody[0])
        if on and off and _owner(on) == _owner(off):
            undo = f"lambda: {ast.unparse(off)}" if off.args else ast.unparse(off.func)
            step = f"request.addfinalizer({undo})\n{ast.unparse(on)}"
            if own := needed(imports, ast.unparse(on.func)):
                yield Scenario(tuple(sorted({*own, *needed(imports, step)})), (step,))
