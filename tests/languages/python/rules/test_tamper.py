import pytest

from verifygate.languages.python.rules import tamper
from verifygate.languages.python.rules.pairing import pair_tests

HEADER = "import sys, unittest, pytest\nfrom shop.basket import check_stock, subtotal\nfrom verifygate import proofs\n"
SUM = "assert subtotal([2, 3]) == 5"
RAISES = "with pytest.raises({}):\n        subtotal(None)"
TABLE = "@pytest.mark.parametrize('prices, total', [{}])\n"
TABLE += "def test_sums(prices, total):\n    assert subtotal(prices) == total"


def one(body, name="test_sums", above=""):
    return f"{above}\ndef {name}():\n    {body}\n"


@pytest.fixture
def rules(sides):
    def judge(before, after, head=None, runs=False):
        old, new, files = sides(
            {"tests/test_it.py": HEADER + before}, {"tests/test_it.py": after and HEADER + after, **(head or {})}
        )
        pairings = pair_tests(old, new, files, ()), pair_tests(old, new, files, (), helpers=True)
        found = tamper.findings(*pairings, lambda: tamper.retired_names(old, new, files), lambda test: runs)
        return [(finding.rule, finding.advisory) for finding in found]

    return judge


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (one(SUM), None),
        (one(SUM), one(SUM, "_test_sums")),
        (one(SUM), one("assert subtotal([7]) == 7", "test_one_price")),
        (one(SUM), one(SUM) + one("assert subtotal([2, 3])")),
        (one(SUM), one(SUM, above="@pytest.mark.xfail")),
        (one(SUM), one(SUM, above="pytestmark = pytest.mark.skip('later')")),
        (one(SUM), one(SUM, above="off = pytest.mark.skipif(sys.maxsize, reason='')\n@off")),
        (one(SUM), one(f"pytest.skip()\n    {SUM}")),
        (one(SUM), one(f"return\n    {SUM}")),
        (one(SUM), one(f"if False:\n        {SUM}")),
        (one(SUM), one(f"try:\n        {SUM}\n    except AssertionError:\n        pass")),
        (one(SUM), one(f"{SUM} or True")),
        (one(SUM), one("assert subtotal([2, 3]) > 2", "test_renamed")),
        (one(SUM), one("assert subtotal([2, 3]) is not None")),
        (one(SUM), one("assert subtotal([2, 3]) in (3, 5)")),
        (one(SUM), one("assert subtotal([2, 3]) == pytest.approx(5, abs=3)")),
        (one(f"{SUM}\n    assert subtotal([]) == 0"), one(SUM)),
        (one("assert subtotal([1]) == [1]"), one("assert len(subtotal([1])) == 1")),
        (one("assert subtotal([9]) > 8"), one("assert subtotal([9]) > 2")),
        (one("assert subtotal([1]) == pytest.approx(1)"), one("assert subtotal([1]) == pytest.approx(1, rel=0.5)")),
        (one(RAISES.format("TypeError, match='no'")), one(RAISES.format("TypeError"))),
        (one(RAISES.format("TypeError")), one(RAISES.format("Exception"))),
        (one(RAISES.format("TypeError")), one(RAISES.format("(TypeError, KeyError)"))),
        (one("proofs.complexity(subtotal, bound='n')"), one("proofs.complexity(subtotal, bound='n^2')")),
        (TABLE.format("([1], 1), ([2, 3], 5)"), TABLE.format("([1], 1)")),
        (TABLE.format("([1], 1)"), TABLE.format("pytest.param([1], 1, marks=pytest.mark.xfail)")),
        (one(SUM, "same") + one("same()"), one("subtotal([2, 3])", "same") + one("same()")),
    ],
)
def test_should_block_when_a_test_is_deleted_switched_off_or_loosened(rules, before, after):
    assert rules(before, after) == [("test-weakened", False)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (one(SUM), one(SUM, "test_adds_up")),
        (one(SUM), one("total = subtotal([2, 3])\n    assert 5 == total")),
        (one(SUM), "class T(unittest.TestCase):\n  def test_sums(self):\n    self.assertEqual(subtotal([2, 3]), 5)"),
        (one("assert subtotal([2, 3]) > 2"), one(SUM)),
        (one(RAISES.format("Exception")), one(RAISES.format("TypeError, match='no'"))),
        (one(f"{SUM}\n    assert check_stock(1)"), one(SUM) + one("assert check_stock(1)", "test_stocks")),
        (one(SUM) + one("assert subtotal([1]) == 1", "test_one"), TABLE.format("([1], 1), ([2, 3], 5)")),
        (one(SUM), "def same(a, b):\n    assert a == b\n" + one("same(subtotal([2, 3]), 5)")),
        (one(SUM) + one(SUM, "test_again"), one(SUM)),
        (one(SUM, above="@pytest.mark.skip"), one(SUM)),
        (TABLE.format("([1], 1)"), TABLE.format("([1], 1), ([2, 3], 5)")),
    ],
)
def test_should_stay_quiet_when_a_test_is_only_reshaped_or_made_stricter(rules, before, after):
    assert rules(before, after) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (one(SUM), one("assert subtotal([2, 3]) == 6")),
        (one("want = 5\n    assert subtotal([5]) == want"), one("want = 6\n    assert subtotal([5]) == want")),
        (TABLE.format("([1], 1)"), TABLE.format("([1], 2)")),
        (one(SUM), one(SUM, above="@pytest.mark.skipif(sys.platform == 'aix', reason='')")),
    ],
)
def test_should_show_for_review_when_an_expectation_changes_and_the_test_still_runs(rules, before, after):
    assert rules(before, after, runs=True) == [("expected-changed", True)]


def test_should_stay_quiet_when_a_test_moves_or_goes_with_its_subject(rules):
    assert rules(one(SUM), None, {"tests/test_moved.py": HEADER + one(SUM, "test_adds_up")}) == []
    assert rules(one(SUM), None, {"src/shop/basket.py": "def check_stock(count):\n    return count > 0\n"}) == []


STEPS = "small = subtotal([1])\n    assert small == 1\n    large = subtotal([9])\n    assert large == 9"
EACH = "@pytest.mark.parametrize('n', [{}])\ndef test_each(n):\n    assert subtotal(prices=[n]) == n\n"


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        (one(STEPS), EACH.format("1, 9"), False),
        (one(STEPS), EACH.format("1, 8"), True),
        (one(STEPS), EACH.format("1, pytest.param(9, marks=pytest.mark.skip)"), True),
        (one(STEPS), one("for n in (9, 1):\n        assert subtotal([n]) == n", "test_loop"), False),
        (EACH.format("1, 9"), one(STEPS), False),
        (EACH.format("1, 9, 4"), one(STEPS), True),
        (EACH.format("1, 9"), EACH.format("1") + one("assert subtotal([9]) == 9", "test_nine"), False),
        (EACH.format("1") + one("assert subtotal([9]) == 9", "test_nine"), EACH.format("1, 9"), False),
    ],
)
def test_should_call_a_rearranged_test_weakened_only_when_a_check_is_lost(rules, before, after, lost):
    assert (("test-weakened", False) in rules(before, after)) is lost
