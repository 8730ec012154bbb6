from dataclasses import replace

import pytest
from hearings import (
    BAD_IMPORT,
    ERROR,
    KILLED,
    KILLED_BY_A,
    KILLS,
    NO_SOUND_TEST,
    SURVIVED,
    TIMEOUT,
    answers,
    bounded,
    kills,
    selection_of,
    trial_on,
    tried,
    verdict_of,
)
from scripted import (
    CRASH,
    FAIL,
    PASS,
    PLAIN,
    SPIN,
    STALL,
    WARM,
    BusyPool,
    ScriptedBudget,
    ScriptedRunner,
    after,
    fails_if,
    in_turn,
    instead,
    is_trial,
    judge_of,
    mutated,
    takes,
    when,
)

from verifygate.engine.baseline import Doubts
from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.engine.runner import Ending, RunResult, Seconds
from verifygate.engine.test_selection import Scope
from verifygate.model.evidence import MutantStatus

# Kills


@pytest.mark.parametrize("result", [FAIL, CRASH])
def test_should_kill_when_a_test_fails_twice_and_the_same_request_passes_without_the_edit(result):
    runner = ScriptedRunner({"first": PASS, "a": when(mutated, result), "last": PASS})

    assert verdict_of(runner, ["first", "a", "last"]) == KILLED_BY_A
    assert tried(runner) == [(WARM, ("first", "a", "last")), (WARM, ("a",))]
    assert replace(runner.trials[-1], edit=None) in runner.requests


def test_should_bound_every_run_and_let_the_budget_end_it_when_it_judges_a_mutant():
    runner = ScriptedRunner({"a": KILLS})

    verdict_of(runner)

    assert all(request.bounds and request.optional and request.stop_at_failure for request in runner.requests)
    assert len({trial.chance for trial in runner.trials}) == len(runner.trials) == 2


def test_should_need_no_further_control_when_a_test_kills_a_second_mutant_or_has_run_alone():
    runner = ScriptedRunner({"a": KILLS})
    judge = judge_of(runner)
    verdict_of(runner, judge=judge)
    runner.requests.clear()

    assert verdict_of(runner, judge=judge) == KILLED_BY_A
    judge.controls.alone("a")
    assert runner.requests == runner.trials


def test_should_give_the_whole_sequence_as_proof_when_the_killer_needs_an_earlier_test():
    runner = ScriptedRunner({"a": PASS, "b": when(after("a"), KILLS), "c": PASS})

    assert verdict_of(runner, "abc") == MutantVerdict(KILLED, "b", proof=("a", "b"))
    assert runner.requests[-1] == replace(runner.trials[-1], edit=None)
    assert runner.trials[-1].chance == runner.trials[-2].chance != runner.trials[0].chance


def test_should_kill_by_the_sequence_when_the_killer_fails_alone_on_any_code():
    runner = ScriptedRunner({"a": PASS, "b": when(after("a"), KILLS, FAIL)})

    assert verdict_of(runner, "ab") == MutantVerdict(KILLED, "b", proof=("a", "b"))


@pytest.mark.parametrize(("killer", "status"), [(PASS, SURVIVED), (KILLS, KILLED)])
def test_should_let_the_whole_suite_decide_when_the_chosen_tests_fail_without_the_edit(killer, status):
    runner = ScriptedRunner({"setup": PASS, "a": when(after("setup"), killer, FAIL)})

    assert verdict_of(runner).status is status
    assert (WARM, None) in tried(runner)


def test_should_give_no_verdict_when_the_test_fails_under_our_limits_on_every_route():
    runner = ScriptedRunner({"a": when(bounded, SPIN)})

    assert verdict_of(runner) == MutantVerdict(
        MutantStatus.ERROR, note="a fails without the mutant too, under the same limits"
    )
    assert {route for route, _ in tried(runner)} == {WARM, PLAIN}


def test_should_not_kill_when_the_failure_came_from_our_memory_cap():
    runner = ScriptedRunner({"a": fails_if(lambda scene: bounded(scene) and scene.request.bounds.memory_mb < 200)})

    assert verdict_of(runner).status is SURVIVED


def test_should_not_kill_when_the_test_fails_only_once():
    runner = ScriptedRunner({"a": when(mutated, in_turn(FAIL, PASS))})

    verdict = verdict_of(runner)

    assert (verdict.status, verdict.doubts) == (SURVIVED, Doubts())


@pytest.mark.parametrize(("lucky_seed", "seeds"), [(3, 3), (8, 8), (9, 8)])
def test_should_try_other_random_numbers_and_give_no_verdict_if_one_passes_when_the_killer_draws_some(
    lucky_seed, seeds
):
    unlucky = fails_if(lambda scene: scene.mutant and scene.request.chance != lucky_seed)
    runner = ScriptedRunner({"a": unlucky}, amend=instead(is_trial, drew=True))

    verdict = verdict_of(runner)

    by_chance = MutantVerdict(ERROR, "a", "a catches it only with some random numbers; have a test fix them")
    assert verdict == (by_chance if lucky_seed == seeds else KILLED_BY_A)
    assert [trial.chance for trial in runner.trials] == list(range(1, seeds + 1))


LUCKY = fails_if(lambda scene: scene.mutant and scene.request.chance != 8)


@pytest.mark.parametrize(
    ("other", "tests", "scope", "status"),
    [
        (KILLS, "ab", Scope.STATE, KILLED),
        (PASS, "ab", Scope.STATE, ERROR),
        (KILLS, "a", Scope.STATE, ERROR),
        (KILLS, "a", Scope.LOADING, KILLED),
    ],
)
def test_should_count_a_lucky_kill_only_when_a_test_that_sees_the_mutant_is_sure_to_fail(other, tests, scope, status):
    runner = ScriptedRunner({"a": LUCKY, "b": other}, amend=instead(is_trial, drew=True))

    assert verdict_of(runner, tests, scope=scope).status is status


def test_should_not_call_a_test_false_when_it_catches_a_mutant_by_chance():
    assert kills(ScriptedRunner({"a": LUCKY}, amend=instead(is_trial, drew=True)), ["a"]) is True


def test_should_kill_when_the_mutant_makes_a_steady_test_depend_on_chance():
    runner = ScriptedRunner({"a": when(mutated, in_turn(FAIL, PASS, FAIL, PASS))})

    assert verdict_of(runner) == KILLED_BY_A
    assert len({trial.chance for trial in runner.trials}) == 4


@pytest.mark.parametrize("failing_seeds", [{1}, {1, 2}])
def test_should_give_a_test_no_credit_when_it_fails_by_chance_on_any_code(failing_seeds):
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.request.chance in failing_seeds), "b": KILLS})

    assert verdict_of(runner, "ab") == MutantVerdict(KILLED, "b", proof=("b",), doubts=Doubts(frozenset("a")))


def test_should_give_no_verdict_when_the_only_test_that_runs_it_turns_out_flaky():
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.request.chance == 1), "b": PASS})

    assert verdict_of(runner) == replace(NO_SOUND_TEST, doubts=Doubts(frozenset("a")))


def test_should_keep_a_kill_by_another_test_when_all_the_chosen_ones_turn_out_flaky():
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.request.chance == 1), "b": KILLS})

    assert verdict_of(runner).killed_by == "b"


def test_should_never_run_a_test_when_it_is_known_to_be_flaky_or_failing():
    runner = ScriptedRunner({"a": PASS, "flaky": KILLS, "fails": FAIL})

    verdict = verdict_of(runner, runner.suite, flaky={"flaky"}, judge=judge_of(runner, thorough=True))

    assert verdict.status is SURVIVED
    assert tried(runner) == [(WARM, ("a",)), (WARM, None)]


@pytest.mark.parametrize(("result", "flaky"), [(FAIL, ""), (KILLS, "a")])
def test_should_run_nothing_when_only_unsound_tests_run_the_line(result, flaky):
    runner = ScriptedRunner({"a": result, "b": PASS})

    assert replace(verdict_of(runner, flaky=flaky), doubts=Doubts()) == NO_SOUND_TEST
    assert runner.requests == []


def test_should_give_no_verdict_when_the_controls_never_settle():
    judge = judge_of(ScriptedRunner({"a": when(lambda scene: bounded(scene) and scene.crowded, STALL)}), BusyPool)

    assert verdict_of(None, judge=judge) == MutantVerdict(
        MutantStatus.ERROR, note="its tests keep giving different answers"
    )


@pytest.mark.parametrize(
    ("result", "answer"), [(KILLS, None), (when(mutated, SPIN), None), (PASS, replace(BAD_IMPORT, crowded=True))]
)
def test_should_mark_a_kill_when_it_was_made_beside_other_runs(result, answer):
    runner = ScriptedRunner({"a": result}, amend=answers(answer))

    verdict = verdict_of(runner, judge=judge_of(runner, BusyPool))

    assert verdict.status.caught and verdict.crowded


def test_should_kill_by_a_case_when_only_the_mutant_gives_rise_to_it():
    runner = ScriptedRunner({"other": PASS, "a[1]": PASS, "a[2]": when(mutated, FAIL, None), "last": PASS}, (PLAIN,))
    runner.amend = lambda request, run: replace(run, cases=tuple(c for c in run.cases if c.id in run.tests))

    verdict = verdict_of(runner, ["a[1]"], flaky={"other"}, scope=Scope.LOADING)

    assert (verdict.status, verdict.killed_by, verdict.proof) == (KILLED, "a[2]", ("a[2]",))
    assert (runner.trials[-1].tests, runner.trials[-1].skip) == (None, {"other", "last"})
    assert runner.requests[-1] == replace(runner.trials[-1], edit=None)


def test_should_repeat_the_whole_suite_when_the_runner_cannot_choose_tests():
    runner = ScriptedRunner({"x.py::a": KILLS, "y.py::b": PASS}, routes=(PLAIN,), selects=False, orders=False)

    assert verdict_of(runner, (), scope=Scope.UNKNOWN).killed_by == "x.py::a"
    assert tried(runner) == [(PLAIN, None), (PLAIN, None)]


def test_should_name_the_test_when_it_fails_without_the_mutant_in_every_sequence():
    runner = ScriptedRunner({"a": PASS, "b": in_turn(PASS, FAIL)}, (PLAIN,))

    assert verdict_of(runner).note == "b fails without the mutant too, under the same limits"


def test_should_not_look_for_flakiness_when_a_failure_came_again_and_its_control_fails_too():
    runner = ScriptedRunner({"a": in_turn(PASS, FAIL)}, (PLAIN,))

    assert verdict_of(runner).status is MutantStatus.ERROR
    assert min(request.chance for request in runner.requests if not request.edit) > runner.trials[0].chance


def test_should_draw_new_numbers_for_each_run_when_a_failure_does_not_come_again():
    runner = ScriptedRunner({"a": when(mutated, in_turn(FAIL, PASS))})

    verdict_of(runner)

    assert [trial.chance for trial in runner.trials] == [1, 2, 3]


# Hangs


@pytest.mark.parametrize(("hang", "trials"), [(SPIN, 1), (STALL, 2)])
def test_should_need_a_repeat_of_a_hang_only_when_the_wall_clock_ended_it(hang, trials):
    runner = ScriptedRunner({"a": PASS, "b": PASS, "c": when(mutated, hang), "d": PASS})

    assert verdict_of(runner, "abcd") == MutantVerdict(TIMEOUT, "c", "the test never ends", ("a", "b", "c"))
    assert len(runner.trials) == trials


def test_should_run_the_same_request_as_far_as_it_got_without_the_edit_when_a_test_hangs():
    runner = ScriptedRunner({"a": PASS, "b": when(mutated, SPIN), "c": PASS})

    verdict_of(runner, "abc")

    assert runner.requests[-1] == replace(runner.trials[-1].only("ab"), edit=None)


def test_should_not_count_a_hang_when_a_busy_machine_stalled_the_test_once():
    assert verdict_of(ScriptedRunner({"a": when(mutated, in_turn(STALL, PASS))})).status is SURVIVED


@pytest.mark.parametrize("real_code", [takes(1), takes(2)])
def test_should_not_count_a_hang_when_the_test_alone_pays_for_a_set_up_that_another_paid_for(real_code):
    runner = ScriptedRunner({"setup": PASS, "a": when(after("setup"), PASS, when(mutated, takes(2), real_code))})

    assert verdict_of(runner).status is SURVIVED


def test_should_not_count_a_hang_when_a_runner_that_cannot_leave_it_out_ran_a_flaky_test():
    runner = ScriptedRunner({"a": PASS, "b": when(mutated, SPIN)}, (PLAIN,), selects=False, orders=False)

    assert verdict_of(runner, flaky="b").status is MutantStatus.ERROR


# Failures outside any test


def test_should_kill_at_import_and_name_a_test_of_that_file_when_the_mutant_breaks_loading():
    runner = ScriptedRunner({"x.py::a": PASS, "y.py::b": PASS}, amend=answers(BAD_IMPORT))

    verdict = verdict_of(runner, ["x.py::a"], swaps=False)

    note = "it breaks an import or the collection"
    assert verdict == MutantVerdict(KILLED, "y.py::b", note, ("y.py::b",), at_import=True)
    [trial] = runner.trials
    assert runner.requests == [trial, replace(trial.only(()), edit=None)]


def test_should_name_the_likeliest_test_when_what_breaks_is_no_file_of_tests():
    runner = ScriptedRunner({"z": PASS, "a": PASS}, amend=answers(None, BAD_IMPORT))

    assert verdict_of(runner, swaps=False).killed_by == "a"


def test_should_ask_a_fresh_route_when_a_preloaded_one_fails_outside_any_test():
    runner = ScriptedRunner({"a": PASS}, amend=instead(trial_on(WARM), BAD_IMPORT))

    assert verdict_of(runner).status is SURVIVED
    assert runner.trials[-1].route == PLAIN


def test_should_give_no_verdict_when_loading_fails_without_the_mutant_too():
    amend = instead(lambda request: not request.watch, BAD_IMPORT, explanation="exit status 2")

    assert verdict_of(ScriptedRunner({"a": PASS}, amend=amend)) == MutantVerdict(
        MutantStatus.ERROR, note="the run fails (exit status 2) without the mutant too, under the same limits"
    )


def test_should_not_kill_when_loading_failed_for_want_of_memory():
    amend = instead(lambda request: request.bounds and request.bounds.memory_mb < 200, BAD_IMPORT)

    assert verdict_of(ScriptedRunner({"a": PASS}, (PLAIN,), amend)).status is SURVIVED


def test_should_not_count_a_slow_import_when_the_real_code_is_nearly_as_slow():
    def loads_slowly(request, run):
        if is_trial(request) and request.bounds.loading.cpu < 2:
            return RunResult(ending=Ending.OUT_OF_CPU, never_began=True)
        return run if request.watch else replace(run, loading=takes(0.9).took)

    assert verdict_of(ScriptedRunner({"a": PASS}, (PLAIN,), loads_slowly)).status is SURVIVED


@pytest.mark.parametrize(
    ("ending", "never_began", "status", "note", "trials"),
    [
        (Ending.DIED, True, KILLED, "it breaks an import or the collection", 1),
        (Ending.DIED, False, KILLED, "it breaks the run outside any test", 2),
        (Ending.OUT_OF_CPU, True, TIMEOUT, "importing it never ends", 1),
        (Ending.OUT_OF_CPU, False, TIMEOUT, "the tests never end", 1),
        (Ending.OUT_OF_TIME, True, TIMEOUT, "importing it never ends", 2),
        (Ending.OUT_OF_TIME, False, TIMEOUT, "the tests never end", 2),
    ],
)
def test_should_repeat_what_may_be_chance_when_a_run_ends_outside_any_test(ending, never_began, status, note, trials):
    runner = ScriptedRunner({"a": PASS}, (PLAIN,), answers(RunResult(ending=ending, never_began=never_began)))

    assert verdict_of(runner) == MutantVerdict(status, "a", note, ("a",), at_import=never_began)
    assert len(runner.trials) == trials


@pytest.mark.parametrize("ending", [Ending.DIED, Ending.OUT_OF_TIME])
def test_should_not_kill_when_a_run_ends_outside_any_test_only_once(ending):
    runner = ScriptedRunner({"a": PASS}, (PLAIN,), answers(RunResult(ending=ending), None))

    assert verdict_of(runner).status is SURVIVED


def test_should_discard_the_mutant_when_it_does_not_compile():
    runner = ScriptedRunner({"a": PASS}, (PLAIN,), answers(RunResult(ending=Ending.NOT_BUILT)))

    assert verdict_of(runner) == MutantVerdict(MutantStatus.NOT_RUN, note="it does not compile", discarded=True)


def test_should_run_the_tests_in_the_control_when_the_run_broke_after_them():
    runner = ScriptedRunner({"a": PASS}, (PLAIN,), instead(is_trial, ending=Ending.DIED))

    verdict_of(runner)

    assert {request.tests for request in runner.requests} == {None}


def test_should_kill_at_once_when_loading_breaks_and_the_real_code_loads_slowly():
    slowly = instead(lambda request: request.bounds, loading=Seconds(0.9, 0.9))
    runner = ScriptedRunner(
        {"a": PASS}, (PLAIN,), lambda request, run: answers(BAD_IMPORT)(request, slowly(request, run))
    )

    assert (verdict_of(runner).status, len(runner.trials)) == (KILLED, 1)


# Whether given tests kill a mutant


@pytest.mark.parametrize(("tests", "answer"), [("ab", True), ("a", False), ("c", True)])
def test_should_answer_for_just_these_tests_when_asked_whether_they_kill(tests, answer):
    assert kills(ScriptedRunner({"a": PASS, "b": KILLS, "c": when(mutated, SPIN)}), tests) is answer


@pytest.mark.parametrize("answer", [BAD_IMPORT, RunResult(ending=Ending.NOT_BUILT)])
def test_should_give_the_tests_no_credit_when_the_mutant_does_not_even_load(answer):
    assert kills(ScriptedRunner({"a": PASS}, amend=answers(answer)), "a") is False


def test_should_not_know_whether_tests_kill_when_they_are_all_flaky():
    runner = ScriptedRunner({"a": KILLS})

    assert kills(runner, "a", flaky="a") is None
    assert runner.requests == []


def test_should_ask_the_next_route_whether_tests_kill_when_the_swap_did_not_take():
    suite = {"a": fails_if(lambda scene: scene.mutant and scene.route == PLAIN)}

    assert kills(ScriptedRunner(suite, amend=instead(trial_on(WARM), in_force=False)), "a") is True


@pytest.mark.parametrize(
    ("route", "in_force", "out_of_sight", "answer"),
    [(WARM, True, False, False), (WARM, False, True, False), (WARM, False, False, None), (PLAIN, False, False, False)],
)
def test_should_say_that_tests_do_not_kill_only_when_the_mutant_can_have_acted(route, in_force, out_of_sight, answer):
    judge = judge_of(ScriptedRunner({"a": PASS}, (route,), instead(is_trial, in_force=in_force)))

    assert judge.kills(selection_of(judge, out_of_sight=out_of_sight), ["a"], Doubts()) is answer


def test_should_not_know_whether_tests_kill_when_the_budget_is_spent():
    budget = ScriptedBudget(1)
    runner = ScriptedRunner({"a": KILLS})
    judge = judge_of(runner, budget=budget)
    budget.used = 2

    assert kills(runner, ["a"], judge=judge) is None


@pytest.mark.parametrize(
    ("entered", "ran"), [(({"f"}, {"g"}), {"f", "g"}), ((None, {"g"}), None), (({"f"}, None), None)]
)
def test_should_know_what_a_mutant_ran_only_when_each_of_its_runs_says(entered, ran):
    script = iter(entered)
    runner = ScriptedRunner(
        {"a": KILLS}, amend=lambda request, run: replace(run, ran=next(script)) if request.edit else run
    )
    verdict = verdict_of(runner)

    assert (verdict, verdict.ran) == (KILLED_BY_A, ran)


@pytest.mark.parametrize(("leaves_data", "status"), [(False, KILLED), (True, MutantStatus.ERROR)])
def test_should_run_the_control_anew_only_when_a_service_may_hold_what_an_earlier_mutant_left(leaves_data, status):
    runner = ScriptedRunner({"a": KILLS}, amend=instead(lambda request: True, leaves_data=leaves_data))
    judge = judge_of(runner)
    assert verdict_of(runner, judge=judge) == KILLED_BY_A

    runner.suite["a"] = FAIL

    assert verdict_of(runner, judge=judge).status is status
