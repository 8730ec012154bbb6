"""Monorepos, unittest, Django and git's settings, through the whole command."""

import subprocess
import sys
import venv

from layouts import member
from shop import ENGINE, MUTATION, SHIPPING, START, WEAK, assert_only_the_boundary_survives
from support import Repo

UNITTESTS = """
    import sys, unittest
    from shop import shipping

    class Quotes(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            cls.quotes = shipping.shipping(1), shipping.shipping(500)

        def test_a_count(self):
            self.assertEqual(len(self.quotes), 2)

        def test_b_values(self):
            for quote, wanted in zip(self.quotes, (5, 0)):
                with self.subTest(wanted):
                    self.assertEqual(quote, wanted)

        @unittest.expectedFailure
        def test_c_known(self):
            self.fail()

    class Absent(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            raise unittest.SkipTest("no server")

        def test_one(self):
            self.fail()

        test_two = test_one

    class Lender(unittest.TestCase):
        def runTest(self):
            self.assertNotIn("verifygate_lent", "".join(sys.path))

    def load_tests(loader, tests, pattern):
        tests.addTests([Lender(), Lender()])
        return tests
"""


def test_should_run_what_unittest_runs_when_the_project_has_no_pytest(repo):
    base = {"shop/__init__.py": "", "tests/__init__.py": ""}
    repo.change(base, {"shop/shipping.py": SHIPPING, "tests/tests.py": UNITTESTS})
    venv.create(repo.root / ".venv", symlinks=True)
    before = sorted((repo.root / ".venv").rglob("*"))
    run = repo.check(*ENGINE, env={"VIRTUAL_ENV": ""})
    assert_only_the_boundary_survives(run)
    suite = run.report["suite"]
    assert (suite["command"], suite["passed"], suite["skipped"]) == ("python -m unittest discover", 5, 3)
    assert (run.item("isolation"), run.parent("b_values")) == ("pass", {"missing-symbol"})
    assert sorted((repo.root / ".venv").rglob("*")) == before


def test_should_give_no_verdict_when_the_command_runs_other_tests_than_it_hands_over(repo):
    script = "import unittest\nfor name in ('tests.tests', 'tests.tests'):\n    unittest.main(name, exit=False)\n"
    repo.change(
        {"suites.py": script, "shop/__init__.py": ""}, {"shop/shipping.py": SHIPPING, "tests/tests.py": UNITTESTS}
    )
    run = repo.check("--test-command", "python suites.py")
    assert run.exit == 2
    assert "starts more than one suite" in run.output


def test_should_be_inconclusive_when_a_command_that_we_chose_passes_over_an_edited_test(repo):
    other = "import unittest\nclass Other(unittest.TestCase):\n    def test_it(self):\n        self.assertTrue({})\n"
    base = {
        "Makefile": "test:\n\tpython -m unittest test_a",
        "test_a.py": other.format(1),
        "test_b.py": other.format(1),
    }
    run = repo.change(base, {"test_b.py": other.format(0)}).check("--only", "red-green")
    assert (run.exit, "does not collect test_b.py" in run.output) == (3, True), run.output


def test_should_blame_no_test_when_it_fails_only_under_the_lent_pytest(repo):
    tests = """
        import sys, unittest

        class Imports(unittest.TestCase):
            def test_lean(self):
                self.assertNotIn("pytest", sys.modules)
    """
    run = repo.change({}, {"test_a.py": tests}).check("--only", "ledger", "--test-command", "python -m unittest")
    assert (run.exit, run.report["suite"]["failed"]) == (3, 0), run.output
    assert "fails only as verifygate runs it" in run.output


def test_should_use_the_sites_runner_and_order_when_it_is_tested_with_manage_py(repo):
    site = {
        "site/manage.py": """
            import os, sys
            from django.core.management import execute_from_command_line
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
            execute_from_command_line(sys.argv)
        """,
        "site/settings.py": """
            import os, sys
            INSTALLED_APPS = ["orders"] if "test" in sys.argv else []
            DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db", "TEST": {"NAME": "test.db"}}}
            DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
            TEST_RUNNER = "runner.Seeding"
        """,
        "site/runner.py": """
            from django.test.runner import DiscoverRunner

            class Seeding(DiscoverRunner):
                def run_suite(self, suite):
                    from orders.models import Order
                    Order.objects.bulk_create(Order(total=total) for total in (1, 500))
                    return super().run_suite(suite)
        """,
        "site/orders/__init__.py": "",
        "site/orders/models.py": """
            from django.db import models

            class Order(models.Model):
                total = models.IntegerField()
        """,
    }
    tests = """
        from django.test import TestCase, TransactionTestCase
        from orders.models import Order
        from orders.shipping import shipping

        class Flushing(TransactionTestCase):
            def test_quote(self):
                self.assertEqual(shipping(Order.objects.create(total=500).total), 0)

        class Loaded(TestCase):
            fixtures = ["orders"]

            def test_loaded(self):
                self.assertEqual(Order.objects.get(pk=9).total, 7)

        class Seeded(TestCase):
            def test_quotes(self):
                self.assertEqual([shipping(order.total) for order in Order.objects.all()], [5, 0])
    """
    head = {"site/orders/fixtures/orders.json": '[{"model": "orders.order", "pk": 9, "fields": {"total": 7}}]'}
    run = repo.change(site, {**head, "site/orders/shipping.py": SHIPPING, "site/orders/tests.py": tests}).check(*ENGINE)
    assert run.parent("test_loaded") == {"passed"}
    assert_only_the_boundary_survives(run)
    assert (run.report["suite"]["command"], run.item("isolation")) == ("(cd site && python manage.py test)", "pass")


def test_should_credit_a_dependents_tests_and_see_its_failures_when_a_member_changes(repo):
    base = {
        "pyproject.toml": "[tool.uv.workspace]\nmembers = ['libs/*']\n",
        **member("libs/rates", "rates"),
        **member("libs/web", "web", "rates"),
        **member("libs/idle", "idle"),
        "libs/idle/tests/test_core.py": "import not_installed",
        "libs/rates/src/rates/__init__.py": "def vat():\n    return 0\n",
        "libs/web/tests/test_core.py": """
            import os
            from rates import vat

            def test_whole():
                assert os.path.basename(os.getcwd()) == "web" and vat() in (0, 20)

            def test_free():
                assert vat() == 0
        """,
    }
    repo.change(base, {"libs/rates/src/rates/__init__.py": "def vat():\n    return 20\n"})
    env = {"PYTHONPATH": str(repo.root / "libs/rates/src")}
    run = repo.check(*MUTATION, env=env)
    assert (run.report["suite"]["passed"], run.report["suite"]["failed"]) == (2, 1), run.output
    assert (run.statuses(), [row["status"] for row in run.report["ledger"]]) == ({"killed"}, ["tested"])
    doctor = repo.run("doctor", "base", env=env)
    assert (doctor.exit, doctor.stdout.count("PROBLEM")) == (2, 1)
    for said in ("libs/idle: this change does not concern it", "not_installed", "libs/web: tested, and against"):
        assert said in doctor.stdout


def test_should_list_generated_code_and_ask_for_no_test_when_an_attribute_marks_it(repo):
    repo.change({**START, ".gitattributes": "src/shop/api/** linguist-generated\n"}, {"src/shop/api/a.py": SHIPPING})
    run = repo.check(*MUTATION)
    assert (run.exit, run.report["ledger"], run.report["mutants"]) == (0, [], [])
    assert [(one["path"], one["reason"]) for one in run.report["unmutated"]] == [
        ("src/shop/api/a.py", "generated code")
    ]


def test_should_name_the_line_that_mends_it_when_the_change_is_outside_a_sparse_checkout(repo):
    repo.change({**START, "billing/tax.py": "def tax(): ..."}, {"billing/tax.py": "def tax():\n    return 2\n"})
    repo.git("sparse-checkout", "set", "--sparse-index", "src", "tests")
    repo.write({"notes/todo.txt": "untracked, outside the cone"})
    run = repo.check()
    assert (run.exit, run.report["findings"]) == (3, []), run.output
    assert "git sparse-checkout add billing" in run.output


def test_should_give_the_parent_its_own_files_when_they_are_filtered_or_in_a_submodule(repo):
    inner = Repo(repo.root.parent / "zones").commit({"zone.txt": "old"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner.root), "zones")
    repo.git("config", "filter.packed.clean", "base64")
    repo.git("config", "filter.packed.smudge", "base64 -d")
    reader = "def first(path):\n    return open(path).read().split()[0]\n"
    base = {".gitattributes": "*.dat filter=packed\n", "src/shop/rates.dat": "5\n", "src/shop/files.py": reader}
    tests = """
        from shop.files import first

        def test_rate():
            assert first("src/shop/rates.dat") == "5"

        def test_zone():
            assert first("zones/zone.txt") == "new"
    """
    repo.change({**START, **base}, {"src/shop/rates.dat": "5\n7\n", "tests/test_new.py": tests})
    run = repo.write({"zones/zone.txt": "new"}).check("--only", "red-green", "--fix")
    assert (run.parent("test_rate"), run.parent("test_zone")) == ({"passed"}, {"failed"}), run.output


def test_should_use_the_main_worktrees_environment_when_a_linked_one_has_none(repo):
    repo.change(START, WEAK).git("worktree", "add", "-q", "--detach", "../linked")
    (repo.root / ".venv").symlink_to(sys.prefix)
    command = [sys.executable, "-m", "verifygate", "doctor", "base"]
    env = {**repo.env, "VIRTUAL_ENV": ""}
    done = subprocess.run(command, cwd=repo.root.parent / "linked", env=env, capture_output=True, text=True)
    assert (done.returncode, "(the main worktree's)" in done.stdout) == (0, True), done.stdout
