import pytest
from shop import ENGINE, SHIPPING, START, WEAK_TESTS
from support import Repo

BUGGY = """
    def shipping(total):
        if total > 100:
            return 0
        return 5

    def title(name):
        return name.title()

    def rounds(count):
        while count:
            count -= 2
        return True

    def tidy(name):
        return name.strip()
"""
FIXED = """
    FREE_FROM = 100

    def shipping(total, express=False):
        if total >= FREE_FROM:
            return 0
        return 5

    def title(name):
        return (name or "").title()

    def rounds(count):
        while count > 0:
            count -= 2
        return True

    def tidy(name):
        return " ".join(name.split())
"""
OLD_TESTS = """
    import pytest
    from shop.shipping import shipping, tidy

    class Checks:
        def test_should_trim(self):
            assert tidy(" a ") == "a"

    class TestTea(Checks):
        pass

    @pytest.mark.parametrize("total", [200])
    def test_should_be_free(total):
        assert shipping(total) == 0

    def test_old_name():
        assert shipping(1) == 5
"""
NEW_TESTS = """
    import pytest
    from shop.shipping import FREE_FROM, rounds, shipping, tidy, title

    class Checks:
        def test_should_trim(self):
            assert tidy(" a ") == "a"

        def test_should_be_inherited(self):
            assert shipping(100) == 0

    class TestTea(Checks):
        pass

    @pytest.mark.parametrize("total", [100, 200])
    def test_should_be_free(total):
        assert shipping(total) == 0

    def test_renamed():
        assert shipping(1) == 5

    def test_new_name():
        assert FREE_FROM == 100

    def test_new_parameter():
        assert shipping(1, express=True) == 5

    def test_attribute_error_is_the_bug():
        assert title(None) == ""

    def test_hang_is_the_bug():
        assert rounds(3)

    @pytest.mark.skip
    def test_skipped():
        assert shipping(100) == 0

    def test_false():
        assert FREE_FROM if False else True
"""


@pytest.fixture(scope="module")
def fix(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("fix") / "shop")
    base = {**START, "src/shop/shipping.py": BUGGY, "tests/test_shipping.py": OLD_TESTS}
    base |= {"src/shop/__init__.py": "from shop._version import VERSION\n", ".gitignore": "_version.py\n"}
    repo.change(base, {"src/shop/shipping.py": FIXED, "tests/test_shipping.py": NEW_TESTS}, "Fix free shipping")
    return repo.write({"src/shop/_version.py": "VERSION = 1\n"}).check(*ENGINE)


def test_should_grade_each_new_case_alone_when_its_file_uses_a_new_name(fix):
    assert {r["test"].partition("::")[2]: r["parent"] for r in fix.report["red_green"]} == {
        "TestTea::test_should_be_inherited": "failed",
        "test_should_be_free[100]": "failed",
        "test_new_name": "missing-symbol",
        "test_new_parameter": "missing-symbol",
        "test_attribute_error_is_the_bug": "failed",
        "test_hang_is_the_bug": "failed",
        "test_skipped": "skipped",
        "test_false": "passed",
    }


def test_should_block_a_test_when_it_passes_on_the_parent_and_kills_nothing(fix):
    assert [finding["subject"] for finding in fix.found("green-on-parent")] == ["tests/test_shipping.py::test_false"]
    assert fix.item("red-green") == "fail"


def test_should_undo_each_hunk_alone_when_the_change_is_a_fix(fix):
    undone = {m["mutated"].strip(): m["status"] for m in fix.report["mutants"] if m["operator"] == "undo-hunk"}
    assert (undone["return name.strip()"], undone["return name.title()"]) == ("survived", "killed")


def test_should_require_a_red_when_a_fix_brings_no_test(repo):
    base = {**START, "src/shop/shipping.py": BUGGY, "tests/test_shipping.py": WEAK_TESTS}
    run = repo.change(base, {"src/shop/shipping.py": SHIPPING}, "fix: the threshold").check("--only", "red-green")
    assert (run.exit, run.item("red-green"), len(run.found("no-red"))) == (1, "fail", 1)


def pair(first, second):
    return f"from shop import SEEN\n\ndef test_first():\n    {first}\n\ndef test_second():\n    {second}\n"


def test_should_name_both_tests_and_spare_the_parents_dependence_when_order_matters(repo):
    old = pair("SEEN['old'] = 1", "assert SEEN['old']")
    new = pair("SEEN['new'] = 1", "assert SEEN['new']")
    clean = "from shop import SEEN\n\ndef test_should_start_clean():\n    assert 'spoilt' not in SEEN\n"
    spoiler = "from shop import SEEN\n\ndef test_should_spoil():\n    SEEN['spoilt'] = 1\n"
    base = {"src/shop/__init__.py": "SEEN = {}\n", "tests/test_a.py": clean, "tests/test_old.py": old}
    run = repo.change(base, {"tests/test_new.py": new, "tests/test_z.py": spoiler}).check("--only", "order")
    blocking = {f["subject"]: f["message"] for f in run.found("order-dependent") if not f["advisory"]}
    assert sorted(blocking) == ["tests/test_a.py::test_should_start_clean", "tests/test_new.py::test_second"]
    assert "needs what tests/test_new.py::test_first leaves" in blocking["tests/test_new.py::test_second"]
    assert "fails after tests/test_z.py::test_should_spoil" in blocking["tests/test_a.py::test_should_start_clean"]
    assert f"seed {run.report['shuffles'][0]['seed']}" in run.stdout


def test_should_not_block_when_only_the_parent_has_the_dependence(repo):
    chain = "from shop import SEEN\n" + "".join(
        f"\ndef test_step_{n}():\n    SEEN[{n}] = SEEN[{n - 1}]\n" for n in range(1, 8)
    )
    base = {"src/shop/__init__.py": "SEEN = {0: 1}\n", "tests/test_chain.py": chain}
    run = repo.change(base, {"tests/test_new.py": "def test_should_add():\n    assert 1 + 1 == 2\n"}).check(
        "--only", "order"
    )
    assert run.exit == 0, run.output
    assert {finding["advisory"] for finding in run.found("order-dependent")} <= {True}


def test_should_count_a_red_when_the_test_needs_asyncios_current_task(repo):
    test = """
        import asyncio
        from shop.age import adult

        def test_should_admit_eighteen():
            async def ask():
                async with asyncio.timeout(5):
                    return await adult(18)

            assert asyncio.run(ask())
    """
    repo.change(
        {**START, "src/shop/age.py": "async def adult(age):\n    return age > 18\n"},
        {"src/shop/age.py": "async def adult(age):\n    return age >= 18\n", "tests/test_age.py": test},
        "Fix the age limit",
    )
    run = repo.check("--only", "red-green")
    assert (run.exit, run.parent("eighteen")) == (0, {"failed"}), run.output


def fee(lines, above=100):
    return f"{lines}\n    return 0 if total > {above} else 5\n"


FEE_TEST = "from shop.fee import fee\n\ndef test_should_cost_five_when_small():\n    assert fee(1) == 5\n"


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ("import tariffs\ndef fee(total):", "def fee(total):", "error"),
        ("def fee(total):\n    import tariffs", "def fee(total):", "error"),
        ("def fee(total):\n    import decimall", "def fee(total):\n    import decimal", "failed"),
    ],
    ids=["dropped", "dropped-inside", "misspelt"],
)
def test_should_count_a_missing_module_as_red_only_when_the_import_is_the_bug(repo, before, after, outcome):
    head = {"src/shop/fee.py": fee(after, 99), "tests/test_fee.py": FEE_TEST}
    run = repo.change({**START, "src/shop/fee.py": fee(before)}, head, "Fix the fee").check("--only", "red-green")
    assert run.parent("when_small") == {outcome}
    assert run.item("red-green") == ("pass" if outcome == "failed" else "inconclusive")


def test_should_count_no_red_when_a_testcase_only_lacks_a_new_name(repo):
    test = """
        import unittest
        import shop.fee

        class Fees(unittest.TestCase):
            def test_should_have_a_ceiling(self):
                self.assertEqual(shop.fee.CEILING, 5)
    """
    head = {"src/shop/fee.py": fee("CEILING = 5\ndef fee(total):", 99), "tests/test_fee.py": test}
    repo.change({**START, "src/shop/fee.py": fee("def fee(total):")}, head, "Fix the fee")
    assert repo.check("--only", "red-green").parent("ceiling") == {"missing-symbol"}
