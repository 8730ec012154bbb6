"""What a watched run learns of the project's calls, for the map that `--affected` chooses tests by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from zlib import crc32

# In a footprint, functions are named `path:Class.function`. These stand for a file's top level, and for its content.
MODULE, DATA = "<module>", "<data>"
ANY_IMPORT = ""
UNFOLLOWED = "????????"


def key_of(function: str) -> str:
    """A footprint is such keys, joined. Two functions that share one only make more tests run."""
    return format(crc32(function.encode("utf-8", "surrogatepass")), "08x")


@dataclass(frozen=True)
class Late:
    """The `tests` that may have altered some objects, and the variables and functions that are their `holders`."""

    tests: Sequence[str]
    holders: Sequence[str]


@dataclass(frozen=True)
class Lasting:
    """The classes whose objects outlive a test, in the product's modules or in a shared fixture.

    Where tests left all of a class's objects there, it is among the `late`.
    """

    always: Sequence[str] = ()
    late: Mapping[str, Late] = field(default_factory=dict)


@dataclass(frozen=True)
class Calls:
    """Of the `modules` that were followed: who called each function that ran, and whose import ran it.

    `callers` has only the nearest at its first call in each test. Among `importers`, `ANY_IMPORT` is the collection.
    Without `lasting`, any object may outlive its test.
    `teardowns` are the footprints of shared fixtures' ends, which come during some other test.
    """

    modules: list[str]
    callers: dict[str, list[str]]
    importers: dict[str, list[str]]
    lasting: Lasting | None = None
    teardowns: Mapping[str, str] = field(default_factory=dict)
