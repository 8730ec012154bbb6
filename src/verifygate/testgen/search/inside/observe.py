"""Runs one case under the guard and writes down what it did. Only ever called in a forked child."""

from __future__ import annotations

import contextlib
import dis
import inspect
import io
import itertools
import os
import pathlib
import random
import shutil
import sys
import tempfile
import textwrap
import time
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from types import CodeType, FrameType, SimpleNamespace
from typing import Any

from . import clocks, forks, homes
from .cases import NO, PinnedCase, Scenario, function, is_expression, needed, typing, unsetting
from .endings import closing_files, consuming
from .errors import failed_step, innermost, is_suspicious, lacking, nameable
from .guard import CASE_FILE, CLOCK, CLOCK_SHIFT, ENVIRONMENT, FILESYSTEM, RANDOMNESS, Guard
from .stand_ins import CommandLine, Keyboard, fixtures
from .views import Viewer

PASSED, TRIPPED, WARNED = 0, -1, -2
_STRAYS = "it reaches for a file outside its folder"
_USER = "user"
# Without these, Python asks the system who the user is.
_SET = {"HOME": "str(tmp_path)", "USER": repr(_USER), "LOGNAME": repr(_USER)}
_ZONE = "AAA-12:45"
_MOST_FILES = 4
_MOST_TRIES = 8


@dataclass(frozen=True)
class Declined:
    """Why a case gives no test. `stray` is a path outside its folder.

    For a trip, `group` says which, and `arcs` are only the lines that were running then.
    """

    reason: str
    group: str = ""
    arcs: frozenset[tuple[int, int, int]] = frozenset()
    stray: str = ""
    loaded: tuple[str, ...] = ()


@lru_cache(maxsize=8192)
def compiled(imports: tuple[str, ...], statements: tuple[str, ...]) -> CodeType:
    text = function("test_case", statements)
    return compile(text + "\n".join(needed(imports, text)), CASE_FILE, "exec")


class _Watch:
    """Surrounds the last step of a case."""

    def __init__(self) -> None:
        self.error: BaseException | None = None
        self.stdout, self.stderr = io.StringIO(), io.StringIO()
        self.warned: list[warnings.WarningMessage] = []

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        out, err = contextlib.redirect_stdout(self.stdout), contextlib.redirect_stderr(self.stderr)
        with out, err, warnings.catch_warnings(record=True) as self.warned:
            warnings.simplefilter("always")
            try:
                yield
            except (Exception, SystemExit) as error:
                self.error = error


class Describer:
    def __init__(self, guard: Guard, files: list[str], scratch: str) -> None:
        self.guard = guard
        self.files = {path: number for number, path in enumerate(files)}
        self.scratch = scratch
        self._folders = (guard.root.rstrip(os.sep), os.path.dirname(scratch), sys.prefix + os.sep + "lib")
        self.places: tuple[str, ...] = self._folders
        self._stops: dict[str, None] = {}  # statements that control what this case has been seen to read
        self._keyboard = Keyboard(self._stops)
        self._spare_stops: dict[str, None] = {}  # for what libraries read, which seldom matters
        guard.on_clock = lambda frame: (
            self._stops if guard.owns(frame.f_code.co_filename) else self._spare_stops
        ).update(dict.fromkeys(clocks.stopping(frame)))
        self.wanted: set[int] | None = None  # a case that runs none of these lines is not looked at closely
        self.trips: list[tuple[str, str]] = []
        self._arcs: set[tuple[int, int, int]] = set()
        self._work = 0
        self._tripping: frozenset[tuple[int, int, int]] = frozenset()
        self._home = os.path.realpath(os.environ["HOME"])
        self._temporary = scratch + "-temporary"
        self._fixtures: dict[str, Any] = {}
        guard.report = self._trip

    def _trip(self, group: str, what: str, place: str) -> None:
        if not self.trips:
            stack = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe())]
            running = ((self.files[file], 0, line) for file, line in stack if file in self.files)
            is_in_case = any(file == CASE_FILE for file, _ in stack)  # another thread's stack does not tell
            self._tripping = frozenset(running if is_in_case else self._arcs)
        self.trips.append((group, f"{what} at {place}"))

    def enter(self) -> None:
        """Make this child the place that a controlled boundary promises: no variables, an empty folder."""
        with self.guard.aside():
            for name in list(os.environ):
                del os.environ[name]
            os.environ.update(HOME=self.scratch, USER=_USER, LOGNAME=_USER)
            time.tzset()
            self._empty_scratch()
        sys.stdin = self._keyboard
        sys.argv = CommandLine(self.guard)
        tempfile.tempdir = self._temporary
        self.guard.fence, self.guard.temporary = os.path.join(self.scratch, ""), (os.path.join(self._temporary, ""),)

    def _empty_scratch(self) -> None:
        for folder in (self.scratch, self._temporary):
            if FILESYSTEM in self.guard.allow:
                shutil.rmtree(folder, ignore_errors=True)
            os.makedirs(folder, exist_ok=True)
        os.chdir(self.scratch)

    @contextlib.contextmanager
    def _stage(self, code: CodeType, names: dict[str, Any]) -> Iterator[Any]:
        self.trips.clear()
        self.guard.touched.clear()
        self.guard.variables.clear()
        self.guard.missing.clear()
        self._stops.clear()
        self._spare_stops.clear()
        forks.again()
        self.guard.strayed, self.guard.stray = False, ""
        try:
            with fixtures(self.scratch) as self._fixtures:
                exec(code, names)
                test = names["test_case"]
                wanted = test.__code__.co_varnames[: test.__code__.co_argcount]
                yield lambda: test(*(self._fixtures[name] for name in wanted))
        finally:
            if self.guard.touched & {FILESYSTEM, ENVIRONMENT}:
                self.enter()

    def run(self, imports: tuple[str, ...], statements: tuple[str, ...]) -> int:
        """`PASSED`, `TRIPPED`, `WARNED`, or the number of the statement that failed, counting from 1."""
        failed = PASSED
        try:
            with self._stage(compiled(imports, statements), {"__name__": "test_case"}) as test:
                test()
        except Warning:
            failed = WARNED
        except BaseException as error:
            failed = failed_step(error, statements) + 1 or 1
        return TRIPPED if self.trips or self.guard.strayed else failed

    def run_traced(self, pin: PinnedCase, statements: tuple[str, ...]) -> tuple[int, frozenset[tuple[int, int, int]]]:
        """As `run`, with the steps between lines that it did not take when it was pinned."""
        self._arcs = set()
        sys.settrace(self._trace)
        try:
            return self.run(pin.case.imports, statements), frozenset(self._arcs - pin.arcs)
        finally:
            sys.settrace(None)

    def _trace(self, frame: FrameType, event: str, arg: object) -> Any:
        self._work += 1
        number = self.files.get(frame.f_code.co_filename)
        if number is None:
            return None
        previous, add = 0, self._arcs.add

        def step(frame: FrameType, event: str, arg: object) -> Any:
            nonlocal previous
            if event == "line":
                add((number, previous, frame.f_lineno))
                previous = frame.f_lineno
            elif event == "return":
                add((number, previous, 0))
            return step

        return step

    def observe(self, case: Scenario) -> PinnedCase | Declined:
        before = set(sys.modules)
        seen = self._observe(case)
        return replace(seen, loaded=tuple(name for name in sys.modules if name not in before))

    def _observe(self, case: Scenario) -> PinnedCase | Declined:
        if any(place in case.text for place in self._folders):
            return Declined("it names a folder of this machine")
        seen: Scenario | PinnedCase | Declined = case
        for _ in range(_MOST_TRIES):
            if not isinstance(seen, Scenario):
                break
            self._arcs, self._work, case = set(), 0, seen
            try:
                seen = self._once(case)
            except BaseException as error:
                seen = Declined(f"the call ended in {type(error).__name__}")
            if self.trips and typing("") in case.steps:  # the answer that it suggests may be what leads there
                seen = replace(case, steps=tuple(typing(NO) if step == typing("") else step for step in case.steps))
            elif self.trips:
                return Declined(self.trips[0][1], self.trips[0][0], self._tripping)
            elif self.guard.strayed:
                stray = self.guard.stray
                ways = (way for way in homes.keeping_from(stray, self._home) if not {*way} <= {*case.steps})
                if not (steps := next(ways, None)):
                    return Declined(_STRAYS if stray else "it sleeps, or reads the command line", stray=stray)
                seen = replace(case, steps=(*steps, *case.steps), documented="")
            elif isinstance(seen, PinnedCase) and (seen.checks or seen.raises):
                seen = self._steady(seen)
        return Declined("its result has no literal") if isinstance(seen, Scenario) else seen

    @contextlib.contextmanager
    def _abroad(self) -> Iterator[None]:
        """In another time zone, of which `os.environ` says nothing."""
        with self.guard.aside():
            os.putenv("TZ", _ZONE)
            time.tzset()
        try:
            yield
        finally:
            with self.guard.aside():
                os.unsetenv("TZ")
                time.tzset()

    def _steady(self, pin: PinnedCase) -> Scenario | PinnedCase | Declined:
        """Less the checks that a second run fails, on another day in another zone. Its result must hold."""
        for _ in range(_MOST_TRIES):
            self.guard.clock_shift = CLOCK_SHIFT * (CLOCK in pin.groups)
            with self._abroad(), warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always", ResourceWarning)
                failed = self.run(pin.case.imports, body := tuple(pin.body()))
            self.guard.clock_shift = 0
            if failed == PASSED:
                return replace(pin, leaks=any(one.category is ResourceWarning for one in warned))
            if stops := [step for step in self._spare_stops if step not in pin.case.steps]:
                return replace(pin.case, steps=(*stops, *pin.case.steps), documented="")
            at = failed - 1 - (len(body) - len(pin.checks))
            if failed < 0 or at < 0 or len(pin.checks) == 1 or pin.checks[at].actual == "result":
                break
            pin = replace(pin, checks=(*pin.checks[:at], *pin.checks[at + 1 :]))
        return Declined("its result differs from one run to the next", arcs=pin.arcs)

    def _once(self, case: Scenario) -> Scenario | PinnedCase | Declined:
        """A `Scenario` is a better one to try in place of this."""
        *setup, act = case.steps
        valued = is_expression(act)
        watched = textwrap.indent(f"result = {act}" if valued else act, "    ")
        statements = (*setup, f"with _watch():\n{watched}", "return locals()")
        watch = _Watch()
        names: dict[str, Any] = {"__name__": "test_case", "_watch": watch}
        if RANDOMNESS in self.guard.allow:
            random.seed(0)
        with self._stage(compiled(case.imports, statements), names) as test:
            sys.settrace(self._trace)
            try:
                try:
                    with warnings.catch_warnings():
                        warnings.simplefilter("error")
                        variables = test()
                except Exception as error:
                    step = failed_step(error, statements)
                    shorter = replace(case, steps=case.steps[: step + 1], documented="")
                    return shorter if 0 <= step < len(setup) else Declined("")
                reads_the_clock = any(clocks.PREFIX in step for step in self._stops) or clocks.PREFIX in case.text
                wanted = {**self._stops, **(self._spare_stops if reads_the_clock else {})}
                if stops := [step for step in wanted if step not in setup]:
                    return replace(case, steps=(*stops, *case.steps), documented="")
                if (closing := closing_files(case.steps, variables)) != case.steps:
                    return replace(case, steps=closing)
                if valued and watch.error is None:
                    consumed = consuming(act, variables["result"])
                    if consumed != act:
                        return replace(case, steps=(*setup, consumed), documented="")
                return self._pin(case, watch, {**names, "itertools": itertools, "pathlib": pathlib}, variables)
            finally:
                sys.settrace(None)

    def _pin(
        self, case: Scenario, watch: _Watch, names: dict[str, Any], variables: dict[str, Any]
    ) -> PinnedCase | Declined:
        own = {n: v for n, v in variables.items() if not n.startswith(("_", clocks.PREFIX))}
        own = {
            name: value
            for name, value in own.items()
            if name not in self._fixtures or value is not self._fixtures[name]
        }
        types = tuple((name, *self._class_of(value)) for name, value in own.items())
        missing = [path for path in sorted(self.guard.missing) if not os.path.isdir(os.path.join(self.scratch, path))]
        lacks = (*lacking(watch.error), *(("path", path) for path in missing[:_MOST_FILES]))
        if self.wanted is not None and not any(line in self.wanted for _, _, line in self._arcs):
            return PinnedCase(case, arcs=frozenset(self._arcs), types=types, lacks=lacks, work=self._work)
        imports = set(case.imports)
        viewer = Viewer({**names, **variables, "tmp_path": pathlib.Path(self.scratch)}, self.places, self.scratch)
        raises = accident = warns = ""
        if watch.error is not None:
            if isinstance(watch.error, (MemoryError, RecursionError, ImportError)):
                return Declined(f"the call ended in {type(watch.error).__name__}")
            files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(watch.error.__traceback__)]
            if isinstance(watch.error, NameError) and files[-1] == CASE_FILE:
                return Declined("")
            raises = nameable(type(watch.error), imports)
            if self._deliberate(watch.error):
                viewer.names["raised"] = SimpleNamespace(value=watch.error)
                viewer.view("raised.value", 4)
                viewer.exact("type(raised.value.__cause__).__name__")
            else:
                # An error in the case's own lines, as in a lambda that it passes, is a misuse like any TypeError.
                own_line = files[-1] == CASE_FILE or not any(file.startswith(self.guard.root) for file in files)
                accident = "TypeError" if own_line else type(watch.error).__name__
        elif is_expression(case.steps[-1]):
            viewer.view("result", 3)
        if watch.warned:
            warns = nameable(watch.warned[0].category, imports)
            viewer.names["warned"] = watch.warned
            viewer.exact("str(warned[0].message)")
            if watch.warned[0].filename == CASE_FILE:
                viewer.names["__file__"] = CASE_FILE
                viewer.exact("warned[0].filename == __file__")
        for name, stream in (("stdout_text", watch.stdout), ("stderr_text", watch.stderr)):
            viewer.names[name] = stream
            if stream.getvalue():
                viewer.view(f"{name}.getvalue()")
        if self._fixtures["caplog"].messages:
            viewer.names["caplog"] = self._fixtures["caplog"]
            viewer.exact("caplog.messages")
        for name, value in reversed(own.items()) if not accident else ():
            if not (name == "result" and is_expression(case.steps[-1])) and not inspect.isroutine(value):
                viewer.view(name)
        groups = tuple(sorted(self.guard.touched))
        made = sorted(pathlib.Path(self.scratch).rglob("*")) if FILESYSTEM in groups else []
        for file in [one for one in made if one.is_file()][:_MOST_FILES]:
            viewer.exact(f"(tmp_path / {str(file.relative_to(self.scratch))!r}).read_text(encoding='utf-8')")
        if FILESYSTEM in groups:
            viewer.exact("sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob('*'))")
            viewer.exact("len(list(tmp_path.rglob('*')))")
        if not viewer.checks and not raises:
            return Declined("its result has no literal", arcs=frozenset(self._arcs))
        environment = tuple(sorted(self.guard.variables))
        controls = unsetting([name for name in environment if name not in _SET])
        controls += [f"monkeypatch.setenv({name!r}, {_SET[name]})" for name in environment if name in _SET]
        controls += ["monkeypatch.chdir(tmp_path)"] * (FILESYSTEM in groups)
        controls += ["random.seed(0)"] * (RANDOMNESS in groups)
        return PinnedCase(
            replace(case, imports=tuple(sorted(imports))),
            tuple(viewer.checks),
            raises,
            warns,
            quiet=not warns,
            controls=tuple(controls),
            accident=accident,
            suspicious=accident not in ("", "TypeError")
            and self._is_within(watch.error)
            and is_suspicious(watch.error, case),
            contradicts=not groups and _contradicts(case.documented, variables, watch),
            groups=groups,
            variables=environment,
            arcs=frozenset(self._arcs),
            types=types,
            lacks=lacks,
            work=self._work,
        )

    def _is_within(self, error: BaseException | None) -> bool:
        """Whether it came through the lines under test, and not from another step of the case."""
        frames = traceback.walk_tb(error.__traceback__ if error else None)
        return any(f.f_code.co_filename in self.files and line in (self.wanted or [line]) for f, line in frames)

    def _class_of(self, value: Any) -> tuple[str, str]:
        if inspect.isfunction(value):
            return "", "function"
        kind = next(kind for kind in type(value).__mro__ if kind.__module__ != "test_case")
        return kind.__module__, kind.__qualname__

    def _deliberate(self, error: BaseException) -> bool:
        """Whether the project wrote this error's message. Python's own wording changes between versions."""
        trace = innermost(error)
        if not self.guard.owns(trace.tb_frame.f_code.co_filename):
            return False
        return bool(trace.tb_frame.f_code.co_code[trace.tb_lasti] == dis.opmap["RAISE_VARARGS"])


def _contradicts(documented: str, variables: dict[str, Any], watch: _Watch) -> bool:
    if not documented:
        return False
    try:
        return watch.error is not None or bool(variables["result"] != eval(documented, {}))
    except Exception:
        return False
