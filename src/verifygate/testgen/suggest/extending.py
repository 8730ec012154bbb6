"""Kills survivors with one more assertion, or one more row, in a test that runs their line already."""

import ast
import difflib
import functools
import itertools
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from verifygate.model.evidence import Mutant
from verifygate.model.report import Report
from verifygate.testgen.search.bench import Searcher
from verifygate.testgen.search.proving import repeated
from verifygate.testgen.search.source import Subject
from verifygate.testgen.suggest.closed import Suggestion, survivors
from verifygate.testgen.suggest.edits import Edit, contents
from verifygate.testgen.suggest.existing import ExistingTest, Suite
from verifygate.testgen.suggest.looks import Looks, Sight, Spot, differs, steady
from verifygate.testgen.suggest.tables import NewRow, table_of

_TASK = "tests to extend"
_TESTS_A_MUTANT, _TABLES_A_MUTANT, _ROWS_A_TABLE = 6, 2, 150
_MOST_ROUNDS, _REPEATS = 3, 4
_LONGEST_ASSERTION = 240
Kills = dict[Sight, list[Mutant]]


def extend(
    looks: Looks, files: Suite, report: Report, sources: Mapping[str, Subject], suite: Sequence[str]
) -> tuple[tuple[Suggestion, ...], list[Edit]]:
    """`suite` are pytest's arguments that run all the project's tests."""
    mutants = [one for one in survivors(report) if one.path in sources]
    tests = _tests_that_run(files, report, mutants)
    progress, kills = looks.bench.lab.progress, Kills()

    def product(mutant: Mutant) -> dict[str, bytes]:
        return {mutant.path: sources[mutant.path].with_mutant(mutant)}

    progress.start(_TASK)
    for spots_for in (_places, functools.partial(_new_rows, sources=sources)):
        dead = {one for own in kills.values() for one in own}
        spots = spots_for({one: own for one, own in tests.items() if one not in dead})
        kills |= _repeatable(looks, _proved(looks, fewest(_telling(looks, spots, product)), kills, product))
    kills = _harmless(looks.bench, kills, suite, {failure.test for failure in report.suite.failures})
    progress.finish(_TASK)
    return tuple(_suggestions(kills)), _edits(kills)


def _tests_that_run(files: Suite, report: Report, mutants: Sequence[Mutant]) -> dict[Mutant, list[ExistingTest]]:
    @functools.cache
    def test(name: str) -> ExistingTest | None:
        path, _, rest = name.partition("::")
        return file.test(rest) if (file := files.file(path)) else None

    found = {}
    for mutant in mutants:
        rows = sorted((row for row in report.ledger if mutant.id in row.mutants), key=lambda row: len(row.tests))
        names = (*mutant.tests, *(name for row in rows for name in row.tests)) if mutant.tests else ()
        own = filter(None, map(test, dict.fromkeys(name.partition("[")[0] for name in names)))
        found[mutant] = list(itertools.islice(own, _TESTS_A_MUTANT))
    return found


def _places(tests: Mapping[Mutant, Sequence[ExistingTest]]) -> dict[Mutant, list[Spot]]:
    return {mutant: [place for test in own for place in test.places] for mutant, own in tests.items()}


def _new_rows(
    tests: Mapping[Mutant, Sequence[ExistingTest]], sources: Mapping[str, Subject]
) -> dict[Mutant, list[Spot]]:
    """Mutants that share a table share its new rows."""
    found = {test: table_of(test) for own in tests.values() for test in own}
    tables = {mutant: [*filter(None, map(found.get, own))][:_TABLES_A_MUTANT] for mutant, own in tests.items()}
    rows = {}
    for table in dict.fromkeys(table for own in tables.values() for table in own):
        values = _values_near([mutant for mutant, own in tables.items() if table in own], sources)
        rows[table] = list(itertools.islice(table.new_rows(values), _ROWS_A_TABLE))
    return {mutant: [row for table in own for row in rows[table]] for mutant, own in tables.items()}


def _values_near(mutants: Sequence[Mutant], sources: Mapping[str, Subject]) -> list[object]:
    """The constants of the mutated lines and their neighbours, and then those of the functions around them."""
    lines = " ".join(f"{one.original} {one.mutated}" for one in mutants)
    around = ((sources[one.path], sources[one.path].at(one.line)) for one in mutants)
    constants = dict.fromkeys(text for source, unit in around if unit for text in source.constants([unit.node]))
    values: list[object] = []
    for text in sorted(constants, key=lambda text: text.strip("'") not in lines):
        value = ast.literal_eval(text)
        values += [value] * ("/" not in value) if isinstance(value, str) else [value, value - 1, value + 1]
    return [*dict.fromkeys([*values, 0, 1, ""]), True, False]


def _telling(
    looks: Looks, spots: Mapping[Mutant, Sequence[Spot]], product: Callable[[Mutant], Mapping[str, bytes]]
) -> dict[Mutant, list[Sight]]:
    if not (everywhere := list(dict.fromkeys(spot for own in spots.values() for spot in own))):
        return {}
    sights = steady(looks.at(everywhere, {}), looks.at(everywhere, {}, turn=1), time.time())
    sights = [one for one in sights if len(one.actual) + len(one.expected) <= _LONGEST_ASSERTION]
    found = {}
    for mutant, own in spots.items():
        if tests := {one.spot.test for one in sights}.intersection(spot.test for spot in own):
            seen = looks.at([spot for spot in own if spot.test in tests], product(mutant))
            found[mutant] = [one for one in sights if differs(one, seen)]
    return found


def fewest(telling: Mapping[Mutant, Sequence[Sight]]) -> Kills:
    """The one that tells most mutants first; of those, the most direct."""

    def detours(sight: Sight) -> tuple[bool, bool, bool, int, int]:
        is_indirect = bool(re.match(r"(?:len|repr|type|dict|sorted)\(|.*\.(?:args|content|text)\b", sight.actual))
        late = -sight.spot.after.lineno if not isinstance(sight.spot, NewRow) else len("".join(sight.spot.cells))
        is_long = len(sight.expected) > _LONGEST_ASSERTION // 3
        return bool(getattr(sight.spot, "call", "")), is_long, is_indirect, len(sight.actual), late

    left, kills = {mutant: set(own) for mutant, own in telling.items() if own}, Kills()
    while left:
        sights = dict.fromkeys(sight for mutant in left for sight in telling[mutant])
        best = min(sights, key=lambda one: (-sum(one in own for own in left.values()), detours(one)))
        kills[best] = [mutant for mutant, own in left.items() if best in own]
        left = {mutant: own for mutant, own in left.items() if best not in own}
    return kills


def _edits(sights: Iterable[Sight]) -> list[Edit]:
    return [(one.spot.test.file, edit) for one in sights for edit in one.spot.extended(one.actual, one.expected)]


def _files(sights: Iterable[Sight]) -> dict[str, bytes]:
    return contents(_edits(sights))


def _proved(looks: Looks, kills: Kills, earlier: Kills, product: Callable[[Mutant], Mapping[str, bytes]]) -> Kills:
    """With all that is added to it, a test passes by itself, and fails once a mutant is written into its file."""
    proved = Kills()
    for sight, mutants in kills.items():
        test, confined = sight.spot.test, isinstance(sight.spot, NewRow)
        files = _files([*(one for one in (*earlier, *proved) if one.spot.test is test), sight])
        if looks.passing([test], files, confined):
            red = [one for one in mutants if looks.fails(test, {**files, **product(one)}, confined)]
            proved |= {sight: red} if red else {}
    return proved


def _repeatable(looks: Looks, kills: Kills) -> Kills:
    """A value may have been the same by chance."""
    for turn in range(2, 2 + _REPEATS):
        if kills:
            confined = any(isinstance(one.spot, NewRow) for one in kills)
            passing = looks.passing({one.spot.test for one in kills}, _files(kills), confined, turn)
            kills = {one: own for one, own in kills.items() if one.spot.test in passing}
    return kills


def _harmless(bench: Searcher, kills: Kills, suite: Sequence[str], failing: set[str]) -> Kills:
    """Where the suite fails, what was added to the failing tests goes first, then to their files, and then all."""

    def failures() -> set[str]:
        bench.snapshot.write_all(_files(kills))
        run = bench.pytest([*suite, "--continue-on-collection-errors"], None)
        bench.snapshot.restore()
        new = {one.test for one in run.failures if not any(name.endswith(one.test) for name in failing)}
        return new if run.finished else {*new, "the run"}

    for _ in range(_MOST_ROUNDS if kills else 0):
        if not (broken := repeated(failures(), failures, {one.spot.test.id for one in kills})):
            return kills
        names = {name.partition("[")[0] for name in broken}
        for guilty in (names, {name.partition("::")[0] + "::" for name in names}, {""}):
            kept = {one: own for one, own in kills.items() if not any(name in one.spot.test.id for name in guilty)}
            if len(kept) < len(kills):
                break
        if not (kills := kept):
            break
    return {}


def _suggestions(kills: Kills) -> Iterator[Suggestion]:
    for test in dict.fromkeys(one.spot.test for one in kills):
        own = [one for one in kills if one.spot.test is test]
        patch = "\n".join(_patch(test.file.content, _files(own)[test.file.path]))
        yield Suggestion(test.id, patch, tuple(m for one in own for m in kills[one]), (), extends=True)


def _patch(old: bytes, new: bytes) -> Iterator[str]:
    lines = difflib.unified_diff(old.decode().splitlines(), new.decode().splitlines(), lineterm="", n=2)
    return itertools.islice(lines, 2, None)
