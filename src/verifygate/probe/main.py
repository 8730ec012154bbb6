"""The probe's entry point, for each of the three routes.

warm   collect once, then fork for each job
cold   load pytest and libraries, then fork for each job, which imports the project anew
spawn  run one job in this process
"""

from __future__ import annotations

import gc
import json
import os
import sys
import threading
import warnings
from typing import Any

from . import boot, loading, procs, signals
from .events import Events
from .server import Channel


def main(route: str, job_file: str) -> None:
    places = boot.layout
    if places is None:
        raise SystemExit("verifygate: the snapshot's import rules were not installed")
    job = json.loads(loading.read(job_file))
    channel = None if route == "spawn" else Channel()
    sys.path[0] = os.getcwd()  # as `python -m pytest` has it
    signals.install(None)
    loading.transforms.clear()
    gc.disable()  # importing makes no garbage
    try:
        import pytest  # noqa: F401

        from . import session  # noqa: F401
    except ImportError as error:
        Events(job["events"]).emit("fault", output=f"{type(error).__name__}: {error}")
        return
    gc.enable()
    if route == "cold" and channel:
        if not _preload(job["libraries"], places):
            return
        gc.freeze()
        job, channel = channel.next_job(), None
    if job is not None:
        _run_pytest(places, job, channel)


def _preload(names: list[str], places: loading.Layout) -> bool:
    """False if a library drew in the project or started a thread: no child of this process could be trusted."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in names:
            try:
                __import__(name)
            except Exception:  # a library that needs the project's set-up is imported by each job instead
                continue
    return not loading.loaded and threading.active_count() == 1


def _run_pytest(places: loading.Layout, job: dict[str, Any], channel: Channel | None) -> None:
    import pytest

    from .session import Session, report_fault

    events = Events(job["events"])
    procs.set_limits(job.get("memory"))
    os.environ.update(job.get("env", {}))
    events.limit(job.get("collection_limit"))
    events.emit("collecting")
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *job["args"]]
    try:
        status = pytest.main(list(job["args"]), plugins=Session(places, job, events, channel).plugins)
        events.emit("exited", status=int(status))
    except BaseException:
        report_fault(events, places)
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os._exit(0)  # a thread that a mutant left spinning must not keep the process
