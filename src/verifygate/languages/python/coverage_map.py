"""What the watched run showed: which tests ran each changed place, and so which could see each mutant."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import cast

from verifygate.engine.baseline import Baseline
from verifygate.engine.test_selection import Reach, Scope
from verifygate.languages.python.coverage_plan import CoveragePlan
from verifygate.languages.python.mutators.mutants import Planned
from verifygate.languages.python.runner.results import PytestResult, PytestRun
from verifygate.probe.messages import Collected, Provenance


class CoverageMap:
    def __init__(self, baseline: Baseline, plan: CoveragePlan) -> None:
        assert isinstance(baseline.run, PytestRun)
        self.baseline, self.plan = baseline, plan
        self.collected = baseline.run.collected or Collected()
        self.provenance = baseline.run.provenance or Provenance()
        self.prepared, self.is_online = baseline.run.prepared, self.provenance.online or bool(baseline.run.services)
        self.results = cast(Mapping[str, PytestResult], baseline.results)
        self.items = {item.id: item for item in self.collected.items}
        self.at_import = self.collected.reached
        # What another Python did during the collection, any test may rest on.
        self.calls = None if self.at_import.executes else self.provenance.calls
        reached = [result.reached for result in self.results.values()]
        self._lasting = frozenset[int]().union(*(one.lasting for one in reached))
        self._elsewhere = frozenset[int]().union(*(one.elsewhere for one in reached))
        self._inspected = self.at_import.inspected.union(*(one.inspected for one in reached))
        self.reads = self.at_import.reads.union(*(one.reads for one in reached))
        self.openers: dict[str, set[str]] = defaultdict(set)
        for path, opener in self.at_import.openers.union(*(one.openers for one in reached)):
            self.openers[path].add(opener)
        # Changed files of which any test may have run any line. One that is read and not imported may be run as text.
        as_text = self.reads.intersection(plan.plan).difference(self.provenance.loaded)
        self.hidden = self.at_import.unseen.union(as_text, self.at_import.hidden, *(one.hidden for one in reached))

    @cached_property
    def _by_hit(self) -> dict[int | str, list[str]]:
        found: dict[int | str, list[str]] = defaultdict(list)
        for result in self.results.values():
            keys: list[int | str] = [*result.reached.hits]
            keys += result.reached.unseen | result.reached.hidden if result.observed else self.plan.plan
            for key in keys:
                found[key].append(result.id)
        return found

    def reaching(self, signal: int | str | None) -> list[str]:
        """The tests that raised a signal, or that ran a file, named by its path, without instrumentation."""
        return [] if signal is None else self._by_hit.get(signal, [])

    def is_observed(self, path: str) -> bool:
        """Whether its signals show all that ran of it."""
        return path not in self.hidden and not self.reaching(path)

    def reach(self, planned: Planned) -> Reach:
        marks, path = self.plan.marks(planned), planned.mutant.path
        unseen = self.reaching(path)
        tests, scope, differing = [*self.reaching(marks.site), *unseen], Scope.STATE, None
        if path in self.hidden:
            return Reach(tuple(dict.fromkeys(tests)), Scope.UNKNOWN, out_of_sight=True)
        if self._acts_at_import(planned, bool(tests)):
            tests, scope = self.reaching(marks.site) or self.reaching(marks.hint), Scope.LOADING
        elif marks.tell is not None:
            differing = tuple(dict.fromkeys([*self.reaching(marks.tell), *unseen]))
        out_of_sight = bool(unseen) or marks.site in self._elsewhere
        return Reach(tuple(dict.fromkeys(tests)), scope, differing, out_of_sight, path in self.provenance.loaded)

    def _acts_at_import(self, planned: Planned, is_run: bool) -> bool:
        """Or in a process that outlives its test, which comes to the same."""
        marks, path, at_import = self.plan.marks(planned), planned.mutant.path, self.at_import
        differs = marks.site if marks.tell is None else marks.tell
        if marks.site is None or differs in at_import.hits or marks.site in self._lasting:
            return True
        if marks.definition is not None and planned.statement:  # a signature shows a default without any call
            function = f"{path}:{planned.statement.node.name}"
            if function in self._inspected or marks.definition in self._elsewhere:
                return True
        return planned.swap() is None if is_run else marks.site in at_import.hits

    @cached_property
    def first_in_each_file(self) -> dict[str, str]:
        firsts: dict[str, str] = {}
        for name in self.baseline.passing:
            firsts.setdefault(self.baseline.cases[name].defined_in, name)
        return firsts
