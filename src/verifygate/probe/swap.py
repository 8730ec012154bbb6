"""Puts a mutant in force in a process that has imported the project, by replacing functions' `__code__`."""

from __future__ import annotations
import __future__

import ast
import gc
import os
from collections import Counter
from collections.abc import Iterator
from inspect import CO_OPTIMIZED
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from . import hits, loading
from .footprints import Footprints
from .instrument import signal_on_entry
from .messages import Swap

_FUTURES = __future__.annotations.compiler_flag
_RUNNING = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}

# The outermost function's name and first line, then for each level below it a name, an ordinal and a count.
Address = tuple[Any, ...]


class Unswappable(Exception):
    """This mutant needs a fresh import."""


def _children(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _addresses(code: CodeType, above: Address = ()) -> Iterator[tuple[Address, CodeType]]:
    children = _children(code)
    names = [(child.co_name,) if above else (child.co_name, child.co_firstlineno) for child in children]
    totals, seen = Counter(names), Counter[Any]()
    for name, child in zip(names, children):
        seen[name] += 1
        if above or (child.co_flags & CO_OPTIMIZED and not child.co_name.startswith("<generic")):
            address = (*above, (*name, seen[name], totals[name]))
            yield address, child
            yield from _addresses(child, address)
        else:
            yield from _addresses(child)


class LiveCode:
    """The functions of the changed files that exist after collection."""

    def __init__(self, footprints: Footprints | None) -> None:
        self._functions: dict[str, list[tuple[Address, FunctionType]]] = {real: [] for real in loading.instrumented}
        self._plain: list[tuple[FunctionType, CodeType]] = []
        self._pinned: set[tuple[str, Any]] = set()
        self._flags = {real: code.co_flags & _FUTURES for real, (code, _) in loading.instrumented.items()}
        self._known: dict[int, tuple[str, Address]] = {}
        self._plain_codes: dict[tuple[str, Address], CodeType] = {}
        for real, (code, source) in loading.instrumented.items():
            self._known.update({id(inner): (real, address) for address, inner in _addresses(code)})
            module = loading.plain_code(source, code.co_filename)
            self._plain_codes.update({(real, address): inner for address, inner in _addresses(module)})
            if footprints:
                footprints.follow(module)
        self.look()

    def look(self) -> None:
        """At the objects made since the last `gc.freeze`."""
        for thing in gc.get_objects():
            kind = type(thing)
            if kind is FunctionType:
                self._add(thing)
            elif kind in _RUNNING and (place := self._known.get(id(getattr(thing, _RUNNING[kind])))):
                self._pinned.add((place[0], place[1][0][:2]))  # a suspended frame keeps the code that it began with

    def _add(self, function: FunctionType) -> None:
        code, plain = function.__code__, self._plain_codes
        place = self._known.get(id(code))
        if place:
            self._functions[place[0]].append((place[1], function))
            if place in plain and plain[place].co_freevars == code.co_freevars:
                self._plain.append((function, plain[place]))
        elif code.co_filename in loading.transforms:
            self._pinned.add((os.path.abspath(code.co_filename), None))  # loaded twice, or compiled by somebody else

    def remove_instrumentation(self) -> None:
        for function, code in self._plain:
            function.__code__ = code

    def swap(self, real: str, swap: Swap) -> None:
        root = (swap.name, swap.line)
        if (real, None) in self._pinned or (real, root) in self._pinned:
            raise Unswappable
        if real not in self._functions:
            return  # not imported yet: it will be read from the disk, where the mutant is too
        tree, definition = _parse(swap, real)
        mutated = dict(_addresses(compile(tree, real, "exec", self._flags[real], dont_inherit=True)))
        live = [(address, function) for address, function in self._functions[real] if address[0][:2] == root]
        if not live:
            raise Unswappable
        for address, function in live:
            code = mutated.get(address)
            if code is None or code.co_freevars != function.__code__.co_freevars:
                raise Unswappable
            if code.co_flags & ~0x10 != function.__code__.co_flags & ~0x10:  # all but CO_NESTED
                raise Unswappable
            if hasattr(code, "co_qualname"):
                code = code.replace(co_qualname=function.__code__.co_qualname)
            function.__code__ = code
            if swap.default is not None and len(address) == 1:
                _set_default(function, definition.args, swap.default)


def _set_default(function: FunctionType, spec: Any, index: int) -> None:
    value = ast.literal_eval([*spec.defaults, *spec.kw_defaults][index])
    positional = list(function.__defaults__ or ())
    if len(positional) != len(spec.defaults):
        raise Unswappable
    if index < len(positional):
        positional[index] = value
        function.__defaults__ = tuple(positional)
    else:
        name = spec.kwonlyargs[index - len(positional)].arg
        function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), name: value}


def _parse(swap: Swap, path: str) -> tuple[ast.Module, Any]:
    """The function inside its classes, and the function itself."""
    text = swap.text
    indented = text[:1].isspace()
    tree: Any = ast.parse("\n" * (swap.line - 1 - indented) + "if 1:\n" * indented + text, path)
    function = tree.body[0].body[0] if indented else tree.body[0]
    for node in list(ast.walk(function)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            signal_on_entry(node, hits.MUTANT_ENTERED)
    tree.body = [function]
    for name in reversed(swap.classes):
        holder: Any = ast.parse(f"class {name}: pass").body[0]
        holder.body, tree.body = tree.body, [holder]
    return tree, function
