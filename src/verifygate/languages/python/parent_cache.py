"""What the parent was seen to do, kept for the next check against the same base."""

import datetime
from dataclasses import dataclass, field

from verifygate.languages.base import Request
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.runner.results import PytestRun
from verifygate.model.ids import digest


@dataclass(frozen=True)
class OfTheParent:
    """`failures` are as a pool has them, and `runs` as `KeptRuns` has."""

    failures: set[str] = field(default_factory=set)
    runs: dict[str, PytestRun] = field(default_factory=dict)


class ParentCache:
    def __init__(self, request: Request, key: CacheKey) -> None:
        self._key, tree = key, request.lab.copied
        products = [(path, tree.digests.get(path)) for path in tree.products]
        self._name = f"parent-{digest(key.surroundings, request.change.base, products, datetime.date.today())}"

    def recall(self) -> OfTheParent:
        entry = self._key.cache and self._key.cache.get(self._name, tuple[dict[str, str], OfTheParent])
        return entry[1] if entry and self._key.outside(entry[0]) == entry[0] else OfTheParent()

    def keep(self, known: OfTheParent, outside: tuple[str, ...]) -> None:
        if self._key.cache and (known.failures or known.runs):
            self._key.cache.put(self._name, (self._key.outside(outside), known))
