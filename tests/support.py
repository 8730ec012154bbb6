"""Small real repositories, and the real command run in them."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

# Importing every plugin of the development environment would cost each small run a second.
ENVIRONMENT = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "dev",
    "GIT_AUTHOR_EMAIL": "dev@example.com",
    "GIT_COMMITTER_NAME": "dev",
    "GIT_COMMITTER_EMAIL": "dev@example.com",
    "VIRTUAL_ENV": sys.prefix,
    "NO_COLOR": "1",
    "COLUMNS": "160",
}

# For a test that installs from an index, or that repeats with another runner what a quicker test shows.
slow = pytest.mark.skipif(not os.environ.get("VERIFYGATE_SLOW_TESTS"), reason="set VERIFYGATE_SLOW_TESTS=1")


def require(program):
    """The program's path. Without it the test is skipped, or fails where CI asks for every tool."""
    found = shutil.which(program)
    if not found:
        stop = pytest.fail if os.environ.get("VERIFYGATE_REQUIRE_TOOLS") else pytest.skip
        stop(f"{program} is not installed")
    return found


@dataclass
class Run:
    exit: int
    stdout: str
    stderr: str
    report: dict

    @property
    def output(self):
        return self.stdout + self.stderr

    def statuses(self, text=""):
        return {m["status"] for m in self.report["mutants"] if text in m["original"]}

    def rows(self, kind, text=""):
        return {r["status"] for r in self.report["ledger"] if r["kind"] == kind and text in r["label"]}

    def parent(self, name):
        return {r["parent"] for r in self.report["red_green"] if name in r["test"]}

    def item(self, name):
        return next(i["status"] for i in self.report["checklist"] if i["id"] == name)

    def found(self, rule):
        return [f for f in self.report["findings"] if f["rule"] == rule]


class Repo:
    """A git repository on the branch `base`."""

    def __init__(self, root: Path):
        self.root = root
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GIT", "PYTEST_", "CI_"))}
        self.env = {**inherited, **ENVIRONMENT, "SCRATCH": str(root.parent)}
        root.mkdir(parents=True)
        self.git("init", "-qb", "base")
        self.write({".gitignore": "__pycache__/\n.venv/\n"})

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, env=self.env, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                text = isinstance(content, str)
                path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if text else content)
        return self

    def commit(self, files=None, message="Change the shop"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self

    def change(self, base, head, message="Change the shop"):
        """Commit `base` on the base branch and `head` on the branch `change`."""
        self.commit(base, "Start")
        self.git("checkout", "-qb", "change")
        return self.commit(head, message)

    def run(self, *args, cwd="", env=None, stdin=""):
        command = [sys.executable, "-P", "-m", "verifygate", *map(str, args)]
        environment = {**self.env, **(env or {})}
        done = subprocess.run(
            command, cwd=self.root / cwd, env=environment, input=stdin, capture_output=True, text=True, timeout=300
        )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert "internal error" not in done.stderr, Path(done.stderr.split()[-1]).read_text()
        return Run(done.returncode, done.stdout, done.stderr, {})

    def check(self, *args, base="base", **how):
        """Run `verifygate check` and read its JSON report."""
        report = self.root.parent / "report.json"
        report.unlink(missing_ok=True)
        run = self.run("check", base, "--json", report, *args, **how)
        run.report = json.loads(report.read_text()) if report.exists() else {}
        return run


def lend(repo, folder, program, *packages):
    """Give a project some of the packages that are installed beside `program`."""
    modules = next(p for p in Path(require(program)).resolve().parents if p.name == "node_modules")
    for package in packages:
        link = repo.root / folder / "node_modules" / package
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(modules / package)
