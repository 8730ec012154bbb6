import ast
import datetime
import decimal
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifygate.testgen.search.hints import Hints
from verifygate.testgen.search.inside.literals import literal, source
from verifygate.testgen.search.naming import name_for

ATOMS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5)
)
VALUES = st.recursive(
    ATOMS | st.sets(ATOMS, max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(ATOMS, inner, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(VALUES)
def test_should_read_back_as_the_same_value_when_it_is_plain_data(value):
    assert ast.literal_eval(literal(value)) == value


def test_should_spell_a_set_in_one_order_when_its_own_follows_the_hash_seed():
    assert literal(set("dcbae")) == "{'a', 'b', 'c', 'd', 'e'}"


def looped():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    "value",
    [object(), repr(object()), float("nan"), "a" * 601, 10**5000, looped(), ["/run/folder/file"]],
    ids=["object", "address", "nan", "long", "huge", "loop", "path"],
)
def test_should_decline_when_a_value_has_no_short_stable_literal(value):
    assert literal(value, ("/run/folder",)) is None


def test_should_name_the_imports_when_an_argument_needs_them():
    imports = set()
    text = source([datetime.date(2020, 1, 2), decimal.Decimal("1.5"), len], imports)
    assert text == "[datetime.date(2020, 1, 2), decimal.Decimal('1.5'), len]"
    assert imports == {"import datetime", "import decimal"}


def drawn(tmp_path, annotation):
    aliases = {"Size": ast.parse("Literal['s', 'm'] | None", mode="eval").body}
    return Hints(tmp_path).values(ast.parse(annotation, mode="eval").body, aliases)


def test_should_draw_values_of_the_hinted_type_when_it_is_nested_or_an_alias(tmp_path):
    assert sorted(drawn(tmp_path, "'Size'")) == ["'m'", "'s'", "None"]
    tables = [ast.literal_eval(text) for text in drawn(tmp_path, "dict[str, list[int]]")]
    assert {type(item) for table in tables for items in table.values() for item in items} == {int}


def test_should_draw_nothing_and_run_nothing_when_the_hint_is_unknown(tmp_path):
    assert drawn(tmp_path, f"open({str(tmp_path / 'made')!r}, 'w')") == drawn(tmp_path, "list[Order]") == []
    assert not (tmp_path / "made").exists()


def test_should_still_name_a_test_when_its_syntax_is_newer_than_this_python():
    draft = SimpleNamespace(raises="ValueError", steps=["price(3) ?? 4"])
    assert name_for("price", draft, ()) == "test_price_keeps_its_result_when_called"
