"""Which tests to try first. It never depends on other mutants' results, so workers and shards agree on the killer."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from verifygate.model.evidence import Mutant

SLOW_SECONDS = 0.5


@dataclass(frozen=True)
class Candidate:
    """`breadth` is how many of the change's signals the test raised; a test that goes further sees more."""

    id: str
    position: int
    changed: bool
    seconds: float
    breadth: int


def likeliest_first(mutant: Mutant, names: Iterable[str], candidates: Mapping[str, Candidate]) -> list[str]:
    """Slow tests last, new ones first, then by likeness of name. One case of each function comes before its rest."""
    words = {word for word in re.split(r"[\W_]+", mutant.unit.lower()) if len(word) > 2}
    words.add(PurePosixPath(mutant.path).stem.strip("_").lower())
    turns: dict[str, int] = {}
    likeness: dict[str, int] = {}
    keys = {}
    for test in sorted((candidates[name] for name in names), key=lambda test: (-test.breadth, test.position)):
        function = test.id.partition("[")[0]
        turn = turns[function] = turns.get(function, -1) + 1
        if not turn:
            likeness[function] = sum(word in function.lower() for word in words)
        slow = test.seconds > SLOW_SECONDS
        keys[test.id] = (slow, not test.changed, turn > 0, -likeness[function], -test.breadth, test.position)
    return sorted(keys, key=keys.__getitem__)
