"""Where the project's modules come from, and how they are compiled.

Bytecode is cached by the content of its source, so it is never stale and all snapshots share it.
"""

from __future__ import annotations

import _imp
import io
import marshal
import os
import sys
from os import getpid, replace

from . import hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any, Callable

_machinery: Any = sys.modules["_frozen_importlib_external"]
_FileIO = io.FileIO  # bound now: tests may fake the file system

# By real path: how to compile a file in place of the usual way. It returns None to decline.
transforms: dict[str, Callable[[bytes, str], CodeType | None]] = {}
# By real path: the instrumented code that was last loaded, and its source.
instrumented: dict[str, tuple[CodeType, bytes]] = {}
# By real path: the source of each file that is to be instrumented.
planned: dict[str, bytes] = {}
loaded: set[str] = set()
foreign: set[str] = set()
_bytecode = [""]


def read(path: str) -> bytes:
    with _FileIO(path) as file:
        return file.readall()


def read_literal(path: str) -> Any:
    """The gate writes these files itself, as Python literals, so that reading them imports nothing."""
    return eval(read(path), {"__builtins__": {}})


class Layout:
    """The snapshot, and the places outside it that hold other copies of its files."""

    def __init__(self, home: str) -> None:
        facts = read_literal(os.path.join(home, "layout"))
        self.home = home
        self.root: str = facts["root"]
        self.roots: list[str] = facts["roots"]
        self.bytecode: str = facts["bytecode"]
        self.run: str = facts["run"]
        self.own: tuple[str, ...] = (self.run + os.sep, facts["tmp"])  # no other worker, and no later run, meets these
        self.environment: tuple[str, ...] = tuple(folder + os.sep for folder in facts["environment"])
        self._installed: list[tuple[str, str]] = facts["installed"]
        self._checkouts: list[str] = facts["checkouts"]
        self.changed: frozenset[str] = frozenset(facts["changed"])
        self._changed = {os.path.join(self.root, *path.split("/")) for path in facts["changed"]}

    def holds(self, path: str) -> bool:
        return path.startswith(self.root + os.sep)

    def relative(self, path: str) -> str:
        return path[len(self.root) + 1 :].replace(os.sep, "/")

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, *path.split("/"))

    def twin(self, path: str, folder: bool = False) -> str | None:
        """The snapshot's counterpart of a path outside it. One that does not exist must not be imported."""
        if self.holds(path):
            return None
        pairs = self._installed
        if not path.startswith(self.environment):
            path = os.path.realpath(path)
            if not path.startswith(self.environment):
                pairs = [*pairs, *((checkout, self.root) for checkout in self._checkouts)]
        for outside, inside in pairs:
            if path == outside or path.startswith(outside + os.sep):
                twin = inside + path[len(outside) :]
                exists = os.path.isdir(twin) if folder else os.path.isfile(twin)
                return twin if exists or twin in self._changed else None
        return None

    def installed_copies(self, folder: str) -> list[str]:
        return [
            outside + folder[len(inside) :]
            for outside, inside in self._installed
            if folder == inside or folder.startswith(inside + os.sep)
        ]


def module_files() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")  # wakes no lazy module
        except AttributeError:
            continue
        if isinstance(file, str):
            yield name, file


def content_key(source: bytes) -> str:
    return f"{_imp.source_hash(0, source).hex()}-{len(source)}"


def cached(source: bytes, path: str, kind: str, make: Callable[[], CodeType]) -> CodeType:
    name = f"{_bytecode[0]}{os.sep}{content_key(source)}-{kind}-{sys.flags.optimize}-{_machinery.MAGIC_NUMBER.hex()}"
    try:
        code: CodeType = marshal.loads(read(name))
    except (OSError, EOFError, ValueError):
        code = make()
        data = marshal.dumps(code)
        try:
            with _FileIO(f"{name}.{getpid()}", "w") as draft:
                complete = draft.write(data) == len(data)
            if complete:
                replace(f"{name}.{getpid()}", name)
        except OSError:
            return code
    else:
        _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code


def plain_code(source: bytes, path: str) -> CodeType:
    return cached(source, path, "plain", lambda: compile(source, path, "exec", dont_inherit=True))


def install(places: Layout) -> None:
    _bytecode[0] = places.bytecode
    loader = _machinery.SourceFileLoader
    usual_get_code, usual_compile = loader.get_code, loader.source_to_code

    def get_code(self: Any, name: str) -> CodeType:
        path = self.get_filename(name)
        real = os.path.abspath(path)
        if places.holds(real):
            loaded.add(places.relative(real))
            if type(self) is loader:
                return _project_code(self.get_data(path), path, real)
        elif places.twin(real):
            foreign.add(real)
            hits.log(f"foreign {real!a}")
        code: CodeType = usual_get_code(self, name)
        return code

    def source_to_code(self: Any, data: Any, path: Any, *more: Any, **options: Any) -> Any:
        if type(data) is not bytes or type(path) is not str or options.get("_optimize", -1) != -1:
            return usual_compile(self, data, path, *more, **options)
        return cached(data, path, "plain", lambda: usual_compile(self, data, path, *more, **options))

    loader.get_code, loader.source_to_code = get_code, source_to_code
    if hits.is_logging():
        start_instrumenting(places)
        sys.addaudithook(_run_script_instrumented)


def _project_code(source: bytes, path: str, real: str) -> CodeType:
    transform = transforms.get(real)
    return (transform and transform(source, path)) or plain_code(source, path)


def start_instrumenting(places: Layout) -> None:
    def transform_for(real: str, plan: dict[str, Any]) -> Callable[[bytes, str], CodeType | None]:
        def make(source: bytes, path: str) -> CodeType:
            from .instrument import compile_instrumented

            return compile_instrumented(source, path, plan["sites"])

        def transform(source: bytes, path: str) -> CodeType | None:
            if source != plan["source"]:
                return None
            code = cached(source, path, plan["key"], lambda: make(source, path))
            instrumented[real] = code, source
            return code

        return transform

    for path, plan in read_literal(os.path.join(places.home, "watching")).items():
        transforms[places.absolute(path)] = transform_for(places.absolute(path), plan)
        planned[places.absolute(path)] = plan["source"]


def _run_script_instrumented(event: str, args: tuple[Any, ...]) -> None:
    """`python tool.py` passes no loader, so a changed script is run from here instead."""
    if event == "cpython.run_file" and (real := os.path.abspath(args[0])) in transforms:
        main = sys.modules["__main__"]
        main.__file__ = args[0]
        exec(_project_code(read(real), args[0], real), vars(main))
        raise SystemExit
