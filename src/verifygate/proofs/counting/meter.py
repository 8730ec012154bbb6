"""Run an operation with metered copies of its functions in place."""

import ast
import gc
import linecache
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FrameType, FunctionType
from typing import Any

from verifygate.proofs.counting.builtin_costs import charged
from verifygate.proofs.counting.line import Line
from verifygate.proofs.counting.rewrite import MARK, metered
from verifygate.proofs.driving import finish, seeded, tracing
from verifygate.proofs.places import Place, is_ours

# What these do depends on timing, on caches or on pytest's options, and not on the operation.
_UNCOUNTED = frozenset({
    "_frozen_importlib", "_frozen_importlib_external", "_pytest", "_weakrefset", "abc", "asyncio", "concurrent",
    "contextlib", "coverage", "importlib", "linecache", "logging", "queue", "selectors", "signal", "socket",
    "threading", "traceback", "warnings", "weakref",
})  # fmt: skip
_ATTEMPTS = 4

# The work of each line: its own steps (False) and what built-ins did for it (True).
Work = Counter[tuple[Place, bool]]


class Meter:
    """Learns which functions an operation runs, and counts their work.

    A function whose source is missing, or is not what is running, is counted by its lines alone.
    """

    def __init__(self) -> None:
        self._lines: dict[Place, Line] = {}
        # Code objects compare by content and not by file, so they are kept alive here and known by id.
        self._twins: dict[int, tuple[CodeType, CodeType | None]] = {}
        self._metered: dict[int, CodeType] = {}
        self.unread: set[str] = set()

    def measure(self, run: Callable[[Any], object], build: Callable[[], object]) -> Work:
        for _ in range(_ATTEMPTS):
            with seeded():
                work, strangers = self._attempt(run, build())
            for frame_code, names in strangers.values():
                self._learn(frame_code, names)
            if not any(self._twins[key][1] for key in strangers):
                break
        return work

    def _attempt(self, run: Callable[[Any], object], value: object) -> tuple[Work, dict[int, Any]]:
        work: Work = Counter()
        strangers: dict[int, tuple[CodeType, dict[str, Any]]] = {}
        quiet = set(self._metered)

        def count_line(frame: FrameType, event: str, _: object) -> Any:
            if event == "line":
                work[Place(frame.f_code.co_filename, frame.f_lineno), False] += 1
            return count_line

        def enter(frame: FrameType, event: str, _: object) -> Any:
            code = frame.f_code
            if id(code) in quiet:
                return None
            if is_ours(code.co_filename) or str(frame.f_globals.get("__name__")).partition(".")[0] in _UNCOUNTED:
                quiet.add(id(code))
                self._metered[id(code)] = code
                return None
            if id(code) not in self._twins:
                strangers[id(code)] = code, frame.f_globals
            return count_line

        entry = self._line(Place("<the operation>", 0))
        for line in self._lines.values():
            line.reset()
        with self._swapped(), tracing(enter):
            result = finish(entry.callee(run)(value))
            if isinstance(result, Iterator):
                deque(entry.pulled(result), maxlen=0)
        for place, line in self._lines.items():
            steps, hidden = line.read()
            work.update({(place, False): steps, (place, True): hidden})
        return +work, strangers

    @contextmanager
    def _swapped(self) -> Iterator[None]:
        gc.unfreeze()  # frozen objects are not listed
        swapped = []
        for function in gc.get_objects() if self._twins else ():
            if type(function) is FunctionType:
                code, twin = self._twins.get(id(function.__code__), (None, None))
                if code and twin:
                    swapped.append((function, code))
                    function.__code__ = twin
        collecting = gc.isenabled()
        gc.disable()  # another test's finalizers are no part of the count
        try:
            yield
        finally:
            for function, code in swapped:
                function.__code__ = code
            if collecting:
                gc.enable()

    def _line(self, place: Place) -> Line:
        if place not in self._lines:
            self._lines[place] = Line(charged)
        return self._lines[place]

    def _learn(self, code: CodeType, names: dict[str, Any]) -> None:
        path = str(names.get("__file__")) if code.co_filename.startswith("<frozen") else code.co_filename
        source = "".join(linecache.getlines(path, names))
        twin = _twin(code, path, source, asserts_rewritten="@pytest_ar" in names)
        self._twins[id(code)] = code, twin and self._wire(twin, path)
        if twin is None and source and code.co_name != "<module>":
            self.unread.add(code.co_qualname)

    def _wire(self, code: CodeType, path: str) -> CodeType:
        def wired(constant: object) -> object:
            if isinstance(constant, str) and constant.startswith(MARK):
                return self._line(Place(path, int(constant.removeprefix(MARK))))
            return self._wire(constant, path) if isinstance(constant, CodeType) else constant

        code = code.replace(co_consts=tuple(map(wired, code.co_consts)))
        self._metered[id(code)] = code
        return code


def _twin(code: CodeType, path: str, source: str, *, asserts_rewritten: bool) -> CodeType | None:
    def namesakes(module: CodeType) -> list[CodeType]:
        name = code.co_qualname, code.co_firstlineno
        return [inner for inner in _nested(module) if (inner.co_qualname, inner.co_firstlineno) == name]

    try:
        plain, starts = _compiled(source, path)
        candidates = namesakes(plain)
        same = [index for index, candidate in enumerate(candidates) if candidate == code]
        if not same and not (asserts_rewritten and len(candidates) == 1):
            return None
        start = max(start for start in starts if start <= code.co_firstlineno)
        twins = namesakes(_compiled_with_meters(source, path, start))
    except (SyntaxError, ValueError, RecursionError):
        return None
    if len(twins) != len(candidates):
        return None
    twin = twins[same[0] if same else 0]
    return twin if twin.co_freevars == code.co_freevars else None


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _start(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _compile(source: str | ast.Module, path: str, flags: int = 0) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return compile(source, path, "exec", flags, dont_inherit=True)


@lru_cache(maxsize=256)
def _compiled(source: str, path: str) -> tuple[CodeType, list[int]]:
    return _compile(source, path), [_start(node) for node in _compile(source, path, ast.PyCF_ONLY_AST).body]


@lru_cache(maxsize=1024)
def _compiled_with_meters(source: str, path: str, start: int) -> CodeType:
    """Only the top-level statement that begins on line `start`: most of a large module is never run."""
    body = _compile(source, path, ast.PyCF_ONLY_AST).body
    futures = [node for node in body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    wanted = [metered(node) for node in body if _start(node) == start]
    return _compile(ast.Module([*futures, *wanted], []), path)  # type: ignore[no-any-return]
