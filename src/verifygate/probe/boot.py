"""Makes the snapshot's code win, in every Python process that a run starts.

A `.pth` file or `sitecustomize` calls `start`. Tests may check which modules are loaded, so this one
imports only what the interpreter has loaded already.
"""

from __future__ import annotations

import os
import sys

from . import clients, hits, loading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    from .loading import Layout

_machinery: Any = sys.modules["_frozen_importlib_external"]
layout: Layout | None = None


class SnapshotFinder:
    """Asks the other finders, and turns an answer in the checkout or an installed copy into its twin here."""

    def __init__(self, places: Layout) -> None:
        self._places = places
        self._asking: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in self._asking:  # another finder that asks all finders, as we do
            return None
        self._asking.add(name)
        try:
            spec = self._ask(name, path, target)
        finally:
            self._asking.discard(name)
        if spec and name in clients.CLIENTS and type(spec.loader) is _machinery.SourceFileLoader:
            clients.hear_once_loaded(name, spec.loader)
        twin = spec and spec.has_location and spec.origin and self._places.twin(spec.origin)
        if not twin or not spec:
            return spec
        if not os.path.exists(twin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        moved: ModuleSpec = _machinery.spec_from_file_location(name, twin)
        return moved

    def _ask(self, name: str, path: Sequence[str] | None, target: ModuleType | None) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    return spec
        # An extension or a generated module may exist only in the installed copy of the package.
        installed = [copy for folder in path or () for copy in self._places.installed_copies(folder)]
        found: ModuleSpec | None = _machinery.PathFinder.find_spec(name, installed) if installed else None
        return found

    def invalidate_caches(self) -> None:
        pass


def start(home: str) -> None:
    """`home` is a snapshot's folder. Only the first call counts."""
    global layout
    if layout is not None:
        return
    layout = places = loading.Layout(home)
    sys.dont_write_bytecode = True
    entries = [places.twin(entry, folder=True) or entry if entry else entry for entry in sys.path]
    first_site = next((at for at, entry in enumerate(entries) if entry.endswith("-packages")), len(entries))
    sys.path[:] = [*entries[:first_site], *places.roots, *entries[first_site:]]
    sys.meta_path.insert(0, SnapshotFinder(places))
    hits.install(os.path.join(home, "signals") if os.path.exists(os.path.join(home, "watching")) else None)
    loading.install(places)
