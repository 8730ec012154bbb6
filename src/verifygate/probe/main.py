"""The probe's entry point."""

from __future__ import annotations

import gc
import json
import os
import sys
from typing import TYPE_CHECKING

from . import boot, hits, loading
from .messages import Cause, Collected, Collecting, Exited, Halted, Job, Mode, WarmUp
from .outbox import Outbox
from .server import Channel
from .warmup import import_libraries
from .way import Command

if TYPE_CHECKING:
    from .session import Session

OLDEST_PYTEST = 7
# Under a project's own command, pytest reads no settings and takes no part in logging, warnings or the cache.
_LEFT_OUT = (
    "cacheprovider",
    "faulthandler",
    "logging",
    "threadexception",
    "unittest",
    "unraisableexception",
    "warnings",
)
_BARE_PYTEST = ("--assert=plain", "--noconftest", "-c", os.devnull, *(f"-pno:{name}" for name in _LEFT_OUT))


def main(mode: str, job_file: str) -> None:
    places = boot.layout
    if places is None:
        raise SystemExit("verifygate: the snapshot's import rules were not installed")
    job = Job.read(json.loads(loading.read(job_file)))
    channel = None if Mode(mode) is Mode.SPAWN else Channel()
    sys.path[0] = os.getcwd()  # as `python -m pytest` has it
    hits.install(None)
    loading.transforms.clear()
    if job.watch:  # pytest itself may import the project, as it does pluggy and packaging
        loading.start_instrumenting(places)
    gc.disable()  # until the tests are collected: importing makes little garbage
    if refusal := _import_pytest(job):
        Outbox(job.messages).send(refusal)
    elif channel and (early := places.changed & loading.loaded):
        Outbox(job.messages).send(Collected(hazard=f"pytest itself imports {min(early)}"))
    elif Mode(mode) is Mode.COLD and channel:
        plugins = getattr(sys.modules["_pytest.config"], "default_plugins", ())
        import_libraries(WarmUp([f"_pytest.{name}" for name in plugins]))
        if forked := channel.next_job(import_libraries):
            _run_pytest(places, forked, None)
    else:
        _run_pytest(places, job, channel)


def _import_pytest(job: Job) -> Halted | None:
    """For a project's own command it is lent, from a folder that the project's code cannot import from."""
    lent = [os.path.join(job.lent, "tools")] if job.command and not _has_pytest() else []
    sys.path += lent
    try:
        import pytest

        major = pytest.__version__.partition(".")[0]
        if major.isdigit() and 0 < int(major) < OLDEST_PYTEST:
            return Halted(Cause.OLD_PYTEST, pytest.__version__)
        from . import session  # noqa: F401
    except ImportError as error:
        return Halted(Cause.NO_PYTEST if error.name == "pytest" else Cause.PROBE, f"{type(error).__name__}: {error}")
    finally:
        del sys.path[len(sys.path) - len(lent) :]
    return None


def _has_pytest() -> bool:
    import importlib.util

    return importlib.util.find_spec("pytest") is not None


def _run_pytest(places: loading.Layout, job: Job, channel: Channel | None) -> None:
    import pytest

    from .session import Session, begin_job, report_fault

    outbox = Outbox(job.messages)
    begin_job(job)
    outbox.limit(job.loading)
    outbox.send(Collecting())
    session = Session(places, job, outbox, channel)
    try:
        if job.command:
            ending = _run_command(places, job, job.command, session)
        else:
            sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *job.args]
            ending = Exited(int(pytest.main(list(job.args), plugins=session.plugins)))
        session.outbox.send(ending)
    except BaseException:
        report_fault(session.outbox, places)
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os._exit(0)  # a thread that a mutant left spinning must not keep the process


def _run_command(places: loading.Layout, job: Job, command: Command, session: Session) -> Exited | Halted:
    import pytest

    from .command import Databases, run_command
    from .unittests import Suite

    gc.enable()  # migrations make much garbage
    args = [*job.args, *_BARE_PYTEST, f"--rootdir={os.getcwd()}"]
    if command.django:
        databases = Databases(places)
        databases.keep_apart()
        session.hazards.append(databases.hazard)

    def take_over(suite: object) -> None:
        os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="")
        pytest.main(args, plugins=[*session.plugins, Suite(suite, places, session.shared)])

    status, suites = run_command(command, take_over)
    if suites == 1 or (status and not suites):
        return Exited(status)
    return Halted(Cause.COMMAND, "starts more than one suite" if suites else "starts no unittest suite in its process")
