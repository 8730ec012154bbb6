"""An endpoint's inputs are the values of its request, and it meets only those that the framework lets through."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from verifygate.languages.python.source.bindings import definition
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import Function, defaults, members
from verifygate.languages.python.source.statements import last_name

# A declared limit keeps these classes out. The limit's own mutants show whether it is tested.
_KEPT_OUT = {
    **dict.fromkeys(("le", "lt", "max_digits"), ("largest",)),
    **dict.fromkeys(("ge", "gt"), ("empty",)),
    "max_length": ("largest", "many"),
    "min_length": ("empty", "one"),
    "pattern": ("empty", "one", "many", "largest", "non-ASCII"),
}


@dataclass(frozen=True)
class RequestValue:
    """`name` is a parameter, or `body.field`. The classes that are `refused` never reach the endpoint."""

    name: str
    annotation: ast.expr | None
    refused: frozenset[str]


def request_values(source: Source, function: Function, parameter: ast.arg) -> Iterator[RequestValue]:
    """None for what a dependency supplies. Of a body, the fields that the endpoint reads."""
    parts = [*_spelt_out(source, parameter.annotation), *_spelt_out(source, defaults(function).get(parameter.arg))]
    if any(last_name(part) in ("Depends", "Security") for part in parts):
        return
    models = (found for part in parts if isinstance(part, ast.Name) and (found := definition(source, part)))
    home, model = next((found for found in models if isinstance(found[1], ast.ClassDef)), (source, None))
    if not isinstance(model, ast.ClassDef):
        routes = " ".join(map(ast.unparse, function.decorator_list))
        is_in_the_path = not routes or any(f"{parameter.arg}{end}" in routes for end in "}>:")
        yield RequestValue(parameter.arg, parameter.annotation, _refused(parts, *["empty", "None"] * is_in_the_path))
        return
    reads = (node for node in ast.walk(function) if isinstance(node, ast.Attribute))
    read = {node.attr for node in reads if getattr(node.value, "id", "") == parameter.arg}
    for name, field in members(model.body).items():
        if name in read and isinstance(field, ast.AnnAssign):
            own = [*_spelt_out(home, field.annotation), *_spelt_out(home, field.value)]
            yield RequestValue(f"{parameter.arg}.{name}", field.annotation, _refused(own))


def _spelt_out(source: Source, node: ast.AST | None) -> Iterator[ast.AST]:
    """With what its aliases stand for."""
    for part in ast.walk(node) if node else ():
        found = definition(source, part) if isinstance(part, ast.Name) else None
        alias = getattr(found[1], "value", None) if found else None
        yield from (part, *(ast.walk(alias) if isinstance(alias, ast.Subscript) else ()))


def _refused(parts: list[ast.AST], *more: str) -> frozenset[str]:
    limits = (_KEPT_OUT.get(part.arg or "", ()) for part in parts if isinstance(part, ast.keyword))
    is_optional = any(getattr(part, "value", 0) is None or last_name(part) == "Optional" for part in parts)
    return frozenset({"malformed", *more, *([] if is_optional else ["None"])}).union(*limits)
