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
from typing import Any

from . import boot, hits, loading
from .events import Events
from .server import Channel
from .warmup import import_libraries


def main(route: str, job_file: str) -> None:
    places = boot.layout
    if places is None:
        raise SystemExit("verifygate: the snapshot's import rules were not installed")
    job = json.loads(loading.read(job_file))
    channel = None if route == "spawn" else Channel()
    sys.path[0] = os.getcwd()  # as `python -m pytest` has it
    hits.install(None)
    loading.transforms.clear()
    gc.disable()  # until the tests are collected: importing makes little garbage
    try:
        import pytest  # noqa: F401

        from . import session  # noqa: F401
    except ImportError as error:
        Events(job["events"]).emit("fault", output=f"{type(error).__name__}: {error}")
        return
    if route == "cold" and channel:
        plugins = getattr(sys.modules["_pytest.config"], "default_plugins", ())
        import_libraries({"libraries": [f"_pytest.{name}" for name in plugins], "patterns": ()})
        job, channel = channel.next_job(import_libraries), None
    if job is not None:
        _run_pytest(places, job, channel)


def _run_pytest(places: loading.Layout, job: dict[str, Any], channel: Channel | None) -> None:
    import pytest

    from .session import Session, begin_job, report_fault

    events = Events(job["events"])
    begin_job(job)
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
