"""Calls that only write to a log."""

import ast
import re

from verifygate.languages.python.source.bindings import definition, meaning
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import spelled

_METHODS = frozenset(
    {"debug", "info", "warning", "warn", "error", "exception", "critical", "log", "trace", "success", "isEnabledFor"}
)
_MAKER = re.compile(r"(?:^|\.)(?:getLogger|get_logger|get_task_logger|LoggerAdapter|getChild)(?:\(\).*)?$")
_LIBRARIES = ("logging", "structlog", "loguru.logger")
_NAME = re.compile(r"(?:^|[._])(?:log|logger|logging)$", re.I)


def makes_a_logger(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and bool(_MAKER.search(spelled(node.func)))


def is_log_call(source: Source, node: ast.AST | None) -> bool:
    match node:
        case ast.Call(ast.Attribute(receiver, method)) if method in _METHODS:
            return _is_logger(source, receiver)
    return False


def _is_logger(source: Source, node: ast.expr) -> bool:
    """By what it is bound to. Its name decides only where the text does not show that, as for a parameter."""
    if makes_a_logger(node) or meaning(source, node).startswith(_LIBRARIES):
        return True
    home, bound = definition(source, node) or (source, _assignment(source, node))
    value = getattr(bound, "value", None)
    if makes_a_logger(value):
        return True
    made_by = definition(home, value.func) if isinstance(value, ast.Call) else None
    if made_by and isinstance(made_by[1], ast.ClassDef):
        return any(made_by[0].resolve(base).startswith(_LIBRARIES) for base in made_by[1].bases)
    return bool(_NAME.search(spelled(node)))


def _assignment(source: Source, node: ast.expr) -> ast.AST | None:
    """Of a local variable, or of an attribute such as `self.log`."""
    if "assignments" not in source.memo:
        assignments = (one for one in source.parents if isinstance(one, ast.Assign) and isinstance(one.value, ast.Call))
        source.memo["assignments"] = {spelled(one.targets[0]): one for one in assignments}
    found: ast.AST | None = source.memo["assignments"].get(spelled(node))
    return found
