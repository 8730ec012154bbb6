"""Statements with which a test keeps code from the user's home folder and terminal, once it has reached for them."""

from __future__ import annotations

import getpass
import os
import pathlib
import sys
from collections.abc import Iterator
from functools import lru_cache

_TERMINAL = "/dev/tty"
_ASK = getpass.getpass


@lru_cache(maxsize=1)
def _holders(home: str, modules: int) -> list[tuple[str, object]]:
    """The public names of modules that hold a place in that folder, or the function that asks for a password."""
    return [
        (f"{module}.{name}", value)
        for module, loaded in sorted(sys.modules.items())
        if not module.startswith(("_", "pytest"))
        for name, value in list(getattr(loaded, "__dict__", {}).items())
        if value is _ASK or (issubclass(type(value), (str, pathlib.Path)) and str(value).startswith(home))
        if not name.startswith("_")
    ]


def keeping_from(path: str, home: str) -> Iterator[str]:
    """`home` is the folder that was the user's while modules were imported."""
    for name, value in _holders(home, len(sys.modules)) if path == _TERMINAL or path.startswith(home) else ():
        if value is _ASK and path == _TERMINAL:
            yield f"monkeypatch.setattr({name!r}, lambda *args, **kwargs: 'secret')"
        elif value is not _ASK and pathlib.PurePath(path).is_relative_to(str(value)):
            moved = f"tmp_path / {os.path.relpath(str(value), home)!r}".removesuffix(" / '.'")
            yield f"monkeypatch.setattr({name!r}, {f'str({moved})' if isinstance(value, str) else moved})"
