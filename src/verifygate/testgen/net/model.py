"""Units and their ranking. The field names are the keys of `net rank --json`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from verifygate.testgen.search.groups import NEVER

SCHEMA = 1
OVERRIDDEN = "overridden: "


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
    """A function or method. `groups` are the kinds of I/O that it touches; `reason` says why it has its tier.

    For one of tier 3, `seam` is the smallest change that would free it.
    """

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
    branches: int = 0
    seam: str = ""

    @property
    def risk(self) -> int:
        """How often it changes, by how many ways it can go wrong. Each doubling of its users adds as much again."""
        return round((1 + self.churn) * (1 + self.branches) * (1 + math.log2(1 + self.references)))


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


def explain(touched: Mapping[str, object]) -> str:
    return "; ".join(f"{group}: {how}" for group, how in sorted(touched.items())) or "no I/O found"
