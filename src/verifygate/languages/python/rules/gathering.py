"""From the engine's runs to the checklist's evidence."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from verifygate.languages.base import Request
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.repository import Share
from verifygate.languages.python.rules import api, exempting
from verifygate.languages.python.rules.code_evidence import read_code
from verifygate.languages.python.rules.inputs import Sighting
from verifygate.languages.python.rules.observed import Ran
from verifygate.languages.python.rules.reviewing import Review
from verifygate.languages.python.rules.silenced import silenced
from verifygate.languages.python.rules.units import ChangedFunction, changed_units
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.ignored_code import quiet_reason
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Outcome, combine
from verifygate.model.items import deferred
from verifygate.model.options import Mode, Step
from verifygate.model.quality import Quality
from verifygate.probe.messages import Collected
from verifygate.settings import matcher


@dataclass(frozen=True)
class Context:
    """`parent_tests` is the parent's own collection of the files whose cases may differ. `api` is by `api_breaks`."""

    request: Request
    reader: Reader
    codes: Sequence[ChangedCode]
    coverage: CoverageMap
    parent_tests: Collected
    share: Share
    api: Evidence


def gather(context: Context, evidence: Evidence) -> Evidence:
    request, coverage, old, new = context.request, context.coverage, context.reader.old, context.reader.new
    files = _own_files(request, context.reader, context.share)
    cases = {
        name: Ran(
            name,
            case.defined_in,
            case.function,
            result.outcome,
            case.markers,
            case.fixtures,
            result.records,
            result.reads_source,
        )
        for name, result in coverage.results.items()
        if (case := coverage.items.get(name))
    }
    passing = {name for name, case in cases.items() if case.outcome is Outcome.PASSED}
    units = changed_units(old, new, files, evidence.rows, _reached(context), passing)
    collected = {case.defined_in for case in (*coverage.collected.items, *context.parent_tests.items) if case.function}
    review = Review(old, new, files, cases, collected, evidence)
    sightings = _sightings(context, units, cases, review.expecting)
    audit = request.mode is Mode.DEEP_AUDIT
    code_evidence = read_code(new, units, cases, sightings, review.expecting, request.settings.hot, audit=audit)
    parts = [code_evidence, Evidence(quality=Quality(passing=_passing(cases)))]
    if Step.CHECKLIST in request.options.steps:
        parts.append(review.quality(request.settings, code_evidence.quality.outside))
        parts.append(_tampering(context, review, files))
        exemptions = [
            *exempting.of_pragmas(context.codes),
            *(f for c in context.codes for f in exempting.of_platforms(c)),
        ]
        exemptions += exempting.of_coverage_settings(context.reader.files)
        parts.append(Evidence(findings=() if request.options.audit else tuple(exemptions)))
        parts.append(context.api)
    return reduce(combine, parts)


def api_breaks(request: Request, reader: Reader, share: Share, sites: Sequence[str]) -> Evidence:
    """It needs no run, so it can be done beside the baseline. Libraries are in `sites`."""
    if Step.CHECKLIST not in request.options.steps or "api-surface" in deferred(request.options.stage):
        return Evidence()
    old = reader.old
    files = [file for file in _own_files(request, reader, share) if old.roles.is_product(file.old_path)]
    public = [file for file in files if api.is_public(old.name_of(file.old_path))]
    breaks = tuple(api.findings(old, reader.new, files, request.lab.folder, sites))
    return Evidence(findings=breaks, quality=Quality(apis=tuple(file.path for file in public if file.old)))


def _own_files(request: Request, reader: Reader, share: Share) -> list[FileChange]:
    """In a repository of several projects, each is examined on its own."""
    excluded, others = matcher(request.settings.exclude), {file.path for file in share.upstream}
    python = (f for f in reader.files if f.regular and ".py" in (f.path[-3:], f.old_path[-3:]))
    return [file for file in python if not excluded(file.path) and file.path not in others]


def _reached(context: Context) -> dict[tuple[str, int], set[str]]:
    """The tests, passing or not, that ran each changed function, by its path and line."""
    reaching = context.coverage.reaching
    return {
        (code.file.path, function.node.lineno): {
            test for signal in context.coverage.plan.within.get(function, ()) for test in reaching(signal)
        }
        for code in context.codes
        for function in code.functions
        if not quiet_reason(code.source, function)
    }


def _sightings(
    context: Context, units: Sequence[ChangedFunction], cases: Mapping[str, Ran], expecting: frozenset[str]
) -> dict[ChangedFunction, list[Sighting]]:
    by_place = {(unit.path, unit.node.lineno): unit for unit in units}
    owners = {
        s: by_place.get((code.file.path, f.node.lineno)) for s, (code, f) in context.coverage.plan.functions.items()
    }
    seen = {
        (signal, parameter, tuple(classes), name in expecting, name.partition("[")[0])
        for name, case in cases.items()
        for record in (case.records.get("inputs", ()) if case.outcome is Outcome.PASSED else ())
        for signal, parameter, classes in record
    }
    found = defaultdict(list)
    for signal, parameter, classes, refused, _ in sorted(seen):
        if unit := owners.get(signal):
            found[unit].append(Sighting(parameter, classes[0], classes[1:], refused))
    return found


def _passing(cases: Mapping[str, Ran]) -> tuple[tuple[str, str, str], ...]:
    """Test functions with a passing case and no failing one, and the cases whose ids may hold a claim's number."""
    failing = {name.partition("[")[0] for name, c in cases.items() if c.outcome in (Outcome.FAILED, Outcome.ERROR)}
    found = {
        name if "dim" in name.partition("[")[2].lower() else name.partition("[")[0]: (case.path, case.function)
        for name, case in cases.items()
        if case.outcome is Outcome.PASSED and name.partition("[")[0] not in failing
    }
    return tuple((name, *home) for name, home in found.items())


def _tampering(context: Context, review: Review, files: Sequence[FileChange]) -> Evidence:
    evidence, parent = review.tampering(), context.parent_tests
    findings = {finding.id: finding for finding in evidence.findings}
    if not (parent.errors or parent.deselected or parent.skipped or context.request.options.pytest_args):
        # A function that the parent never collected was no test.
        ran = {f"{case.defined_in}::{case.function.replace('.', '::')}" for case in parent.items}
        never = {test.id for test in review.pairing.removed} - ran if parent.items else set()
        findings = {name: finding for name, finding in findings.items() if finding.subject not in never}
    changed = {file.old_path for file in context.request.change.files}
    for finding in silenced(parent, context.coverage, review.pairing, review.helpers, changed):
        findings.setdefault(finding.id, finding)
    return replace(evidence, findings=tuple(findings.values()))
