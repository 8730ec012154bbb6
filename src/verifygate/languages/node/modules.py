"""Lending the checkout's node_modules to a snapshot."""

import os
import posixpath
from pathlib import Path

from verifygate.languages.projects import Projects

_WRITTEN_TO = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


def link_modules(layout: Projects, snapshot: Path) -> None:
    """Package by package, so that caches are written in the snapshot and workspace packages are the snapshot's own.

    One link to the whole folder would lead a workspace's imports back to the checkout, where there is no mutant.
    """
    root = layout.root.resolve()
    folders = {"", *(posixpath.dirname(path) for path in layout.paths if posixpath.basename(path) == "package.json")}
    for folder in folders:
        lent, own = root / folder / "node_modules", snapshot / folder / "node_modules"
        if lent.is_dir():
            if own.is_symlink():
                own.unlink()
            _link_each(lent, own, root, snapshot)


def _link_each(lent: Path, own: Path, root: Path, snapshot: Path) -> None:
    own.mkdir(parents=True, exist_ok=True)
    for entry in lent.iterdir():
        if entry.name.startswith("@") or entry.name == ".bin":
            if entry.is_dir():
                _link_each(entry, own / entry.name, root, snapshot)
        elif entry.name not in _WRITTEN_TO and not os.path.lexists(own / entry.name):
            target = Path(os.path.realpath(entry))
            if target.is_relative_to(root) and "node_modules" not in target.relative_to(root).parts:
                target = snapshot / target.relative_to(root)
            (own / entry.name).symlink_to(target)
