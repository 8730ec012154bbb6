"""Evidence for the checklist's judgement items."""

from dataclasses import dataclass
from enum import StrEnum

from verifygate.model.proof import Proposal


class Category(StrEnum):
    BEHAVIOUR = "behaviour"
    FAILURE = "failure"
    INTEGRATION = "integration"
    REGRESSION = "regression"
    INVARIANT = "invariant"
    CONCURRENCY = "concurrency"
    FUZZ = "fuzz"
    PERFORMANCE = "performance"
    CONTRACT = "contract"


@dataclass(frozen=True)
class ListedTest:
    """A new or changed test function, its `cases`, and the bug that it `catches`."""

    test: str
    path: str
    line: int
    new: bool
    cases: tuple[str, ...]
    categories: tuple[Category, ...]
    catches: str = ""


@dataclass(frozen=True)
class Input:
    """The classes of value that reached one parameter of a changed public function, and those that did not."""

    path: str
    line: int
    unit: str
    parameter: str
    kind: str
    seen: tuple[str, ...]
    missing: tuple[str, ...]


@dataclass(frozen=True)
class Trigger:
    """Changed code that makes the checklist item `item` apply. `tests` are those that settle it."""

    item: str
    path: str
    line: int
    unit: str
    why: str
    digest: str = ""
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class AddedWaiver:
    id: str
    kind: str
    subject: str
    reason: str
    file: str


@dataclass(frozen=True)
class Figure:
    """A share of the changed code's rows or tests: with only the tests that were there `before`, and `after`."""

    name: str
    before: tuple[int, int]
    after: tuple[int, int]
    target: int


@dataclass(frozen=True)
class Quality:
    """Fields are tuples or counts, so that two stacks' values add up.

    `present` are the categories of the passing tests that run changed code, and `occasions` those that
    the changed code gives an occasion for. `expecting` are the test cases that expect an error.
    `apis` are the public modules and OpenAPI files that were compared with the parent's. `stateful` and
    `outside` are the changed functions, by path and name, that store state and that reach another system.
    `passing` has each passing test function, with the file and name of its definition, for claims to be found.
    `unchecked` pairs each item with a language of the change for which no rule decides it.
    """

    tests: tuple[ListedTest, ...] = ()
    inputs: tuple[Input, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    present: tuple[Category, ...] = ()
    occasions: tuple[Category, ...] = ()
    expecting: tuple[str, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    waivers: tuple[AddedWaiver, ...] = ()
    apis: tuple[str, ...] = ()
    stateful: tuple[tuple[str, str], ...] = ()
    outside: tuple[tuple[str, str], ...] = ()
    passing: tuple[tuple[str, str, str], ...] = ()
    test_files: int = 0
    unchecked: tuple[tuple[str, str], ...] = ()
