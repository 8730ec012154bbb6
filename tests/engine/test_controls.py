import threading
from dataclasses import fields, replace

import pytest
from scripted import (
    FAIL,
    FAULT,
    PASS,
    PLAIN,
    SPIN,
    STALL,
    WARM,
    BusyPool,
    ScriptedBudget,
    ScriptedRunner,
    crowded,
    fails_if,
    in_turn,
    instead,
    judge_of,
    leaves,
    load_error,
    mutation,
    takes,
    when,
)

from verifygate.engine.baseline import Doubts
from verifygate.engine.controls import Fairness
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Bounds, Ending, RunRequest, RunResult, Seconds

FLAKY = Doubts(flaky=frozenset("a"))


def controls_of(script, **how):
    """For a suite whose test `a` passes in the baseline and then follows the script."""
    runner = ScriptedRunner({"a": when(lambda scene: scene.request.watch, PASS, script), "b": PASS}, **how)
    return judge_of(runner).controls, runner


def trial_of(controls, *tests):
    return replace(controls.request(WARM, tests or ["a"]), edit=mutation(), optional=True)


def bounds_of(suite, **fields):
    return judge_of(ScriptedRunner(suite, amend=instead(bool, **fields))).controls.request(WARM, None).bounds


def needs_memory(megabytes):
    return fails_if(lambda scene: scene.request.bounds and scene.request.bounds.memory_mb < megabytes)


def seeded(*seeds):
    return fails_if(lambda scene: scene.request.chance in seeds)


def test_should_equal_its_trial_in_every_field_but_the_edit_when_a_control_is_run():
    controls, runner = controls_of(PASS)
    trial = RunRequest(
        route=PLAIN,
        tests=("b", "a"),
        skip=frozenset("c"),
        files=("test_shop.py",),
        edit=mutation(),
        bounds=Bounds(77, Seconds(1, 2), (("a", Seconds(3, 4)),)),
        shuffle=4,
        chance=9,
        checkpoints=(1,),
        until=frozenset("a"),
        **dict.fromkeys(
            ("stop_at_failure", "watch", "describe", "explain", "optional", "confirms", "shares_set_up"), True
        ),
    )
    assert all(getattr(trial, field.name) != field.default for field in fields(trial))

    assert controls.of(trial).fairness is Fairness.FAIR
    assert runner.requests == [replace(trial, edit=None)]


def test_should_run_a_control_once_when_trials_differ_only_in_their_edit():
    controls, runner = controls_of(PASS)

    answers = [controls.of(trial_of(controls)), controls.of(replace(trial_of(controls), edit=mutation("other")))]

    assert answers == [controls.alone("a")] * 2
    assert len(runner.requests) == 1


def test_should_bound_each_test_and_stop_at_a_failure_when_it_makes_a_request():
    controls, _ = controls_of(PASS)

    some, whole = controls.request(PLAIN, ["b"], chance=5), controls.request(WARM, None)

    assert (some.route, some.tests, some.chance, some.stop_at_failure) == (PLAIN, ("b",), 5, True)
    assert [test for test, _ in some.bounds.tests] == ["b"]
    assert [test for test, _ in whole.bounds.tests] == ["a", "b"]


@pytest.mark.parametrize("seconds", [0, 0.01, 1, 100])
def test_should_leave_a_margin_and_a_looser_wall_clock_when_it_draws_limits_from_the_baseline(seconds):
    bounds = bounds_of({"a": takes(seconds)}, loading=Seconds(seconds, seconds))

    for limit in (bounds.loading, dict(bounds.tests)["a"]):
        assert max(1, 3 * seconds) <= limit.cpu <= 2 + 10 * seconds
        assert max(limit.cpu + 1, 10 * seconds) <= limit.wall <= 10 + 20 * seconds


def test_should_cap_the_cpu_limit_by_the_suites_time_when_one_test_takes_most_of_it():
    def cpu_limit(others, loading):
        return dict(bounds_of({"a": takes(10), "b": takes(others)}, loading=Seconds(0, loading)).tests)["a"].cpu

    assert cpu_limit(0, 0) < cpu_limit(10, 0) == cpu_limit(0, 10) < cpu_limit(100, 0) == cpu_limit(1000, 0)


def test_should_go_by_cpu_time_when_a_test_keeps_many_cores_busy():
    assert dict(bounds_of({"a": takes(80, wall=10)}).tests)["a"].cpu >= 3 * 80


@pytest.mark.parametrize(("used", "cap"), [(10, 100), (400, 800)])
def test_should_cap_memory_at_the_setting_or_twice_the_baseline_when_it_makes_a_request(used, cap):
    assert bounds_of({"a": PASS}, memory_mb=used).memory_mb == cap


@pytest.mark.parametrize("result", [FAIL, SPIN, STALL])
def test_should_be_unfair_when_the_test_always_fails_without_the_edit(result):
    controls, runner = controls_of(result)
    trial = trial_of(controls)

    control = controls.of(trial)
    runner.requests.clear()

    assert (control.fairness, control.doubts, control.run.failure.id) == (Fairness.UNFAIR, Doubts(), "a")
    assert (controls.of(trial), runner.requests) == (control, [])
    assert trial_of(controls) == trial


@pytest.mark.parametrize("answer", [FAULT, RunResult(), RunResult(errors=(load_error(),))])
def test_should_be_unfair_when_the_control_runs_no_test(answer):
    controls, _ = controls_of(PASS, amend=instead(lambda request: not request.watch, answer))

    assert controls.of(trial_of(controls)).fairness is Fairness.UNFAIR


def test_should_be_fair_when_the_trial_only_loads_the_tests():
    controls, _ = controls_of(PASS)

    assert controls.of(trial_of(controls).only(())).fairness is Fairness.FAIR


@pytest.mark.parametrize("failing_seeds", [(7,), (7, 8)])
def test_should_find_a_test_flaky_when_it_passes_with_other_random_numbers(failing_seeds):
    controls, runner = controls_of(seeded(*failing_seeds))
    trial = controls.request(WARM, ["a"], chance=7)

    control = controls.of(trial)

    assert (control.fairness, control.doubts) == (Fairness.AGAIN, FLAKY)
    assert controls.of(trial) == control
    assert [request.chance for request in runner.requests] == [*failing_seeds, failing_seeds[-1] + 1]


def test_should_not_call_a_test_flaky_when_the_retry_never_got_to_it():
    controls, _ = controls_of(FAIL, amend=instead(lambda request: request.chance in (8, 9), FAULT))

    control = controls.of(controls.request(WARM, ["a"], chance=7))

    assert (control.fairness, control.doubts) == (Fairness.UNFAIR, Doubts())


def test_should_send_company_away_and_ask_again_when_the_control_fails_only_beside_other_runs():
    judge = judge_of(ScriptedRunner({"a": fails_if(lambda scene: scene.crowded and scene.request.bounds)}), BusyPool)
    trial = trial_of(judge.controls)

    first, second = judge.controls.of(trial), judge.controls.of(trial)

    assert (first.fairness, first.doubts) == (Fairness.AGAIN, Doubts(suspects=frozenset("a")))
    assert (second.fairness, judge.pool.collided) == (Fairness.FAIR, True)


def test_should_send_company_away_when_the_control_fails_to_load_only_beside_other_runs():
    def collides(request, run):
        return replace(run, errors=(load_error(),)) if request.bounds and run.crowded else run

    judge = judge_of(ScriptedRunner({"a": PASS}, amend=collides), BusyPool)

    assert [judge.controls.of(trial_of(judge.controls)).fairness for _ in "12"] == [Fairness.AGAIN, Fairness.FAIR]
    assert judge.pool.collided


def test_should_keep_company_when_the_control_fails_alone_too():
    judge = judge_of(ScriptedRunner({"a": in_turn(PASS, FAIL)}), BusyPool)

    assert judge.controls.of(trial_of(judge.controls)).fairness is Fairness.UNFAIR
    assert not judge.pool.collided


def test_should_suspect_a_test_when_its_control_passed_only_at_the_second_attempt():
    controls, _ = controls_of(in_turn(FAIL, PASS), amend=instead(bool, contended=True, crowded=True))

    control = controls.of(trial_of(controls))

    assert (control.fairness, control.doubts) == (Fairness.FAIR, Doubts(suspects=frozenset("a")))


@pytest.mark.parametrize("needed", [200, 400, 800])
def test_should_raise_the_memory_cap_for_that_test_only_when_it_fails_the_control(needed):
    controls, _ = controls_of(needs_memory(needed))

    control = controls.alone("a")

    assert (control.fairness, control.doubts) == (Fairness.FAIR, Doubts())
    assert [controls.request(WARM, tests).bounds.memory_mb for tests in (["a"], None, ["b"])] == [needed, needed, 100]


def test_should_stop_raising_the_memory_cap_when_no_cap_is_enough():
    controls, _ = controls_of(needs_memory(10**9))

    assert controls.alone("a").fairness is Fairness.UNFAIR
    assert controls.request(WARM, ["a"]).bounds.memory_mb == 800


def test_should_not_lower_the_memory_cap_when_an_older_trial_is_judged_late():
    controls, _ = controls_of(needs_memory(400))
    older = trial_of(controls)
    controls.alone("a")

    assert controls.of(older).fairness is Fairness.AGAIN
    assert controls.request(WARM, ["a"]).bounds.memory_mb == 400


def test_should_raise_the_memory_cap_for_all_tests_when_loading_fails_under_it():
    dies = instead(lambda request: request.bounds and request.bounds.memory_mb < 200, RunResult(ending=Ending.DIED))
    judge = judge_of(ScriptedRunner({"a": PASS, "b": PASS}, amend=dies))

    assert judge.controls.alone("a").fairness is Fairness.FAIR
    assert judge.controls.request(WARM, ["b"]).bounds.memory_mb == 200
    assert not judge.pool.collided


@pytest.mark.parametrize("slow", [takes(30, wall=0.01), takes(0.01, wall=30)])
def test_should_widen_that_tests_time_limit_when_it_ends_the_control(slow):
    controls, runner = controls_of(slow)
    before = controls.request(WARM, None).bounds

    assert controls.of(trial_of(controls)).fairness is Fairness.AGAIN
    assert [request.bounds is None for request in runner.requests] == [False, True]
    assert controls.of(trial_of(controls)).fairness is Fairness.FAIR
    after = controls.request(WARM, None).bounds
    assert max(after.of("a")) > 30
    assert after.of("b") == pytest.approx(before.of("b"), abs=0.1)
    assert replace(after, tests=()) == replace(before, tests=())


def test_should_leave_every_test_time_for_a_shared_set_up_when_one_had_to_pay_for_it():
    def sets_up_if_first(cpu, wall):
        return when(lambda scene: not scene.before, takes(cpu, wall))

    suite = {"first": takes(9, 20), "a": sets_up_if_first(3, 4), "b": sets_up_if_first(3, 4), "c": PASS}
    runner = ScriptedRunner({**suite, "dear": sets_up_if_first(30, 40)})
    controls = judge_of(runner).controls
    before = controls.request(WARM, "c").bounds.of("c")

    def extra():
        return tuple(now - then for now, then in zip(controls.request(WARM, "c").bounds.of("c"), before, strict=True))

    assert [controls.of(trial_of(controls, test)).fairness for test in "ab"] == [Fairness.AGAIN, Fairness.FAIR]
    assert extra() == pytest.approx((6, 8))
    controls.alone("dear")
    assert extra() == pytest.approx((18, 40))
    controls.of_a_hang(trial_of(controls, "b"), "b")
    assert extra() == pytest.approx((18, 40))


def test_should_widen_the_limit_on_loading_when_it_ends_the_control():
    def loads_slowly(request, run):
        if request.bounds and request.bounds.loading.cpu < 30:
            return RunResult(ending=Ending.OUT_OF_CPU, never_began=True)
        return run if request.watch else replace(run, loading=Seconds(30, 30))

    controls, _ = controls_of(PASS, amend=loads_slowly)

    assert [controls.of(trial_of(controls)).fairness for _ in "12"] == [Fairness.AGAIN, Fairness.FAIR]


def test_should_ask_again_under_the_same_limits_when_a_busy_machine_stalled_the_control():
    judge = judge_of(ScriptedRunner({"a": in_turn(PASS, when(crowded, STALL))}), BusyPool)
    trial = trial_of(judge.controls)

    assert judge.controls.of(trial).fairness is Fairness.AGAIN
    assert trial_of(judge.controls) == trial


@pytest.mark.parametrize("usual", [PASS, takes(10)])
def test_should_be_unfair_when_a_control_hangs_only_under_limits_that_are_wide_enough(usual):
    controls = judge_of(ScriptedRunner({"a": when(lambda scene: scene.request.bounds, SPIN, usual)})).controls

    assert controls.of(trial_of(controls)).fairness is Fairness.UNFAIR


@pytest.mark.parametrize(
    ("alone", "fairness"),
    [
        (takes(0.02), Fairness.FAIR),
        (takes(1, wall=0.01), Fairness.AGAIN),
        (takes(0.01, wall=5), Fairness.AGAIN),
        (FAIL, Fairness.UNFAIR),
        (replace(FAIL, took=Seconds(1, 1)), Fairness.UNFAIR),
    ],
)
def test_should_accept_a_hang_only_when_the_limit_leaves_the_real_code_a_margin(alone, fairness):
    controls, _ = controls_of(alone)

    assert controls.of_a_hang(trial_of(controls, "b", "a"), "a").fairness is fairness


def test_should_narrow_neither_limit_when_it_widens_the_other():
    controls = judge_of(ScriptedRunner({"a": in_turn(takes(0.01, wall=50), takes(1, wall=1))})).controls
    [(_, before)] = trial_of(controls).bounds.tests

    controls.of_a_hang(trial_of(controls), "a")

    [(_, after)] = trial_of(controls).bounds.tests
    assert (after.cpu > before.cpu, after.wall >= before.wall) == (True, True)
    assert controls.of_a_hang(trial_of(controls), "a").fairness is Fairness.FAIR


def test_should_refuse_a_hang_at_import_when_loading_nearly_used_up_its_limit():
    controls, _ = controls_of(PASS, amend=instead(lambda request: not request.watch, loading=Seconds(0.9, 0.9)))

    assert [controls.of_a_hang(trial_of(controls), None).fairness for _ in "12"] == [Fairness.AGAIN, Fairness.FAIR]


def test_should_report_the_doubt_when_a_test_run_alone_is_flaky():
    controls, runner = controls_of(in_turn(FAIL, PASS))

    assert controls.alone("a").doubts == FLAKY
    assert len(runner.requests) == 2


def test_should_keep_the_suspicion_when_a_test_run_alone_passes_once_company_is_gone():
    judge = judge_of(ScriptedRunner({"a": in_turn(PASS, fails_if(crowded))}), BusyPool)

    control = judge.controls.alone("a")

    assert (control.fairness, control.doubts) == (Fairness.FAIR, Doubts(suspects=frozenset("a")))


def test_should_repeat_only_quick_tests_with_new_random_numbers_and_only_once_when_it_vets():
    runner = ScriptedRunner({"quick": PASS, "slow": takes(0, wall=2)})
    controls = judge_of(runner).controls

    assert [controls.vet(WARM, ["quick", "slow"]) for _ in "12"] == [Doubts(), Doubts()]
    assert [request.tests for request in runner.requests] == [("quick",), ("quick",)]
    assert len({controls.request(WARM, []).chance, *(request.chance for request in runner.requests)}) == 3


def test_should_go_on_with_the_others_when_vetting_finds_a_flaky_test():
    runner = ScriptedRunner({"a": in_turn(PASS, FAIL, PASS), "b": PASS, "c": in_turn(PASS, PASS, FAIL, PASS)})

    assert judge_of(runner).controls.vet(WARM, "abc") == Doubts(flaky=frozenset("ac"))
    assert runner.requests[-1].tests == ("b",)


def test_should_find_every_flaky_test_when_more_are_flaky_than_one_group_has_rounds():
    suite = {name: seeded(3) for name in "abcdefghijk"}

    assert judge_of(ScriptedRunner(suite)).controls.vet(WARM, list(suite)) == Doubts(flaky=frozenset(suite))


def test_should_vet_the_halves_apart_when_the_tests_do_not_pass_together():
    needs_the_suite = fails_if(lambda scene: not scene.request.watch)
    runner = ScriptedRunner({"needs": needs_the_suite, "b": PASS, "c": PASS, "a": in_turn(PASS, FAIL, PASS)})

    assert judge_of(runner).controls.vet(WARM, list(runner.suite)) == FLAKY
    groups = [("needs", "b", "c", "a"), ("needs", "b"), ("needs",), ("b",), ("c", "a"), ("c",)]
    assert list(dict.fromkeys(request.tests for request in runner.requests)) == groups
    assert [request.tests for request in runner.requests if not request.bounds] == groups[:3]


def test_should_not_halve_the_tests_when_the_runner_cannot_select_any():
    controls, runner = controls_of(FAIL, selects=False)

    assert controls.vet(WARM, ["a", "b"]) == Doubts()
    assert {request.tests for request in runner.requests} == {("a", "b")}


def test_should_vet_when_the_budget_is_spent():
    controls = judge_of(ScriptedRunner({"a": in_turn(PASS, FAIL, PASS)}), budget=ScriptedBudget(0)).controls

    assert controls.vet(WARM, ["a"]) == FLAKY


def test_should_begin_with_the_trials_own_control_and_stop_at_the_first_doubt_when_it_repeats():
    controls, runner = controls_of(seeded(12))
    trial = replace(trial_of(controls), chance=10)

    assert controls.repeat(trial).doubts == FLAKY
    assert runner.requests == [replace(trial, edit=None, chance=chance) for chance in (10, 11, 12, 13)]


def test_should_learn_the_real_codes_trail_once_for_each_worker_when_asked_for_it():
    controls, runner = controls_of(leaves(5))
    trial = replace(trial_of(controls, "b", "a"), checkpoints=(0, 1))

    trails = [controls.trail_of(trial), controls.trail_of(replace(trial, edit=mutation("other")))]
    worker = threading.Thread(target=controls.trail_of, args=[trial])
    worker.start()
    worker.join()

    assert [[at for at, _ in trail] for trail in trails] == [[1], [1]]
    assert runner.requests == [replace(trial, edit=None)] * 2


def test_should_know_no_trail_when_the_control_fails():
    controls, _ = controls_of(FAIL)

    assert controls.trail_of(trial_of(controls)) is None


def test_should_leave_a_test_to_the_limit_on_loading_when_the_baseline_never_got_to_it():
    runner = ScriptedRunner({"a": PASS, "b": PASS}, amend=lambda request, run: replace(run, results=run.results[:1]))

    bounds = judge_of(runner).controls.request(WARM, "ab").bounds

    assert (bounds.of("a"), bounds.of("b")) == (bounds.tests[0][1], bounds.loading)


def test_should_raise_a_limit_when_its_test_passes_without_it_and_a_later_one_fails():
    suite = {"a": needs_memory(150), "b": fails_if(lambda scene: not (scene.request.bounds or scene.request.watch))}
    controls = judge_of(ScriptedRunner(suite)).controls

    assert controls.of(trial_of(controls, "a", "b")).fairness is Fairness.AGAIN
    assert controls.request(WARM, "a").bounds.memory_mb == 200


def test_should_give_up_when_a_tests_controls_never_settle():
    runner = ScriptedRunner({"a": when(lambda scene: scene.request.bounds, STALL)}, amend=instead(bool, crowded=True))
    controls = judge_of(runner).controls

    assert controls.alone("a").fairness is Fairness.AGAIN
    assert controls.vet(WARM, ["a"]) == Doubts()


@pytest.mark.parametrize("later", [PASS, FAIL], ids=["flaky", "unfair"])
def test_should_keep_a_suspicion_when_another_test_fails_the_control(later):
    class Wavering(Pool):
        def run(self, request, alone=False):
            return replace(super().run(request, alone), wavered=frozenset("z" if request.bounds else ""))

    controls = judge_of(ScriptedRunner({"a": in_turn(PASS, FAIL, later)}), Wavering).controls

    assert controls.of(trial_of(controls)).doubts.suspects == {"z"}


def test_should_keep_the_failed_run_when_company_is_sent_away():
    def amend(request, run):
        return replace(run, errors=(load_error(),) * (run.crowded and not request.watch))

    controls = judge_of(ScriptedRunner({"a": PASS}, amend=amend), BusyPool).controls

    control = controls.of(trial_of(controls))

    assert (control.fairness, control.run.errors, control.doubts) == (Fairness.AGAIN, (load_error(),), Doubts())


@pytest.mark.parametrize("sets_up", [True, False])
def test_should_share_a_costly_set_up_only_when_no_test_is_to_run_alone(sets_up):
    controls, runner = controls_of(PASS, amend=instead(lambda request: request.watch, sets_up=sets_up))
    controls.of(trial_of(controls))
    controls.alone("a")
    assert [request.shares_set_up for request in runner.requests] == [True] * sets_up + [False]
