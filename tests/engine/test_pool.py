import itertools
import threading
from dataclasses import replace

import pytest
from scripted import (
    CRASH,
    FAIL,
    PASS,
    SPIN,
    WARM,
    BusyPool,
    ScriptedBudget,
    ScriptedRunner,
    in_turn,
    instead,
    is_trial,
    load_error,
    mutation,
    takes,
    when,
)

from verifygate.engine.pool import Pool, Purpose, purpose_of
from verifygate.engine.runner import Bounds, Parent, RunRequest, RunResult, Seconds
from verifygate.lab.budget import OutOfTime

SUITE = RunRequest(WARM)
# Only a broken pool waits this long.
PATIENCE = 3


def request_for(test):
    return RunRequest(WARM, (test,))


class Held:
    """A test that goes on until it is let go."""

    def __init__(self):
        self.began, self.let_go = threading.Event(), threading.Event()

    def __call__(self, scene):
        self.began.set()
        assert self.let_go.wait(PATIENCE)
        return PASS


class WatchedTurn(threading.Condition):
    """A pool's condition, which tells when a run has had to wait."""

    def __init__(self):
        super().__init__()
        self.waits = threading.Semaphore(0)

    def wait(self, timeout=None):
        self.waits.release()
        assert super().wait(PATIENCE)
        return True


def watch_turns(pool):
    pool._turn = WatchedTurn()
    return lambda: pool._turn.waits.acquire(timeout=PATIENCE)


def first_run_has(**fields):
    runs = itertools.count()
    return instead(lambda request: next(runs) == 0, **fields)


@pytest.mark.parametrize(
    ("fields", "purpose"),
    [
        ({}, Purpose.BASELINE),
        ({"shuffle": 0}, Purpose.SHUFFLE),
        ({"edit": mutation()}, Purpose.MUTANT),
        ({"edit": Parent.WITH_NEW_TESTS}, Purpose.REPLAY),
        ({"edit": Parent.AS_IT_WAS, "describe": True}, Purpose.PARENT_CASES),
        ({"tests": ("a",)}, Purpose.CONTROL),
        ({"bounds": Bounds(100, Seconds())}, Purpose.CONTROL),
    ],
)
def test_should_tell_what_a_run_is_for_when_given_its_request(fields, purpose):
    assert purpose_of(RunRequest(WARM, **fields)) is purpose


def test_should_call_no_run_crowded_when_they_follow_one_another():
    pool = Pool(ScriptedRunner({"a": PASS}))

    assert [pool.run(SUITE).crowded for _ in range(3)] == [False, False, False]


def test_should_call_both_runs_crowded_when_one_begins_and_ends_during_the_other():
    held = Held()
    with Pool(ScriptedRunner({"long": held, "short": PASS}), 2) as pool:
        long = pool.submit(pool.run, request_for("long"))
        assert held.began.wait(PATIENCE)
        short = pool.run(request_for("short"))
        held.let_go.set()

        assert (long.result().crowded, short.crowded) == (True, True)


@pytest.mark.parametrize(
    ("keeps_apart", "first_alone", "second_alone"), [(True, True, False), (True, False, True), (False, False, False)]
)
def test_should_make_the_second_run_wait_when_either_must_be_alone(keeps_apart, first_alone, second_alone):
    held = Held()
    runner = ScriptedRunner({"first": held, "second": PASS}, keeps_apart=keeps_apart)
    with Pool(runner, 2) as pool:
        had_to_wait = watch_turns(pool)
        first = pool.submit(pool.run, request_for("first"), alone=first_alone)
        assert held.began.wait(PATIENCE)
        second = pool.submit(pool.run, request_for("second"), alone=second_alone)

        assert had_to_wait()
        assert runner.requests == [request_for("first")]
        held.let_go.set()
        assert (first.result().crowded, second.result().crowded) == (False, False)


def test_should_hold_back_later_runs_when_one_is_waiting_to_be_alone():
    held = Held()
    runner = ScriptedRunner({"first": held, "loner": PASS, "later": PASS})
    with Pool(runner, 3) as pool:
        had_to_wait = watch_turns(pool)
        futures = [pool.submit(pool.run, request_for("first"))]
        assert held.began.wait(PATIENCE)
        for test in ("loner", "later"):
            futures.append(pool.submit(pool.run, request_for(test), alone=test == "loner"))
            assert had_to_wait()
        held.let_go.set()

        assert not any(future.result().crowded for future in futures)
    assert [request.tests for request in runner.requests] == [("first",), ("loner",), ("later",)]


def test_should_give_up_its_turn_when_the_runner_raises():
    def breaks(scene):
        raise OSError("no space left")

    pool = Pool(ScriptedRunner({"a": in_turn(breaks, PASS)}))
    watch_turns(pool)
    with pytest.raises(OSError, match="no space left"):
        pool.run(SUITE, alone=True)

    assert pool.run(SUITE).tests == ("a",)


@pytest.mark.parametrize(("result", "serial"), [(PASS, False), (FAIL, True)])
def test_should_allow_company_only_when_the_suite_passes_beside_its_copies(result, serial):
    together = threading.Barrier(2, timeout=PATIENCE)
    runner = ScriptedRunner({"a": lambda scene: result if together.wait() else PASS}, keeps_apart=False)
    with Pool(runner, 2) as pool:
        pool.try_company(SUITE, lambda run: not run.failure)

    assert (pool.serial, pool.collided) == (serial, serial)
    assert runner.requests == [SUITE, SUITE]


@pytest.mark.parametrize(("keeps_apart", "size", "collided"), [(True, 2, False), (False, 1, False), (True, 2, True)])
def test_should_not_try_company_when_it_is_needless_or_has_failed(keeps_apart, size, collided):
    runner = ScriptedRunner({"a": PASS}, keeps_apart=keeps_apart)
    with Pool(runner, size) as pool:
        if collided:
            pool.take_turns()
        pool.try_company(SUITE, lambda run: True)

    assert runner.requests == []
    assert pool.serial is (collided or not keeps_apart)


@pytest.mark.parametrize(
    ("edit", "again", "wavered"), [(None, PASS, {"a"}), (None, FAIL, set()), (mutation(), PASS, set())]
)
def test_should_believe_a_repeat_when_a_failing_run_met_another_over_a_port(edit, again, wavered):
    runner = ScriptedRunner({"a": in_turn(FAIL, again)}, amend=first_run_has(contended=True, crowded=True))

    run = Pool(runner).run(replace(SUITE, edit=edit))

    assert (len(runner.requests), run.crowded) == (2, False)
    assert (run.failed("a"), run.wavered) == (again.failed, wavered)


def test_should_make_the_repeat_wait_until_it_is_alone_when_a_run_met_another():
    held = Held()
    runner = ScriptedRunner({"other": held, "a": in_turn(FAIL, PASS)}, amend=instead(bool, contended=True))
    with Pool(runner, 2) as pool:
        had_to_wait = watch_turns(pool)
        pool.submit(pool.run, request_for("other"))
        assert held.began.wait(PATIENCE)
        run = pool.submit(pool.run, request_for("a"))

        assert had_to_wait()
        held.let_go.set()
        assert run.result().wavered == {"a"}


def test_should_repeat_and_suspect_no_test_when_a_contended_run_failed_to_load():
    runner = ScriptedRunner({"a": PASS}, amend=first_run_has(contended=True, crowded=True, errors=(load_error(),)))

    run = Pool(runner).run(SUITE)

    assert (run.errors, run.wavered) == ((), frozenset())


@pytest.mark.parametrize(
    ("result", "contended", "crowded"), [(PASS, True, True), (FAIL, False, True), (FAIL, True, False)]
)
def test_should_run_once_when_no_other_run_can_have_caused_a_failure(result, contended, crowded):
    runner = ScriptedRunner({"a": result}, amend=first_run_has(contended=contended, crowded=crowded))

    assert Pool(runner).run(SUITE).crowded is crowded
    assert runner.requests == [SUITE]


def test_should_not_call_a_run_crowded_when_it_had_what_it_used_to_itself():
    runner = ScriptedRunner({"a": FAIL}, amend=first_run_has(crowded=True, exclusive=True))

    assert Pool(runner).run(SUITE).crowded is False


def test_should_go_on_with_the_rest_of_the_suite_when_tests_take_the_process_down():
    runner = ScriptedRunner({"a": PASS, "crashes": CRASH, "unwanted": PASS, "spins": SPIN, "z": PASS})

    run = Pool(runner).run_to_the_end(RunRequest(WARM, skip=frozenset({"unwanted"}), describe=True))

    assert run.finished
    assert [(one.id, one.failed) for one in run.results] == [
        ("a", False),
        ("crashes", True),
        ("spins", True),
        ("z", False),
    ]
    assert tuple(case.id for case in run.cases) == run.tests
    assert len(runner.requests) == 3


def test_should_keep_the_order_asked_for_when_it_goes_on_after_a_crash():
    runner = ScriptedRunner({"a": PASS, "b": PASS, "crashes": CRASH})

    run = Pool(runner).run_to_the_end(RunRequest(WARM, ("crashes", "b", "a")))

    assert run.tests == ("crashes", "b", "a")
    assert runner.requests[-1] == RunRequest(WARM, ("b", "a"))


def test_should_add_the_cases_that_a_later_part_lists_when_the_first_crashed_before_listing_them():
    def lists_what_ran(request, run):
        return replace(run, cases=tuple(case for case in run.cases if case.id in run.tests))

    runner = ScriptedRunner({"crashes": CRASH, "z": PASS}, amend=lists_what_ran)

    assert [case.id for case in Pool(runner).run_to_the_end(replace(SUITE, describe=True)).cases] == ["crashes", "z"]


@pytest.mark.parametrize("in_first_part", [True, False])
@pytest.mark.parametrize(
    ("field", "value"), [("crowded", True), ("wavered", frozenset("z")), ("foreign", ("shop.py",)), ("memory_mb", 50)]
)
def test_should_keep_what_either_part_reported_when_a_run_is_restarted(field, value, in_first_part):
    amend = instead(lambda request: bool(request.skip) != in_first_part, **{field: value})
    runner = ScriptedRunner({"crashes": CRASH, "z": PASS}, amend=amend)

    assert getattr(Pool(runner).run_to_the_end(SUITE), field) == value


def test_should_give_up_when_every_restart_meets_a_crash_under_a_new_name():
    def crashes_anew(request, run):
        return replace(run, results=(replace(CRASH, id=f"a[{len(request.skip)}]"),), cut_short=True)

    assert Pool(ScriptedRunner({}, amend=crashes_anew)).run_to_the_end(SUITE).cut_short


def test_should_refuse_only_optional_runs_when_the_budget_is_spent():
    runner = ScriptedRunner({"a": PASS})
    pool = Pool(runner, budget=ScriptedBudget(0))

    with pytest.raises(OutOfTime):
        pool.run(replace(SUITE, optional=True))
    pool.run(SUITE)

    assert runner.requests == [SUITE]


def test_should_add_up_the_time_by_purpose_when_runs_end_or_are_cut_off():
    budget = ScriptedBudget(100)

    def spends(request, run):
        budget.used += 2
        if is_trial(request):
            raise OutOfTime
        return run

    pool = Pool(ScriptedRunner({"a": PASS}, amend=spends), budget=budget)
    pool.run(SUITE)
    pool.run(SUITE)
    with pytest.raises(OutOfTime):
        pool.run(replace(SUITE, edit=mutation(), optional=True))

    assert pool.spent == {Purpose.BASELINE: 4, Purpose.MUTANT: 2}


def test_should_drop_waiting_tasks_and_wait_for_the_abandoned_run_when_closed():
    held = Held()
    runner = ScriptedRunner({"a": held})
    runner.abandon = held.let_go.set
    with Pool(runner) as pool:
        running, waiting = pool.submit(pool.run, SUITE), pool.submit(pool.run, SUITE)
        assert held.began.wait(PATIENCE)

    assert waiting.cancelled()
    assert isinstance(running.result(timeout=0), RunResult)


def test_should_write_a_line_for_each_run_when_a_trace_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("VERIFYGATE_TRACE", str(tmp_path / "trace"))
    budget = ScriptedBudget()

    def spends(request, run):
        budget.used += 1.5
        return run

    suite = {"a": takes(0, 0.25), "b": when(lambda scene: scene.mutant == "spins", SPIN, takes(0, 0.5))}
    pool = Pool(ScriptedRunner(suite, amend=spends), budget=budget)
    pool.run(SUITE)
    pool.run(replace(SUITE, edit=mutation()))
    pool.run(replace(request_for("a"), edit=mutation()))
    pool.run(replace(SUITE, edit=mutation("spins"), bounds=Bounds(100, Seconds(), (("b", Seconds(1, 2)),))))

    worker = threading.current_thread().name
    assert [line.split("\t") for line in (tmp_path / "trace").read_text().splitlines()] == [
        ["0.000", "1.500", worker, "warm", "baseline", "2", "0.750"],
        ["1.500", "1.500", worker, "warm", "mutant-whole-suite", "2", "0.750"],
        ["3.000", "1.500", worker, "warm", "mutant", "1", "0.250"],
        ["4.500", "1.500", worker, "warm", "mutant-timeout", "2", "2.250"],
    ]


def test_should_go_on_alone_and_remember_a_file_when_a_test_ends_a_run_that_was_alone():
    runner = ScriptedRunner({"a": CRASH, "b": PASS}, amend=first_run_has(left_files=True))

    run = BusyPool(runner).run_to_the_end(SUITE, alone=True)

    assert (run.tests, run.crowded, run.left_files) == (("a", "b"), False, True)


def test_should_let_earlier_tasks_end_first_when_it_tries_company(monkeypatch):
    runner, awaited = ScriptedRunner({"a": PASS}, keeps_apart=False), []
    with Pool(runner, 2) as pool:
        monkeypatch.setattr("verifygate.engine.pool.wait", lambda tasks: awaited.append((list(tasks), pool.serial)))
        earlier = pool.submit(pool.run, SUITE)
        pool.try_company(SUITE, lambda run: True)

    assert awaited == [([earlier], True)]


def test_should_name_the_worker_and_each_kind_of_run_as_the_manual_does_when_it_traces():
    with Pool(ScriptedRunner({})) as pool:
        assert pool.submit(threading.current_thread).result().name == "verifygate_0"
    assert list(Purpose) == ["baseline", "shuffle", "parent-cases", "replay", "mutant", "control"]
