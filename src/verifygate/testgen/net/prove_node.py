"""Runs one JavaScript or TypeScript test file under the guard, with the runner that the project uses."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from verifygate.errors import VerifygateError
from verifygate.lab.process import Limits
from verifygate.lab.session import Lab
from verifygate.lab.snapshot import Snapshot
from verifygate.testgen.search.outcome import GuardedRun, Verified, read_log

_INSIDE = Path(__file__).with_name("inside")
_PROGRAMS = {"vitest": "vitest/vitest.mjs", "jest": "jest/bin/jest.js", "mocha": "mocha/bin/mocha.js"}
_WALL_SECONDS = 900


def _runner(root: Path, path: str, folders: Sequence[PurePosixPath]) -> str:
    text = (root / path).read_text(errors="replace")
    for name, module in (("node", "node:test"), ("vitest", "vitest"), ("jest", "@jest/globals")):
        if re.search(rf"""['"]{module}['"]""", text):
            return name
    manifests = (root / folder / "package.json" for folder in folders)
    declared = "".join(file.read_text(errors="replace") for file in manifests if file.is_file())
    return next((name for name in _PROGRAMS if f'"{name}"' in declared), "node")


def _lend_packages(root: Path, snapshot: Snapshot, folders: Sequence[PurePosixPath]) -> None:
    """Package by package, so that a runner's caches land in the snapshot and workspace links lead into it."""
    for folder in folders:
        installed = root / folder / "node_modules"
        for package in (*installed.glob("[!.@]*"), *installed.glob("@*/*")):
            real, link = package.resolve(), snapshot.root / package.relative_to(root)
            own = real.is_relative_to(root) and "node_modules" not in real.relative_to(root).parts
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(snapshot.root / real.relative_to(root) if own else real)


def _with_report(run: GuardedRun, report: Path) -> GuardedRun:
    """Vitest writes Jest's format."""
    if not report.exists():
        return replace(run, unbuilt=(run.output,))
    results, unbuilt = [], []
    for file in json.loads(report.read_bytes())["testResults"]:
        cases, message = file["assertionResults"], file.get("message", "")
        for case in cases:
            outcome = case["status"] if case["status"] in ("passed", "failed") else "skipped"
            results.append(Verified(case["fullName"], outcome, "\n".join(case.get("failureMessages") or ())[:2000]))
        if file["status"] == "failed" and not cases and not re.search("at least one test|No test suite", message):
            unbuilt.append(message[:2000])
        elif file["status"] == "failed" and cases and all(case["status"] != "failed" for case in cases):
            results.append(Verified(file["name"], "error", message[:2000]))
    return replace(run, finished=True, results=tuple(results), unbuilt=tuple(unbuilt))


def prove_node(lab: Lab, path: str, name: str, allow: Sequence[str]) -> GuardedRun:
    node, root = shutil.which("node"), lab.tree.root
    if not node:
        raise VerifygateError("node was not found, so the guard cannot be armed.", "Install Node.js 20 or newer.")
    folders = list(PurePosixPath(path).parents)
    runner, snapshot = _runner(root, path, folders), lab.snapshot()
    _lend_packages(root, snapshot, folders)
    home = next((folder for folder in folders if (root / folder / "package.json").is_file()), folders[-1])
    log, report, file = snapshot.home / "log", snapshot.home / "report", str(snapshot.root / path)
    pattern = re.sub(r"[][\\^$.*+?(){}|/]", r"\\\g<0>", name) + "$"
    if runner == "node":
        reporting = [f"--test-reporter={_INSIDE / 'reporter.cjs'}", f"--test-reporter-destination={report}"]
        command = ["--test", *reporting, *[f"--test-name-pattern=^{pattern}"] * bool(name), file]
    else:
        programs = (root / folder / "node_modules" / _PROGRAMS[runner] for folder in folders)
        program = next((each for each in programs if each.is_file()), None)
        if not program:
            raise VerifygateError(f"{path} is a {runner} test, and {runner} is not installed.", "Run `npm install`.")
        own = {
            "vitest": ["--pool=forks", "--coverage.enabled=false", "--reporter=json"],
            "jest": ["--runInBand", "--coverage=false", "--watchman=false", "--json", "--runTestsByPath"],
        }
        if runner == "mocha":
            options = [
                f"--reporter={_INSIDE / 'mocha.cjs'}",
                "--no-parallel",
                "--exit",
                *[f"--grep={pattern}"] * bool(name),
            ]
        else:
            options = [*own[runner], f"--outputFile={report}", *[f"--testNamePattern={pattern}"] * bool(name)]
        command = [str(program), *["run"] * (runner == "vitest"), file, *options]
    env = lab.environment_in(snapshot)
    # Jest and Vitest rewrite each file, so the line numbers that the guard sees are not the author's.
    job = {"root": str(snapshot.root), "log": str(log), "allow": list(allow), "lines": runner == "node"}
    env |= {"VERIFYGATE_GUARD": json.dumps(job), "VERIFYGATE_MOCHA_REPORT": str(report)}
    guard = json.dumps(os.fspath(_INSIDE / "guard.cjs"), ensure_ascii=False)
    env["NODE_OPTIONS"] = f"--require {guard} {env.get('NODE_OPTIONS', '')}"
    done = lab.run([node, *command], snapshot.root / home, env, Limits(wall_seconds=_WALL_SECONDS))
    run = read_log(log, done.stdout + done.stderr)
    if done.timed_out:
        return replace(run, output=f"The tests did not end within {_WALL_SECONDS} seconds.")
    if runner in ("vitest", "jest") or not report.exists():
        return _with_report(run, report)
    return replace(read_log(report, run.output), armed=run.armed, trips=run.trips)
