"""Which results may be kept, and the verdicts and runs that still hold after edits to tests or functions."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from verifygate.engine.baseline import Doubts
from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.engine.test_selection import Reach
from verifygate.lab.tree import is_record
from verifygate.languages.base import Doubt, Request
from verifygate.languages.python.affected.earlier_tree import EarlierTree
from verifygate.languages.python.affected.test_map import keys_in
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.edits import Edits, case_digests
from verifygate.languages.python.mutators.mutants import Planned
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.runner.results import PytestRun
from verifygate.languages.run_cache import FLAKY
from verifygate.model.evidence import Outcome
from verifygate.model.ids import digest
from verifygate.probe.calls import key_of

_NO_LIBRARY = re.compile(r"shared (?:object|librar)|Library not loaded|DLL load failed|\blib[\w+-]+\.(?:so|dylib)\b")


@dataclass(frozen=True)
class _Entry:
    """Each verdict comes with a digest of its mutant's reach. `at_import` are the functions that ran then.

    `runs` are of a few tests on the code as it was, with no mutant.
    """

    tree: EarlierTree
    outside: dict[str, str]
    cases: dict[str, str]
    at_import: tuple[str, ...]
    verdicts: dict[str, tuple[MutantVerdict, str]]
    runs: dict[str, PytestRun]


def why_unrepeatable(coverage: CoverageMap) -> str:
    """Why the same files might not give these results again, so that nothing of them may be kept."""
    baseline = coverage.baseline
    skips = [result.output for result in coverage.results.values() if result.outcome is not Outcome.PASSED]
    skips += [error.output for error in baseline.run.errors]
    reasons = {
        FLAKY: baseline.doubts,
        "a test used the network": coverage.is_online,
        "a test lacked a system library": any(map(_NO_LIBRARY.search, [*skips, *coverage.collected.skipped.values()])),
        "a test read verifygate's own records": any(map(is_record, coverage.reads)),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


class VerdictCache:
    """A run that is `partial` has left tests out. Verdicts hold while the same tests fail."""

    def __init__(self, key: CacheKey, request: Request, reader: Reader, coverage: CoverageMap, partial: bool) -> None:
        self._key, self._request, self._coverage = key, request, coverage
        self._earlier: dict[str, tuple[MutantVerdict, str]] = {}
        self._runs: dict[str, PytestRun] = {}
        self._different: set[str] = set()
        self._edited: set[str] = set()
        self._reached: dict[str, str] = {}
        self.reused = 0
        self._cache = None if why_unrepeatable(coverage) else key.cache
        if self._cache is None:
            return
        self._name = "mutants-" + digest(
            key.surroundings, partial, sorted(coverage.baseline.failing | coverage.baseline.broken)
        )
        entry = self._cache.get(self._name, _Entry)
        if entry is not None and key.outside(entry.outside) == entry.outside:
            with contextlib.suppress(Doubt):
                self._load(entry, reader)

    def _load(self, entry: _Entry, reader: Reader) -> None:
        edits = Edits(self._request, reader, entry.tree, self._coverage.calls, entry.at_import)
        self._edited = set(map(key_of, edits.functions))
        self._different = edits.cases(self._coverage.collected.items, entry.cases)
        self._earlier, self._runs = entry.verdicts, entry.runs

    def recall(self, planned: Planned, reach: Reach) -> MutantVerdict | None:
        name = _name(planned)
        reached = self._reached[name] = digest(sorted(reach.tests), reach.scope, sorted(reach.differing or ()))
        verdict, before = self._earlier.get(name, (None, ""))
        if verdict is None or (self._edited and not self._missed_the_edit(planned, verdict)):
            return None
        if verdict.status.caught:
            sound = all(self._coverage.baseline.is_sound(test) for test in verdict.proof)
            reaches = not self._edited or reach.anywhere or not set(verdict.proof).isdisjoint(reach.tests)
            holds = sound and reaches and self._are_as_before(verdict.proof)
        else:
            any_sees = (reach.anywhere or verdict.leaked) and self._different
            holds = not any_sees and reached == before and self._are_as_before(reach.tests)
        self.reused += holds
        return verdict if holds else None

    def runs(self) -> dict[str, PytestRun]:
        """Those of the last check that entered nothing that has been edited since."""

        def holds(run: PytestRun) -> bool:
            missed_the_edit = not self._edited or (run.ran is not None and self._edited.isdisjoint(run.ran))
            sound = all(map(self._coverage.baseline.is_sound, run.tests))
            return missed_the_edit and sound and self._are_as_before(run.tests)

        return {name: run for name, run in self._runs.items() if holds(run)}

    def _are_as_before(self, tests: Sequence[str]) -> bool:
        """Without the mutant, that is."""
        footprints = (self._coverage.results[test].reached.ran for test in tests if self._edited)
        return self._different.isdisjoint(tests) and not any(self._edited & keys_in(ran) for ran in footprints)

    def _missed_the_edit(self, planned: Planned, verdict: MutantVerdict) -> bool:
        """By what its own runs entered: a mutant may call what the real code does not."""
        own = key_of(f"{planned.mutant.path}:{planned.mutant.unit}")
        return verdict.ran is not None and self._edited.isdisjoint((own, *verdict.ran))

    def save(
        self,
        planned: Iterable[Planned],
        verdicts: Mapping[str, MutantVerdict],
        runs: Mapping[str, PytestRun],
        coverage: CoverageMap,
        interrupted: bool = False,
    ) -> None:
        if self._cache is None or why_unrepeatable(coverage):
            return
        # Other shards' mutants, and those that a budget cut.
        kept = {} if self._different or self._edited else dict(self._earlier)
        for one in planned:
            if (verdict := verdicts.get(one.mutant.id)) and not verdict.status.unknown:
                verdict = replace(verdict, crowded=interrupted and verdict.crowded, unvetted=interrupted)
                kept[_name(one)] = replace(verdict, doubts=Doubts()), self._reached[_name(one)]
        outside, calls = self._key.outside(coverage.provenance.outside), coverage.calls
        at_import = tuple(calls.importers if calls else ())
        cases = case_digests(coverage.collected.items)
        entry = _Entry(EarlierTree.of(self._request), outside, cases, at_import, kept, {**self.runs(), **runs})
        self._cache.put(self._name, entry)


def _name(planned: Planned) -> str:
    """It stays the same while lines move around its function."""
    mutant, function = planned.mutant, planned.statement and planned.statement.function
    line = mutant.line - (function.first_line if function else 0)
    return digest(mutant.id, line, mutant.original, mutant.mutated)
