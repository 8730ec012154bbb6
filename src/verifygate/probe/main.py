"""The probe's entry point."""

from __future__ import annotations

import gc
import json
import os
import sys

from . import boot, hits, loading
from .messages import Cause, Collecting, Exited, Halted, Job, Mode, Outbox, WarmUp
from .server import Channel
from .warmup import import_libraries

OLDEST_PYTEST = 7


def main(mode: str, job_file: str) -> None:
    places = boot.layout
    if places is None:
        raise SystemExit("verifygate: the snapshot's import rules were not installed")
    job = Job.read(json.loads(loading.read(job_file)))
    channel = None if Mode(mode) is Mode.SPAWN else Channel()
    sys.path[0] = os.getcwd()  # as `python -m pytest` has it
    hits.install(None)
    loading.transforms.clear()
    gc.disable()  # until the tests are collected: importing makes little garbage
    if refusal := _import_pytest():
        Outbox(job.messages).send(refusal)
    elif Mode(mode) is Mode.COLD and channel:
        plugins = getattr(sys.modules["_pytest.config"], "default_plugins", ())
        import_libraries(WarmUp([f"_pytest.{name}" for name in plugins]))
        if forked := channel.next_job(import_libraries):
            _run_pytest(places, forked, None)
    else:
        _run_pytest(places, job, channel)


def _import_pytest() -> Halted | None:
    try:
        import pytest

        major = pytest.__version__.partition(".")[0]
        if major.isdigit() and 0 < int(major) < OLDEST_PYTEST:
            return Halted(Cause.OLD_PYTEST, pytest.__version__)
        from . import session  # noqa: F401
    except ImportError as error:
        return Halted(Cause.NO_PYTEST if error.name == "pytest" else Cause.PROBE, f"{type(error).__name__}: {error}")
    return None


def _run_pytest(places: loading.Layout, job: Job, channel: Channel | None) -> None:
    import pytest

    from .session import Session, begin_job, report_fault

    outbox = Outbox(job.messages)
    begin_job(job)
    outbox.limit(job.loading)
    outbox.send(Collecting())
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *job.args]
    session = Session(places, job, outbox, channel)
    try:
        status = pytest.main(list(job.args), plugins=session.plugins)
        session.outbox.send(Exited(int(status)))
    except BaseException:
        report_fault(session.outbox, places)
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os._exit(0)  # a thread that a mutant left spinning must not keep the process
