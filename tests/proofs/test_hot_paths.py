"""verifygate's own hot paths, held to their bounds and to the counters in `baselines/`."""

from verifygate import proofs
from verifygate.checklist.risk import ranked
from verifygate.languages.python.rules.pairing import pair_tests
from verifygate.languages.python.source.codebase import Codebase
from verifygate.ledger.apply_waivers import apply_waivers
from verifygate.ledger.claims import Claim, claim_rows
from verifygate.ledger.waivers import Waiver, WaiverKind
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Mutant, MutantStatus, Row, RowKind
from verifygate.model.ids import IdMaker


def evidence(n):
    rows = [Row(f"r-{i}", "a.py", i, f"f{i}", RowKind.BRANCH, "if", "", "d", mutants=(f"m-{i}",)) for i in range(n)]
    mutants = [Mutant(f"m-{i}", "a.py", i, i, "", "a", "b", f"f{i}", "d", MutantStatus.SURVIVED) for i in range(n)]
    return Evidence(rows=tuple(rows), mutants=tuple(mutants))


def test_should_apply_waivers_in_linear_work_when_half_the_rows_have_one():
    def waived(n):
        return evidence(n), [Waiver(f"r-{i}", WaiverKind.WONT_TEST, "why", "d") for i in range(0, n, 2)]

    proofs.complexity(lambda pair: apply_waivers(*pair), inputs=waived, bound="n", n=16)


def test_should_make_ids_in_linear_work_when_all_are_twins():
    proofs.complexity(lambda names: list(map(IdMaker("m"), names)), inputs=lambda n: ["same"] * n, bound="n")


def test_should_cost_no_more_than_a_sort_when_ordering_rows_by_risk():
    proofs.complexity(ranked, inputs=evidence, bound="n log n", n=16)


def test_should_match_claims_in_linear_work_when_the_suite_grows():
    claims = [Claim("spec.md", 1, "", "It adds", "1.1", ("test_adds",))]

    proofs.complexity(
        lambda tests: claim_rows(claims, tests, lambda dim: []),
        inputs=lambda n: [f"t.py::test_{i:04}" for i in range(n)],
        bound="n",
    )


def test_should_pair_tests_in_linear_work_when_all_are_renamed():
    def renamed(n):
        old, new = ("".join(f"def test_{name}{i}():\n assert f({i})\n" for i in range(n)).encode() for name in "ab")
        sides = (Codebase(["test_a.py"], {"test_a.py": text}.get) for text in (old, new))
        return *sides, [FileChange("test_a.py", "test_a.py", old, new)], ()

    proofs.complexity(lambda arguments: pair_tests(*arguments), inputs=renamed, bound="n", n=8)
