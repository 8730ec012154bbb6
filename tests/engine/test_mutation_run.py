import threading
from dataclasses import replace

import pytest
from scripted import (
    FAIL,
    FAULT,
    PASS,
    PLAIN,
    SPIN,
    WARM,
    BusyPool,
    RecordedProgress,
    ScriptedBudget,
    ScriptedRunner,
    fails_if,
    in_turn,
    instead,
    is_trial,
    judge_of,
    load_error,
    mutant,
    mutated,
    takes,
    target,
    when,
)

from verifygate.engine.baseline import Doubts
from verifygate.engine.mutant_verdict import OUT_OF_TIME, MutantVerdict
from verifygate.engine.mutation_run import MutationRun, riskiest_first
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Ending, RunRequest, RunResult
from verifygate.engine.test_selection import Reach, Scope
from verifygate.model.evidence import MutantStatus, in_shard

KILLED, SURVIVED = MutantStatus.KILLED, MutantStatus.SURVIVED
KILLS = fails_if(mutated)
BY_A, BY_B = MutantVerdict(KILLED, "a", proof=("a",)), MutantVerdict(KILLED, "b", proof=("b",))
A_IS_FLAKY = Doubts(flaky=frozenset("a"))


def kills(*names):
    return fails_if(lambda scene: scene.mutant in names)


def finished(judge, targets, before=Doubts(), since=Doubts(), progress=None, shard=None, elsewhere=None, changed=()):
    run = MutationRun(judge, targets, changed, progress or RecordedProgress(), shard)
    run.start(before, elsewhere)
    run.finish(since)
    return run


def tried(runner):
    return list(dict.fromkeys(trial.edit.swap for trial in runner.trials))


def two_workers(runner, budget):
    return Pool(runner, 2, budget)


def test_should_try_every_statement_before_any_twice_when_it_orders_mutants():
    targets = [
        target("first number", operator="number", group=1),
        target("first return", operator="return.none", group=1),
        target("first condition", operator="condition.negated", group=1),
        target("second string", operator="string", group=2),
        target("third deletion", operator="statement.deletion", group=3),
    ]

    assert [one.mutant.id for one in riskiest_first(targets)] == [
        *("third deletion", "first condition", "second string"),
        *("first return", "first number"),
    ]


def test_should_put_each_mutant_in_exactly_one_shard_when_they_are_shared_out():
    shards = [[at for at in (1, 2, 3) if in_shard(mutant(f"m{number}"), (at, 3))] for number in range(30)]

    assert {tuple(found) for found in shards} == {(1,), (2,), (3,)}
    assert all(in_shard(mutant(f"m{number}"), None) for number in range(30))


def test_should_judge_and_announce_each_mutant_when_none_is_known():
    progress = RecordedProgress()
    judge = judge_of(ScriptedRunner({"a": kills("x"), "b": kills("x")}))

    run = finished(judge, [target("x", "a", "b"), target("y", "a")], progress=progress, changed={"b"})

    assert (run.verdicts["x"], run.verdicts["y"].status) == (BY_B, SURVIVED)
    step = ("advance", "mutants")
    assert progress.events == [("start", "mutants", 2), step, ("escaped", "y", SURVIVED), step, ("finish", "mutants")]


def test_should_neither_run_nor_count_a_mutant_when_its_verdict_is_known():
    runner, progress = ScriptedRunner({"a": PASS}), RecordedProgress()

    run = finished(judge_of(runner), [target("x", "a", known=BY_A), target("y", "a")], progress=progress)

    assert (run.verdicts["x"], tried(runner), progress.events[0]) == (BY_A, ["y"], ("start", "mutants", 1))


def test_should_run_only_its_own_and_name_the_rest_when_it_is_a_shard():
    runner, targets = ScriptedRunner({"a": KILLS}), [target(f"m{number}", "a") for number in range(8)]
    own = [one.mutant.id for one in targets if in_shard(one.mutant, (2, 2))]

    run = finished(judge_of(runner), targets, shard=(2, 2))

    other = MutantVerdict(MutantStatus.NOT_RUN, note="another shard runs it")
    assert run.verdicts == {one.mutant.id: BY_A if one.mutant.id in own else other for one in targets}
    assert tried(runner) == own


@pytest.mark.parametrize(("seconds", "order"), [(None, ["slow", "risky", "dull"]), (60, ["risky", "dull", "slow"])])
def test_should_begin_with_the_slowest_only_when_there_is_no_budget(seconds, order):
    runner = ScriptedRunner({"a": PASS})
    slow = target("slow", operator="string", reach=Reach(("a",), Scope.LOADING))
    targets = [target("dull", "a", operator="number"), slow, target("risky", "a", operator="condition")]

    finished(judge_of(runner, budget=ScriptedBudget(seconds)), targets)

    assert tried(runner) == order


def test_should_begin_with_the_mutants_whose_tests_take_longest_when_there_is_no_budget():
    runner = ScriptedRunner({"a": PASS, "b": PASS, "slow": takes(0.01, 1)})

    finished(judge_of(runner), [target("narrow", "a", "gone"), target("wide", "a", "b"), target("slow", "slow")])

    assert tried(runner) == ["slow", "wide", "narrow"]


@pytest.mark.parametrize(("count", "starts"), [(31, [0]), (32, [0, 16]), (48, [0, 16, 32])])
def test_should_spread_the_slowest_over_the_run_when_there_are_many_mutants(count, starts):
    runner, slow = ScriptedRunner({"a": PASS, "slow": takes(0.01, 1)}), len(starts)

    finished(judge_of(runner), [target(str(n), "slow" if n < slow else "a") for n in range(count)])

    assert [tried(runner).index(str(n)) for n in range(slow)] == starts
    assert len(tried(runner)) == count


def test_should_run_and_announce_nothing_when_the_budget_is_spent():
    runner, progress = ScriptedRunner({"a": KILLS}, keeps_apart=False), RecordedProgress()
    judge = judge_of(runner, two_workers, ScriptedBudget(0))

    run = finished(judge, [target(name, "a") for name in "xyz"], progress=progress)

    assert run.verdicts == dict.fromkeys("xyz", OUT_OF_TIME)
    assert runner.requests == []
    assert {event[0] for event in progress.events} <= {"finish"}


@pytest.mark.parametrize(("mutants", "copies"), [("xy", 0), ("xyz", 2)])
def test_should_try_the_sound_suite_in_company_only_when_there_are_enough_mutants(mutants, copies):
    runner = ScriptedRunner({"a": PASS, "b": PASS, "fails": FAIL}, keeps_apart=False)
    judge = judge_of(runner, two_workers)

    finished(judge, [target(name, "b") for name in mutants], before=A_IS_FLAKY)

    assert runner.requests.count(RunRequest(WARM, skip=frozenset({"a", "fails"}))) == copies
    assert judge.pool.serial is not bool(copies)


def test_should_keep_a_flaky_test_from_every_mutant_when_it_was_told_of_it_or_found_it():
    runner = ScriptedRunner({"a": KILLS, "c": fails_if(lambda scene: scene.request.chance == 1), "b": KILLS})

    run = finished(judge_of(runner), [target("x", *"acb"), target("y", *"acb")], before=A_IS_FLAKY)

    assert run.doubts.flaky == {"a", "c"}
    assert [trial.tests for trial in runner.trials if trial.edit.swap == "y"] == [("b",), ("b",)]


@pytest.mark.parametrize("known", [None, BY_A])
def test_should_take_a_kill_back_when_its_killer_is_later_found_flaky(known):
    runner = ScriptedRunner({"a": KILLS, "b": kills("x")})

    run = finished(judge_of(runner), [target(name, *"ab", known=known) for name in "xy"], since=A_IS_FLAKY)

    assert (run.verdicts["x"].killed_by, run.verdicts["y"].status, run.doubts) == ("b", SURVIVED, A_IS_FLAKY)


def test_should_give_the_same_verdict_when_a_survivors_only_test_is_found_flaky_before_or_after():
    def status(**doubts):
        return finished(judge_of(ScriptedRunner({"a": PASS})), [target("x", "a")], **doubts).verdicts["x"].status

    assert status(since=A_IS_FLAKY) == status(before=A_IS_FLAKY)


def test_should_come_to_an_end_when_a_runner_that_cannot_skip_a_flaky_test_meets_a_hang():
    runner = ScriptedRunner({"a": PASS, "b": when(mutated, SPIN)}, (PLAIN,), selects=False, orders=False)
    judge = judge_of(runner)
    runner.amend = instead(lambda request: len(runner.requests) > 50, FAULT)

    run = finished(judge, [target("x", "a", "b")], before=A_IS_FLAKY)

    assert run.verdicts["x"].status is MutantStatus.TIMEOUT


@pytest.mark.parametrize(("collided", "status"), [(True, SURVIVED), (False, KILLED)])
def test_should_take_back_a_kill_made_in_company_only_when_runs_have_collided(collided, status):
    runner = ScriptedRunner({"a": fails_if(lambda scene: scene.mutant and scene.crowded)})
    judge = judge_of(runner, BusyPool)
    run = MutationRun(judge, [target("x", "a")], (), RecordedProgress())

    run.start(Doubts())
    if collided:
        judge.pool.submit(judge.pool.take_turns).result()
    run.finish(Doubts())

    assert run.verdicts["x"].status is status


def test_should_hold_no_doubted_verdict_when_it_is_interrupted_while_judging_again():
    def interrupt(scene):
        raise KeyboardInterrupt

    judge = judge_of(ScriptedRunner({"a": PASS, "b": when(mutated, interrupt)}))
    run = MutationRun(judge, [target("x", *"ab", known=BY_A), target("y", "b", known=BY_B)], (), RecordedProgress())
    run.start(Doubts())

    with pytest.raises(KeyboardInterrupt):
        run.finish(A_IS_FLAKY)

    assert run.verdicts == {"y": BY_B}


def test_should_give_the_same_verdicts_when_mutants_run_side_by_side():
    together = threading.Barrier(2, timeout=3)

    def meets_the_other(request, run):
        if is_trial(request) and len(request.tests) == 2:
            together.wait()
        return run

    suite, targets = {"a": kills("x"), "b": kills("y")}, [target(name, *"ab") for name in "xy"]

    run = finished(judge_of(ScriptedRunner(suite, amend=meets_the_other), two_workers), targets)

    assert {name: replace(verdict, crowded=False) for name, verdict in run.verdicts.items()} == {"x": BY_A, "y": BY_B}


def test_should_vet_the_killers_together_and_in_the_suites_order_when_the_mutants_are_done():
    runner = ScriptedRunner({"b": kills("y"), "idle": PASS, "a": kills("x"), "cached": PASS})
    known = MutantVerdict(KILLED, "cached", proof=("cached",))

    finished(judge_of(runner), [target("x", "a"), target("y", "b"), target("z", "cached", known=known)])

    controls = [(request.route, request.tests) for request in runner.requests if not request.edit]
    assert controls == [(WARM, ("a",)), (WARM, ("b",)), (WARM, ("b", "a")), (WARM, ("b", "a"))]


def test_should_take_back_kill_after_kill_when_vetting_finds_each_killer_flaky():
    flaky = {name: when(mutated, FAIL, in_turn(PASS, PASS, FAIL, PASS)) for name in "ab"}

    run = finished(judge_of(ScriptedRunner(flaky)), [target("x", "a", "b")])

    assert (run.verdicts["x"].status, run.doubts.flaky) == (MutantStatus.NOT_RUN, {"a", "b"})


# Another tool's verdicts


@pytest.mark.parametrize("claimed", [MutantVerdict(KILLED, "a"), MutantVerdict(SURVIVED)])
def test_should_run_no_trial_when_another_tools_verdict_needs_no_control_or_has_a_fair_one(claimed):
    runner = ScriptedRunner({"a": PASS})

    run = finished(judge_of(runner), [target("x", "a", claimed=claimed)])

    assert run.verdicts["x"] == (BY_A if claimed.killed_by else claimed)
    assert (runner.trials, len(runner.requests)) == ([], 3 if claimed.killed_by else 0)


@pytest.mark.parametrize(
    ("killer", "script"),
    [(None, [PASS]), ("unknown", [PASS]), ("a", [FAIL]), ("a", [PASS, FAIL]), ("a", [PASS, FAIL, PASS])],
    ids=["unnamed", "unknown", "failing", "failing alone", "flaky"],
)
def test_should_judge_the_mutant_itself_when_another_tools_killer_has_no_fair_control(killer, script):
    judge = judge_of(ScriptedRunner({"a": in_turn(*script), "b": KILLS}))

    run = finished(judge, [target("x", "b", claimed=MutantVerdict(KILLED, killer))])

    assert run.verdicts["x"].killed_by == "b"
    assert run.doubts.flaky == ({"a"} if len(script) == 3 else set())


def test_should_judge_the_mutant_itself_when_another_tools_killer_is_later_found_flaky():
    judge = judge_of(ScriptedRunner({"a": PASS, "b": KILLS}))

    run = finished(judge, [target("x", "b", claimed=MutantVerdict(KILLED, "a"))], since=A_IS_FLAKY)

    assert run.verdicts["x"].killed_by == "b"


# Other machines


def test_should_match_verdicts_to_mutants_when_they_come_back_from_elsewhere_in_any_order():
    def elsewhere(baseline, selections):
        for at, selection in reversed(list(enumerate(selections))):
            yield at, MutantVerdict(KILLED, selection.edit.swap, crowded=True, doubts=baseline.doubts)

    runner, progress = ScriptedRunner({"a": PASS, "b": PASS}), RecordedProgress()

    run = finished(
        judge_of(runner), [target(name, "b") for name in "xy"], A_IS_FLAKY, progress=progress, elsewhere=elsewhere
    )

    assert run.verdicts == {name: MutantVerdict(KILLED, name, doubts=A_IS_FLAKY) for name in "xy"}
    assert (runner.requests, progress.events[0]) == ([], ("start", "mutants", 2))


@pytest.mark.parametrize(("known", "seconds"), [(BY_A, None), (None, 0)], ids=["all known", "budget spent"])
def test_should_send_nothing_elsewhere_when_there_is_nothing_to_run_or_no_time(known, seconds):
    def elsewhere(baseline, selections):
        return iter([(0, BY_B)])

    judge = judge_of(ScriptedRunner({"a": PASS}), budget=ScriptedBudget(seconds))

    assert finished(judge, [target("x", "a", known=known)], elsewhere=elsewhere).verdicts == {"x": known or OUT_OF_TIME}


# Whether given tests kill any mutant


def test_should_answer_without_a_run_when_one_of_the_tests_is_a_killer_already():
    runner = ScriptedRunner({"a": KILLS, "b": PASS})
    run = finished(judge_of(runner), [target("x", *"ab")])
    runner.requests.clear()

    assert (run.kills_any("ba"), runner.requests) == (True, [])


@pytest.mark.parametrize(
    ("result", "reach", "answer"),
    [
        (kills("y"), Reach(("a", "b")), True),
        (PASS, Reach(("a", "b")), False),
        (KILLS, Reach(("a",)), False),
        (kills("y"), Reach(("a",), Scope.UNKNOWN), True),
    ],
)
def test_should_try_the_tests_on_each_caught_mutant_in_their_reach_when_another_test_was_first(result, reach, answer):
    run = finished(judge_of(ScriptedRunner({"a": KILLS, "b": result})), [target(name, reach=reach) for name in "xy"])

    assert run.kills_any("b") is answer


def test_should_give_a_test_no_credit_when_the_mutant_only_broke_its_import():
    amend = instead(is_trial, RunResult(errors=(load_error(),), never_began=True))
    run = finished(judge_of(ScriptedRunner({"a": PASS}, amend=amend)), [target("x", "a")])

    assert (run.verdicts["x"].killed_by, run.kills_any("a")) == ("a", False)


@pytest.mark.parametrize(
    ("ending", "others", "answer"),
    [(Ending.FAULT, "y", None), (Ending.NOT_BUILT, "y", False), (Ending.NOT_BUILT, "", None)],
)
def test_should_not_know_when_a_mutant_has_no_verdict_or_none_compiles(ending, others, answer):
    amend = instead(lambda request: is_trial(request) and request.edit.swap == "x", RunResult(ending=ending))

    run = finished(judge_of(ScriptedRunner({"a": PASS}, amend=amend)), [target(name, "a") for name in "x" + others])

    assert run.kills_any("a") is answer


def test_should_not_know_when_the_tests_cannot_be_tried_on_one_caught_mutant():
    runner = ScriptedRunner({"a": KILLS, "b": PASS})
    run = finished(judge_of(runner), [target(name, *"ab") for name in "xy"])
    runner.amend = instead(lambda request: is_trial(request) and request.edit.swap == "x", FAULT)

    assert run.kills_any("b") is None


def test_should_begin_with_what_most_often_hides_a_gap_when_each_statement_has_one_mutant():
    kinds = ["undo-hunk", "raise.deletion", "statement.deletion", "condition", "operator", "keyword", "return", "name"]
    targets = [target(kind, operator=kind, group=kind) for kind in reversed(kinds)]

    assert [one.mutant.id for one in riskiest_first(targets)] == kinds


def test_should_keep_the_baselines_doubts_when_a_verdict_brings_none():
    judge = judge_of(ScriptedRunner({"a": PASS, "b": KILLS}))
    judge = replace(judge, baseline=replace(judge.baseline, doubts=A_IS_FLAKY))

    def elsewhere(baseline, selections):
        return [(0, BY_B)]

    assert finished(judge, [target("m", "b")], elsewhere=elsewhere).doubts == A_IS_FLAKY


def test_should_tell_of_each_escape_and_count_only_what_runs_when_some_verdicts_are_known():
    progress, known = RecordedProgress(), MutantVerdict(SURVIVED)
    targets = [target("old", "a", known=known), target("x", "a"), target("y", "a"), target("unreached")]

    finished(judge_of(ScriptedRunner({"a": kills("x")})), targets, progress=progress)

    escapes = [event[1:] for event in progress.events if event[0] == "escaped"]
    assert escapes == [("old", SURVIVED), ("y", SURVIVED), ("unreached", MutantStatus.NO_COVERAGE)]
    assert progress.events.count(("advance", "mutants")) == 3


@pytest.mark.parametrize(("unvetted", "killer"), [(True, "b"), (False, "a")])
def test_should_vet_a_known_killer_only_when_an_interrupted_run_left_it(unvetted, killer):
    runner = ScriptedRunner({"a": in_turn(PASS, FAIL, PASS), "b": KILLS})

    run = finished(judge_of(runner), [target("x", "a", "b", known=replace(BY_A, unvetted=unvetted))])

    assert run.verdicts["x"].killed_by == killer
