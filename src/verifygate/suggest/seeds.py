"""Cases to start the search from, recorded while the tests nearest to the gaps run."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from verifygate.model.evidence import Row
from verifygate.witness.characterize.bench import PACKAGE, Bench
from verifygate.witness.characterize.explore import Target

_TESTS_A_ROW = 12
_TESTS_A_UNIT = 40
_OTHER_TESTS = 150
_MAX_SEEDS = 3000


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


def record_seeds(bench: Bench, targets: Sequence[Target], rows: Sequence[Row], args: Sequence[str]) -> list[object]:
    """Where no test is known to run a unit, a sample of the whole suite may still show how to build its inputs."""
    chosen = [_nearest(target, rows) for target in targets]
    out = bench.new_path()
    job = {"tests": sorted(set(chain(*chosen))), "others": 0 if all(chosen) else _OTHER_TESTS, "out": str(out)}
    bench.pytest(["-p", f"{PACKAGE}.recorder", *args], None, env={"VERIFYGATE_RECORD": str(bench.job(job))})
    bench.snapshot.restore()
    return json.loads(out.read_bytes())[:_MAX_SEEDS] if out.exists() else []
