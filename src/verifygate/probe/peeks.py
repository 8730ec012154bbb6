"""Who looks at the text or the bytecode of a changed file, rather than running it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from .loading import Layout

# They hand a file to their caller and do nothing else with it. `traceback` and `runpy` are not among them.
_READERS = frozenset(
    {"pathlib", "io", "_pyio", "os", "codecs", "tokenize", "linecache", "hashlib", "filecmp", "fileinput", "pkgutil"}
    | {"importlib", "dis", "inspect", "subprocess", __package__}
)
_PROGRAMS = frozenset(
    {"grep", "egrep", "rg", "cat", "head", "tail", "sed", "awk", "wc", "diff", "cmp", "git", "cksum", "md5sum"}
    | {"shasum", "sha1sum", "sha256sum", "sha512sum"}
)


def asker(places: Layout) -> FrameType | None:
    """The project's frame that made the current call, directly or through one of the standard library's readers."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not places.holds(frame.f_code.co_filename):
        module = str(frame.f_globals.get("__name__"))
        is_for_a_stack = module == "inspect" and frame.f_code.co_name in ("getframeinfo", "signature", "getmembers")
        if module.partition(".")[0] not in _READERS or module.startswith("importlib._boot") or is_for_a_stack:
            return None
        frame = frame.f_back
    return frame


def telling_when_read(lines: list[str], tell: Callable[[], None]) -> list[str]:
    """The same lines. Many who ask for a definition's source want only the number of its first line."""

    def telling(usual: Callable[..., Any]) -> Callable[..., Any]:
        def method(*args: object, **named: object) -> Any:
            tell()
            return usual(*args, **named)

        return method

    unread = ("__new__", "__init__", "__len__", "__getattribute__", "__class_getitem__")
    methods = {name: one for name, one in vars(list).items() if callable(one) and name not in unread}
    methods["__radd__"] = lambda self, other: [*other, *self]
    methods["__reduce_ex__"] = lambda self, protocol: (list, ([*self],))
    made: list[str] = type("list", (list,), {name: telling(one) for name, one in methods.items()})(lines)
    return made


def reads_bytecode(frame: FrameType) -> bool:
    """Of a frame that asked for a function's `__code__`, which may be only for its name or line."""
    return not {"co_code", "co_consts", "co_names", "dis", "marshal"}.isdisjoint(frame.f_code.co_names)


def lines_in_file(frame: FrameType | None, places: Layout) -> Iterator[tuple[str, int]]:
    """The project's modules that are being imported, each with the line that it has come to."""
    while frame is not None:
        if frame.f_code.co_name == "<module>" and places.holds(frame.f_code.co_filename):
            yield places.relative(frame.f_code.co_filename), frame.f_lineno
        frame = frame.f_back


def files_handed_to_a_reader(command: Any) -> list[str]:
    words = [str(word) for word in command] if isinstance(command, (list, tuple)) else [str(command)]
    words = [word.strip("'\"") for part in words for word in part.split()]
    program = words[2:3] if words[1:2] == ["-c"] else words[:1]
    return words[1:] if _PROGRAMS.intersection(map(os.path.basename, program)) else []
