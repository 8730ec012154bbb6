"""What a red run failed on. A control is fair only if it loads, and fails a check that failed without the idea."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from xml.etree import ElementTree

from verifygate.engine.fair_control import is_earned
from verifygate.engine.old_debt import way_of_failing
from verifygate.model.evidence import Outcome

NOT_LOADED, ANOTHER_CHECK = "did not load", "failed another check"
NOT_PASSED = "failed a check that the idea did not run"
_UNLOADED = re.compile(
    r"\b(?:Syntax|Indentation|Tab|Import|ModuleNotFound|Name|Reference)Error\b|[Ss]yntax error"
    r"|\[(?:build|setup) failed\]|could not compile"
    r"|Cannot find (?:module|package)|\berror TS\d+|Transform failed|: (?:command )?not found"
)
# How unittest, Go, Rust, TAP, jest and vitest name a test that fails.
_NAMED = re.compile(
    r"^\s*(?:(?:FAIL|ERROR): (\w+ \(.*\))|--- FAIL: (\S+).*|test (\S+) \.\.\. FAILED"
    r"|not ok \d+ (.*)|● (.*)|FAIL +(.* > .*))$",
    re.MULTILINE,
)
_LACKS = re.compile(r"No such file or directory|has no attribute|unexpected keyword argument|is not a function")
_FRAME = re.compile(r'^ *File "(.+)", line (\d+), in (\S+)|^(\S+\.py):(\d+): in (\S+)', re.MULTILINE)
_LABEL = re.compile(r"([A-Za-z][\w .]{0,40}):")


@dataclass(frozen=True)
class Red:
    """`checks` are what failed, as nearly as the run tells. One that `lacks` a file or a name got to none."""

    loaded: bool
    checks: frozenset[str]
    lacks: bool = False


def read_red(status: int, output: str, junit: bytes, harness: Collection[str], edited: Collection[str]) -> Red:
    """`junit` is pytest's report, if it ran. `edited` are the control's files; paths are from the spike's root."""
    frames = [[part for part in found if part] for found in _FRAME.findall(output)]
    at_import = any(path in edited and path not in harness and scope == "<module>" for path, _, scope in frames)
    if (cases := _cases_in(junit)) is not None:
        problems = [(case, one) for case in cases for one in case if one.tag in ("failure", "error")]
        said = (one.get("message", "").partition("\n")[0] for _, one in problems)
        loaded = not at_import and not any(
            message == "collection failure" or _UNLOADED.search(message) for message in said
        )
        return Red(loaded, frozenset(f"{_name(case)} {one.tag}" for case, one in problems))
    loaded = not at_import and not _UNLOADED.search(output)
    if named := {"".join(found) for found in _NAMED.findall(output)}:
        return Red(loaded, frozenset(named))
    line = [f"{path}:{number}" for path, number, _ in frames if path in harness][-1:]
    label = _LABEL.match(output.strip().rpartition("\n")[2])
    return Red(
        loaded,
        frozenset([" ".join((str(status), *line, *way_of_failing(label[1] if label else "")))]),
        bool(_LACKS.search(output)),
    )


def _cases_in(junit: bytes) -> list[ElementTree.Element] | None:
    """None if there is no report, or the run was ended while it wrote one."""
    try:
        return list(ElementTree.fromstring(junit).iter("testcase"))
    except ElementTree.ParseError:
        return None


def _name(case: ElementTree.Element) -> str:
    return f"{case.get('classname')}::{case.get('name')}"


def read_green(junit: bytes) -> dict[str, Outcome] | None:
    """What became of each test. None without a report: the status then speaks for every check."""
    if (cases := _cases_in(junit)) is None:
        return None
    return {_name(case): Outcome.PASSED if case.find("skipped") is None else Outcome.SKIPPED for case in cases}


def why_unfair(control: Red, baseline: Collection[Red], idea: Collection[Mapping[str, Outcome] | None] = ()) -> str:
    """A baseline that lacks a name of the idea's gets to none of its checks, so it has failed them all."""

    def is_the_ideas_doing(check: str) -> bool:
        return all(run is None or is_earned(Outcome.FAILED, run.get(check.rpartition(" ")[0])) for run in idea)

    if not control.loaded:
        return NOT_LOADED
    shared = [check for check in control.checks if any(not b.loaded or b.lacks or check in b.checks for b in baseline)]
    return "" if any(map(is_the_ideas_doing, shared)) else NOT_PASSED if shared else ANOTHER_CHECK


class Earlier:
    """What the baseline and the idea were seen to do, which each run of the control is held against."""

    def __init__(self, harness: Collection[str], edited: Collection[str]) -> None:
        self._harness, self._edited = harness, edited
        self._reds: list[Red] = []
        self._greens: list[Mapping[str, Outcome] | None] = []
        self.control_loads = True

    def note(self, arm: str, status: int, output: str, junit: bytes) -> None:
        if arm == "baseline" and status:
            self._reds.append(read_red(status, output, junit, self._harness, ()))
        elif arm == "idea" and not status:
            self._greens.append(read_green(junit))

    def why_no_control(self, status: int, output: str, junit: bytes) -> str:
        """Empty if this red run of the control is fair."""
        red = read_red(status, output, junit, self._harness, self._edited)
        return why_unfair(red, self._reds, self._greens) if self.control_loads else NOT_LOADED


def breaks_syntax(path: str, before: bytes, after: bytes) -> bool:
    """Whatever the command does with the error. Only Python can be read without its tools."""

    def compiles(code: bytes) -> bool:
        try:
            compile(code, path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return False
        return True

    return path.endswith(".py") and compiles(before) and not compiles(after)
