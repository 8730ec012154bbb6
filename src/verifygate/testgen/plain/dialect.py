"""What each language says about calling a function, and about writing that call down as a test."""

import itertools
import json
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tree_sitter import Node

from verifygate.languages.projects import Project, Projects
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import Chosen
from verifygate.testgen.plain.values import Kind, written

Answer = tuple[str, ...]
INSIDE = Path(__file__).with_name("inside")


class NotPlain(Exception):
    """Why a function cannot be called with plain values."""


@dataclass(frozen=True, eq=False)
class Callee:
    """`inputs` is a ROW of the receiver, if it has one, and then the arguments. Its tests go to the file `home`.

    A call is written as `target`, after the receiver, and `results` are the types that it gives.
    A getter is only `read`.
    """

    name: str
    node: Node
    inputs: Kind
    home: str
    target: str
    has_receiver: bool = False
    results: tuple[str, ...] = ()
    read: bool = False


@dataclass(frozen=True)
class Call:
    callee: Callee
    code: str
    given: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    """A call `does` something, such as "returns", with `what`. It `works` unless that is an error."""

    does: str
    what: str
    works: bool = True


@dataclass(frozen=True)
class Case:
    """A call with its answer. It `kills` those edits, and `hangs` with these."""

    call: Call
    answer: Answer
    outcome: Outcome
    kills: frozenset[str] = frozenset()
    hangs: frozenset[str] = frozenset()


class Dialect(ABC):
    """For one source file. `purpose` is a word for the names of new files."""

    stack: str

    def __init__(self, source: SyntaxFile, layout: Projects, project: Project, purpose: str) -> None:
        self.source, self.layout, self.project, self.purpose = source, layout, project, purpose
        self.stem = posixpath.splitext(posixpath.basename(source.path))[0]

    @abstractmethod
    def early_returns(self, callee: Callee) -> Mapping[str, str]:
        """Statements that end it at once, by the argument that each returns. The one under "" returns nothing."""

    def quote(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def unused_path(self, before: str, after: str) -> str:
        paths = (f"{before}{number}{after}" for number in itertools.chain([""], itertools.count(2)))
        return next(path for path in paths if path not in self.layout.paths and not (self.layout.root / path).exists())

    def call(self, callee: Callee, values: Sequence[Any]) -> Call:
        given = [written(kind, value, self.quote) for kind, value in zip(callee.inputs.inner, values, strict=True)]
        receiver, arguments = given[: callee.has_receiver], given[callee.has_receiver :]
        while arguments and not arguments[-1]:
            arguments.pop()
        arguments = [argument or "undefined" for argument in arguments]
        code = ".".join((*receiver, callee.target)) + f"({', '.join(arguments)})" * (not callee.read)
        return Call(callee, code, tuple(arguments or receiver))

    @abstractmethod
    def callee(self, function: Node) -> Callee:
        """Raises `NotPlain`."""

    @abstractmethod
    def harness(self, calls: Sequence[Call], folder: Path) -> tuple[str, Chosen]:
        """A test that makes the calls whose numbers are in the file `wanted`, and appends their answers to `log`.

        It logs `=`, and then for each call `=NUMBER` and the answer's parts, with tabs between them. It ends at a call
        that takes a second. Each call stands on a line of its own, which ends in `// NUMBER`.
        """

    @abstractmethod
    def outcome(self, call: Call, answer: Answer) -> Outcome | None:
        """None if no test should pin it."""

    @abstractmethod
    def named(self, cases: Sequence[Case]) -> dict[str, Case]:
        """By the name under which the runner will report each."""

    @abstractmethod
    def test(self, name: str, case: Case, wrong: bool = False) -> str:
        """One that is `wrong` expects something else."""

    @abstractmethod
    def file(self, tests: dict[str, Case], header: str, wrong: bool = False) -> tuple[str, Chosen]:
        """The text to add to their `home`, and how to run just them."""

    @abstractmethod
    def formatter(self, tool: Tool) -> list[str]:
        """The command that rewrites the file named after it, if there is one."""


def numbered(names: Iterable[str], taken: Iterable[str], joint: str) -> list[str]:
    used, found = set(taken), []
    for name in names:
        others = (f"{name}{joint}{number}" for number in itertools.count(2))
        found.append(next(one for one in itertools.chain([name], others) if one not in used))
        used.add(found[-1])
    return found


def lines_of(calls: Sequence[Call], form: str) -> str:
    """`form` takes the number and the call."""
    return "".join(f"{form.format(number, call.code)} // {number}\n" for number, call in enumerate(calls))
