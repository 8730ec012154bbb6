"""Statements that only name a type."""

import ast
import re

from verifygate.languages.python.source.bindings import around, definition, meaning
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import spelled
from verifygate.languages.python.source.statements import Statement, assigned_names, last_name

_MAKERS = frozenset({"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType"})
_GENERIC = re.compile(
    r"(?:typing|typing_extensions|collections|collections\.abc)\.\w+|re\.(?:Pattern|Match)|os\.PathLike"
    r"|dict|frozenset|list|set|tuple|type|Annotated|Callable|Literal|Optional|Union"
)
_PLAIN = frozenset({"str", "int", "float", "bytes", "bool"})


def is_cast(source: Source, node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and meaning(source, node.func) in (
        "cast",
        "typing.cast",
        "typing_extensions.cast",
    )


def names_a_type(source: Source, statement: Statement) -> bool:
    node = statement.node
    if type(node).__name__ == "TypeAlias" or (isinstance(node, ast.AnnAssign) and node.value is None):
        return True
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    value, names = node.value, assigned_names(node)
    if isinstance(value, ast.Call):
        return last_name(value) in _MAKERS and not statement.function
    is_declared = last_name(getattr(node, "annotation", None)) == "TypeAlias"
    if (statement.function and not is_declared) or any(isinstance(part, ast.Call) for part in ast.walk(value)):
        return False  # `Annotated[int, Field(gt=0)]` validates
    if is_declared or _is_type_form(source, value):
        return not any(_is_asked_at_run_time(source, use) for name in names for use in source.uses.get(name, ()))
    could_be = isinstance(value, ast.Subscript) or isinstance(getattr(value, "op", None), ast.BitOr)
    return could_be and len(names) == 1 and not statement.classes and _only_annotates(source, names[0])


def _is_type_form(source: Source, node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        sides = (node.left, node.right)
        return any(_is_type_form(source, side) or _is_a_type(source, side) for side in sides)
    return isinstance(node, ast.Subscript) and bool(_GENERIC.fullmatch(meaning(source, node.value)))


def _is_a_type(source: Source, node: ast.expr) -> bool:
    """A member of a `Flag` is none, though it is found in a class."""
    found = definition(source, node)
    is_a_class = found is not None and isinstance(found[1], ast.ClassDef) and found[1].name == last_name(node)
    return is_a_class or spelled(node) in _PLAIN or getattr(node, "value", 0) is None


def _is_asked_at_run_time(source: Source, use: ast.AST) -> bool:
    call = source.parents.get(use)
    return isinstance(call, ast.Call) and last_name(call) in ("isinstance", "issubclass", "get_args")


def _only_annotates(source: Source, name: str) -> bool:
    def uses(module: Source) -> list[bool]:
        attributes = (node for node in module.parents if isinstance(node, ast.Attribute) and node.attr == name)
        return [_is_in_a_type(module, use) for use in (*module.uses.get(name, ()), *attributes)]

    if not all(uses(source)):
        return False
    everywhere = [
        use for module in (source.project.mentioning(name) if source.project else [source]) for use in uses(module)
    ]
    return bool(everywhere) and all(everywhere)


def _is_in_a_type(source: Source, node: ast.AST) -> bool:
    for outer in around(source, node):
        if node in (getattr(outer, "annotation", None), getattr(outer, "returns", None)) or _is_type_form(
            source, outer
        ):
            return True
        if isinstance(outer, ast.Call) and is_cast(source, outer) and outer.args[:1] == [node]:
            return True
        node = outer
    return False
