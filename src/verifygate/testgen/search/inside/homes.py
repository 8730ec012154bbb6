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
    """The public names of modules that hold a place in that folder, or the function that asks for a password.

    They are looked for again when the number of `modules` has changed.
    """
    return [
        (f"{module}.{name}", value)
        for module, loaded in sorted(sys.modules.items())
        if not module.startswith(("_", "pytest"))
        for name, value in list(getattr(loaded, "__dict__", {}).items())
        if value is _ASK or (issubclass(type(value), (str, pathlib.Path)) and str(value).startswith(home))
        if not name.startswith("_")
    ]


def keeping_from(path: str, home: str) -> Iterator[list[str]]:
    """Ways to try, the likeliest first. `home` is the folder that was the user's while modules were imported."""
    holders = _holders(home, len(sys.modules)) if path == _TERMINAL or path.startswith(home) else []
    if path == _TERMINAL:
        yield [f"monkeypatch.setattr({name!r}, lambda *_, **__: 'secret')" for name, one in holders if one is _ASK]
    for folder in (pathlib.PurePath(path), *pathlib.PurePath(path).parents):
        moved = f"tmp_path / {os.path.relpath(folder, home)!r}".removesuffix(" / '.'")
        yield [
            f"monkeypatch.setattr({name!r}, {f'str({moved})' if isinstance(one, str) else moved})"
            for name, one in holders
            if str(one).rstrip(os.sep) == str(folder)
        ]
