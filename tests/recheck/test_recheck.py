"""`show --json` and `recheck`, with real git and pytest."""

import json

import pytest
from shop import SHIPPING, START, WEAK, WEAK_TESTS, jobs

EDGE = """
    from shop.shipping import shipping

    def test_should_be_free_when_at_the_threshold():
        assert shipping(100) == 0
"""
TAX = {"src/shop/tax.py": "def tax(total):\n    return total * 2\n"}
TAX_TEST = "from shop.tax import tax\n\ndef test_should_double_when_taxed():\n    assert tax(3) {}\n"


def todo(repo):
    return json.loads(repo.run("show", "--json").stdout)["todo"]


def recheck(repo, *args, **how):
    run = repo.run("recheck", "--json", *args, **how)
    return run.exit, json.loads(run.stdout)


def test_should_settle_a_gap_with_only_the_edited_tests_and_leave_the_verdict_when_a_test_is_added(repo, tmp_path):
    report = repo.change(START, WEAK).check().report
    (gap,) = todo(repo)
    assert set(gap["ids"]) == {mutant["id"] for mutant in report["mutants"] if mutant["status"] == "survived"}
    assert (gap["path"], gap["line"], len(gap["tests"]), "`100`" in gap["action"]) == (
        "src/shop/shipping.py",
        2,
        2,
        True,
    )
    assert recheck(repo)[1]["notes"] == ["No test has been edited since the check."]

    repo.write({"tests/test_edge.py": EDGE, "todo.json": "{}"})
    status, said = recheck(repo, env={"VERIFYGATE_TRACE": str(tmp_path / "trace")})

    assert (status, said["settled"], said["todo"]) == (0, [gap["id"]], [])
    assert {line.split("\t")[5] for line in (tmp_path / "trace").read_text().splitlines()} == {"1"}
    assert json.loads(repo.run("show", "--json").stdout)["stale"]
    assert (todo(repo), repo.check().exit, todo(repo)) == ([gap], 0, [])


def test_should_say_what_is_left_when_a_new_test_reaches_code_and_checks_too_little(repo):
    repo.change(START, {**WEAK, **TAX}).check()
    tax = next(one for one in todo(repo) if one["path"].endswith("tax.py"))

    repo.write({"tests/test_tax.py": TAX_TEST.format("> 0")})
    status, said = recheck(repo, tax["id"])
    assert (status, [(one["rule"], one["path"]) for one in said["todo"]]) == (1, [("surviving-mutant", tax["path"])])

    repo.write({"tests/test_tax.py": TAX_TEST.format("== 6")})
    assert (repo.run("recheck", said["todo"][0]["id"].upper()).exit, repo.run("recheck").exit) == (0, 1)


def test_should_not_settle_when_a_new_test_fails(repo):
    repo.change(START, WEAK).check()
    repo.write({"tests/test_edge.py": EDGE + "\n    def test_wrong():\n        assert shipping(1) == 6\n"})

    status, said = recheck(repo)

    assert (status, [one["rule"] for one in said["todo"]]) == (1, ["test-fails"])


@pytest.mark.parametrize(
    "edit", [{"src/shop/shipping.py": SHIPPING.replace("5", "6")}, TAX, {"rates.csv": "2"}, {"rates.csv": None}]
)
def test_should_run_nothing_when_source_has_changed(repo, tmp_path, edit):
    repo.change({**START, "rates.csv": "1"}, WEAK).check()
    repo.write({"tests/test_edge.py": EDGE, **edit})

    status, said = recheck(repo, env={"VERIFYGATE_TRACE": str(tmp_path / "trace")})

    assert (status, said["source_changed"], jobs(tmp_path / "trace")) == (1, list(edit), [])


def test_should_run_every_test_with_the_checks_arguments_when_a_fixture_is_edited(repo):
    tests = WEAK_TESTS.replace("large():", "large(large):").replace("500", "large")
    tests += "\n    def test_broken():\n        assert False\n"
    fixture = "import pytest\n\n@pytest.fixture\ndef large():\n    return {}\n"
    repo.change(START, {**WEAK, "tests/test_shipping.py": tests, "tests/conftest.py": fixture.format(500)})
    assert repo.check("--", "-k", "not broken").exit == 1

    assert repo.write({"tests/conftest.py": fixture.format(100)}).run("recheck", cwd="src").exit == 0


def test_should_settle_when_a_gap_is_waived(repo):
    repo.change(START, WEAK).check()
    repo.run("waive", todo(repo)[0]["id"], "--as", "wont-test", "--reason", "The threshold moves with each campaign.")
    assert repo.run("recheck").exit == 0


def test_should_judge_the_item_afresh_when_more_than_a_gap_blocks(repo):
    base = {**START, **WEAK, "src/shop/shipping.py": SHIPPING.replace(">=", ">")}
    repo.change(base, {"src/shop/shipping.py": SHIPPING}, "Fix the threshold").check()
    assert "no-red" in [one["rule"] for one in todo(repo)]

    assert repo.write({"tests/test_edge.py": EDGE.replace("100", "200")}).run("recheck").exit == 1
    assert repo.write({"tests/test_edge.py": EDGE}).run("recheck").exit == 0


def test_should_list_what_is_missing_when_the_run_was_inconclusive(repo):
    assert repo.change(START, WEAK).check("--budget", "0").exit == 3

    assert {(one["id"], one["rule"]) for one in todo(repo)} == {(i, "evidence-missing") for i in ("ledger", "mutation")}
    assert "budget" in repo.run("show", "mutation").stdout
    assert repo.run("recheck").exit == 1


def test_should_name_the_remedy_when_there_is_nothing_to_recheck_from(repo):
    repo.change(START, WEAK)
    runs = [repo.run("recheck")]
    repo.check()
    runs.append(repo.run("recheck", "m-0"))
    repo.run("audit", "src/shop/shipping.py")
    runs.append(repo.run("recheck"))

    assert [(run.exit, "`verifygate " in run.stderr) for run in runs] == [(2, True)] * 3


def test_should_not_settle_when_the_new_files_name_clashes_with_anothers(repo):
    repo.change(START, WEAK).check()
    assert repo.write({"tests/unit/test_shipping.py": EDGE}).run("recheck").exit == 1


def test_should_run_every_test_when_only_a_loose_file_that_one_reads_was_edited(repo):
    reads = EDGE.replace("100", 'int(open("case.txt").read())')
    repo.change(START, {**WEAK, "tests/test_edge.py": reads}).write({"case.txt": "500"}).check()
    assert repo.write({"case.txt": "100"}).run("recheck").exit == 0


def test_should_judge_gaps_and_a_weakened_test_each_its_own_way_when_both_block(repo):
    repo.change(START, {**WEAK, "tests/test_start.py": "def test_should_import():\n    pass\n"}).check()

    status, said = recheck(repo.write({"tests/test_edge.py": EDGE}))

    assert (status, [one["rule"] for one in said["todo"]], len(said["settled"])) == (1, ["test-weakened"], 1)
    assert repo.write(START).run("recheck").exit == 0


def project(name, needs=""):
    settings = f'[project]\nname = "{name}"\nversion = "1"\ndependencies = [{needs}]\n'
    paths = '[tool.pytest.ini_options]\npythonpath = ["src", "../a/src"]\n'
    return {f"{name}/pyproject.toml": settings + paths, f"{name}/tests/test_{name}.py": "def test_it():\n    assert 1"}


def test_should_use_a_dependent_projects_new_test_and_not_fail_fast_when_it_alone_closes_the_gap(repo):
    base = {**project("a"), **project("b", '"a"'), "a/src/shop/__init__.py": ""}
    assert repo.change(base, {f"a/{path}": text for path, text in WEAK.items()}).check().exit == 1

    repo.write({"b/tests/test_edge.py": EDGE})

    assert (repo.run("recheck").exit, repo.check("--fail-fast").exit) == (0, 0)
