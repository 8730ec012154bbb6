"""Which classes of value each changed public parameter has met, and which it has not."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from verifygate.languages.python.rules.api import is_public
from verifygate.languages.python.rules.request_values import RequestValue, request_values
from verifygate.languages.python.rules.units import ChangedFunction
from verifygate.languages.python.source.bindings import reads
from verifygate.languages.python.source.checked_hints import is_endpoint
from verifygate.languages.python.source.nodes import Function, defaults, parameters
from verifygate.languages.python.source.statements import shape
from verifygate.model.quality import Input

_ALWAYS = ("empty", "None", "largest", "malformed")
_NEEDED = {
    "number": _ALWAYS,
    "collection": (*_ALWAYS, "one", "many"),
    "mapping": (*_ALWAYS, "one", "many"),
    "text": (*_ALWAYS, "one", "many", "non-ASCII"),
    "bytes": (*_ALWAYS, "one", "many", "non-ASCII"),
}
_ANNOTATED = {
    "number": "int|float|Decimal",
    "text": "str",
    "bytes": "bytes|bytearray",
    "mapping": "dict|Dict|Mapping|MutableMapping",
    "collection": "list|List|set|Set|frozenset|Sequence|MutableSequence|Collection|Iterable|deque",
}


@dataclass(frozen=True)
class Sighting:
    """One value that reached a parameter. `refused` says that its test expected an error."""

    parameter: str
    kind: str
    classes: tuple[str, ...]
    refused: bool


def inputs(unit: ChangedFunction, sightings: Sequence[Sighting]) -> Iterator[Input]:
    """Flags, callables and objects have no such classes, and are left out."""
    is_protocol = unit.node.name.startswith("__") and unit.node.name not in ("__init__", "__new__", "__call__")
    if not (is_public(unit.name) and is_public(unit.module.name)) or is_protocol:
        return
    if not sightings:
        return  # no test runs it, which its row says; or only in another process, where its arguments are not seen
    for parameter, value in _values(unit):
        seen = [sighting for sighting in sightings if sighting.parameter == value.name]
        declared = _declared(value.annotation)
        usual = Counter(s.kind for s in seen if not s.refused and s.kind != "none")
        usual = usual or Counter(s.kind for s in seen if s.kind != "none")
        kinds = declared if declared is not None else [kind for kind, _ in usual.most_common(1)]
        # In a union, the kind that the tests use most is the one to judge.
        kind = max(kinds, key=lambda kind: usual[kind], default="object" if seen or declared is not None else "")
        if (kind and kind not in _NEEDED) or usual["object"] > usual[kind]:
            continue
        met = {name for sighting in seen if sighting.kind == kind for name in sighting.classes}
        met |= {"many"} if "largest" in met else set()
        met |= {"None"} if any(sighting.kind == "none" for sighting in seen) else set()
        # A wrong number is out of range, but for text and structures being refused is what malformed means.
        strange = (
            s.kind not in kinds or (s.refused and kind != "number" and "empty" not in s.classes)
            for s in seen
            if s.kind != "none"
        )
        met |= {"malformed"} if any(strange) else set()
        needed = [name for name in _NEEDED.get(kind, _ALWAYS) if name not in value.refused]
        needed = [name for name in needed if value.refused or _can_be(name, unit, parameter, kind, declared)]
        have, lack = tuple(name for name in needed if name in met), tuple(name for name in needed if name not in met)
        yield Input(unit.path, unit.node.lineno, unit.name, value.name, kind or "unknown", have, lack)


def _values(unit: ChangedFunction) -> Iterator[tuple[ast.arg, RequestValue]]:
    is_served = is_endpoint(unit.module, unit.node)
    for one in _changed_parameters(unit):
        own = [RequestValue(one.arg, one.annotation, frozenset())]
        yield from ((one, value) for value in (request_values(unit.module, unit.node, one) if is_served else own))


def _can_be(name: str, unit: ChangedFunction, parameter: ast.arg, kind: str, declared: list[str] | None) -> bool:
    """Whether a caller who keeps to the parameter's type can pass a value of this class."""
    if name == "None":
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
        is_default = _defaults(unit.node)[parameter.arg] == ast.dump(ast.Constant(None))
        is_asked = re.search(rf"\b{parameter.arg} is (not )?None\b", unit.module.lines_of(unit.node))
        return bool(
            is_default or is_asked or re.search(r"\| None$|^None \||Optional\[|, None\]$", annotation.strip("'"))
        )
    if name == "malformed" and declared is not None:  # then it means "refused", which takes code that refuses
        return kind != "number" and any(isinstance(node, ast.Raise) for node in ast.walk(unit.node))
    return True


def _changed_parameters(unit: ChangedFunction) -> list[ast.arg]:
    """Those that the function reads; in an old one, that it uses in a new way or that have a new default."""
    own = [arg for arg in parameters(unit.node) if arg.arg not in ("self", "cls") and not arg.arg.startswith("_")]
    if unit.before is None:
        return [arg for arg in own if reads(unit.node, arg.arg)]
    before, after = _defaults(unit.before), _defaults(unit.node)
    fresh = {name for name, _ in _uses(unit.node) - _uses(unit.before)}
    return [arg for arg in own if arg.arg in fresh or before.get(arg.arg, after[arg.arg]) != after[arg.arg]]


def _uses(function: Function) -> Counter[tuple[str, str]]:
    """Each name, with what is done to it. One that is only handed on or stored is its receiver's input."""
    found: Counter[tuple[str, str]] = Counter()
    for node in (node for statement in function.body for node in ast.walk(statement)):
        parts = list(ast.iter_child_nodes(node))
        names = [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)]
        if names and (how := _use(node)):
            literals = [shape(part) for part in parts if isinstance(part, ast.Constant | ast.operator | ast.cmpop)]
            found.update((name, f"{how} {literals}") for name in names)
    return found


def _use(node: ast.AST) -> str:
    match node:
        case ast.Subscript(_, ast.Constant(str())) | ast.Attribute(_, "get"):
            return ""  # that entry is the input, and not the whole
        case ast.Compare(_, [ast.Is() | ast.IsNot()]) | ast.Call(ast.Name("isinstance")):
            return ""  # the ledger asks for both ways
        case ast.Call(ast.Name(name)):
            return name if hasattr(builtins, name) and name.islower() else ""
        case ast.Attribute(_, name):
            return name
        case (
            ast.BinOp()
            | ast.Compare()
            | ast.Subscript()
            | ast.Slice()
            | ast.For()
            | ast.comprehension()
            | ast.AugAssign()
        ):
            return type(node).__name__
    return ""


def _defaults(function: Function) -> dict[str, str]:
    given = defaults(function)
    return {arg.arg: ast.dump(given[arg.arg]) if arg.arg in given else "" for arg in parameters(function)}


def _declared(annotation: ast.expr | None) -> list[str] | None:
    """The kinds that an annotation allows, or None where it leaves that to the values seen."""
    text = ast.unparse(annotation).strip("'\"") if annotation else ""
    text = re.sub(r"^(?:\w+\.)?(?:Optional|Union|Annotated)\[(.*)\]$", r"\1", text)
    while (bare := re.sub(r"\[[^\[\]]*\]", "", text)) != text:
        text = bare
    names = {name.strip().rpartition(".")[2] for name in re.split(r"[|,]", text)} - {"None"}
    kinds = [kind for kind, pattern in _ANNOTATED.items() if any(re.fullmatch(pattern, name) for name in names)]
    closed = names and all(name in ("bool", "Literal", "Callable", "tuple", "type") for name in names)
    return [] if closed or any("Callable" in name for name in names) else kinds or None
