"""One pytest project's change, as the engine asks for it: its changed tests, its mutants and its rows."""

import re
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property, partial

from verifygate.engine.baseline import Baseline
from verifygate.engine.mutation_run import Target
from verifygate.engine.old_debt import is_as_it_was
from verifygate.engine.pipeline import Adapter, Pipeline, Plan
from verifygate.engine.pool import Pool
from verifygate.engine.red_green import ChangedTest, parent_request
from verifygate.engine.runner import Mutation, Parent, RunRequest, RunResult
from verifygate.lab.tree import content_digest
from verifygate.languages.base import Request
from verifygate.languages.paths import PYTEST_SETTINGS
from verifygate.languages.python.affected.scope import RunScope
from verifygate.languages.python.affected.test_map import save_map, why_no_map
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.changed_data import ChangedData
from verifygate.languages.python.changed_tests import TestChanges
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.coverage_plan import CoveragePlan
from verifygate.languages.python.kept_runs import KeptRuns
from verifygate.languages.python.kept_suite import KeptSuite
from verifygate.languages.python.mutators import wide
from verifygate.languages.python.mutators.mutants import Batch, Planned, make_mutants
from verifygate.languages.python.mutators.unmutated import unmutated_lines
from verifygate.languages.python.parent_cache import OfTheParent, ParentCache
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.repository import Share
from verifygate.languages.python.rules.migrations import migration_rows
from verifygate.languages.python.rules.rows import draft_rows, with_tests
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.runner.pytest_runner import Parents, PytestRunner
from verifygate.languages.python.runner.results import PytestResult, PytestRun
from verifygate.languages.python.runner.services import FailsAsAWorker, follows_xdist
from verifygate.languages.python.runner.starting import NAME_THE_COMMAND
from verifygate.languages.python.runner.worker import Setup
from verifygate.languages.python.source.added_symbols import added_symbols
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.ignored_code import quiet_reason
from verifygate.languages.python.source_readers import with_source_readers
from verifygate.languages.python.unlike_parent import why_unlike_the_parent
from verifygate.languages.python.verdict_cache import VerdictCache, why_unrepeatable
from verifygate.languages.unjudged import doubting_old_debt
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Failure, Gap, Mutant, Suite, combine
from verifygate.model.ids import digest
from verifygate.model.options import Mode, Step
from verifygate.probe.messages import Collected

_STATEMENTS_FOR_EACH_WORKER = 3
# Before Python 3.12 footprints slow every call, so unless a map is asked for only a small suite gets one.
_EVENTS_FOLLOWED = 400_000


def judge(
    request: Request,
    project: PytestProject,
    share: Share,
    caught: frozenset[str],
    key: CacheKey,
    scope: RunScope | None = None,
) -> Evidence:
    """The mutants that other projects have `caught` are left out."""
    make = partial(PythonAdapter, request, project, share, caught, key, scope)
    try:
        evidence, doubt = _judge(request, share, make(may_name=True))
    except FailsAsAWorker:
        evidence, doubt = _judge(request, share, make(may_name=False))
    return judge(request, project, share, caught, key, RunScope(doubt=doubt)) if doubt else evidence


def still_fails(request: Request, project: PytestProject, share: Share, key: CacheKey, debt: Sequence[Failure]) -> bool:
    runner = PythonAdapter(request, project, share, frozenset(), key, RunScope(), may_name=False).runner
    with runner, Pool(runner, request.lab.workers) as pool:
        return is_as_it_was(pool, debt)


def _judge(request: Request, share: Share, adapter: "PythonAdapter") -> tuple[Evidence, str]:
    """With the reason, if the tests that were left out must run too."""
    lab, settings, options = request.lab, request.settings, request.options
    statements = sum(len(code.statements) for code in adapter.codes)
    # Each worker collects the suite once, which a small change would not repay.
    size = options.workers or min(lab.workers, 2 + statements // _STATEMENTS_FOR_EACH_WORKER)
    seed, parent_differs = int(request.change.base[:7], 16), bool(adapter.parents.edits[Parent.WITH_NEW_TESTS])
    plan = Plan(options, request.fix, settings.memory_mb, settings.thorough, seed, bool(share.files), parent_differs)
    plan = replace(plan, edited=frozenset(file.path for file in request.change.files))
    with adapter.runner, Pool(adapter.kept, size, lab.budget) as pool:
        pipeline = Pipeline(pool, adapter, plan, lab.progress)
        evidence = adapter.scope.stated(pipeline.run())
    if pipeline.interrupted or lab.stopped:
        lab.stop()
        if not pool.collided:
            adapter.keep_for_resuming(pipeline)
        return evidence, ""
    assert pipeline.baseline is not None
    if doubt := adapter.scope.needs_the_others(adapter.covered(pipeline.baseline), evidence):
        return evidence, doubt
    return adapter.remembered(pipeline, evidence), ""


class PythonAdapter(Adapter):
    def __init__(
        self,
        request: Request,
        project: PytestProject,
        share: Share,
        caught: frozenset[str],
        key: CacheKey,
        scope: RunScope | None,
        may_name: bool,
    ) -> None:
        self._request, self._project, self._key, self._steps = request, project, key, request.options.steps
        self._roles, self._share, self._caught, change = request.roles, share, caught, request.change
        self._reader = Reader(request, project.interpreter, share.elsewhere)
        self._reading = self._reader.read(share.files)
        self.codes = [*self._reading.codes, *self._reader.read(share.upstream).codes]
        self._plan = CoveragePlan(self.codes, self._reading.migrations)
        tests = [path for path in change.paths if path.endswith(".py") and self._roles.is_test(path)]
        edits = {kind: self._reader.parent(with_new_tests=kind is Parent.WITH_NEW_TESTS) for kind in Parent}
        self.parents = Parents(edits, replace(added_symbols(self.codes), test_files=tests))
        changed = tuple(path for file in change.files for path in (file.path, file.old_path))
        # Another project's code is imported as this one has it installed.
        setup = Setup(project, self._plan.plan, tuple(code.file.path for code in self._reading.codes), changed)
        self.scope = scope or RunScope.of(request, project, self._reader.new, self.codes)
        follow = sys.maxsize if request.options.affected and not self.scope.affected else _EVENTS_FOLLOWED
        setup = replace(setup, follow=follow, left_out=self.scope.affected.left_out if self.scope.affected else None)
        setup = replace(setup, named=may_name and follows_xdist(project, self._reader.new))
        self.runner = PytestRunner(request.lab, setup, self.parents, partial(with_source_readers, self._reader.new))
        self._suite = KeptSuite(self.runner, key, request, self._reader, self._plan)
        self.kept = KeptRuns(self._suite, self._code_digest)
        self._parent_cache, self._old_failures = ParentCache(request, key), set[str]()
        if request.options.scheduler:
            from verifygate.languages.python.remote import judge_on_a_cluster

            self.elsewhere = partial(judge_on_a_cluster, request, setup)
        self._parent_files = self._files_that_may_differ()
        self._parent_run: Future[RunResult] | None = None
        self._pool: Pool
        self._api: Future[Evidence]
        self._batches: list[Batch] = []
        self._changed_tests: dict[str, bool] = {}
        self._coverage: CoverageMap | None = None
        self._verdicts: VerdictCache | None = None
        self._notes: list[str] = []
        self._uncollected: list[str] = []

    def prepare(self, pool: Pool) -> None:
        self._pool = pool
        known = self._parent_cache.recall()
        self.kept.earlier |= known.runs
        self._old_failures = known.failures
        if not self.scope.affected:  # among fewer tests, others may fail
            pool.old_failures = known.failures
        if self._parent_files != ():
            self._collect_on_the_parent()
        if Step.MUTATION in self._steps and self._plan.plan:
            pool.submit(self.runner.preload)

    def make_mutants(self) -> None:
        if Step.MUTATION in self._steps:
            self._make_batches()
        runs_all = not (self.scope.affected or self._request.options.pytest_args)
        paths = (path for path in self._reader.new.paths if path.startswith(self._project.folder))
        self._test_changes.read_ahead(paths if runs_all else ())
        if self._steps & {Step.LEDGER, Step.CHECKLIST}:  # after the shuffle, when a worker waits for the baseline
            self._api = self._pool.submit(self._api_breaks)

    def _api_breaks(self) -> Evidence:
        from verifygate.languages.python.rules.gathering import api_breaks

        return api_breaks(self._request, self._reader, self._share, self._project.interpreter.sites)

    @cached_property
    def _test_changes(self) -> TestChanges:
        return TestChanges(self._reader.tests_before(), self._reader.new.module, self._roles.is_test_module)

    def _make_batches(self) -> None:
        widen = self._request.mode is not Mode.CHANGE_SET
        if widen and not wide.is_installed():
            widen = False
            self._notes.append("This mode can use more operators: install verifygate's `cosmic-ray` extra.")
        fix, beside = self._request.fix, self._request.beside_the_fix
        self._batches = [
            make_mutants(code, fix, self._hardened(code) if widen else (), beside.get(code.file.path, frozenset()))
            for code in self.codes
        ]

    def _hardened(self, code: ChangedCode) -> Container[int]:
        """A mode that was asked for falls on every line."""
        places = self._request.hardened
        own = {line for one in places if one.path == code.file.path for line in range(one.line, one.end_line + 1)}
        return own if places else range(len(code.source.lines) + 1)

    def changed_tests(self, baseline: Baseline) -> Mapping[str, ChangedTest]:
        coverage, reader = self.covered(baseline), self._reader
        if Step.MUTATION in self._steps:  # now, since the changed tests are the first to run
            self._verdicts = VerdictCache(self._key, self._request, reader, coverage, bool(self.scope.affected))
            self.kept.earlier |= self._verdicts.runs()
        if self._request.options.audit:
            return {}
        data = ChangedData(reader.files, reader.new.paths, reader.new.read, self._roles, coverage)
        self.parents.edits = {**self.parents.edits, Parent.WITH_NEW_TESTS: reader.parent(True, data.files)}
        self._notes += data.doubts() if self._request.fix else ()
        if self._parent_files is not None and self._compares_tests and data.shapes_the_collection():
            self._parent_files = None
            self._collect_on_the_parent()
        former, files, changes = self._parent_tests(), self._parent_files, self._test_changes
        moved = {file.path: file.old_path for file in self._request.change.files}
        added = {file.path for file in self._request.change.files if file.old is None}
        broken = tuple(name.partition("::")[0] for name in former.errors)
        compared = {
            item.file
            for item in coverage.collected.items
            if (files is None or moved.get(item.file) in files or item.file in added) and not item.id.startswith(broken)
        }
        found = self._changed_tests = changes.new_and_changed(coverage.collected.items, former.items, compared)
        if not self._request.options.pytest_args:
            self._uncollected = list(changes.uncollected(coverage.collected))
            self._uncollected += changes.unloaded(coverage.collected) if self._project.way.guessed else ()
        for name in data.tests():
            found.setdefault(name, False)
        items = (coverage.items[name] for name in found if name in coverage.items)
        return {item.id: ChangedTest(found[item.id], item.family, item.line) for item in items}

    def targets(self, baseline: Baseline) -> Sequence[Target]:
        coverage, verdicts = self.covered(baseline), self._verdicts
        assert verdicts is not None

        def target(one: Planned) -> Target:
            reach = coverage.reach(one)
            return Target(one.mutant, partial(_mutation, one), reach, one.statement, verdicts.recall(one, reach))

        return [target(one) for one in self._planned()]

    @property
    def mutants(self) -> Sequence[Mutant]:
        return [one.mutant for one in self._planned()]

    def describe(self, baseline: Baseline | None, mutants: Sequence[Mutant]) -> Evidence:
        reading, by_id, read = self._reading, {mutant.id: mutant for mutant in mutants}, self._reader.new.read
        batches = dict(zip(self.codes, self._batches, strict=False))
        guessed = self._project.way.guessed
        own = {code: batches[code] for code in reading.codes if code in batches}
        drafts = (d for code in self.codes for d in draft_rows(code, self._plan, batches.get(code, Batch()).planned))
        rows = [with_tests(draft, self.covered(baseline), by_id, read) for draft in drafts] if baseline else []
        rows += migration_rows(reading.migrations, self.covered(baseline)) if baseline else ()
        return Evidence(
            suite=Suite(failed=len(reading.failures), failures=tuple(reading.failures)),
            rows=tuple(rows),
            unmutated=(*reading.unmutated, *(lines for pair in own.items() for lines in unmutated_lines(*pair))),
            gaps=(*reading.gaps, *(Gap("suite", said, NAME_THE_COMMAND) for said in self._uncollected if guessed)),
            notes=(*self._notes, *self.runner.services.notes(), *(() if guessed else self._uncollected)),
            changed_sources=tuple(code.file.path for code in reading.codes if code.file.hunks and _matters(code)),
        )

    def inspect(self, pool: Pool, baseline: Baseline, evidence: Evidence) -> Evidence:
        request, coverage = self._request, self.covered(baseline)

        def run_plain(tests: Sequence[str], edit: Parent | None) -> dict[str, PytestResult]:
            plain = replace(parent_request(baseline, tests), edit=edit, bounds=None)
            run = pool.submit(pool.run_to_the_end, plain, alone=edit is None).result()
            return {result.id: result for result in run.results if isinstance(result, PytestResult)}

        if evidence.suite.already_failing:
            why = why_unlike_the_parent(request, self._project.interpreter, coverage.provenance.outside)
            evidence = doubting_old_debt(evidence, why)
        if self._steps & {Step.PROOFS, Step.CHECKLIST} and any(one.measured for one in coverage.results.values()):
            from verifygate.languages.python.rules.proving import with_proofs

            evidence = with_proofs(evidence, request.change, coverage, self._changed_tests, run_plain)
        if self._steps & {Step.LEDGER, Step.CHECKLIST}:
            from verifygate.languages.python.rules.gathering import Context, gather

            codes, api = self._reading.codes, self._api.result()
            context = Context(request, self._reader, codes, coverage, self._parent_tests(), self._share, api)
            evidence = combine(evidence, gather(context, evidence))
        return evidence

    def remembered(self, pipeline: Pipeline, evidence: Evidence) -> Evidence:
        """Keep what may be kept for the next run. The evidence then says what the cache did."""
        assert pipeline.baseline is not None
        coverage = self.covered(pipeline.baseline)
        to_keep = partial(self.kept.to_keep, pipeline.baseline.failing)
        if not why_unrepeatable(coverage):
            known = OfTheParent(self._old_failures, to_keep(on_the_parent=True))
            self._parent_cache.keep(known, coverage.provenance.outside)
            self._suite.keep(coverage)
        if not (self.scope.affected or self._suite.spared) and self._request.options.only_mutants is None:
            save_map(self._request, self._project, coverage)
            if self._request.options.affected and (why := why_no_map(coverage)):
                evidence = combine(evidence, Evidence(notes=(f"No map was made: {why}.",)))
        if self._verdicts:
            self._verdicts.save(self._planned(), pipeline.verdicts, to_keep(on_the_parent=False), coverage)
        reused = self._verdicts.reused if self._verdicts else 0
        use = replace(self._key.use, mutants=reused, tests=self._suite.spared, doubt=self._suite.doubt)
        return self._key.remember(evidence, why_unrepeatable(coverage), coverage.provenance.outside, use)

    def keep_for_resuming(self, pipeline: Pipeline) -> None:
        verdicts = pipeline.verdicts
        if self._verdicts and pipeline.baseline and verdicts and not any(one.doubts for one in verdicts.values()):
            self._verdicts.save(self._planned(), verdicts, {}, self.covered(pipeline.baseline), interrupted=True)

    def _code_digest(self, parent: Parent | None) -> str:
        """Of the snapshot that a run on the parent has. For today's code, the cache of verdicts says what holds."""
        left_out = self.runner.setup.left_out
        if parent is None:
            return digest(left_out)
        edits = {
            path: text if text is None else content_digest(text) for path, text in self.parents.edits[parent].items()
        }
        files = {**self._request.lab.copied.digests, **edits}
        items = self._coverage.items.values() if self._coverage and parent is Parent.WITH_NEW_TESTS else ()
        doctests = [item.doctest for item in items if item.doctest]  # the parent is given today's
        return digest(left_out, sorted(files.items()), self.parents.added, self.runner.setup.changed, doctests)

    def _planned(self) -> Iterator[Planned]:
        return (one for batch in self._batches for one in batch.planned if one.mutant.id not in self._caught)

    def covered(self, baseline: Baseline) -> CoverageMap:
        if self._coverage is None or self._coverage.baseline is not baseline:
            self._coverage = CoverageMap(baseline, self._plan)
        return self._coverage

    @property
    def _compares_tests(self) -> bool:
        return not self._steps <= {Step.MUTATION, Step.LEDGER}

    def _collect_on_the_parent(self) -> None:
        route = next(route for route in self.runner.routes if not route.preloaded)
        request = RunRequest(route, (), files=self._parent_files, edit=Parent.AS_IT_WAS, describe=True)
        self._parent_run = self._pool.submit(self._pool.run, request)

    def _parent_tests(self) -> Collected:
        """The parent's own collection of the files whose cases may differ."""
        if self._parent_run is None:
            return Collected()
        run = self._parent_run.result()
        return (isinstance(run, PytestRun) and run.collected) or Collected(errors={"": run.explanation})

    def _files_that_may_differ(self) -> tuple[str, ...] | None:
        """In their cases, on the parent. None: a helper or a setting changed, so any may."""
        files, tests = [file for file in self._reader.files if file.regular], self._reader.test_files
        if not self._compares_tests:
            return ()
        if any(not self._roles.is_test_module(file.path) for file in tests) or any(map(_moves_pytest, files)):
            return None
        doctests = [file for file in files if b">>>" in (file.new or b"") and self._collects_doctests()]
        return tuple(sorted({file.old_path for file in (*tests, *doctests) if file.old is not None}))

    def _collects_doctests(self) -> bool:
        texts = (
            self._reader.new.read("/".join(filter(None, (self._project.folder, name)))) for name in PYTEST_SETTINGS
        )
        return any("--doctest" in arg for arg in self._project.args) or any(b"--doctest" in (t or b"") for t in texts)


def _mutation(planned: Planned) -> Mutation:
    return Mutation(planned.mutant.path, planned.content(), planned.swap())


def _matters(code: ChangedCode) -> bool:
    live = [s for s in code.statements if not quiet_reason(code.source, s)]
    return bool(
        live or code.functions or (code.old and any(not quiet_reason(code.old.source, s) for s in code.removed))
    )


def _moves_pytest(file: FileChange) -> bool:
    """Whether a settings file differs in what it says to pytest."""
    if file.path.rpartition("/")[2] not in PYTEST_SETTINGS:
        return False
    sections = [re.findall(rb"(?ms)^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)", side or b"") for side in (file.old, file.new)]
    return sections[0] != sections[1]
