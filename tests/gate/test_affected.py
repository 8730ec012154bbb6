"""`--affected` and the cache of verdicts, by what real runs were seen to run."""

import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from shop import ENGINE, MUTATION, START, verdicts
from support import Repo, require

PRICES = textwrap.dedent("""
    import functools
    from pathlib import Path

    def tax(amount):
        return amount * 2

    def fee():
        return 5

    def opening_stock():
        return 7

    @functools.cache
    def rate():
        return int(Path("rate.txt").read_text())

    def banner():
        return "open"
""")
SHOP = {
    **START,
    "rate.txt": "3",
    "src/shop/prices.py": PRICES,
    "tests/conftest.py": """
        import pytest
        from shop import prices

        @pytest.fixture(scope="session")
        def stock():
            return prices.opening_stock()
    """,
    "tests/test_first.py": """
        from shop import prices

        def test_should_tax():
            assert prices.tax(3) == 6

        def test_should_have_stock(stock):
            assert stock

        def test_should_have_a_rate():
            assert prices.rate()
    """,
    "tests/test_second.py": """
        import subprocess
        import sys
        from concurrent.futures import ThreadPoolExecutor

        from shop import prices

        def test_should_charge():
            with ThreadPoolExecutor() as threads:
                assert threads.submit(lambda: vars(prices)["f" + "ee"]()).result() == 5

        def test_should_count(stock):
            assert stock == 7

        def test_should_rate():
            assert prices.rate() == 3

        def test_should_print():
            said = subprocess.check_output([sys.executable, "-c", "import shop.prices as p; print(p.banner())"])
            assert said == b"open\\n"
    """,
}
LEDGER = ("--affected", "--only", "ledger")


@pytest.fixture(scope="module")
def newest(tmp_path_factory):
    """A Python with `sys.monitoring`."""
    if sys.version_info >= (3, 12):
        return sys.executable
    pythons = sorted(Path.home().glob(".pyenv/versions/3.1[2-9].*/bin/python"))
    if not pythons:
        pytest.skip("pyenv has no Python 3.12 or newer")
    folder, uv = tmp_path_factory.mktemp("newest"), require("uv")
    subprocess.run([uv, "venv", "-q", "--no-project", "-p", pythons[-1], folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--compile-bytecode", "-p", folder, "pytest"], check=True)
    return folder


@pytest.fixture(scope="module", params=["ours", "newest"])
def mapped(request, tmp_path_factory):
    """A shop that has made its map, and the option that names its Python."""
    python = ("--python", sys.executable if request.param == "ours" else request.getfixturevalue("newest"))
    made = Repo(tmp_path_factory.mktemp("mapped") / "elsewhere").commit(SHOP)
    assert made.check(*LEDGER, *python).report["suite"]["scope"] == "all"
    return made.root, python


def copy_of(mapped, repo):
    shutil.rmtree(repo.root)
    shutil.copytree(mapped[0], repo.root)
    return repo


def edit(old, new):
    return {"src/shop/prices.py": PRICES.replace(old, new)}


@pytest.mark.parametrize(
    ("edits", "fails", "left_out"),
    [
        (edit("return 5", "return 6"), "test_should_charge", 6),
        (edit("return 7", "return 8"), "test_should_count", 5),
        (edit('"open"', '"shut"'), "test_should_print", 6),
        ({"rate.txt": "4"}, "test_should_rate", 5),
    ],
    ids=["thread", "shared fixture", "subprocess", "cached data"],
)
def test_should_find_the_failure_with_fewer_tests_when_the_map_comes_from_another_folder(
    mapped, repo, edits, fails, left_out
):
    suite = copy_of(mapped, repo).write(edits).check(*LEDGER, *mapped[1]).report["suite"]

    assert [failure["test"] for failure in suite["failures"]] == [f"tests/test_second.py::{fails}"]
    assert (suite["scope"], suite["left_out"], suite["already_failing"]) == ("affected", left_out, [])


def test_should_give_the_same_verdicts_and_not_say_done_when_only_affected_tests_ran(repo):
    repo.change(SHOP, edit("amount * 2", "amount + amount"))
    whole, part = repo.check(), repo.check("--affected", "--no-cache", "--markdown", "-")

    assert (verdicts(part), part.exit, whole.report["suite"]["scope"]) == (verdicts(whole), 0, "all")
    assert (part.report["done"], part.report["suite"]["passed"]) == (False, 2)
    assert "6 were not" in part.stdout


@pytest.mark.parametrize(("damage", "why"), [(None, "no earlier run has left a map"), (b"\x1f\x8b", "is damaged")])
def test_should_run_every_test_and_say_why_when_there_is_no_map_to_go_by(repo, damage, why):
    repo.change(SHOP, edit("return 5", "return 2 + 3"))
    repo.write({".verifygate/.gitignore": "*", ".verifygate/map/root.json.gz": damage} if damage else {})
    run = repo.check(*LEDGER)

    assert (run.report["suite"]["scope"], run.report["suite"]["passed"], why in run.stdout) == ("all", 8, True)


def test_should_run_every_test_when_a_chosen_one_needs_one_that_was_left_out(repo):
    opens = "import os\n\ndef test_should_open():\n    os.environ['OPEN'] = '1'\n"
    needs = (
        "import os\nfrom shop.prices import fee\n\ndef test_should_sell():\n    assert os.environ['OPEN'] and fee()\n"
    )
    repo.commit({**SHOP, "tests/test_a.py": opens, "tests/test_b.py": needs}).check(*LEDGER)
    run = repo.write(edit("return 5", "return 2 + 3")).check(*LEDGER)

    assert (run.report["suite"]["scope"], run.report["suite"]["failed"]) == ("all", 0)
    assert "test_should_sell passed when the map was made" in run.stdout


BASKETS = """
    import functools

    class Basket:
        def __init__(self):
            super().__init__()
            self.size = parse("0")

    def parse(text):
        return int(text)

    @functools.cache
    def limit():
        return parse("3")
"""
BASKET_TESTS = """
    from shop.baskets import Basket, limit

    def test_should_be_made():
        assert Basket() and limit()

    def test_should_be_empty():
        assert Basket().size == 0

    def test_should_hold_three():
        assert limit() == 3
"""


def test_should_note_a_function_in_each_test_when_it_calls_a_namesake_or_fills_a_cache(repo, newest):
    repo.commit({**START, "src/shop/baskets.py": BASKETS, "tests/test_baskets.py": BASKET_TESTS})
    repo.check(*LEDGER, "--python", newest)

    def failing(old, new):
        suite = repo.write({"src/shop/baskets.py": BASKETS.replace(old, new)}).check(*LEDGER, "--python", newest)
        assert suite.report["suite"]["scope"] == "affected"
        return [failure["test"].rpartition("::")[2] for failure in suite.report["suite"]["failures"]]

    assert failing('"0"', '"1"') == ["test_should_be_empty"]
    assert failing("int(text)", "int(text) * 2") == ["test_should_hold_three"]


FEES = textwrap.dedent("""
    def small():
        return 5

    def large():
        return 5

    def fee(total):
        return large() if total > 100 else small()

    def tax(amount):
        return amount * 2
""")
FEE_TESTS = """
    from shop.fees import fee, tax

    def test_should_charge():
        assert fee(1) == 5

    def test_should_tax():
        assert tax(3) == 6
"""


def test_should_run_again_only_the_mutants_that_ran_a_function_when_it_is_edited(repo, newest):
    """No test runs `large`, but the mutant that forces its arm does."""

    def check(*more):
        run = repo.check(*MUTATION, "--python", newest, *more)
        (forced,) = (one["status"] for one in run.report["mutants"] if "or True" in one["mutated"])
        return run, forced

    repo.change(START, {"src/shop/fees.py": FEES, "tests/test_fees.py": FEE_TESTS})
    first, before = check()
    repo.write({"src/shop/fees.py": FEES.replace("large():\n    return 5", "large():\n    more = 1\n    return 6")})
    (again, after), (afresh, _) = check(), check("--no-cache")

    assert (before, after, verdicts(again)) == ("survived", "killed", verdicts(afresh))
    untouched = [one for one in first.report["mutants"] if one["unit"] != "large" and "or True" not in one["mutated"]]
    assert again.report["cache"][0]["mutants"] == len(untouched)

    repo.write({"src/shop/fees.py": FEES + "CHECKED = tax(1)\n"})
    assert check()[0].report["cache"][0]["mutants"] == 0


def test_should_repeat_and_replay_only_the_tests_that_ran_a_function_when_it_is_edited(repo, newest, tmp_path):
    """The suite and the shuffle run each test once."""

    def check():
        (log := tmp_path / "ran").write_text("")
        return repo.check(*ENGINE, "--python", newest), log.read_text().split()

    noted = "import ctypes, os\ndef pytest_runtest_logstart(nodeid):\n    libc = ctypes.CDLL(None)\n"
    noted += "    log = libc.open(os.environb[b'SCRATCH'] + b'/ran', os.O_WRONLY | os.O_APPEND)  # past the probe\n"
    noted += "    os.write(log, nodeid.encode().rpartition(b'_')[2] + b' ')\n"
    old = FEES.replace("amount * 2", "amount").replace("fee(total)", "fee(total, /)").replace("> 100", "> 99")
    base = {**START, "tests/conftest.py": noted, "src/shop/fees.py": old}
    repo.change(base, {"src/shop/fees.py": FEES, "tests/test_fees.py": FEE_TESTS})
    first, before = check()
    repo.write({"src/shop/fees.py": FEES.replace("amount * 2", "2 * amount")})
    again, after = check()

    assert again.report["red_green"] == first.report["red_green"]
    assert again.parent("test_should_tax") == {"failed"}
    assert after.count("charge") < before.count("charge") - 3
    assert after.count("tax") > after.count("charge")


def test_should_replay_again_when_only_the_test_is_edited(repo):
    repo.change({**START, "src/shop/fees.py": FEES.replace("* 2", "* 1")}, {"src/shop/fees.py": FEES})
    tests = [FEE_TESTS, FEE_TESTS.replace("tax(3) == 6", "tax(0) == 0")]
    runs = [repo.write({"tests/test_fees.py": text}).check(*ENGINE) for text in tests]
    assert [run.parent("test_should_tax") for run in runs] == [{"failed"}, {"passed"}]


KEPT = """
    _SHARED = []

    def price():
        return 4

    def discount():
        return 0

    def weight():
        return 1

    class Basket:
        def __init__(self):
            self.items = {}

        def put(self, ask):
            if found := ask():
                self.items[found] = True

    def shared():
        if not _SHARED:
            _SHARED.append(Basket())
        return _SHARED[0]
"""
KEPT_TESTS = """
    from shop.baskets import Basket, discount, price, shared, weight

    def test_should_weigh():
        assert Basket().put(weight) is None

    def test_should_start_empty():
        assert not shared().items

    def test_should_fill():
        assert shared().put(price) is None

    def test_should_put_nothing():
        assert shared().put(discount) is None

    def test_should_keep():
        assert shared().items == {4: True}
"""


def test_should_count_an_object_as_a_cache_only_when_a_test_of_the_edit_gets_at_one_that_lasts(repo):
    repo.commit({**START, "src/shop/baskets.py": KEPT, "tests/test_baskets.py": KEPT_TESTS}).check(*LEDGER)
    weighed = repo.write({"src/shop/baskets.py": KEPT.replace("return 1", "return 2")}).check(*LEDGER)
    assert (weighed.report["suite"]["passed"], weighed.report["suite"]["left_out"]) == (1, 5)
    for old in ("return 4", "return 0"):
        suite = repo.write({"src/shop/baskets.py": KEPT.replace(old, "return 5")}).check(*LEDGER).report["suite"]
        assert [one["test"].rpartition("::")[2] for one in suite["failures"]] == ["test_should_keep"]
