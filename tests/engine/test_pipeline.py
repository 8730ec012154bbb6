from dataclasses import replace

import pytest
from scripted import (
    FAIL,
    FAULT,
    FILE,
    FORK,
    PASS,
    PLAIN,
    UNAVAILABLE,
    WARM,
    BusyPool,
    RecordedProgress,
    ScriptedAdapter,
    ScriptedBudget,
    ScriptedRunner,
    after,
    changed,
    crowded,
    fails_if,
    in_turn,
    instead,
    is_trial,
    mutated,
    on_parent,
    target,
    when,
)

from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.engine.pipeline import Pipeline, Plan
from verifygate.engine.pool import Pool, Purpose, purpose_of
from verifygate.engine.runner import Ending, Parent, RunRequest, RunResult
from verifygate.model.evidence import Evidence, Gap, MutantStatus, Outcome, Row, RowKind, Shuffle, Suite
from verifygate.model.ids import make_id
from verifygate.model.options import Options, Step

KILLED, SURVIVED, NOT_RUN = MutantStatus.KILLED, MutantStatus.SURVIVED, MutantStatus.NOT_RUN
KILLS = fails_if(mutated)
ROW = Row("r", "shop.py", 1, "total", RowKind.FUNCTION, "total", "unit", "")


def evidence_of(runner, adapter=None, *, pool=Pool, workers=1, budget=None, progress=None, options=None, **plan):
    with pool(runner, workers, budget) as opened:
        return Pipeline(opened, adapter or ScriptedAdapter(), Plan(options or Options(), **plan), progress).run()


def only(*steps):
    return Options(steps=frozenset(steps))


def a_fix():
    """One new test that is red and kills `x`, one that shows nothing, and a mutant `y` that survives."""
    suite = {"old": PASS, "red": fails_if(lambda scene: scene.on_parent or scene.mutant == "x"), "idle": PASS}
    targets = [target(name, *suite) for name in "xy"]
    return ScriptedRunner(suite), ScriptedAdapter(targets, changed("red", "idle"), [ROW])


def statuses(evidence):
    return [mutant.status for mutant in evidence.mutants]


def purposes(runner):
    return [purpose_of(request) for request in runner.requests]


def interrupt_from(runner, condition):
    """As after Ctrl-C: the run that meets the condition is stopped, and so is every later one."""

    def amend(request, run):
        if any(map(condition, runner.requests)):
            raise KeyboardInterrupt
        return run

    runner.amend = amend


class InterruptedAsMutantsEnd(RecordedProgress):
    def finish(self, task):
        if task == "mutants":
            raise KeyboardInterrupt


def test_should_gather_the_evidence_of_every_step_when_nothing_goes_wrong():
    evidence = evidence_of(*a_fix(), fix=True, seed=5)

    assert evidence.suite == Suite("check", passed=3)
    assert [(mutant.id, mutant.status, mutant.killed_by, mutant.note) for mutant in evidence.mutants] == [
        ("x", KILLED, "red", ""),
        ("y", SURVIVED, None, "never checked: 3 tests run this line and none notices"),
    ]
    assert [(one.test, one.parent, one.kills) for one in evidence.replays] == [
        ("red", Outcome.FAILED, None),
        ("idle", Outcome.PASSED, False),
    ]
    assert (evidence.rows, evidence.shuffles) == ((ROW,), (Shuffle(5, 3, 2),))
    assert (evidence.findings, evidence.gaps, evidence.notes) == ((), (), ())


def test_should_announce_the_suite_and_then_the_mutants_when_it_runs():
    progress = RecordedProgress()

    evidence_of(*a_fix(), progress=progress)

    assert progress.events[:3] == [("start", "suite: check", None), ("finish", "suite: check"), ("start", "mutants", 2)]


@pytest.mark.parametrize("workers", [2, 4])
def test_should_give_the_same_evidence_when_there_are_more_workers(workers):
    assert evidence_of(*a_fix(), workers=workers, fix=True) == evidence_of(*a_fix(), fix=True)


def test_should_give_the_same_evidence_without_a_trial_when_the_verdicts_come_from_an_earlier_run():
    runner, adapter = a_fix()
    with Pool(runner) as pool:
        pipeline = Pipeline(pool, adapter, Plan(Options()))
        first = pipeline.run()
    assert not pipeline.interrupted
    known = [target(name, *runner.suite, known=verdict) for name, verdict in pipeline.verdicts.items()]
    runner.requests.clear()

    assert evidence_of(runner, ScriptedAdapter(known, changed("red", "idle"), [ROW])) == first
    assert runner.trials == []


def test_should_give_the_same_verdicts_and_check_the_order_once_when_it_runs_in_shards():
    def run(shard):
        runner = ScriptedRunner({"a": fails_if(lambda scene: scene.mutant in ("m1", "m4")), "b": KILLS})
        adapter = ScriptedAdapter([target(f"m{number}", "a", "b") for number in range(8)])
        return evidence_of(runner, adapter, options=Options(shard=shard))

    whole, shards = run(None), [run((1, 2)), run((2, 2))]

    judged = [mutant for shard in shards for mutant in shard.mutants if mutant.status is not NOT_RUN]
    assert tuple(sorted(judged, key=lambda mutant: mutant.id)) == whole.mutants
    assert [shard.shuffles for shard in shards] == [whole.shuffles, ()]


@pytest.mark.parametrize(
    ("step", "runs"),
    [
        (Step.LEDGER, set()),
        (Step.MUTATION, {Purpose.MUTANT, Purpose.CONTROL}),
        (Step.RED_GREEN, {Purpose.REPLAY, Purpose.CONTROL}),
        (Step.ORDER, {Purpose.SHUFFLE, Purpose.CONTROL}),
    ],
)
def test_should_make_only_that_steps_runs_when_one_is_chosen(step, runs):
    runner, adapter = a_fix()

    evidence_of(runner, adapter, options=only(step), fix=True)

    assert set(purposes(runner)) == {Purpose.BASELINE, *runs}


def test_should_check_no_order_when_the_project_has_no_changes_of_its_own():
    runner = ScriptedRunner({"a": PASS})

    assert evidence_of(runner, has_changes=False).shuffles == ()
    assert purposes(runner) == [Purpose.BASELINE]


def test_should_check_no_order_when_no_test_passes():
    assert evidence_of(ScriptedRunner({"a": FAIL})).shuffles == ()


@pytest.mark.parametrize(
    ("abilities", "seconds", "early"), [({}, None, True), ({}, 60, False), ({"keeps_apart": False}, None, False)]
)
def test_should_shuffle_before_the_mutants_only_when_there_is_no_budget_and_runs_can_share(abilities, seconds, early):
    runner = ScriptedRunner({"a": KILLS}, **abilities)

    evidence_of(runner, ScriptedAdapter([target("x", "a")]), budget=ScriptedBudget(seconds))

    assert purposes(runner).count(Purpose.SHUFFLE) == 1
    assert (purposes(runner).index(Purpose.SHUFFLE) < purposes(runner).index(Purpose.MUTANT)) is early


def test_should_ask_for_no_shuffle_and_say_so_when_the_runner_has_none():
    runner = ScriptedRunner({"a": PASS}, shuffles=False)

    assert evidence_of(runner).notes == ("`check` cannot shuffle its tests.",)
    assert purposes(runner) == [Purpose.BASELINE]


def test_should_pass_the_plan_on_when_it_is_thorough_sets_the_memory_and_has_the_same_parent():
    runner = ScriptedRunner({"a": fails_if(on_parent), "unseen": KILLS})
    adapter = ScriptedAdapter([target("x", "a")], changed("a"))

    evidence = evidence_of(runner, adapter, thorough=True, memory_mb=321, parent_differs=False)

    assert (statuses(evidence), evidence.replays[0].parent) == ([KILLED], Outcome.PASSED)
    assert {trial.bounds.memory_mb for trial in runner.trials} == {321}


def test_should_call_on_the_adapter_when_it_has_runs_verdicts_and_evidence_of_its_own():
    listing = RunRequest(PLAIN, edit=Parent.AS_IT_WAS, describe=True)

    class Busy(ScriptedAdapter):
        def prepare(self, pool):
            pool.submit(pool.run, listing)

        def elsewhere(self, baseline, selections):
            yield 0, MutantVerdict(KILLED, "far away")

        def describe(self, baseline, mutants):
            return Evidence(notes=(f"{baseline.passing[0]}, {mutants[0].killed_by}",))

        def inspect(self, pool, baseline, evidence):
            return replace(evidence, notes=(*evidence.notes, f"inspected {baseline.passing[0]}"))

    runner = ScriptedRunner({"a": PASS})

    assert evidence_of(runner, Busy([target("x", "a")])).notes == ("a, far away", "inspected a")
    assert runner.requests[1] == listing


def test_should_credit_a_row_only_with_passing_tests_and_mutants_that_compile_when_it_gathers():
    suite = {"z": PASS, "a": PASS, "other": PASS, "fails": FAIL, "flaky": in_turn(PASS, PASS, FAIL, PASS)}
    amend = instead(lambda request: is_trial(request) and request.edit.swap == "y", RunResult(ending=Ending.NOT_BUILT))
    row = replace(ROW, tests=("z", "fails", "flaky", "a"), mutants=("x", "y"))
    adapter = ScriptedAdapter([target(name, "a") for name in "xy"], changed("flaky"), [row])

    evidence = evidence_of(ScriptedRunner(suite, amend=amend), adapter)

    assert evidence.rows == (replace(ROW, tests=("a", "z"), mutants=("x",)),)
    assert [mutant.id for mutant in evidence.mutants] == ["x"]


def test_should_run_no_mutant_when_the_baseline_loaded_a_module_from_outside_the_snapshot():
    runner, adapter = a_fix()
    runner.amend = instead(bool, foreign=("/srv/shop.py",))

    evidence = evidence_of(runner, adapter)

    assert {(mutant.status, mutant.note) for mutant in evidence.mutants} == {
        (NOT_RUN, "project modules were loaded from outside the snapshot")
    }
    assert ([gap.item for gap in evidence.gaps], runner.trials) == (["ledger", "mutation"], [])


@pytest.mark.parametrize(("fix", "items"), [(True, ["isolation", "red-green"]), (False, ["isolation"])])
def test_should_leave_their_items_inconclusive_when_the_shuffle_and_the_parent_give_no_answer(fix, items):
    runner = ScriptedRunner({"a": PASS}, amend=instead(lambda request: request.edit or request.shuffle, FAULT))

    assert [gap.item for gap in evidence_of(runner, ScriptedAdapter(changed=changed("a")), fix=fix).gaps] == items


@pytest.mark.parametrize(("fix", "kills"), [(True, [True, True, False]), (False, [None, None, None])])
def test_should_ask_whether_green_tests_kill_a_mutant_only_when_the_change_is_a_fix(fix, kills):
    runner = ScriptedRunner({"a[1]": PASS, "a[2]": KILLS, "b": PASS})
    adapter = ScriptedAdapter([target("x", *runner.suite)], changed(*runner.suite))

    assert [one.kills for one in evidence_of(runner, adapter, fix=fix).replays] == kills


# Flaky tests and order


@pytest.mark.parametrize("step", [Step.MUTATION, Step.RED_GREEN, Step.ORDER])
def test_should_block_on_a_changed_test_when_repeating_it_shows_that_it_is_flaky(step):
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.request.chance == 4)})

    [finding] = evidence_of(runner, ScriptedAdapter(changed=changed("a")), options=only(step)).findings

    assert (finding.id, finding.rule, finding.subject) == (make_id("f", "flaky", "a"), "flaky", "a")
    assert (finding.path, finding.line, finding.digest, finding.advisory) == (FILE, 40, "", False)
    assert finding.message == "a both passed and failed on the same code. It was given no credit for any kill or red."
    assert "time, chance" in finding.remedy


def test_should_not_block_on_a_flaky_test_when_only_the_fast_route_ever_fails_it():
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.request.chance == 4 and scene.route == WARM)})

    findings = evidence_of(runner, ScriptedAdapter(changed=changed("a"))).findings

    assert [finding for finding in findings if not finding.advisory] == []


def test_should_credit_a_new_test_with_no_kill_and_no_red_when_it_is_flaky():
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.request.edit or scene.request.chance == 4)})

    evidence = evidence_of(runner, ScriptedAdapter([target("x", "a")], changed("a")), fix=True)

    assert (statuses(evidence), runner.trials, evidence.replays[0].parent) == ([NOT_RUN], [], Outcome.ERROR)
    assert [gap.item for gap in evidence.gaps] == ["red-green"]


def test_should_take_a_kill_back_and_only_advise_when_the_shuffle_shows_an_old_test_to_be_flaky():
    runner = ScriptedRunner({"b": PASS, "a": fails_if(lambda scene: scene.mutant or scene.request.shuffle)})

    evidence = evidence_of(runner, ScriptedAdapter([target("x", "a", "b")]))

    assert statuses(evidence) == [SURVIVED]
    assert [(one.rule, one.subject, one.line, one.advisory) for one in evidence.findings] == [("flaky", "a", 2, True)]


def test_should_report_a_flaky_test_when_a_mutants_control_found_it():
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.request.chance == 1)})

    assert [one.subject for one in evidence_of(runner, ScriptedAdapter([target("x", "a")])).findings] == ["a"]


def test_should_only_advise_and_say_that_runs_took_turns_when_a_new_test_fails_only_in_company():
    runner = ScriptedRunner({"a": fails_if(crowded)})

    evidence = evidence_of(runner, ScriptedAdapter(changed=changed("a")), pool=BusyPool)

    [finding] = evidence.findings
    assert finding.advisory
    assert finding.message.startswith("a failed once beside other workers, and passed alone")
    assert evidence.notes == ("Tests failed beside other workers and passed alone, so the rest ran one at a time.",)


def test_should_block_and_give_the_command_when_a_new_test_spoils_another():
    runner = ScriptedRunner({"a": fails_if(after("b")), "b": PASS})

    [finding] = evidence_of(runner, ScriptedAdapter(changed=changed("b")), seed=7).findings

    assert (finding.rule, finding.subject, finding.advisory) == ("order-dependent", "a", False)
    assert (finding.id, finding.digest) == (make_id("f", "order-dependent", "a"), make_id("f", "a", "b"))
    assert finding.message == "a fails after b (shuffle seed 7)."
    assert finding.remedy == "Have each test set up and undo its own state. To see it fail: check b a"


def test_should_only_advise_when_the_parent_has_the_dependence_too():
    runner = ScriptedRunner({"a": PASS, "b": when(after("a"), PASS, FAIL)}, orders=False)

    [finding] = evidence_of(runner).findings

    assert finding.advisory
    assert finding.message == (
        "b fails alone: it needs what some earlier test leaves behind (shuffle seed 1). "
        "The parent has this dependence too."
    )
    assert finding.remedy == "Have each test set up and undo its own state."


def test_should_give_no_command_when_an_old_test_fails_after_another_that_was_not_sought():
    [finding] = evidence_of(ScriptedRunner({"a": fails_if(after("b")), "b": PASS})).findings

    assert (finding.advisory, finding.remedy) == (True, "Have each test set up and undo its own state.")


def test_should_name_no_helper_when_a_new_test_passes_only_in_the_whole_suite():
    runner = ScriptedRunner({"a": PASS, "b": fails_if(lambda scene: scene.request.tests)})

    [finding] = evidence_of(runner, ScriptedAdapter(changed=changed("b"))).findings

    assert finding.message.startswith("b fails alone: it needs what some earlier test leaves behind")


def test_should_judge_every_mutant_again_on_the_last_route_and_say_so_when_the_fast_one_misled():
    misleads = fails_if(lambda scene: scene.route == WARM and (scene.mutant or "b" in scene.before))
    runner = ScriptedRunner({"a": misleads, "b": PASS})
    targets = [target("x", "a"), target("y", "a", known=MutantVerdict(KILLED, "a"))]

    evidence = evidence_of(runner, ScriptedAdapter(targets))

    assert (statuses(evidence), evidence.findings) == ([SURVIVED, SURVIVED], ())
    assert evidence.notes == (
        "Each mutant gets a process, which is slower: in another order a fails on the warm route, "
        "and not when run plainly.",
    )


def test_should_say_why_when_the_fast_route_cannot_run_the_suite():
    runner = ScriptedRunner({"a": PASS}, amend=instead(lambda request: request.route == WARM, UNAVAILABLE))

    assert evidence_of(runner).notes == ("Each mutant gets a process, which is slower: a thread is running.",)


# The budget


def spending(budget, seconds):
    def amend(request, run):
        budget.used += seconds[purpose_of(request)]
        return run

    return amend


def test_should_run_and_announce_no_mutant_and_say_where_the_time_went_when_the_suite_spent_the_budget():
    (runner, adapter), budget, progress = a_fix(), ScriptedBudget(10), RecordedProgress()
    runner.amend = spending(budget, {Purpose.BASELINE: 12, Purpose.SHUFFLE: 20, Purpose.REPLAY: 3, Purpose.CONTROL: 0})

    evidence = evidence_of(runner, adapter, budget=budget, progress=progress)

    assert runner.trials == []
    assert [event for event in progress.events if event[0] != "finish"] == [("start", "suite: check", None)]
    assert {(mutant.status, mutant.note) for mutant in evidence.mutants} == {(NOT_RUN, "the budget ran out")}
    replays = 3.0 * purposes(runner).count(Purpose.REPLAY)
    assert evidence.notes == (
        "The budget of 10 s ran out with 2 of 2 mutants not run. Summed over the workers, the time went to: "
        f"the shuffled suite 20.0 s, the suite 12.0 s, replays on the parent {replays} s, controls 0.0 s.",
    )
    assert (len(evidence.replays), len(evidence.shuffles)) == (2, 1)


def test_should_keep_the_verdicts_so_far_and_count_the_rest_when_the_budget_ends_among_the_mutants():
    budget = ScriptedBudget(2.5)
    amend = spending(budget, {Purpose.BASELINE: 1, Purpose.MUTANT: 2, Purpose.CONTROL: 0})
    runner = ScriptedRunner({"a": PASS, "flaky": in_turn(PASS, FAIL, PASS)}, amend=amend)
    adapter = ScriptedAdapter([target(name, "a") for name in "xyz"], changed("flaky"))

    evidence = evidence_of(runner, adapter, budget=budget, options=only(Step.MUTATION))

    assert statuses(evidence) == [SURVIVED, NOT_RUN, NOT_RUN]
    [note] = evidence.notes
    assert note.startswith("The budget of 2.5 s ran out with 2 of 3 mutants not run.")
    assert "went to: mutants 2.0 s, the suite 1.0 s" in note


# Interrupts


def interrupted(*items):
    return tuple(Gap(item, "The run was interrupted.") for item in items)


def test_should_leave_every_item_inconclusive_when_interrupted_during_the_suite():
    runner, adapter = a_fix()
    interrupt_from(runner, bool)

    evidence = evidence_of(runner, adapter)

    assert evidence.gaps == interrupted("isolation", "ledger", "mutation", "red-green", "suite")
    assert (evidence.suite, evidence.rows, statuses(evidence)) == (Suite("check"), (ROW,), [NOT_RUN, NOT_RUN])


def test_should_leave_only_the_chosen_items_inconclusive_when_interrupted():
    runner, adapter = a_fix()
    interrupt_from(runner, bool)

    assert evidence_of(runner, adapter, options=only(Step.LEDGER)).gaps == interrupted("ledger", "suite")


def test_should_keep_what_was_known_and_stop_the_runs_when_interrupted_among_the_mutants():
    runner, adapter = a_fix()
    interrupt_from(runner, lambda request: is_trial(request) and request.edit.swap == "y")

    pipeline = Pipeline(Pool(runner), adapter, Plan(Options(), fix=True))

    evidence = pipeline.run()

    assert evidence.suite == Suite("check", passed=3)
    assert [(one.status, one.note) for one in evidence.mutants] == [(KILLED, ""), (NOT_RUN, "the run was interrupted")]
    assert [one.parent for one in evidence.replays] == [Outcome.FAILED, Outcome.PASSED]
    assert evidence.gaps == interrupted("isolation", "ledger", "mutation", "red-green")
    assert runner.abandoned and pipeline.interrupted


def test_should_keep_the_order_checks_result_when_interrupted_after_it():
    evidence = evidence_of(*a_fix(), progress=InterruptedAsMutantsEnd())

    assert (evidence.gaps, len(evidence.shuffles)) == (interrupted("isolation", "ledger", "mutation", "red-green"), 1)


def test_should_keep_a_flaky_finding_and_withhold_its_red_when_interrupted_after_it_was_found():
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.on_parent or scene.request.chance == 4), "b": PASS})
    adapter = ScriptedAdapter([target("x", "b")], changed("a"))

    evidence = evidence_of(runner, adapter, progress=InterruptedAsMutantsEnd())

    assert [(finding.rule, finding.subject) for finding in evidence.findings] == [("flaky", "a")]
    assert evidence.replays[0].parent is Outcome.ERROR


def test_should_leave_only_red_green_inconclusive_when_interrupted_as_green_tests_are_tried():
    runner, adapter = a_fix()
    interrupt_from(runner, lambda request: is_trial(request) and request.tests == ("idle",))

    assert evidence_of(runner, adapter, fix=True).gaps == interrupted("red-green")


@pytest.mark.parametrize(("options", "items"), [(Options(), ["test-quality"]), (only(Step.MUTATION), [])])
def test_should_keep_every_measured_item_when_interrupted_during_the_inspection(options, items):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    runner, adapter = a_fix()
    adapter.inspect = interrupt

    evidence = evidence_of(runner, adapter, options=options)

    assert evidence == replace(evidence_of(*a_fix(), options=options), gaps=interrupted(*items))


def test_should_judge_on_the_last_route_with_controls_when_the_fastest_misled_about_order():
    suite = {"a": fails_if(lambda scene: scene.mutant or (scene.before and scene.route == WARM)), "b": PASS}
    runner = ScriptedRunner(suite, (WARM, FORK, PLAIN))

    evidence = evidence_of(runner, ScriptedAdapter([target("m", "a")], changed("b")))

    assert (statuses(evidence), runner.trials[-1].route) == ([KILLED], PLAIN)


def test_should_lend_the_pool_when_the_adapter_inspects():
    class Inspecting(ScriptedAdapter):
        def inspect(self, pool, baseline, evidence):
            return replace(evidence, notes=pool.run(RunRequest(PLAIN)).tests)

    assert evidence_of(ScriptedRunner({"a": PASS}), Inspecting()).notes == ("a",)


def test_should_keep_the_suites_result_when_it_is_interrupted_before_the_changed_tests_are_known():
    class Interrupted(ScriptedAdapter):
        def changed_tests(self, baseline):
            raise KeyboardInterrupt

    evidence = evidence_of(ScriptedRunner({"a": in_turn(FAIL, PASS)}), Interrupted())

    assert (evidence.suite.passed, evidence.replays) == (1, ())
    assert [finding.remedy for finding in evidence.findings] == [
        "Remove its dependence on time, chance or anything outside the test."
    ]


# A recheck, and failing fast


@pytest.mark.parametrize(("wanted", "expected"), [("y", [NOT_RUN, SURVIVED]), ("", [NOT_RUN, NOT_RUN])])
def test_should_run_no_other_mutant_when_only_some_are_wanted(wanted, expected):
    assert statuses(evidence_of(*a_fix(), options=Options(only_mutants=frozenset(wanted)))) == expected


@pytest.mark.parametrize(
    ("options", "result", "is_told"),
    [
        (Options(fail_fast=True), when(on_parent, PASS, FAIL), True),
        (Options(fail_fast=True), FAIL, False),
        (Options(fail_fast=True, audit=("shop.py",)), FAIL, False),
        (Options(), when(on_parent, PASS, FAIL), False),
    ],
)
def test_should_tell_of_a_failing_suite_only_when_it_fails_fast_and_the_failure_is_new(options, result, is_told):
    progress = RecordedProgress()

    evidence_of(ScriptedRunner({"a": PASS, "b": result}), options=options, progress=progress)

    assert (("suite failed",) in progress.events) == is_told


@pytest.mark.parametrize(
    ("order", "notes"), [("yxz", ("--fail-fast ended the mutants' budget, with 2 of 3 not run.",)), ("xy", ())]
)
def test_should_say_what_was_left_when_a_survivor_ends_the_budget(order, notes):
    budget, progress = ScriptedBudget(), RecordedProgress()
    progress.escaped = lambda mutant: budget.end()
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.mutant == "x")})

    evidence = evidence_of(runner, ScriptedAdapter([target(m, "a") for m in order]), budget=budget, progress=progress)

    assert evidence.notes == notes
