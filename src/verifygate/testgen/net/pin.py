"""Writes and proves characterization tests for ranked units of Python."""

from collections.abc import Sequence
from dataclasses import replace

from verifygate.lab.session import Lab
from verifygate.languages.python.mutators.mutants import make_mutants
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.languages.python.source.changed_code import compare
from verifygate.model.change import FileChange, Hunk
from verifygate.model.evidence import Mutant
from verifygate.settings import Settings
from verifygate.testgen.net.model import Tier, Unit, explain
from verifygate.testgen.net.pinned import HEADER, Netting, Pinned, Suspect
from verifygate.testgen.net.python_units import MARKER
from verifygate.testgen.search.bench import Searcher
from verifygate.testgen.search.explore import Effort, Found, Target, explore
from verifygate.testgen.search.groups import ALLOWABLE
from verifygate.testgen.search.proving import Prover, Refusal
from verifygate.testgen.search.source import Subject
from verifygate.testgen.search.writing import Files, NewTest, destination

_PROVING = "proofs"


def unit_mutants(source: Subject, first: int, last: int) -> tuple[Mutant, ...]:
    """Those that `check` would make if these lines were new."""
    added = Hunk(range(1, 1), range(first, last + 1))
    (code,) = compare([(FileChange(source.path, source.path, None, source.content, (added,)), None, source.parsed)])
    code.statements = [statement for statement in code.statements if first <= statement.first_line <= last]
    return tuple(each.mutant for each in make_mutants(code).planned)


def _target(source: Subject, unit: Unit) -> Target:
    definition = source.at(unit.line)
    cover = tuple(each.span for each in (definition, *source.helpers(definition))) if definition else ()
    return Target(
        source,
        definition,
        unit_mutants(source, unit.line, unit.end_line),
        cover,
        tuple(g for g in unit.groups if g in ALLOWABLE),
    )


def _pinned(unit: Unit, target: Target, tests: Sequence[NewTest], refusals: Sequence[Refusal]) -> Pinned:
    failed = {key for test in tests for key in test.draft.kills}
    hung = {key for test in tests for key in test.draft.hangs} - failed
    return Pinned(
        unit,
        tuple(test.id for test in tests),
        len(target.mutants),
        len(failed | hung),
        len(hung),
        tuple(mutant for mutant in target.mutants if mutant.id not in failed | hung),
        tuple(Suspect(test.id, test.draft.steps[-1], test.draft.suspicion) for test in tests if test.draft.suspicion),
        tuple(refusal.reason for refusal in refusals),
    )


def _why_not(found: Found, refusals: Sequence[Refusal]) -> str:
    if found.problem or refusals:
        return found.problem or refusals[0].reason
    return f"none of {found.inputs} inputs gave a test: {found.declined or 'no valid call reached its lines'}"


def pin(lab: Lab, interpreter: Interpreter, settings: Settings, units: Sequence[Unit], effort: Effort) -> Netting:
    root, known = lab.tree.root, frozenset(lab.tree.paths)
    sources = {path: Subject(path, (lab.master / path).read_bytes(), known) for path in {unit.path for unit in units}}
    bench = Searcher(lab, interpreter, settings, (source.root for source in sources.values()))
    targets = {unit: _target(sources[unit.path], unit) for unit in units}
    answers = dict(zip(units, explore(bench, list(targets.values()), effort, {}), strict=True))

    files, tests = Files(root, HEADER), []
    for unit, target in targets.items():
        source = target.source
        path = destination("net_" + source.module.replace(".", "_"), source.path, known)
        missing = None if interpreter.has(source.module.partition(".")[0]) else source.root
        for draft in answers[unit].tests:
            doubt = f"\nSuspected bug, pinned and not blessed: {draft.suspicion}." if draft.suspicion else ""
            tests.append(files.new_test(target, draft, path, f"{MARKER} {unit.id}{doubt}", missing))

    lab.progress.start(_PROVING)
    prover = Prover(bench, files)
    tests = prover.green(prover.red_when_wrong(prover.stable(tests)))
    trips = {targets[unit]: found.trips for unit, found in answers.items() if found.trips}
    trips |= {r.test.target: {r.trip.group: f"{r.trip.what} at {r.trip.place}"} for r in prover.refused if r.trip}
    tests = [test for test in tests if test.target not in trips]
    earlier = (path for path in known if path.endswith(".py") and "net_" in path)
    net = {test.path for test in tests} | {path for path in earlier if MARKER.encode() in (root / path).read_bytes()}
    tests = prover.harmless(tests, sorted(net), ALLOWABLE)
    lab.progress.finish(_PROVING)

    proved, unproved, tripped = [], [], []
    for unit, target in targets.items():
        own = [test for test in tests if test.target is target]
        refusals = [refusal for refusal in prover.refused if refusal.test.target is target]
        if target in trips:
            groups = tuple(sorted({*unit.groups, *trips[target]}))
            reason = f"the guard tripped on {explain(trips[target])}"
            tripped.append(replace(unit, tier=Tier.SEAM, groups=groups, reason=reason))
        elif own:
            proved.append(_pinned(unit, target, own, refusals))
        else:
            unproved.append(replace(unit, reason=f"could not be proved: {_why_not(answers[unit], refusals)}"))
    files.save(tests)
    return Netting(tuple(proved), tuple(unproved), tuple(tripped))
