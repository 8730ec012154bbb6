"""Where the search for a survivor's killer spends its inputs."""

import dataclasses
from types import SimpleNamespace

import pytest

from verifygate.testgen.search.inside.calls import Known
from verifygate.testgen.search.inside.cases import PinnedCase, Scenario
from verifygate.testgen.search.inside.observe import PASSED
from verifygate.testgen.search.inside.search import Search


def running(*lines, step="f()"):
    return PinnedCase(Scenario((), (step,)), arcs=frozenset((0, line - 1, line) for line in lines))


def search_for_line_7(cover=()):
    mutant = {"id": "m", "reach": [7, 7], "above_body": False}
    known = {field.name: {} for field in dataclasses.fields(Known)}
    target = {"name": "f", "file": "f.py", "span": [1, 9], "cover": cover, "smallest": True, "mutants": [mutant]}
    target |= {"constants": [], "hints": {}, "known": known, "compared": [], "imports": [], "entries": []}
    observer = SimpleNamespace(files={"f.py": 0}, guard=SimpleNamespace(allow=frozenset()))
    return Search(observer, None, target, 60)


@pytest.mark.parametrize(
    ("has_been_run", "cover", "wants_the_other"), [(True, (), False), (False, (), True), (True, ((1, 9),), True)]
)
def test_should_vary_only_cases_that_run_a_survivor_once_nothing_else_is_to_reach(has_been_run, cover, wants_the_other):
    search, on, other = search_for_line_7(cover), running(2, 7), running(2, 3, 4)
    pools = search._pools
    pools.parents, pools.near["m"] = [on, other], [on] * has_been_run
    pick = pools.picker(["m"], False, search._promising())
    swept = set(iter(lambda: pools.next_to_sweep([], search._promising()), None))
    assert swept == {pick() for _ in range(200)} - {None} == ({on, other} if wants_the_other else {on})


def test_should_go_on_with_a_round_when_a_case_fails_only_after_another():
    search = search_for_line_7()
    messy, victim, killer = (running(7, step=step) for step in ("reconfigure()", "f(1)", "f(2)"))

    def failures(key, pins, **_):
        failing = [pin for pin in pins if key and (pin == killer or (pin == victim and messy in pins))]
        return [PASSED] * pins.index(failing[0]) + [1] if failing else [PASSED] * len(pins)

    search.failures = failures
    search._hunt("m", [messy, victim, killer], work=1)
    assert search.killers == {"m": (killer, 1)}
