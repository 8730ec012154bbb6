"""From a report's survivors and missing rows in Python to proved tests."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from verifygate.lab.session import Lab
from verifygate.languages.python.mutators.own import FORCE_FALSE, FORCE_TRUE
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.source.file import Unreadable
from verifygate.model.evidence import Mutant, MutantStatus, Row, RowKind, RowStatus
from verifygate.model.report import Report
from verifygate.settings import Settings
from verifygate.testgen.search.bench import Searcher
from verifygate.testgen.search.explore import Draft, Effort, Found, Target, explore
from verifygate.testgen.search.inside.cases import function
from verifygate.testgen.search.proving import Prover
from verifygate.testgen.search.source import Subject
from verifygate.testgen.search.writing import Files, NewTest, destination
from verifygate.testgen.suggest.closed import HEADER, Closing, Open, Suggestion, missing_rows, survivors
from verifygate.testgen.suggest.edits import saver
from verifygate.testgen.suggest.existing import Suite
from verifygate.testgen.suggest.extending import extend
from verifygate.testgen.suggest.looks import Looks
from verifygate.testgen.suggest.neighbours import move_in, neighbour_of
from verifygate.testgen.suggest.seeds import record_seeds

# A suggested test needs no fixture of the project's, and the project's own set-up may do I/O.
_ALONE = ("--noconftest", "-o", "addopts=")
_CALLABLE_ROWS = (RowKind.FUNCTION, RowKind.BRANCH, RowKind.ERROR, RowKind.SYMBOL)
_ENTERED = (": true", ": the body runs", ": an item is kept")
_PROVING = "proofs"


@dataclass(frozen=True)
class _Searched:
    """Each of the `tests` is proved in a file of its own."""

    tests: Mapping[NewTest, Suggestion]
    open: tuple[Open, ...]
    incomplete: bool = False


def _holds(target: Target, item: Mutant | Row) -> bool:
    return item.path == target.source.path and target.source.at(item.line) == target.definition


def _runs(row: Row, target: Target, draft: Draft) -> bool:
    if row.kind in (RowKind.FUNCTION, RowKind.SYMBOL) or target.definition is None:
        return bool(draft.arcs)
    if row.kind is RowKind.ERROR or row.label.startswith("case "):
        arms = (
            node for node in ast.walk(target.definition.node) if isinstance(node, ast.ExceptHandler | ast.match_case)
        )
        starts = (
            arm.body[0].lineno
            for arm in arms
            if (arm.pattern if isinstance(arm, ast.match_case) else arm).lineno == row.line
        )
        return next(starts, row.line) in {line for _, line in draft.arcs}
    entered = row.label.endswith(_ENTERED)
    forks = (node for node in ast.walk(target.definition.node) if isinstance(node, ast.If | ast.While | ast.For))
    fork = next((node for node in forks if node.lineno == row.line < node.body[0].lineno), None)
    if fork is None:  # within one line, an arm shows itself by killing the mutant that shuts it
        shut = (m.id for m in target.mutants if m.operator == (FORCE_FALSE if entered else FORCE_TRUE))
        return any(key in row.mutants and key in draft.kills for key in shut)
    head, body = (
        range(fork.lineno, fork.body[0].lineno),
        range(fork.body[0].lineno, (fork.body[-1].end_lineno or 0) + 1),
    )
    return entered in {after in body for before, after in draft.arcs if before in head and after not in head}


def _targets(sources: dict[str, Subject], mutants: list[Mutant], rows: list[Row], allow: Sequence[str]) -> list[Target]:
    items: list[Mutant | Row] = [*mutants, *rows]
    places = dict.fromkeys((sources[item.path], sources[item.path].at(item.line)) for item in items)
    blanks = (Target(source, definition, (), (), tuple(allow)) for source, definition in places)
    return [
        replace(
            blank,
            mutants=tuple(mutant for mutant in mutants if _holds(blank, mutant)),
            cover=tuple({blank.definition.span for row in rows if blank.definition and _holds(blank, row)}),
        )
        for blank in blanks
    ]


def _worthwhile(target: Target, found: Found, rows: list[Row]) -> Iterator[Draft]:
    """Those that kill, and one more for each row that none of them runs."""
    drafts = [draft for draft in found.tests if draft.kills]
    for row in (row for row in rows if _holds(target, row)):
        if not any(_runs(row, target, draft) for draft in drafts):
            drafts += [draft for draft in found.tests if _runs(row, target, draft)][:1]
    yield from drafts


def _why_open(item: Mutant | Row, target: Target | None, found: Found | None, prover: Prover) -> Open:
    def because(reason: str, waivable: bool = False) -> Open:
        return Open(item.id, item.path, item.line, reason, waivable)

    if isinstance(item, Row) and item.kind not in _CALLABLE_ROWS:
        return because(f"a {item.kind} row needs a test that you write")
    if target is None or found is None:
        return because("tests are suggested only for functions, in syntax that verifygate's own Python reads")
    refusal = next((each for each in prover.refused if item.id in each.test.draft.kills), None)
    tried = found.tried.get(item.id, 0)
    trips = "; ".join(f"{group}: {what}" for group, what in found.trips.items())
    if found.problem:
        return because(found.problem)
    if refusal or any(item.id in draft.kills for draft in found.tests):
        return because(f"a test was found and discarded, since {refusal.reason if refusal else 'it was not red'}")
    if item.id in found.misused:
        return because("it differs only in how it crashes on a wrong type, which is not worth a test", waivable=True)
    if tried:
        more = f"; other inputs tripped the guard ({trips})" if trips else ", and then time ran out" * found.late
        return because(f"no difference in {tried} inputs{more}", waivable=True)
    if isinstance(item, Mutant) and any(item.line in arc for draft in found.tests for arc in draft.arcs):
        return because("with it each call takes too long or is stopped by the guard, which no assertion shows", True)
    if trips and not found.tests:
        return because(f"the guard tripped ({trips}), so it is tier 3 and needs a seam")
    if isinstance(item, Row) and (item.tests or any(_runs(item, target, draft) for draft in found.tests)):
        return because("it can be run, and no test was found that kills one of its mutants")
    return because(
        f"no input of {found.inputs} gave a test that runs it" + f" ({found.declined})" * bool(found.declined)
    )


def close(
    lab: Lab, project: PytestProject, settings: Settings, report: Report, allow: Sequence[str], effort: Effort
) -> Closing:
    """First by adding to the tests that run each line, and then by a search for new ones."""
    known, sources = frozenset(lab.tree.paths), {}
    items: list[Mutant | Row] = [*survivors(report), *missing_rows(report)]
    for path in sorted({item.path for item in items if item.path.endswith(".py")} & known):
        try:
            sources[path] = Subject(path, (lab.master / path).read_bytes(), known)
        except Unreadable:
            continue  # reported with the rest that stays open
    bench = Searcher(lab, project.interpreter, settings, (source.root for source in sources.values()))
    suite = [*project.args, *filter(None, [project.folder])]
    looks, existing = Looks(bench, project.args), Suite(lab.master)
    extended, edits = extend(looks, existing, report, sources, suite)
    report, files = _after(report, extended), Files(lab.tree.root, HEADER)
    found = _search(Prover(bench, files, _ALONE), report, sources, allow, effort, suite)
    neighbours = {test: neighbour_of(test.target, report.ledger, existing, lab.tree.paths) for test in found.tests}
    killed = {test: suggestion.kills for test, suggestion in found.tests.items()}
    moved = move_in(looks, {test: near for test, near in neighbours.items() if near}, killed, edits)
    new = (
        replace(one, test=moved[test].id, code=moved[test].code) if test in moved else one
        for test, one in found.tests.items()
    )
    writers = (
        saver(bench, [*edits, *(edit for one in moved.values() for edit in one.edits)]),
        files.saver([test for test in found.tests if test not in moved], bench),
    )
    return Closing((*extended, *new), found.open, writers, found.incomplete)


def _after(report: Report, suggestions: Sequence[Suggestion]) -> Report:
    killed = {mutant.id for one in suggestions for mutant in one.kills}
    return replace(
        report,
        mutants=tuple(replace(one, status=MutantStatus.KILLED) if one.id in killed else one for one in report.mutants),
        ledger=tuple(
            replace(row, status=RowStatus.TESTED) if row.tests and killed.intersection(row.mutants) else row
            for row in report.ledger
        ),
    )


def _search(
    prover: Prover,
    report: Report,
    sources: dict[str, Subject],
    allow: Sequence[str],
    effort: Effort,
    pytest_args: Sequence[str],
) -> _Searched:
    bench, files = prover.bench, prover.files
    lab, known = bench.lab, frozenset(bench.lab.tree.paths)
    mutants = [mutant for mutant in survivors(report) if mutant.path.endswith(".py")]
    rows = [row for row in missing_rows(report) if row.path.endswith(".py")]
    items: list[Mutant | Row] = [*mutants, *rows]
    if not items:
        return _Searched({}, ())
    unrun = [row for row in rows if row.path in sources and row.kind in _CALLABLE_ROWS and not row.tests]
    unrun = [row for row in unrun if sources[row.path].at(row.line)]
    targets = _targets(sources, [mutant for mutant in mutants if mutant.path in sources], unrun, allow)

    seeds, modes = record_seeds(bench, targets, report.ledger, pytest_args) if targets else ({}, [])
    answers = dict(zip(targets, explore(bench, targets, effort, seeds, modes), strict=True))
    tests = []
    for target, found in answers.items():
        source = target.source
        path = destination(f"{source.module.rpartition('.')[2].strip('_')}_suggested", source.path, known)
        comment = f"Pins today's behaviour of {target.name}."
        tests += [files.new_test(target, draft, path, comment) for draft in _worthwhile(target, found, unrun)]

    lab.progress.start(_PROVING)
    tests = prover.green(prover.stable(tests))
    killers: dict[Mutant, NewTest] = {}
    for test in tests:
        for mutant in test.target.mutants:
            if mutant.id in test.draft.kills and mutant not in killers and prover.red_on(mutant, test):
                killers[mutant] = test
    runners = prover.red_when_wrong([test for test in tests if not test.draft.kills])
    useful = [test for test in tests if test in killers.values() or test in runners]
    # The searches for two functions may end in the same test.
    twins = {
        test: next(one for one in useful if (one.path, one.draft.body) == (test.path, test.draft.body))
        for test in useful
    }
    tests, killers = list(dict.fromkeys(twins.values())), {mutant: twins[test] for mutant, test in killers.items()}
    selected = any(
        not word.startswith("-") and (lab.tree.root / word.partition("::")[0]).exists() for word in pytest_args
    )
    tests = prover.harmless(tests, [*pytest_args, *sorted({test.path for test in tests if selected})], None)
    lab.progress.finish(_PROVING)

    killed = {mutant.id for mutant, killer in killers.items() if killer in tests}
    caught = killed | {mutant.id for mutant in report.mutants if mutant.status.caught}
    settled = [row for row in rows if row.kind in _CALLABLE_ROWS and (not row.mutants or caught & {*row.mutants})]
    suggestions = {}
    for test in tests:
        code = "\n".join([*test.draft.imports, "", function(test.name, test.draft.body)])
        kills = tuple(mutant for mutant, killer in killers.items() if killer is test)
        same = [one for one, twin in twins.items() if twin is test]
        ran = (
            row for row in unrun if any(_holds(one.target, row) and _runs(row, one.target, one.draft) for one in same)
        )
        suggestions[test] = Suggestion(test.id, code, kills, tuple(ran))
    reached = {row.id for each in suggestions.values() for row in each.rows}
    closed = killed | {row.id for row in settled if row.id in reached or (row not in unrun and killed & {*row.mutants})}
    left = []
    for item in (item for item in items if item.id not in closed):
        holder = next((target for target in targets if _holds(target, item)), None)
        left.append(_why_open(item, holder, answers.get(holder) if holder else None, prover))
    return _Searched(suggestions, tuple(left), any(found.problem for found in answers.values()))
