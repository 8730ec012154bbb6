"""Annotations that a library checks values against: those of a model's fields, and of a route's parameters."""

import ast
import contextlib
from collections.abc import Iterator, Mapping

from verifygate.languages.python.source.bindings import around, definition, meaning
from verifygate.languages.python.source.declarations import framework_of
from verifygate.languages.python.source.file import Source, parse_quietly
from verifygate.languages.python.source.frameworks import FRAMEWORKS
from verifygate.languages.python.source.nodes import FOR_PEOPLE, Function, members, parameters
from verifygate.languages.python.source.statements import Statement, last_name, shape

_VALIDATORS = frozenset(
    {"pydantic", "pydantic_settings", "sqlmodel", "msgspec", "fastapi", "litestar", "ninja", "typer"}
)
_ROUTES = frozenset({"get", "post", "put", "patch", "delete", "head", "options", "route", "api_route", "api_operation"})
_CHECK_ARGUMENTS = _ROUTES | {"websocket", "command", "callback", "validate_call"}
_BUILT_IN = frozenset({"List", "Dict", "Set", "FrozenSet", "Tuple", "Type"})
_WORDS = FOR_PEOPLE.union(*(one.described for one in FRAMEWORKS if one.packages & _VALIDATORS))
_MOST_HOPS = 6


def checked_hints(source: Source, node: ast.AST) -> dict[str, ast.expr]:
    """Of a field or a function, by the name that each is for."""
    if not isinstance(node, ast.AnnAssign | Function):
        return {}
    if (key := ("checked hints", node)) not in source.memo:
        source.memo[key] = dict(_of_a_field(source, node) if isinstance(node, ast.AnnAssign) else _of(source, node))
    found: dict[str, ast.expr] = source.memo[key]
    return found


def _of_a_field(source: Source, node: ast.AnnAssign) -> Iterator[tuple[str, ast.expr]]:
    owner = next((outer for outer in around(source, node) if isinstance(outer, Function | ast.ClassDef)), None)
    name = getattr(node.target, "id", "_")
    is_a_field = not name.startswith("_") and name != "model_config" and last_name(node.annotation) != "ClassVar"
    if isinstance(owner, ast.ClassDef) and is_a_field and _is_of_a_validator(source, owner):
        yield name, node.annotation


def is_endpoint(source: Source, function: Function) -> bool:
    """Whether a framework calls it with the values of a request."""
    marks = (one for one in function.decorator_list if last_name(one) in _ROUTES | {"api_view", "action"})
    is_a_view = [one.arg for one in parameters(function) if one.arg != "self"][:1] == ["request"]
    imports_a_framework = any(home.startswith(("django", "rest_framework")) for home in source.imports.values())
    return any(framework_of(source, one) for one in marks) or (is_a_view and imports_a_framework)


def _of(source: Source, function: Function) -> Iterator[tuple[str, ast.expr]]:
    """A dependency has no decorator, but its parameter says `Query()` or the like."""
    marks = [one for one in function.decorator_list if last_name(one) in _CHECK_ARGUMENTS]
    marks = [one for one in marks if _comes_from_a_validator(source, one)]
    for one in parameters(function):
        calls = (part for part in ast.walk(one) if isinstance(part, ast.Call))
        if one.annotation and (marks or any(_comes_from_a_validator(source, call) for call in calls)):
            yield one.arg, one.annotation
    keywords = {keyword.arg for one in marks for keyword in getattr(one, "keywords", ())}
    if function.returns and not _ROUTES.isdisjoint(map(last_name, marks)) and "response_model" not in keywords:
        models = (definition(source, part) for part in ast.walk(function.returns))
        if any(_is_of_a_validator(*model) for model in models if model):
            yield "return", function.returns


def _is_of_a_validator(source: Source, node: ast.AST, hops: int = _MOST_HOPS) -> bool:
    """Through its bases and decorators, and through what the project made those of."""
    parts = (*getattr(node, "bases", ()), *getattr(node, "decorator_list", ()), getattr(node, "value", None))
    return hops > 0 and any(_comes_from_a_validator(source, part, hops) for part in parts if part)


def _comes_from_a_validator(source: Source, part: ast.AST, hops: int = _MOST_HOPS) -> bool:
    root = next((inner for inner in ast.walk(getattr(part, "func", part)) if isinstance(inner, ast.Name)), part)
    scopes = (outer for outer in around(source, part) if isinstance(outer, Function))
    local = next(filter(None, (members(scope.body).get(last_name(root)) for scope in scopes)), None)
    found = (source, local) if local else definition(source, root)
    is_theirs = meaning(source, root).partition(".")[0] in _VALIDATORS
    return is_theirs or (found is not None and _is_of_a_validator(*found, hops - 1))


def limits_in(hint: ast.expr) -> Iterator[ast.AST]:
    """The values of each `Literal` and each call: what narrows a type, where the rest only names one."""
    if isinstance(hint, ast.Call):
        yield hint
    elif isinstance(hint, ast.Subscript) and last_name(hint) == "Literal":
        yield from _listed(hint.slice)
    else:
        yield from (one for part in ast.iter_child_nodes(hint) if isinstance(part, ast.expr) for one in limits_in(part))


def limit_nodes(source: Source, node: ast.AST) -> list[ast.AST]:
    """All that may be mutated in a statement's checked hints."""
    if (key := ("limits", node)) not in source.memo:
        limits = (limit for hint in checked_hints(source, node).values() for limit in limits_in(hint))
        source.memo[key] = [part for limit in limits for part in ast.walk(limit)]
    found: list[ast.AST] = source.memo[key]
    return found


def mutable_nodes(source: Source, statement: Statement) -> list[ast.AST]:
    return [statement.node, *statement.header_nodes(), *limit_nodes(source, statement.node)]


def accepted(source: Source, node: ast.AST, renames: Mapping[str, str] | None = None) -> str:
    """What a statement's checked hints accept, as text that is the same however a type is spelt."""
    return "; ".join(accepted_by_name(source, node, renames).values())


def accepted_by_name(source: Source, node: ast.AST, renames: Mapping[str, str] | None = None) -> dict[str, str]:
    return {name: _type(source, hint, renames or {}) for name, hint in checked_hints(source, node).items()}


def _type(source: Source, hint: ast.expr, renames: Mapping[str, str], hops: int = _MOST_HOPS) -> str:
    return " | ".join(sorted(set(_alternatives(source, hint, renames, hops))))


def _alternatives(source: Source, hint: ast.expr, renames: Mapping[str, str], hops: int) -> Iterator[str]:
    def each(*parts: ast.expr) -> Iterator[str]:
        return (one for part in parts for one in _alternatives(source, part, renames, hops))

    name = last_name(hint)
    name = name.lower() if name in _BUILT_IN else renames.get(name, name)
    match hint:
        case ast.Constant(str(text)):
            with contextlib.suppress(SyntaxError, ValueError):
                yield from each(*(one.value for one in parse_quietly(text).body if isinstance(one, ast.Expr)))
        case ast.BinOp(left, ast.BitOr(), right):
            yield from each(left, right)
        case ast.Subscript(_, inside) if name in ("Union", "Optional"):
            yield from each(*_listed(inside), *[ast.Constant(None)] * (name == "Optional"))
        case ast.Subscript(_, inside) if name == "Literal":
            yield from (shape(value, renames) for value in _listed(inside))
        case ast.Subscript(_, inside):
            yield f"{name}[{', '.join(_type(source, part, renames, hops) for part in _listed(inside))}]"
        case ast.Name() | ast.Attribute():
            home, given = definition(source, hint) or (source, None)
            value = getattr(given, "value", None)
            is_an_alias = hops and isinstance(value, ast.Subscript | ast.BinOp)
            yield from _alternatives(home, value, renames, hops - 1) if value and is_an_alias else [name]
        case ast.Call(function, arguments, keywords):
            yield shape([function, arguments, [one for one in keywords if one.arg not in _WORDS]], renames)
        case _:
            yield shape(hint, renames)


def _listed(inside: ast.expr) -> list[ast.expr]:
    return inside.elts if isinstance(inside, ast.Tuple) else [inside]
