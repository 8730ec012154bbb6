import json

import pytest
from support import Repo

BEFORE = {
    "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n",
    "shop.py": "",
    "tests/conftest.py": """
        import pytest
        from shop import Basket, Prices

        class ByLength(Prices):
            def of(self, name):
                return len(name)

        @pytest.fixture
        def basket():
            yield Basket(ByLength())
    """,
}
SHOP = """
    import os

    MODE = {"strict": False}


    def _rate(total):
        return 10 if total >= 12345 else 0


    def discount(total):
        return _rate(total)


    def largest(a: int, b: int) -> int:
        return a if a > b else b


    def label(size: int):
        if size == 77:
            raise ValueError("no such size")
        return "ok"


    def archive(name: str):
        os.mkdir(OUTSIDE)
        return len(name) + 1


    def tighten():
        MODE["strict"] = True
        return 5


    class Prices:
        pass


    class Basket:
        def __init__(self, prices):
            self._prices = prices
            self.total = 0

        def add(self, name):
            self.total += self._prices.of(name)
"""
TESTS = """
    import shop

    def test_discount_is_given_on_large_orders():
        assert [shop.discount(total) for total in (5, 99999)] == [0, 10]

    def test_largest_takes_the_greater():
        assert (shop.largest(1, 2), shop.largest(2, 1)) == (2, 2)

    def test_label_accepts_a_size():
        assert shop.label(1) == "ok"

    def test_basket_takes_an_item(basket):
        assert basket.add("tea") is None

    def test_mode_starts_lenient():
        assert shop.MODE == {"strict": False}
"""
WRITTEN = "tests/test_shop.py"


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("suggest") / "shop")
    shop = SHOP.replace("OUTSIDE", repr(str(repo.root.parent / "made")))
    repo.change(BEFORE, {"shop.py": shop, "tests/test_shop.py": TESTS})
    run = repo.run("suggest", "base", "--write", "--inputs", "180", "--json", "-")
    assert run.exit == 0, run.output
    run.report = json.loads(run.stdout)
    return repo, run, (repo.root / WRITTEN).read_text()


def reasons(run, *lines):
    return " ".join(each["reason"] for each in run.report["open"] if each["line"] in lines)


def test_should_leave_the_suite_green_and_kill_what_it_claims_when_the_tests_are_written(closed):
    repo, run, _ = closed
    assert repo.git("status", "--porcelain", "-uall") == f"M {WRITTEN}"
    after = repo.check("--only", "ledger,mutation").report
    claimed = {key for test in run.report["tests"] for key in test["kills"]}
    assert after["suite"]["failed"] == 0
    assert {m["status"] for m in after["mutants"] if m["id"] in claimed} == {"killed"}
    assert len(claimed) == run.report["killed"] > 5


def test_should_go_through_the_public_caller_when_the_survivor_is_in_private_code(closed):
    assert "assert shop.discount(12345) == 10" in closed[2]
    assert "_rate(" not in closed[2]


def test_should_check_type_and_message_when_an_error_row_is_missing(closed):
    assert "def test_label_raises_value_error_when_given_77():" in closed[2]
    assert 'assert str(raised.value) == "no such size"' in closed[2]


def test_should_build_objects_as_the_suites_fixture_does_when_only_their_state_differs(closed):
    assert "class ByLength(Prices):" in closed[2]
    assert "assert basket.total == " in closed[2]
    assert "is None\n    assert basket.total == 3\n" in closed[2]


def test_should_offer_the_waiver_and_not_say_equivalent_when_no_input_differs(closed):
    run = closed[1]
    assert "no difference in " in reasons(run, 15)
    assert ("verifygate waive m-" in run.stderr, "equivalent" in run.output) == (True, False)
    assert "pin today's behaviour" in run.stderr


def test_should_say_so_and_do_no_io_when_the_code_reaches_for_a_file_outside(closed):
    repo, run, written = closed
    assert "it reaches for a file outside its folder" in reasons(run, 25, 26)
    assert "archive" not in written
    assert not (repo.root.parent / "made").exists()


def test_should_discard_a_test_when_it_would_break_another(closed):
    assert "leaves state behind that breaks tests/test_shop.py::test_mode_starts_lenient" in reasons(closed[1], 30, 31)
    assert "tighten" not in closed[2]


def small(repo, expected):
    test = f"from shop import adult\n\ndef test_adult_at_forty():\n    assert adult(40) is {expected}\n"
    return repo.change({"shop.py": ""}, {"shop.py": "def adult(age):\n    return age >= 18\n", "test_shop.py": test})


SPOOL = """
    import asyncio

    LANGUAGE = []

    def speak(language):
        LANGUAGE.append(language)

    def forget():
        LANGUAGE.clear()

    def _said(text):
        return {"full": "voll"}.get(text, "?") if "de" in LANGUAGE else "note"

    def warning():
        return _said("none")

    async def store(file, data):
        file.write(data)
"""
SPOOL_TESTS = """
    import asyncio
    import tempfile

    import spool

    def test_speaks_german():
        try:
            spool.speak("de")
        finally:
            spool.forget()

    def test_warns():
        assert spool.warning() == "note"

    def test_stores():
        file = tempfile.SpooledTemporaryFile()
        asyncio.run(spool.store(file, b"ab"))
        assert file.tell() == 2
        file.close()
"""


def test_should_set_the_scene_when_only_a_mode_or_the_event_loop_shows_a_difference(repo):
    changed = SPOOL.replace('"none"', '"full"').replace(
        "file.write(data)", "file.write(data)\n        if len(data) > 3:\n            await asyncio.sleep(0)"
    )
    settings = "[tool.pytest.ini_options]\nfilterwarnings = ['error']\n"
    repo.change({"spool.py": SPOOL, "test_spool.py": SPOOL_TESTS, "pyproject.toml": settings}, {"spool.py": changed})
    said = repo.run("suggest", "base", "--inputs", "300").stdout
    assert (
        'request.addfinalizer(spool.forget)\n        spool.speak("de")\n        assert spool.warning() == "voll"'
        in said
    )
    assert "def test_store_lets_other_tasks_run_when" in said
    assert "discarded" not in said


def test_should_only_show_the_test_when_write_is_not_given(repo):
    run = small(repo, True).run("suggest", "base", "--inputs", "60")
    assert (run.exit, "adult(18) is True" in run.stdout, "--write" in run.stdout) == (0, True, True)
    assert repo.git("status", "--porcelain") == ""


def test_should_give_a_test_a_file_of_its_own_when_it_would_kill_nothing_beside_its_neighbour(repo):
    neighbour = """
        import pytest
        import shop

        REAL = shop.adult

        @pytest.fixture(autouse=True)
        def everybody_is_grown(monkeypatch):
            monkeypatch.setattr(shop, "adult", lambda age: age > 17)

        def test_adult_at_forty():
            assert REAL(40) is True
    """
    repo.change({"shop.py": ""}, {"shop.py": "def adult(age):\n    return age >= 18\n", "test_shop.py": neighbour})
    assert repo.run("suggest", "base", "--inputs", "60", "--write").exit == 0
    assert "shop.adult(18) is True" in (repo.root / "test_shop_suggested.py").read_text()
    assert "(18)" not in (repo.root / "test_shop.py").read_text()


def test_should_suggest_nothing_when_the_suite_is_red(repo):
    run = small(repo, False).run("suggest", "base", "--write")
    assert (run.exit, "The suite is red" in run.stderr, repo.git("status", "--porcelain")) == (3, True, "")


def test_should_still_suggest_when_a_test_fails_on_the_parent_too(repo):
    repo.write({"test_old.py": "def test_old():\n    assert 1 == 2\n"})
    run = small(repo, True).run("suggest", "base", "--inputs", "60")
    assert (run.exit, "adult(18) is True" in run.stdout) == (0, True)
