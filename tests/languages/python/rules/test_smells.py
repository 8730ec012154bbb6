# ruff: noqa: E501 (one small test file a line keeps each table readable)
import pytest

from verifygate.languages.python.rules import test_smells
from verifygate.languages.python.rules.pairing import pair_tests
from verifygate.settings import Settings

HEADER = """
import subprocess, unittest
from unittest import mock
from unittest.mock import patch
import pytest
import shop
from shop import basket
from shop.basket import Basket, _stamp, check_stock, subtotal
from support import same

def near(got, want):
    same(round(got), want)

def arrange():
    return [1]

@pytest.fixture
def books():
    entries = []
    yield entries
    assert entries == []

"""
SUPPORT = {"tests/support.py": "def same(got, want):\n    assert got == want\n"}
GOOD = "\n    assert subtotal([1]) == 1"


@pytest.fixture
def rules(sides):
    def judge(source, before=None, raised=(), **settings):
        base = {**SUPPORT, **({"tests/test_it.py": HEADER + before} if before else {})}
        pairing = pair_tests(*sides(base, {"tests/test_it.py": HEADER + source}), ())
        tests = [*pairing.pairs, *((None, test) for test in pairing.added)]
        found = [
            f for was, now in tests for f in test_smells.findings(now, was, Settings(**settings), lambda test: raised)
        ]
        return sorted(finding.rule for finding in [*found, *test_smells.duplicates(pairing.added)])

    return judge


@pytest.mark.parametrize(
    ("rule", "source"),
    [
        ("vague-name", "def test_1():" + GOOD),
        ("vague-name", "def test_it_works():" + GOOD),
        ("vague-name", "class TestTotal:\n  def testCase2(self):" + GOOD),
        ("no-assertion", "def test_sums():\n    subtotal(arrange())"),
        ("no-assertion", "def test_sums():\n    subtotal([1])\n    assert True"),
        ("no-assertion", "def test_sums():\n    check_stock(1)"),
        ("no-assertion", "def test_sums():\n    try:\n        assert subtotal([1]) == 2\n    except Exception:\n        pass"),
        ("asserts-only-mocks", "def test_sums():\n    m = mock.Mock()\n    subtotal(m)\n    assert m.call_count == 1"),
        ("asserts-only-mocks", "@patch('time.time')\ndef test_sums(m):\n    subtotal([])\n    m.assert_called_once_with()"),
        ("internal-mock", "@patch('shop.subtotal')\ndef test_sums(m):" + GOOD),
        ("internal-mock", "def test_sums(mocker):\n    mocker.patch.object(Basket, 'total')" + GOOD),
        ("internal-mock", "def test_sums(monkeypatch):\n    monkeypatch.setattr(basket, 'check_stock', bool)" + GOOD),
        ("tests-private", "def test_stamps():\n    assert _stamp() > 0"),
        ("tests-private", "def test_sums():\n    b = Basket()\n    assert b._sum() == 0"),
        ("vague-error", "def test_refuses():\n    with pytest.raises(Exception, match='x'):\n        subtotal(1)"),
        ("vague-error", "def test_refuses():\n    with pytest.raises(ValueError, match='.*'):\n        subtotal(1)"),
        ("vague-error", "def test_refuses():\n    with pytest.raises(ValueError) as e:\n        subtotal(1)\n    assert e.type"),
        ("vague-error", "class T(unittest.TestCase):\n  def test_refuses(self):\n    self.assertRaises(ValueError, subtotal, 1)"),
        ("snapshot-only", "def test_sums(snapshot):\n    assert subtotal([1]) == snapshot"),
        ("snapshot-only", "def test_sums(data_regression):\n    data_regression.check(subtotal([1]))"),
        ("duplicate-test", "def test_a_sum():\n    a = subtotal([1])\n    assert a\ndef test_again():\n    b = basket.subtotal([1])\n    assert b"),
    ],
)  # fmt: skip
def test_should_name_the_rule_when_a_new_test_breaks_it(rules, rule, source):
    assert rules(source) == [rule]


@pytest.mark.parametrize(
    "source",
    [
        "def test_subtotal():" + GOOD,
        "def test_sums():\n    near(subtotal([1.1]), 1)",
        "def test_leaves_no_entry(books):\n    subtotal(books)",
        "def test_exits_cleanly():\n    subprocess.run(['true'], check=True)",
        "def test_sums():\n    if subtotal([1]) != 1:\n        pytest.fail('wrong')",
        "class T(unittest.TestCase):\n  def is_one(self, x):\n    self.assertEqual(x, 1)\n  def test_sums(self):\n    self.is_one(subtotal([1]))",
        "@patch('shop.basket.urlopen')\n@patch('shop.basket.time.time')\ndef test_sums(a, b):" + GOOD + "\n    a.assert_not_called()",
        "def test_sums(monkeypatch):\n    monkeypatch.setattr(basket, 'LIMIT', 1)" + GOOD,
        "def test_sums():\n    assert subtotal([1])._replace(a=1).__len__() == 1",
        "def test_refuses():\n    with pytest.raises(ValueError) as e:\n        subtotal(1)\n    assert e.value.code == 3",
        "class T(unittest.TestCase):\n  def test_refuses(self):\n    with self.assertRaisesRegex(ValueError, 'no'):\n      subtotal(1)",
        "def test_ends():\n    with pytest.raises(StopIteration):\n        next(subtotal([]))",
        "def test_sums(snapshot):\n    assert subtotal([1]) == snapshot" + GOOD,
        "def test_one_price():" + GOOD + "\ndef test_two_prices():\n    assert subtotal([1, 1]) == 2",
        "class TestA:\n  def test_sums(self):\n    assert self.x\nclass TestB:\n  def test_sums(self):\n    assert self.x",
    ],
)  # fmt: skip
def test_should_stay_quiet_when_a_test_only_looks_faulty(rules, source):
    assert rules(source) == []


def test_should_ignore_a_fault_when_the_test_had_it_before(rules):
    before = "def test_1():\n    assert _stamp() > 0"

    assert rules(before + "\n    mock.patch('shop.subtotal')", before) == ["internal-mock"]


def test_should_want_a_message_only_when_the_projects_own_raise_has_one(rules):
    source = "def test_refuses():\n    with pytest.raises(KeyError):\n        subtotal(1)"

    assert rules(source, raised=["raise KeyError(name)"]) == ["vague-error"]
    assert rules(source, raised=["raise KeyError"]) == rules(source) == []


def test_should_follow_the_settings_when_they_name_a_pattern_or_an_adapter(rules):
    source = "@patch('shop.basket.check_stock')\ndef test_sums(m):" + GOOD

    assert rules(source, test_name_pattern="^test_should_", boundaries=("shop.basket",)) == ["vague-name"]


def test_should_find_the_twin_when_it_is_in_a_file_that_did_not_change(sides):
    test = "from shop import subtotal\ndef test_{}():" + GOOD
    pairing = pair_tests(*sides({"tests/test_a.py": test.format("sums")}, {"tests/test_b.py": test.format("adds")}), ())

    assert [f.message.split()[2] for f in test_smells.duplicates(pairing.added)] == ["tests/test_a.py::test_sums,"]
