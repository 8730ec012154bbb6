from dataclasses import replace

import pytest
from hearings import (
    BAD_IMPORT,
    KILLED,
    KILLED_BY_A,
    KILLS,
    SURVIVED,
    answers,
    kills,
    trial_on,
    tried,
    verdict_of,
)
from scripted import (
    FAIL,
    FAULT,
    FORK,
    PASS,
    PLAIN,
    SPIN,
    STALL,
    UNAVAILABLE,
    WARM,
    ScriptedBudget,
    ScriptedRunner,
    after,
    fails_if,
    in_turn,
    instead,
    is_trial,
    judge_of,
    leaves,
    mutated,
    when,
)

from verifygate.engine.mutant_verdict import OUT_OF_TIME, MutantVerdict
from verifygate.engine.runner import Ending, RunResult
from verifygate.engine.test_selection import Scope
from verifygate.model.evidence import MutantStatus

# Routes, and what was loaded


@pytest.mark.parametrize("answer", [UNAVAILABLE, FAULT, RunResult()])
def test_should_take_the_next_route_when_the_fastest_gives_no_answer(answer):
    runner = ScriptedRunner({"a": KILLS}, (WARM, FORK, PLAIN), instead(trial_on(WARM), answer))

    assert verdict_of(runner) == KILLED_BY_A
    assert runner.trials[-1].route == FORK


@pytest.mark.parametrize(
    ("answer", "note"),
    [(FAULT, "the disk is full"), (UNAVAILABLE, "a thread is running"), (RunResult(), "none of its tests was found")],
)
def test_should_say_why_there_is_no_verdict_when_no_route_gives_an_answer(answer, note):
    runner = ScriptedRunner({"a": KILLS}, amend=answers(answer))

    assert verdict_of(runner) == MutantVerdict(MutantStatus.ERROR, note=note)


@pytest.mark.parametrize("result", [PASS, KILLS])
def test_should_give_no_verdict_when_a_module_came_from_outside_the_snapshot(result):
    runner = ScriptedRunner({"a": result}, amend=instead(is_trial, foreign=("/srv/shop.py",)))

    assert verdict_of(runner) == MutantVerdict(
        MutantStatus.ERROR, note="/srv/shop.py was loaded from outside the snapshot"
    )


def test_should_keep_off_a_preloaded_route_when_the_edit_cannot_be_swapped_in():
    runner = ScriptedRunner({"a": KILLS}, (WARM, FORK, PLAIN))

    assert verdict_of(runner, swaps=False) == KILLED_BY_A
    assert {trial.route for trial in runner.trials} == {FORK}


@pytest.mark.parametrize(("route", "loaded"), [(WARM, True), (WARM, False), (FORK, True)])
def test_should_take_the_next_route_when_the_mutant_was_not_seen_in_force(route, loaded):
    suite = {"a": fails_if(lambda scene: scene.mutant and scene.route == PLAIN)}
    runner = ScriptedRunner(suite, (route, PLAIN), instead(trial_on(route), in_force=False))

    assert verdict_of(runner, loaded=loaded) == KILLED_BY_A


def test_should_give_no_verdict_when_no_route_saw_the_mutant_in_force():
    runner = ScriptedRunner({"a": PASS}, amend=instead(is_trial, in_force=False))

    assert verdict_of(runner) == MutantVerdict(MutantStatus.ERROR, note="the mutant was not seen in force")


def test_should_accept_a_survivor_when_its_tests_run_it_where_the_runner_cannot_see():
    runner = ScriptedRunner({"a": PASS}, (FORK, PLAIN), instead(is_trial, in_force=False))

    assert verdict_of(runner, out_of_sight=True).status is SURVIVED
    assert {trial.route for trial in runner.trials} == {FORK}


def test_should_report_no_coverage_when_no_test_imports_the_file():
    runner = ScriptedRunner({"a": PASS}, amend=instead(is_trial, in_force=False))

    assert verdict_of(runner, (), scope=Scope.LOADING, loaded=False) == MutantVerdict(
        MutantStatus.NO_COVERAGE, note="never reached: no test imports this file"
    )


def test_should_report_no_coverage_without_a_run_when_no_test_runs_the_line():
    runner = ScriptedRunner({"a": KILLS})

    assert verdict_of(runner, ()) == MutantVerdict(
        MutantStatus.NO_COVERAGE, note="never reached: no test runs this line"
    )
    assert runner.requests == []


def test_should_find_the_killer_by_a_swap_and_prove_it_afresh_when_the_mutant_acts_at_import():
    runner = ScriptedRunner({"z": PASS, "a": KILLS})

    assert verdict_of(runner, "za", scope=Scope.LOADING) == KILLED_BY_A
    assert tried(runner) == [(WARM, ("z", "a")), (PLAIN, ("a",))]
    assert replace(runner.trials[-1], edit=None) in runner.requests


@pytest.mark.parametrize(
    ("swapped", "afresh"),
    [(FAIL, PASS), (SPIN, PASS), (FAIL, (STALL, PASS)), (STALL, (FAIL, PASS))],
    ids=["fails", "spins", "fails then stalls", "stalls then fails"],
)
def test_should_let_a_swap_decide_nothing_when_the_mutant_acts_at_import(swapped, afresh):
    afresh = in_turn(*afresh) if isinstance(afresh, tuple) else afresh
    runner = ScriptedRunner({"a": when(mutated, when(lambda scene: scene.route == WARM, swapped, afresh))})

    assert verdict_of(runner, scope=Scope.LOADING).status is SURVIVED


def test_should_need_no_further_run_when_the_proof_of_a_swaps_kill_breaks_the_import():
    runner = ScriptedRunner({"a": KILLS}, amend=instead(trial_on(PLAIN), BAD_IMPORT))

    verdict = verdict_of(runner, scope=Scope.LOADING)

    assert (verdict.status, verdict.at_import) == (MutantStatus.KILLED, True)
    assert tried(runner) == [(WARM, ("a",)), (PLAIN, ("a",))]


@pytest.mark.parametrize(
    ("afresh", "status"),
    [(replace(BAD_IMPORT, ending=Ending.NOT_BUILT), "not-run"), (RunResult(never_began=True), "error")],
    ids=["does not compile", "finds no test"],
)
def test_should_not_kill_when_the_proof_of_a_swaps_kill_never_begins_for_another_reason(afresh, status):
    runner = ScriptedRunner({"a": KILLS}, amend=instead(trial_on(PLAIN), afresh))

    assert verdict_of(runner, scope=Scope.LOADING).status == status


def test_should_not_kill_when_the_proof_of_a_swaps_kill_stalls_at_import_only_once():
    stalls = RunResult(ending=Ending.OUT_OF_TIME, never_began=True)
    swapped_only = fails_if(lambda scene: scene.mutant and scene.route == WARM)
    runner = ScriptedRunner({"a": swapped_only}, amend=answers(None, stalls, None))

    assert verdict_of(runner, scope=Scope.LOADING).status is SURVIVED


def test_should_go_on_afresh_when_the_swap_cannot_be_made():
    runner = ScriptedRunner({"a": KILLS}, amend=instead(trial_on(WARM), UNAVAILABLE))

    assert verdict_of(runner, scope=Scope.LOADING) == KILLED_BY_A


def test_should_try_the_swap_once_when_the_first_fresh_route_gives_no_answer():
    runner = ScriptedRunner({"a": PASS}, (WARM, FORK, PLAIN), instead(trial_on(FORK), FAULT))

    verdict_of(runner, scope=Scope.LOADING)

    assert tried(runner) == [(WARM, ("a",)), (FORK, None), (PLAIN, None)]


def test_should_seed_every_trial_when_a_swap_finds_the_killer():
    runner = ScriptedRunner({"a": KILLS})

    verdict_of(runner, scope=Scope.LOADING)

    assert [trial.chance for trial in runner.trials] == [1, 2]


# Survivors


def test_should_spare_the_other_tests_when_a_swapped_mutant_leaves_nothing_behind():
    runner = ScriptedRunner({"a": PASS, "b": PASS, "elsewhere": leaves(1)})

    verdict = verdict_of(runner, "ab")

    assert verdict == MutantVerdict(SURVIVED, note="never checked: 2 tests run this line and none notices")
    assert runner.requests == runner.trials
    assert tried(runner) == [(WARM, ("a", "b"))]


@pytest.mark.parametrize(
    ("reach", "note"),
    [
        ({}, "never checked: 1 test runs this line and none notices"),
        ({"differing": ()}, "never different: 1 test runs this line, with no value that the mutant treats otherwise"),
        ({"scope": Scope.LOADING}, "never checked: it acts at import, and the whole suite passes"),
        ({"scope": Scope.UNKNOWN}, "never checked: no test notices"),
        ({"scope": Scope.FILES}, "never checked: no test notices"),
    ],
)
def test_should_say_why_when_a_mutant_survives(reach, note):
    assert verdict_of(ScriptedRunner({"a": PASS}), **reach).note == note


@pytest.mark.parametrize(("real", "mutants"), [(PASS, leaves(2)), (leaves(1), leaves(2)), (leaves(1), PASS)])
def test_should_face_a_later_reader_when_the_mutant_leaves_other_state_than_the_real_code(real, mutants):
    runner = ScriptedRunner({"a": when(mutated, mutants, real), "reader": when(after("a"), KILLS)})

    assert verdict_of(runner) == MutantVerdict(KILLED, "reader", proof=("a", "reader"))


@pytest.mark.parametrize("at", [0, 7, 9, 30, 38, 39])
@pytest.mark.parametrize("same", [True, False])
def test_should_face_the_whole_suite_only_when_the_state_differs_after_any_of_many_tests(at, same):
    suite = {f"t{number}": PASS for number in range(40)}
    suite["t0"] = leaves(3)
    suite[f"t{at}"] = when(mutated, leaves(1 if same else 2), leaves(1))
    runner = ScriptedRunner(suite)

    verdict = verdict_of(runner, suite)

    assert (verdict.status, verdict.leaked) == (SURVIVED, not same)
    assert ((WARM, None) in tried(runner)) is not same
    assert len(runner.trials[0].checkpoints) < len(suite)


def test_should_compare_state_only_as_far_as_the_last_test_that_left_any_when_a_mutant_survives():
    runner = ScriptedRunner({"a": PASS, "b": leaves(1), "c": PASS, "d": PASS})

    verdict_of(runner, "abcd")

    trial, control = runner.requests
    assert control == replace(trial.only("ab"), edit=None)


@pytest.mark.parametrize(("route", "scope"), [(WARM, Scope.STATE), (PLAIN, Scope.FILES)])
@pytest.mark.parametrize(("left_files", "status"), [(True, KILLED), (False, SURVIVED)])
def test_should_face_the_other_tests_only_when_the_mutant_left_a_file(route, scope, left_files, status):
    suite = {"a": leaves(1), "reader": when(after("a"), KILLS)}
    runner = ScriptedRunner(suite, (route,), instead(is_trial, left_files=left_files))

    assert verdict_of(runner, scope=scope).status is status


@pytest.mark.parametrize(("route", "scope"), [(WARM, Scope.STATE), (PLAIN, Scope.FILES)])
@pytest.mark.parametrize(("writer", "status"), [("a", KILLED), ("reader", SURVIVED)])
def test_should_face_the_other_tests_only_when_the_mutant_kept_a_file_from_being_left(route, scope, writer, status):
    def amend(request, run):
        return replace(run, left_files=writer in run.tests and not is_trial(request))

    runner = ScriptedRunner({"a": PASS, "reader": when(after("a"), KILLS)}, (route,), amend)

    assert verdict_of(runner, scope=scope).status is status


@pytest.mark.parametrize("scope", [Scope.STATE, Scope.LOADING, Scope.UNKNOWN])
def test_should_face_the_whole_suite_when_state_cannot_be_followed_or_any_test_could_see_it(scope):
    runner = ScriptedRunner({"x.py::a": PASS, "x.py::b": PASS, "y.py::c": PASS}, (FORK, PLAIN))

    verdict = verdict_of(runner, runner.suite, scope=scope)

    assert (verdict.status, verdict.leaked) == (SURVIVED, True)
    assert tried(runner) == [(FORK, ("x.py::a", "x.py::b")), (FORK, None)]
    assert not any(trial.checkpoints for trial in runner.trials)


def test_should_begin_with_the_likeliest_tests_file_when_each_file_costs_its_loading():
    runner = ScriptedRunner({"x.py::a": KILLS, "y.py::b": PASS, "x.py::c": PASS}, (PLAIN,))

    verdict_of(runner, runner.suite)

    assert tried(runner)[0] == (PLAIN, ("x.py::a", "x.py::c"))


def test_should_begin_with_a_part_of_the_likeliest_file_when_it_is_very_long():
    runner = ScriptedRunner({f"t{number}": PASS for number in range(200)}, (PLAIN,))

    verdict_of(runner, runner.suite)

    assert 0 < len(runner.trials[0].tests) < 200


def test_should_run_the_suite_only_once_when_the_first_guess_would_be_all_of_it():
    runner = ScriptedRunner({"a": PASS, "b": PASS}, (PLAIN,))

    assert verdict_of(runner, "ab").leaked
    assert tried(runner) == [(PLAIN, None)]


@pytest.mark.parametrize("routes", [(WARM, PLAIN), (PLAIN,)])
@pytest.mark.parametrize("scope", list(Scope))
def test_should_find_the_killer_when_it_is_the_last_of_very_many(routes, scope):
    runner = ScriptedRunner({**{f"t{number}": PASS for number in range(60)}, "a": KILLS}, routes)

    assert verdict_of(runner, runner.suite, scope=scope) == KILLED_BY_A


def test_should_face_the_whole_suite_when_asked_to_be_thorough():
    runner = ScriptedRunner({"a": PASS, "unseen": KILLS})

    assert verdict_of(runner, judge=judge_of(runner, thorough=True)).killed_by == "unseen"


@pytest.mark.parametrize(
    ("count", "checkpoints"), [(1, (0,)), (3, (0, 1, 2)), (22, (*range(9), 10, 12, 14, 16, 19, 21))]
)
def test_should_look_at_state_ever_more_rarely_and_at_the_end_when_many_tests_run(count, checkpoints):
    tests = [f"t{number}" for number in range(count)]
    runner = ScriptedRunner(dict.fromkeys(tests, PASS))

    verdict_of(runner, tests, judge=judge_of(runner, thorough=True))

    assert [trial.checkpoints for trial in runner.trials] == [checkpoints, ()]


def test_should_ask_about_files_with_all_its_tests_when_the_suite_leaves_one():
    runner = ScriptedRunner(dict.fromkeys("abc", PASS), amend=instead(lambda request: request.watch, left_files=True))

    verdict_of(runner, "abc")

    assert [request.tests for request in runner.requests] == [tuple("abc")] * 2


# The budget


def test_should_run_nothing_when_the_budget_is_spent():
    runner = ScriptedRunner({"a": KILLS})
    judge = judge_of(runner, budget=ScriptedBudget(0))

    assert verdict_of(runner, judge=judge) == MutantVerdict(MutantStatus.NOT_RUN, note="the budget ran out")
    assert kills(runner, ["a"], judge=judge) is None
    assert runner.requests == []


def test_should_not_kill_when_the_budget_ends_before_the_control():
    budget = ScriptedBudget(2)

    def spends(request, run):
        budget.used += is_trial(request)
        return run

    assert verdict_of(None, judge=judge_of(ScriptedRunner({"a": KILLS}, amend=spends), budget=budget)) == OUT_OF_TIME
