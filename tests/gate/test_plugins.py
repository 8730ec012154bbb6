"""Plugins change what a result is. Each here is a few lines that do what a public one does."""

from pathlib import Path

import iniconfig
import pytest
from shop import ENGINE, MUTATION, SHIPPING, START, WEAK, assert_only_the_boundary_survives, jobs

BUG = {**START, "src/shop/shipping.py": SHIPPING.replace(">=", ">")}
FIXED = {"src/shop/shipping.py": SHIPPING}
RED_GREEN = ("--only", "red-green", "--fix")
FORKED = """
    import os, pickle
    from _pytest.runner import runtestprotocol

    def pytest_runtest_protocol(item):
        read, write = os.pipe()
        if not (child := os.fork()):
            os.write(write, pickle.dumps([report._to_json() for report in runtestprotocol(item, log=False)]))
            os._exit(0)
        os.close(write)
        for data in pickle.load(os.fdopen(read, "rb")):
            item.ihook.pytest_runtest_logreport(report=item.config.hook.pytest_report_from_serializable(
                config=item.config, data={**data, "$report_type": "TestReport"}))
        os.waitpid(child, 0)
        return True
"""


def test_should_tell_a_missing_name_from_a_red_when_tests_run_in_children_under_changing_ids(repo):
    tests = """
        import uuid, pytest, shop.shipping

        @pytest.mark.parametrize("order", [uuid.uuid4().hex])
        def test_free(order):
            assert shop.shipping.shipping(100) == 0

        def test_named():
            assert shop.shipping.FLAT == 5
    """
    head = {"src/shop/shipping.py": f"{SHIPPING}\n    FLAT = 5\n", "tests/test_new.py": tests}
    run = repo.change({**BUG, "tests/conftest.py": FORKED}, head).check(*RED_GREEN)
    assert (run.parent("test_free"), run.parent("test_named")) == ({"failed"}, {"missing-symbol"}), run.output


def test_should_count_every_test_when_a_plugin_runs_them_in_a_loop_of_its_own(repo):
    plugin = """
        import pytest

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtestloop(session):
            session.config.option.collectonly = True
            yield
            session.config.option.collectonly, session.prepared = False, True
            for item in session.items:
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)

        def pytest_runtest_setup(item):
            assert item.session.prepared
    """
    run = repo.change({**START, "tests/conftest.py": plugin}, WEAK).check(*MUTATION)
    assert run.report["suite"]["passed"] == 3, run.output
    assert_only_the_boundary_survives(run)


def test_should_keep_imposed_orders_and_prerequisites_when_tests_are_picked_or_shuffled(repo):
    plugin = """
        import pytest
        RAN = set()

        def pytest_collection_modifyitems(items):
            items.sort(key=lambda item: [mark.args[0] for mark in item.iter_markers("place")])

        def pytest_runtest_setup(item):
            if any(mark.args[0] not in RAN for mark in item.iter_markers("needs")):
                pytest.skip("its prerequisite has not run")
            RAN.add(item.name)
    """
    tests = """
        import pytest
        from shop.shipping import shipping
        BASKET = []

        def test_empty():
            assert BASKET == []

        @pytest.mark.needs("test_empty")
        def test_free():
            assert shipping(100) == 0

        @pytest.mark.place(1)
        def test_fill():
            BASKET.append(1)

        @pytest.mark.place(2)
        def test_filled():
            assert BASKET == [1]
    """
    run = repo.change({**BUG, "tests/conftest.py": plugin}, {**FIXED, "tests/test_new.py": tests}).check(*ENGINE)
    assert (run.parent("test_free"), run.item("isolation")) == ({"failed"}, "pass"), run.output
    assert {m["status"] for m in run.report["mutants"] if "total > 100" in m["mutated"]} == {"killed"}


def test_should_replay_a_test_when_only_its_data_or_its_entry_in_a_list_changes(repo):
    plugin = """
        import pathlib, pytest

        def pytest_collection_modifyitems(items):
            for item in items:
                if item.name in pathlib.Path("known_bugs.txt").read_text().split():
                    item.add_marker(pytest.mark.xfail(strict=True))
    """
    tests = """
        import functools, json, pathlib
        from shop.shipping import shipping

        @functools.cache
        def expected():
            return json.loads(pathlib.Path("src/shop/quotes.json").read_text())

        def test_known():
            assert shipping(100) == 0

        def test_small():
            assert shipping(1) == expected()[0]

        def test_recorded():
            assert shipping(100) == expected()[1]
    """
    added = """
        from shop.rates import rate
        from shop.shipping import shipping

        def test_sample():
            assert shipping(rate("src/shop/samples/large.txt")) == 0

        def test_table():
            assert rate("src/shop/" + "table" + ".txt") == 7
    """
    base = {"conftest.py": plugin, "known_bugs.txt": "test_known\n", "src/shop/quotes.json": "[5, 5]"}
    base |= {"tests/test_quotes.py": tests, "src/shop/table.txt": "6"}
    base["src/shop/rates.py"] = "def rate(path):\n    return int(open(path).read())\n"
    head = {"known_bugs.txt": "\n", "src/shop/quotes.json": "[5, 0]", "src/shop/samples/large.txt": "500"}
    head |= {"tests/test_added.py": added, "src/shop/table.txt": "7"}
    run = repo.change({**BUG, **base}, {**FIXED, **head}).check(*RED_GREEN)
    parents = {name: run.parent(f"test_{name}") for name in ("known", "recorded", "sample", "table")}
    assert parents == {"known": {"failed"}, "recorded": {"failed"}, "sample": {"passed"}, "table": {"failed"}}


def test_should_run_a_test_when_it_skips_itself_without_rewritten_assertions(repo):
    tests = """
        import pytest

        def test_explained(pytestconfig):
            if pytestconfig.getoption("assertmode") != "rewrite":
                pytest.skip("needs rewriting")
    """
    run = repo.change(START, {"tests/test_new.py": tests}).check("--only", "ledger")
    assert (run.report["suite"]["passed"], run.report["suite"]["skipped"]) == (2, 0)


def test_should_judge_by_mutants_when_code_is_compiled_again_or_refuses_our_calls(repo):
    compilers = """
        import inspect

        def rebuilt(function):
            names = {}
            exec(inspect.getsource(function).partition("\\n")[2], names)
            return names[function.__name__]

        def native(function):
            assert not function.__code__.co_names, "cannot compile a global"
            return function
    """
    checked = """
        from shop.compilers import rebuilt

        @rebuilt
        def checked(total):
            if total is None:
                raise ValueError
            return total
    """
    doubled = "from shop.compilers import native\n\n@native\ndef doubled(total):\n    return total + total\n"
    tests = """
        from shop.checked import checked
        from shop.doubled import doubled

        def test_both():
            assert checked(doubled(3)) == 6
    """
    head = {"src/shop/checked.py": checked, "src/shop/doubled.py": doubled, "tests/test_new.py": tests}
    run = repo.change({**START, "src/shop/compilers.py": compilers}, head).check(*MUTATION)
    assert (run.statuses("return total"), run.statuses("raise")) == ({"killed"}, {"survived"}), run.output
    assert run.rows("function") == run.rows("branch", "false") == {"tested"}
    assert run.rows("error") == run.rows("branch", "true") == {"missing"}


@pytest.mark.parametrize(
    ("use", "is_warm"), [("found[1]", True), ("''.join(found[0])", False), ("[] + found[0]", False)]
)
def test_should_keep_mutants_warm_only_when_no_more_than_a_definitions_line_number_is_read(
    repo, tmp_path, use, is_warm
):
    locates = "import inspect\nfrom shop import shipping\n"
    locates += f"found = inspect.getsourcelines(shipping.shipping)\nassert {use}\n"
    base = {**START, "src/shop/shipping.py": "def shipping():\n    pass\n", "src/shop/__init__.py": locates}
    repo.change(base, WEAK)

    run = repo.check(*MUTATION, env={"VERIFYGATE_TRACE": str(tmp_path / "trace")})

    assert_only_the_boundary_survives(run)
    assert all(route == "warm" for route, _ in jobs(tmp_path / "trace")) == is_warm


def test_should_load_the_source_when_a_stale_extension_stands_beside_it(repo):
    repo.change({**START, ".gitignore": "*.so\n"}, WEAK).write({"src/shop/shipping.abi3.so": b"stale"})
    assert_only_the_boundary_survives(repo.check(*MUTATION))


def test_should_report_a_dependence_when_a_hook_sorts_the_tests_and_no_mark_asks_for_that(repo):
    plugin = "def pytest_collection_modifyitems(items):\n    items.sort(key=lambda item: item.name)\n"
    tests = """
        import pytest
        BASKET = []

        def test_a_fill():
            BASKET.append(1)

        @pytest.mark.timeout(30)
        def test_b_filled():
            assert BASKET
    """
    run = repo.change({**START, "tests/conftest.py": plugin}, {"tests/test_new.py": tests}).check("--only", "order")
    assert [one["subject"] for one in run.found("order-dependent")] == ["tests/test_new.py::test_b_filled"]


def test_should_see_the_tests_of_a_module_when_pytest_itself_imports_it(repo):
    library = {f"iniconfig/{file.name}": file.read_text() for file in Path(iniconfig.__file__).parent.glob("*.py")}
    library["iniconfig/__init__.py"] += "from .rates import shipping\n"
    test = "from iniconfig import shipping\n\ndef test_should_be_free_at_the_edge():\n    assert shipping(100) == 0\n"
    base = {**START, **library, "iniconfig/rates.py": SHIPPING.replace(">=", ">")}
    run = repo.change(base, {"iniconfig/rates.py": SHIPPING, "tests/test_rates.py": test}).check(*ENGINE, "--fix")
    assert (run.parent("at_the_edge"), run.item("ledger")) == ({"failed"}, "fail"), run.output
    assert [m["status"] for m in run.report["mutants"] if "total > 100" in m["mutated"]] == ["killed"]
    assert "pytest itself imports iniconfig/rates.py" in run.stdout
