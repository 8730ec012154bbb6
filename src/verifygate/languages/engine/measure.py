"""The ledger's rows and the mutants of one project, with the tests that run and notice them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from verifygate.languages.engine.reach import SiteReach, find_reach
from verifygate.languages.engine.runner import ToolCase
from verifygate.languages.engine.trials import Trial, Trials
from verifygate.languages.engine.work import Work
from verifygate.languages.syntax import mutator
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import Splice, text
from verifygate.languages.syntax.outline import Need, Outline, Site
from verifygate.model.evidence import Evidence, Gap, Row, RowKind, Unmutated
from verifygate.model.ids import IdMaker
from verifygate.model.options import Step


@dataclass(frozen=True)
class Measured:
    """`ran` gives the tests of each changed `path::function`."""

    evidence: Evidence
    ran: dict[str, tuple[str, ...]]
    kills: Callable[[list[ToolCase], bool], bool | None]


def measure(work: Work) -> Measured:
    steps = work.request.options.steps
    wanted = not steps.isdisjoint((Step.LEDGER, Step.MUTATION, Step.CHECKLIST))
    outlines = {one.new.path: Outline(one) for one in work.files if wanted and one.product_differs}
    reach = find_reach(work, [site for outline in outlines.values() for site in outline.sites])
    gaps: list[Gap] = []
    unmutated: list[Unmutated] = []
    for path, outline in list(outlines.items()):
        unseen = outline.sites and not any(reach.get(site, SiteReach()).tests for site in outline.sites)
        if unseen and (copy := work.runner.built_copy(path)):
            why = f"no test loads {path}, and tests may be running {copy} in its place"
            gaps.append(Gap("ledger", f"The source was not proved to run: {why}.", "Have tests import the source."))
            unmutated += mutator.unmutated(outlines.pop(path).changed, [], [], why)

    def reach_of(trial: Trial) -> SiteReach:
        site = outlines[trial.source.path].site_at(trial.edit.start, trial.edit.end)
        return reach.get(site, SiteReach()) if site and trial.mutant.operator != mutator.UNDO else SiteReach()

    runs = Trials(work)
    tried: list[Trial] = []
    notes: list[str] = []
    if Step.MUTATION in steps:
        safe = list(_safe_to_mutate([outline.changed for outline in outlines.values()], gaps, unmutated))
        tried, notes = _planned(work, safe)
        tried = runs.run(tried, reach_of) if work.baseline.green else tried
        for changed in safe:
            own = [trial for trial in tried if trial.source is changed.new]
            kept, dropped = ([trial.mutant for trial in own if trial.dropped is flag] for flag in (False, True))
            unmutated += mutator.unmutated(changed, kept, dropped)
    trials = [trial for trial in tried if not trial.dropped]

    rows = []
    for outline in outlines.values():
        for need in outline.needs:
            row = _row(work, need, [trial for trial in trials if trial.source is outline.source], reach)
            if not row.tests and need.site and need.site not in reach and work.baseline.green:
                gaps.append(Gap("ledger", f"No probe could tell whether a test runs {row.path}:{row.line}."))
            elif row.tests or work.baseline.green:
                rows.append(row)
    ran = {f"{row.path}::{row.unit}": row.tests for row in rows if row.kind is RowKind.FUNCTION}
    mutants = tuple(trial.mutant for trial in trials)
    evidence = Evidence(
        rows=tuple(rows), mutants=mutants, unmutated=tuple(unmutated), gaps=tuple(gaps), notes=tuple(notes)
    )
    return Measured(evidence, ran, lambda cases, settle: runs.kills(trials, cases, settle=settle))


def _safe_to_mutate(files: list[Changed], gaps: list[Gap], unmutated: list[Unmutated]) -> Iterator[Changed]:
    for changed in files:
        if hazard := changed.new.grammar.hazard(changed.new):
            gaps.append(Gap("mutation", f"{changed.new.path} was not mutated: {hazard[0]}.", hazard[1]))
            unmutated += mutator.unmutated(changed, [], [], hazard[0])
        else:
            yield changed


def _planned(work: Work, files: list[Changed]) -> tuple[list[Trial], list[str]]:
    """Ours fill the lines that the project's own mutation tool leaves bare."""
    trials, notes = work.runner.own_trials(work, files) if work.baseline.green else ([], [])
    taken = {(trial.mutant.path, trial.mutant.line) for trial in trials}
    for changed in files:
        make_id, source = IdMaker("m"), changed.new
        planned = [one for one in mutator.mutants_of(changed, make_id) if (source.path, one.mutant.line) not in taken]
        planned += mutator.undone_hunks(changed, make_id) if work.request.fix else ()
        trials += [Trial(source, one.edit, one.mutant) for one in planned if mutator.still_parses(source, one.edit)]
    return sorted(trials, key=lambda trial: (trial.mutant.path, trial.edit.start)), notes


def _row(work: Work, need: Need, trials: list[Trial], reach: dict[Site, SiteReach]) -> Row:
    own = [trial for trial in trials if trial.mutant.operator != mutator.UNDO and _belongs(trial.edit, need)]
    tests = set(reach.get(need.site, SiteReach()).tests) if need.site else set()
    if not need.site or need.site not in reach:  # whoever notices a mutant inside it has run it
        tests.update(name for trial in own if trial.edit.start in need.spans[-1] for name in trial.failed)
    if need.symbol and not need.site:  # a constant does not run; it is read
        tests.update(_readers(work, need.symbol, reach))
    passing = {case.id for case in work.passing}
    return replace(need.row, tests=tuple(sorted(tests & passing)), mutants=tuple(trial.mutant.id for trial in own))


def _belongs(edit: Splice, need: Need) -> bool:
    """Deleting the statement that holds an error is a mutant of that error."""
    swallows = need.row.kind is RowKind.ERROR and edit.start <= need.spans[0].start < edit.end
    return swallows or any(edit.start in span for span in need.spans)


def _readers(work: Work, name: str, reach: dict[Site, SiteReach]) -> Iterator[str]:
    """The tests that name a constant or run code that does, directly or through other constants."""
    names = {name}
    for changed in work.files:
        for node in changed.new.product:
            for other, declaration in changed.new.grammar.exports(node):
                names |= {other} if name in changed.new.words(declaration) else set()
    mentioned = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
    for changed in work.files:
        source = changed.new
        in_tests = [node for _, node in source.test_regions] or [source.root] * source.is_test_file
        if any(mentioned.search(text(node)) for node in in_tests):
            yield from (case.id for case in work.passing if case.path == source.path)
    for site, found in reach.items():
        if site.start >= 0 and mentioned.search(site.source.between(site.start, site.end)):
            yield from found.tests
