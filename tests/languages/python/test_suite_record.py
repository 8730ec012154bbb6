from dataclasses import replace

import pytest

from verifygate.engine.baseline import Baseline
from verifygate.engine.runner import Seconds
from verifygate.languages.base import Doubt
from verifygate.languages.python.runner.results import PytestResult, PytestRun
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.library_state import may_alter_a_library
from verifygate.languages.python.suite_record import Kept, SuiteRecord
from verifygate.model.evidence import Outcome
from verifygate.probe.calls import key_of
from verifygate.probe.messages import Reached

FEE, TAX = ("shop.py:fee", "a"), ("shop.py:tax", "b")
NAMES = {0: FEE, 1: TAX}


def result(name, *functions, hits=(), **fields):
    reached = Reached(frozenset(hits), ran="".join(key_of(f"shop.py:{one}") for one in functions))
    return replace(PytestResult(name, Outcome.PASSED, Seconds(1, 1), reached=reached), **fields)


def record(leavers="", **others):
    tests = {"a": result("a"), "f": result("f", "fee", hits=[0]), "t": result("t", "tax", hits=[1])}
    tests |= {"x": result("x"), "y": result("y"), **others}
    return SuiteRecord({name: Kept.of(one) for name, one in tests.items()}, frozenset(leavers), list(NAMES.items()))


def test_should_renumber_the_signals_of_the_tests_that_it_spares_when_a_function_is_edited():
    taxing = result("t", "tax", hits=[1], records={"inputs": [[[1, "total", ["number"]]]]})

    split = record(t=taxing).split("aftxy", (), ["shop.py:fee"], {5: TAX})

    assert (list(split.spared), split.touched, split.checkpoints("aftxyz")) == (list("txy"), {"f"}, (0, 1))
    assert (split.spared["t"].reached.hits, split.spared["t"].records) == (
        {5},
        {"inputs": [[[5, "total", ["number"]]]]},
    )


@pytest.mark.parametrize(
    ("known", "names"),
    [
        (record("t"), NAMES),
        (record(), {0: FEE}),
        (record(), {**NAMES, 2: ("shop.py:tax", "new")}),
        (record(t=result("t", outcome=Outcome.FAILED)), NAMES),
        (record(t=result("t", reached=Reached())), NAMES),
        (record(t=result("t", reached=Reached(ran="", executes=True))), NAMES),
        (record(t=result("t", records={"proof": [{}]})), NAMES),
    ],
)
def test_should_run_a_test_again_when_its_record_does_not_say_all(known, names):
    assert list(known.split("aftxy", (), (), names).spared) == list("fxy")


@pytest.mark.parametrize(
    ("known", "tests", "cases"),
    [
        (record("x"), "aftxy", "x"),
        (record("x"), "afty", ""),
        (record(), "aftyx", ""),
        (record(), "aftxy", "ftx"),
    ],
)
def test_should_run_them_all_when_state_or_order_is_in_doubt_or_little_is_spared(known, tests, cases):
    with pytest.raises(Doubt):
        known.split(tests, set(cases), (), NAMES)


def test_should_name_every_test_that_leaves_state_when_a_long_suite_is_put_together():
    leavers = {"7", "8", "9", "10", "249"}
    marked = SuiteRecord({}, frozenset(leavers), []).marked([result(str(n), state=1) for n in range(250)])

    assert Baseline((), PytestRun(marked)).leave_state == leavers | {"5", "6", "247", "248"}


@pytest.mark.parametrize(
    ("line", "alters"),
    [
        ("time.time = None", True),
        ("del sys.modules['a']", True),
        ("logging.disable()", True),
        ("patcher.start()", True),
        ("shop.open()", False),
        ("now = time.time()", False),
        ("time.sleep(1)", False),
        ("monkeypatch.setattr(time, 'time', None)", False),
        ("patcher.size = 1", False),
    ],
)
def test_should_doubt_a_function_only_when_it_may_alter_a_library(line, alters):
    text = f"import logging, shop, sys, time\ndef step(patcher, monkeypatch):\n    {line}\n"
    source = Codebase(["a.py"], lambda path: text.encode()).module("a.py")

    assert may_alter_a_library(source, *source.definitions.values(), ["shop"]) is alters
