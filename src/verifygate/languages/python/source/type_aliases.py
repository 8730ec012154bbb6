"""Statements that only name a type."""

import ast
import re
from collections.abc import Iterator

from verifygate.languages.python.source.bindings import around, definition, meaning
from verifygate.languages.python.source.checked_hints import checked_hints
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
    if checked_hints(source, node):
        return False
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
        uses = (use for name in names for use in _uses(source, name))
        return not any(_is_asked_at_run_time(module, use) for module, use in uses)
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
    if isinstance(call, ast.Call) and last_name(call) in ("isinstance", "issubclass", "get_args"):
        return True
    outers = [use, *around(source, use)]
    return any(hint in outers for outer in outers for hint in checked_hints(source, outer).values())


def _uses(source: Source, name: str) -> Iterator[tuple[Source, ast.AST]]:
    """Its own file's first."""
    yield from ((source, use) for use in _named(source, name))
    others = (one for one in (source.project.mentioning(name) if source.project else ()) if one.path != source.path)
    yield from ((module, use) for module in others for use in _named(module, name))


def _named(module: Source, name: str) -> list[ast.AST]:
    attributes = (node for node in module.parents if isinstance(node, ast.Attribute) and node.attr == name)
    return [*module.uses.get(name, ()), *attributes]


def _only_annotates(source: Source, name: str) -> bool:
    in_types = (_is_in_a_type(module, use) for module, use in _uses(source, name))
    return next(in_types, False) and all(in_types)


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
