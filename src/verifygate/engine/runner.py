"""The seam: what the engine asks of a language's test runner, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple, Protocol

from verifygate.model.evidence import Failure, Outcome


@dataclass(frozen=True)
class Route:
    """One way to run tests. `cost` completes "Each mutant ...", for a report that explains why it was taken.

    A `preloaded` route has the project loaded already: a run costs little beyond its tests, and it can follow the
    state that they leave, but only an edit that has a `swap` takes effect.
    """

    name: str
    cost: str = ""
    preloaded: bool = False


@dataclass(frozen=True)
class Abilities:
    """`selects` tests by name; `orders` them as asked; `keeps_apart` runs that share a port or a file."""

    selects: bool = True
    orders: bool = True
    shuffles: bool = True
    keeps_apart: bool = True


@dataclass(frozen=True)
class Mutation:
    """One file's new content. `swap` is the runner's own means to put it in force on a preloaded route."""

    path: str
    content: bytes
    swap: object = None


class Parent(Enum):
    WITH_NEW_TESTS = auto()
    AS_IT_WAS = auto()


class Seconds(NamedTuple):
    cpu: float = 0.0
    wall: float = 0.0


@dataclass(frozen=True)
class Bounds:
    """`loading` is for all that a run does outside a test. A runner that cannot time one test bounds the whole."""

    memory_mb: int
    loading: Seconds
    tests: tuple[tuple[str, Seconds], ...] = ()

    def of(self, test: str | None) -> Seconds:
        return next((seconds for name, seconds in self.tests if name == test), self.loading)


@dataclass(frozen=True)
class RunRequest:
    """Run `tests` in that order, or with None the suite less `skip`, loading `files`, or with None all.

    Without `bounds` the runner's own generous ones hold. `shuffle` seeds the order and `chance` the tests' random
    numbers. `watch` records what each test reaches, `describe` lists the cases, and `explain` keeps failures' output.
    `checkpoints` are the positions after which to look at lasting state. An `optional` run ends with the budget.
    A runner may stop once it has run all the tests in `until`. A run that `confirms` has the last word on the suite's
    failures. One that `shares_set_up` may start from a set-up that the suite makes before these tests.
    """

    route: Route
    tests: tuple[str, ...] | None = None
    skip: frozenset[str] = frozenset()
    files: tuple[str, ...] | None = None
    edit: Mutation | Parent | None = None
    bounds: Bounds | None = None
    shuffle: int | None = None
    chance: int | None = None
    checkpoints: tuple[int, ...] = ()
    stop_at_failure: bool = False
    watch: bool = False
    describe: bool = False
    explain: bool = False
    optional: bool = False
    until: frozenset[str] = frozenset()
    confirms: bool = False
    shares_set_up: bool = False

    def only(self, tests: Sequence[str]) -> "RunRequest":
        """The same request for fewer tests."""
        kept, bounds = set(tests), self.bounds
        bounds = bounds and replace(bounds, tests=tuple(entry for entry in bounds.tests if entry[0] in kept))
        checkpoints = tuple(at for at in self.checkpoints if at < len(tests))
        return replace(self, tests=tuple(tests), bounds=bounds, checkpoints=checkpoints)


class Ending(Enum):
    FINISHED = auto()
    DIED = auto()  # the project's code ended the run
    OUT_OF_CPU = auto()
    OUT_OF_TIME = auto()  # by the wall clock, which a busy machine may have caused
    NOT_BUILT = auto()  # the code does not compile
    UNAVAILABLE = auto()  # this route cannot make this run
    FAULT = auto()  # of ours or of the machine, which says nothing about the code


@dataclass(frozen=True)
class Case:
    """`file` is what must be loaded to run it; an inherited case is `defined_in` another."""

    id: str
    file: str
    defined_in: str
    line: int


@dataclass(frozen=True)
class CaseResult:
    """`state` is a digest of what the test changed, and `breadth` how much of the change it ran.

    It `hung` if a time limit ended it, and was `late` if that was the wall clock's.
    A `measured` outcome has been checked without instrumentation already.
    One that is not `observed` passes only unwatched, so it may run anything. `namesakes` share its id and outcome.
    One that `reads_source` looks at the text of changed code, so any edit may fail it.
    """

    id: str
    outcome: Outcome
    took: Seconds = Seconds()
    output: str = ""
    state: int | None = None
    breadth: int = 0
    hung: bool = False
    late: bool = False
    measured: bool = False
    observed: bool = True
    namesakes: int = 0
    reads_source: bool = False

    @property
    def failed(self) -> bool:
        return self.outcome not in (Outcome.PASSED, Outcome.SKIPPED)


@dataclass(frozen=True)
class RunResult:
    """`errors` are failures outside any test: a file that does not load, a session that fails as a whole.

    `cut_short` says that the last result's test took the run down, and `never_began` that it ended before any test.
    `foreign` are project files that were loaded from outside the snapshot. `in_force` is false if the edit was not
    seen to be. `contended`: it met another run over a port or a file; `exclusive`: it had those to itself.
    `ran` names the project's functions that it entered, if the runner knows them all. A watched run `sets_up`
    something costly that later runs could share. One that `drew` has used the random numbers that `chance` seeds.
    One that `leaves_data` has used a service, in which it may meet what earlier runs left.
    The pool sets `crowded`, if other runs went on beside it, and `wavered`, for a test that failed only then.
    """

    results: tuple[CaseResult, ...] = ()
    errors: tuple[Failure, ...] = ()
    ending: Ending = Ending.FINISHED
    explanation: str = ""
    cases: tuple[Case, ...] = ()
    skipped_files: int = 0
    loading: Seconds = Seconds()
    memory_mb: int = 0
    cut_short: bool = False
    never_began: bool = False
    foreign: tuple[str, ...] = ()
    in_force: bool = True
    left_files: bool = False
    contended: bool = False
    exclusive: bool = False
    ran: frozenset[str] | None = None
    sets_up: bool = False
    drew: bool = False
    leaves_data: bool = False
    crowded: bool = False
    wavered: frozenset[str] = frozenset()

    @property
    def finished(self) -> bool:
        return self.ending is Ending.FINISHED

    @property
    def timed_out(self) -> bool:
        return self.ending in (Ending.OUT_OF_CPU, Ending.OUT_OF_TIME)

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(result.id for result in self.results)

    @property
    def failure(self) -> CaseResult | None:
        return next((result for result in self.results if result.failed), None)

    @property
    def trail(self) -> list[tuple[int, int]]:
        return [(at, result.state) for at, result in enumerate(self.results) if result.state is not None]

    def failed(self, test: str) -> bool:
        return any(result.id == test and result.failed for result in self.results)


class Runner(Protocol):
    """`routes` come fastest first, and the last is the project's own `command` in a fresh process."""

    routes: Sequence[Route]
    abilities: Abilities
    command: str

    def run(self, request: RunRequest) -> RunResult:
        """Called from several threads. Raises `OutOfTime` if the budget ends during an optional run."""

    def command_for(self, tests: Sequence[str]) -> str:
        """What a person types to run these tests in this order. Empty if nothing does."""

    def abandon(self) -> None:
        """The runs in hand are no longer wanted."""
