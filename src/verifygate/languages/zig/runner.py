"""`zig test` and `zig build test`. Zig has no structured output, so this reads the lines of its test runner."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from verifygate.lab.process import Finished, Limits
from verifygate.languages.base import Request
from verifygate.languages.projects import Project, Projects, within
from verifygate.languages.syntax.bench import Bench, Overlay
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import (
    Chosen,
    Diagnostic,
    Hit,
    Position,
    ToolCase,
    ToolRun,
    head,
    tail,
    together,
)
from verifygate.languages.zig.grammar import REACHED
from verifygate.languages.zig.leaks import check_leaks
from verifygate.languages.zig.targets import check_targets, declared_targets
from verifygate.model.evidence import Evidence, Outcome, combine

_STARTS = re.compile(r"^\d+/\d+ (.+?\.(?:test\..*?|decltest\.\w+|test_\d+))\.\.\.(?!\.)", re.MULTILINE)
_NAME = re.compile(r"(.+?)\.(?:(?:decl)?test\.(.*)|(test_\d+))", re.DOTALL)
_MARK = re.compile(rf"<{REACHED} (\d+)>")
_AT_COMPTIME = re.compile(rf'"{REACHED}"\), @as\(u32, (\d+)\)')
_ERROR = re.compile(r"^\S+\.zig:\d+:\d+: error: .*(?:\n(?!\S+\.zig:\d+:\d+: error: |error: ).*)*", re.MULTILINE)
_PLACE = re.compile(r"(\S+\.zig):(\d+):(\d+)")
_TEST_BINARY = re.compile(r"^(?:info\(verbose\): )?(?:cd .* && )?(\S*/o/\w+/[^\s/]+) .*--listen=-", re.MULTILINE)
_FOREIGN = re.compile(r"unable to (?:execute binaries|spawn foreign binary)")
_MOST_SECONDS = 600
_HAS_TESTS = re.compile(r"(?m)^\s*test\b")


class ZigRunner(Tool):
    compiles = True
    decides = ("leaks",)
    kept = (".zig-cache", "zig-cache")
    manifests = ("build.zig", "build.zig.zon")

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self._zig = self.program("zig", "Install Zig (for example `pip install ziglang`), and put `zig` on PATH.")
        self.asks_version = (self._zig, "version")
        self._built = project.runner == "zig build test"
        self._sources = sorted(path for path in layout.paths if path.endswith(".zig") and within(path, self.folder))
        self._roots = [] if self._built else self._find_roots()
        self.selects = not self._built
        self._last: Bench | None = None  # its caches are warm
        self.remedy = f"See that `{project.runner}` works by hand."
        if self._roots:
            self.command = " && ".join(f"zig test {root}" for root in self._roots)

    def _find_roots(self) -> list[str]:
        """The files with tests that can see a changed file, and that `zig test` can build where they stand."""
        imports = {
            path: {
                posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                for name in re.findall(r'@import\("([^"]+\.zig)"\)', self.layout.read(path))
            }
            for path in self._sources
        }
        changed = {file.path for file in self.request.change.files}
        roots = []
        for root in self._sources:
            seen, pending = {root}, [root]
            while pending:
                found = imports.get(pending.pop(), set()) - seen
                seen |= found
                pending += found
            inside = all(within(path, posixpath.dirname(root)) for path in seen)
            if inside and seen & changed and any(_HAS_TESTS.search(self.layout.read(path)) for path in seen):
                roots.append(root)
        return roots

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        runs, self._last = [], bench
        if self._built:
            # The build prints no test that passed, so the programs that it ran are run again by themselves.
            build = bench.execute([self._zig, "build", "test", "--verbose"])
            programs = sorted(set(_TEST_BINARY.findall(build.stderr)))
            if build.timed_out or not programs or _ERROR.search(build.stderr):
                return _unbuilt(bench, build, hung=bool(programs))
            runs = [bench.execute([str(bench.cwd / program)]) for program in programs]
        else:
            only = [word for case in chosen.cases for word in ("--test-filter", case.parts[-1])]
            for root in self._roots:
                if (bench.snapshot.root / root).exists():
                    runs.append(done := bench.execute([self._zig, "test", root, *only]))
                    if done.status and not _STARTS.search(done.stderr):
                        return _unbuilt(bench, done, hung=False)
        cases = [case for done in runs for case in self._cases(bench, done)]
        failed = any(case.outcome is Outcome.FAILED for case in cases)
        stopped = [done for done in ([build] if self._built else runs) if done.status and not done.timed_out]
        where = (Position(self.folder or "."),)
        crashes = () if failed else tuple(Diagnostic(bench.scrubbed(tail(done.stderr)), where) for done in stopped)
        distinct = tuple({(case.id, case.outcome): case for case in cases}.values())
        log = "\n".join(done.stderr for done in runs)
        return ToolRun(distinct, (), crashes, timed_out=any(done.timed_out for done in runs), log=log)

    def _cases(self, bench: Bench, done: Finished) -> Iterator[ToolCase]:
        for name, said in _by_test(_MARK.sub("", done.stderr)):
            verdict = re.search(r"(OK|SKIP)$|FAIL \(", said, re.MULTILINE)
            if not verdict and (done.timed_out or "terminated with signal XCPU" in said):
                continue
            # A leak or a logged error fails the run, though the test's own line says OK.
            spoilt = not verdict or not verdict[1] or re.search(r"\[\w+\] \(err\):", said)
            skipped = verdict and verdict[1] == "SKIP"
            outcome = Outcome.FAILED if spoilt else Outcome.SKIPPED if skipped else Outcome.PASSED
            path, parts = self._home(bench, name)
            output = re.sub(r"0x[0-9a-f]+ in |thread \d+ |addr: \w+, ", "", bench.scrubbed(head(said, 1500)))
            yield ToolCase(path, parts, outcome, output, alias=f"{path}::{' > '.join(parts)}")

    def _home(self, bench: Bench, name: str) -> tuple[str, tuple[str, ...]]:
        """A test is named after its file's path from the module's root, and then its containers."""
        found = _NAME.fullmatch(name)
        scopes, title = (found[1].split("."), found[2] or found[3] or "") if found else ([], name)
        for depth in range(len(scopes), 0, -1):
            stem = "/".join(scopes[:depth])
            paths = [path for path in self._sources if f"/{path}".endswith(f"/{stem}.zig")]
            if paths:
                path = max(paths, key=lambda path: title.encode() in bench.read(path))
                return path, (*scopes[depth:], title)
        return self.folder or ".", (name,)

    def hits(self, bench: Bench, result: ToolRun) -> Iterator[Hit]:
        yield from (Hit(int(site), "", "") for site in set(_AT_COMPTIME.findall(result.log)))
        for name, said in _by_test(result.log):
            path, parts = self._home(bench, name)
            yield from (Hit(int(site), "", f"{path}::{' > '.join(parts)}") for site in set(_MARK.findall(said)))

    def own_evidence(self, tests: ProjectTests, ran: Mapping[str, tuple[str, ...]]) -> Evidence:
        def bench_with(overlay: Overlay) -> Bench:
            assert self._last
            self._last.lay(overlay)
            self._last.limits = Limits(self.request.settings.memory_mb << 1, wall_seconds=_MOST_SECONDS)
            self._last.check = lambda: None
            return self._last

        leaks = check_leaks(tests, ran, lambda overlay: self.run(bench_with(overlay), Chosen()).log)
        targets, parent = declared_targets(self.layout, self.folder), self.parent_overlay()
        return combine(leaks, check_targets(targets, parent, lambda laid, one: self._cross(bench_with(laid), one)))

    def _cross(self, bench: Bench, target: str) -> ToolRun:
        """It is no fault that this machine cannot run what it has built."""
        roots = (root for root in self._find_roots() if (bench.snapshot.root / root).exists())
        commands = [["test", "-fno-emit-bin", "-target", target, bench.from_project(root)] for root in roots]
        if "standardTargetOptions" in self.layout.read(posixpath.join(self.folder, "build.zig")):
            commands = [["build", "install", *["test"] * self._built, f"-Dtarget={target}"]]
        runs = (_unbuilt(bench, bench.execute([self._zig, *command]), hung=False) for command in commands)
        return together([replace(ran, fault="") if _FOREIGN.search(ran.log) else ran for ran in runs])


def _by_test(output: str) -> Iterator[tuple[str, str]]:
    pieces = _STARTS.split(output)
    return zip(pieces[1::2], pieces[2::2], strict=True)


def _unbuilt(bench: Bench, done: Finished, *, hung: bool) -> ToolRun:
    broken = []
    for error in _ERROR.findall(done.stderr):
        places = [Position(bench.relative(path), int(line), int(col)) for path, line, col in _PLACE.findall(error)]
        broken.append(
            Diagnostic(bench.scrubbed(head(error, 1000)), tuple(p for p in places if not p.path.startswith("..")))
        )
    answered = broken or hung or done.status == 0
    fault = "" if answered else bench.scrubbed(tail(done.stderr, 1000)) or "the build did not end"
    return ToolRun(broken=tuple(broken), fault=fault, timed_out=done.timed_out, log=done.stderr)


make_runner = ZigRunner
