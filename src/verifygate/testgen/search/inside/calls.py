"""Writes calls to the project's functions, classes and methods from their signatures."""

from __future__ import annotations

import builtins
import enum
import inspect
import keyword
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .cases import STANDARD
from .commands import invocations, is_a_command
from .guard import Guard
from .literals import reference
from .values import Values

Parameter = inspect.Parameter
_OPERATORS = {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "and": "&",
    "or": "|",
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "mod": "%",
}
_SYNTAX = {
    **{f"__{name}__": f"{{0}} {sign} ({{1}})" for name, sign in _OPERATORS.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in ("len", "repr", "str", "bool", "int", "float", "next", "reversed")},
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "({1}) in {0}",
    "__iter__": "list({0})",
    "__neg__": "-{0}",
}
_FILLS = re.compile(r"(?:add|append|extend|import|insert|new|push|put|register|set|update)(?![a-z])")


def _file_of(module: object) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__") or "")


def _is_a_librarys(kind: type) -> bool:
    """Of an installed package, and not of Python itself."""
    return "-packages" in _file_of(sys.modules.get(kind.__module__))


def find(module: str, name: str) -> Any:
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def parameters(callee: Any, bound: bool = False) -> list[Parameter] | None:
    try:
        return list(inspect.signature(callee).parameters.values())[bound:]
    except (TypeError, ValueError):
        return None


def method_parameters(kind: type, name: str) -> list[Parameter] | None:
    """One that takes anything, and calls another method, is taken to hand it all to that."""

    def own(name: str) -> list[Parameter] | None:
        raw = inspect.getattr_static(kind, name, None)
        return parameters(getattr(kind, name, None), bound=not isinstance(raw, (staticmethod, classmethod)))

    wanted = own(name)
    if [one.kind for one in wanted or ()] == [Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD]:
        named = getattr(getattr(getattr(kind, name), "__code__", None), "co_names", ())
        others = (other for other in named if other != name and inspect.isfunction(getattr(kind, other, None)))
        return next(filter(None, map(own, others)), wanted)
    return wanted


def variable_for(name: str) -> str:
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name.rpartition(".")[2]).lower().strip("_")
    taken = keyword.iskeyword(name) or hasattr(builtins, name) or name in (*STANDARD, "result") or name in sys.modules
    return f"the_{name}" if taken or not name.isidentifier() else name


@dataclass(frozen=True)
class Known:
    """By a class's name: its module, and the project's functions that return one.

    `optional` are attributes that an object may lack, and `read` those that are read of each parameter.
    `attributes` are all that the code under test names, and `tested` the classes that it tests each parameter for.
    """

    classes: dict[str, str]
    makers: dict[str, list[tuple[str, str]]]
    optional: list[str]
    read: dict[str, list[str]]
    attributes: list[str]
    tested: dict[str, list[tuple[str, str]]]


class Calls:
    """`before` gathers the statements that the values handed out need."""

    def __init__(self, values: Values, guard: Guard, known: Known) -> None:
        self.values, self.known = values, known
        self.before: list[str] = []
        self.chance = values.chance
        self.guard = guard

    def is_own(self, thing: Any) -> bool:
        return self.guard.owns(_file_of(sys.modules.get(getattr(thing, "__module__", None) or "")))

    def value(self, parameter: Parameter, home: Any, depth: int = 0) -> str:
        """`home` is the callable whose module gives meaning to the names in the annotation."""
        tested = [kind for name in self.known.tested.get(parameter.name, ()) if inspect.isclass(kind := find(*name))]
        if tested and depth < 2 and self.chance.random() < (0.7 if parameter.annotation is parameter.empty else 0.2):
            kind = self.chance.choice(tested)
            if built := self.instance(kind, depth + 1):
                return built
        module = getattr(home, "__module__", None) or ""
        note = str(parameter.annotation) if parameter.annotation is not parameter.empty else ""
        words = re.findall(r"\w+", note) or [parameter.name.title().replace("_", "")]
        found = [
            parameter.annotation,
            *(find(module, word) or find(self.known.classes.get(word, ""), word) for word in words),
        ]
        classes = [kind for kind in found if inspect.isclass(kind) and self.is_own(kind)]
        makers = [
            maker for word in words * bool(note) for name in self.known.makers.get(word, ()) if (maker := find(*name))
        ]
        if makers and depth < 2 and self.chance.random() < 0.4:
            return self.call(self.chance.choice(makers), depth + 1) or "None"
        foreign = [kind for kind in found if inspect.isclass(kind) and _is_a_librarys(kind) and kind not in classes]
        if foreign and note and not classes and self.chance.random() < 0.7:
            built = self.call(foreign[0], depth + 1) if depth < 2 else None
            return self.filled(foreign[0], built or "None", depth, self.known.read.get(parameter.name, []))
        is_a_guess = not note and parameter.name in self.values.hints
        if classes and depth < 3 and self.chance.random() < (0.4 if is_a_guess else 0.85):
            kind = self.chance.choice(classes)
            if note.lower().startswith(("type[", "typing.type[")):
                return reference(kind, self.values.imports) or "None"
            several = re.match(r"[\w.]*(list|sequence|iterable|collection|tuple|set)\[", note.lower())
            made = [
                self.instance(kind, depth + 1) or "None" for _ in range(self.chance.randint(0, 3) if several else 1)
            ]
            return f"[{', '.join(made)}]" if several else self.filled(kind, made[0], depth)
        return self.values.for_parameter(parameter)

    def filled(self, kind: type, made: str, depth: int, read: Sequence[str] = ()) -> str:
        """A new object is often empty. This one may be named, and given something by its own methods and attributes."""
        methods = [name for name in self.methods(kind) if _FILLS.match(name) and self.is_own(kind)]
        if (
            depth > 1
            or issubclass(kind, enum.Enum)
            or not (methods or self.known.optional or read)
            or self.chance.random() < 0.3
        ):
            return made
        variable = variable_for(kind.__name__)
        steps = (
            [self.use(variable, kind, name, 2) for name in self.chance.choices(methods, k=self.chance.randint(1, 3))]
            if methods
            else []
        )
        settable = (name for name in read if not isinstance(getattr(kind, name, None), property))
        given = (name for name in dict.fromkeys([*settable, *self.known.optional]) if self.chance.random() < 0.6)
        self.before += [
            f"{variable} = {made}",
            *steps,
            *(f"{variable}.{name} = {self.values.named(name)}" for name in given),
        ]
        return variable

    def arguments(self, wanted: list[Parameter] | None, home: Any, depth: int = 0) -> list[str]:
        given: list[str] = []
        for parameter in wanted or ():
            if parameter.kind is Parameter.VAR_POSITIONAL and not any(re.match(r"\w+=", text) for text in given):
                given += [self.value(parameter, home, depth) for _ in range(self.chance.choice((0, 1, 2, 2, 3)))]
            elif parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
                continue
            elif parameter.default is parameter.empty:
                label = f"{parameter.name}=" * (parameter.kind is Parameter.KEYWORD_ONLY)
                given.append(label + self.value(parameter, home, depth))
            elif parameter.kind is not Parameter.POSITIONAL_ONLY and self.chance.random() < (
                0.4 if parameter.name in self.known.attributes else 1 / (2 + len(wanted or ()))
            ):
                given.append(f"{parameter.name}={self.value(parameter, home, depth)}")
        return given

    def call(self, callee: Any, depth: int = 0) -> str | None:
        name = reference(callee, self.values.imports)
        return name and f"{name}({', '.join(self.arguments(parameters(callee), callee, depth))})"

    def instance(self, kind: type, depth: int = 0) -> str | None:
        if issubclass(kind, enum.Enum):
            return self.values.member(kind)
        heirs = [heir for heir in type.__subclasses__(kind) if self.is_own(heir) and heir.__name__[0] != "_"]
        unfit = inspect.isabstract(kind) or kind.__name__.startswith("_")
        if heirs and (unfit or self.chance.random() < 0.25):
            return self.instance(self.chance.choice(sorted(heirs, key=repr)), depth)
        return self.call(kind, depth)

    def methods(self, kind: type) -> list[str]:
        """The project's own, or for an object that it only builds, such as an argument parser, that library's."""
        bases = [base for base in kind.__mro__ if self.is_own(base)]
        own = map(vars, bases or [kind] * (kind.__module__.split(".")[0] not in (*STANDARD, "_pytest", "unittest")))
        members = {name: member for names in own for name, member in names.items()}
        usable = (name for name, member in members.items() if inspect.isfunction(member))
        return sorted(name for name in usable if name[0] != "_" or name in _SYNTAX or name == "__call__")

    def use(self, variable: str, kind: type, name: str, depth: int = 0) -> str:
        """A statement that uses the member `name` of the object in `variable`."""
        member = getattr(kind, name, None)
        if not callable(member):
            return f"{variable}.{name}"
        given = self.arguments(method_parameters(kind, name), member, depth)
        if name.strip("_") in _OPERATORS and self.chance.random() < 0.7:
            given = [self.instance(kind) or variable]
        if name in _SYNTAX and _SYNTAX[name].count("{") == len(given) + 1:
            return _SYNTAX[name].format(variable, *given)
        return f"{variable}{'' if name == '__call__' else '.' + name}({', '.join(given)})"

    def steps(self, module: str, name: str) -> list[str]:
        """Statements that end in a use of this function, class or method. Empty if it cannot be named."""
        owner_name, _, member = name.rpartition(".")
        owner = find(module, owner_name) if owner_name else None
        if not inspect.isclass(owner):
            callee = find(module, name)
            if not callable(callee):
                return []
            if is_a_command(callee):
                own = (name for name, one in sorted(sys.modules.items()) if self.guard.owns(_file_of(one)))
                return invocations(callee, [module, *own], self.values)
            self.values.imports.add(f"import {module}")
            return [self.call(callee) or f"{module}.{name}({', '.join(self.arguments(parameters(callee), callee))})"]
        if member in ("__init__", "__new__", "__post_init__"):
            return [text for text in [self.instance(owner)] if text]
        if isinstance(inspect.getattr_static(owner, member, None), (staticmethod, classmethod)):
            return [self.use(reference(owner, self.values.imports) or "None", owner, member)]
        made, variable, others = self.instance(owner), variable_for(owner_name), self.methods(owner)
        if not made:
            return []
        others += [name for name in others if _FILLS.match(name)] * len(others[::3])
        before = [self.chance.choice(others) for _ in range(self.chance.choice((0, 0, 1, 2, 3)) if others else 0)]
        return [f"{variable} = {made}", *(self.use(variable, owner, each) for each in (*before, member))]
