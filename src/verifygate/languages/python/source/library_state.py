"""Code that may alter a library's state for the rest of the process. The probe follows only the project's own."""

import ast
from collections.abc import Collection

from verifygate.languages.python.source.bindings import meaning
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import Statement, dotted, last_name

# These do so whatever they are called on, as in `patcher.start()`.
_ALTERING = frozenset({"start", "setattr", "delattr", "getcontext", "setLevel", "addHandler", "removeHandler"})
_HARMLESS = ("pytest.", "time.sleep", "asyncio.sleep", "warnings.warn")


def may_alter_a_library(source: Source, function: Statement, own: Collection[str]) -> bool:
    """Whether it stores into one, or calls one and drops the result. `own` are the project's packages."""

    def is_a_librarys(node: ast.AST) -> bool:
        path = meaning(source, node) if dotted(node).partition(".")[0] in source.imports else ""
        return bool(path) and path.partition(".")[0] not in own and not path.startswith(_HARMLESS)

    def alters(node: ast.AST) -> bool:
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                return is_a_librarys(node)
            case ast.Expr(ast.Call(called) | ast.Await(ast.Call(called))):
                return is_a_librarys(called)
            case ast.Call(called):
                return last_name(called) in _ALTERING and not dotted(called).startswith("monkeypatch.")
        return False

    return any(map(alters, ast.walk(function.node)))
