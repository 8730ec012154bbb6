from dataclasses import replace

import pytest
from scripted import (
    FAIL,
    FAULT,
    FORK,
    PASS,
    PLAIN,
    SKIP,
    UNAVAILABLE,
    WARM,
    BusyPool,
    ScriptedRunner,
    after,
    changed,
    fails_if,
    in_turn,
    instead,
    judge_of,
    leaves,
    load_error,
    on_parent,
    when,
)

from verifygate.engine.baseline import Doubts
from verifygate.engine.order import (
    CASES_ALONE,
    MOST_NARROWED,
    TESTS_ALONE,
    Dependence,
    Order,
    OrderCheck,
    find_culprit,
    shuffle,
    to_run_alone,
)
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Parent, RunRequest, RunResult
from verifygate.model.evidence import Gap, Shuffle

REVERSES, KEEPS_ORDER = 1, 2


def order_of(runner, tests=None, seed=REVERSES, early=None, doubts=Doubts(), pool=Pool):
    judge = judge_of(runner, pool)
    return OrderCheck(judge.pool, judge.baseline, judge.controls, tests or {}, seed).judge(early, doubts)


def passing(*tests):
    return dict.fromkeys(tests, PASS)


def needs(test):
    return when(after(test), PASS, FAIL)


def only_today(script):
    return when(on_parent, PASS, script)


def is_shuffled(request):
    return request.shuffle is not None


def shuffles(runner):
    return [(request.route, request.shuffle) for request in runner.requests if is_shuffled(request)]


@pytest.mark.parametrize("culprit", "abcdefg")
def test_should_find_the_culprit_when_it_is_any_one_of_the_tests(culprit):
    assert find_culprit("abcdefg", lambda some: culprit in some) == culprit


@pytest.mark.parametrize("pair", ["ab", "ah", "bf", "de", "eg"])
def test_should_name_the_later_test_when_it_takes_two_together(pair):
    assert find_culprit("abcdefgh", lambda some: set(pair) <= set(some)) == pair[1]


@pytest.mark.parametrize(("tests", "effect"), [("", True), ("ab", False)])
def test_should_find_no_culprit_when_there_are_no_tests_or_they_have_no_effect(tests, effect):
    assert find_culprit(tests, lambda some: effect) is None


def test_should_need_few_and_ever_shorter_runs_when_it_searches_many_tests():
    sizes = []

    def has_effect(some):
        sizes.append(len(some))
        return "t63" in some

    find_culprit([f"t{number}" for number in range(64)], has_effect)

    assert sizes == [64, 32, 32, 16, 16, 8, 8, 4, 4, 2, 2, 1, 1]


@pytest.mark.parametrize(
    ("dependence", "order"),
    [
        (Dependence("a", "b", False, 1), ["b", "a"]),
        (Dependence("a", "b", True, 1), ["a"]),
        (Dependence("a", None, False, 1), ["a"]),
    ],
)
def test_should_give_the_order_that_fails_when_a_dependence_is_known(dependence, order):
    assert dependence.failing_order == order


def test_should_shuffle_on_the_next_route_when_the_fastest_cannot():
    runner = ScriptedRunner(
        passing(*"ab"), (WARM, FORK, PLAIN), instead(lambda request: request.route == WARM, UNAVAILABLE)
    )

    route, run = shuffle(Pool(runner), (WARM, FORK, PLAIN), 7)

    assert (route, run.tests, shuffles(runner)) == (FORK, ("b", "a"), [(WARM, 7), (FORK, 7)])


def test_should_run_each_new_passing_case_alone_when_the_project_is_preloaded():
    new = [f"a[{number}]" for number in range(TESTS_ALONE + 1)]
    runner = ScriptedRunner({**passing("old", "altered", *new), "fails": FAIL, "skips": SKIP})

    order = order_of(runner, changed(*new, "fails", "skips") | changed("altered", new=False))

    assert order == Order(Shuffle(REVERSES, len(runner.suite), len(new)))
    assert [request.tests for request in runner.requests if request.bounds] == [(test,) for test in new]


def test_should_take_a_few_cases_of_each_test_in_turn_when_each_run_costs_a_start():
    tests = [f"{name}[{number}]" for name in "ab" for number in range(CASES_ALONE + 2)]
    baseline = judge_of(ScriptedRunner(passing(*tests), (PLAIN,))).baseline

    assert to_run_alone(baseline, changed(*tests)) == [f"{name}[{n}]" for n in range(CASES_ALONE) for name in "ab"]


@pytest.mark.parametrize(
    ("route", "count", "notes"),
    [
        (PLAIN, TESTS_ALONE + 1, (f"{TESTS_ALONE} of the {TESTS_ALONE + 1} new cases of `check` were run alone.",)),
        (PLAIN, TESTS_ALONE, ()),
        (WARM, TESTS_ALONE + 1, ()),
    ],
)
def test_should_say_so_when_there_were_too_many_new_tests_to_run_each_alone(route, count, notes):
    tests = [f"t{number}" for number in range(count)]

    assert order_of(ScriptedRunner(passing(*tests), (route,)), changed(*tests)).notes == notes


@pytest.mark.parametrize(
    ("selects", "alone", "note"),
    [(True, 1, "`check` cannot shuffle its tests."), (False, 0, "`check` cannot shuffle its tests or run one alone.")],
)
def test_should_say_what_was_not_checked_when_the_runner_cannot_shuffle(selects, alone, note):
    runner = ScriptedRunner(passing(*"ab"), selects=selects, orders=False, shuffles=False)

    assert order_of(runner, changed("a")) == Order(Shuffle(REVERSES, 0, alone), notes=(note,))
    assert shuffles(runner) == []


@pytest.mark.parametrize(("orders", "runs"), [(True, 1), (False, 0)])
def test_should_spare_a_lone_test_its_runs_only_when_the_runner_takes_no_order(orders, runs):
    runner = ScriptedRunner(passing("a"), orders=orders)

    assert order_of(runner, changed("a")) == Order(Shuffle(REVERSES, runs, runs))
    assert len(runner.requests) == 2 * runs


def test_should_name_the_helper_when_a_new_test_fails_alone():
    runner = ScriptedRunner({**passing(*"abc"), "new": needs("b"), "z": PASS})

    order = order_of(runner, changed("new"), KEEPS_ORDER)

    assert order == Order(Shuffle(KEEPS_ORDER, 5, 1), (Dependence("new", "b", True, KEEPS_ORDER),))
    assert runner.requests[-1] == RunRequest(PLAIN, ("new",))


def test_should_name_the_spoiler_when_a_test_fails_after_it_in_the_shuffle():
    runner = ScriptedRunner(
        {"a": PASS, "victim": fails_if(after("new")), **passing("b", "new", "c")}, (WARM, FORK, PLAIN)
    )

    order = order_of(runner, changed("new"))

    assert order.dependences == (Dependence("victim", "new", False, REVERSES),)
    assert runner.requests[-1] == RunRequest(PLAIN, ("new", "victim"))
    assert [request.tests for request in runner.requests if request.edit] == [("c", "b", "victim")]


def test_should_bisect_nothing_when_the_parent_fails_in_the_same_order():
    runner = ScriptedRunner({"a": fails_if(after("c")), **passing("b", "c")})

    assert order_of(runner).dependences == (Dependence("a", None, False, REVERSES, inherited=True),)
    assert {request.tests for request in runner.requests} == {None, ("a",), ("c", "b", "a")}


def test_should_ask_the_parent_of_the_test_alone_when_it_needs_another():
    runner = ScriptedRunner({"a": PASS, "b": needs("a"), "c": PASS})

    assert order_of(runner).dependences == (Dependence("b", None, True, REVERSES, inherited=True),)
    assert [(request.tests, request.shuffle) for request in runner.requests if request.edit] == [(("b",), None)]


def test_should_call_it_chance_when_a_failure_comes_on_the_parent_and_not_again_today():
    order = order_of(ScriptedRunner({"a": when(on_parent, FAIL, in_turn(PASS, FAIL, PASS)), "b": PASS}))

    assert (order.dependences, order.doubts) == ((), Doubts(flaky=frozenset("a")))


def test_should_excuse_a_dependence_when_the_parent_has_it_and_a_third_test_hid_it_there():
    spoiled = fails_if(lambda scene: "c" in scene.before and not (scene.on_parent and "b" in scene.before))

    order = order_of(ScriptedRunner({"a": spoiled, **passing("b", "c")}))

    assert order.dependences == (Dependence("a", "c", False, REVERSES, inherited=True),)


@pytest.mark.parametrize("is_edited", [False, True])
def test_should_blame_no_untouched_test_when_the_parent_cannot_say_whether_it_depended_on_order(is_edited):
    amend = instead(lambda request: request.edit is Parent.AS_IT_WAS, FAULT)
    runner = ScriptedRunner({"a": fails_if(after("b")), "b": PASS}, (WARM, FORK, PLAIN), amend)

    order = order_of(runner, changed("b", new=False) if is_edited else {})

    said = f"a fails in another order. Asked whether it did so before, the parent gave no answer: {FAULT.explanation}"
    assert order.gaps == (() if is_edited else (Gap("isolation", said),))
    assert len(order.dependences) == is_edited


@pytest.mark.parametrize("inherited", [True, False])
def test_should_ask_the_parent_as_it_was_when_both_tests_are_old(inherited):
    spoiled = fails_if(after("b"))
    runner = ScriptedRunner({"a": spoiled if inherited else only_today(spoiled), "b": PASS}, (WARM, FORK, PLAIN))

    assert order_of(runner).dependences == (Dependence("a", None if inherited else "b", False, REVERSES, inherited),)
    assert RunRequest(FORK, ("b", "a"), edit=Parent.AS_IT_WAS) in runner.requests


def test_should_hold_nothing_against_the_user_when_only_the_fast_routes_show_the_dependence():
    runner = ScriptedRunner({"a": fails_if(lambda s: s.before and s.route != PLAIN), "b": PASS}, (WARM, FORK, PLAIN))

    assert order_of(runner, changed("b")) == Order(Shuffle(REVERSES, 2, 1), misled="a")


def test_should_not_let_a_dependence_go_when_the_last_route_gives_no_answer():
    amend = instead(lambda request: request.route == PLAIN, FAULT)

    order = order_of(ScriptedRunner({"a": fails_if(after("b")), "b": PASS}, amend=amend), changed("b"))

    said = "Run plainly in the order that fails it, a gave no answer: the disk is full"
    assert order.gaps == (Gap("isolation", said),)


def test_should_not_ask_again_when_the_only_route_has_shown_the_dependence():
    def runs(routes):
        runner = ScriptedRunner({"a": fails_if(after("b")), "b": PASS}, routes)
        assert order_of(runner, changed("b")).dependences
        return len(runner.requests)

    assert runs((PLAIN,)) == runs((WARM, PLAIN)) - 1


@pytest.mark.parametrize("failures", [1, 2, 3, 4])
def test_should_blame_chance_when_the_failure_does_not_keep_coming(failures):
    runner = ScriptedRunner({"a": when(after("b"), in_turn(*[FAIL] * failures, PASS)), "b": PASS})

    order = order_of(runner, changed("b"), doubts=Doubts(suspects=frozenset("z")))

    assert (order.dependences, order.doubts) == ((), Doubts(frozenset("a"), frozenset("z")))


def test_should_blame_company_when_a_test_fails_only_in_a_shuffle_beside_other_runs():
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.crowded and not scene.request.watch), "b": PASS})

    order = order_of(runner, pool=BusyPool)

    assert (order.dependences, order.doubts) == ((), Doubts(suspects=frozenset("a")))


@pytest.mark.parametrize("script", [(PASS, FAIL, FAIL, PASS), (PASS, FAIL, PASS, FAIL, PASS)], ids=["alone", "after b"])
def test_should_not_blame_company_when_the_failure_came_once_without_it(script):
    order = order_of(ScriptedRunner({"a": only_today(in_turn(*script)), "b": PASS}), pool=BusyPool)

    assert (order.dependences, order.doubts) == ((), Doubts(flaky=frozenset("a")))


def test_should_suspect_a_test_when_the_shuffle_met_another_run_and_passed_on_a_repeat():
    amend = instead(is_shuffled, contended=True, crowded=True)

    order = order_of(ScriptedRunner({"a": in_turn(PASS, FAIL, PASS)}, amend=amend))

    assert order.doubts == Doubts(suspects=frozenset("a"))


def test_should_look_for_no_dependence_when_the_test_is_failing_or_flaky():
    new = when(lambda scene: scene.route == WARM, in_turn(PASS, FAIL, PASS, FAIL))
    runner = ScriptedRunner({"fails": FAIL, "known": in_turn(PASS, FAIL), "new": new, "z": PASS})

    order = order_of(runner, changed("new"), doubts=Doubts(frozenset({"known"})))

    assert (order.dependences, order.misled, order.doubts.flaky) == ((), "", {"known", "new"})


def test_should_use_the_early_shuffle_when_its_route_is_still_trusted():
    runner = ScriptedRunner(passing(*"ab"))

    assert order_of(runner, early=(WARM, RunResult((replace(PASS, id="a"),)))).shuffle.tests == 1
    assert runner.requests == []


def test_should_shuffle_again_when_the_early_shuffles_route_has_been_dropped():
    runner = ScriptedRunner(passing(*"ab"), (PLAIN,))

    assert order_of(runner, early=(WARM, RunResult((replace(FAIL, id="a"),)))) == Order(Shuffle(REVERSES, 2, 0))


def test_should_shuffle_on_the_last_route_when_the_fastest_gives_no_answer():
    amend = instead(lambda request: is_shuffled(request) and request.route == WARM, FAULT)
    runner = ScriptedRunner(passing(*"ab"), (WARM, FORK, PLAIN), amend)

    assert order_of(runner) == Order(Shuffle(REVERSES, 2, 0))
    assert shuffles(runner) == [(WARM, REVERSES), (PLAIN, REVERSES)]


@pytest.mark.parametrize(
    ("answer", "said"),
    [(FAULT, "the disk is full"), (RunResult(errors=(load_error(),) * 2), "ImportError: no shop" * 2)],
)
def test_should_leave_isolation_inconclusive_when_the_shuffled_run_gives_no_answer(answer, said):
    runner = ScriptedRunner(passing(*"ab"), (PLAIN,), instead(is_shuffled, answer))

    assert order_of(runner).gaps == (Gap("isolation", f"The shuffled run gave no answer: {said}"),)
    assert len(runner.requests) == 1


def test_should_leave_isolation_inconclusive_when_the_shuffled_run_ran_nothing():
    order = order_of(ScriptedRunner(passing(*"ab"), amend=instead(is_shuffled, RunResult())))

    assert order.gaps == (Gap("isolation", "The shuffled run gave no answer: it ran no test"),)


@pytest.mark.parametrize("answer", [FAULT, RunResult(), RunResult(errors=(load_error(),))])
def test_should_leave_isolation_inconclusive_when_a_new_test_could_not_be_run_alone(answer):
    runner = ScriptedRunner(passing(*"ab"), amend=instead(lambda request: request.tests == ("b",), answer))

    (gap,) = order_of(runner, changed("b")).gaps

    assert (gap.item, gap.message.partition(":")[0]) == ("isolation", "Run alone, b gave no answer")


def test_should_find_a_new_spoiler_when_the_shuffle_also_put_it_after_its_victim():
    runner = ScriptedRunner(
        {"a": PASS, "victim": fails_if(after("new")), "new": leaves(1), "old": leaves(2), "z": PASS}
    )

    order = order_of(runner, changed("new", "z"), KEEPS_ORDER)

    assert order.dependences == (Dependence("victim", "new", False, KEEPS_ORDER),)
    assert ("new", "a", "victim") in [request.tests for request in runner.requests]


@pytest.mark.parametrize(
    ("shuffled", "expected"),
    [("XabYcd", "XYab"), ("aXYbcd", "XYa"), ("cdYXba", "XYc"), ("YbcaXd", "XYa"), ("abcd", "XYabc"), ("XY", "XYabc")],
)
def test_should_run_a_test_after_the_newcomers_when_it_came_before_one_in_both_orders(shuffled, expected):
    suite = {"a": PASS, "X": leaves(1), "b": PASS, "c": PASS, "fails": FAIL, "Y": leaves(2), "d": PASS}
    early = RunResult(tuple(replace(PASS, id=test) for test in shuffled))
    runner = ScriptedRunner(suite)

    order_of(runner, changed(*"XY", new=False), early=(WARM, early))

    assert runner.requests[-1].tests == tuple(expected)


def test_should_spare_the_extra_order_when_the_newcomers_leave_nothing_by_themselves():
    runner = ScriptedRunner({"a": PASS, "new": when(after("a"), leaves(1))})

    order_of(runner, changed("new", new=False), KEEPS_ORDER)

    assert [request.tests for request in runner.requests] == [None, ("new",)]


def test_should_spare_the_extra_order_when_no_test_came_before_the_newcomers():
    runner = ScriptedRunner({"new": leaves(1), "a": PASS})

    order_of(runner, changed("new", new=False), KEEPS_ORDER)

    assert [request.tests for request in runner.requests] == [None]


def test_should_shuffle_the_changed_files_with_more_seeds_when_the_runner_takes_no_order():
    runner = ScriptedRunner(passing("x.py::a", "x.py::new", "y.py::b"), (PLAIN,), orders=False)

    order_of(runner, changed("x.py::new", new=False), 4)

    both = ("x.py::a", "x.py::new")
    assert [(request.shuffle, request.tests) for request in runner.requests] == [(4, None), (5, both), (6, both)]
    assert {request.route for request in runner.requests} == {PLAIN}


def test_should_shuffle_once_when_the_runner_takes_no_order_and_no_test_changed():
    runner = ScriptedRunner(passing(*"ab"), orders=False)

    order_of(runner)

    assert shuffles(runner) == [(WARM, REVERSES)]


def test_should_find_the_spoiler_among_its_files_tests_by_seeds_when_the_runner_takes_no_order():
    suite = {"x.py::victim": fails_if(after("x.py::new")), **passing("x.py::a", "x.py::new", "y.py::b")}
    runner = ScriptedRunner(suite, (PLAIN,), orders=False)

    order = order_of(runner, changed("x.py::new"), KEEPS_ORDER)

    assert order.dependences == (Dependence("x.py::victim", "x.py::new", False, KEEPS_ORDER + 1),)
    assert runner.requests[-1].shuffle == KEEPS_ORDER + 1
    assert not any("y.py::b" in request.tests for request in runner.requests if request.tests)


def test_should_use_no_seed_when_a_runner_that_takes_no_order_has_a_test_that_fails_alone():
    runner = ScriptedRunner({"a": PASS, "new": needs("a")}, (PLAIN,), orders=False)

    assert order_of(runner, changed("new")).dependences == (Dependence("new", "a", True, REVERSES),)
    assert runner.requests[-1] == RunRequest(PLAIN, ("new",))


@pytest.mark.parametrize(("inherited", "gaps"), [(True, 0), (False, 1)])
def test_should_narrow_the_changed_tests_first_and_name_another_when_there_are_too_many(inherited, gaps):
    victims = [f"t{number:02}" for number in range(MOST_NARROWED + 1)]
    spoiled = fails_if(after("z"))
    suite = {**dict.fromkeys(victims, spoiled if inherited else only_today(spoiled)), "z": PASS, "new": PASS}

    order = order_of(ScriptedRunner(suite), changed(victims[-1], new=False) | changed("new"))

    assert [found.test for found in order.dependences] == [victims[-1], *victims[:-2]]
    assert (
        order.gaps == (Gap("isolation", f"{victims[-2]} also fails in another order; mend the others first."),) * gaps
    )


def test_should_not_excuse_a_new_test_by_the_parent_when_there_are_too_many_to_narrow():
    victims = [f"t{number:02}" for number in range(MOST_NARROWED + 1)]
    runner = ScriptedRunner({**dict.fromkeys(victims, fails_if(after("z"))), "z": fails_if(on_parent)})

    assert [gap.message.split()[0] for gap in order_of(runner, changed(*victims)).gaps] == [victims[-1]]


def test_should_keep_each_test_that_is_needed_when_it_takes_three_together():
    assert find_culprit("abcdefgh", lambda some: set("aeg") <= set(some)) == "g"


@pytest.mark.parametrize(("orders", "alone"), [(True, 5), (False, 1)])
def test_should_run_one_case_of_a_test_alone_when_the_runner_may_run_all_of_them_for_it(orders, alone):
    tests = [f"a[{number}]" for number in range(7)]

    assert order_of(ScriptedRunner(passing(*tests), (PLAIN,), orders=orders), changed(*tests)).shuffle.alone == alone


def test_should_ask_the_parent_when_the_test_was_altered_and_is_not_new():
    order = order_of(ScriptedRunner({"a": fails_if(after("b")), "b": PASS}), changed("a", new=False))

    assert order.dependences == (Dependence("a", None, False, REVERSES, inherited=True),)


def test_should_find_the_spoiler_in_another_file_when_the_runner_takes_an_order():
    order = order_of(ScriptedRunner({"x.py::a": fails_if(after("y.py::b")), "y.py::b": PASS}), changed("y.py::b"))

    assert order.dependences == (Dependence("x.py::a", "y.py::b", False, REVERSES),)


@pytest.mark.parametrize("inherited", [True, False])
@pytest.mark.parametrize("seed", [REVERSES, KEEPS_ORDER])
def test_should_give_the_parent_and_the_last_route_seeds_too_when_the_runner_takes_no_order(inherited, seed):
    spoiled = fails_if(after("b"))
    runner = ScriptedRunner({"a": spoiled if inherited else only_today(spoiled), "b": PASS}, orders=False)
    early = (WARM, RunResult((replace(PASS, id="b"), replace(FAIL, id="a"))))

    assert order_of(runner, seed=seed, early=early).dependences == (
        Dependence("a", None if inherited else "b", False, seed, inherited),
    )


def test_should_look_only_among_its_files_tests_when_the_runner_takes_no_order():
    runner = ScriptedRunner({"x.py::a": fails_if(after("x.py::b")), **passing("x.py::b", "y.py::c")}, orders=False)

    order_of(runner)

    assert {test for request in runner.requests for test in request.tests or ()} == {"x.py::a", "x.py::b"}


def test_should_excuse_the_rest_by_the_parent_when_there_are_too_many_and_the_runner_takes_no_order():
    victims = [f"t{number:02}" for number in range(MOST_NARROWED + 1)]
    runner = ScriptedRunner({**dict.fromkeys(victims, fails_if(after("z"))), "z": PASS}, orders=False)

    assert order_of(runner).gaps == ()


def test_should_leave_isolation_inconclusive_when_no_route_can_shuffle():
    order = order_of(ScriptedRunner(passing(*"ab"), amend=instead(is_shuffled, UNAVAILABLE)))

    assert order.gaps == (Gap("isolation", "The shuffled run gave no answer: a thread is running"),)


def test_should_give_the_parent_seeds_for_the_two_tests_when_a_third_hid_their_dependence_there():
    spoiled = fails_if(lambda scene: "c" in scene.before and not (scene.on_parent and "b" in scene.before))

    order = order_of(ScriptedRunner({"a": spoiled, **passing("b", "c")}, orders=False))

    assert order.dependences == (Dependence("a", "c", False, REVERSES, inherited=True),)


def test_should_ask_the_parent_once_for_each_order_when_it_fails_in_it():
    judge = judge_of(runner := ScriptedRunner({"a": fails_if(after("c")), **passing("b", "c")}))
    for seed in (REVERSES, REVERSES, REVERSES + 2):
        order = OrderCheck(judge.pool, judge.baseline, judge.controls, {}, seed).judge(None, Doubts())
        assert order.dependences == (Dependence("a", None, False, seed, inherited=True),)
    assert sum(request.edit is Parent.AS_IT_WAS for request in runner.requests) == 2


def test_should_ask_the_parent_of_each_test_when_it_has_only_one_of_two_dependences():
    spoiled = fails_if(after("c"))
    order = order_of(ScriptedRunner({"a": spoiled, "b": only_today(spoiled), "c": PASS}))
    assert [(found.test, found.inherited) for found in order.dependences] == [("a", True), ("b", False)]
