"""Ids and digests. They are made of what the code says, never of where it stands."""

import hashlib
from collections import Counter


def digest(*parts: object) -> str:
    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def make_id(prefix: str, *parts: object) -> str:
    """`prefix` is `r` for a row, `m` for a mutant, `f` for a finding and `g` for a gap of several."""
    return f"{prefix}-{digest(*parts)[:8]}"


class IdMaker:
    """Tells twins apart by their order, so ask in the order of the source."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._seen: Counter[tuple[object, ...]] = Counter()

    def __call__(self, *parts: object) -> str:
        self._seen[parts] += 1
        return make_id(self._prefix, *parts, self._seen[parts])
