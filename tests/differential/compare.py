"""The gate's verdict on each mutant of a generated project, beside that of plain pytest on the edited file."""

import ast
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from differential.projects import generate
from support import Repo

OPTIONS = ("--only", "mutation", "--no-cache")
PYTEST = (sys.executable, "-B", "-m", "pytest", "-xq", "--tb=line", "--assert=plain", "-p", "no:cacheprovider")
# What plain pytest may do for each status. `error` and `not-run` agree with nothing.
AGREES = {
    "killed": ("fails", "hangs"),
    "timeout": ("fails", "hangs"),
    "survived": ("passes",),
    "no-coverage": ("passes",),
}


@dataclass(frozen=True)
class Plain:
    outcome: str
    output: str
    values: str


@dataclass(frozen=True)
class Verdict:
    seed: int
    mutant: Mapping[str, Any]
    plain: str

    @property
    def agrees(self) -> bool:
        return self.plain in AGREES.get(self.mutant["status"], ())

    def __str__(self) -> str:
        mutant = self.mutant
        edit = "  ->  ".join(" ".join(mutant[key].split()) for key in ("original", "mutated"))
        said = f"{mutant['status']} ({mutant['note'] or mutant['killed_by']})"
        return f"seed {self.seed}: {mutant['path']}:{mutant['line']}  {edit}: {said}, but plain pytest {self.plain}"


def plain_pytest(files: Mapping[str, str], env: Mapping[str, str], seconds: float = 120) -> Plain:
    """Each run has a new tree and a new temporary folder, since the tests leave files in both."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "shop")
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        with subprocess.Popen(
            PYTEST,
            cwd=root,
            env={**env, "TMPDIR": folder},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=seconds)[0]
            except subprocess.TimeoutExpired:
                return Plain("hangs", "", "")
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)  # the group, because it may be a test's child that hangs
        values = root / "values.txt"
        return Plain("fails" if process.returncode else "passes", output, values.read_text() if values.exists() else "")


def gate_mutants(repo: Repo, program: str | None) -> list[dict[str, Any]]:
    report = repo.root.parent / "report.json"
    if program:
        command = [program, "check", "base", "--json", str(report), *OPTIONS]
        done = subprocess.run(command, cwd=repo.root, env=repo.env, capture_output=True, text=True, timeout=600)
        output = done.stdout + done.stderr
    else:
        output = repo.check(*OPTIONS).output
    mutants = json.loads(report.read_text())["mutants"] if report.exists() else []
    assert mutants, f"The gate made no mutant:\n{output}"
    return mutants


def edited(files: Mapping[str, str], mutant: Mapping[str, Any]) -> dict[str, str]:
    lines = files[mutant["path"]].split("\n")
    span = slice(mutant["line"] - 1, mutant["end_line"])
    assert "\n".join(lines[span]) == mutant["original"], f"The mutant does not quote its lines: {mutant}"
    lines[span] = [mutant["mutated"]]
    return {**files, mutant["path"]: "\n".join(lines)}


def compare(seed: int, repo: Repo, program: str | None = None) -> list[Verdict]:
    """Commit the seed's project in the empty `repo`, and judge each of its mutants both ways."""
    project = generate(seed)
    recorded = plain_pytest(project.recording(), repo.env)
    assert recorded.outcome == "passes", f"The generated project does not run:\n{recorded.output}"
    change = project.asserting([ast.literal_eval(line) for line in recorded.values.splitlines()])
    files = {**project.base, **change}
    started = time.monotonic()
    unmutated = plain_pytest(files, repo.env)
    assert unmutated.outcome == "passes", f"The generated project is not green:\n{unmutated.output}"
    limit = 5 + 10 * (time.monotonic() - started)
    # As bytes, so that they are written as they are and the line numbers hold.
    repo.change(*({name: text.encode() for name, text in part.items()} for part in (project.base, change)))
    return [
        Verdict(seed, mutant, plain_pytest(edited(files, mutant), repo.env, limit).outcome)
        for mutant in gate_mutants(repo, program)
    ]
