import pytest

from verifygate.ledger.lessons import read_lessons

RULES = """
# Lessons
From reviews of `src/`.
## Money is never a float

- **Paths:** `src/shop/money/`, `**/prices.py`
- **Test:** `tests/test_money.py::test_should_keep_cents`

## Others

1. Lock the stock before you read it, in src/shop/stock.py::take. See test_should_sell_once.
2. Write short commits, e.g. as in https://example.com/src/shop/cart.py and/or below.

| Rule | Files | Test |
|---|---|---|
| No query in a template | `*.html` | |

## src/shop/tax.py
- Round once: `test_should_round`
"""


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ("src/shop/money/cents.py", [(4, ("tests/test_money.py::test_should_keep_cents",))]),
        ("lib/prices.py", [(4, ("tests/test_money.py::test_should_keep_cents",))]),
        ("src/shop/stock.py", [(11, ("test_should_sell_once",))]),
        ("templates/cart.html", [(16, ())]),
        ("src/shop/tax.py", [(19, ("test_should_round",))]),
        ("src/shop/cart.py", []),
    ],
)
def test_should_claim_a_rule_with_its_test_only_when_it_names_a_changed_path(changed, expected):
    assert [(one.line, one.names) for one in read_lessons(RULES, "RULES.md", [changed])] == expected
