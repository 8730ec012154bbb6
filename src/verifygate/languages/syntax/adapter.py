"""One project in a language that tree-sitter reads, as the engine asks for it: its changed tests, mutants and rows."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from verifygate.engine.baseline import Baseline
from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.engine.mutation_run import Target
from verifygate.engine.order import Dependence
from verifygate.engine.pipeline import Adapter, Pipeline, Plan
from verifygate.engine.pool import Pool
from verifygate.engine.red_green import ChangedTest, parent_request
from verifygate.engine.runner import Mutation, Parent
from verifygate.engine.test_selection import Reach, Scope
from verifygate.languages.base import Request, stating_scope
from verifygate.languages.run_cache import FLAKY
from verifygate.languages.syntax import exempting, mutator, rules, table_rows
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.command_runner import CommandRunner, WatchedRun
from verifygate.languages.syntax.grammar import Grammar
from verifygate.languages.syntax.mutator import Spliced
from verifygate.languages.syntax.outline import Outline
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.quality import read_quality
from verifygate.languages.syntax.reach import SiteReach
from verifygate.languages.syntax.rows import row_of
from verifygate.languages.syntax.source import MAX_BYTES, MAX_DEPTH
from verifygate.languages.syntax.tool import Start, Tool, Unavailable
from verifygate.languages.syntax.tool_cache import ToolCache
from verifygate.languages.unjudged import cannot_judge, doubting_old_debt
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Gap, Mutant, MutantStatus, Outcome, Row, RowKind, Unmutated, combine
from verifygate.model.ids import IdMaker, digest
from verifygate.model.options import Step

_MOST_HUNKS_TRIED = 8
_NODE_LOCKS = ("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")


def judge(request: Request, files: Sequence[FileChange], grammar: Grammar, start: Start, stack: str) -> Evidence:
    read = [_read(file, grammar) for file in files]
    found = [Evidence(), *(refusal for _, refusal in read)]
    parsed = [one for one, _ in read if one]
    if Step.CHECKLIST in request.options.steps:  # a pragma is a comment, for which nothing else would be run
        elsewhere = (finding for one in parsed for finding in exempting.of_platforms(one))
        found.append(Evidence(findings=(*exempting.of_pragmas(parsed), *elsewhere)))
    changed = [one for one in parsed if _says_something_new(one)]
    if changed:
        try:
            cache = ToolCache(tool := start(request), stack)
            found.append(cache.recall() or _examine(tool, changed, cache, start))
        except Unavailable as missing:
            found.append(cannot_judge(request, [one.file for one in changed], missing.cause, missing.remedy))
    return functools.reduce(combine, found)


def _read(file: FileChange, grammar: Grammar) -> tuple[Changed | None, Evidence]:
    def refused(cause: str, remedy: str, lines: Sequence[int] = (1,)) -> Evidence:
        gap = Gap("ledger", f"{file.path}: {cause}.", f"{remedy}, or list the file under `exclude`.")
        return Evidence(gaps=(gap,), unmutated=(Unmutated(file.path, min(lines), max(lines), cause),))

    if max(len(file.old or b""), len(file.new or b"")) > MAX_BYTES:
        return None, refused(f"it is larger than {MAX_BYTES >> 20} MiB", "Split it")
    if b"\0" in (file.new or b"")[:8000]:
        return None, refused("it is not UTF-8 text", "Save it as UTF-8")
    changed = Changed.parse(file, grammar)
    if changed.new.too_deep() or changed.old.too_deep():
        return None, refused(f"its code is nested more than {MAX_DEPTH} deep", "Flatten it")
    lines = file.changed_lines.intersection(line for span in changed.new.unreadable() for line in span)
    if lines:
        return changed, refused(f"the grammar cannot parse line {min(lines)}", "Write it another way", sorted(lines))
    return changed, Evidence()


def _says_something_new(changed: Changed) -> bool:
    """Types and imports count, since the suite must still build."""
    moved = changed.file.path != changed.file.old_path
    return moved or changed.old.code_of(changed.old.root).split() != changed.new.code_of(changed.new.root).split()


def _examine(tool: Tool, files: list[Changed], cache: ToolCache, start: Start) -> Evidence:
    request = tool.request
    adapter, lab = SyntaxAdapter(request, tool, files, cache.verdicts_so_far()), request.lab
    if request.options.scheduler:
        from verifygate.languages.syntax.remote import judge_on_a_cluster

        adapter.elsewhere = functools.partial(judge_on_a_cluster, tool, start)
    sites = [site for outline in adapter.outlines.values() for site in outline.sites]
    plan = Plan(request.options, request.fix, request.settings.memory_mb, request.settings.thorough)
    plan = replace(plan, edited=frozenset(file.path for file in request.change.files))
    with contextlib.ExitStack() as cleanup:
        runner = CommandRunner(tool, files, sites, cleanup)
        with Pool(runner, 1 if tool.compiles else lab.workers, lab.budget) as pool:
            pipeline = Pipeline(pool, adapter, plan, lab.progress)
            evidence = pipeline.run()
    if pipeline.interrupted:
        lab.stop()
    lock = next((file.path for file in request.change.files if file.path.endswith(_NODE_LOCKS)), "")
    evidence = doubting_old_debt(evidence, lock and f"it ran there with the packages of today's {lock}")
    evidence = stating_scope(evidence, runner.left_out, runner.doubt)
    if (baseline := pipeline.baseline) is None:
        return evidence
    if (lab.stopped or lab.budget.is_spent) and not (baseline.doubts or evidence.suite.failed or pool.collided):
        cache.keep_for_resuming(pipeline.verdicts)
    use = replace(cache.use, mutants=adapter.reused)
    return evidence if lab.stopped else cache.remember(evidence, FLAKY if baseline.doubts else "", use=use)


class SyntaxAdapter(Adapter):
    """The verdicts that are `known` are from a run that was cut short. So many of them were `reused`."""

    def __init__(
        self, request: Request, tool: Tool, files: list[Changed], known: Mapping[str, MutantVerdict] | None = None
    ) -> None:
        self._known, self.reused = known or {}, 0
        self._request, self._tool, self._files, self._steps = request, tool, files, request.options.steps
        wanted = not self._steps.isdisjoint((Step.LEDGER, Step.MUTATION, Step.CHECKLIST))
        self.outlines = {one.new.path: Outline(one) for one in files if wanted and one.product_differs}
        self._run = WatchedRun()
        self._mutated: list[Changed] = []
        self._spliced: list[Spliced] = []
        self._set_aside = Evidence()
        self._old_rows: set[str] = set()

    @property
    def _tests(self) -> ProjectTests:
        assert self._run.tests_run is not None
        return self._run.tests_run

    def prepare(self, pool: Pool) -> None:
        self._pool = pool

    def changed_tests(self, baseline: Baseline) -> Mapping[str, ChangedTest]:
        assert isinstance(baseline.run, WatchedRun)
        self._run, pool = baseline.run, self._pool
        if isinstance(pool.runner, CommandRunner) and pool.runner.bears_company and not pool.collided:
            pool.serial = False
        self._set_aside = functools.reduce(combine, self._drop_unproved_files(), Evidence())
        added = self._added_rows(baseline) if Step.RED_GREEN in self._steps else set()
        return {
            case.id: ChangedTest(not test.before or case.id in added, test.id, test.line)
            for test, cases in self._tests.edited.items()
            for case in cases
        }

    def _added_rows(self, baseline: Baseline) -> set[str]:
        """The cases that the parent's own version of a table-driven test does not have."""
        grown = table_rows.gained_rows(test for test, cases in self._tests.edited.items() if len(cases) > 1)
        names = [case.id for test in grown for case in self._tests.edited[test] if case.id in baseline.results]
        if not names:
            return set()
        run = self._pool.run(replace(parent_request(baseline, names), edit=Parent.AS_IT_WAS))
        had, added = {result.id for result in run.results}, set[str]()
        for test, rows in grown.items() if baseline.is_green(replace(run, results=())) else ():
            cases = self._tests.edited[test]
            new = [case for case in cases if case.id not in had]
            if 0 < len(new) < len(cases) and table_rows.are_named_after(rows, [case.parts[-1] for case in new]):
                added.update(case.id for case in new)
                self._old_rows.update(case.id for case in cases if case.id in had)
        return added

    def _drop_unproved_files(self) -> Iterator[Evidence]:
        if self._tests.baseline.broken:
            self.outlines = {}
            cause = f"`{self._tool.shown_command}` does not build, so no mutant was tried."
            yield Evidence(gaps=(Gap("mutation", cause, "Make it build."),))
        for path, outline in list(self.outlines.items()):
            unseen = outline.sites and not any(self._run.reach.get(site, SiteReach()).tests for site in outline.sites)
            if unseen and (copy := self._tool.built_copy(path)):
                why = f"no test loads {path}, and tests may be running {copy} in its place"
                gap = Gap("ledger", f"The source was not proved to run: {why}.", "Have tests import the source.")
                yield _unmutated(self.outlines.pop(path).changed, why, gap)

    def targets(self, baseline: Baseline) -> Sequence[Target]:
        """Ours fill the lines that the project's own mutation tool leaves bare."""
        for changed in (outline.changed for outline in self.outlines.values()):
            if hazard := changed.new.grammar.hazard(changed.new):
                gap = Gap("mutation", f"{changed.new.path} was not mutated: {hazard[0]}.", hazard[1])
                self._set_aside = combine(self._set_aside, _unmutated(changed, hazard[0], gap))
            else:
                self._mutated.append(changed)
        self._pool.settle()  # the other tool knows nothing of taking turns
        claims, notes = self._tool.own_mutants(self._tests, self._mutated) if self._tests.baseline.green else ({}, [])
        self._set_aside = combine(self._set_aside, Evidence(notes=tuple(notes)))
        taken, spliced = {(one.mutant.path, one.mutant.line) for one in claims}, list(claims)
        for changed in self._mutated:
            make_id, source = IdMaker("m"), changed.new
            own = [one for one in mutator.mutants_of(changed, make_id) if (source.path, one.mutant.line) not in taken]
            own += mutator.undone_hunks(changed, make_id) if self._request.fix else ()
            spliced += [one for one in own if mutator.still_parses(source, one.edit)]
        self._spliced = sorted(spliced, key=lambda one: (one.mutant.path, one.edit.start))
        self._known = self._known if self._tests.baseline.green else {}
        self.reused = sum(one.mutant.id in self._known for one in self._spliced)
        targets = {one: self._target(one, claims.get(one)) for one in self._spliced}
        if isinstance(runner := self._pool.runner, CommandRunner) and self._request.options.only_mutants is None:
            runner.expect({one: t.reach.anywhere for one, t in targets.items() if not t.known and t.reach != Reach()})
        return list(targets.values())

    def _target(self, one: Spliced, claimed: MutantVerdict | None) -> Target:
        outline, is_undone = self.outlines[one.source.path], one.mutant.operator == mutator.UNDO
        site = outline.function_around(one.edit) if is_undone else outline.site_at(one.edit.start, one.edit.end)
        found = self._run.reach.get(site, SiteReach()) if site else SiteReach()
        reach = Reach() if found.unreached else Reach(found.tests, Scope.UNKNOWN)
        if found.units:  # the tests of one unit share a process, and whatever state the mutant leaves in it
            seeing = (c for c in self._tests.passing if c.unit in found.units or self._tool.sees_everything(c.unit))
            reach = Reach(tuple(case.id for case in seeing), Scope.FILES)
        edit = functools.partial(_mutation, one)
        return Target(
            one.mutant, edit, reach, (one.mutant.path, one.mutant.line), self._known.get(one.mutant.id), claimed
        )

    @property
    def mutants(self) -> Sequence[Mutant]:
        return [one.mutant for one in self._spliced]

    def describe(self, baseline: Baseline | None, mutants: Sequence[Mutant]) -> Evidence:
        sources = tuple(changed.file.path for changed in self._files if changed.product_differs)
        if self._run.tests_run is None:
            return Evidence(changed_sources=sources)
        kept, unmutated = {mutant.id: mutant for mutant in mutants}, []
        for changed in self._mutated:
            own = [one.mutant for one in self._spliced if one.source is changed.new]
            unmutated += mutator.unmutated(
                changed, [m for m in own if m.id in kept], [m for m in own if m.id not in kept]
            )
        rows, gaps = self._rows(
            [replace(one, mutant=kept[one.mutant.id]) for one in self._spliced if one.mutant.id in kept]
        )
        unrun = (test for test, cases in self._tests.edited.items() if not cases and self._tests.baseline.green)
        notes = [f"`{self._tool.shown_command}` does not run {t.id}." for t in unrun if Step.RED_GREEN in self._steps]
        own_evidence = Evidence(
            rows=tuple(rows), unmutated=tuple(unmutated), gaps=tuple(gaps), notes=tuple(notes), changed_sources=sources
        )
        return combine(self._set_aside, own_evidence)

    def _rows(self, judged: list[Spliced]) -> tuple[list[Row], list[Gap]]:
        rows, gaps, is_green = [], [], self._tests.baseline.green
        for outline in self.outlines.values():
            own = [one for one in judged if one.source is outline.source]
            for need in outline.needs:
                row = row_of(need, own, self._tests, self._run.reach)
                if not row.tests and need.site and need.site not in self._run.reach and is_green:
                    gaps.append(Gap("ledger", f"No probe could tell whether a test runs {row.path}:{row.line}."))
                elif row.tests or is_green:
                    rows.append(row)
        return rows, gaps

    def inspect(self, pool: Pool, baseline: Baseline, evidence: Evidence) -> Evidence:
        # An old row is replayed all the same, and is shown if it is red.
        shown = (one for one in evidence.replays if one.test not in self._old_rows or one.parent is not Outcome.PASSED)
        evidence = self._without_following_hunks(pool, replace(evidence, replays=tuple(shown)))
        if Step.CHECKLIST not in self._steps or self._tests.baseline.broken:
            return evidence
        readers = [name for name, result in baseline.results.items() if result.reads_source]
        ran = {f"{row.path}::{row.unit}": row.tests for row in evidence.rows if row.kind is RowKind.FUNCTION}
        more = (
            Evidence(findings=(*rules.check_tests(self._files), *rules.reading_source(self._tests, readers))),
            Evidence(findings=tuple(exempting.of_skips(self._tests))),
            self._tool.own_evidence(self._tests, ran),
            read_quality(self._tests, evidence.rows, self._tool.decides),
        )
        return functools.reduce(combine, more, evidence)

    def _without_following_hunks(self, pool: Pool, evidence: Evidence) -> Evidence:
        """A hunk that breaks the parent by itself, and that can be undone today, only tidies up after another."""
        undone = {one.mutant.id: one for one in self._spliced if one.alone is not None}
        paths, runner = {changed.file.path: changed.file.old_path for changed in self._files}, pool.runner
        if len(undone) < 2 or not isinstance(runner, CommandRunner):
            return evidence
        following = {}
        survivors = [one for one in evidence.mutants if one.id in undone and one.status is MutantStatus.SURVIVED]
        for mutant in survivors[:_MOST_HUNKS_TRIED]:
            if not pool.budget.is_spent:
                following[mutant] = runner.fails_on_the_parent(paths[mutant.path], undone[mutant.id].alone or b"")
        notes = (
            f"The hunk at {one.path}:{one.line} only follows from the others: without them it fails {test}."
            for one, test in following.items()
            if test
        )
        mutants = tuple(one for one in evidence.mutants if not following.get(one))
        return replace(evidence, mutants=mutants, notes=(*evidence.notes, *notes))

    def digest(self, test: str, dependence: Dependence | None) -> str:
        """Stored waivers hold the digests of these very words."""
        name = self._tests.by_id[test].name
        if dependence is None:
            return digest(f"{name} both passes and fails in one and the same order.")
        other = dependence.other or "another test"
        how = (
            f"passes only after {other}"
            if dependence.needs
            else f"fails after {other} (shuffle seed {dependence.seed})"
        )
        return digest(f"{name} {how}.")


def _mutation(one: Spliced) -> Mutation:
    return Mutation(one.source.path, one.source.edited([one.edit]))


def _unmutated(changed: Changed, why: str, gap: Gap) -> Evidence:
    return Evidence(unmutated=tuple(mutator.unmutated(changed, [], [], why)), gaps=(gap,))
