"""`cargo test`, offline, read from cargo's and libtest's JSON."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from verifygate.files import state_folder
from verifygate.languages.base import Request
from verifygate.languages.projects import Project, Projects
from verifygate.languages.rust import configured
from verifygate.languages.rust.targets import crate_of, options_for
from verifygate.languages.syntax.bench import Bench
from verifygate.languages.syntax.programs import Build
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import (
    Chosen,
    Diagnostic,
    Position,
    ToolCase,
    ToolRun,
    head,
    json_lines,
    tail,
    together,
)
from verifygate.model.evidence import Outcome
from verifygate.model.ids import digest

_OUTCOMES = {"ok": Outcome.PASSED, "failed": Outcome.FAILED, "FAILED": Outcome.FAILED, "ignored": Outcome.SKIPPED}
# libtest's JSON and its shuffle are unstable options. The switch that allows them is set for the test binaries
# alone, so that it cannot change what compiles.
_WRAPPER = r"""printf '\n{"began":"%s"}\n' "${1##*/}"; RUSTC_BOOTSTRAP=1 runner "$@"; s=$?
printf '\n{"ended":%s}\n' $s; exit $s"""
_DOCTEST = re.compile(r"^test (\S+) - (.*?) ?\(line \d+\).* \.\.\. (ok|FAILED|ignored)", re.MULTILINE)
_DOC = "doctest"


class CargoRunner(Tool):
    compiles = True
    shuffles = True
    manifests = ("Cargo.toml", "Cargo.lock")
    remedy = "Run `cargo fetch`, and see that `cargo test --offline` works."

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self._cargo = self.program("cargo", "Install Rust (for example `apt install cargo`), and put cargo on PATH.")
        self._has_doctests: bool | None = None  # only rustdoc knows: they may be in an included file, or a macro
        self._was_green = False
        # Code that runs inside the compiler would build the mutant of the moment into its output.
        manifests = (layout.read(path) for path in layout.paths if posixpath.basename(path) == "Cargo.toml")
        self.switches = not any(re.search(r"proc.macro|build.dependencies", text) for text in manifests)
        self._own_runner: tuple[str, list[str]] | None = None
        self._roots: dict[str, str] = {}  # the first file of each test binary
        self._cargo_test = [self._cargo, "test", "--offline", "--workspace", "--no-fail-fast"]
        self.asks_version = (self._cargo, "--version", "--verbose")
        self.command = "cargo test --offline --workspace"

    def prepare(self, bench: Bench) -> None:
        """Dependencies stay built from one check to the next. The project's own crates never do."""
        target = bench.home / "target"
        if self.request.options.cache:
            kept = state_folder(self.request.change.root) / "cargo" / digest(self.folder)
            kept.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(kept / "verifygate.lock", thread_local=False)
            try:
                bench.cleanup.enter_context(lock.acquire(timeout=0))
                target = kept
            except filelock.Timeout:
                pass  # another check is using it
        bench.env |= {"CARGO_TARGET_DIR": str(target), "CARGO_TERM_COLOR": "never", "RUST_BACKTRACE": "0"}
        bench.env.pop("RUST_TEST_NOCAPTURE", None)
        # Cargo goes by dates, and the last check left a mutant's build behind.
        for path in self.layout.paths:
            if path.endswith(".rs") and (bench.snapshot.root / path).is_file():
                os.utime(bench.snapshot.root / path)

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        cargo, options, (wrapping, env) = self._cargo_test, _options(chosen), self._wrapping(bench)
        targets = [*cargo, "--tests"]
        if files := chosen.all_units:
            manifest = bench.snapshot.root / crate_of(files[0], self.layout.paths) / "Cargo.toml"
            targets = [word for word in cargo if word != "--workspace"]
            targets += [f"--manifest-path={manifest}", *options_for(files, self.layout.paths)]
        done = bench.execute([*targets, "--message-format=json", *wrapping, "--", *options], None, **env)

        events = list(json_lines(done.stdout))
        errors = [e["message"] for e in events if e.get("reason") == "compiler-message"]
        broken = tuple(_problem(bench, error) for error in errors if error["level"] == "error" and error["spans"])
        artifacts = [event for event in events if event.get("reason") == "compiler-artifact"]
        built = (one for one in artifacts if one.get("executable"))
        self._roots |= {Path(one["executable"]).name: bench.relative(one["target"]["src_path"]) for one in built}
        cases, crashes = self._outcomes(bench, events, done.stderr)
        if not any(event.get("reason") == "build-finished" and event["success"] for event in events):
            fault = "" if broken else bench.scrubbed(tail(done.stderr)) or "the build did not end"
            return ToolRun(broken=broken, fault=fault, timed_out=done.timed_out)
        self._keep(bench, chosen, artifacts, not done.timed_out)
        if self._has_doctests is None:
            self._was_green = done.status == 0
        has_answer = done.timed_out or (done.status and self._was_green)
        if self._has_doctests is not False and not has_answer and not chosen.cases and chosen.seed is None:
            done = bench.execute([*cargo, "--doc"])
            cases += (doctests := list(_doctests(bench, done.stdout)))
            self._has_doctests = bool(self._has_doctests or doctests)
        return ToolRun(tuple(cases), (), tuple(crashes), timed_out=done.timed_out)

    def rerun(self, bench: Bench, chosen: Chosen) -> ToolRun | None:
        build, runs = bench.programs.builds.get(_built(bench, chosen), Build()), []
        if not build.whole:
            return None
        build.put_outputs_back()
        for program in build.programs.values():
            done = bench.rerun(program, _options(chosen))
            events = [{"began": program.file.name}, *json_lines(done.stdout), {"ended": done.status}]
            cases, crashes = self._outcomes(bench, events, done.stderr)
            runs.append(ToolRun(tuple(cases), (), tuple(crashes), timed_out=done.timed_out))
            if done.timed_out:
                break
        return together(runs)

    def _keep(self, bench: Bench, chosen: Chosen, artifacts: list[dict[str, Any]], is_whole: bool) -> None:
        """The next build overwrites the crate's other programs, which tests may run, and its dynamic libraries."""
        own = [one for one in artifacts if not bench.relative(one["target"]["src_path"]).startswith("..")]
        others = [Path(one["executable"]) for one in own if one.get("executable") and not one["profile"]["test"]]
        is_static = not any("dylib" in kind for one in own for kind in one["target"]["crate_types"])
        bench.programs.collect(_built(bench, chosen), is_whole and is_static and not self._runner(bench)[1], others)

    def _runner(self, bench: Bench) -> tuple[str, list[str]]:
        """The project's own, if it has one, after the variable that overrides it. Asked until the tests build."""
        if self._own_runner is None and not configured.may_name_a_runner(bench.cwd, bench.env):
            self._own_runner = "", []
        if self._own_runner is None:
            said = bench.execute([*self._cargo_test, "--tests", "--verbose", "--", "--list"]).stderr
            self._own_runner = configured.runner_in(said, bench.env["CARGO_TARGET_DIR"], self.version())
        return self._own_runner or ("", [])

    def _wrapping(self, bench: Bench) -> tuple[list[str], dict[str, str]]:
        """The options and variables that put our wrapper around each test binary, and around the project's runner."""
        variable, runner = self._runner(bench)
        if runner:
            return [], configured.around(_wrapper([*runner, *bench.around]), variable, bench.home, bench.env)
        words = ["sh", "-c", _wrapper(bench.programs.wrapper(bench.around)), "sh"]
        return ["--config", f'target."cfg(all())".runner={json.dumps(words)}'] * bool(self._own_runner), {}

    def _outcomes(
        self, bench: Bench, events: list[dict[str, Any]], stderr: str
    ) -> tuple[list[ToolCase], list[Diagnostic]]:
        cases, crashes = [], []
        root, failed = self.folder, False
        for event in events:
            if "began" in event:
                root, failed = self._roots.get(event["began"], self.folder), False
            elif event.get("type") == "test" and event.get("event") in _OUTCOMES:
                output = bench.scrubbed(head(re.sub(r"' \(\d+\) panicked", "' panicked", event.get("stdout", ""))))
                path, names = _home(bench, root, event["name"].split("::"))
                cases.append(ToolCase(path, names, _OUTCOMES[event["event"]], output, alias=event["name"]))
                failed |= event["event"] == "failed"
            elif event.get("ended") and not failed:
                crashes.append(Diagnostic(bench.scrubbed(tail(stderr, 600)), (Position(root),)))
        return cases, crashes


def _built(bench: Bench, chosen: Chosen) -> str:
    return digest(bench.edits, *chosen.all_units) if chosen.all_units else bench.edits


def _options(chosen: Chosen) -> list[str]:
    options = ["-Z", "unstable-options", "--format", "json"]
    if chosen.seed is not None:
        options += ["--shuffle-seed", str(chosen.seed)]
    if chosen.seed is not None or chosen.cases:
        options.append("--test-threads=1")
    return options + (["--exact", *(case.alias for case in chosen.cases)] if chosen.cases else [])


def _wrapper(runner: list[str]) -> str:
    return _WRAPPER.replace(" runner ", f" {shlex.join(runner)} ")


def _home(bench: Bench, root: str, names: list[str]) -> tuple[str, tuple[str, ...]]:
    """The file of a test's deepest module that has one, and the test's name inside it."""
    for depth in range(len(names) - 1, 0, -1):
        stem = posixpath.join(posixpath.dirname(root), *names[:depth])
        for path in (f"{stem}.rs", f"{stem}/mod.rs"):
            if (bench.snapshot.root / path).is_file():
                return path, tuple(names[depth:])
    return root, tuple(names)


def _doctests(bench: Bench, output: str) -> Iterator[ToolCase]:
    """rustdoc has no structured output. The line is left out of the name, since probes move it."""
    for path, item, outcome in _DOCTEST.findall(output):
        said = bench.scrubbed(tail(output)) if outcome == "FAILED" else ""
        yield ToolCase(bench.relative(path), (_DOC, item or "crate"), _OUTCOMES[outcome], said, alias="main")


def _problem(bench: Bench, error: dict[str, Any]) -> Diagnostic:
    places = []
    for span in sorted(error["spans"], key=lambda span: not span["is_primary"]):
        while span:  # an error inside a macro belongs to whoever called it
            places.append(Position(bench.relative(span["file_name"]), span["line_start"], span["column_start"]))
            span = (span.get("expansion") or {}).get("span")
    return Diagnostic(bench.scrubbed(head(error["rendered"])), tuple(p for p in places if not p.path.startswith("..")))


make_runner = CargoRunner
