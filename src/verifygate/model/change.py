"""What differs between the parent and the working tree."""

from dataclasses import dataclass
from pathlib import Path

MAX_FILE_BYTES = 16 << 20


@dataclass(frozen=True)
class Hunk:
    """Lines count from 1. An empty side's range starts at the line that follows the gap."""

    old: range
    new: range


@dataclass(frozen=True)
class FileChange:
    """`old` is None for an added file and `new` for a deleted one. Links and submodules have no hunks.

    Nor has a file that is `too_large` to read, whose `new` is a digest. None of these three is `regular`.
    """

    path: str
    old_path: str
    old: bytes | None
    new: bytes | None
    hunks: tuple[Hunk, ...] = ()
    regular: bool = True
    too_large: bool = False

    @property
    def changed_lines(self) -> frozenset[int]:
        return frozenset(line for hunk in self.hunks for line in hunk.new)


@dataclass(frozen=True)
class Change:
    """`base` is the parent's commit id; `paths` are all files of the working tree that git does not ignore."""

    root: Path
    base_name: str
    base: str
    head: str
    branch: str
    messages: tuple[str, ...]
    files: tuple[FileChange, ...]
    paths: tuple[str, ...]
