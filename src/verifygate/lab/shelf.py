"""Copies of a large checkout, kept from run to run, so that an untouched file is looked at and not copied."""

import contextlib
import marshal
import os
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from verifygate.lab.copying import copy_files, copy_whole, remove, remove_side_by_side
from verifygate.lab.scratch import own_folder
from verifygate.lab.snapshot import Stamp, stamp_of
from verifygate.model.ids import digest

FEWEST_FILES = 5000
MOST_COPIES = 5
MOST_CHECKOUTS = 3
LEAST_FREE_BYTES = 4 << 30
# A file this young may be written again within one tick of the file system's clock.
_YOUNG_NS = 2 * 10**9
_Stamps = dict[str, Stamp]
_Hashes = dict[str, int]


def shelf_of(root: Path) -> Path:
    return own_folder(tempfile.gettempdir(), "-copies") / digest(root)


class Shelf:
    """A copy's file is used only if the system shows no change to it, and none to the file that it was made from.

    Make the `master` first. Copies are moved in and out whole, so no two runs share one.
    """

    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self._root, self._paths = root, paths
        self._folder = shelf_of(root)
        self._originals: _Hashes = {}
        self._digests: dict[str, str] = {}
        self._copies: dict[Path, _Stamps] = {}
        # Two threads that make a system call for each file take longer side by side than in turn.
        self._looking = threading.Lock()

    @property
    def is_stocked(self) -> bool:
        return any(self._folder.glob("*/record"))

    @property
    def is_in_use(self) -> bool:
        return bool(self._copies)

    def master(self, target: Path, altered: Collection[str]) -> dict[str, str]:
        """Returns digests as `copy_files` does. The files that will then be `altered` are never kept."""
        began, unaltered = time.time_ns(), set(self._paths).difference(altered)
        self._originals = self._stamps_of(unaltered, began) if self.is_stocked else {}
        good, digests = self._take(target) or ({}, {})
        missing = [path for path in self._paths if path not in good]
        self._digests = {path: digests[path] for path in good if path in digests}
        self._digests |= copy_files(self._root, target, missing)
        self._originals = {path: self._originals[path] for path in good if path in self._originals}
        self._originals |= self._stamps_of(unaltered.intersection(missing), began - _YOUNG_NS)
        self._note(target, good, missing)
        return dict(self._digests)

    def copy(self, master: Path, target: Path, paths: Collection[str]) -> Mapping[str, Stamp]:
        if taken := self._take(target):
            copy_files(master, target, missing := [path for path in paths if path not in taken[0]])
            self._note(target, taken[0], missing)
        else:
            copy_whole(master, target)
            with self._looking:
                self._copies[target] = dict(_scan(target))
        return self._copies[target]

    def put_back(self, with_build_caches: Collection[Path] = ()) -> None:
        """As far as there is room. Those that are not moved stay where they are."""
        with contextlib.suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            os.utime(self._folder)
            others = sorted(self._folder.parent.iterdir(), key=lambda folder: folder.stat().st_mtime)
            remove_side_by_side(others[:-MOST_CHECKOUTS])
            room = MOST_COPIES - len(os.listdir(self._folder))
            for copy in (
                list(self._copies)[: max(0, room)] if shutil.disk_usage(self._folder).free > LEAST_FREE_BYTES else ()
            ):
                own = self._pruned(copy, self._originals, self._copies[copy]) if copy in with_build_caches else None
                place = Path(tempfile.mkdtemp(dir=copy.parent))
                copy.rename(place / "tree")
                (place / "record").write_bytes(
                    marshal.dumps((self._originals, own or self._copies[copy], self._digests))
                )
                place.rename(self._folder / place.name)

    def _stamps_of(self, paths: Collection[str], before: int) -> _Hashes:
        """Of the checkout's plain files that last changed `before` that time. Where a link leads may change unseen."""
        stamps = {}
        for path in paths:
            with contextlib.suppress(OSError):
                if stat.S_ISREG((found := os.lstat(f"{self._root}/{path}")).st_mode) and found.st_ctime_ns < before:
                    stamps[path] = hash(stamp_of(found))
        return stamps

    def _take(self, target: Path) -> tuple[_Stamps, Mapping[str, str]] | None:
        """Move a copy there, less all that may differ. Returns what is left of it, and its digests."""
        for kept in self._folder.glob("*"):
            place = target.with_name(f".{kept.name}")
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                kept.rename(place)
                originals, own, digests = marshal.loads((place / "record").read_bytes())
                (place / "tree").rename(target)
            except (OSError, EOFError, ValueError, TypeError):  # another run was quicker, or it is damaged
                continue
            finally:
                remove(place)
            with self._looking:
                return self._pruned(target, originals, own), digests
        return None

    def _pruned(self, copy: Path, originals: _Hashes, own: _Stamps) -> _Stamps:
        same = {path for path, stamp in self._originals.items() if originals.get(path) == stamp}
        wanted, left = same | _folders_of(same), {}
        for path, stamp in _scan(copy):
            if path in wanted and own.get(path) == stamp:
                left[path] = stamp
            else:
                remove(copy / path)
        return left

    def _note(self, copy: Path, good: _Stamps, copied: Collection[str]) -> None:
        self._copies[copy] = own = dict(good)
        for path in {*(name.rstrip("/") for name in copied), *_folders_of(copied)}:
            with contextlib.suppress(OSError):
                own[path] = stamp_of(os.lstat(f"{copy}/{path}"))


def _folders_of(paths: Collection[str]) -> set[str]:
    found, inner = set[str](), set(paths)
    while inner := {path.rpartition("/")[0] for path in inner} - found - {""}:
        found |= inner
    return found


def _scan(root: Path) -> Iterator[tuple[str, Stamp]]:
    """Folders before what they hold, so they may be removed meanwhile."""
    pending = [""]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(f"{root}/{folder}")) if os.path.isdir(f"{root}/{folder}") else ():
            found = entry.stat(follow_symlinks=False)
            yield folder + entry.name, stamp_of(found)
            if stat.S_ISDIR(found.st_mode):
                pending.append(f"{folder}{entry.name}/")
