"""A mutant must act wherever its code runs, and a survivor must have faced every test that could see it."""

import pytest
from shop import MUTATION, SHIPPING, START, WEAK, assert_only_the_boundary_survives, jobs, survivors, verdicts
from support import Repo

CODE = """
    import functools

    RATE = 20
    _open = []

    def scaled(factor):
        def scale(value):
            return value * factor
        return scale

    double = scaled(2)

    def tax(amount, percent=RATE, floor=3):
        return amount * percent

    @functools.cache
    def base_rate():
        return 7

    def padded(text, *, width=37):
        return text.ljust(width)

    def only_inspected(size=41):
        pass

    def in_a_fixture():
        return 11

    def in_collection():
        return 13

    def in_a_subprocess():
        return 17

    def in_a_fork():
        return 19

    def after_a_reload():
        return 23

    def visit(name):
        _open.append(name)
        _open.clear()

    def documented():
        '''
        >>> documented()
        29
        '''
        return 29

    def halvings(count):
        while count > 1:
            count //= 2
        return count
"""
TESTS = """
    import importlib
    import multiprocessing
    import subprocess
    import sys
    import time
    import pytest
    from shop import code

    @pytest.fixture(scope="session")
    def shared():
        return code.in_a_fixture()

    def test_should_only_fill_caches(shared):
        code.base_rate()
        code.visit("a")
        time.sleep(0.15)  # or the suite is so quick that every survivor simply faces all of it

    def test_should_read_the_cache():
        assert code.base_rate() == 7

    def test_should_use_and_show_defaults():
        assert code.padded("a") == "a" + " " * 36

    def test_should_show_a_default():
        assert str(__import__("inspect").signature(code.only_inspected)) == "(size=41)"

    def test_should_read_the_fixture(shared):
        assert shared == 11

    def test_should_find_nothing_left_open():
        assert code._open == []

    def test_should_use_what_import_built():
        assert (code.double(4), code.tax(1), code.halvings(8)) == (8, 20, 1)

    @pytest.mark.parametrize("value", [code.in_collection()], ids=["collected"])
    def test_should_check_a_collected_value(value):
        assert value == 13

    def test_should_ask_other_processes():
        program = "from shop.code import in_a_subprocess as f; print(f())"
        assert subprocess.check_output([sys.executable, "-I", "-c", program], env={}) == b"17\\n"

    def test_should_ask_a_fork():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(code.in_a_fork) == 19

    def test_should_run_a_script():
        assert subprocess.check_output([sys.executable, "src/shop/tool.py"]) == b"31\\n"

    def test_should_reload():
        assert importlib.reload(code).after_a_reload() == 23
"""


@pytest.fixture(scope="module")
def everywhere(tmp_path_factory):
    files = {"src/shop/code.py": CODE, "src/shop/tool.py": "print(31)\n", "tests/test_code.py": TESTS}
    repo = Repo(tmp_path_factory.mktemp("reach") / "shop")
    return repo.change({**START, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}, files).check(*MUTATION)


def test_should_kill_a_mutant_wherever_its_code_runs(everywhere):
    lines = ["RATE = 20", "value * factor", "scaled(2)", "_open.clear()", "print(31)", "width=37", "size=41"]
    lines += [f"return {number}" for number in (7, 11, 13, 17, 19, 23, 29)]
    assert {line: everywhere.statuses(line) for line in lines} == {line: {"killed"} for line in lines}


def test_should_report_only_true_survivors_and_end_a_mutant_that_spins(everywhere):
    assert survivors(everywhere) == [
        "_open.append(None)",
        "count /= 2",
        "def tax(amount, percent=RATE, floor=4):",
        "pass",
    ]
    assert "timeout" in everywhere.statuses("count //= 2")
    assert not everywhere.statuses() & {"error", "not-run"}


def test_should_import_anew_for_each_mutant_when_a_thread_runs_at_the_fork(repo, tmp_path):
    tests = """
        import queue, threading
        from shop.shipping import shipping

        ASKED, ANSWERED = queue.Queue(), queue.Queue()

        def serve():
            while True:
                ANSWERED.put(shipping(ASKED.get()))

        threading.Thread(target=serve, daemon=True).start()

        def test_should_quote_through_the_thread():
            ASKED.put(1), ASKED.put(500)
            assert [ANSWERED.get(timeout=5), ANSWERED.get(timeout=5)] == [5, 0]
    """
    repo.change(START, {**WEAK, "tests/test_shipping.py": tests})
    assert_only_the_boundary_survives(repo.check(*MUTATION, env={"VERIFYGATE_TRACE": str(tmp_path / "trace")}))
    assert {route for route, kind in jobs(tmp_path / "trace") if kind != "baseline"} == {"cold"}


def test_should_keep_workers_apart_when_tests_share_a_port_a_folder_and_a_base_temp(repo, tmp_path):
    import socket

    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    tests = f"""
        import os, socket, time
        from shop.shipping import shipping

        def test_should_quote_while_holding_things(tmp_path):
            os.mkdir("logs/lock")
            with socket.socket() as server:
                server.bind(("127.0.0.1", {port}))
                time.sleep(0.1)
            assert tmp_path.exists() and (shipping(1), shipping(500)) == (5, 0)
            os.rmdir("logs/lock")
    """
    ini = f"[pytest]\naddopts = --basetemp={tmp_path}/kept\n"
    repo.change({**START, "pytest.ini": ini}, {**WEAK, "tests/test_shipping.py": tests})
    (repo.root / "logs").mkdir()
    run = repo.check(*MUTATION, "--workers", "3")
    assert_only_the_boundary_survives(run)
    assert not run.found("flaky")
    assert not (tmp_path / "kept").exists()


def test_should_name_and_never_credit_a_test_when_it_fails_by_chance(repo):
    flake = """
        import os
        from shop.shipping import shipping

        def test_should_usually_work():
            shipping(100)
            with open(os.environ["SCRATCH"] + "/runs", "a") as runs:
                runs.write("x")
                assert runs.tell() % 3
    """
    run = repo.change(START, {**WEAK, "tests/test_a_flake.py": flake}).check("--only", "ledger,mutation,order")
    assert [finding["subject"] for finding in run.found("flaky")] == ["tests/test_a_flake.py::test_should_usually_work"]
    assert_only_the_boundary_survives(run)


def test_should_tame_the_projects_plugins_when_its_settings_use_them(repo):
    tests = """
        import unittest
        import pytest
        from hypothesis import given, settings, strategies
        from shop.shipping import shipping

        @pytest.mark.asyncio
        async def test_should_be_free_when_the_order_is_large():
            assert shipping(500) == 0

        @settings(max_examples=5, deadline=None)
        @given(strategies.integers(200, 300))
        def test_should_never_be_negative(total):
            assert shipping(total) is not False

        class TestSmallOrders(unittest.TestCase):
            def test_should_cost_five(self):
                for total in (1, 2):
                    with self.subTest(total):
                        self.assertEqual(shipping(total), 5)
    """
    ini = "[pytest]\naddopts = -x -n 2 --cov=shop --cov-fail-under=100 -p no:django -p no:benchmark\n"
    ini += "filterwarnings = error\nasyncio_default_fixture_loop_scope = function\n"
    repo.change({**START, "pytest.ini": ini}, {**WEAK, "tests/test_shipping.py": tests})
    del repo.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    assert_only_the_boundary_survives(repo.check(*MUTATION))


def test_should_judge_a_django_project_when_its_tests_use_a_database(repo):
    settings = """
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "TEST": {"NAME": "test.sqlite3"}}}
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
    """
    models = "from django.db import models\n\nclass Order(models.Model):\n    total = models.IntegerField()\n"
    tests = """
        import pytest
        from shop.models import Order
        from shop.shipping import shipping

        @pytest.mark.django_db
        def test_should_price_stored_orders():
            Order.objects.bulk_create([Order(total=1), Order(total=500)])
            assert [shipping(order.total) for order in Order.objects.all()] == [5, 0]
    """
    ini = "[pytest]\naddopts = -p pytest_django.plugin\nDJANGO_SETTINGS_MODULE = shop.settings\n"
    base = {**START, "pytest.ini": ini, "src/shop/settings.py": settings, "src/shop/models.py": models}
    repo.change(base, {"src/shop/shipping.py": SHIPPING, "tests/test_shipping.py": tests})
    assert_only_the_boundary_survives(repo.check(*MUTATION))


def test_should_give_the_same_verdict_each_time_when_a_mutant_leaves_a_test_to_chance(repo):
    code = "import random\n\ndef pick():\n    return " + " + ".join(["random.randint(0, 0)"] * 5) + "\n"
    tests = "from shop.dice import pick\n\ndef test_should_pick_zero():\n    assert pick() == 0\n"
    repo.change(START, {"src/shop/dice.py": code, "tests/test_dice.py": tests})
    first, second = (verdicts(repo.check(*MUTATION, "--no-cache", "--workers", count)) for count in "12")
    assert first == second


@pytest.mark.parametrize(
    ("made", "kept", "read"),
    [
        ("[]", "store.append(shipping(100))", "store == [0]"),
        ("Path(folder, 'fee')", "store.write_text(str(shipping(100)))", "store.read_text() == '0'"),
    ],
    ids=["object", "file"],
)
def test_should_kill_through_a_shared_fixture_when_its_teardown_wipes_what_a_test_put_there(repo, made, kept, read):
    tests = f"""
        import tempfile
        from pathlib import Path
        import pytest
        from shop.shipping import shipping

        @pytest.fixture(scope="module")
        def store():
            with tempfile.TemporaryDirectory() as folder:
                yield (store := {made})
            if isinstance(store, list):
                store.clear()

        def test_should_keep_the_fee(store):
            {kept}

        def test_should_have_kept_no_fee(store):
            assert {read}
    """
    run = repo.change(START, {**WEAK, "tests/test_z_store.py": tests}).check(*MUTATION)
    assert run.statuses() == {"killed"}, run.output
