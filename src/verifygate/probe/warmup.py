"""Work that every forked job would repeat, done once in its server. None of it changes what a test sees."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Iterable
from typing import Any

from . import loading, procs
from .messages import WarmUp

_MOST_PATTERNS = 400


_inherited: set[Any] = set()


def note_patterns() -> None:
    """In a server, before it forks."""
    _inherited.update(getattr(re, "_cache", ()))


def compiled_patterns() -> tuple[tuple[str, int], ...]:
    """What the `re` module has cached in this process, and had not in its server."""
    keys = [key for key in list(getattr(re, "_cache", ())) if key not in _inherited][-_MOST_PATTERNS:]
    return tuple((key[1], int(key[2])) for key in keys if len(key) == 3 and type(key[1]) is str)


def compile_patterns(wanted: WarmUp) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # a pattern that warns stays out of the cache, and warns in its test
        for pattern, flags in wanted.patterns:
            with contextlib.suppress(Exception):
                re.compile(pattern, flags)
                _inherited.add((str, pattern, flags))
    return True


def import_modules(names: Iterable[str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # A private module, such as `_asyncio`, may work only when its public one is what imports it.
        for name in (name for name in names if not name.startswith("_") or "." in name):
            with contextlib.suppress(Exception):  # one that needs the project's set-up is imported by each job
                __import__(name)


def import_libraries(wanted: WarmUp) -> bool:
    """False if one drew in the project or left a thread or a connection: then no fork could be trusted."""
    import_modules(wanted.libraries)
    return compile_patterns(wanted) and not loading.loaded and not (procs.has_threads() or procs.has_connections())
