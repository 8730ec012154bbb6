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
    `marked` is its attribute `linguist-generated`, and `was_marked` that on the parent.
    """

    path: str
    old_path: str
    old: bytes | None
    new: bytes | None
    hunks: tuple[Hunk, ...] = ()
    regular: bool = True
    too_large: bool = False
    marked: bool | None = None
    was_marked: bool | None = None

    @property
    def changed_lines(self) -> frozenset[int]:
        return frozenset(line for hunk in self.hunks for line in hunk.new)


@dataclass(frozen=True)
class Submodule:
    """One that has changed. `files` differ from `base`, the parent's commit of it; None if it lacks that commit."""

    path: str
    base: str
    files: tuple[FileChange, ...] | None


@dataclass(frozen=True)
class Change:
    """`base` is the parent's commit id; `paths` are all files of the working tree that git does not ignore.

    A `sparse` checkout keeps some files off the disk. Those of them that changed are `absent`, and not among `files`.
    """

    root: Path
    base_name: str
    base: str
    head: str
    branch: str
    messages: tuple[str, ...]
    files: tuple[FileChange, ...]
    paths: tuple[str, ...]
    submodules: tuple[Submodule, ...] = ()
    sparse: bool = False
    absent: tuple[str, ...] = ()
    lender: Path | None = None

    @property
    def installed_for(self) -> Path:
        """The checkout whose environments and packages the tests use."""
        return self.lender or self.root

    @property
    def with_submodules(self) -> tuple[FileChange, ...]:
        """All that differs on the parent."""
        return (*self.files, *(file for module in self.submodules for file in module.files or ()))
