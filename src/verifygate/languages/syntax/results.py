"""From what a tool reported to the engine's result. A tool cannot leave out one test, so that is done here."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from verifygate.engine.runner import CaseResult, Ending, Mutation, RunRequest, RunResult, Seconds
from verifygate.languages.syntax.tool_run import ToolCase, ToolRun
from verifygate.model.evidence import Failure, Outcome

_PORT_TAKEN = re.compile(r"EADDRINUSE|[Aa]ddress already in use")


def as_result(request: RunRequest, ran: ToolRun, late: bool, passing: Sequence[ToolCase], folder: str) -> RunResult:
    """`passing` are the tests that pass in the plain run, and `folder` is the project's."""
    if ran.broken and isinstance(request.edit, Mutation):
        return RunResult(ending=Ending.NOT_BUILT, explanation=ran.broken[0].message)
    asked = [name for name in ran.by_id if name not in request.skip] if request.tests is None else request.tests
    failed, counts = set(ran.having(Outcome.FAILED)), Counter(case.id for case in ran.cases)
    holders = set() if request.explain else _holders(failed & {*asked, *request.skip})
    cases = (ran.by_id[name] for name in asked if name in ran.by_id and name not in holders)
    results = tuple(
        CaseResult(case.id, case.outcome, output=case.output * (case.id in failed), namesakes=counts[case.id] - 1)
        for case in cases
    )
    places = ((one.places[0] if one.places else None, one.message) for one in (*ran.broken, *ran.crashes))
    home = folder or "."
    errors = tuple(Failure(p.path, p.path, p.line, said) if p else Failure(home, home, 1, said) for p, said in places)
    result = RunResult(results, errors, loading=Seconds(ran.seconds, ran.seconds))
    wanted = request.tests or [case.id for case in passing if case.id not in request.skip]
    if ran.fault or (failed and not result.failure and not all(name in ran.by_id for name in wanted)):
        why = ran.fault[-300:] or f"{min(failed)} ended the run before the tests that were wanted"
        return replace(result, ending=Ending.FAULT, explanation=why)
    if ran.timed_out:
        ending = Ending.OUT_OF_TIME if late else Ending.OUT_OF_CPU
        return replace(result, ending=ending, explanation="it did not end")
    return replace(result, contended=any(map(_PORT_TAKEN.search, ran.outputs)))


def _holders(failed: Collection[str]) -> set[str]:
    """A test that holds cases fails with them, which says nothing more."""
    return {name[: found.start()] for name in failed for found in re.finditer(" > ", name)}
