"""vitest and jest, called as the project's `test` script calls them."""

import json
import math
import re
import shlex
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from verifygate.lab.process import Finished
from verifygate.languages.base import Request
from verifygate.languages.node.resident import Resident
from verifygate.languages.node.tool import INSIDE, OUTCOMES, NodeRunner, escaped
from verifygate.languages.projects import Project, Projects
from verifygate.languages.suffixes import SUFFIXES
from verifygate.languages.syntax.bench import Bench
from verifygate.languages.syntax.tool_run import Chosen, Diagnostic, Position, ToolCase, ToolRun, head, tail
from verifygate.model.evidence import Outcome

_QUICK_SECONDS = 1
_TYPE_ERROR = re.compile(r"^\s*(\S+):(\d+):(\d+) - error TS\d+.*", re.MULTILINE)
_NOT_PARSED = re.compile(r"Transform failed|Failed to parse source|SyntaxError: [^\n]*\(\d+:\d+\)|\[PARSE_ERROR\]")
# jest runs a single file in its own process, which dies with it; vitest may die with its worker.
_DIED = re.compile(r"process\.exit called|heap out of memory|Allocation failed|Node\.js v\d+|ERR_IPC_CHANNEL_CLOSED")


class ReportingRunner(NodeRunner):
    """vitest and jest, which write the same JSON report, and can stay loaded in a `server`."""

    server: str

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self._entry, self._version = self.entry_of(self.name, self.name)
        self._residents: dict[Bench, Resident] = {}
        self._seconds: dict[str, float] = {}  # that each file's tests take

    @abstractmethod
    def _options(self, bench: Bench, chosen: Chosen) -> Iterator[str]: ...

    def _words(self, bench: Bench, chosen: Chosen, report: Path) -> list[str]:
        files = [str(bench.snapshot.root / unit) for unit in chosen.all_units]
        options = [*self._options(bench, chosen), f"--outputFile={report}", "--passWithNoTests", "--bail=0"]
        options += [f"--testNamePattern={_pattern(chosen)}"] * bool(chosen.cases)
        return [*files, *(self.script.options if files else self.script.arguments), *options]

    def _run(self, bench: Bench, chosen: Chosen, start: list[str], *last: str) -> ToolRun:
        (report := bench.home / "report.json").unlink(missing_ok=True)
        return self._read(bench, report, bench.execute([*start, *self._words(bench, chosen, report), *last]))

    def _resident(self, bench: Bench) -> Resident:
        if bench not in self._residents:
            server, home = [self.node, *self.script.flags, str(INSIDE / self.server)], self.installed(self.name)
            assert home
            memory = self.request.settings.memory_mb
            self._residents[bench] = Resident(bench, server, home.resolve(), self.script.arguments, memory)
        return self._residents[bench]

    def _suits_a_resident(self, bench: Bench, chosen: Chosen) -> bool:
        """Only edits to modules do: it remembers its settings, and where each import leads."""
        is_module = (path.endswith(SUFFIXES["node"]) and new is not None for path, new in bench.overlay.items())
        return chosen.seed is None and all(is_module) and self.layout.paths.issuperset(bench.overlay)

    def _ask(self, bench: Bench, **asked: object) -> ToolRun | None:
        status = (resident := self._resident(bench)).run(**asked)
        return None if status is None else self._read(bench, resident.report, Finished(status, "", "", False, 0))

    def _read(self, bench: Bench, report: Path, done: Finished) -> ToolRun:
        try:
            results = json.loads(report.read_text("utf-8", errors="replace"))["testResults"]
        except (OSError, ValueError, KeyError):
            return self._without_report(bench, done)
        cases = tuple(case for file in results for case in _cases(bench, file))
        for file in results:
            seconds = sum(test.get("duration") or 0 for test in file["assertionResults"]) / 1000
            self._seconds.setdefault(bench.relative(file["name"]), seconds)
        problems = [
            Diagnostic(bench.scrubbed(head(file.get("message") or "")), (Position(bench.relative(file["name"])),))
            for file in results
            if file["status"] == "failed" and all(one["status"] != "failed" for one in file["assertionResults"])
        ]
        if done.status and not done.timed_out and not problems and all(c.outcome is not Outcome.FAILED for c in cases):
            problems.append(self.crash(bench, done))  # an error that no test caught
        broken = tuple(found for problem in problems for found in _not_compiled(bench, problem))
        return ToolRun(cases, broken, () if broken else tuple(problems), timed_out=done.timed_out)

    def _without_report(self, bench: Bench, done: Finished) -> ToolRun:
        if done.timed_out:
            return ToolRun(timed_out=True)
        if _DIED.search(done.stderr):
            return ToolRun(crashes=(self.crash(bench, done),))
        return ToolRun(fault=bench.scrubbed(tail(done.stderr or done.stdout, 1000)) or "it wrote no report")


class VitestRunner(ReportingRunner):
    shuffles = True
    server = "resident_vitest.mjs"

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self.command = shlex.join(["npx", "vitest", "run", *self.script.arguments])

    def _options(self, bench: Bench, chosen: Chosen) -> Iterator[str]:
        yield from ("--reporter=json", "--coverage.enabled=false")
        yield from ["--includeTaskLocation"] if self._version >= (3,) else []
        yield from ("--sequence.shuffle.tests", f"--sequence.seed={chosen.seed}") if chosen.seed is not None else ()

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        return self._run(bench, chosen, [self.node, *self.script.flags, self._entry, "run"])

    def warm_up(self, bench: Bench) -> None:
        if self._version >= (3,):
            self._resident(bench)

    def rerun(self, bench: Bench, chosen: Chosen) -> ToolRun | None:
        if self._version < (3,) or not self._suits_a_resident(bench, chosen):
            return None
        files, edited = ([str(bench.snapshot.root / one) for one in some] for some in (chosen.all_units, bench.overlay))
        return self._ask(bench, files=files, pattern=_pattern(chosen), edited=edited, types=chosen.types)


class JestRunner(ReportingRunner):
    server = "resident_jest.cjs"
    switched_for_each_unit = 6

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self.shuffles = self._version >= (29, 5)
        # Only a compiler that checks types costs enough to repay a switch.
        self.switches = self.caches_builds = self.installed("ts-jest") is not None
        self._undecided: set[str] = set()  # edits that passed in a used process, or ended it
        self.command = shlex.join(["npx", "jest", *self.script.arguments])

    def _options(self, bench: Bench, chosen: Chosen) -> Iterator[str]:
        yield from ("--json", "--coverage=false", "--watchman=false", "--testLocationInResults")
        yield f"--cacheDirectory={bench.home / 'jest'}"
        yield from ["--runTestsByPath"] if chosen.all_units else []
        yield from ("--randomize", f"--seed={chosen.seed}") if chosen.seed is not None else ()

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        return self._run(bench, chosen, self.launched(self._entry), "--forceExit")

    def run_in_a_used_process(self, bench: Bench, chosen: Chosen) -> ToolRun | None:
        """Only where starting jest is most of a run's cost, since a pass must be repeated."""
        units = chosen.all_units or list(self._seconds)
        is_small = len(units) == 1 and self._seconds.get(units[0], math.inf) < _QUICK_SECONDS
        if not (is_small and self._suits_a_resident(bench, chosen)) or bench.edits in self._undecided:
            return None
        words = self._words(bench, chosen, self._resident(bench).report)
        ran = self._ask(bench, words=[*(word for word in words if word != "--forceExit"), "--no-forceExit"])
        if bench.edits not in bench.programs.lasting and not (ran and ran.having(Outcome.FAILED)):
            self._undecided.add(bench.edits)
        return ran

    def end_the_used_process(self, bench: Bench) -> None:
        self._resident(bench).stop()


def _pattern(chosen: Chosen) -> str | None:
    names = (" (?:> )?".join(map(escaped, case.parts)) for case in chosen.cases)
    return f"^ ?(?:{'|'.join(names)})$" if chosen.cases else None


def _cases(bench: Bench, file: dict[str, Any]) -> Iterator[ToolCase]:
    path = bench.relative(file["name"])
    for test in file["assertionResults"]:
        parts = (*filter(None, test["ancestorTitles"]), test["title"])
        said = bench.scrubbed(head("\n".join(test.get("failureMessages") or ())))
        alias, line = re.sub(r"\s", " ", " ".join(parts)), (test.get("location") or {}).get("line", 0)
        yield ToolCase(path, parts, OUTCOMES.get(test["status"], Outcome.SKIPPED), said, path, alias, line)


def _not_compiled(bench: Bench, problem: Diagnostic) -> Iterator[Diagnostic]:
    for found in _TYPE_ERROR.finditer(problem.message):
        yield Diagnostic(found[0].strip(), (Position(bench.relative(found[1]), int(found[2]), int(found[3])),))
    if _NOT_PARSED.search(problem.message):
        yield problem
