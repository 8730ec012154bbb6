"""Tests that reach a database: each worker gets its own, or else their runs take turns."""

import contextlib
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator

from verifygate.engine.runner import RunRequest
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.runner.results import PytestRun
from verifygate.languages.python.source.codebase import Codebase

_CLIENTS = ("psycopg", "asyncpg", "redis", "pymysql", "pymongo")
_CONVENTION = re.compile(rb"PYTEST_XDIST_WORKER\b|\bget_xdist_worker_id\b|def \w+\([^)]*\bworker_id\b")
_SETS_UP = re.compile(r"(?:conftest|fixtures?|settings|config)(?:/\w+)?\.py$")


class FailsAsAWorker(Exception):
    """The tests pass only without the name of an xdist worker."""


def follows_xdist(project: PytestProject, code: Codebase) -> bool:
    """Whether its tests seem to name their database after the xdist worker that runs them."""
    if project.way.command or not any(one.name.lower().startswith(_CLIENTS) for one in project.interpreter.installed):
        return False
    own = (path for path in code.paths if path.startswith(project.folder) and _SETS_UP.search(path))
    return any(_CONVENTION.search(code.read(path) or b"") for path in own if not code.roles.aside_by_place(path))


def as_a_worker(number: int, count: int, run: str) -> dict[str, str]:
    """The variables that xdist gives a worker."""
    theirs = {"WORKER": f"gw{number}", "WORKER_COUNT": str(count), "TESTRUNUID": run}
    return {"VERIFYGATE_AS_XDIST": "1", **{f"PYTEST_XDIST_{name}": value for name, value in theirs.items()}}


class Services:
    """Which workers have used which service. With `in_turn`, runs take turns before any is seen to be shared."""

    def __init__(self, in_turn: bool = False) -> None:
        self._in_turn = in_turn
        self._users: dict[str, set[int]] = defaultdict(set)
        self._turn = threading.Lock()
        self.spoiled = False

    def note(self, worker: int, services: Iterable[str]) -> None:
        for service in services:
            self._users[service].add(worker)

    def check(self, watched: PytestRun, request: RunRequest, run: PytestRun) -> None:
        """They are `spoiled` once tests fail with no edit, no limit and in the very order in which they passed."""
        is_plain = request.stop_at_failure and not (request.edit or request.bounds)
        is_loaded_alike = request.route == watched.route and (request.route.preloaded or not request.files)
        if run.services and run.failure and is_plain and is_loaded_alike:
            passed = [result.id for result in watched.results if not result.failed]
            self.spoiled |= list(run.tests) == passed[: len(run.tests)]

    @property
    def used(self) -> list[str]:
        return sorted(self._users)

    @property
    def shared(self) -> list[str]:
        return [service for service in self.used if len(self._users[service]) > 1]

    @contextlib.contextmanager
    def turn(self) -> Iterator[bool]:
        """Says whether no other run goes on meanwhile."""
        is_alone = self._in_turn or bool(self.shared)
        with self._turn if is_alone else contextlib.nullcontext():
            yield is_alone

    def notes(self) -> Iterator[str]:
        if shared := self.shared:
            yield (
                f"The workers share the {' and the '.join(shared)}, so they ran one at a time. To run them side by "
                "side, name it after PYTEST_XDIST_WORKER; `prepare-command` can create one for each."
            )
        if self.spoiled:
            yield (
                f"Tests that passed at first now fail with no mutant: a run has left data in the {self.used[0]}. "
                "Have the tests start from a clean one, or set `reset-command`."
            )
