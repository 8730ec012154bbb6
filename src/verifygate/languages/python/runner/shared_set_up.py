"""Whether warm jobs may start from a session's set-up that was made once. That is tried once, for every worker."""

import sys
import threading
from collections.abc import Callable
from dataclasses import replace

from verifygate.engine.runner import RunRequest
from verifygate.languages.python.runner.results import PytestRun
from verifygate.languages.python.runner.worker import Worker
from verifygate.model.evidence import Outcome
from verifygate.probe.messages import Connected, Locked, Mode, SetUp, Waited

_WORTH_SHARING_SECONDS = 0.15
_WORTH_IMPORTING = 15
_CONTROLS = 2


class SharedSetUp:
    """Of the `wanted` set-ups, the first that proves safe is taken: fixtures, libraries' late imports, or both."""

    def __init__(self, watched: PytestRun) -> None:
        is_warm = sys.platform == "linux" and watched.route is not None and watched.route.preloaded
        found = (is_warm and watched.provenance and watched.provenance.set_up) or SetUp()
        first = next((at for at, one in enumerate(watched.results) if one.id == found.test), None)
        is_sound = first is not None and watched.results[first].outcome is Outcome.PASSED
        fixtures = [replace(found, modules=())] if is_sound and found.seconds >= _WORTH_SHARING_SECONDS else []
        imports = [SetUp(modules=found.modules)] if len(found.modules) >= _WORTH_IMPORTING else []
        self.wanted = [*([found] if fixtures and imports else []), *fixtures, *imports]
        self._later = frozenset(watched.tests[first if fixtures else 0 :])
        self._is_safe: bool | None = None
        self._may_go_stale = False
        self._lock = threading.Lock()

    def run(self, request: RunRequest, run: Callable[[RunRequest], PytestRun]) -> PytestRun:
        """A set-up may go stale, as a token does. So a failure counts only if these tests pass on it even now."""
        is_shared, result = self._is_for(request), run(request)
        if is_shared and result.failure and self._may_go_stale:
            control = replace(request.only(result.tests), edit=None)
            if run(control).failure or not self._is_safe:
                self._is_safe = False
                return run(request)
        return result

    def _is_for(self, request: RunRequest) -> bool:
        """In the suite, only the tests from its first user on meet the set-up."""
        is_asked = request.shares_set_up and request.route.preloaded and self._later.issuperset(request.tests or [""])
        return is_asked and self._is_safe is not False

    def enter(self, worker: Worker, request: RunRequest) -> bool:
        """Put the warm server in the state for this request. False if that has failed, where it worked before."""
        if self.wanted and self._is_for(request):
            with self._lock:
                if self._is_safe is None:
                    self._choose(worker)
            if self._is_safe:
                return worker.set_up(replace(worker.blank_job(), set_up=self.wanted[0])) is not None
        worker.undo_set_up()
        return worker.serve(Mode.WARM, optional=request.optional)[0]

    def _choose(self, worker: Worker) -> None:
        safe = next((one for one in self.wanted if self._passes_its_controls(worker, one)), None)
        self.wanted = [safe] if safe else self.wanted
        self._is_safe, self._may_go_stale = safe is not None, bool(safe and safe.test)

    @staticmethod
    def _passes_its_controls(worker: Worker, wanted: SetUp) -> bool:
        """Each fork tears it down, which the next must not notice."""
        worker.undo_set_up()
        said = worker.set_up(replace(worker.blank_job(), set_up=wanted)) if worker.serve(Mode.WARM)[0] else None
        control = replace(worker.blank_job(), tests=[(wanted.test, -1)])
        runs = (worker.run(Mode.WARM, control, {})[0].tested for _ in range(_CONTROLS if wanted.test else 0))
        is_private = said is not None and said.isdisjoint((Connected, Locked, Waited))
        return is_private and all([one.outcome for one in tested] == [Outcome.PASSED] for tested in runs)
