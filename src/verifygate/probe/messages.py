"""What the gate and the probe say to each other.

The gate sends a `Job`. The probe answers with messages in a file, one JSON object a line, each written at once so
that a crash loses none.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from .calls import UNFOLLOWED, Calls
from .way import Command

A_LIBRARY = ""
PLAIN_ASSERTS = "--assert=plain"


class Mode(str, Enum):
    WARM = "warm"  # collect once, then fork for each job
    COLD = "cold"  # load pytest and libraries, then fork for each job, which imports the project anew
    SPAWN = "spawn"  # run one job in this process


@dataclass(frozen=True)
class Swap:
    """The mutated `text` of one outermost function, inside `classes`. `default` numbers a default that it replaces."""

    path: str
    line: int
    name: str
    classes: Sequence[str]
    text: str
    default: int | None = None


@dataclass(frozen=True)
class Added:
    """What the parent lacks. `signatures` are functions, and classes through `__init__`, whose parameters differ.

    `imports` are the words of the change's new import statements.
    """

    names: Sequence[str] = ()
    parameters: Sequence[str] = ()
    signatures: Sequence[str] = ()
    imports: Sequence[str] = ()
    test_files: Sequence[str] = ()


@dataclass(frozen=True)
class LeftOut:
    """Test `files` not to load, and the `families` of cases not to run in the others."""

    files: Sequence[str] = ()
    families: Sequence[str] = ()


@dataclass(frozen=True)
class SetUp:
    """The session's `fixtures` that a `test` was the first to need, and the `seconds` that they took.

    `modules` are those that libraries import for themselves when they are first used.
    """

    test: str = ""
    fixtures: Sequence[str] = ()
    seconds: float = 0.0
    modules: Sequence[str] = ()


@dataclass(frozen=True)
class WarmUp:
    libraries: Sequence[str] = ()
    patterns: Sequence[tuple[str, int]] = ()


@dataclass(frozen=True)
class Job:
    """Each of `tests` has its place among its function's cases. With None, the suite less `skip` runs.

    Limits are CPU and wall seconds: `limits` for each test, and `loading` for all else. State is looked at after the
    tests at `checkpoints`, or about `looks` times in all. `lent` is the folder of the tools that the gate lends.
    With `added` the code is the parent's, and `doctests` are today's. With a `command`, that finds the tests.
    Of the test `functions` in `files`, only those named need be collected, if any are. With `arrange`, the project's
    hooks have the last word on the order of `tests`. Footprints are taken if `follow` is not 0; before Python 3.12
    only in a watched job, and for that many events. A job with a `set_up` runs no test: it makes that, and then
    serves the jobs that follow, until an empty line. The rest is as in the engine's `RunRequest`.
    """

    args: Sequence[str]
    messages: str
    loading: Sequence[float]
    limits: Mapping[str, Sequence[float]] = field(default_factory=dict)
    memory: int | None = None
    tests: Sequence[tuple[str, int]] | None = None
    skip: Sequence[str] = ()
    files: Sequence[str] = ()
    functions: Sequence[str] = ()
    command: Command | None = None
    arrange: bool = False
    swap: Swap | None = None
    added: Added | None = None
    doctests: Mapping[str, str] = field(default_factory=dict)
    shuffle: int | None = None
    lent: str = ""
    chance: int | None = None
    checkpoints: Sequence[int] = ()
    looks: int = 0
    stop_at_failure: bool = False
    watch: bool = False
    describe: bool = False
    explain: bool = False
    until: Sequence[str] = ()
    follow: int = 0
    left_out: LeftOut | None = None
    set_up: SetUp | None = None

    @classmethod
    def read(cls, fields: dict[str, Any]) -> Job:
        kinds = {"swap": Swap, "added": Added, "command": Command, "left_out": LeftOut, "set_up": SetUp}
        parts: dict[str, Any] = {name: fields[name] and kind(**fields[name]) for name, kind in kinds.items()}
        return cls(**{**fields, **parts})


@dataclass(frozen=True)
class Reply:
    """A server's own word: whether it is `usable`, or the `pid` of a job, with its `status` once it has ended."""

    usable: bool = True
    pid: int | None = None
    status: int | None = None


@dataclass(frozen=True)
class Item:
    """A collected test. `function` is the qualified name of its definition, in the file `defined_in`, at `line`."""

    id: str
    file: str
    defined_in: str
    line: int = 1
    function: str = ""
    parameters: str | None = None
    fixtures: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    doctest: str | None = None

    @property
    def family(self) -> str:
        """The id without its parameters."""
        return self.id.partition("[")[0]


@dataclass(frozen=True)
class Reached:
    """What a test, or the collection, ran. Hits in another process are `elsewhere` too, and `lasting` if it lives on.

    `unseen` are changed files that ran without instrumentation, and `hidden` those that may do so from now on.
    `reads` are the snapshot's data files and changed sources that were opened. `openers` pair each changed data file
    with the project's files that opened it, or with `A_LIBRARY`. `inspected` are the functions, as `path:name`,
    whose defaults were read. Each of the `peeks` is a changed source, a file whose code read it, and the line that its
    import had come to, or else 0. Code of the project's own has run some text if it `executes`.
    `ran` is a test's footprint.
    """

    hits: frozenset[int] = frozenset()
    elsewhere: frozenset[int] = frozenset()
    lasting: frozenset[int] = frozenset()
    unseen: frozenset[str] = frozenset()
    hidden: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    openers: frozenset[tuple[str, str]] = frozenset()
    inspected: frozenset[str] = frozenset()
    peeks: frozenset[tuple[str, str, int]] = frozenset()
    executes: bool = False
    ran: str = UNFOLLOWED


@dataclass(frozen=True)
class Lost:
    """A statement of a test file that failed on the parent. It is `missing` if it needs what the change adds."""

    file: str
    names: tuple[str, ...]
    missing: bool
    output: str


@dataclass(frozen=True)
class Collecting:
    pass


@dataclass(frozen=True)
class Collected:
    """`errors` and `skipped` give what pytest said of whole files. A `hazard` is why forking is unsafe.

    The project `closes` its session if it has hooks of its own for that. Ids start from the folder `rootdir`.
    Of the modules that are loaded, `packages` and `files` are the project's, and `libraries` the rest.
    """

    errors: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    deselected: tuple[str, ...] = ()
    items: tuple[Item, ...] = ()
    libraries: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    lost: tuple[Lost, ...] = ()
    hazard: str = ""
    closes: bool = False
    rootdir: str = ""
    wall: float = 0.0
    cpu: float = 0.0
    reached: Reached = field(default_factory=Reached)


@dataclass(frozen=True)
class Delegated:
    """A plugin may now run tests in a loop of its own."""


@dataclass(frozen=True)
class Started:
    id: str


@dataclass(frozen=True)
class Tested:
    """`outcome` is the value of an `Outcome`, and `state` a digest of what the test left behind."""

    id: str
    outcome: str
    output: str = ""
    wall: float = 0.0
    cpu: float = 0.0
    reached: Reached | None = None
    records: dict[str, list[Any]] = field(default_factory=dict)
    state: int | None = None


@dataclass(frozen=True)
class Waiting:
    """For a `service` that another worker has, or else for a port or a file."""

    service: str = ""


@dataclass(frozen=True)
class Connected:
    """To a `service`. Those that it has `passed` were only the way to it."""

    service: str
    passed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Locked:
    """From here on, the job has what workers share to itself."""


@dataclass(frozen=True)
class Imposed:
    """The `order` that the project's hooks make of the suite reversed, if they change it. Those `placed` ask for it."""

    order: tuple[str, ...] = ()
    placed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provenance:
    """The last test has ended. `loaded` came from the snapshot; `foreign` are project modules that did not.

    `entered` says that a swapped mutant ran. A watched job adds the files `outside` the snapshot that it read,
    whether it went `online`, its peak `memory`, the `imposed` order, its `calls` and its costliest `set_up`. Any other
    adds the regular expressions that it compiled, the keys of all that it `ran`, and whether it `drew` random numbers.
    """

    foreign: tuple[str, ...] = ()
    loaded: tuple[str, ...] = ()
    entered: bool = False
    outside: tuple[str, ...] = ()
    online: bool = False
    memory: int = 0
    patterns: tuple[tuple[str, int], ...] = ()
    imposed: Imposed = field(default_factory=Imposed)
    calls: Calls | None = None
    ran: frozenset[str] = frozenset({UNFOLLOWED})
    set_up: SetUp | None = None
    drew: bool = False


@dataclass(frozen=True)
class Waited:
    """While it made a set-up, and so perhaps for a server."""


@dataclass(frozen=True)
class Exited:
    """pytest ended its session."""

    status: int


class Cause(str, Enum):
    NO_PYTEST = "no-pytest"
    OLD_PYTEST = "old-pytest"
    UNSWAPPABLE = "unswappable"
    PROJECT = "project"
    COMMAND = "command"  # the project's own started no suite, or several
    PROBE = "probe"


@dataclass(frozen=True)
class Halted:
    cause: Cause
    output: str = ""


MESSAGES = (
    Collecting,
    Collected,
    Delegated,
    Started,
    Tested,
    Waiting,
    Connected,
    Locked,
    Provenance,
    Waited,
    Exited,
    Halted,
)
