"""What `net pin` has done. The field names are keys of its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from verifygate.model.evidence import Mutant, combine
from verifygate.testgen.net.model import Unit

HEADER = "Characterization tests: they pin what the code does today, which may not be what it should do."


@dataclass(frozen=True)
class Suspect:
    test: str
    call: str
    reason: str


@dataclass(frozen=True)
class Pinned:
    """`killed` counts those of the unit's `mutants` on which a test fails, or never ends (`timeouts` of them).

    `avoided` is I/O in code that it calls, to which only some inputs lead. No test has one of those.
    """

    unit: Unit
    tests: tuple[str, ...]
    mutants: int
    killed: int
    timeouts: int
    survivors: tuple[Mutant, ...]
    suspects: tuple[Suspect, ...]
    discarded: tuple[str, ...]
    avoided: str = ""


@dataclass(frozen=True)
class Netting:
    """The units in `unproved` and `tripped` carry their new tier and the reason."""

    proved: tuple[Pinned, ...]
    unproved: tuple[Unit, ...]
    tripped: tuple[Unit, ...]


def joined(parts: Sequence[Netting]) -> Netting:
    return reduce(combine, parts, Netting((), (), ()))
