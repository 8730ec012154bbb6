from dataclasses import replace

import pytest
from scripted import FAIL, PASS, ScriptedRunner, in_turn, judge_of, mutant, mutation, takes

from verifygate.engine.test_selection import Reach, Scope, Selection, Selector

SLOW = takes(0, wall=2)


def select(suite, reach=None, changed=(), **where):
    selector = Selector(judge_of(ScriptedRunner(suite)).baseline, changed)
    return selector.select(mutant(**where), mutation(), reach or Reach(tuple(reversed(suite))))


def passing(*tests):
    return dict.fromkeys(tests, PASS)


def test_should_choose_the_sound_tests_that_run_the_line_when_only_they_can_see_it():
    suite = {"a": PASS, "fails": FAIL, "flaky": in_turn(FAIL, PASS), "elsewhere": PASS, "z": PASS}
    reach = Reach(("z", "flaky", "fails", "unknown", "a"))

    assert select(suite, reach) == Selection(mutation(), reach, ("a", "z"), never_different=False)


@pytest.mark.parametrize("scope", [Scope.LOADING, Scope.UNKNOWN])
@pytest.mark.parametrize(("reached", "tests"), [(("b",), ("b",)), ((), ("a", "b")), (("fails",), ("a", "b"))])
def test_should_fall_back_on_every_sound_test_when_any_could_see_the_mutant(scope, reached, tests):
    reach = Reach(reached, scope, differing=())

    assert select({"a": PASS, "b": PASS, "fails": FAIL}, reach) == Selection(mutation(), reach, tests)


@pytest.mark.parametrize("scope", [Scope.STATE, Scope.FILES])
def test_should_choose_nothing_when_no_test_runs_the_line(scope):
    assert select(passing("a"), Reach((), scope)).tests == ()


def test_should_leave_out_a_test_when_the_mutant_makes_no_difference_to_its_values():
    selection = select(passing(*"abcde"), Reach(tuple("abcde"), differing=tuple("cde")))

    assert (selection.tests, selection.never_different) == (tuple("cde"), False)


@pytest.mark.parametrize(("differs", "tests"), [(PASS, ("c", "a")), (FAIL, ("a", "b"))])
def test_should_add_a_witness_when_only_one_test_has_a_value_that_differs(differs, tests):
    assert select({**passing(*"ab"), "c": differs}, Reach(tuple("abc"), differing=("c",))).tests == tests


def test_should_keep_a_few_witnesses_when_the_mutant_makes_no_difference_in_any_test():
    selection = select(passing(*"abcdef"), Reach(tuple("abcdef"), differing=()))

    assert (selection.tests, selection.never_different) == (("a", "b"), True)


def test_should_put_changed_tests_first_and_slow_ones_last_when_it_ranks():
    suite = {"slow": SLOW, "slow_new": SLOW, "test_shop": PASS, "new": PASS}

    assert select(suite, changed={"slow_new", "new"}).tests == ("new", "test_shop", "slow_new", "slow")


def test_should_prefer_a_test_when_its_name_shares_words_with_the_function_or_its_file():
    suite = passing("is_of_no_use", "test_tax", "test_TOTAL", "test_cart_net_total")

    selection = select(suite, unit="Cart.net_total_of", path="src/_Tax.py")

    assert selection.tests == ("test_cart_net_total", "test_tax", "test_TOTAL", "is_of_no_use")


def test_should_count_a_three_letter_word_when_it_compares_names():
    assert select(passing("other", "test_net"), unit="net").tests == ("test_net", "other")


def test_should_try_one_case_of_each_function_first_when_tests_have_parameters():
    assert select(passing("shop[1]", "shop[2]", "b[1]", "b[2]")).tests == ("shop[1]", "b[1]", "shop[2]", "b[2]")


def test_should_prefer_the_test_that_runs_more_of_the_change_when_nothing_else_differs():
    assert select({"a": PASS, "b": replace(PASS, breadth=5)}).tests == ("b", "a")


def test_should_keep_every_test_and_return_to_the_suites_order_when_there_are_many():
    names = [f"t{number:02}" for number in reversed(range(30))]
    suite = {"slow": SLOW} | {name: replace(PASS, breadth=at) for at, name in enumerate(names)}

    assert select(suite).tests == (*names[:-11:-1], *names[:20], "slow")


def test_should_call_a_test_slow_when_it_takes_over_half_a_second():
    assert select({"a": takes(0, wall=0.6), "b": takes(0, wall=0.5), "c": PASS}).tests == ("b", "c", "a")


def test_should_take_only_underscores_off_a_files_name_when_it_compares_names():
    assert select(passing("html", "xml"), path="_Xml.py").tests == ("xml", "html")
