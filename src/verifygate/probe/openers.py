"""Whose code opens a file, which tells a test's data from the product's."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection
from types import FrameType

from .loading import Layout
from .messages import A_LIBRARY

_STANDARD = os.path.dirname(os.__file__)


def openers(places: Layout, plugins: Collection[str]) -> set[str]:
    """The project's files on the stack, and `A_LIBRARY` if one that is no pytest plugin made the call."""
    found: set[str] = set()
    frame: FrameType | None = sys._getframe(1)
    package = ""
    while frame is not None:
        file, package = frame.f_code.co_filename, str(frame.f_globals.get("__name__")).partition(".")[0]
        is_standard = file.startswith(("<", _STANDARD)) and "-packages" not in file
        if places.holds(file):
            found.add(places.relative(file))
        elif not (found or is_standard or package in plugins or package == __package__):
            found.add(A_LIBRARY)
        frame = frame.f_back
    return found or ({A_LIBRARY} if package == "threading" else set())  # a thread may work for anybody
