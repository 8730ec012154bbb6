"""Evidence from the changed product code: its inputs, its boundaries, and what it calls for."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from verifygate.languages.python.rules import agents, external_calls, triggers
from verifygate.languages.python.rules.api import is_public
from verifygate.languages.python.rules.inputs import Sighting, inputs
from verifygate.languages.python.rules.observed import Ran
from verifygate.languages.python.rules.units import ChangedFunction
from verifygate.languages.python.source.codebase import Codebase
from verifygate.model.evidence import Evidence, Outcome, Row, RowKind, RowStatus
from verifygate.model.ids import IdMaker
from verifygate.model.proof import ITEMS
from verifygate.model.quality import Category, Quality, Trigger

_ALSO_SHOWS = {"failpoints": ("idempotency", "failure-injection"), "race": ("idempotency",)}
_MARKED = {"idempotency": "idempotency", "idempotent": "idempotency", "failure": "failure-injection"}


def read_code(
    project: Codebase,
    units: Sequence[ChangedFunction],
    cases: Mapping[str, Ran],
    sightings: Mapping[ChangedFunction, Sequence[Sighting]],
    expecting: frozenset[str],
    hot: Sequence[str],
    *,
    audit: bool,
) -> Evidence:
    steps = {unit: external_calls.interactions(project, unit.module, unit.name, unit.node) for unit in units}
    touched = {unit: found for unit, found in steps.items() if any(not unit.lines.isdisjoint(s.lines) for s in found)}
    rows = [row for unit, found in touched.items() for row in _boundary_rows(unit, found, cases)]
    rows += [row for unit in units for row in agents.claim_rows(unit)]
    parameters = tuple(each for unit in units for each in inputs(unit, sightings.get(unit, ())))
    called_for = tuple(
        replace(
            trigger,
            tests=_settling(trigger, unit, cases, expecting) if _is_bounded(trigger, unit, steps[unit], cases) else (),
        )
        for unit in units
        for trigger in triggers.triggers(unit, hot, audit=audit)
    )
    public = any(is_public(unit.name) for unit in units)
    occasions = {
        Category.INTEGRATION: any(step.system != "files" for found in touched.values() for step in found),
        Category.INVARIANT: parameters,
        Category.FUZZ: parameters,
        Category.CONCURRENCY: any(trigger.item == "concurrency" for trigger in called_for),
        Category.PERFORMANCE: public,
        Category.CONTRACT: any(is_public(unit.name) and _has_new_signature(unit) for unit in units),
    }
    quality = Quality(
        inputs=parameters,
        triggers=called_for,
        occasions=tuple(category for category, given in occasions.items() if given),
        stateful=tuple((unit.path, unit.name) for unit in units if _stores_state(unit)),
        outside=tuple((unit.path, unit.name) for unit in units if steps[unit]),
    )
    return Evidence(rows=tuple(rows), quality=quality)


def _has_new_signature(unit: ChangedFunction) -> bool:
    return unit.before is None or ast.dump(unit.before.args) != ast.dump(unit.node.args)


def _stores_state(unit: ChangedFunction) -> bool:
    stores = (isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load) for n in ast.walk(unit.node))
    return unit.node.name != "__init__" and (any(stores) or any(isinstance(n, ast.Global) for n in unit.node.body))


def _is_bounded(
    trigger: Trigger, unit: ChangedFunction, steps: Sequence[external_calls.Interaction], cases: Mapping[str, Ran]
) -> bool:
    """A timing alone bounds no hot path, and counted work does not show a query for each item."""
    kinds = {proof["kind"] for test in unit.reached if test in cases for proof in cases[test].proofs}
    remote = any(step.system != "files" for step in steps)
    return trigger.item != "performance" or "round-trips" in kinds or ("complexity" in kinds and not remote)


def _settling(
    trigger: Trigger, unit: ChangedFunction, cases: Mapping[str, Ran], expecting: frozenset[str]
) -> tuple[str, ...]:
    def shows(case: Ran) -> bool:
        items = {item for p in case.proofs for item in (ITEMS.get(p["kind"]), *_ALSO_SHOWS.get(p["kind"], ()))}
        return trigger.item in items | {_MARKED.get(marker) for marker in case.markers}

    # A proof that failed is reported as that, and not as one that is lacking.
    found = {t for t in unit.reached if t in cases and (t in unit.tests or cases[t].proofs) and shows(cases[t])}
    if trigger.item == "failure-injection":
        found |= unit.tests & expecting
        found |= {test for row in unit.rows if row.kind is RowKind.ERROR for test in row.tests}
    return tuple(sorted(found))


def _boundary_rows(
    unit: ChangedFunction, steps: list[external_calls.Interaction], cases: Mapping[str, Ran]
) -> Iterator[Row]:
    failed_at = [
        (case.id, line)
        for case in (cases[test] for test in sorted(unit.tests) if test in cases)
        for proof in case.proofs
        if case.outcome is Outcome.PASSED and proof["kind"] == "failpoints" and proof["status"] == "pass"
        for path, line in proof["measurements"]["lines"]
        if path == unit.path
    ]
    listed, identify = external_calls.can_stop_halfway(steps), IdMaker("r")
    for number, step in enumerate(listed, 1):
        tests = tuple(
            dict.fromkeys(
                test for test, line in failed_at if line in step.lines or step.lines.start <= line <= step.until
            )
        )
        yield Row(
            id=identify("boundary", unit.path, unit.name, step.text),
            path=unit.path,
            line=step.lines.start,
            unit=unit.name,
            kind=RowKind.BOUNDARY,
            label=f"step {number} of {len(listed)}, {step.system}: {step.text}",
            test_type="Failure",
            digest=unit.digest,
            status=RowStatus.TESTED if tests else RowStatus.MISSING,
            tests=tests,
            note="" if tests else "no passing failpoint proof covers this call",
        )
