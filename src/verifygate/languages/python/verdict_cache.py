"""Which results may be kept, and the mutants' verdicts that still hold when only test modules have changed since."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from verifygate.engine.baseline import Doubts
from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.engine.test_selection import Reach
from verifygate.lab.tree import is_record
from verifygate.languages.base import Request
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.changed_tests import TestChanges
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.source.codebase import Codebase
from verifygate.model.evidence import Mutant, Outcome
from verifygate.model.ids import digest
from verifygate.probe.messages import Item

_NO_LIBRARY = re.compile(r"shared (?:object|librar)|Library not loaded|DLL load failed|\blib[\w+-]+\.(?:so|dylib)\b")


@dataclass(frozen=True)
class _Entry:
    """Each verdict comes with the number of tests that reached its mutant."""

    tests: dict[str, str]
    outside: dict[str, str]
    items: tuple[Item, ...]
    verdicts: dict[str, tuple[MutantVerdict, int]]


def why_unrepeatable(coverage: CoverageMap) -> str:
    """Why the same files might not give these results again, so that nothing of them may be kept."""
    baseline = coverage.baseline
    skips = [result.output for result in coverage.results.values() if result.outcome is Outcome.SKIPPED]
    reasons = {
        "a test was flaky": baseline.doubts,
        "the suite failed": baseline.failing or baseline.broken,
        "a test used the network": coverage.provenance.online,
        "a test lacked a system library": any(map(_NO_LIBRARY.search, [*skips, *coverage.collected.skipped.values()])),
        "a test read verifygate's own records": any(map(is_record, coverage.reads)),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


class VerdictCache:
    def __init__(self, key: CacheKey, request: Request, reader: Reader, coverage: CoverageMap) -> None:
        self._key, self._now, self._baseline = key, reader.new, coverage.baseline
        self._earlier: dict[str, tuple[MutantVerdict, int]] = {}
        self._different: set[str] = set()
        self._reached: dict[str, int] = {}
        self.reused = 0
        self._cache = None if why_unrepeatable(coverage) else key.cache
        if self._cache is None:
            return
        digests = request.lab.copied.digests
        modules = {path for path in digests if path.endswith(".py") and request.roles.is_test_module(path)}
        self._name = "mutants-" + digest(key.surroundings, [pair for pair in digests.items() if pair[0] not in modules])
        self._texts = {path: (reader.new.read(path) or b"").decode("latin-1") for path in modules}
        entry = self._cache.get(self._name, _Entry)
        if entry is not None and key.outside(entry.outside) == entry.outside:
            self._load(entry, reader, coverage)

    def _load(self, entry: _Entry, reader: Reader, coverage: CoverageMap) -> None:
        paths = [path for path in {*entry.tests, *self._texts} if entry.tests.get(path) != self._texts.get(path)]
        then = Codebase(entry.tests, lambda path: entry.tests[path].encode("latin-1"), newer=reader.newer)
        changes = TestChanges({p: then.module(p) for p in paths}, self._now.module, self._now.roles.is_test_module)
        if not changes.is_inert() or self._is_imported(paths):
            return
        former = {item.id: (item.parameters, item.fixtures, item.markers) for item in entry.items}
        for name, item in coverage.items.items():
            same = former.get(name) == (item.parameters, item.fixtures, item.markers)
            if not same or changes.differs(item, rows=item.parameters is None):
                self._different.add(name)
        self._earlier = entry.verdicts

    def _is_imported(self, paths: list[str]) -> bool:
        """What one test module takes from another is not followed."""
        stems = "|".join(re.escape(path.rpartition("/")[2].removesuffix(".py")) for path in paths)
        imports = re.compile(rf"^\s*(?:from|import)\s[^\n]*\b(?:{stems})\b".encode(errors="replace"), re.M)
        tests = filter(self._now.roles.is_test, self._now.paths)
        return bool(paths) and any(imports.search(self._now.read(path) or b"") for path in tests)

    def recall(self, mutant: Mutant, reach: Reach) -> MutantVerdict | None:
        self._reached[_name(mutant)] = len(reach.tests)
        verdict, reached = self._earlier.get(_name(mutant), (None, 0))
        if verdict is None:
            return None
        if verdict.status.caught:
            holds = all(self._baseline.is_sound(test) and test not in self._different for test in verdict.proof)
        else:
            same = not self._different if reach.anywhere or verdict.leaked else self._different.isdisjoint(reach.tests)
            holds = same and reached == len(reach.tests)
        self.reused += holds
        return verdict if holds else None

    def save(self, mutants: Sequence[Mutant], verdicts: Mapping[str, MutantVerdict], coverage: CoverageMap) -> None:
        if self._cache is None or why_unrepeatable(coverage):
            return
        kept = {} if self._different else dict(self._earlier)  # other shards' mutants, and those that a budget cut
        for mutant in mutants:
            if (verdict := verdicts.get(mutant.id)) and not verdict.status.unknown:
                kept[_name(mutant)] = replace(verdict, crowded=False, doubts=Doubts()), self._reached[_name(mutant)]
        outside = self._key.outside(coverage.provenance.outside)
        self._cache.put(self._name, _Entry(self._texts, outside, coverage.collected.items, kept))


def _name(mutant: Mutant) -> str:
    return digest(mutant.path, mutant.line, mutant.end_line, mutant.mutated)
