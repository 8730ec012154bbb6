"""New tests of one file are written into a snapshot, and only those that prove themselves are kept."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import write_atomic
from verifygate.languages.syntax.tool_run import Chosen, ToolRun
from verifygate.model.evidence import Outcome
from verifygate.testgen.plain.dialect import Callee, Case, Dialect
from verifygate.testgen.plain.search import Edit
from verifygate.testgen.plain.stand import Stand
from verifygate.testgen.search.writing import appended

# The guard does not see each way in which a result can depend on these.
_ELSEWHERE = {"TZ": "Asia/Kathmandu", "LC_ALL": "de_DE.UTF-8", "HOME": "/nonexistent", "USER": "other"}


@dataclass(frozen=True)
class Addition:
    """Text for the end of a file, which may be a new one."""

    path: str
    text: str
    newline: str = "\n"

    def after(self, old: bytes) -> bytes:
        return appended(old, f"\n{self.text}") if old else self.text.replace("\n", self.newline).encode()

    def save(self, root: Path) -> None:
        if not (file := root / self.path).resolve().is_relative_to(root):
            raise VerifygateError(f"{self.path} leads out of the repository.", "Replace the link with a real file.")
        write_atomic(file, self.after(file.read_bytes() if file.exists() else b""))


class Prover:
    """`tests` are those that still stand, by name. Each of the others was `refused` for a reason."""

    def __init__(self, stand: Stand, dialect: Dialect, cases: list[Case], header: str) -> None:
        self._stand, self._dialect, self._header = stand, dialect, header
        self.tests, self.home = dialect.named(cases), cases[0].call.callee.home
        self.refused: dict[Case, str] = {}
        self._formatted: dict[str, str] = {}

    def addition(self, wrong: bool = False) -> tuple[Addition, Chosen]:
        code, chosen = self._dialect.file(self.tests, self._header, wrong)
        if code not in self._formatted and not wrong and (formatter := self._dialect.formatter(self._stand.tool)):
            path = posixpath.join(posixpath.dirname(self.home), f"verifygate_{posixpath.basename(self.home)}")
            with self._stand.unguarded() as bench:
                bench.lay({path: code.encode()})
                if bench.execute([*formatter, str(bench.snapshot.root / path)]).status == 0:
                    self._formatted[code] = bench.read(path).decode().replace("\r\n", "\n")
        newline = self._dialect.source.as_saved(b"\n").decode("utf-8-sig")
        return Addition(self.home, self._formatted.get(code, code), newline), chosen

    def _files(self, addition: Addition, edited: bytes | None = None) -> dict[str, bytes]:
        source = self._dialect.source
        files = {source.path: edited or source.as_saved(source.content)}
        return files | {self.home: addition.after(files.get(self.home, b""))}

    def _keep(self, holds: Callable[[str], object], why: str) -> None:
        self.refused |= {case: why for name, case in self.tests.items() if not holds(f"{self.home}::{name}")}
        self.tests = {name: case for name, case in self.tests.items() if case not in self.refused}

    def refuse(self, callee: Callee, why: str) -> None:
        others = {f"{self.home}::{name}" for name, case in self.tests.items() if case.call.callee is not callee}
        self._keep(others.__contains__, why)

    def _expect(self, outcome: Outcome, why: str) -> None:
        if self.tests:
            addition, chosen = self.addition(wrong=outcome is Outcome.FAILED)
            run = self._stand.guarded(self._files(addition), chosen)
            as_wanted = {result.test for result in run.results if result.outcome == outcome.value}
            if run.trips or run.unbuilt or not run.armed:
                said = next(map(str, (*run.trips, *run.unbuilt)), "the guard was not armed")
                as_wanted, why = set(), f"it could not be run: {' '.join(said.split())[:200]}"
            self._keep(as_wanted.__contains__, why)

    def red_then_green(self) -> None:
        self._expect(Outcome.FAILED, "it was not red with a wrong expectation")
        self._expect(Outcome.PASSED, "it was not green")
        if self.tests:
            addition, chosen = self.addition()
            with self._stand.unguarded() as bench:
                bench.lay(self._files(addition))
                if self._stand.tool.compiles:  # the tool itself needs its home
                    bench.around = ["env", *map("=".join, _ELSEWHERE.items())]
                else:
                    bench.env = bench.env | _ELSEWHERE
                ran = self._stand.tool.run(bench, replace(chosen, seed=1 if self._stand.tool.shuffles else None))
            self._keep(ran.having(Outcome.PASSED).__contains__, "it depends on the order of tests, or on where it runs")

    def red_on(self, edit: Edit, seconds: float) -> list[str]:
        """The tests that fail with that edit. A run that dies or never ends fails those that were seen to cause it."""
        addition, chosen = self.addition()
        bench = self._stand.bench
        limits, bench.limits = bench.limits, replace(bench.limits, wall_seconds=seconds)
        ran = self._stand.run(self._files(addition, edit.content), chosen, again=True)
        bench.limits = limits
        failed = ran.having(Outcome.FAILED)
        return [
            name
            for name, case in self.tests.items()
            if f"{self.home}::{name}" in failed
            or (ran.timed_out and edit.id in case.hangs)
            or (ran.crashes and edit.id in case.kills | case.hangs)
        ]

    def harmless(self) -> None:
        """The project's own command must run them, and nothing else may fail for it."""

        def suite(files: dict[str, bytes | None]) -> ToolRun:
            with self._stand.unguarded() as bench:
                bench.lay(files)
                return self._stand.tool.run(bench, Chosen())

        def troubles(ran: ToolRun) -> set[str]:
            places = (place.path for error in (*ran.broken, *ran.crashes) for place in error.places[:1])
            return {*ran.having(Outcome.FAILED), *places}

        if not self.tests:
            return
        after = suite({**self._files(self.addition()[0])})
        self._keep(after.having(Outcome.PASSED).__contains__, f"`{self._stand.tool.shown_command}` does not pass it")
        gone: dict[str, bytes | None] = {self.home: None} if self.home != self._dialect.source.path else {}
        others = {name for name in troubles(after) if not name.startswith(f"{self.home}::") or not gone}
        if others and (broken := others - troubles(suite(gone))):
            self._keep(lambda _: False, f"it breaks {min(broken)}")
