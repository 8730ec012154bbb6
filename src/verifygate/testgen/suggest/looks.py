"""Runs some of the project's own tests, to see what they could assert and whether they pass once they do."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from verifygate.testgen.search.bench import PACKAGE, Searcher
from verifygate.testgen.search.inside.cases import short_id
from verifygate.testgen.search.outcome import GuardedRun, read_lines
from verifygate.testgen.search.proving import ZONES
from verifygate.testgen.suggest.edits import contents
from verifygate.testgen.suggest.existing import ExistingTest, Place
from verifygate.testgen.suggest.tables import NewRow

Spot = Place | NewRow
_FIRST_SECONDS = 300
_YEAR = 366 * 86400


@dataclass(frozen=True)
class Sight:
    """At the spot, the expression `actual` had this value. For a row it is the result that the test compares."""

    spot: Spot
    actual: str
    expected: str


# For each spot and each case that got there, the value of each expression.
Seen = Mapping[Spot, Mapping[str, Mapping[str, str]]]


def steady(first: Seen, second: Seen, now: float) -> list[Sight]:
    """What was the same in each case of both runs, and is not of today."""
    found = []
    for spot, cases in first.items():
        others = [*cases.values(), *second.get(spot, {}).values()]
        for actual, expected in others[0].items() if second.get(spot, {}).keys() == cases.keys() else ():
            is_same = expected and all(other.get(actual) == expected for other in others)
            if is_same and not _tells_the_time(expected, spot.test.file.text, now):
                found.append(Sight(spot, actual, expected))
    return found


def differs(sight: Sight, seen: Seen) -> bool:
    return any(case.get(sight.actual) != sight.expected for case in seen.get(sight.spot, {}).values())


def _tells_the_time(value: str, tests: str, now: float) -> bool:
    """It holds a year near this one or a Unix time, which the tests do not name themselves."""
    year = time.gmtime(now).tm_year
    numbers = (number for number in re.findall(r"(?<!\d)\d{4,13}(?!\d)", value) if number not in tests)
    return any(
        (len(number) in (4, 6, 8) and abs(int(number[:4]) - year) <= 1) or abs(int(number[:10]) - now) < _YEAR
        for number in numbers
    )


def _surroundings(turn: int) -> dict[str, str]:
    return {"PYTHONHASHSEED": str(turn), "TZ": ZONES[turn % len(ZONES)], "COLUMNS": str(50 + turn)}


class Looks:
    """`args` are the project's own for pytest. Rows have inputs of our making, so they are confined to the snapshot."""

    def __init__(self, bench: Searcher, args: Sequence[str]) -> None:
        self.bench, self._args = bench, args
        self._seconds = 0.0

    def at(self, spots: Sequence[Spot], product: Mapping[str, bytes], turn: int = 0) -> Seen:
        """`product` replaces source files. Each `turn` has its own hash seed and zone; odd ones go backwards."""
        files = contents((spot.test.file, one) for number, spot in enumerate(spots) for one in spot.watched(number))
        rows = isinstance(spots[0], NewRow)
        facts = self._run({spot.test for spot in spots}, {**files, **product}, rows, turn, rows)[1]
        seen: dict[Spot, dict[str, dict[str, str]]] = defaultdict(dict)
        for fact in facts:
            case = seen[spots[fact["place"]]].setdefault(fact["test"].rpartition("::")[2] * (not rows), fact["seen"])
            case.update({actual: "" for actual, value in fact["seen"].items() if case.get(actual) != value})
        return seen

    def passing(
        self, tests: Collection[ExistingTest], files: Mapping[str, bytes], confined: bool, turn: int = 0
    ) -> list[ExistingTest]:
        run = self._run(tests, files, False, turn, confined)[0]
        outcomes: dict[str, set[str]] = defaultdict(set)
        for result in run.results if run.finished else ():
            outcomes[short_id(result.test).partition("[")[0]].add(result.outcome)
        return [test for test in tests if outcomes[short_id(test.id)] - {"skipped"} == {"passed"}]

    def fails(self, test: ExistingTest, files: Mapping[str, bytes], confined: bool) -> bool:
        return any(result.outcome == "failed" for result in self._run([test], files, False, 0, confined)[0].results)

    def _run(
        self, tests: Collection[ExistingTest], files: Mapping[str, bytes], rows: bool, turn: int, confined: bool
    ) -> tuple[GuardedRun, list[dict[str, Any]]]:
        bench, out, started = self.bench, self.bench.new_path(), time.monotonic()
        job = {"tests": sorted(test.id for test in tests), "rows": rows, "backwards": turn % 2, "out": str(out)}
        bench.snapshot.write_all(files)
        run = bench.pytest(
            ["-p", f"{PACKAGE}.looking", *self._args, "--tb=no", *sorted({test.file.path for test in tests})],
            None,
            env={"VERIFYGATE_LOOK": str(bench.job(job)), **(_surroundings(turn) if turn else {})},
            seconds=30 + 5 * self._seconds if self._seconds else _FIRST_SECONDS,
            confined=confined,
        )
        bench.snapshot.restore()
        self._seconds = max(self._seconds, time.monotonic() - started) if run.finished else self._seconds
        return run, read_lines(out)
