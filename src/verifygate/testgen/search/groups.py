"""The kinds of I/O that the guard tells apart."""

from collections.abc import Iterable

from verifygate.errors import VerifygateError
from verifygate.testgen.search.inside.guard import ALLOWABLE, NEVER

__all__ = ["ALLOWABLE", "NEVER", "parse_groups"]


def parse_groups(lists: Iterable[str]) -> tuple[str, ...]:
    """The groups named in some comma-separated lists."""
    names = {name for text in lists for name in text.lower().replace(",", " ").split()} - {"none"}
    choose = f"Choose among: {', '.join(ALLOWABLE)}."
    for name in sorted(names):
        if name in NEVER:
            raise VerifygateError(f"{name} can never be allowed: code that uses it needs a seam.", choose)
        if name not in ALLOWABLE:
            raise VerifygateError(f"{name!r} is not a group that can be allowed.", choose)
    return tuple(name for name in ALLOWABLE if name in names)
