"""One project's examination: what runs when, on which core.

this thread   read the change, make mutants .... wait ............................ gather
worker 1      collect, baseline ......... new tests alone, replays, mutants ...
worker 2      collect, shuffled suite ... the parent's cases, mutants .........
"""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace

from verifygate.checklist.red_green import family, under_suspicion
from verifygate.engine.order import flaky_finding
from verifygate.lab.session import Stopped
from verifygate.languages.base import Request
from verifygate.languages.python import isolation
from verifygate.languages.python.baseline import Baseline, run_baseline
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.campaign import Campaign, with_verdicts
from verifygate.languages.python.changed_tests import TestChanges
from verifygate.languages.python.controls import Controls
from verifygate.languages.python.coverage_plan import CoveragePlan
from verifygate.languages.python.inspection import Context, inspect
from verifygate.languages.python.mutators import wide
from verifygate.languages.python.mutators.mutants import Batch, Planned, make_mutants
from verifygate.languages.python.mutators.unmutated import unmutated_lines
from verifygate.languages.python.pool import Pool, run_to_the_end
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.replays import Replayer, collect_parent, importing_anew
from verifygate.languages.python.roles import PYTEST_SETTINGS, Roles
from verifygate.languages.python.rules.rows import draft_rows
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.runner.results import Collected, Result, Route, Run
from verifygate.languages.python.runner.worker import Bench
from verifygate.languages.python.source.added_symbols import added_symbols
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.ignored_code import quiet_reason
from verifygate.languages.python.summary import suite_of, uncollected, with_tests
from verifygate.languages.python.verdict_cache import VerdictCache
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Finding, Gap, Replay, Shuffle, combine
from verifygate.model.options import Mode, Step

_STATEMENTS_FOR_EACH_WORKER = 3


class Examination:
    def __init__(self, request: Request, project: PytestProject, files: Sequence[FileChange], around: CacheKey) -> None:
        self._request, self._around, self._steps = request, around, request.options.steps
        change = request.change
        self._roles = Roles(change.root, change.paths, request.settings)
        self._reader = Reader(change, project.interpreter, self._roles)
        self._reading = self._reader.read(files)
        self._sites = CoveragePlan(self._reading.codes)
        sources = tuple(code.file.path for code in self._reading.codes)
        changed = tuple(path for file in change.files for path in (file.path, file.old_path))
        self._bench = Bench(project.interpreter, project.args, project.folder, self._sites.plan, sources, changed)
        self._route = Route(project.route)
        self._shuffles = Step.ORDER in self._steps and bool(files) and request.options.shard in (None, _first(request))
        self._seed = int(change.base[:7], 16)
        self._batches: list[Batch] = []
        self._baseline: Baseline | None = None
        self._campaign: Campaign | None = None
        self._changed_tests: dict[str, bool] = {}
        self._so_far = Evidence()
        self._suspects: set[str] = set()
        self._finished: set[Step] = set()

    def run(self) -> Evidence:
        lab = self._request.lab
        statements = sum(len(code.statements) for code in self._reading.codes)
        # Each worker collects the suite once, which a small change would not repay.
        size = self._request.options.workers or min(lab.workers, 2 + statements // _STATEMENTS_FOR_EACH_WORKER)
        try:
            with Pool(lab, self._bench, size) as pool:
                evidence = self._run_in(pool)
        except (KeyboardInterrupt, Stopped):
            lab.stop()
            steps = self._steps & {Step.MUTATION, Step.RED_GREEN, Step.ORDER} - self._finished
            items = [*(["suite", "ledger"] if self._baseline is None else []), *sorted(steps)]
            gaps = (Gap("isolation" if item is Step.ORDER else item, "The run was interrupted.") for item in items)
            evidence = self._gather("the run was interrupted")
            return replace(evidence, gaps=(*evidence.gaps, *gaps))
        self._remember(evidence)
        return evidence

    def _run_in(self, pool: Pool) -> Evidence:
        progress, self._suspects = pool.lab.progress, pool.suspects
        progress.start("suite")
        first = pool.submit(run_baseline, pool, self._route)
        parent_files = self._parent_files()
        former = pool.submit(self._collect_parent, pool, parent_files)
        shuffled = pool.submit(isolation.run_shuffled, pool, self._route, self._seed) if self._shuffles else None
        if Step.MUTATION in self._steps and not shuffled and self._route is Route.WARM and self._sites.plan:
            pool.submit(lambda: pool.worker.collect())
        self._make_mutants()
        baseline = self._baseline = first.result()
        progress.finish("suite")
        self._bench.warm_up = {"libraries": _libraries(baseline), "patterns": baseline.provenance.patterns}
        controls = Controls(pool, baseline)
        parent_tests = former.result()
        self._find_changed_tests(baseline, parent_tests, parent_files)
        alone = self._run_alone(pool, baseline, controls)
        replayer = self._replayer(pool, baseline, controls)
        replays = None
        if Step.RED_GREEN in self._steps and self._changed_tests:
            replays = pool.submit(replayer.replay, self._changed_tests, self._request.fix)
        mutants = self._start_mutants(pool, baseline, controls)
        if shuffled:
            self._judge_order(pool, baseline, controls, shuffled.result(), alone)
        for future in mutants:
            future.result()
        if self._campaign:
            self._campaign.finish()
        self._finished.add(Step.MUTATION)
        self._add(Evidence(replays=self._with_kills(pool, replays.result() if replays else [])))
        self._finished.add(Step.RED_GREEN)

        def run_plain(
            tests: Sequence[str], side: str = "head", env: Mapping[str, str] | None = None
        ) -> dict[str, Result]:
            extra = {"env": dict(env or {}), "explain": True, "limits": {}}
            if side == "parent":
                run = pool.submit(replayer.run_on_the_parent, list(tests), {**extra, "limit": (900, 900)}).result()
            else:
                job = {**baseline.selection(tests), **extra}
                run = pool.submit(run_to_the_end, pool, importing_anew(baseline.route), job, None, True).result()
            return {result.id: result for result in run.results}

        read = (self._request, self._bench.interpreter, self._roles, self._reader, self._reading.codes, self._sites)
        return inspect(
            Context(*read, baseline, self._changed_tests, parent_tests, parent_files, run_plain), self._gather()
        )

    def _add(self, more: Evidence) -> None:
        self._so_far = combine(self._so_far, more)

    def _make_mutants(self) -> None:
        widen = self._request.mode is not Mode.CHANGE_SET and Step.MUTATION in self._steps
        if widen and not wide.is_installed():
            widen = False
            self._add(Evidence(notes=("This mode can use more operators: install verifygate's `cosmic-ray` extra.",)))
        if Step.MUTATION in self._steps:
            self._batches = [make_mutants(code, self._request.fix, widen) for code in self._reading.codes]

    @property
    def _planned(self) -> list[Planned]:
        return [one for batch in self._batches for one in batch.planned]

    def _parent_files(self) -> list[str] | None:
        """The files whose cases may differ on the parent. None: a helper or a setting changed, so any may."""
        files = [file for file in self._request.change.files if file.regular]
        if self._steps <= {Step.MUTATION, Step.LEDGER}:
            return []
        if any(not self._roles.is_test_module(f.path) for f in self._reader.test_files) or any(
            map(_moves_pytest, files)
        ):
            return None
        doctests = [f for f in files if b">>>" in (f.new or b"") and self._collects_doctests]
        return sorted({f.old_path for f in (*self._reader.test_files, *doctests) if f.old is not None})

    @property
    def _collects_doctests(self) -> bool:
        texts = (self._reader.content("/".join(filter(None, (self._bench.folder, name)))) for name in PYTEST_SETTINGS)
        return any("--doctest" in arg for arg in self._bench.args) or any(b"--doctest" in (t or b"") for t in texts)

    def _collect_parent(self, pool: Pool, files: list[str] | None) -> Collected:
        if files == []:
            return Collected()
        run = collect_parent(pool, self._route, self._reader.parent(with_new_tests=False), files)
        return run.collected or Collected(errors=[{"id": "", "output": run.explanation}])

    def _find_changed_tests(self, baseline: Baseline, former: Collected, files: list[str] | None) -> None:
        if self._request.options.audit:
            return
        changes = TestChanges(self._reader.tests_before(), self._reader.now, self._roles.is_test_module)
        cases = baseline.collected.cases
        moved = {file.path: file.old_path for file in self._request.change.files}
        added = {file.path for file in self._request.change.files if file.old is None}
        broken = tuple(error["id"].partition("::")[0] for error in former.errors)
        compared = {
            case.file
            for case in cases
            if (files is None or moved.get(case.file) in files or case.file in added) and not case.id.startswith(broken)
        }
        self._changed_tests = changes.new_and_changed(cases, former.cases, compared)
        if not self._request.options.pytest_args:
            self._add(Evidence(notes=tuple(uncollected(changes, baseline.collected, self._bench.folder))))
        data = {file.path for file in self._reader.test_files}
        for name, result in baseline.results.items():
            if not data.isdisjoint(result.reads):
                self._changed_tests.setdefault(name, False)

    def _run_alone(self, pool: Pool, baseline: Baseline, controls: Controls) -> list[Run]:
        """Before any mutant, so that a new test that is flaky is known before it can be credited."""
        chosen = isolation.to_run_alone(baseline, self._changed_tests) if self._shuffles else []
        futures = [pool.submit(controls.run, baseline.route, [name], None, vet) for name, vet in chosen]
        return [future.result() for future in futures]

    def _replayer(self, pool: Pool, baseline: Baseline, controls: Controls) -> Replayer:
        tests = [path for path in self._request.change.paths if path.endswith(".py") and self._roles.is_test(path)]
        parent = self._reader.parent(with_new_tests=True)
        return Replayer(pool, baseline, controls, parent, added_symbols(self._reading.codes), tests)

    def _start_mutants(self, pool: Pool, baseline: Baseline, controls: Controls) -> list["Future[None]"]:
        if not self._planned or baseline.provenance.foreign:
            return []
        memory = VerdictCache(self._around, pool.lab.tree, self._roles, self._reader, baseline)
        self._campaign = Campaign(self._request, pool, baseline, controls, self._sites, self._changed_tests, memory)
        return self._campaign.start(self._planned)

    def _judge_order(self, pool: Pool, baseline: Baseline, controls: Controls, shuffled: Run, alone: list[Run]) -> None:
        if shuffled.provenance is None or (baseline.route is Route.SPAWN and self._route is not Route.SPAWN):
            shuffled = pool.submit(isolation.run_shuffled, pool, Route.SPAWN, self._seed).result()
        parent = self._reader.parent(with_new_tests=False)
        investigator = isolation.Investigator(pool, baseline, controls, self._changed_tests, parent, self._seed)
        spoilers = pool.submit(isolation.run_newcomers_first, pool, baseline, self._changed_tests, shuffled).result()
        findings, unexplained = pool.submit(investigator.findings, [*alone, spoilers, shuffled]).result()
        gaps = [
            Gap("isolation", f"{name} also fails in the shuffled order; mend the others first.") for name in unexplained
        ]
        if shuffled.provenance is None:
            gaps.append(Gap("isolation", f"The shuffled run did not finish: {shuffled.explanation}"))
        shuffle = Shuffle(self._seed, len(shuffled.results), len(alone))
        self._add(Evidence(findings=tuple(findings), shuffles=(shuffle,), gaps=tuple(gaps)))
        self._finished.add(Step.ORDER)

    def _with_kills(self, pool: Pool, replays: list[Replay]) -> tuple[Replay, ...]:
        if not (self._campaign and self._request.fix):
            return tuple(replays)
        suspects = {name: [replay.test for replay in cases] for name, cases in under_suspicion(replays).items()}
        answers = {name: pool.submit(self._campaign.kills_any, tests) for name, tests in suspects.items()}
        kills = {name: answer.result() for name, answer in answers.items()}
        return tuple(replace(replay, kills=kills.get(family(replay.test))) for replay in replays)

    def _gather(self, not_run: str = "project modules were loaded from outside the snapshot") -> Evidence:
        baseline, reading = self._baseline, self._reading
        mutants = with_verdicts(self._planned, dict(self._campaign.verdicts) if self._campaign else {}, not_run)
        by_id = {mutant.id: mutant for mutant in mutants}
        batches = dict(zip(reading.codes, self._batches, strict=False))
        drafts = [
            d for code in reading.codes for d in draft_rows(code, self._sites, batches.get(code, Batch()).planned)
        ]
        unmutated = [*reading.unmutated, *(lines for pair in batches.items() for lines in unmutated_lines(*pair))]
        gathered = Evidence(
            suite=suite_of(baseline, self._bench, reading.failures),
            rows=tuple(with_tests(draft, baseline, by_id, self._reader) for draft in drafts) if baseline else (),
            mutants=tuple(mutants),
            findings=tuple(self._flaky(baseline)) if baseline else (),
            unmutated=tuple(unmutated),
            gaps=(*reading.gaps, *_foreign(baseline)),
            notes=tuple(baseline.notes) if baseline else (),
            changed_sources=tuple(code.file.path for code in reading.codes if code.file.hunks and _matters(code)),
        )
        return combine(gathered, self._so_far)

    def _flaky(self, baseline: Baseline) -> list[Finding]:
        cases = (baseline.cases[name] for name in sorted(baseline.flaky | self._suspects) if name in baseline.cases)
        return [
            flaky_finding(
                case.id, case.defined_in, case.line, case.id in baseline.flaky, case.id in self._changed_tests
            )
            for case in cases
        ]

    def _remember(self, evidence: Evidence) -> None:
        baseline = self._baseline
        assert baseline is not None
        lab = self._request.lab
        settled = not any(mutant.status.unknown and lab.in_shard(mutant.id) for mutant in evidence.mutants)
        read_records = any(path.startswith("ledgers/") for result in baseline.results.values() for path in result.reads)
        doubtful = (
            evidence.gaps or evidence.suite.failed or baseline.flaky or baseline.provenance.online or read_records
        )
        if settled and not doubtful and self._around.cache:
            self._around.remember(evidence, self._around.outside(baseline.provenance.outside))


def _first(request: Request) -> tuple[int, int] | None:
    return request.options.shard and (1, request.options.shard[1])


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


def _libraries(baseline: Baseline) -> tuple[str, ...]:
    """Top-level packages only: importing a library's inner modules out of order may need the project's set-up."""
    return tuple(name for name in baseline.collected.libraries if name.isidentifier() and name != "__main__")


def _foreign(baseline: Baseline | None) -> list[Gap]:
    foreign = baseline.provenance.foreign if baseline else []
    message = "The tests load {} by its absolute path, so they do not run the snapshot's code."
    remedy = "Locate it relative to the test file, or import it by name."
    return [Gap(item, message.format(foreign[0]), remedy) for item in ("ledger", "mutation") if foreign]
