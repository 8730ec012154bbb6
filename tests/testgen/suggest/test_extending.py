"""`suggest` adds to the tests that run a survivor's line already."""

import json
import textwrap

import pytest
import support

from verifygate.testgen.suggest.edits import contents
from verifygate.testgen.suggest.existing import SuiteFile
from verifygate.testgen.suggest.extending import fewest
from verifygate.testgen.suggest.looks import Sight, differs, steady
from verifygate.testgen.suggest.tables import table_of

NOW = 1_800_000_000  # in 2027


def existing(code, newline="\n"):
    return SuiteFile("test_a.py", textwrap.dedent(code).lstrip().replace("\n", newline).encode()).test("test_a")


def added(spot, actual, expected):
    return contents((spot.test.file, one) for one in spot.extended(actual, expected))["test_a.py"].decode()


def test_should_assert_after_the_steps_own_assertions_when_a_test_has_several_steps():
    test = existing("""
        def test_a(till):
            first = till.sell()
            assert first
            with till.open():
                till.sell(); till.sell()
                second = till.sell()
            return second
    """)
    assert [place.after.lineno for place in test.places] == [3, 6, 4]


def test_should_put_the_inner_blocks_assertion_first_when_two_follow_one_line():
    inner, outer = existing("def test_a():\n    with a:\n        b = f()\n").places
    edits = [(one.test.file, edit) for one in (outer, inner) for edit in one.extended("b", "1")]
    assert contents(edits)["test_a.py"].endswith(b"f()\n        assert b == 1\n    assert b == 1\n")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_should_keep_the_files_line_ends_and_quotes_when_it_has_no_last_line_end(newline):
    test = existing('\ufeffdef test_a():\n    né = f("é")  # why', newline)
    expected = '\ufeffdef test_a():\n    né = f("é")  # why\n    assert né["a"] == ["b", \'"\', "it\'s"]\n'
    assert added(test.places[0], "né['a']", repr(["b", '"', "it's"])) == expected.replace("\n", newline)


def test_should_name_the_error_only_when_the_assertion_is_about_it():
    (place,) = existing("def test_a(till):\n    with pytest.raises(Shut):\n        till.sell()\n").places
    assert "with pytest.raises(Shut) as raised:\n" in added(place, "str(raised.value)", "'shut'")
    assert "raised" not in added(place, "till.sold", "0")


def test_should_repeat_the_call_in_the_tests_own_style_when_it_lets_a_result_go():
    test = existing("def test_a(self):\n    self.assertEqual(len(self.get('/').body), 2)\n")
    assert added(test.places[-1], "result.ok", "True").endswith("    self.assertIs(self.get('/').ok, True)\n")


def test_should_ask_what_its_neighbours_ask_before_it_repeats_an_action():
    test = existing("""
        def test_a(client):
            assert client.post("/orders").ok

        def test_c(client, other_home):
            assert client.get("/tidy").ok

        def test_d(client):
            mock.patch("os.remove").start()
            assert client.get("/sweep").ok

        def test_b(client):
            assert client.get("/stock").ok and client.get(user.page).ok and client.delete("/orders").ok
    """)
    assert [place.call for place in test.places] == ["", 'client.get("/stock")', 'client.post("/orders")']


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("[(days(1), 5)]", "[(days(1), 5), (days(7), 0)]"),
        ("[\n    [days(1), 5],  # one\n]", "[\n    [days(1), 5],  # one\n    [days(7), 0],\n]"),
    ],
)
def test_should_vary_one_constant_of_a_row_when_the_test_has_a_table(rows, expected):
    code = "@pytest.mark.parametrize('age, fee', {})\ndef test_a(age, fee):\n    assert price(age) == fee\n"
    code += "    assert fee == price(-age)\n"
    (row,) = table_of(existing(code.format(rows))).new_rows([1, "x", 7, True])
    assert added(row, "", "0") == code.format(expected)


@pytest.mark.parametrize(
    ("more", "body"), [(", ids=['a']", "assert f(a) == b"), ("", "assert f(a, b) == b"), ("", "assert f(a) < b")]
)
def test_should_add_no_row_when_its_expected_value_cannot_be_learnt(more, body):
    assert table_of(existing(f"@mark.parametrize('a, b', [(1, 2)]{more})\ndef test_a(a, b):\n    {body}\n")) is None


def test_should_keep_only_what_holds_in_every_case_and_run_and_on_another_day():
    (place,) = existing("def test_a():\n    x = f(2026)\n").places
    same = {"sum": "5", "named": "2026", "day": "'2027-01-15'", "stamp": "1800000012.5", "big": "90000"}
    first = {place: {"a": {**same, "case": "1", "run": "1"}, "b": {**same, "case": "2", "run": "1"}}}
    second = {place: {"a": {**same, "case": "1", "run": "2"}, "b": {**same, "case": "2", "run": "2"}}}
    assert [one.actual for one in steady(first, second, NOW)] == ["sum", "named", "big"]
    assert steady(first, {place: {"a": same}}, NOW) == []


def test_should_see_a_difference_only_where_the_mutants_run_got_to():
    (place,) = existing("def test_a():\n    x = f()\n").places
    sight = Sight(place, "x", "5")
    seen = ({}, {place: {"a": {"x": "5"}}}, {place: {"a": {"x": "5"}, "b": {"x": "6"}}}, {place: {"a": {}}})
    assert [differs(sight, one) for one in seen] == [False, False, True, True]


def test_should_choose_the_assertion_that_kills_most_and_then_the_most_direct():
    (place,) = existing("def test_a():\n    x = f()\n").places
    whole, part, text = (Sight(place, actual, "1") for actual in ("x.json()", "x.json()['a']", "x.text"))
    assert fewest({"a": [text, part, whole], "b": [text, whole], "c": []}) == {whole: ["a", "b"]}


BEFORE = {
    "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n\n[tool.ruff]\nline-length = 60\n",
    ".env": "FEE=5\n",
    "tests/conftest.py": """
        import pytest
        from fastapi.testclient import TestClient

        @pytest.fixture
        def client():
            from shop import app
            with TestClient(app) as client:
                yield client
    """,
}
SHOP = """
    import pathlib, uuid
    from fastapi import FastAPI

    FEE = int(pathlib.Path(".env").read_text().partition("=")[2])
    app = FastAPI()

    @app.get("/price")
    def price(count: int):
        total = count
        return {"id": str(uuid.uuid4()), "total_with_the_shipping_fee": total}
"""
MORE = """
    def shipping(total):
        return 0 if total >= 100 else FEE

    def refund(total):
        raise ValueError("no refunds")
"""
TESTS = """
    import pytest

    import shop


    def test_should_give_a_price(client):
        response = client.get("/price", params={"count": 4})
        assert response.status_code == 200


    @pytest.mark.parametrize(
        ("total", "fee"),
        [
            (10 // 2, 5),
            (500, 0),
        ],
    )
    def test_should_ship_large_orders_free(total, fee):
        assert shop.shipping(total) == fee


    def test_should_refuse_a_refund():
        with pytest.raises(ValueError):
            shop.refund(1)
"""


def test_should_add_to_the_tests_that_run_each_line_when_they_go_through_fixtures_and_a_client(repo):
    support.require("ruff")
    shop = SHOP.replace("total = count", "total = count + FEE") + MORE
    repo.change({**BEFORE, "shop.py": SHOP}, {"shop.py": shop, "tests/test_shop.py": TESTS})

    run = repo.run("suggest", "base", "--write", "--inputs", "20", "--json", "-")

    lines = [line[1:].strip() for line in repo.git("diff", "-U0").splitlines()[4:] if line.startswith("+")]
    assert lines == [
        "assert (",
        'response.json()["total_with_the_shipping_fee"] == 9',
        ")",
        "(100, 0),",
        "with pytest.raises(ValueError) as raised:",
        'assert str(raised.value) == "no refunds"',
    ], run.output
    after = repo.check("--only", "ledger,mutation,order").report
    claimed = {key for test in json.loads(run.stdout)["tests"] if test["extends"] for key in test["kills"]}
    assert {one["status"] for one in after["mutants"] if one["id"] in claimed} == {"killed"}
    assert (after["suite"]["failed"], [one["rule"] for one in after["findings"]]) == (0, [])
