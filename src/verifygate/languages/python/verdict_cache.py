"""Mutants' verdicts from an earlier run that still hold, when nothing but test modules has changed since."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from verifygate.lab.tree import Tree
from verifygate.languages.python.baseline import Baseline
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.changed_tests import TestChanges
from verifygate.languages.python.mutators.mutants import Planned
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.roles import Roles
from verifygate.languages.python.runner.results import Case
from verifygate.languages.python.trial import Verdict
from verifygate.model.ids import digest


class VerdictCache:
    def __init__(self, around: CacheKey, tree: Tree, roles: Roles, reader: Reader, baseline: Baseline) -> None:
        self._cache = None if baseline.provenance.online else around.cache
        self._reader, self._baseline, self._roles = reader, baseline, roles
        self._earlier: dict[str, Verdict] = {}
        self._different: set[str] = set()
        if self._cache is None:
            return
        self._modules = {path for path in tree.digests if path.endswith(".py") and roles.is_test_module(path)}
        rest = [(path, value) for path, value in tree.digests.items() if path not in self._modules]
        read = sorted({path for result in baseline.results.values() for path in result.reads} - tree.digests.keys())
        records = [(path, reader.content(path)) for path in read if path.startswith("ledgers/")]
        self._key = "mutants-" + digest(around.digest, rest, records)
        self.outside = around.outside(baseline.provenance.outside)
        self._texts = {path: (reader.content(path) or b"").decode("latin-1") for path in self._modules}
        entry = self._cache.get(self._key)
        if entry is not None and around.outside(entry["outside"]) == entry["outside"]:
            self._load(entry, tree)

    def _load(self, entry: Mapping[str, Any], tree: Tree) -> None:
        then: dict[str, str] = entry["tests"]
        paths = [path for path in {*then, *self._texts} if then.get(path) != self._texts.get(path)]
        before = {p: self._reader.source(p, then[p].encode("latin-1")) if p in then else None for p in paths}
        changes = TestChanges(before, self._reader.now, self._roles.is_test_module)
        if not changes.is_inert() or self._is_imported(paths, tree):
            return
        former = {case.id: case for case in msgspec.convert(entry["cases"], list[Case])}
        for name, case in self._baseline.cases.items():
            old = former.get(name)
            same = old and (old.parameters, old.fixtures, old.markers) == (case.parameters, case.fixtures, case.markers)
            if not same or changes.differs(case, rows=case.parameters is None):
                self._different.add(name)
        self._earlier = msgspec.convert(entry["verdicts"], dict[str, Verdict])

    def _is_imported(self, paths: list[str], tree: Tree) -> bool:
        """What one test module takes from another is not followed."""
        stems = "|".join(re.escape(path.rpartition("/")[2].removesuffix(".py")) for path in paths)
        imports = re.compile(rf"^\s*(?:from|import)\s[^\n]*\b(?:{stems})\b".encode(errors="replace"), re.M)
        tests = (path for path in tree.paths if path.endswith(".py") and self._roles.is_test(path))
        return bool(paths) and any(imports.search(self._reader.content(path) or b"") for path in tests)

    def recall(self, planned: Planned, reaching: list[str] | None) -> Verdict | None:
        verdict = self._earlier.get(_name(planned))
        if verdict is None:
            return None
        if verdict.status.caught:
            sound = all(self._baseline.is_sound(test) and test not in self._different for test in verdict.proof)
            return verdict if sound else None
        sees_any = reaching is None or verdict.leaked
        unchanged = not self._different if sees_any else self._different.isdisjoint(reaching or ())
        return verdict if unchanged and (reaching is None or len(reaching) == verdict.reached) else None

    def save(self, verdicts: Mapping[Planned, Verdict]) -> None:
        if self._cache is None or self._baseline.flaky or self._baseline.failing:
            return
        known = {_name(planned): verdict for planned, verdict in verdicts.items() if not verdict.status.unknown}
        kept = {} if self._different else self._earlier  # other shards' mutants, and those that a budget cut
        entry = {"tests": self._texts, "outside": self.outside, "cases": self._baseline.collected.cases}
        self._cache.put(self._key, msgspec.to_builtins({**entry, "verdicts": {**kept, **known}}))


def _name(planned: Planned) -> str:
    mutant = planned.mutant
    return digest(mutant.path, mutant.line, mutant.end_line, mutant.mutated)
