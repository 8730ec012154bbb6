"""Disposable copies of the working tree, which can be put back after a test has dirtied them."""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

_Stamp = tuple[int, ...]


def remove(path: Path | str) -> None:
    """Delete a file or a tree, even one that a test made read-only. Links are never followed."""
    if os.path.islink(path) or not os.path.isdir(path):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.exists(path):
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)


def copy_files(source: Path, target: Path, paths: Iterable[str]) -> None:
    """A link that leads into `source` comes to lead into `target`, so no write through it reaches `source`."""
    folders: set[str] = set()
    target.mkdir(parents=True, exist_ok=True)
    for path in paths:
        old, new = os.path.join(source, path), os.path.join(target, path)
        if (folder := os.path.dirname(new)) not in folders:
            os.makedirs(folder, exist_ok=True)
            folders.add(folder)
        with contextlib.suppress(FileNotFoundError):  # deleted since it was listed
            if os.path.islink(old):
                os.symlink(_link_text(source, old), new)
            elif not path.endswith("/"):
                shutil.copy2(old, new)


def _link_text(root: Path, link: str) -> str:
    folder = os.path.dirname(link)
    named = os.path.normpath(os.path.join(folder, os.readlink(link)))
    for place in (named, os.path.realpath(link)):
        if Path(place).is_relative_to(root):
            return os.path.relpath(place, folder)
    return named


class Snapshot:
    """`root` is the tree and `tmp` its own temporary folder; `home` holds both, and whatever else its user needs.

    Folders whose names are in `keep` (build caches) are left alone by `restore`. A `tmp` that is given is
    linked from `home`.
    """

    def __init__(
        self,
        home: Path,
        name: str,
        master: Path,
        paths: Collection[str],
        keep: Collection[str] = (),
        tmp: Path | None = None,
    ) -> None:
        self.home = home
        self.root = home / "w" / name
        self.tmp = tmp or home / "tmp"
        self._keep = frozenset(keep)
        self.tmp.mkdir(parents=True)
        copy_files(master, self.root, paths)
        if tmp:
            (home / "tmp").symlink_to(tmp)
        self._master = master
        self._stash = home / "stash"
        self._stashed: set[str] = set()
        self._stamps = dict(self._scan())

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
        now = dict(self._scan())
        for path, stamp in now.items():
            if self._stamps.get(path) != stamp and _is_copyable(stamp):
                remove(self._stash / path)
                copy_files(self.home, self._stash, [path])
                self._stashed.add(path)
        self._stamps = now

    def restore(self, spare: Collection[str] = ()) -> list[str]:
        """Undo every change to the temporary folder and the tree, less `spare`. Returns the tree's paths among them."""
        self.tmp.mkdir(exist_ok=True)
        now = dict(self._scan())
        if now == self._stamps:
            return []
        prefix = f"{self.root.relative_to(self.home).as_posix()}/"
        paths = {*now, *self._stamps} - {prefix + path for path in spare}
        dirty = sorted(path for path in paths if now.get(path) != self._stamps.get(path))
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
                self._stamps[path] = _stamp(os.lstat(target))
        return [path.removeprefix(prefix) for path in dirty if path.startswith(prefix)]

    def _scan(self) -> Iterator[tuple[str, _Stamp]]:
        pending = [name for name in ("w", "tmp") if (self.home / name).is_dir()]
        yield from ((name, _stamp((self.home / name).lstat())) for name in pending)
        while pending:
            folder = pending.pop()
            with contextlib.suppress(OSError), os.scandir(f"{self.home}/{folder}") as entries:
                for entry in entries:
                    if entry.name not in self._keep:
                        path, found = f"{folder}/{entry.name}", entry.stat(follow_symlinks=False)
                        yield path, _stamp(found)
                        if stat.S_ISDIR(found.st_mode):
                            pending.append(path)


def _stamp(found: os.stat_result) -> _Stamp:
    if stat.S_ISDIR(found.st_mode):
        return (found.st_mode,)
    return found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _is_copyable(stamp: _Stamp) -> bool:
    return stat.S_ISREG(stamp[0]) or stat.S_ISLNK(stamp[0])
