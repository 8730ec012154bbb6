"""Runs that an earlier check has made, and that nothing since can have altered: they are not made again."""

import itertools
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace

from verifygate.engine.runner import Mutation, Parent, Runner, RunRequest, RunResult
from verifygate.languages.python.runner.results import PytestRun
from verifygate.model.ids import digest


class KeptRuns:
    """A `Runner` around another. `code` gives a digest of what a run depends on, as far as that goes by its name.

    Put in `earlier` only the runs that still hold.
    """

    def __init__(self, runner: Runner, code: Callable[[Parent | None], str]) -> None:
        self._runner, self._code = runner, code
        self.routes, self.abilities, self.command = runner.routes, runner.abilities, runner.command
        self.earlier: dict[str, PytestRun] = {}
        self._made: dict[str, tuple[RunRequest, PytestRun]] = {}
        self._first: dict[str, PytestRun] = {}
        self._times: dict[str, Iterator[int]] = {}
        self._unsteady: set[str] = set()

    def command_for(self, tests: Sequence[str]) -> str:
        return self._runner.command_for(tests)

    def abandon(self) -> None:
        self._runner.abandon()

    def run(self, request: RunRequest) -> RunResult:
        if isinstance(request.edit, Mutation) or not _may_be_kept(request):
            return self._runner.run(request)
        memory = request.bounds and request.bounds.memory_mb
        asked = digest(self._code(request.edit), memory, _described(request))
        # A repeat is there to be another run, so each kept one answers once.
        name = f"{asked}-{next(self._times.setdefault(asked, itertools.count()))}"
        run = self.earlier.get(name) or self._runner.run(request)
        assert isinstance(run, PytestRun)
        self._made[name] = request, run
        if _outcomes(self._first.setdefault(asked, run)) != _outcomes(run) or not _is_repeatable(request, run):
            self._unsteady.add(asked)
        return run

    def to_keep(self, failing: Container[str], on_the_parent: bool) -> dict[str, PytestRun]:
        """Not those with a test that is `failing` today, which may be for want of something outside."""
        return {
            name: replace(run, provenance=None)
            for name, (request, run) in self._made.items()
            if (request.edit is not None) == on_the_parent
            and name.partition("-")[0] not in self._unsteady
            and not any(test in failing for test in run.tests)
        }


def _may_be_kept(request: RunRequest) -> bool:
    """Digests of state compare only within one process. The parent as it was is asked about what fails today."""
    if request.edit is Parent.AS_IT_WAS:
        return request.tests == ()
    return bool(request.tests and request.bounds and not request.checkpoints)


def _described(request: RunRequest) -> tuple[RunRequest, list[str]]:
    """Time limits differ from check to check, and a run that met one is not kept."""
    return replace(request, bounds=None, optional=False, skip=frozenset()), sorted(request.skip)


def _outcomes(run: RunResult) -> Mapping[str, str]:
    return {result.id: result.outcome for result in run.results}


def _is_repeatable(request: RunRequest, run: PytestRun) -> bool:
    """Today's code must have passed. A run that took the workers' lock has used a port or a file outside."""
    is_shut_in = not (run.exclusive or run.contended or run.foreign or run.services)
    return run.finished and is_shut_in and (request.edit is not None or not (run.failure or run.errors))
