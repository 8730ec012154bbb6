from dataclasses import replace

import pytest
from scripted import (
    FAIL,
    FILE,
    FORK,
    PASS,
    PLAIN,
    WARM,
    BusyPool,
    ScriptedAdapter,
    ScriptedRunner,
    after,
    changed,
    fails_if,
    in_turn,
    instead,
    judge_of,
    load_error,
    mutant,
    mutated,
    on_parent,
    target,
    when,
)

from verifygate.engine.mutation_run import Target
from verifygate.engine.old_debt import (
    MOST_REPEATED,
    TRIES,
    flaky_on_the_parent,
    is_as_it_was,
    old_debt,
    way_of_failing,
)
from verifygate.engine.pipeline import Pipeline, Plan
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Parent, RunRequest
from verifygate.engine.test_selection import Reach
from verifygate.model.evidence import Failure, MutantStatus, Outcome, Row, RowKind
from verifygate.model.options import Options, Step

ROUTES = (WARM, FORK, PLAIN)
WAVERS = when(lambda scene: scene.request.chance == 1, PASS, FAIL)


def says(output):
    return replace(FAIL, output=output)


def debt_of(runner, edited=(), pool=Pool):
    judge = judge_of(runner, pool)
    return old_debt(judge.pool, judge.baseline, edited)


def evidence_of(runner, adapter=None, options=None, **plan):
    with Pool(runner) as pool:
        return Pipeline(pool, adapter or ScriptedAdapter(), Plan(options or Options(), **plan)).run()


def row(*tests, note=""):
    return Row("r", "shop.py", 1, "total", RowKind.FUNCTION, "total", "unit", "", tests=tests, note=note)


def test_should_take_the_error_and_the_tests_own_statement_when_the_runner_marks_them():
    output = (
        "a heading\nt.py:3: in test_a\n    pay(5)\nshop.py:9: in pay\n    raise Down\nE   Down: no\nE   bank\ncaptured"
    )

    assert way_of_failing(output) == ("Down", ":", "no", "bank", "pay", "(", "5", ")")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("<Cart at 0x7f00aa01>", "<Cart at 0x7f00bb02>", True),
        ("FAIL after 0.25s", "FAIL after 31 ms", True),
        ("cart.go:12: want 5", "cart.go:40: want 5", True),
        ("at line 3", "at line 9", True),
        ("no /tmp/a/cart.txt", "no /tmp/b/c/cart.txt", True),
        ("no /tmp/a/cart.txt", "no /tmp/a/till.txt", False),
        ("want 5, got 4", "want 5, got 3", False),
    ],
)
def test_should_overlook_only_what_is_incidental_when_it_compares_failures(one, other, same):
    assert (way_of_failing(one) == way_of_failing(other)) is same


def test_should_leave_nothing_in_the_place_of_what_is_incidental():
    assert way_of_failing("took 3 ms today") == ("took", "today")


def test_should_ask_the_parent_nothing_when_nothing_fails():
    runner = ScriptedRunner({"a": PASS})

    assert (debt_of(runner), runner.requests) == (frozenset(), [])


def test_should_excuse_a_failure_with_one_plain_run_of_the_whole_parent_when_it_is_the_same_there():
    runner = ScriptedRunner({"a": PASS, "old": FAIL}, ROUTES)

    assert debt_of(runner) == {"old"}
    assert runner.requests == [RunRequest(PLAIN, edit=Parent.AS_IT_WAS, explain=True, until=frozenset({"old"}))]


@pytest.mark.parametrize("on_the_parent", [PASS, None, says("KeyError 5"), says("assert 4")])
def test_should_not_excuse_a_failure_when_the_parent_has_none_or_another(on_the_parent):
    assert debt_of(ScriptedRunner({"t": when(on_parent, on_the_parent, says("assert 5"))})) == frozenset()


def test_should_repeat_nothing_when_the_parent_fails_with_another_kind_of_error():
    runner = ScriptedRunner({"t": when(on_parent, says("KeyError 5"), says("assert 5"))})

    debt_of(runner)

    assert len(runner.requests) == 1


def test_should_not_excuse_a_test_when_the_change_edited_it():
    assert debt_of(ScriptedRunner({"edited": FAIL, "old": FAIL}), {"edited"}) == {"old"}


@pytest.mark.parametrize(("edited", "excused"), [((), {"loading"}), ({FILE}, set())])
def test_should_excuse_a_file_that_does_not_load_only_when_it_was_not_edited(edited, excused):
    error = replace(load_error(), test="loading")
    runner = ScriptedRunner({"a": PASS}, amend=instead(lambda request: True, errors=(error,)))

    assert debt_of(runner, edited) == excused


def test_should_not_excuse_a_file_when_it_loads_on_the_parent():
    runner = ScriptedRunner({"a": PASS}, amend=instead(lambda request: not request.edit, errors=(load_error(),)))

    assert (debt_of(runner), len(runner.requests)) == (frozenset(), 1)


def test_should_excuse_nothing_when_the_parents_run_loaded_todays_code():
    runner = ScriptedRunner({"old": FAIL}, amend=instead(lambda request: request.edit, foreign=("/src/shop.py",)))

    assert debt_of(runner) == frozenset()


@pytest.mark.parametrize(
    ("parents", "today", "excused"),
    [
        (["refused port 1", "refused port 2", "refused port 3"], "refused port 9", True),
        (["refused port 1", "refused port 2", "refused port 3"], "refused host 9", False),
        (["refused port 1", "refused port 2", "refused port 3"], "refused port 9 twice", False),
        (["refused port 1", "refused port 2", "refused port 3 twice"], "refused port 9", False),
        (["refused port 1", "refused port 2 twice", "refused port 3"], "refused port 9", False),
        (["refused port 1", "refused port 2", None], "refused port 9", False),
        (["refused port 1", None, "refused port 2"], "refused port 9", False),
    ],
)
def test_should_overlook_a_word_only_when_it_differs_between_two_runs_on_the_parent(parents, today, excused):
    then = in_turn(*(says(output) if output else PASS for output in parents))
    runner = ScriptedRunner({"a": PASS, "t": when(on_parent, then, says(today))}, ROUTES)

    assert debt_of(runner) == ({"t"} if excused else set())
    assert [(r.route, r.tests, r.edit) for r in runner.requests[1:]] == [
        (PLAIN, ("t",), edit) for edit in (Parent.AS_IT_WAS, None, Parent.AS_IT_WAS)
    ]


def test_should_not_excuse_a_reworded_failure_when_it_passes_by_itself_today():
    then = in_turn(says("port 1"), says("port 2"), says("port 3"))

    assert debt_of(ScriptedRunner({"a": PASS, "t": when(on_parent, then, when(after("a"), says("port 9")))})) == set()


def flaky_on_both_sides():
    return when(lambda scene: scene.on_parent and scene.request.tests is None, PASS, WAVERS)


def test_should_excuse_a_failure_when_it_is_chance_here_and_on_the_parent():
    runner = ScriptedRunner({"t": flaky_on_both_sides()}, ROUTES)

    assert debt_of(runner) == {"t"}
    assert {request.route for request in runner.requests} == {PLAIN}


@pytest.mark.parametrize("script", [when(on_parent, PASS, WAVERS), when(on_parent, flaky_on_both_sides(), FAIL)])
def test_should_not_excuse_a_failure_when_it_is_chance_on_one_side_only(script):
    assert debt_of(ScriptedRunner({"t": script})) == frozenset()


@pytest.mark.parametrize(("count", "excused"), [(3, 3), (4, 0)])
def test_should_take_failures_for_chance_only_when_they_are_few(count, excused):
    suite = {f"t{number}": flaky_on_both_sides() for number in range(count)}

    assert (MOST_REPEATED, len(debt_of(ScriptedRunner(suite)))) == (3, excused)


def test_should_try_eight_seeds_with_no_company_when_it_asks_whether_the_parents_test_is_flaky():
    company = []
    runner = ScriptedRunner({"a": PASS, "t": fails_if(lambda scene: company.append(scene.crowded))}, ROUTES)
    judge = judge_of(runner, BusyPool)
    company.clear()

    assert flaky_on_the_parent(judge.pool, judge.baseline, "t") is False
    assert [(r.chance, r.tests, r.edit) for r in runner.requests] == [(n, ("t",), Parent.AS_IT_WAS) for n in range(8)]
    assert {request.route for request in runner.requests} == {PLAIN}
    assert company == [False] * TRIES


@pytest.mark.parametrize(
    ("today", "parent", "holds"),
    [
        (says("E   Refused at 0x7f00aa11"), says("E   Refused at 0x7f00bb22"), True),
        (PASS, says("E   Refused at 0x7f00bb22"), False),
        (says("E   Refused at 0x7f00aa11"), PASS, False),
        (says("E   KeyError"), says("E   KeyError"), False),
    ],
)
def test_should_take_earlier_debt_to_hold_only_when_both_sides_still_fail_in_its_way(today, parent, holds):
    runner = ScriptedRunner({"a": FAIL, "t": when(on_parent, parent, today)}, ROUTES)

    with Pool(runner) as pool:
        assert is_as_it_was(pool, [Failure("t", FILE, 2, "E   Refused at 0x7f00cc33")]) is holds
    assert {(r.route, r.tests, r.files) for r in runner.requests} == {(PLAIN, ("t",), (FILE,))}


def test_should_name_old_debt_beside_a_new_failure_when_it_gathers():
    suite = evidence_of(ScriptedRunner({"a": PASS, "old": FAIL, "new": when(on_parent, PASS, FAIL)})).suite

    assert (suite.failed, suite.already_failing, suite.newly_failed) == (2, ("old",), 1)
    assert [(failure.test, failure.old) for failure in suite.failures] == [("old", True), ("new", False)]


@pytest.mark.parametrize(
    ("new", "files", "old"), [(True, (), ()), (False, [FILE], ()), (False, ["conftest.py"], ("t",))]
)
def test_should_call_a_changed_test_edited_only_when_it_is_new_or_its_own_file_changed(new, files, old):
    adapter = ScriptedAdapter(changed=changed("t", new=new))

    evidence = evidence_of(ScriptedRunner({"a": PASS, "t": FAIL}), adapter, edited=frozenset(files))

    assert evidence.suite.already_failing == old


def test_should_not_excuse_a_file_that_does_not_load_when_the_plan_lists_it():
    runner = ScriptedRunner({"a": PASS}, amend=instead(lambda request: True, errors=(load_error(),)))

    assert evidence_of(runner, edited=frozenset({FILE})).suite.already_failing == ()


def test_should_excuse_nothing_when_it_is_an_audit():
    assert evidence_of(ScriptedRunner({"old": FAIL}), options=Options(audit=("shop.py",))).suite.already_failing == ()


@pytest.mark.parametrize(
    ("new", "parent", "advisory"), [(False, WAVERS, True), (False, PASS, False), (True, WAVERS, False)]
)
def test_should_only_advise_of_a_changed_flaky_test_when_it_was_flaky_on_the_parent(new, parent, advisory):
    today = fails_if(lambda scene: scene.request.chance == 4)
    runner, adapter = ScriptedRunner({"t": when(on_parent, parent, today)}), ScriptedAdapter((), changed("t", new=new))

    findings = evidence_of(runner, adapter, Options(steps=frozenset({Step.MUTATION}))).findings

    assert [(finding.rule, finding.advisory) for finding in findings] == [("flaky", advisory)]


READS = replace(PASS, reads_source=True)


def test_should_credit_a_test_with_no_kill_no_red_and_no_row_when_it_reads_the_source():
    suite = {"a": PASS, "greps": when(lambda scene: mutated(scene) or scene.on_parent, FAIL, READS)}
    adapter = ScriptedAdapter([target("m", "greps", "a")], changed("a", "greps"), [row("greps")])

    evidence = evidence_of(ScriptedRunner(suite), adapter, fix=True)

    _, replay = evidence.replays
    assert [one.status for one in evidence.mutants] == [MutantStatus.SURVIVED]
    assert (replay.head, replay.parent) == (Outcome.PASSED, Outcome.SKIPPED)
    assert replay.parent_output == "It reads the changed source, so a failure shows nothing."
    assert (evidence.rows[0].tests, evidence.rows[0].note) == ((), "no sound test runs it: greps reads the source")


@pytest.mark.parametrize(
    ("drafted", "note"),
    [
        (row("old"), "no sound test runs it: old fails"),
        (row("unsteady"), "no sound test runs it: unsteady is flaky"),
        (row("old", note="it is hidden"), "it is hidden"),
        (row("old", "a"), ""),
        (row(), ""),
    ],
)
def test_should_say_why_when_only_tests_that_count_for_nothing_run_a_row(drafted, note):
    suite = {"a": PASS, "old": FAIL, "unsteady": fails_if(lambda scene: scene.request.chance == 4)}

    evidence = evidence_of(ScriptedRunner(suite), ScriptedAdapter((), changed("unsteady"), [drafted]))

    assert evidence.rows[0].note == note


def test_should_name_the_likeliest_tests_and_keep_the_hint_only_when_a_mutant_survives():
    suite = {"a": fails_if(lambda scene: scene.mutant == "dies"), "b": PASS, "c": PASS, "new": PASS, "old": FAIL}
    targets = [
        Target(replace(mutant(name), hint="a case"), target(name).edit, Reach(tuple(suite)))
        for name in ("dies", "lives")
    ]

    mutants = evidence_of(ScriptedRunner(suite), ScriptedAdapter(targets, changed("new"))).mutants

    assert [(one.tests, one.ran, one.hint) for one in mutants] == [((), 0, ""), (("new", "a", "b"), 4, "a case")]


def test_should_excuse_nothing_when_it_is_interrupted_before_the_parent_has_answered():
    class Interrupted(ScriptedAdapter):
        def changed_tests(self, baseline):
            raise KeyboardInterrupt

    suite = evidence_of(ScriptedRunner({"a": PASS, "old": FAIL}), Interrupted()).suite

    assert (suite.failed, suite.already_failing) == (1, ())


@pytest.mark.parametrize(("errors", "until"), [((), {"b"}), ((load_error(),), set())])
def test_should_let_the_parent_stop_after_the_failing_tests_when_nothing_else_fails(errors, until):
    runner = ScriptedRunner({"a": PASS, "b": FAIL, "c": PASS}, amend=instead(lambda _: True, errors=errors))
    debt_of(runner)

    assert [request.until for request in runner.requests] == [until]


def test_should_name_the_tests_to_stop_after_only_on_the_parent_when_every_test_fails():
    runner = ScriptedRunner({"a": FAIL})
    evidence_of(runner)

    assert {request.until for request in runner.requests} == {frozenset(), frozenset("a")}


@pytest.mark.parametrize(
    ("then", "today", "debt", "asked"),
    [
        ("E   no", "E   no", {"adds"}, [("adds",)]),
        (None, "E   no", set(), [("adds",), None]),
        ("E   no", "E   worse", set(), [None]),
    ],
)
def test_should_run_only_the_failing_tests_on_the_parent_when_its_suite_is_known_to_fail_so(then, today, debt, asked):
    first = judge_of(ScriptedRunner({"adds": says("E   no"), "totals": PASS}, ROUTES))
    old_debt(first.pool, first.baseline, ())
    runner = ScriptedRunner(
        {"adds": when(on_parent, says(then) if then else PASS, says(today)), "totals": PASS}, ROUTES
    )
    judge = judge_of(runner)
    judge.pool.old_failures |= first.pool.old_failures
    assert old_debt(judge.pool, judge.baseline, ()) == debt
    assert [one.tests for one in runner.requests if one.explain and one.edit is Parent.AS_IT_WAS] == asked
    assert {one.route for one in runner.requests} == {PLAIN}


def test_should_trust_what_is_known_of_the_parent_when_every_test_fails():
    judge = judge_of(runner := ScriptedRunner({"adds": says("E   no")}, ROUTES))
    assert [old_debt(judge.pool, judge.baseline, ()) for _ in range(2)] == [{"adds"}] * 2
    assert [request.tests for request in runner.requests] == [None, ("adds",)]


def test_should_ask_the_parents_whole_suite_each_time_when_a_file_does_not_load():
    runner = ScriptedRunner({"adds": PASS}, ROUTES, instead(lambda request: True, errors=(load_error(),)))
    judge = judge_of(runner)
    assert [old_debt(judge.pool, judge.baseline, ()) for _ in range(2)] == [{FILE}] * 2
    assert [request.tests for request in runner.requests] == [None] * 2
