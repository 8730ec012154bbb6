"""The checkout's node_modules: lending them to a snapshot, and noticing that they have changed."""

import contextlib
import os
import posixpath
from pathlib import Path

from verifygate.languages.projects import Projects
from verifygate.model.ids import digest

_WRITTEN_TO = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


def link_modules(layout: Projects, snapshot: Path) -> None:
    """Package by package, so that caches are written in the snapshot and workspace packages are the snapshot's own.

    One link to the whole folder would lead a workspace's imports back to the checkout, where there is no mutant.
    """
    root = layout.root.resolve()
    for folder in _folders(layout):
        lent, own = root / folder / "node_modules", snapshot / folder / "node_modules"
        if lent.is_dir():
            if own.is_symlink():
                own.unlink()
            _link_each(lent, own, root, snapshot)


def modules_digest(layout: Projects) -> str:
    """By each file's size and time. A link is followed where it leaves the checkout, as one by `npm link` does."""
    root = layout.root.resolve()
    pending, seen, stamps = [str(root / folder / "node_modules") for folder in _folders(layout)], set(), []
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in (entry for entry in entries if entry.name not in (*_WRITTEN_TO, ".git")):
                real = os.path.realpath(entry) if entry.is_symlink() else entry.path
                if not entry.is_dir():
                    found = entry.stat(follow_symlinks=False)
                    stamps.append((entry.path, real, found.st_size, found.st_mtime_ns))
                elif entry.is_symlink() and Path(real).is_relative_to(root):
                    stamps.append((entry.path, real, 0, 0))
                elif real not in seen:
                    seen.add(real)
                    pending.append(real)
    return digest(sorted(stamps))


def _folders(layout: Projects) -> set[str]:
    return {"", *(posixpath.dirname(path) for path in layout.paths if posixpath.basename(path) == "package.json")}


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
