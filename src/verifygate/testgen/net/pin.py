"""Writes and proves characterization tests for ranked units of Python."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

from verifygate.lab.session import Lab
from verifygate.languages.python.mutators.mutants import make_mutants
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.languages.python.source.changed_code import compare
from verifygate.model.change import FileChange, Hunk
from verifygate.model.evidence import Mutant
from verifygate.settings import Settings
from verifygate.testgen.net.gutting import GUTTED, gutted
from verifygate.testgen.net.model import OVERRIDDEN, Tier, Unit, explain, tier_for
from verifygate.testgen.net.pinned import HEADER, Netting, Pinned, Suspect
from verifygate.testgen.net.python_units import MARKER
from verifygate.testgen.net.seams import Touch, seam_at
from verifygate.testgen.search.bench import Searcher
from verifygate.testgen.search.explore import Effort, Found, Target, explore
from verifygate.testgen.search.groups import ALLOWABLE
from verifygate.testgen.search.inside.guard import FILESYSTEM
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
    mutants = (*unit_mutants(source, unit.line, unit.end_line), *(gutted(source, definition) if definition else ()))
    # The source does not show what its libraries do, so the calls decide which boundaries a test controls.
    is_decided = unit.reason.startswith(OVERRIDDEN)
    return Target(source, definition, mutants, cover, unit.groups if is_decided else ALLOWABLE)


def _pinned(unit: Unit, target: Target, tests: Sequence[NewTest], refusals: Sequence[Refusal]) -> Pinned:
    mutants = {mutant.id: mutant for mutant in target.mutants if mutant.operator != GUTTED}
    failed = {key for test in tests for key in test.draft.kills if key in mutants}
    hung = {key for test in tests for key in test.draft.hangs if key in mutants} - failed
    groups = tuple(sorted({*unit.groups, *(group for test in tests for group in test.draft.groups)}))
    return Pinned(
        replace(unit, tier=tier_for(groups), groups=groups),
        tuple(test.id for test in tests),
        len(mutants),
        len(failed | hung),
        len(hung),
        tuple(mutant for mutant in mutants.values() if mutant.id not in failed | hung),
        tuple(Suspect(test.id, test.draft.steps[-1], test.draft.suspicion) for test in tests if test.draft.suspicion),
        tuple(refusal.reason for refusal in refusals),
    )


def _why_not(found: Found, refusals: Sequence[Refusal]) -> str:
    if found.problem or refusals:
        return found.problem or refusals[0].reason
    return f"none of {found.inputs} inputs gave a test: {found.declined or 'no valid call reached its lines'}"


def _why_no_net(prover: Prover, target: Target, tests: Sequence[NewTest]) -> str:
    """Tests that only record a crash, or that pass with the body taken out, give false comfort."""
    sound = [test for test in tests if not test.draft.accident]
    returns = target.definition and not isinstance(target.definition.node.body[-1], ast.Raise)
    if not any(not test.draft.raises or not returns for test in sound):
        if lost := [one for one in prover.refused if one.test.target is target and not one.test.draft.raises]:
            return f"the tests of its working path were discarded, since {lost[0].reason}"
        return "every call that was found ends in an error, so its working path was not reached"
    for gut in (mutant for mutant in target.mutants if mutant.operator == GUTTED):
        if not prover.red_on(gut, *sound):
            return f"its tests still pass when its body {gut.note}"
    mutants = {mutant.id for mutant in target.mutants if mutant.operator != GUTTED}
    if mutants and not any(mutants.intersection(test.draft.kills) for test in tests):
        return "its tests kill none of its mutants"
    return ""


def _tripped(unit: Unit, trips: dict[str, str]) -> Unit:
    call, _, place = trips[min(trips, key=lambda group: group in ALLOWABLE)].partition(" at ")
    path, line = found.groups() if (found := re.match(r"(.*):(\d+)", place)) else (unit.path, str(unit.line))
    is_own = path == unit.path and unit.line <= int(line) <= unit.end_line
    at_import = place.endswith(", at import")
    seam = seam_at(unit.name, Touch(call, path, at_import=at_import))
    seam = seam if is_own or at_import else f"Give the function at {place} a parameter for `{call}`, and pass it on."
    groups, reason = tuple(sorted({*unit.groups, *trips})), f"the guard tripped on {explain(trips)}"
    return replace(unit, tier=Tier.SEAM, groups=groups, reason=reason, seam=seam)


def _as_at_home(lab: Lab, path: str) -> str:
    """The search has a home folder of its own."""
    return re.sub(rf"^{re.escape(str(lab.folder.resolve()))}/\d+/user\b", "~", path)


def pin(lab: Lab, interpreter: Interpreter, settings: Settings, units: Sequence[Unit], effort: Effort) -> Netting:
    root, known = lab.tree.root, frozenset(lab.tree.paths)
    sources = {path: Subject(path, (lab.master / path).read_bytes(), known) for path in {unit.path for unit in units}}
    bench, other = (Searcher(lab, interpreter, settings, (one.root for one in sources.values())) for _ in range(2))
    bench.raise_if_pytest_does_not_start()
    targets = {unit: _target(sources[unit.path], unit) for unit in units}
    answers = dict(zip(units, explore(bench, list(targets.values()), effort, {}), strict=True))

    files, tests = Files(root, HEADER), []
    for unit, target in targets.items():
        source = target.source
        path = destination("net_" + source.module.replace(".", "_"), source.path, known)
        missing = None if bench.is_installed(source.module.partition(".")[0]) else source.root
        for draft in answers[unit].tests:
            doubt = f"\nSuspected bug, pinned and not blessed: {draft.suspicion}." if draft.suspicion else ""
            tests.append(files.new_test(target, draft, path, f"{MARKER} {unit.id}{doubt}", missing))

    lab.progress.start(_PROVING)
    prover = Prover(bench, files)
    tests = prover.green(prover.red_when_wrong(prover.stable(tests)))
    trips = {r.test.target: {r.trip.group: f"{r.trip.what} at {r.trip.place}"} for r in prover.refused if r.trip}
    unforeseen = (
        unit for unit, found in answers.items() if found.stray and not found.tests and FILESYSTEM not in unit.groups
    )
    trips |= {targets[unit]: {FILESYSTEM: _as_at_home(lab, answers[unit].stray)} for unit in unforeseen}
    tests = prover.elsewhere([test for test in tests if test.target not in trips], other)
    earlier = (path for path in known if path.endswith(".py") and "net_" in path)
    net = {test.path for test in tests} | {path for path in earlier if MARKER.encode() in (root / path).read_bytes()}
    tests = prover.harmless(tests, sorted(net), ALLOWABLE)
    by_target = {target: [test for test in tests if test.target is target] for target in targets.values()}
    doubts = {target: why for target, own in by_target.items() if own and (why := _why_no_net(prover, target, own))}
    tests = [test for test in tests if test.target not in doubts]
    lab.progress.finish(_PROVING)

    proved, unproved, tripped = [], [], []
    for unit, target in targets.items():
        own = [test for test in tests if test.target is target]
        refusals = [refusal for refusal in prover.refused if refusal.test.target is target]
        stops = trips.get(target) or answers[unit].trips
        if own:
            proved.append(replace(_pinned(unit, target, own, refusals), avoided=explain(stops) if stops else ""))
        elif stops:
            tripped.append(_tripped(unit, stops))
        else:
            why = doubts.get(target) or _why_not(answers[unit], refusals)
            unproved.append(replace(unit, reason=f"could not be proved: {why}"))
    files.saver(tests, bench)()
    return Netting(tuple(proved), tuple(unproved), tuple(tripped))
