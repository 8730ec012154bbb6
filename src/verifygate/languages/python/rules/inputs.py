"""Which classes of value each changed public parameter has met, and which it has not."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from verifygate.languages.python.rules.api import is_public
from verifygate.languages.python.rules.units import ChangedFunction
from verifygate.languages.python.source.nodes import Function, parameters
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
    if not is_public(unit.name) or (unit.reached and not sightings):
        return  # where it ran only in another process, its arguments are unknown
    for parameter in _changed_parameters(unit):
        seen = [sighting for sighting in sightings if sighting.parameter == parameter.arg]
        declared = _declared(parameter.annotation)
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
        needed = _NEEDED.get(kind, _ALWAYS)
        have, lack = tuple(name for name in needed if name in met), tuple(name for name in needed if name not in met)
        yield Input(unit.path, unit.node.lineno, unit.name, parameter.arg, kind or "unknown", have, lack)


def _changed_parameters(unit: ChangedFunction) -> list[ast.arg]:
    """In an old function: those that are new, have a new default, or are read on a changed line."""
    own = [arg for arg in parameters(unit.node) if arg.arg not in ("self", "cls") and not arg.arg.startswith("_")]
    if unit.before is None:
        return own
    # Where a line reads one named entry of an old parameter, that entry is the input, and not the whole.
    entries = {owner for node in unit.changed if (owner := _entry_of(node))}
    names = (node for node in unit.changed if isinstance(node, ast.Name) and node not in entries)
    read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
    before, after = _defaults(unit.before), _defaults(unit.node)
    return [arg for arg in own if arg.arg in read or before.get(arg.arg) != after[arg.arg]]


def _entry_of(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Subscript(owner, ast.Constant(str())) | ast.Call(ast.Attribute(owner, "get"), [ast.Constant(), *_]):
            return owner
    return None


def _defaults(function: Function) -> dict[str, str]:
    args = function.args
    padding = [None] * (len(args.posonlyargs) + len(args.args) - len(args.defaults))
    values = zip(parameters(function), [*padding, *args.defaults, *args.kw_defaults], strict=True)
    return {arg.arg: ast.dump(value) if value else "" for arg, value in values}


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
