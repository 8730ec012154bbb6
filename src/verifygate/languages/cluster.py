"""Running mutants on a Dask cluster, by the same rules as on this machine.

The tree and the baseline's findings travel as one task's result, so the scheduler can make them again, and
run a lost worker's mutants elsewhere. Each thread of a Dask worker keeps one warm workspace for the run.
"""

import atexit
import contextlib
import io
import logging
import os
import tarfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from verifygate.engine.baseline import Baseline
from verifygate.engine.controls import Controls
from verifygate.engine.mutant_verdict import OUT_OF_TIME, Judge, MutantVerdict
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Runner
from verifygate.engine.test_selection import Selection
from verifygate.errors import VerifygateError
from verifygate.lab.cache import own_digest
from verifygate.lab.session import Lab
from verifygate.lab.tree import Tree
from verifygate.languages.base import Request
from verifygate.model.evidence import MutantStatus
from verifygate.model.options import Options

# Makes a project's runner in a worker's lab, and leaves its closing to the stack. It can be pickled.
MakeRunner = Callable[[Lab, contextlib.ExitStack], Runner]
_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 60


@dataclass(frozen=True)
class _Parcel:
    run: str
    release: str
    archive: bytes
    tree: Tree
    make_runner: MakeRunner
    baseline: Baseline
    options: Options
    memory_mb: int
    thorough: bool


def judge_remotely(
    request: Request, make_runner: MakeRunner, baseline: Baseline, selections: Iterable[Selection]
) -> Iterator[tuple[int, MutantVerdict]]:
    """Verdicts as they arrive, each with its selection's position."""
    lab = request.lab
    with _connect(request.options.scheduler or "") as client:
        from distributed import as_completed

        parcel = _pack(request, make_runner, baseline)
        shipped = client.submit(_unchanged, parcel, key=f"verifygate-tree-{parcel.run}")
        futures = {
            client.submit(_judge, shipped, selection, key=f"verifygate-{parcel.run}-{at}", priority=-at): at
            for at, selection in enumerate(selections)
        }
        waiting, idle = as_completed(futures, loop=client.loop), 0.0
        try:
            while not waiting.is_empty() and not lab.budget.is_spent and idle < _SECONDS_WITHOUT_WORKERS:
                lab.raise_if_stopped()
                for future in waiting.next_batch(block=False):
                    yield futures.pop(future), _collect(future)
                threading.Event().wait(0.05)
                idle = 0.0 if client.nthreads() else idle + 0.05
            no_worker = MutantVerdict(MutantStatus.NOT_RUN, note="the cluster has no worker")
            yield from ((at, OUT_OF_TIME if lab.budget.is_spent else no_worker) for at in futures.values())
        finally:
            client.cancel(list(futures))
            client.run(_dismiss, parcel.run, on_error="ignore")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise VerifygateError("--scheduler needs Dask.", "Install verifygate with its `dask` extra.") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VerifygateError(
            f"No Dask scheduler answers at {address}.", "Start one, or correct the address."
        ) from error


def _collect(future: Any) -> MutantVerdict:
    try:
        verdict: MutantVerdict = future.result()
    except Exception as error:  # whatever went wrong over there, it is no verdict
        return MutantVerdict(MutantStatus.ERROR, note=f"on the cluster: {error}")
    return verdict


def _pack(request: Request, make_runner: MakeRunner, baseline: Baseline) -> _Parcel:
    buffer, lab = io.BytesIO(), request.lab
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name in sorted(set(os.listdir(lab.master)) - {".git"}):
            archive.add(lab.master / name, name)
    how = (Options(no_network=request.options.no_network), request.settings.memory_mb, request.settings.thorough)
    what = (buffer.getvalue(), replace(lab.tree), make_runner, baseline)
    return _Parcel(uuid.uuid4().hex, own_digest(), *what, *how)


def _unchanged(parcel: _Parcel) -> _Parcel:
    return parcel


class _Outpost:
    """One run's lab on a Dask worker. Its runner has a workspace for each thread that asks."""

    def __init__(self, parcel: _Parcel) -> None:
        if parcel.release != own_digest():
            raise RuntimeError("this worker has another build of verifygate")
        with contextlib.ExitStack() as stack:
            self._lab = stack.enter_context(Lab.open(parcel.tree, parcel.options))
            with tarfile.open(fileobj=io.BytesIO(parcel.archive)) as archive:
                archive.extractall(self._lab.folder / "master", filter="tar")
            self._lab.add_extra_files()
            runner = parcel.make_runner(self._lab, stack)
            pool, self._doubts = stack.enter_context(Pool(runner)), parcel.baseline.doubts
            controls = Controls(pool, parcel.baseline, parcel.memory_mb)
            self._judge = Judge(pool, parcel.baseline, controls, parcel.thorough)
            self._stack = stack.pop_all()

    def judge(self, selection: Selection) -> MutantVerdict:
        verdict = self._judge.verdict(selection, self._doubts)
        self._doubts |= verdict.doubts
        return verdict

    def close(self) -> None:
        self._lab.stop()
        self._stack.close()


_outposts: dict[str, _Outpost] = {}
_founding = threading.Lock()


def _judge(parcel: _Parcel, selection: Selection) -> MutantVerdict:
    with _founding:
        if parcel.run not in _outposts:
            _outposts[parcel.run] = _Outpost(parcel)
            atexit.register(_dismiss, parcel.run)
    return _outposts[parcel.run].judge(selection)


def _dismiss(run: str) -> None:
    if outpost := _outposts.pop(run, None):
        outpost.close()
