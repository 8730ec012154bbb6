from dataclasses import replace

import pytest
from scripted import (
    CRASH,
    FAIL,
    FAULT,
    FILE,
    FORK,
    PASS,
    PLAIN,
    SKIP,
    SPIN,
    STALL,
    WARM,
    ScriptedRunner,
    after,
    changed,
    fails_if,
    in_turn,
    instead,
    judge_of,
    on_parent,
    takes,
    when,
)

from verifygate.engine.red_green import green_families, parent_request, replay, undecided, without_flaky_reds
from verifygate.engine.runner import Bounds, Parent, RunResult, Seconds
from verifygate.model.evidence import Outcome, Replay

PASSED, FAILED, SKIPPED, ERROR = Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED, Outcome.ERROR
RED = fails_if(on_parent)


def replays_of(runner, tests=None, fix=True, **how):
    judge = judge_of(runner)
    return replay(judge.pool, judge.baseline, changed(*runner.suite) if tests is None else tests, fix=fix, **how)


def outcomes(runner, **how):
    return [one.parent for one in replays_of(runner, **how)]


def test_should_report_each_changed_test_in_the_suites_order_when_it_replays():
    runner = ScriptedRunner({"a": RED, "old": RED, "b": replace(PASS, output="chatter")})

    assert replays_of(runner, changed("b", "gone", new=False) | changed("a")) == [
        Replay("a", PASSED, FAILED, FILE, 40, new=True, parent_output="assert False"),
        Replay("b", PASSED, PASSED, FILE, 40, new=False),
    ]


def test_should_repeat_a_red_and_run_the_same_request_without_the_edit_when_the_change_is_a_fix():
    runner = ScriptedRunner({"a": RED}, (WARM, FORK, PLAIN))

    assert outcomes(runner) == [FAILED]
    trial = runner.requests[0]
    assert (trial.route, trial.edit) == (FORK, Parent.WITH_NEW_TESTS)
    assert runner.requests == [trial, trial, replace(trial, edit=None)]


def test_should_spare_the_repeat_when_the_change_is_no_fix_and_has_one_test():
    runner = ScriptedRunner({"a": RED})

    assert outcomes(runner, fix=False) == [FAILED]
    assert [request.edit for request in runner.requests] == [Parent.WITH_NEW_TESTS, None]


@pytest.mark.parametrize("outcome", [PASSED, SKIPPED, ERROR, Outcome.MISSING_SYMBOL])
def test_should_need_no_control_when_the_test_is_not_red(outcome):
    runner = ScriptedRunner({"a": when(on_parent, replace(PASS, outcome=outcome))})

    assert (outcomes(runner), len(runner.requests)) == ([outcome], 1)


def test_should_show_both_outputs_and_run_no_control_when_the_test_fails_today_too():
    runner = ScriptedRunner({"a": FAIL})

    [one] = replays_of(runner)

    assert (one.head, one.parent, one.head_output, one.parent_output) == (FAILED, FAILED, FAIL.output, FAIL.output)
    assert len(runner.requests) == 1


@pytest.mark.parametrize(("how", "found"), [({"tests": {}}, []), ({"parent_differs": False}, [PASSED])])
def test_should_run_nothing_when_no_test_changed_or_the_parents_code_is_the_same(how, found):
    runner = ScriptedRunner({"a": RED})

    assert (outcomes(runner, **how), runner.requests) == (found, [])


@pytest.mark.parametrize("today", [FAIL, SKIP, SPIN])
def test_should_not_count_a_red_when_the_same_request_does_not_pass_on_todays_code(today):
    runner = ScriptedRunner({"setup": PASS, "a": when(on_parent, FAIL, when(after("setup"), PASS, today))})

    [one] = replays_of(runner, changed("a"))

    assert one.parent is ERROR
    assert one.parent_output == f"Run in the same way, it does not pass with the change either.\n{today.output}"


def test_should_not_count_a_red_when_it_does_not_come_again():
    assert outcomes(ScriptedRunner({"a": when(on_parent, in_turn(FAIL, PASS))})) == [PASSED]


@pytest.mark.parametrize("fix", [True, False])
def test_should_not_count_a_red_when_it_only_follows_from_an_earlier_failure(fix):
    runner = ScriptedRunner({"a": RED, "b": when(after("a"), RED)})

    assert outcomes(runner, fix=fix) == [FAILED, PASSED]


@pytest.mark.parametrize("fix", [True, False])
def test_should_not_count_a_red_when_another_changed_test_spoils_it_on_any_code(fix):
    spoiled = fails_if(lambda scene: scene.before == ("spoils",))
    runner = ScriptedRunner({"spoils": PASS, "cleans": PASS, "a": spoiled})

    assert FAILED not in outcomes(runner, tests=changed("spoils", "a"), fix=fix)


@pytest.mark.parametrize("bug", [SPIN, CRASH])
def test_should_count_a_red_and_go_on_when_the_bug_is_a_hang_or_a_crash(bug):
    assert outcomes(ScriptedRunner({"a": when(on_parent, bug), "b": PASS, "c": RED})) == [FAILED, PASSED, FAILED]


def test_should_not_wait_for_a_hang_twice_when_cpu_time_ended_it():
    runner = ScriptedRunner({"a": when(on_parent, SPIN)})

    replays_of(runner)

    assert [request.edit for request in runner.requests if request.tests] == [Parent.WITH_NEW_TESTS, None]


def test_should_not_count_a_red_when_a_busy_machine_stalled_the_parent_once():
    assert outcomes(ScriptedRunner({"a": when(on_parent, in_turn(STALL, PASS))})) == [PASSED]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"whole": FAULT}, "the disk is full"),
        ({"whole": RunResult()}, "The run ended without it."),
        ({"foreign": ("/srv/shop.py",)}, "/srv/shop.py was loaded from outside the snapshot."),
    ],
)
@pytest.mark.parametrize("result", [RED, PASS])
def test_should_be_neither_red_nor_green_when_the_parent_gave_no_answer_of_its_own(fields, why, result):
    [one] = replays_of(ScriptedRunner({"a": result}, amend=instead(lambda request: request.edit, **fields)))

    assert (one.parent, one.parent_output) == (ERROR, why)


@pytest.mark.parametrize("seconds", [0, 0.01, 20])
def test_should_allow_more_than_a_mutant_gets_when_it_bounds_the_parent(seconds):
    amend = instead(bool, loading=Seconds(seconds, seconds), memory_mb=int(100 * seconds))
    judge = judge_of(ScriptedRunner({"a": takes(seconds), "b": PASS}, amend=amend))

    parent, mutants = parent_request(judge.baseline, ["a"]).bounds, judge.controls.request(PLAIN, ["a"]).bounds

    [(test, limit)], [(_, narrow)] = parent.tests, mutants.tests
    assert (test, limit.cpu > narrow.cpu, limit.wall > narrow.wall, limit.wall > limit.cpu) == ("a", True, True, True)
    assert min(limit.cpu, parent.loading.cpu) > 10 * seconds
    assert parent.memory_mb > mutants.memory_mb


def test_should_leave_time_for_a_shared_set_up_when_another_test_paid_for_it_in_the_baseline():
    runner = ScriptedRunner({"setup": takes(100), "a": when(after("setup"), PASS, takes(100))})

    assert outcomes(runner, tests=changed("a")) == [PASSED]


def test_should_withdraw_only_the_reds_of_flaky_tests_when_some_are_known():
    steady, green = Replay("steady", PASSED, FAILED), Replay("green", PASSED, PASSED)

    found = without_flaky_reds([Replay("red", PASSED, FAILED), steady, green], frozenset({"red", "green"}))

    why = "The test is flaky, so its failure shows nothing."
    assert found == [Replay("red", PASSED, ERROR, parent_output=why), steady, green]


def test_should_group_the_new_green_cases_of_a_test_only_when_none_of_its_cases_fails_on_the_parent():
    replays = [
        *(Replay("green[1]", PASSED, PASSED), Replay("green[2]", PASSED, PASSED), Replay("green[3]", PASSED, SKIPPED)),
        *(Replay("mixed[1]", PASSED, PASSED), Replay("mixed[2]", PASSED, FAILED)),
        *(Replay("unsure[1]", PASSED, PASSED), Replay("unsure[2]", PASSED, ERROR)),
        *(Replay("altered", PASSED, PASSED, new=False), Replay("failing", FAILED, PASSED)),
        Replay("single", PASSED, PASSED),
    ]

    assert green_families(replays, changed(*(one.test for one in replays))) == [["green[1]", "green[2]"], ["single"]]


def test_should_leave_red_green_inconclusive_when_there_is_no_red_and_a_test_gave_no_answer():
    silent = Replay("b", PASSED, ERROR, parent_output="Traceback\n  line 3\nImportError: no shop\n")

    [gap] = undecided([Replay("a", PASSED, PASSED), silent])

    assert (gap.item, gap.message) == ("red-green", "b gave no answer on the parent: ImportError: no shop")
    assert "what the parent can import" in gap.remedy


@pytest.mark.parametrize(
    "replays",
    [
        [Replay("a", PASSED, FAILED), Replay("b", PASSED, ERROR)],
        [Replay("a", FAILED, ERROR)],
        [Replay("a", PASSED, PASSED)],
    ],
)
def test_should_leave_no_gap_when_a_missing_answer_could_change_nothing(replays):
    assert list(undecided(replays)) == []


def test_should_repeat_every_red_when_several_fail_on_the_parent_only_once():
    suite = {name: when(on_parent, in_turn(FAIL, PASS)) for name in "abc"}

    assert outcomes(ScriptedRunner(suite)) == [PASSED] * 3


@pytest.mark.parametrize(("used", "cap"), [(100, 2048), (1000, 4000)])
def test_should_allow_for_a_slower_parent_when_it_draws_the_limits(used, cap):
    runner = ScriptedRunner(
        {"a": takes(1, 2), "b": takes(0, 3)}, amend=instead(bool, loading=Seconds(1, 9), memory_mb=used)
    )

    bounds = parent_request(judge_of(runner).baseline, ["a"]).bounds

    assert bounds == Bounds(cap, Seconds(70, 70), (("a", Seconds(18, 33)),))


def test_should_say_what_to_do_when_a_fixs_only_test_gave_no_answer():
    (gap,) = undecided([Replay("a", PASSED, ERROR, FILE, 1, new=True, parent_output="x" * 400)])

    assert gap.message == "a gave no answer on the parent: " + "x" * 300
    assert gap.remedy.startswith("Have the test itself, not its file's set-up, meet the bug")
