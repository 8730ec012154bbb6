"""Cases to start the search from, recorded while the tests nearest to the gaps run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

import msgspec

from verifygate.model.evidence import Row
from verifygate.testgen.search.bench import PACKAGE, Searcher
from verifygate.testgen.search.explore import Target
from verifygate.testgen.search.inside.cases import MODES, short_id

_TESTS_A_ROW = 12
_TESTS_A_UNIT = 40
_OTHER_TESTS = 150
_SEEDS_A_UNIT = 400
_MOST_MODES = 12

Seed = tuple[tuple[str, ...], tuple[str, ...]]


def _spread(tests: Iterable[str], count: int) -> list[str]:
    """One case of each test function before a second of any, taken evenly from the whole list."""
    by_function: dict[str, list[str]] = defaultdict(list)
    for test in sorted(set(tests)):
        by_function[test.partition("[")[0]].append(test)
    thinned = [cases[:: len(cases) // count + 1] for cases in by_function.values()]
    return [test for layer in zip_longest(*thinned[:: len(thinned) // count + 1]) for test in layer if test][:count]


def _nearest(target: Target, rows: Sequence[Row]) -> list[str]:
    first, last = target.definition.span if target.definition else (0, 0)
    own = [row for row in rows if row.path == target.source.path and first <= row.line <= last]
    wanted = {mutant.id for mutant in target.mutants}
    closest = (_spread(row.tests, _TESTS_A_ROW) for row in own if wanted.intersection(row.mutants))
    return [*chain(*closest), *_spread((test for row in own for test in row.tests), _TESTS_A_UNIT)]


def _likeliest(target: Target, cases: list[Seed]) -> list[Seed]:
    """For a unit that no test is known to run: cases that name its ways in, and a sample of the rest."""
    ways = target.source.ways_in(target.definition) if target.definition else []
    words = {word for way in ways for word in way.name.split(".")} | {target.name.rpartition(".")[2]}
    naming = [case for case in cases if words.intersection(re.findall(r"\w+", " ".join(case[1])))]
    return [*_thinned(naming, _SEEDS_A_UNIT), *_thinned(cases, _SEEDS_A_UNIT // 2)]


def _thinned(cases: list[Seed], count: int) -> list[Seed]:
    return cases[:: len(cases) // count + 1]


def record_seeds(
    bench: Searcher, targets: Sequence[Target], rows: Sequence[Row], args: Sequence[str]
) -> tuple[dict[str, list[Seed]], list[Seed]]:
    """The seeds, by the path of the file that they may reach, and the modes that the tests switch on."""
    chosen = [_nearest(target, rows) for target in targets]
    out = bench.new_path()
    job = {"tests": sorted(set(chain(*chosen))), "others": 0 if all(chosen) else _OTHER_TESTS, "out": str(out)}
    bench.pytest(["-p", f"{PACKAGE}.recorder", *args], None, env={"VERIFYGATE_RECORD": str(bench.job(job))})
    bench.snapshot.restore()
    recorded = msgspec.json.decode(out.read_bytes(), type=dict[str, list[Seed]]) if out.exists() else {}
    modes = _thinned(list(dict.fromkeys(recorded.pop(MODES, ()))), _MOST_MODES)
    by_test = {short_id(test): cases for test, cases in recorded.items()}
    everything = sorted(set(chain(*by_test.values())))
    seeds: dict[str, list[Seed]] = defaultdict(list)
    for target, tests in zip(targets, chosen, strict=True):
        own = list(dict.fromkeys(case for test in tests for case in by_test.get(short_id(test), ())))
        seeds[target.source.path] += _thinned(own, _SEEDS_A_UNIT) if own else _likeliest(target, everything)
    return seeds, modes
