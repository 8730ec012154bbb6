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
    UNAVAILABLE,
    WARM,
    BusyPool,
    ScriptedRunner,
    crowded,
    fails_if,
    in_turn,
    instead,
    leaves,
    load_error,
    when,
)

from verifygate.engine.baseline import (
    LOOKS_AT_STATE,
    Baseline,
    Doubts,
    blame_chance_or_company,
    fails_plainly,
    run_baseline,
)
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Ending, RunRequest, RunResult
from verifygate.model.evidence import Failure, Suite

BROKEN = load_error("test_broken.py")


def baseline_of(suite, **how):
    return run_baseline(Pool(ScriptedRunner(suite, **how)))


def on(route):
    return lambda scene_or_request: scene_or_request.route == route


def test_should_run_the_suite_once_on_the_fastest_route_when_it_is_green():
    runner = ScriptedRunner({"a": PASS, "b": SKIP}, routes=(WARM, FORK, PLAIN))

    baseline = run_baseline(Pool(runner))

    assert runner.requests == [RunRequest(WARM, watch=True, describe=True, explain=True)]
    assert (baseline.route, baseline.fresh_route, baseline.passing) == (WARM, FORK, ("a",))
    assert (baseline.doubts, baseline.notes, baseline.gaps) == (Doubts(), (), ())


def test_should_count_namesakes_skipped_files_and_load_errors_when_it_sums_up_the_suite():
    suite = {"a": replace(PASS, namesakes=2), "b": PASS, "c": SKIP, "d": FAIL}

    baseline = baseline_of(suite, amend=instead(bool, errors=(BROKEN,), skipped_files=2))

    assert baseline.suite("check") == Suite("check", 4, 2, 3, (BROKEN, Failure("d", FILE, 4, "assert False")))
    assert baseline.gaps == ()


@pytest.mark.parametrize(
    ("answer", "why"), [(UNAVAILABLE, "a thread is running"), (FAULT, "the warm route gave no answer")]
)
def test_should_take_the_next_route_and_say_why_when_the_fastest_does_not_finish(answer, why):
    baseline = baseline_of({"a": PASS}, routes=(WARM, FORK, PLAIN), amend=instead(on(WARM), answer))

    assert (baseline.routes, baseline.passing, baseline.gaps) == ((FORK, PLAIN), ("a",), ())
    assert baseline.notes == (f"Each mutant gets a fork, which is slower: {why}.",)


def test_should_leave_the_suite_inconclusive_when_no_route_finishes():
    [gap] = baseline_of({"a": PASS}, amend=instead(bool, FAULT)).gaps

    assert (gap.item, gap.message) == ("suite", "The suite did not run to its end: the disk is full")
    assert "by hand" in gap.remedy


def test_should_leave_the_suite_inconclusive_when_it_ran_nothing():
    [gap] = baseline_of({}).gaps

    assert (gap.item, gap.message) == ("suite", "The project's test command ran no test.")
    assert "Add a test" in gap.remedy


@pytest.mark.parametrize("fields", [{"skipped_files": 1}, {"errors": (BROKEN,)}])
def test_should_let_the_counts_speak_when_every_file_was_skipped_or_broken(fields):
    assert baseline_of({}, amend=instead(bool, **fields)).gaps == ()


def test_should_fail_the_suite_when_an_error_ends_it_on_every_route():
    runner = ScriptedRunner({"a": PASS}, amend=instead(bool, RunResult(errors=(BROKEN,), ending=Ending.DIED)))

    baseline = run_baseline(Pool(runner))

    assert (baseline.suite("").failures, baseline.gaps) == ((BROKEN,), ())
    assert [request.route for request in runner.requests] == [WARM, PLAIN]


def test_should_leave_ledger_and_mutation_inconclusive_when_a_module_came_from_outside_the_snapshot():
    gaps = baseline_of({"a": PASS}, amend=instead(bool, foreign=("/srv/shop.py",))).gaps

    assert [gap.item for gap in gaps] == ["ledger", "mutation"]
    assert all("/srv/shop.py" in gap.message and "import it by name" in gap.remedy for gap in gaps)


@pytest.mark.parametrize("result", [FAIL, CRASH, SPIN])
def test_should_hold_a_failure_against_the_user_when_the_plain_command_shows_it_too(result):
    runner = ScriptedRunner({"a": result, "b": PASS}, routes=(WARM, FORK, PLAIN))

    baseline = run_baseline(Pool(runner))

    assert RunRequest(PLAIN, explain=True, confirms=True) in runner.requests
    assert (baseline.failing, baseline.passing, baseline.route, baseline.gaps) == ({"a"}, ("b",), WARM, ())


def test_should_show_the_plain_commands_output_when_both_runs_fail():
    baseline = baseline_of({"a": when(on(PLAIN), replace(FAIL, output="as the user sees it"), FAIL)})

    assert baseline.results["a"].output == "as the user sees it"
    assert baseline.results["a"].observed


@pytest.mark.parametrize("result", [FAIL, CRASH, SPIN])
def test_should_drop_the_fast_routes_and_say_so_when_only_they_show_a_failure(result):
    baseline = baseline_of({"a": when(on(PLAIN), PASS, result), "b": PASS}, routes=(WARM, FORK, PLAIN))

    assert (baseline.routes, baseline.passing, baseline.doubts) == ((PLAIN,), ("a", "b"), Doubts())
    assert baseline.results["a"].observed
    assert baseline.notes == (
        "Each mutant gets a process, which is slower: the suite fails on the warm route, and not when run plainly.",
    )


def test_should_drop_the_fast_route_when_a_file_fails_to_load_only_there():
    baseline = baseline_of({"a": PASS}, amend=instead(on(WARM), errors=(BROKEN,)))

    assert (baseline.routes, baseline.broken, baseline.gaps) == ((PLAIN,), set(), ())


def test_should_drop_the_fast_route_when_it_fails_and_then_does_not_finish():
    watched = in_turn(None, FAULT)
    baseline = baseline_of(
        {"a": fails_if(on(WARM))}, amend=lambda request, run: (request.route == WARM and watched(request)) or run
    )

    assert (baseline.routes, baseline.passing, len(baseline.notes)) == ((PLAIN,), ("a",), 1)


def test_should_leave_the_suite_inconclusive_when_the_plain_command_cannot_confirm_a_failure():
    baseline = baseline_of({"a": fails_if(on(WARM))}, amend=instead(on(PLAIN), FAULT))

    assert [gap.item for gap in baseline.gaps] == ["suite"]
    assert baseline.gaps[0].message.endswith("did not end: the disk is full")
    assert baseline.suite("check") == Suite("check", skipped=1)


def test_should_keep_only_the_failures_that_the_plain_command_showed_when_it_did_not_end():
    def amend(request, run):
        if request.route == PLAIN:
            return replace(run, ending=Ending.FAULT, errors=(BROKEN,))
        return replace(run, errors=(BROKEN, load_error()))

    baseline = baseline_of({"a": fails_if(on(WARM)), "b": FAIL, "c": PASS}, amend=amend)

    assert (baseline.failing, baseline.broken, baseline.passing) == ({"b"}, {BROKEN.test}, ("c",))


@pytest.mark.parametrize(("route", "shown"), [(PLAIN, True), (FORK, False)])
def test_should_try_a_flaky_test_with_several_seeds_and_no_company_when_the_last_route_has_not_failed_it(route, shown):
    flaky = fails_if(
        lambda scene: (
            not scene.request.watch and (scene.crowded or (scene.request.chance == 5 and scene.route == route))
        )
    )
    pool = BusyPool(ScriptedRunner({"a": flaky}, (WARM, FORK, PLAIN)))

    assert fails_plainly(pool, run_baseline(pool), "a") is shown


@pytest.mark.parametrize(("routes", "script"), [((PLAIN,), (FAIL, PASS)), ((WARM, PLAIN), (PASS, FAIL, PASS))])
def test_should_need_no_run_when_the_last_route_has_failed_a_flaky_test_already(routes, script):
    pool = Pool(ScriptedRunner({"a": in_turn(*script), "b": FAIL}, routes))
    baseline = run_baseline(pool)
    pool.runner.requests.clear()

    assert (baseline.doubts.flaky, fails_plainly(pool, baseline, "a"), pool.runner.requests) == ({"a"}, True, [])


def test_should_pass_a_test_as_unobserved_when_it_fails_only_while_watched():
    baseline = baseline_of({"a": fails_if(lambda scene: scene.request.watch), "b": PASS}, routes=(PLAIN,))

    assert (baseline.passing, baseline.doubts, baseline.notes) == (("a", "b"), Doubts(), ())
    assert [result.observed for result in baseline.run.results] == [False, True]


def test_should_leave_the_suite_inconclusive_when_a_file_fails_to_load_only_while_watched():
    baseline = baseline_of({"a": PASS}, amend=instead(lambda request: request.watch, errors=(BROKEN,)))

    [gap] = baseline.gaps
    assert gap.item == "suite"
    assert gap.message == "test_broken.py fails only while its coverage is recorded: ImportError: no shop"
    assert baseline.broken == set()


def test_should_not_run_the_suite_again_when_the_runner_has_checked_its_failures_itself():
    runner = ScriptedRunner({"a": replace(FAIL, measured=True)}, routes=(PLAIN,))

    assert run_baseline(Pool(runner)).failing == {"a"}
    assert len(runner.requests) == 1


def test_should_keep_the_route_and_the_failure_when_the_plain_run_names_the_case_otherwise():
    baseline = baseline_of({"a[1]": when(on(WARM), FAIL, None), "a[2]": when(on(PLAIN), FAIL, None)})

    assert (baseline.failing, baseline.route) == ({"a[1]"}, WARM)


def test_should_call_a_test_flaky_and_keep_the_route_when_it_fails_only_once():
    baseline = baseline_of({"a": in_turn(FAIL, PASS), "b": PASS, "c": FAIL})

    assert (baseline.doubts, baseline.route) == (Doubts(flaky=frozenset("a")), WARM)
    assert (baseline.passing, baseline.failing) == (("b",), {"c"})
    assert [baseline.is_sound(test) for test in "abcd"] == [False, True, False, False]


def test_should_keep_the_note_on_the_route_when_a_flaky_test_makes_it_run_the_suite_again():
    baseline = baseline_of(
        {"a": when(on(FORK), in_turn(FAIL, PASS))}, routes=(WARM, FORK, PLAIN), amend=instead(on(WARM), UNAVAILABLE)
    )

    assert (baseline.route, baseline.doubts.flaky) == (FORK, {"a"})
    assert baseline.notes == ("Each mutant gets a fork, which is slower: a thread is running.",)


@pytest.mark.parametrize("plainly", [(FAIL, PASS), (FAIL, FAIL, PASS)])
def test_should_call_a_test_flaky_when_it_fails_in_the_plain_run_and_not_always(plainly):
    baseline = baseline_of({"a": FAIL, "b": when(on(PLAIN), in_turn(*plainly))})

    assert (baseline.failing, baseline.doubts.flaky) == ({"a"}, {"b"})


@pytest.mark.parametrize("orders", [True, False])
def test_should_hold_a_failure_against_the_user_when_only_the_plain_command_always_shows_it(orders):
    spoiled = fails_if(lambda scene: scene.route == PLAIN and "a" in scene.before)
    runner = ScriptedRunner({"a": PASS, "b": spoiled, "c": FAIL}, orders=orders)

    baseline = run_baseline(Pool(runner))

    assert (baseline.failing, baseline.doubts) == ({"b", "c"}, Doubts())
    assert runner.requests[-1] == RunRequest(PLAIN, ("a", "b") if orders else ("a", "b", "c"))


def test_should_take_turns_and_only_suspect_a_test_when_it_fails_only_in_company():
    pool = BusyPool(ScriptedRunner({"a": fails_if(crowded)}))

    baseline = run_baseline(pool)

    assert (baseline.passing, baseline.route, baseline.doubts) == (("a",), WARM, Doubts(suspects=frozenset("a")))
    assert pool.collided


def test_should_suspect_a_test_when_it_failed_only_as_it_met_another_run():
    pool = Pool(ScriptedRunner({"a": in_turn(FAIL, PASS)}, amend=instead(bool, contended=True, crowded=True)))

    assert run_baseline(pool).doubts == Doubts(suspects=frozenset("a"))


def test_should_blame_chance_when_a_test_that_failed_in_company_also_fails_alone():
    pool = BusyPool(ScriptedRunner({"a": in_turn(PASS, PASS, PASS, FAIL, PASS)}))

    assert blame_chance_or_company(pool, run_baseline(pool), {"a"}, crowded=True) == Doubts(flaky=frozenset("a"))
    assert not pool.collided


@pytest.mark.parametrize(("count", "named"), [(3, 3), (4, 0)])
def test_should_name_no_suspect_when_many_tests_fail_in_company(count, named):
    pool = BusyPool(ScriptedRunner({f"t{number}": fails_if(crowded) for number in range(count)}))

    baseline = run_baseline(pool)

    assert (len(baseline.passing), len(baseline.doubts.suspects), pool.collided) == (count, named, True)


def test_should_skip_all_that_is_unsound_when_asked_for_the_whole_suite():
    baseline = baseline_of({"a": PASS, "b": FAIL, "c": in_turn(FAIL, PASS)}, amend=instead(bool, errors=(BROKEN,)))

    assert baseline.request(PLAIN, None) == RunRequest(PLAIN, skip=frozenset({"b", "c", "test_broken.py"}))


def test_should_load_only_their_files_when_asked_for_some_tests():
    suite = dict.fromkeys(("x.py::a", "y.py::b", "y.py::c", "z.py::d"), PASS)
    baseline = baseline_of(suite, amend=instead(bool, errors=(BROKEN,)))

    assert baseline.request(WARM, ["y.py::c", "unknown", "x.py::a", "y.py::b"]) == RunRequest(
        WARM, ("y.py::c", "x.py::a", "y.py::b"), frozenset({"test_broken.py"}), ("x.py", "y.py")
    )


@pytest.mark.parametrize(
    ("run", "green"),
    [
        (RunResult((PASS, SKIP)), True),
        (RunResult((PASS,), (BROKEN,)), True),
        (RunResult((PASS,), (BROKEN, load_error())), False),
        (RunResult((PASS, FAIL)), False),
        (RunResult((PASS,), ending=Ending.DIED), False),
    ],
)
def test_should_call_a_later_run_green_only_when_it_finished_with_nothing_newly_wrong(run, green):
    assert Baseline((PLAIN,), RunResult(errors=(BROKEN,))).is_green(run) is green


def test_should_name_just_the_test_that_left_state_when_the_suite_is_small():
    assert baseline_of({"a": PASS, "b": leaves(1), "c": PASS}).leave_state == {"b"}


@pytest.mark.parametrize(("at", "named"), [(0, {"t0"}), (5, {"t3", "t4", "t5"})])
def test_should_name_the_tests_since_the_last_look_when_state_is_looked_at_after_every_third(at, named):
    suite = {f"t{number}": leaves(1) if number == at else PASS for number in range(2 * LOOKS_AT_STATE)}

    assert baseline_of(suite).leave_state == named


def test_should_keep_both_kinds_when_doubts_are_joined():
    both = Doubts(frozenset("a"), frozenset("b")) | Doubts(frozenset("c"), frozenset("d"))

    assert both == Doubts(frozenset("ac"), frozenset("bd"))
    assert Doubts(flaky=frozenset("a")) and Doubts(suspects=frozenset("a")) and not Doubts()


@pytest.mark.parametrize(
    ("answer", "message", "remedy"),
    [
        (FAULT, "The suite did not run to its end: the disk is full", "Make it end when run by hand."),
        (RunResult(), "The project's test command ran no test.", "Add a test that it finds."),
        (
            RunResult(skipped_files=1, foreign=("shop.py",)),
            "The tests load shop.py by its absolute path, so they do not run the snapshot's code.",
            "Locate it relative to the test file, or import it by name.",
        ),
    ],
)
def test_should_give_the_cause_and_the_remedy_when_the_run_is_no_evidence(answer, message, remedy):
    gaps = baseline_of({}, amend=instead(bool, answer)).gaps

    assert {(gap.message, gap.remedy) for gap in gaps} == {(message, remedy)}


def test_should_say_why_when_the_plain_command_does_not_end():
    (gap,) = baseline_of({"a": FAIL}, amend=instead(on(PLAIN), FAULT)).gaps

    assert gap.message == "A plain run, to confirm the failures, did not end: the disk is full"


def test_should_watch_alone_when_the_fast_route_has_been_dropped():
    runner = ScriptedRunner({"a": fails_if(on(WARM)), "b": PASS})

    assert not run_baseline(BusyPool(runner)).run.crowded


def test_should_confirm_alone_on_the_last_route_when_a_test_fails_only_plainly():
    suite = {"a": FAIL, "b": fails_if(lambda scene: scene.route == PLAIN and not scene.crowded)}

    assert run_baseline(BusyPool(ScriptedRunner(suite, (WARM, FORK, PLAIN)))).failing == {"a", "b"}


def test_should_not_call_a_test_flaky_when_it_is_another_that_fails_alone():
    suite = {"a": PASS, "b": in_turn(PASS, FAIL)}
    pool = Pool(ScriptedRunner(suite))

    assert blame_chance_or_company(pool, run_baseline(pool), {"a"}, crowded=True) == Doubts(suspects=frozenset("a"))


def test_should_have_no_doubts_and_no_notes_when_a_run_is_only_wrapped():
    assert Baseline((PLAIN,), RunResult()) == Baseline((PLAIN,), RunResult(), Doubts(), ())


TWO_FILES = {"x.py::a": PASS, "y.py::b": PASS, "y.py::c": FAIL}
ITS_FILE = RunRequest(PLAIN, ("y.py::b", "y.py::c"), files=("y.py",), explain=True, confirms=True)
EVERYTHING = RunRequest(PLAIN, explain=True, confirms=True)


def test_should_confirm_a_failure_in_its_own_file_alone_when_it_fails_there_too():
    shy = fails_if(lambda scene: scene.crowded and scene.route == PLAIN)
    runner = ScriptedRunner({**TWO_FILES, "y.py::b": shy}, (WARM, FORK, PLAIN))
    baseline = run_baseline(BusyPool(runner))

    assert (runner.requests[1:], baseline.failing, baseline.failed_plainly) == ([ITS_FILE], {"y.py::c"}, {"y.py::c"})


@pytest.mark.parametrize(
    ("suite", "amend"),
    [
        ({"y.py::c": fails_if(lambda scene: "x.py::a" in scene.before)}, None),
        ({"y.py::b": fails_if(lambda scene: "x.py::a" not in scene.before)}, None),
        ({}, instead(lambda request: request == ITS_FILE, errors=(load_error(),))),
        ({}, instead(lambda request: request == ITS_FILE, ending=FAULT.ending)),
    ],
)
def test_should_confirm_a_failure_in_the_whole_suite_when_its_file_alone_says_otherwise(suite, amend):
    runner = ScriptedRunner({**TWO_FILES, **suite}, amend=amend)
    baseline = run_baseline(Pool(runner))

    assert (runner.requests[1:3], baseline.failing) == ([ITS_FILE, EVERYTHING], {"y.py::c"})


@pytest.mark.parametrize("how", [{"selects": False}, {"amend": instead(lambda _: True, errors=(load_error(),))}])
def test_should_confirm_in_the_whole_suite_at_once_when_no_part_of_it_can_show_the_failures(how):
    runner = ScriptedRunner(TWO_FILES, **how)
    run_baseline(Pool(runner))

    assert runner.requests[1:] == [EVERYTHING]


def test_should_call_a_test_flaky_when_it_passed_in_its_own_file_and_does_not_always_fail_in_the_suite():
    baseline = baseline_of({**TWO_FILES, "y.py::c": in_turn(FAIL, PASS, FAIL, PASS)})

    assert baseline.doubts.flaky == {"y.py::c"}
