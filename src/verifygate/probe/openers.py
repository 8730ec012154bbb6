"""Whose code opens a file, which tells a test's data from the product's."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection
from types import FrameType

from .loading import Layout
from .messages import A_LIBRARY

_STANDARD = os.path.dirname(os.__file__)
_STARTERS = ("_pytest.config", "unittest.loader")
_LOAD_FIXTURES = ("django.core.management.commands.loaddata",)


def openers(places: Layout, plugins: Collection[str]) -> set[str]:
    """The project's files on the stack, and `A_LIBRARY` if one that is no pytest plugin made the call."""
    found: set[str] = set()
    frame: FrameType | None = sys._getframe(1)
    package = ""
    # Below these there is only the command that started the tests, which may be the project's own script.
    while frame is not None and (module := str(frame.f_globals.get("__name__"))) not in _STARTERS:
        file, package = frame.f_code.co_filename, module.partition(".")[0]
        is_standard = file.startswith(("<", _STANDARD)) and "-packages" not in file
        if places.holds(file):
            found.add(places.relative(file))
        elif module in _LOAD_FIXTURES:
            found.discard(A_LIBRARY)
            plugins = {*plugins, package}
        elif not (found or is_standard or package in plugins or package == __package__):
            found.add(A_LIBRARY)
        frame = frame.f_back
    return found or ({A_LIBRARY} if package == "threading" else set())  # a thread may work for anybody
