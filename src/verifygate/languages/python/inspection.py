"""Evidence for the checklist's judgement items, drawn from what the engine has read and run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from verifygate.languages.base import Request
from verifygate.languages.python.baseline import Baseline
from verifygate.languages.python.coverage_plan import CoveragePlan
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.roles import Roles
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.languages.python.runner.results import Collected, Result
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.model.evidence import Evidence, combine
from verifygate.model.options import Step


class RunPlain(Protocol):
    def __call__(
        self, tests: Sequence[str], side: str = "head", env: Mapping[str, str] | None = None
    ) -> dict[str, Result]:
        """Run tests uninstrumented, with no other worker busy. The side "parent" has today's tests and its own code."""


@dataclass(frozen=True)
class Context:
    """`changed_tests` maps each new (True) or changed (False) case.

    `parent_tests` is the parent's own collection of the files that `parent_files` names (None: all of them).
    """

    request: Request
    interpreter: Interpreter
    roles: Roles
    reader: Reader
    codes: Sequence[ChangedCode]
    sites: CoveragePlan
    baseline: Baseline
    changed_tests: Mapping[str, bool]
    parent_tests: Collected
    parent_files: Sequence[str] | None
    run_plain: RunPlain


def inspect(context: Context, evidence: Evidence) -> Evidence:
    steps = context.request.options.steps
    if steps & {Step.PROOFS, Step.CHECKLIST} and any("proof" in r.records for r in context.baseline.results.values()):
        from verifygate.languages.python.rules.proving import with_proofs

        evidence = with_proofs(
            evidence, context.request.change, context.baseline, context.changed_tests, context.run_plain
        )
    if steps & {Step.LEDGER, Step.CHECKLIST}:
        from verifygate.languages.python.rules.gathering import gather

        evidence = combine(evidence, gather(context, evidence))
    return evidence
