"""A case is a few statements that end in the one to watch. A pin is a case with what it was seen to do."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field

STANDARD = ("contextlib", "datetime", "decimal", "fractions", "io", "itertools", "pathlib", "pytest", "random")
STANDARD_IMPORTS = tuple(f"import {name}" for name in (*STANDARD, "asyncio", "json", "time", "uuid", "warnings"))
FIXTURES = ("tmp_path", "monkeypatch")
# What shows that a test needs each. The last two are common names of variables.
_USES = {**{name: name for name in FIXTURES}, "caplog": r"caplog\.messages", "request": r"request\.addfinalizer"}
_SLOW_CALLS = 100_000
YES, NO = "y\n", 3 * "n\n"  # answers; a password and its repetition may come before the question
# Without these a test would depend on the locale or on an earlier step, or would take a crash for a result.
KEPT_KEYWORDS = ("encoding", "parents", "exist_ok", "catch_exceptions")
MODES = "modes"  # among the recorded cases, the key of those that are no test's
GIVES_WAY = """async def gives_way(call):
    task = asyncio.ensure_future(call)
    await asyncio.sleep(0)
    others_could_run = not task.done()
    await task
    return others_could_run"""
_CONTROL = re.compile(r"class Frozen|async def gives_way|request\.addfinalizer|monkeypatch\.setattr\('[\w.]+', \D")
_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*")
_STRING = re.compile(r"""f?(["'])(?:(?!\1)[^\\\n]|\\.)*\1""")
_PRIVATE = re.compile(r"(?<!\w)_[a-zA-Z]\w*")


def short_id(test: str) -> str:
    """Without its folder, which pytest counts from a root of its own choosing."""
    file, colons, name = test.partition("::")
    return file.rpartition("/")[2] + colons + name


def bound_name(statement: str) -> str:
    """The name that a one-name import statement binds."""
    return statement.rsplit(" ", 1)[-1].split(".")[0]


def _shortest(statement: str, text: str) -> str:
    """`import a.b` is `import a` for code that never says `a.b`."""
    while re.fullmatch(r"import \w+\.[\w.]+", statement) and statement.split()[1] not in text:
        statement = statement.rpartition(".")[0]
    return statement


def needed(imports: Iterable[str], text: str) -> tuple[str, ...]:
    words = set(_WORD.findall(_STRING.sub(lambda found: found[0] if found[0][0] == "f" else "''", text)))
    own = {_shortest(line, text) for line in imports if bound_name(line) in words}
    taken = {bound_name(line) for line in own}
    return tuple(sorted(own | {line for line in STANDARD_IMPORTS if bound_name(line) in words - taken}))


def typing(answers: str) -> str:
    """A statement after which these are on standard input. Once they run out, each question gets its default."""
    return f"monkeypatch.setattr('sys.stdin', io.StringIO({answers!r} + 9 * '\\n'))"


def unsetting(variables: list[str]) -> list[str]:
    if len(variables) > 2:
        return [f"for variable in {tuple(variables)!r}:\n    monkeypatch.delenv(variable, raising=False)"]
    return [f"monkeypatch.delenv({name!r}, raising=False)" for name in variables]


def is_control(step: str) -> bool:
    """It sets the scene, and is kept or dropped as it stands."""
    return bool(_CONTROL.match(step))


def is_expression(step: str) -> bool:
    try:
        ast.parse(step, mode="eval")
    except SyntaxError:
        return False
    return True


@dataclass(frozen=True)
class Scenario:
    """`strain` counts the values of a doubtful type in it. `documented` is the result that a docstring shows."""

    imports: tuple[str, ...]
    steps: tuple[str, ...]
    strain: int = 0
    documented: str = ""

    @property
    def text(self) -> str:
        return "\n".join(self.steps)


@dataclass(frozen=True)
class Expectation:
    actual: str
    expected: str

    def line(self, wrong: bool = False) -> str:
        if self.expected in ("None", "True", "False"):
            return f"assert {self.actual} is {self.expected != 'True' if wrong else self.expected}"
        expected = repr(f"not {self.expected}") if wrong else self.expected
        return f"assert {self.actual} == {expected}"


@dataclass(frozen=True)
class PinnedCase:
    """`controls` fix a boundary before the case runs. `accident` is an error that no `raise` of the project made.

    `arcs` are the (file number, line, next line) steps that ran; `types` the classes of the case's variables.
    `lacks` are each `key`, `attribute` or `path` that it looked for in vain. It has `loaded` these modules.
    One that `leaks` leaves a file open, which fails a suite where warnings are errors.
    `work` counts the calls that it makes: a measure of its time that is the same on any machine.
    """

    case: Scenario
    checks: tuple[Expectation, ...] = ()
    raises: str = ""
    warns: str = ""
    quiet: bool = False
    controls: tuple[str, ...] = ()
    accident: str = ""
    suspicious: bool = False
    contradicts: bool = False
    groups: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    arcs: frozenset[tuple[int, int, int]] = frozenset()
    types: tuple[tuple[str, str, str], ...] = ()
    lacks: tuple[tuple[str, str], ...] = ()
    loaded: tuple[str, ...] = ()
    leaks: bool = False
    work: int = field(default=0, compare=False)

    @property
    def misuse(self) -> bool:
        return self.accident in ("TypeError", "AttributeError")

    @property
    def is_slow(self) -> bool:
        return self.work > _SLOW_CALLS

    @property
    def is_sound(self) -> bool:
        return not self.misuse and not self.leaks

    @property
    def cost(self) -> tuple[int, int, str]:
        """Lower is the better test to read: public, well typed, short."""
        text = self.case.text
        private = bool(_PRIVATE.search(text + " ".join(self.case.imports)))
        doubt = (
            4 * self.misuse + 2 * private + bool(self.case.strain) + bool(self.accident) + 2 * self.leaks + self.is_slow
        )
        return doubt, len(text), text

    def body(self, wrong: bool = False) -> list[str]:
        """The test's statements. With `wrong`, its first expectation is deliberately false."""
        *setup, act = self.case.steps
        checks = list(self.checks)
        asserts = " ".join(check.actual for check in checks)
        blocks = []
        if self.quiet:
            blocks.append("with warnings.catch_warnings():\n    warnings.simplefilter('error')")
        if self.warns:
            blocks.append(f"with pytest.warns({self.warns}){' as warned' * ('warned[' in asserts)}:")
        for stream in ("stdout", "stderr"):
            if f"{stream}_text." in asserts:
                blocks.append(f"with contextlib.redirect_{stream}(io.StringIO()) as {stream}_text:")
        if self.raises:
            error = "GeneratorExit" if wrong and not checks else self.raises
            blocks.append(f"with pytest.raises({error}){' as raised' * ('raised.' in asserts)}:")
        elif is_expression(act) and re.search(r"\bresult\b", asserts):
            call = ast.parse(act, mode="eval").body
            if not blocks and len(checks) == 1 and checks[0].actual == "result" and isinstance(call, ast.Call):
                return [*self.controls, *setup, Expectation(act, checks[0].expected).line(wrong)]
            act = f"result = {act}"
        for block in reversed(blocks):
            act = f"{block}\n{textwrap.indent(act, '    ')}"
        return [*self.controls, *setup, act, *(c.line(wrong and not n) for n, c in enumerate(checks))]


def fixtures_in(body: str) -> list[str]:
    return [fixture for fixture, use in _USES.items() if re.search(rf"\b{use}\b", body)]


def function(name: str, statements: Iterable[str]) -> str:
    body = "\n".join(statements)
    return f"def {name}({', '.join(fixtures_in(body))}):\n{textwrap.indent(body, '    ')}\n"
