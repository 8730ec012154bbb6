"""The proofs that the suite made, measured again without instrumentation and beside the parent."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from verifygate.engine.runner import Parent
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.runner.results import PytestResult
from verifygate.ledger import loosening, pins
from verifygate.model.change import Change
from verifygate.model.evidence import Evidence, Failure, Outcome
from verifygate.model.proof import Proof
from verifygate.proofs import baselines


def proofs_in(result: PytestResult) -> list[Proof]:
    """A failure that its test expected, as with `pytest.raises`, is that test's subject and no fault."""
    made = pins.proofs_of(result.id, result.records.get("proof", ()))
    return [proof for proof in made if proof.status != "fail" or result.failed]


def with_proofs(
    evidence: Evidence,
    change: Change,
    coverage: CoverageMap,
    changed_tests: Collection[str],
    run_plain: Callable[[Sequence[str], Parent | None], Mapping[str, PytestResult]],
) -> Evidence:
    results = {name: result for name, result in coverage.results.items() if proofs_in(result)}
    if not results:
        return evidence

    def is_counted(name: str) -> bool:
        return any(proof.measurements.get("counters") for proof in proofs_in(results[name]))

    # Inserted calls add to a count, and other workers to a time.
    again = [name for name, result in results.items() if result.failed or is_counted(name)]
    ran_the_change = (
        name for name, one in results.items() if one.reached.hits or one.reached.unseen or not one.observed
    )
    concerned = {*ran_the_change, *changed_tests}
    plain = run_plain(again, None) if again else {}
    suite = evidence.suite
    for name, result in plain.items():
        if result.failed != results[name].failed:
            case, others = coverage.baseline.cases[name], tuple(f for f in suite.failures if f.test != name)
            failures = (*others, Failure(name, case.defined_in, case.line, result.output)) if result.failed else others
            passed = suite.passed + (result.outcome is Outcome.PASSED) - (results[name].outcome is Outcome.PASSED)
            suite = replace(
                suite, passed=passed, failed=suite.failed + len(failures) - len(suite.failures), failures=failures
            )
    results.update(plain)
    counted = list(filter(is_counted, again))
    before = run_plain(counted, Parent.WITH_NEW_TESTS) if counted else {}
    on_parent = [
        proof for result in before.values() for proof in pins.proofs_of(result.id, result.records.get("proof", ()))
    ]
    # A pin that the change removed still judges it; one that it raised is `gate-loosened`.
    pinned = [*loosening.pins_in(change.files)[0], *baselines.read_all(change.root)]
    today = [replace(p, concerned=name in concerned) for name, result in results.items() for p in proofs_in(result)]
    return replace(evidence, suite=suite, proofs=(*evidence.proofs, *pins.judged(today, on_parent, pinned)))
