"""What the parent was seen to fail, kept for the next check against the same base."""

import datetime
from dataclasses import dataclass

from verifygate.lab.tree import file_digest
from verifygate.languages.base import Request
from verifygate.languages.python.cache_key import CacheKey
from verifygate.model.ids import digest


@dataclass(frozen=True)
class _Entry:
    outside: dict[str, str]
    failures: set[str]


def _name(request: Request, key: CacheKey) -> str:
    products = [(path, file_digest(request.lab.master / path)) for path in request.lab.tree.products]
    return f"parent-{digest(key.surroundings, request.change.base, products, datetime.date.today())}"


def recall_old_failures(request: Request, key: CacheKey) -> set[str]:
    entry = key.cache and key.cache.get(_name(request, key), _Entry)
    return entry.failures if entry and key.outside(entry.outside) == entry.outside else set()


def keep_old_failures(request: Request, key: CacheKey, failures: set[str], outside: tuple[str, ...]) -> None:
    if key.cache and failures:
        key.cache.put(_name(request, key), _Entry(key.outside(outside), failures))
