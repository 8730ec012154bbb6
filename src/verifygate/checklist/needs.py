"""What the change calls for and lacks, as findings: each then has a place, and an id to waive."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from verifygate.checklist import categories
from verifygate.checklist.figures import code_rows, figures, is_met
from verifygate.checklist.hardening import hardened_first
from verifygate.model.evidence import Evidence, Finding, Row, RowKind
from verifygate.model.ids import digest, make_id
from verifygate.model.items import RULES, deferred
from verifygate.model.quality import Category, Trigger
from verifygate.model.report import Rules

# For each triggered item: what is lacking, and what would supply it.
_UNPROVED = {
    "idempotency": (
        "no test shows that many calls have one effect",
        "Run it in `proofs.idempotent(...)`, or in a test marked `idempotency`.",
    ),
    "failure-injection": (
        "no test makes an attempt fail",
        "Make the first attempt fail in a test marked `failure`, or run it in `proofs.failpoints(...)`.",
    ),
    "concurrency": (
        "no proof runs it under 100 clients",
        "Run it in `proofs.race(...)` for one effect, and `proofs.parallel(...)` for real overlap.",
    ),
    "performance": (
        "no proof bounds its cost",
        "Run it in `proofs.complexity(...)`, or `proofs.round_trips(...)` if it queries; then `verifygate pin`.",
    ),
    "leaks": (
        "nothing shows that it is given back on every path",
        "Use `with`, or run it in `proofs.no_leak(run)`.",
    ),
    "integration": (
        "each of its tests mocks the project's own code or runs none of the change",
        "Test it through the real stack, on loopback.",
    ),
}


def needs(evidence: Evidence, rules: Rules) -> Iterator[Finding]:
    """`evidence` has its waivers applied: a function that is waived as a whole needs nothing more."""
    excused = {(row.path, row.unit) for row in evidence.rows if row.kind is RowKind.FUNCTION and row.reason}
    unsettled: dict[tuple[str, str, str], list[Trigger]] = defaultdict(list)
    for trigger in evidence.quality.triggers:
        if not (trigger.tests or trigger.item in deferred(rules.stage) or (trigger.path, trigger.unit) in excused):
            # The methods of a class share its lock, and one proof or one reason serves them all.
            subject = trigger.unit.rpartition(".")[0] if trigger.item == "concurrency" else ""
            unsettled[trigger.item, trigger.path, subject or trigger.unit].append(trigger)
    for (item, path, subject), triggers in unsettled.items():
        rule, (lack, remedy), first = RULES[item][0], _UNPROVED[item], triggers[0]
        message = f"{', '.join(f'`{trigger.unit}`' for trigger in triggers)}: it {first.why}, and {lack}."
        basis = digest(*(trigger.digest for trigger in triggers))
        yield Finding(make_id("f", rule, path, subject), rule, subject, path, first.line, message, remedy, basis)

    lacking = (each for each in evidence.quality.inputs if each.missing and (each.path, each.unit) not in excused)
    for (path, unit, line), group in groupby(lacking, key=lambda each: (each.path, each.unit, each.line)):
        said = "; ".join(f"`{each.parameter}`: {', '.join(each.missing)}" for each in group)
        message = f"No test gives `{unit}` these values, where bugs gather. {said}."
        remedy = "Add them as cases, with what should happen to each."
        yield Finding(
            make_id("f", "inputs-missing", path, unit),
            "inputs-missing",
            unit,
            path,
            line,
            message,
            remedy,
            digest(said),
        )

    rows = hardened_first([row for row in code_rows(evidence) if not row.reason], rules)
    errors = [row for row in rows if row.kind is RowKind.ERROR]
    negative = figures(evidence, rules)[2]
    if errors and (not negative.after[1] or not is_met(negative)):
        message = "{} of the {} tests of the code that can fail take a failure path.".format(*negative.after)
        remedy = f"Add a test for each way in which it can refuse or fail, until {negative.target}% do."
        yield _about("few-failure-tests", "failure paths", errors, message, remedy)

    present = categories.present(evidence)
    for category in categories.required(evidence, rules):
        if category not in present and category is not Category.REGRESSION:  # `no-red` says that one
            message = f"The {rules.mode} mode requires {category} tests, and none runs the changed code."
            remedy = f"Add {categories.HOW[category]}."
            finding = _about("category-missing", f"{category} tests", rows, message, remedy)
            yield (
                replace(finding, path=errors[0].path, line=errors[0].line)
                if category is Category.FAILURE and errors
                else finding
            )


def _about(rule: str, subject: str, rows: list[Row], message: str, remedy: str) -> Finding:
    """A finding about the change as a whole. Its id is this change's own, so that two branches' waivers never meet."""
    identity = make_id("f", rule, subject, *sorted({(row.path, row.unit) for row in rows}))
    basis = digest(*sorted(row.digest for row in rows))
    return Finding(identity, rule, subject, rows[0].path, rows[0].line, message, remedy, basis)
