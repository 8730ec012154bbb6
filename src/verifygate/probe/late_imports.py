"""Modules that a library imports for itself when it is first used, such as a database's dialect.

Every fork would import them anew. What the project imports by name is not among them: a mutant may drop that import.
"""

from __future__ import annotations

import sys
from types import FrameType

from . import loading


class LateImports:
    """From the end of the collection to that of the first test which reaches the change. Later ones few forks need."""

    def __init__(self, places: loading.Layout) -> None:
        self._places = places
        self._files: dict[str, None] = {}
        self._is_noting = False

    def end_span(self, is_a_test: bool, reached_the_change: bool) -> None:
        self._is_noting = not is_a_test or (self._is_noting and not reached_the_change)

    def note(self, file: str) -> None:
        """As its module starts to run."""
        if self._is_noting and not file.startswith(self._places.own) and not self._is_asked_for(sys._getframe()):
            self._files[file] = None

    def _is_asked_for(self, frame: FrameType) -> bool:
        while (outer := frame.f_back) and not self._places.holds(outer.f_code.co_filename):
            frame = outer
        return outer is not None and "importlib" in frame.f_code.co_filename

    def modules(self) -> list[str]:
        """In the order in which they began to load."""
        names = {file: name for name, file in reversed(list(loading.module_files()))}
        return [names[file] for file in self._files if file in names]
