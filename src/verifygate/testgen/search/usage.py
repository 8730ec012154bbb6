"""Arguments as the project makes them: at its call sites, in its defaults, and to fit what a function reads."""

import ast
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from verifygate.languages.python.source.nodes import Function, defaults, parameters, spelled
from verifygate.testgen.search.inside.values import READY_MADE
from verifygate.testgen.search.shapes import Shape, Shapes, literals_in
from verifygate.testgen.search.source import Definition, Subject, mentioned

_SAMPLES, _MOST_BY_NAME, _LONGEST, _DEEPEST = 12, 12, 900, 4
_PLAIN = {
    "path": ("'input.txt'", "'folder'", "'folder/input.json'", "'.'"),
    "str": ("'abc'", "'Hello World'", "''"),
    "int": ("0", "1", "5", "40"),
    "bool": ("True", "False"),
}
_MOST_READY_MADE = 3
_KEYS = ("default", "name", "abc")
_ASSORTED = (
    "'a'",
    "'b'",
    "'yes'",
    "True",
    "False",
    "3",
    "None",
    "['a', 'b']",
    "['b']",
    "{'name': 'a'}",
    "{'abc': ['b']}",
)
_A_PLACE = re.compile(r"(?:^|_)(?:path|dir|directory|folder|file|filename|infile)s?$")
_A_DEFAULT = re.compile(r"(?:get_|load_|make_)?(?:default|initial|empty)_(\w+)", re.IGNORECASE)


def _plain(node: ast.AST) -> str | None:
    """Its text, if it is a literal."""
    is_literal = all(
        isinstance(one, ast.Constant | ast.Dict | ast.List | ast.Tuple | ast.Load) for one in ast.walk(node)
    )
    return text if is_literal and len(text := ast.unparse(node)) <= _LONGEST // 3 and text != "..." else None


@dataclass(frozen=True)
class Arguments:
    """`values` are by a parameter's name, and need the `imports`. `known` is for the search's `Known`."""

    values: dict[str, list[str]]
    imports: list[str]
    known: Mapping[str, object]


class Usage:
    """`classes` gives the module of each of the project's classes."""

    def __init__(self, sources: Sequence[Subject]) -> None:
        self._functions: dict[str, list[tuple[Subject, Definition]]] = defaultdict(list)
        self._named: dict[str, dict[str, None]] = defaultdict(dict)
        self._defaults: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self.classes: dict[str, str] = {}
        self._makers: dict[str, list[tuple[Subject, Definition]]] = defaultdict(list)
        self._shapes = Shapes(self._resolve)
        for source in sources:
            self.classes |= {one.name: source.module for one in source.tree.body if isinstance(one, ast.ClassDef)}
            for one in source.definitions:
                owner, _, name = one.name.rpartition(".")
                if not owner and one.public and one.node.returns:
                    self._makers[ast.unparse(one.node.returns).strip("'")].append((source, one))
                self._functions[owner if name == "__init__" else name].append((source, one))
            self._note_defaults(source)
        for source in sources:
            for name, text in (pair for node in ast.walk(source.tree) for pair in self._given(node)):
                if text and len(self._named[name]) < _MOST_BY_NAME:
                    self._named[name][text] = None

    def _note_defaults(self, source: Subject) -> None:
        for name in (name for name, value in source.assigned.items() if isinstance(value, ast.Dict)):
            if found := _A_DEFAULT.fullmatch(name):
                self._defaults[found[1].lower()].append((source.module, f"copy.deepcopy({source.module}.{name})"))
        for one in source.definitions:
            if (found := _A_DEFAULT.fullmatch(one.name)) and len(defaults(one.node)) == len(parameters(one.node)):
                self._defaults[found[1].lower()].append((source.module, f"{source.module}.{one.name}()"))

    def _resolve(self, call: ast.Call) -> tuple[Subject, Function, list[str]] | None:
        found = self._functions.get(spelled(call.func).rpartition(".")[2], [])
        return (found[0][0], found[0][1].node, _names(found[0][1])) if len(found) == 1 else None

    def callees(self, function: Function) -> Iterator[Function]:
        """The project's functions that it calls, in any file, where the name tells which."""
        calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
        return (found[1] for call in calls if (found := self._resolve(call)))

    def _given(self, node: ast.AST) -> Iterator[tuple[str, str | None]]:
        """Each name, key or parameter to which this node gives a literal, or with which it compares one."""
        match node:
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                yield from ((str(key.value), _plain(value)) for key, value in pairs if isinstance(key, ast.Constant))
            case ast.Call(_, arguments, keywords):
                yield from ((word.arg, _plain(word.value)) for word in keywords if word.arg)
                names = found[2] if (found := self._resolve(node)) else []
                yield from zip(names, map(_plain, arguments), strict=False)
            case ast.Assign([target], value):
                yield _last_name(target), _plain(value)
            case ast.Compare(left, _, [right]):
                yield from ((_last_name(left), text) for text in literals_in(right))
            case ast.FunctionDef():
                yield from ((name, _plain(value)) for name, value in defaults(node).items())

    def for_calls_of(self, source: Subject, entries: Iterable[Definition]) -> Arguments:
        """Also for the classes that these take, and for the functions that make those."""
        wanted = [(source, one) for one in entries]
        values: dict[str, list[str]] = defaultdict(list)
        imports = {"import argparse", "import copy", "import types"}
        classes, made, optional = dict(self.classes), dict[str, list[tuple[str, str]]](), list[str]()
        read: dict[str, list[str]] = defaultdict(list)
        tested: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for callee, _ in _ready_made(source).most_common(_MOST_READY_MADE):
            values[READY_MADE].append(f"{callee}()")
            imports.update(f"import {module}" for module in (callee.partition(".")[0], callee.rpartition(".")[0]))
        for home, one in wanted:
            chance, words = random.Random(one.name), {one.name.rpartition(".")[0], *self._classes_named(one)}
            makers = (found for word in sorted(words & self.classes.keys()) for found in self._functions[word])
            imported = (
                home.parsed.resolve(ast.Name(word)).rpartition(".") for word in sorted(words) if word[:1].isupper()
            )
            classes = {word: module for module, _, word in imported if module} | classes
            own = {word: self._makers[word][:3] for word in sorted(words & classes.keys()) if self._makers[word]}
            made |= {word: [(file.module, maker.name) for file, maker in found] for word, found in own.items()}
            more = (*makers, *(found for word in own for found in own[word]))
            wanted += [found for found in more if found not in wanted and len(wanted) < 3 * _SAMPLES]
            imports.update([f"import {home.module}", *(f"import {classes[word]}" for word in words & classes.keys())])
            for name in _names(one):
                shape = self._shapes.of(home, one.node, name)
                optional += [key for key, inner in shape.attributes.items() if inner.optional and key.isidentifier()]
                read[name] += [key for key in shape.attributes if not key.startswith("_")]
                for key, inner in shape.attributes.items():
                    parts = (self._sample(inner, key, chance, 1) for _ in range(_SAMPLES // 3 * bool(inner.attributes)))
                    values[key] += [*inner.literals, *parts]
                tested[name] += [(module, kind) for module, _, kind in (one.rpartition(".") for one in shape.classes)]
                imports.update(f"import {module}" for module, _ in tested[name])
                is_built = "dict" in shape.kinds or (
                    shape.keys or shape.attributes or shape.items or "path" in shape.kinds or _A_PLACE.search(name)
                )
                built = [self._sample(shape, name, chance, 0) for _ in range(_SAMPLES * bool(is_built))]
                ready = self._defaults.get(name, []) or self._defaults.get(name.partition("_")[0], [])
                imports.update(f"import {module}" for module, _ in ready)
                said = [*self._named.get(name, ()), *shape.literals]
                values[name] += [text for text in (*built, *said) if len(text) <= _LONGEST]
                values[name] += [text for _, text in ready] * (_SAMPLES // 3)
            for name, shape in self._loaded(home, one):
                values[name] += [self._sample(shape, name, chance, 0) for _ in range(_SAMPLES)]
            keys = (node.value for node in ast.walk(one.node) if isinstance(node, ast.Constant))
            for key in (key for key in keys if isinstance(key, str) and key in self._named and key not in values):
                values[key] += self._named[key]
        known = {
            "classes": classes,
            "makers": made,
            "optional": list(dict.fromkeys(optional)),
            "read": read,
            "tested": tested,
        }
        return Arguments({name: own for name, own in values.items() if own}, sorted(imports), known)

    def _loaded(self, home: Subject, one: Definition) -> Iterator[tuple[str, Shape]]:
        """Tables that it gets from a call, which may read them from a file that a test must write."""
        for node in ast.walk(one.node):
            match node:
                case ast.Assign([ast.Name(name)], ast.Call()) if (shape := self._shapes.of(home, one.node, name)).keys:
                    yield name, shape

    def _classes_named(self, one: Definition) -> Iterator[str]:
        for parameter in parameters(one.node):
            yield parameter.arg.title().replace("_", "")
            yield from re.findall(r"\w+", ast.unparse(parameter.annotation)) if parameter.annotation else ()
        yield from mentioned(one.node) if one.name.endswith(".__init__") else ()

    def _sample(self, shape: Shape, name: str, chance: random.Random, depth: int) -> str:
        def fields(shapes: dict[str, Shape]) -> list[tuple[str, str]]:
            kept = (key for key, inner in list(shapes.items()) if not inner.optional or chance.random() < 0.7)
            return [(key, self._sample(shapes[key], key, chance, depth + 1)) for key in kept]

        known = [*self._named.get(name, ()), *shape.literals]
        if "container" in shape.kinds and not (known or shape.keys or shape.items or shape.kinds & {"str", "dict"}):
            return repr(dict.fromkeys(_KEYS, "input.txt"))
        if depth < _DEEPEST and (shape.keys or "dict" in shape.kinds):
            free = chance.sample(_KEYS, chance.randint(0, 3)) if "dict" in shape.kinds or shape.items else []
            is_shaped = shape.item.keys or shape.item.attributes if free else False
            others = [
                (key, self._sample(shape.item, "", chance, depth + 1) if is_shaped else chance.choice(_ASSORTED))
                for key in free
            ]
            return "{" + ", ".join(f"{key!r}: {value}" for key, value in (*fields(shape.keys), *others)) + "}"
        if depth < _DEEPEST and shape.attributes:
            maker = "argparse.Namespace" if "args" in name else "types.SimpleNamespace"
            return f"{maker}({', '.join(f'{key}={value}' for key, value in fields(shape.attributes))})"
        if depth < _DEEPEST and (shape.items or "list" in shape.kinds) and chance.random() < 0.8:
            items = [
                self._sample(shape.item, name.removesuffix("s"), chance, depth + 1) for _ in range(chance.randint(1, 2))
            ]
            if "list" not in shape.kinds and chance.random() < 0.5:
                return "{" + ", ".join(f"{key!r}: {item}" for key, item in zip(_KEYS, items, strict=False)) + "}"
            return f"[{', '.join(items)}]"
        kinds = sorted(shape.kinds & _PLAIN.keys() | {"path"} if _A_PLACE.search(name) else shape.kinds & _PLAIN.keys())
        plain = [text for kind in kinds or ["str", "str", "int"][: 2 + (not known)] for text in _PLAIN[kind]]
        return chance.choice(known if known and chance.random() < 0.7 else plain)


def _ready_made(source: Subject) -> Counter[str]:
    """Imported functions from which this file's own get a value for nothing, such as the present moment."""
    nodes = (node for one in source.definitions for node in ast.walk(one.node))
    calls = (node for node in nodes if isinstance(node, ast.Call) and not node.args and not node.keywords)
    used = (call for call in calls if isinstance(source.parsed.parents[call], ast.Assign | ast.Compare | ast.Call))
    imported = (call for call in used if spelled(call.func).partition(".")[0] in source.parsed.imports)
    return Counter(name for call in imported if re.fullmatch(r"\w+(\.\w+)+", name := source.parsed.resolve(call.func)))


def _names(one: Definition) -> list[str]:
    names = [parameter.arg for parameter in parameters(one.node)]
    return names[names[:1] in (["self"], ["cls"]) :]


def _last_name(node: ast.AST) -> str:
    key = getattr(getattr(node, "slice", None), "value", None)
    return key if isinstance(key, str) else spelled(node).rpartition(".")[2]
