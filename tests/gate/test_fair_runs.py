"""Old debt, dodges, waiving and the backtest, with real git and real pytest."""

import json

from samples import FEE, START, fee_change

READERS = """
    import inspect, subprocess, traceback
    from pathlib import Path
    import pytest
    import fees

    TEXT = Path(fees.__file__).read_text()

    @pytest.fixture(scope="module")
    def text():
        return inspect.getsource(fees.fee)

    def test_holds_text_from_import():
        assert ">= 100" in TEXT

    def test_asks_a_fixture(text):
        assert ">= 100" in text

    def test_asks_the_same_fixture(text):
        assert "return 5" in text

    def test_reads_bytecode():
        assert 100 in fees.fee.__code__.co_consts

    def test_greps():
        subprocess.run(["grep", "-q", ">= 100", fees.__file__], check=True)

    def test_runs_and_prints_a_traceback():
        assert (fees.fee(500), fees.fee.__code__.co_name) == (0, "fee")
        try:
            fees.fee(None)
        except TypeError:
            assert "TypeError" in traceback.format_exc()
"""


def test_should_credit_no_test_that_reads_the_source_however_it_does_so(repo):
    repo.change(
        {**START, "fees.py": FEE.replace(">=", ">")}, {"fees.py": FEE, "tests/test_fees.py": READERS}, "Fix fee"
    )

    run = repo.check()

    readers = {finding["subject"].partition("::test_")[2] for finding in run.found("reads-source")}
    assert readers == {"holds_text_from_import", "asks_a_fixture", "asks_the_same_fixture", "reads_bytecode", "greps"}
    assert {m["killed_by"] for m in run.report["mutants"]} == {
        None,
        "tests/test_fees.py::test_runs_and_prints_a_traceback",
    }
    assert (run.exit, run.item("red-green")) == (1, "fail")


def test_should_credit_a_test_when_it_reads_a_script_in_order_to_run_it(repo):
    test = """
        def test_should_waive_the_fee_from_a_hundred():
            names = {}
            exec(open("fees.py").read(), names)
            assert [names["fee"](total) for total in (99, 100)] == [5, 0]
    """

    run = repo.change(START, {"fees.py": FEE, "tests/test_fees.py": test}).check()

    assert (run.exit, run.statuses()) == (0, {"killed"})


def test_should_pass_beside_old_debt_when_a_gap_is_waived_whole_or_by_path_and_rule(repo):
    old = {"tests/test_old.py": "def test_should_find_the_catalogue():\n    assert open('catalogue.txt')\n"}
    repo.change({**START, **old}, {**fee_change(500), "tax.py": "def tax(total):\n    return total // 5\n"})
    gap = next(word for word in repo.check().output.replace(",", " ").split("fees.py:")[1].split() if word[:2] == "g-")
    why = ("--as", "wont-test", "--reason", "Priced by the carrier")

    refused = repo.run("waive", gap, "--as", "wont-test", "--reason", "x")
    unknown = repo.run("waive", "--path", "tax.py", "--rule", "flaky", *why)
    shown = repo.run("show", gap)
    repo.run("waive", gap, *why)
    repo.run("waive", "--path", "../tax.py", "--rule", "missing-test", *why, cwd="tests")
    run = repo.check()

    assert (refused.exit, unknown.exit) == (2, 2)
    assert ("is no reason" in refused.output, "Open there: missing-test." in unknown.output) == (True, True)
    assert "Add a case in which `total >= 100` is false." in shown.output
    assert (run.exit, run.report["done"]) == (0, False)
    assert run.report["suite"]["already_failing"] == ["tests/test_old.py::test_should_find_the_catalogue"]
    assert "waivers" in run.stdout.partition("\n")[0]


def test_should_judge_past_changes_in_a_clone_go_past_a_broken_one_and_resume(repo):
    repo.change(START, fee_change(99, 100), "Add a fee")
    repo.git("checkout", "-q", "base")
    repo.git("merge", "-q", "--no-ff", "change", "-m", "Merge pull request #1\n\nCharge a fee")
    repo.commit({"verifygate.toml": "colour = 1"}, "Break the settings")
    repo.commit({"verifygate.toml": None, "fees.py": FEE + "def tax(total):\n    return total // 5\n"}, "Add a tax")
    repo.write({"fees.py": "unsaved = (", "notes.txt": "mine"})
    state = [repo.git("status", "--porcelain"), repo.git("reflog"), (repo.root / ".git/index").read_bytes()]

    first, again = (repo.run("backtest", "-n", 9, "--json", "-") for _ in range(2))

    changes = json.loads(first.stdout)["changes"]
    assert [(one["subject"], one["verdict"], one["blocking"]) for one in changes] == [
        ("Add a tax", "fail", ["ledger", "mutation"]),
        ("Break the settings", "inconclusive", []),
        ("Charge a fee", "pass", []),
    ]
    assert (first.exit, "Unknown setting `colour`" in changes[1]["error"]) == (0, True)
    assert json.loads(again.stdout)["changes"][::2] == changes[::2]
    assert [repo.git("status", "--porcelain"), repo.git("reflog"), (repo.root / ".git/index").read_bytes()] == state
