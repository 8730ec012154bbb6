"""Disposable copies of the working tree, which can be put back after a test has dirtied them."""

import contextlib
import os
import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path, PurePosixPath

from verifygate.lab.copying import copy_files, copy_whole, remove
from verifygate.lab.touched import Touched

Stamp = tuple[int, ...]
# Of a tree with more files than this, a look at each would cost more than a job.
LARGE_TREE = 50


class Snapshot:
    """`root` is the tree and `tmp` its own temporary folder; `home` holds both, and whatever else its user needs.

    Folders whose names are in `keep` (build caches) are left alone by `restore`. A `tmp` that is given is
    linked from `home`. `copy` is another way to make `root` of the master's paths, and says what it then holds.
    """

    def __init__(
        self,
        home: Path,
        name: str,
        master: Path,
        paths: Collection[str],
        keep: Collection[str] = (),
        tmp: Path | None = None,
        copy: Callable[[Path, Path, Collection[str]], Mapping[str, Stamp]] | None = None,
    ) -> None:
        self.home = home
        self.root = home / "w" / name
        self.tmp = tmp or home / "tmp"
        self._keep = frozenset(keep)
        self.tmp.mkdir(parents=True)
        is_large = len(paths) > LARGE_TREE
        held = None
        if copy:
            held = copy(master, self.root, paths)
        elif is_large:
            copy_whole(master, self.root)
        else:
            copy_files(master, self.root, paths)
        if tmp:
            (home / "tmp").symlink_to(tmp)
        self._master = master
        self._stash = home / "stash"
        self._stashed: set[str] = set()
        self._touched: Touched | None = None
        self._suspects: set[str] = set()
        with contextlib.suppress(OSError):
            self._touched = Touched(home) if is_large else None
        self._stamps = dict(self._scan("w", "tmp") if held is None else self._taken_over(held))
        self._temporary = {"tmp"}

    def write(self, path: str, content: bytes | None) -> None:
        """Replace or delete a file until the next `restore`."""
        target = self.root / path
        mode = target.stat().st_mode if target.is_file() else None
        remove(target)
        if content is None:
            for parent in Path(path).parents[:-1]:
                with contextlib.suppress(OSError):  # an empty folder would still import, as a namespace package
                    (self.root / parent).rmdir()
        else:
            for parent in reversed(Path(path).parents[:-1]):
                if (folder := self.root / parent).is_symlink() or folder.is_file():
                    folder.unlink()
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            if mode is not None:
                target.chmod(mode)

    def lay(self, files: Mapping[str, bytes | None]) -> None:
        """Replace or delete files for good."""
        self.write_all(files)
        self.adopt()

    def write_all(self, files: Mapping[str, bytes | None]) -> None:
        for path, content in sorted(files.items(), key=lambda entry: entry[1] is not None):
            self.write(path, content)

    def adopt(self) -> None:
        """Take the tree as it is now for the state that `restore` returns to."""
        for path, stamp in self._changes().items():
            if stamp is None:
                del self._stamps[path]
                continue
            self._stamps[path] = stamp
            if _is_copyable(stamp):
                remove(self._stash / path)
                copy_files(self.home, self._stash, [path])
                self._stashed.add(path)
        self._temporary = {path for path in self._stamps if path.startswith("tmp")}

    def restore(self, spare: Collection[str] = ()) -> list[str]:
        """Undo every change to the temporary folder and the tree, less `spare`. Returns the tree's paths among them."""
        self.tmp.mkdir(exist_ok=True)
        prefix = f"{self.root.relative_to(self.home).as_posix()}/"
        dirty = sorted(self._changes().keys() - {prefix + path for path in spare})
        for path in dirty:
            wanted, target = self._stamps.get(path), self.home / path
            if wanted and stat.S_ISDIR(wanted[0]):
                if target.is_symlink() or not target.is_dir():
                    remove(target)
                    target.mkdir(parents=True)
                target.chmod(wanted[0])
                continue
            remove(target)
            if path in self._stashed and wanted:
                copy_files(self._stash, self.home, [path])
            elif wanted and _is_copyable(wanted):
                copy_files(self._master, self.root, [path.removeprefix(prefix)])
            if wanted and os.path.lexists(target):
                self._stamps[path] = stamp_of(os.lstat(target))
        return [path.removeprefix(prefix) for path in dirty if path.startswith(prefix)]

    def _changes(self) -> dict[str, Stamp | None]:
        """Each path that is not as it was, with None if it is gone."""
        try:
            self._suspects |= self._touched.take() if self._touched else {"w"}
        except OSError:
            self._suspects.add("w")
        tops = {"w"} if "w" in self._suspects else {p for p in self._suspects if self._keep.isdisjoint(p.split("/"))}
        # Nothing is looked up through a folder that may have become a link.
        tops = {path for path in tops if tops.isdisjoint(map(str, PurePosixPath(path).parents))}
        folders = tuple(f"{path}/" for path in tops if stat.S_ISDIR(self._stamps.get(path, (0,))[0]))
        inside = (path for path in self._stamps if path.startswith(folders)) if folders else ()
        now = dict(self._scan(*tops, "tmp"))
        paths = {*now, *tops, *inside, *self._temporary}
        changes = {path: now.get(path) for path in paths if now.get(path) != self._stamps.get(path)}
        self._suspects = {path for path in changes if not path.startswith("tmp")}
        return changes

    def _scan(self, *tops: str) -> Iterator[tuple[str, Stamp]]:
        pending = []
        for top in tops:
            with contextlib.suppress(OSError):
                yield top, stamp_of(found := os.lstat(f"{self.home}/{top}"))
                pending += [top] if stat.S_ISDIR(found.st_mode) or top == "tmp" else []
        while pending:
            self._watch(folder := pending.pop())
            with contextlib.suppress(OSError), os.scandir(f"{self.home}/{folder}") as entries:
                for entry in entries:
                    if entry.name not in self._keep:
                        path, found = f"{folder}/{entry.name}", entry.stat(follow_symlinks=False)
                        yield path, stamp_of(found)
                        if stat.S_ISDIR(found.st_mode):
                            pending.append(path)

    def _taken_over(self, held: Mapping[str, Stamp]) -> Iterator[tuple[str, Stamp]]:
        """What a scan would find, without a second look at each file."""
        root = f"w/{self.root.name}"
        own = {path: stamp_of(os.lstat(self.home / path)) for path in ("w", root)}
        wanted = (path for path in held if not self._keep or self._keep.isdisjoint(path.split("/")))
        for path, stamp in chain(own.items(), ((f"{root}/{path}", held[path]) for path in wanted)):
            if stat.S_ISDIR(stamp[0]):
                self._watch(path)
            yield path, stamp
        yield from self._scan("tmp")

    def _watch(self, folder: str) -> None:
        try:
            if self._touched and not folder.startswith("tmp"):
                self._touched.watch(folder)
        except OSError:  # there are too many, so from now on each file is looked at
            self._touched = None


def stamp_of(found: os.stat_result) -> Stamp:
    if stat.S_ISDIR(found.st_mode):
        return (found.st_mode,)
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _is_copyable(stamp: Stamp) -> bool:
    return stat.S_ISREG(stamp[0]) or stat.S_ISLNK(stamp[0])
