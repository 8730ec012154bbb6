"""Imports the project once, and puts a mutant in force in a forked child."""

from __future__ import annotations
import __future__

import ast
import contextlib
import gc
import importlib
import importlib.util
import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, FunctionType
from typing import Any

from .guard import Guard


def _key(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename, code.co_firstlineno, code.co_name


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _first_line(node: Any) -> int:
    return int(min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))))


class LoadedProject:
    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self._code: dict[str, CodeType | None] = {}
        self._ran: set[tuple[str, int, str]] = set()
        self._functions: dict[tuple[str, int, str], list[FunctionType]] = defaultdict(list)
        self._sources: dict[str, tuple[list[str], ast.Module]] = {}
        real = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            if not guard.owns(loader.path):
                return real(loader, fullname)
            if loader.path not in self._code:  # from the source, as bytecode on disk may be stale
                self._code[loader.path] = loader.source_to_code(loader.get_data(loader.path), loader.path)
            return self._code[loader.path]

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Notes the functions that run now: swapping their code afterwards would be too late."""

        def note(frame: FrameType, event: str, arg: object) -> None:
            self._ran.add(_key(frame.f_code))

        sys.settrace(note)
        try:
            yield
        finally:
            sys.settrace(None)

    def index(self, files: list[str]) -> None:
        for path in files:
            with open(path, "rb") as file:
                text = importlib.util.decode_source(file.read())
            self._sources[path] = text.split("\n"), ast.parse(text)
        for thing in gc.get_objects():
            if type(thing) is FunctionType and thing.__code__.co_filename in self._sources:
                self._functions[_key(thing.__code__)].append(thing)
        gc.freeze()

    def mutate(self, module: str, path: str, mutant: dict[str, Any]) -> None:
        lines, tree = self._sources[path]
        first, last = mutant["line"], mutant["end_line"]
        with contextlib.suppress(SyntaxError, ValueError, StopIteration):
            top = next(node for node in tree.body if _first_line(node) <= first and last <= (node.end_lineno or 0))
            functions = (n for n in ast.walk(top) if isinstance(n, (ast.FunctionDef, ast.AsyncFunctionDef)))
            outer = next(n for n in functions if n.lineno < n.body[0].lineno <= first <= last <= (n.end_lineno or 0))
            key, start = (path, _first_line(outer), outer.name), _first_line(top) - 1
            if key in self._functions and key not in self._ran:
                part = [*[""] * start, *lines[start : first - 1], mutant["mutated"], *lines[last : top.end_lineno]]
                flags = self._functions[key][0].__code__.co_flags & __future__.annotations.compiler_flag
                code = compile("\n".join(part), path, "exec", flags, dont_inherit=True)
                for function in self._functions[key]:
                    function.__code__ = next(each for each in _nested(code) if _key(each) == key)
                return
        text = "\n".join([*lines[: first - 1], mutant["mutated"], *lines[last:]])
        self._code[path] = compile(text, path, "exec", dont_inherit=True)
        for name, loaded in list(sys.modules.items()):
            if self.guard.owns(getattr(loaded, "__dict__", {}).get("__file__") or ""):
                del sys.modules[name]
        with contextlib.suppress(Exception):  # each test will meet the same error
            importlib.import_module(module)
