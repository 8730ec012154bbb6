"""The files that snapshots are made of, with their digests."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from verifygate.model.ids import digest

# What the gate itself writes. Recording a waiver or a run does not change the tree that was judged.
_OWN_RECORDS = "ledgers/"


def file_digest(path: Path | str) -> str:
    """Empty for a file that is missing or unreadable."""
    try:
        if os.path.islink(path) and not os.path.isfile(path):
            return digest("link", os.readlink(path))
        with open(path, "rb") as file:
            runnable = os.fstat(file.fileno()).st_mode & 0o100
            return hashlib.file_digest(file, "sha256").hexdigest()[:32] + ("x" if runnable else "")
    except OSError:
        return ""


@dataclass(frozen=True)
class Tree:
    """`paths` are what git sees, `products` ignored files that tests may need, and `extra` files to add to them."""

    root: Path
    paths: tuple[str, ...]
    products: tuple[str, ...] = ()
    extra: Mapping[str, bytes] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()

    @cached_property
    def digests(self) -> dict[str, str]:
        files = (path for path in (*self.paths, *self.products) if not path.startswith(_OWN_RECORDS))
        return {path: file_digest(os.path.join(self.root, path)) for path in files}

    @cached_property
    def digest(self) -> str:
        """Of what git sees, less `ledgers/`, so that it is the same in every checkout."""
        return digest(*((path, self.digests[path]) for path in self.paths if path in self.digests))
