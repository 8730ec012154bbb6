"""The search's budget is spent by its own work, and not by a busy machine."""

import resource
from types import SimpleNamespace

import pytest

from verifygate.testgen.search.inside import forks


@pytest.mark.parametrize(
    ("own", "children", "clock", "spent"),
    [(2, 28, 31, 30), (2, 28, 55, 30), (1, 0, 50, 25)],
    ids=["quiet machine", "busy machine", "waiting"],
)
def test_the_budget_is_processor_time_but_waiting_is_not_free(monkeypatch, own, children, clock, spent):
    used = {resource.RUSAGE_SELF: 7, resource.RUSAGE_CHILDREN: 100, "clock": 1000}
    monkeypatch.setattr(
        resource, "getrusage", lambda who: SimpleNamespace(ru_utime=used[who] / 2, ru_stime=used[who] / 2)
    )
    monkeypatch.setattr(forks, "time", SimpleNamespace(monotonic=lambda: used["clock"]))
    elapsed = forks.Stopwatch()

    used[resource.RUSAGE_SELF] += own
    used[resource.RUSAGE_CHILDREN] += children
    used["clock"] += clock

    assert elapsed() == spent
