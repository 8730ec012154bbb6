"""Which files make up the working tree."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from verifygate.change.git import Git

MAX_IGNORED_BYTES = 256 << 20
MAX_IGNORED_FILES = 20_000

_CACHES = frozenset(
    {
        ".git",
        ".hypothesis",
        ".idea",
        ".mypy_cache",
        ".nox",
        ".pytest_cache",
        ".ruff_cache",
        ".tox",
        ".verifygate",
        ".zig-cache",
        "__pycache__",
        "htmlcov",
        "node_modules",
    }
)
# Files and links in the index that git itself looks for on the disk, which it does far sooner than we can.
_LOOKED_AT = ("H 100", "H 120")
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


@dataclass(frozen=True)
class Products:
    """Ignored files and empty folders (with a final `/`) that tests may need, and folders too large to carry."""

    paths: tuple[str, ...]
    too_large: tuple[str, ...]


def untracked_paths(git: Git) -> list[str]:
    """Files that are neither tracked nor ignored, less environments and caches that nobody thought to ignore."""
    names = git.names("ls-files", "-z", "--others", "--exclude-standard")
    marked = tuple(name.rpartition("/")[0] + "/" for name in names if name.endswith(("/pyvenv.cfg", "/CACHEDIR.TAG")))
    return [n for n in names if not n.startswith(marked) and _CACHES.isdisjoint(n.split("/"))]


def working_paths(git: Git, untracked: list[str] | None = None) -> tuple[str, ...]:
    """Tracked and untracked files that exist, those in submodules too."""
    tracked = [entry.split("\t", 1) for entry in git.names("ls-files", "-z", "-v", "--stage")]
    touched = git.attempt("diff-files", "-z", "--name-only", "--no-relative", "--no-renames", "--ignore-submodules")
    could_look = not (touched.returncode or touched.stderr)
    found = {name for facts, name in tracked if could_look and facts.startswith(_LOOKED_AT)}
    found.difference_update(map(os.fsdecode, touched.stdout.split(b"\0")))
    others = {name for _, name in tracked} - found
    for name in others.union(untracked_paths(git) if untracked is None else untracked):
        path = os.path.join(git.root, name)
        if os.path.islink(path) or os.path.isfile(path):
            found.add(name)
        elif name.endswith("/") and os.path.isfile(os.path.join(path, ".git")):
            continue  # a linked worktree kept inside the checkout is another copy of the project
        elif os.path.exists(os.path.join(path, ".git")):
            found.update(f"{name.rstrip('/')}/{inner}" for inner in working_paths(Git(Path(path))))
    return tuple(sorted(found))


def build_products(git: Git) -> Products:
    paths: set[str] = set()
    too_large = []
    for name in git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
        group, size = [], 0
        for inner in _walk(git.root, name.rstrip("/")):
            group.append(inner)
            size += (git.root / inner).lstat().st_size
            if size > MAX_IGNORED_BYTES or len(group) > MAX_IGNORED_FILES:
                too_large.append(name)
                break
        else:
            paths.update(group)
    for name in git.names("ls-files", "-z", "--others", "--exclude-standard", "--directory"):
        if name.endswith("/"):
            paths.update(inner for inner in _walk(git.root, name[:-1]) if inner.endswith("/"))
    return Products(tuple(sorted(paths)), tuple(too_large))


def _walk(root: Path, name: str) -> Iterator[str]:
    path = root / name
    if not _CACHES.isdisjoint(name.split("/")) or path.name.startswith(".coverage") or not os.access(path, os.R_OK):
        return
    if path.is_dir() and any((path / marker).exists() for marker in (*_MARKERS, ".git")):
        return
    if path.is_symlink() or path.is_file():
        yield name
    elif path.is_dir():
        children = sorted(os.listdir(path))
        yield from () if children else [f"{name}/"]
        for child in children:
            yield from _walk(root, f"{name}/{child}")
