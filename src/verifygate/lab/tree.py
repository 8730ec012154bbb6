"""The files that snapshots are made of, with their digests."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from verifygate.model.change import Change
from verifygate.model.ids import digest

READ_AT_ONCE = 1 << 20
_RECORD = re.compile(r"ledgers/(?:waivers/[^/]+\.toml|(?:proposals/)?[^/]+\.md|evidence\.jsonl|net-tiers\.toml)")


def is_record(path: str) -> bool:
    """One of the gate's own files. Recording a waiver or a run does not change the tree that was judged."""
    return bool(_RECORD.fullmatch(path))


def content_digest(content: bytes, mode: int = 0) -> str:
    """That of a file with this content."""
    return _digest(hashlib.sha256(content).hexdigest(), mode)


def digests_of(change: Change) -> dict[str, str]:
    """Empty for a file that is gone."""
    gone = {file.old_path: "" for file in change.with_submodules}
    return gone | {file.path: content_digest(file.new) for file in change.with_submodules if file.new is not None}


def _digest(of_content: str, mode: int) -> str:
    return of_content[:32] + ("x" if mode & 0o100 else "")


def file_digest(path: Path | str) -> str:
    """Empty for a file that is missing or unreadable."""
    try:
        if os.path.islink(path) and not os.path.isfile(path):
            return digest("link", os.readlink(path))
        with open(path, "rb", buffering=0) as file:
            found = os.fstat(file.fileno())
            if 0 < found.st_size < READ_AT_ONCE:
                return content_digest(file.read(), found.st_mode)
            return _digest(hashlib.file_digest(file, "sha256").hexdigest(), found.st_mode)
    except OSError:
        return ""


@dataclass(frozen=True)
class Tree:
    """`paths` are what git sees, `products` ignored files that tests may need, and `extra` files to add to them.

    The files in `read` have been read already, and a snapshot has that content whatever has become of them since.
    `lender` is the checkout that the project was installed from, where that is not `root`.
    """

    root: Path
    paths: tuple[str, ...]
    products: tuple[str, ...] = ()
    extra: Mapping[str, bytes] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    read: Mapping[str, bytes] = field(default_factory=dict)
    lender: Path | None = None

    @cached_property
    def digests(self) -> dict[str, str]:
        return {path: file_digest(os.path.join(self.root, path)) for path in self.digested}

    @property
    def digested(self) -> Iterator[str]:
        return (path for path in (*self.paths, *self.products) if not is_record(path))

    @cached_property
    def digest(self) -> str:
        """Of what git sees, less our records, so that it is the same in every checkout."""
        return digest(*((path, self.digests[path]) for path in self.paths if path in self.digests))

    def with_digests(self, digests: Mapping[str, str]) -> "Tree":
        tree = replace(self)
        vars(tree)["digests"] = dict(digests)
        return tree
