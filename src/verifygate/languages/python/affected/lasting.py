"""Whether the tests that run a function can have at hand an object of some class that outlives them."""

from collections.abc import Mapping, Sequence
from functools import cache

from verifygate.languages.python.affected.mentions import Mentions
from verifygate.languages.python.affected.test_map import keys_in
from verifygate.probe.calls import Calls, key_of


def ran_beside(footprints: Mapping[str, str], key: str) -> str:
    """The joined footprints of the tests that ran the function with this key."""
    return "".join({ran for ran in footprints.values() if key in ran})


class LastingObjects:
    """`footprints` are by test."""

    def __init__(self, calls: Calls, footprints: Mapping[str, str], mentions: Mentions) -> None:
        self._calls, self._footprints, self._mentions = calls, footprints, mentions
        self.meet = cache(self._meet)

    def _meet(self, kind: str, key: str) -> bool:
        """The tests of the function with this `key` altered one, or get at what holds it and so could after an edit."""
        lasting = self._calls.lasting
        if lasting is None or kind in lasting.always:
            return True
        if (late := lasting.late.get(kind)) is None:
            return False
        if any(key in self._footprints.get(test, key) for test in late.tests):
            return True
        beside = keys_in(ran_beside(self._footprints, key))
        return any(self._gets_at(name, late.holders) for name in self._calls.callers if key_of(name) in beside)

    def _gets_at(self, function: str, holders: Sequence[str]) -> bool:
        path, _, unit = function.rpartition(":")
        names = [name for name in holders if path.endswith(".py") and self._mentions.has(path, name)]
        source = self._mentions.source(path) if names else None
        users = {one.unit for name in names if source for one, _ in self._mentions.within(source, name)}
        return unit in users or unit.rpartition(".")[2] in holders
