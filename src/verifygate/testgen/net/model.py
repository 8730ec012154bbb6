"""Units and their ranking. The field names are the keys of `net rank --json`."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from verifygate.testgen.search.groups import NEVER

SCHEMA = 1


class Tier(IntEnum):
    DIRECT = 1
    BOUNDARY = 2
    SEAM = 3
    UNREACHABLE = 4


class Discovery(StrEnum):
    PRECISE = "precise"
    HEURISTIC = "heuristic"


@dataclass(frozen=True)
class Unit:
    """A function or method. `groups` are the kinds of I/O that it touches; `reason` says why it has its tier."""

    id: str
    path: str
    line: int
    end_line: int
    name: str
    stack: str
    digest: str
    tier: Tier
    groups: tuple[str, ...]
    reason: str
    references: int
    covered_by: str = ""
    churn: int = 0
    score: int = 0


@dataclass(frozen=True)
class Stack:
    name: str
    evidence: tuple[str, ...]
    discovery: Discovery
    note: str = ""


@dataclass(frozen=True)
class Unread:
    path: str
    reason: str


@dataclass(frozen=True)
class Promotion:
    """A tier that a person overrode."""

    id: str
    was: Tier
    tier: Tier
    reason: str


@dataclass(frozen=True)
class Ranking:
    schema: int
    stacks: tuple[Stack, ...]
    discovery: Discovery
    since: str
    commits: int
    ranked: tuple[Unit, ...]
    remainder: tuple[Unit, ...]
    not_netted: tuple[Unit, ...]
    covered: tuple[Unit, ...]
    promotions: tuple[Promotion, ...]
    unread: tuple[Unread, ...]
    notes: tuple[str, ...]


def tier_for(groups: Collection[str]) -> Tier:
    return Tier.SEAM if not set(groups).isdisjoint(NEVER) else Tier.BOUNDARY if groups else Tier.DIRECT


def explain(touched: dict[str, str]) -> str:
    return "; ".join(f"{group}: {how}" for group, how in sorted(touched.items())) or "no I/O found"
