"""Which tests an edit can reach, by a map that is written out here."""

import textwrap
from dataclasses import replace

import pytest

from verifygate.lab.tree import content_digest
from verifygate.languages.base import Doubt
from verifygate.languages.python.affected.earlier_tree import EarlierTree
from verifygate.languages.python.affected.selection import Now, select
from verifygate.languages.python.affected.test_map import Family, Surroundings, TestMap
from verifygate.languages.python.source.codebase import Codebase
from verifygate.probe.calls import ANY_IMPORT, UNFOLLOWED, Calls, key_of

PRICES = """
    import functools
    import json
    import os

    import shop.hooks

    RATE = 5
    DOUBLE = RATE * 2
    USE_TZ = True
    _SEEN = {}

    def tax(amount):
        return amount * RATE

    def fee():
        return DOUBLE

    def read():
        return json.load(open("rates.json"))

    @functools.cache
    def table():
        return read()

    def quote():
        return table()["a"]

    def lookup(name):
        return name.upper()

    def remembered(name):
        if name not in _SEEN:
            _SEEN[name] = lookup(name)
        return _SEEN[name]

    def region():
        return os.environ.get("SHOP_REGION")

    def register(function):
        return function

    def untested():
        return 1

    class Basket:
        limit = 3

        def size(self):
            return 0
"""
FILES = {
    "shop/__init__.py": "",
    "shop/hooks.py": "",
    "shop/plugin.py": "",
    "shop/settings.py": "RATE = 1",
    "shop/prices.py": textwrap.dedent(PRICES),
    "shop/views.py": "from shop.prices import register, untested\n\n@register\ndef page():\n    return 1\n",
    "rates.json": "{}",
    "shop/stock.db": "",
    "README.md": "",
    "pytest.ini": "",
    "tests/conftest.py": "",
    "tests/test_a.py": "def helper():\n    return 1\n\ndef test_tax(): ...\n",
    "tests/test_b.py": "def test_basket():\n    assert Basket().limit\n",
}
# By test: the calls that it was seen to make, each from the one before.
CALLS = {
    "a::test_tax": "tax",
    "a::test_fee": "fee",
    "a::test_fills": "quote table read rates.json",
    "b::test_quotes": "quote",
    "a::test_looks": "remembered lookup",
    "b::test_recalls": "remembered",
    "b::test_region": "region",
    "b::test_size": "Basket.size",
    "b::test_basket": "",
}
HERE = Surroundings({"Python": "3"}, "a system", {})
ALL = None


def named(call):
    return f"{call}:<data>" if call in FILES else f"shop/prices.py:{call}"


def mapped(**families):
    tests, callers = {}, {"shop/prices.py:register": []}
    for test, calls in CALLS.items():
        file, name = f"tests/test_{test[0]}.py", test[3:]
        chain = [f"{file}:{name}", *map(named, calls.split())]
        tests.setdefault(file, {})[name] = families.get(name, Family("".join(map(key_of, chain))))
        for caller, callee in zip([None, *chain], chain, strict=False):
            callers.setdefault(callee, []).extend(filter(None, [caller]))
    modules = [path for path in FILES if path.endswith(".py") and path != "shop/plugin.py"]
    calls = Calls(modules, callers, {"shop/prices.py:register": ["shop/views.py"]})
    return TestMap(HERE, EarlierTree("", digests(FILES, 12), {}), calls, tests, [])


def digests(files, digits=32):
    return {path: content_digest(text.encode())[:digits] for path, text in files.items()}


def chosen(edits, known=None, here=HERE):
    files = {path: text for path, text in {**FILES, **edits}.items() if text is not None}

    def reading(texts):
        return lambda path: texts[path].encode() if path in texts else None

    now = Now(Codebase(files, reading(files)), digests(files), here, list(edits), [], reading(FILES))
    try:
        return {name.removeprefix("test_") for name in select(known or mapped(), now).chosen}
    except Doubt:
        return ALL


def edited(old, new):
    assert FILES["shop/prices.py"].count(old) == 1
    return {"shop/prices.py": FILES["shop/prices.py"].replace(old, new)}


@pytest.mark.parametrize(
    ("old", "new", "tests"),
    [
        ("amount * RATE", "amount + RATE", {"tax"}),
        ("RATE = 5", "RATE = 6", {"tax", "fee"}),
        ("DOUBLE = RATE * 2", "DOUBLE = len('ab')", {"fee"}),
        ("def fee():", "def fee(plain=True):", {"fee"}),
        ("json.load(", "json.loads(", {"fills", "quotes"}),
        ("name.upper()", "name.lower()", {"looks", "recalls"}),
        ("limit = 3", "limit = 4", {"basket", "size"}),
        ("    def size", "    def __len__(self):\n        return 0\n\n    def size", {"basket", "size"}),
        ("import json\n", "import pickle as json\n", {"fills", "quotes"}),
        ("import json\n", "if False:\n    import json\n", {"fills", "quotes"}),
        ("return DOUBLE", "return [_SEEN][0].clear()", {"fee", "looks", "recalls"}),
        ("def tax", "# Why.\ndef tax", {"tax"}),
    ],
)
def test_should_choose_only_the_tests_that_can_see_an_edit_when_its_reach_is_known(old, new, tests):
    assert chosen(edited(old, new)) == tests


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return function", "return None"),
        ("RATE = 5", "RATE = 5\nregister(tax)"),
        ("RATE = 5", "RATE = fee()"),
        ("def fee", "@register\ndef fee"),
        ("def untested():", "def renamed():"),
        ("import shop.hooks\n", ""),
        ("import os\n", "import os\nimport shop.plugin\n"),
        ("import os\n", "from os import *\n"),
        ("class Basket:", "class Gift(Base): ...\nclass Basket:"),
        ("def fee():", "def fee(:"),
        ("RATE = 5", "RATE = 5\nos.sep = '|'"),
        ("USE_TZ = True", "USE_TZ = False"),
    ],
)
def test_should_run_every_test_when_an_edit_can_act_at_import(old, new):
    assert chosen(edited(old, new)) is ALL


@pytest.mark.parametrize(
    ("edits", "tests"),
    [
        ({"rates.json": "[]"}, {"fills", "quotes"}),
        ({"more.json": "[]"}, {"fills", "quotes"}),
        ({"README.md": "A shop.", "docs/conf.py": "go()", "LICENSE": "MIT"}, {"tax"}),
        ({"shop/plugin.py": "go()"}, {"tax"}),
        (
            {"tests/test_b.py": FILES["tests/test_b.py"] + "# Why."},
            {"tax", "quotes", "recalls", "region", "size", "basket"},
        ),
        ({"tests/test_a.py": None}, {"quotes"}),
        ({"README.md": None}, ALL),
        ({"shop/settings.py": "RATE = 2"}, ALL),
        ({"shop/stock.db": "more"}, ALL),
        ({"shop/found_by_listing.py": ""}, ALL),
        ({"shop/hooks.py": None}, ALL),
        ({"pytest.ini": "[pytest]"}, ALL),
        ({"tests/conftest.py": "# Why."}, ALL),
    ],
)
def test_should_follow_a_file_or_else_run_every_test_when_it_changes(edits, tests):
    assert chosen(edits) == tests


@pytest.mark.parametrize(
    ("family", "system", "is_chosen"),
    [
        (Family(UNFOLLOWED), HERE.system, True),
        (Family("", failed=True), HERE.system, True),
        (Family("", skipped=1), "another", True),
        (Family("", skipped=1), HERE.system, False),
    ],
)
def test_should_choose_a_test_whatever_the_edit_when_the_map_cannot_speak_for_it(family, system, is_chosen):
    found = chosen(edited("amount * RATE", "0"), mapped(test_size=family), replace(HERE, system=system))

    assert found == {"tax", *["size"] * is_chosen}


def test_should_choose_the_readers_of_a_variable_when_it_differs_from_the_maps():
    assert chosen({}, here=replace(HERE, variables={"SHOP_REGION": "ab"})) == {"region"}


def test_should_run_every_test_when_the_packages_are_not_the_maps():
    assert chosen({}, here=replace(HERE, parts={"Python": "4"})) is ALL


@pytest.mark.parametrize(
    ("importer", "tests"), [("tests/test_a.py", {"tax", "fee", "fills", "looks", "quotes"}), (ANY_IMPORT, ALL)]
)
def test_should_choose_all_that_an_import_concerns_when_the_edited_function_ran_in_it(importer, tests):
    known = mapped()
    known.calls.importers["shop/prices.py:tax"] = [importer]

    assert chosen(edited("amount * RATE", "0"), known) == tests
