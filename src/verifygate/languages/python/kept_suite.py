"""After an edit, the suite and its shuffle run only the tests that it can reach. In any doubt they run whole."""

import datetime
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from verifygate.engine.runner import RunRequest
from verifygate.languages.base import Doubt, Request
from verifygate.languages.python.affected.earlier_tree import EarlierTree
from verifygate.languages.python.affected.test_map import keys_in
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.coverage_plan import CoveragePlan
from verifygate.languages.python.edits import Edits, case_digests
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.runner.pytest_runner import PytestRunner
from verifygate.languages.python.runner.results import PytestRun
from verifygate.languages.python.suite_record import Kept, Split, SuiteRecord
from verifygate.model.ids import digest
from verifygate.probe.calls import DATA, UNFOLLOWED, Calls, key_of
from verifygate.probe.messages import Collected, Provenance


@dataclass(frozen=True)
class _Entry:
    """`shuffled` is the order of a shuffle that broke no test; empty if there was none. The collection had
    loaded these `modules`.
    """

    tree: EarlierTree
    outside: dict[str, str]
    cases: dict[str, str]
    record: SuiteRecord
    provenance: Provenance
    shuffled: tuple[str, ...]
    modules: frozenset[str]

    def loads_the_same(self, collected: Collected, edits: Edits) -> bool:
        """The collection must also show that each edited file compiles, and no test may read one as text."""
        assert self.provenance.calls is not None
        is_read = any(f"{path}:{DATA}" in self.provenance.calls.callers for path in edits.paths)
        return (
            not is_read
            and _modules(collected) == self.modules.union(edits.paths)
            and all(name.partition(":")[0] in self.modules for name in edits.functions)
        )

    def tears_down_with(self, functions: Iterable[str]) -> bool:
        """A teardown counts for whichever test it follows, and that one may not use its fixture."""
        assert self.provenance.calls is not None
        return not keys_in("".join(self.provenance.calls.teardowns.values())).isdisjoint(map(key_of, functions))


def _modules(collected: Collected) -> frozenset[str]:
    return frozenset((*collected.files, *collected.libraries))


class KeptSuite:
    """A `Runner` around pytest's. Afterwards it says how many tests it `spared`, or the `doubt` that spared none."""

    def __init__(
        self, runner: PytestRunner, key: CacheKey, request: Request, reader: Reader, plan: CoveragePlan
    ) -> None:
        self._runner, self._key, self._request, self._reader, self._plan = runner, key, request, reader, plan
        self.routes, self.abilities, self.command = runner.routes, runner.abilities, runner.command
        wants_all = request.options.affected or request.settings.thorough or runner.setup.left_out
        self._cache = None if wants_all or not runner.routes[0].preloaded else key.cache
        self._entry: _Entry | None = None
        self._split: Split | None = None
        self._merged: PytestRun | None = None
        self._shuffled: PytestRun | None = None
        self._chosen, self._judged = threading.Event(), threading.Event()
        self.spared, self.doubt = 0, ""

    @property
    def _name(self) -> str:
        return f"suite-{digest(self._key.surroundings, self._request.change.base, datetime.date.today())}"

    def command_for(self, tests: Sequence[str]) -> str:
        return self._runner.command_for(tests)

    def abandon(self) -> None:
        self._runner.abandon()
        self._chosen.set()
        self._judged.set()

    def run(self, request: RunRequest) -> PytestRun:
        if request.watch:
            return self._watch(request)
        if request.shuffle is None:
            return self._runner.run(request)
        self._shuffled = (self._cache and self._shuffle_a_part(request)) or self._runner.run(request)
        return self._shuffled

    def _watch(self, request: RunRequest) -> PytestRun:
        """A second watched run is there to settle a doubt."""
        try:
            self._merged, self.spared = None, 0
            self._merged = None if self._judged.is_set() else self._watch_a_part(request)
        except Doubt as doubt:
            self.doubt = str(doubt) if self._entry else ""
        finally:
            self._chosen.set()
            self._judged.set()
        return self._merged or self._runner.run(request)

    def _watch_a_part(self, request: RunRequest) -> PytestRun:
        self._entry = entry = self._cache.get(self._name, _Entry) if self._cache else None
        if entry is None or self._key.outside(entry.outside) != entry.outside:
            raise Doubt("a file outside the repository has changed")
        edits = Edits(self._request, self._reader, entry.tree, entry.provenance.calls)
        collected = self._runner.run(RunRequest(request.route, (), describe=True)).collected
        if collected is None or edits.acts_at_import() or not entry.loads_the_same(collected, edits):
            raise Doubt("the edit may act as the tests are loaded")
        if entry.tears_down_with([*edits.functions, *(function for function, _ in self._plan.names.values())]):
            raise Doubt("a shared fixture's teardown runs the change")
        tests, cases = [item.id for item in collected.items], edits.cases(collected.items, entry.cases)
        self._split = split = entry.record.split(tests, cases, edits.functions, self._plan.names)
        self._chosen.set()
        part = self._runner.run(replace(request, skip=frozenset(split.spared), checkpoints=split.checkpoints(tests)))
        is_as_before = len(part.results) + len(split.spared) == len(tests) and entry.record.agrees_with(part.results)
        if not (is_as_before and _is_shut_in(part) and (seen := part.provenance) and seen.calls):
            raise Doubt("without the others, these tests do otherwise")
        keys, leavers = entry.record.newly_entered(part.results, cases), {part.results[at].id for at, _ in part.trail}
        entered = {*edits.functions, *(name for name in seen.calls.callers if key_of(name) in keys)}
        if UNFOLLOWED in keys or leavers & split.touched or edits.may_alter_a_library(entered, collected.packages):
            raise Doubt("the edit may leave state that any test can see")
        results = {**split.spared, **{result.id: result for result in part.results}}
        whole = entry.record.marked([results[name] for name in tests])
        provenance = _joined(entry.provenance, seen)
        self.spared = len(split.spared)
        return self._runner.learn(
            replace(part, results=whole, provenance=provenance, memory_mb=provenance.memory >> 20)
        )

    def _shuffle_a_part(self, request: RunRequest) -> PytestRun | None:
        """Beside the baseline, whose result says whether a part was enough."""
        self._runner.preload()
        self._chosen.wait()
        entry, split = self._entry, self._split
        if not (entry and entry.shuffled and split) or request.skip or request.route != self.routes[0]:
            return None
        if self._judged.is_set() and not self._merged:
            return None
        part = self._runner.run(replace(request, skip=frozenset(split.spared)))
        self._judged.wait()
        if not (self._merged and part.finished and not part.errors and entry.record.agrees_with(part.results)):
            return None
        results = {**split.spared, **{result.id: result for result in part.results}}
        order = dict.fromkeys((*entry.shuffled, *results))
        return replace(part, results=tuple(results[name] for name in order if name in results))

    def keep(self, coverage: CoverageMap) -> None:
        """Call it only for a run that would give these results again."""
        baseline, run = coverage.baseline, coverage.baseline.run
        assert isinstance(run, PytestRun)
        if not (self._cache and coverage.calls and baseline.route.preloaded and _is_shut_in(run)):
            return
        leavers = self._entry.record.leavers if self._entry and self._merged else baseline.leave_state
        record = SuiteRecord({one.id: Kept.of(one) for one in run.results}, leavers, list(self._plan.names.items()))
        other = self._shuffled
        is_steady = other and other.finished and len(other.results) == len(run.results)
        shuffled = other.tests if other and is_steady and record.agrees_with(other.results) else ()
        outside, cases = self._key.outside(coverage.provenance.outside), case_digests(coverage.collected.items)
        tree, modules = EarlierTree.of(self._request), _modules(coverage.collected)
        self._cache.put(self._name, _Entry(tree, outside, cases, record, coverage.provenance, shuffled, modules))


def _is_shut_in(run: PytestRun) -> bool:
    """Whether its tests meet only through state that the probe follows, and the session asks nothing of them all."""
    collected, seen = run.collected, run.provenance
    if not (run.finished and collected and seen) or len(set(run.tests)) < len(run.results):
        return False
    is_outside = run.left_files or run.exclusive or run.services or run.foreign or seen.online
    return not (is_outside or run.errors or collected.closes or collected.reached.executes or seen.imposed.order)


def _joined(whole: Provenance, part: Provenance) -> Provenance:
    """What the edited code no longer does stays in it, which errs towards running more."""
    assert whole.calls and part.calls
    old, new = whole.calls, part.calls

    def union(*lists: Sequence[str]) -> list[str]:
        return sorted(set[str]().union(*lists))

    callers, importers = (
        {name: union(one.get(name, ()), other.get(name, ())) for name in {*one, *other}}
        for one, other in ((old.callers, new.callers), (old.importers, new.importers))
    )
    calls = Calls(union(old.modules, new.modules), callers, importers, None, {**new.teardowns, **old.teardowns})
    loaded, outside = tuple(union(whole.loaded, part.loaded)), tuple(union(whole.outside, part.outside))
    return replace(whole, loaded=loaded, outside=outside, memory=max(whole.memory, part.memory), calls=calls)
