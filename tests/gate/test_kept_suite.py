"""After an edit, a test's kept result is taken only where a run of it could not differ."""

import pytest
from shop import ENGINE, SHIPPING, START, WEAK_TESTS, verdicts

SLOW = """
    import decimal, os, time, unittest
    from shop import taxes

    class Taxes(unittest.TestCase):
        def test_should_tax_slowly(self):
            time.sleep(0.3)
            assert (taxes.tax(200), taxes.RATES) == (20, [])
            assert ("SHOP" in os.environ, decimal.getcontext().prec) == (False, 28)
"""
TAXES = "RATES = []\n\n\ndef tax(total):\n    return total // 10 if total > 0 else 0\n"
IMPORTS = "\n    import decimal, os\n    from shop import taxes\n"
HEAD = {
    "src/shop/shipping.py": IMPORTS + SHIPPING,
    "src/shop/taxes.py": TAXES,
    "src/shop/plugin.py": "from shop import taxes\n\ntaxes.RATES.append(1)\n",
    "tests/test_a.py": "def test_should_come_first():\n    assert True",
    "tests/test_shipping.py": IMPORTS + WEAK_TESTS,
    "tests/test_taxes.py": SLOW,
}


def in_shipping(line):
    return {"src/shop/shipping.py": HEAD["src/shop/shipping.py"].replace("return 5", f"{line}\n        return 5")}


def in_the_tests(text):
    return {"tests/test_shipping.py": HEAD["tests/test_shipping.py"] + text}


def a_test(line):
    return in_the_tests(f"\n    def test_should_be_free_at_100():\n        {line}\n        assert not shipping(100)\n")


@pytest.fixture
def checked(repo):
    repo.change({**START, "src/shop/plugin.py": HEAD["src/shop/plugin.py"]}, HEAD).check(*ENGINE)
    return repo


def evidence(run):
    return [verdict[:2] for verdict in verdicts(run)], [
        run.report[part] for part in ("suite", "ledger", "checklist", "findings")
    ]


def test_should_spare_the_other_tests_and_report_the_same_when_one_edit_follows_another(checked):
    for edit, spared in ((in_shipping("if total < 0:\n            return 1"), 2), (a_test("pass"), 4)):
        run = checked.write(edit).check(*ENGINE)

        assert run.report["cache"][0]["tests"] == spared, checked.run("show", "cache").stdout
        assert f"the results of {spared} tests that no edit reaches" in run.stdout
        assert evidence(run) == evidence(checked.check(*ENGINE, "--no-cache"))


@pytest.mark.parametrize(
    "edit",
    [
        {"src/shop/taxes.py": TAXES.replace("10", "11")},
        in_shipping("rates = taxes.RATES; rates.append(total)"),
        in_shipping("decimal.getcontext().prec = 5"),
        a_test("variables = os.environ; variables['SHOP'] = '1'"),
        a_test("decimal.setcontext(decimal.Context(5))"),
        in_the_tests("\n    from shop import plugin\n"),
        in_the_tests("\n    ADDED = taxes.RATES.append(1)\n"),
    ],
)
def test_should_see_the_failure_when_an_edit_breaks_a_test_from_afar(checked, edit):
    run = checked.write(edit).check("--only", "ledger")

    assert run.report["cache"][0]["tests"] or run.report["cache"][0]["doubt"]
    assert [one["path"] for one in run.report["suite"]["failures"]] == ["tests/test_taxes.py"]


def test_should_see_the_failure_when_an_edit_breaks_only_a_sessions_teardown(repo):
    test = """
        import pytest
        from shop import doors

        @pytest.fixture(scope="session")
        def shop():
            yield
            doors.close()

        def test_should_open(shop):
            assert shop is None
    """
    repo.change(START, {**HEAD, "src/shop/doors.py": "def close():\n    return 1\n", "tests/test_doors.py": test})
    repo.write({"tests/test_z.py": "def test_should_come_last():\n    assert True"}).check("--only", "ledger")

    run = repo.write({"src/shop/doors.py": "def close():\n    return 1 / 0\n"}).check("--only", "ledger")

    assert (run.item("suite"), "teardown" in run.report["cache"][0]["doubt"]) == ("fail", True)
