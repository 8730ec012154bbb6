import json
import re
from pathlib import Path

import pytest
from shop import ENGINE, MUTATION, START, WEAK, assert_only_the_boundary_survives, survivors, verdicts
from support import Repo

from verifygate.cli.group import cli

STOCK = """
    LIMIT = 10

    class Shelf:
        def take(self, stock, count):
            if count > stock:
                raise ValueError("not enough in stock")
            return stock - count

    def _label(count):
        return "item" if count == 1 else "items"

    def evens(numbers):
        try:
            return [n for n in numbers if n % 2 == 0]
        except TypeError:
            return []
"""
STOCK_TESTS = """
    from shop.stock import LIMIT, Shelf, _label, evens

    def test_should_reduce_the_stock():
        assert (Shelf().take(5, 2), _label(1), evens([2]), LIMIT) == (3, "item", [2], 10)

    def test_should_be_hidden_by_its_namesake():
        assert False

    def test_should_be_hidden_by_its_namesake():
        assert evens([]) == []
"""


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("judged") / "shop").change(START, WEAK)
    repo.write({"src/shop/stock.py": STOCK, "tests/test_stock.py": STOCK_TESTS, "docs/conf.py": "project = 'shop'\n"})
    repo.write({"src/shop/ab_test.py": "def variant():\n    return 7\n"})
    before = repo.git("status", "--porcelain")
    run = repo.check(*ENGINE, "--markdown", repo.root.parent / "report.md", cwd="tests")
    assert repo.git("status", "--porcelain") == before
    return repo, run


def test_should_give_each_arm_error_and_symbol_a_row_when_code_is_added(judged):
    rows = {row["label"]: row["status"] for row in judged[1].report["ledger"] if row["path"].endswith("stock.py")}
    assert rows == {
        "LIMIT": "tested",
        "class Shelf": "tested",
        "def Shelf.take": "tested",
        "if count > stock: true": "missing",
        "if count > stock: false": "tested",
        "raise ValueError": "missing",
        "if count == 1: true": "tested",
        "if count == 1: false": "missing",
        "def evens": "tested",
        "if n % 2 == 0: an item is kept": "tested",
        "if n % 2 == 0: an item is dropped": "missing",
        "except TypeError": "missing",
    }


def test_should_block_and_show_the_survivor_when_a_boundary_is_untested(judged):
    run = judged[1]
    assert (run.exit, run.report["verdict"], run.item("mutation")) == (1, "fail", "fail")
    assert "src/shop/shipping.py:2  if total >= 100:  ->  if total > 100:  (never different)" in run.stdout


def test_should_say_what_it_passed_over_when_a_file_is_not_judged_or_a_test_not_collected(judged):
    run = judged[1]
    assert [u["reason"] for u in run.report["unmutated"] if u["path"] == "docs/conf.py"] == ["documentation"]
    assert "does not collect the new test test_should_be_hidden_by_its_namesake (tests/test_stock.py:6)" in run.stdout
    assert run.statuses("return 7") == {"no-coverage"}


def test_should_reproduce_a_survivor_with_plain_pytest_when_asked(judged):
    repo, run = judged
    name = next(m["id"] for m in run.report["mutants"] if m["mutated"].strip() == "if total > 100:")
    assert f"verifygate show {name} --run" in repo.run("show", name).stdout
    assert "The mutant survives." in repo.run("show", name, "--run").stdout
    assert repo.run("show", "m-00000000").exit == 2


def test_should_keep_a_waiver_when_lines_move_and_lapse_it_when_the_code_changes(repo):
    first = repo.change(START, WEAK).check(*MUTATION)
    names = [m["id"] for m in first.report["mutants"] if m["status"] == "survived"]
    assert repo.run("waive", *names, "--as", "equivalent", "--reason", 'No order costs "100"').exit == 0
    source = repo.root / "src/shop/shipping.py"
    source.write_text("# Rates.\n\n" + source.read_text())
    for waiver in (repo.root / "ledgers/waivers").iterdir():
        waiver.write_bytes(b"\xef\xbb\xbf" + waiver.read_bytes().replace(b"\n", b"\r\n\r\n"))
    moved = repo.check(*MUTATION)
    assert (moved.exit, moved.item("mutation"), moved.statuses()) == (0, "waived", {"killed", "equivalent"})
    source.write_text(source.read_text().replace("return 5", "return 2 + 3"))
    assert repo.check(*MUTATION).item("mutation") == "waived"
    source.write_text(source.read_text().replace("total >= 100", "abs(total) >= 100"))
    edited = repo.check(*MUTATION)
    assert (edited.exit, len(edited.found("waiver-lapsed"))) == (1, 2)


def test_should_credit_no_failing_test_when_the_suite_is_red(repo):
    broken = "from shop.shipping import shipping\n\ndef test_should_cost_seven():\n    assert shipping(1) == 7\n"
    run = repo.change(START, {**WEAK, "tests/test_broken.py": broken}).check(*MUTATION)
    assert (run.exit, run.item("suite"), run.report["suite"]["failed"]) == (1, "fail", 1)
    assert "assert 5 == 7" in run.stdout
    assert_only_the_boundary_survives(run)


def test_should_write_only_json_to_standard_output_when_asked_for_a_dash(repo):
    run = repo.change(START, {"README.md": "A shop.\n"}).run("check", "base", "--json", "-")
    assert (run.exit, json.loads(run.stdout)["mutants"]) == (0, [])


def test_should_give_the_same_verdicts_when_every_run_is_a_fresh_process(repo):
    repo.change(START, WEAK)
    assert verdicts(repo.check(*MUTATION, "--isolation", "spawn")) == verdicts(repo.check(*MUTATION, "--workers", "1"))


@pytest.mark.parametrize(
    ("files", "args", "said"),
    [
        ({}, ["bsae"], "Did you mean base?"),
        ({"tests/test_start.py": None, "tests/test_shipping.py": None}, ["base"], "pytest found no tests"),
        ({"tests/test_more.py": "import not_installed\n"}, ["base"], "no module named not_installed"),
        ({"tests/conftest.py": "raise RuntimeError('no database')\n"}, ["base"], "no database"),
        ({}, ["base", "--python", "/nowhere/python"], "/nowhere/python is no interpreter"),
        ({}, ["base", "--only", "mutants"], "is not a list of"),
        ({"ledgers/waivers/x.toml": "version = 9\n"}, ["base"], "Upgrade verifygate"),
    ],
)
def test_should_name_the_cause_and_exit_2_when_the_set_up_is_wrong(repo, files, args, said):
    run = repo.change(START, WEAK).write(files).run("check", *args)
    assert run.exit == 2
    assert said in run.stderr


def test_should_exit_2_when_there_is_no_repository(repo):
    run = repo.run("check", cwd="..")
    assert run.exit == 2
    assert "not in a git repository" in run.stderr


def test_should_block_when_a_changed_source_does_not_parse(repo):
    run = repo.change(START, {"src/shop/draft.py": "def draft(:\n"}).check(*MUTATION)
    assert run.exit == 1
    assert "src/shop/draft.py:1" in run.stdout


def test_should_import_nothing_heavy_when_asked_for_help(repo):
    imported = repo.run("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    names = {line.rpartition("|")[2].strip().partition(".")[0] for line in imported.splitlines()}
    assert "click" in names
    assert not names & {"rich", "msgspec", "unidiff", "pytest", "griffe", "hypothesis"}


def test_should_find_the_weak_test_and_the_false_one_when_the_demo_runs(repo):
    examples = Path(__file__).parents[2] / "examples/shop"
    sides = [
        {str(file.relative_to(side)): file.read_bytes() for file in side.rglob("*.py")}
        for side in (examples / "base", examples / "change")
    ]
    run = repo.change(*sides, "Fix free shipping at exactly 100").check()
    assert "if total > 100:" in survivors(run)
    assert ["never_be_negative" in finding["subject"] for finding in run.found("green-on-parent")] == [True]


def test_should_list_every_command_with_check_first_when_asked_for_help(repo):
    listed = re.findall(r"(?m)^  ([a-z]+)  ", repo.run("--help").stdout)
    assert (listed[0], sorted(listed)) == ("check", cli.list_commands(None))
