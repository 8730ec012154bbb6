"""Just enough of a GitHub runner to run the shipped workflows' own scripts against a local remote."""

import fnmatch
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml


def expand(value, context):
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"\$\{\{\s*(\S+)\s*\}\}", lambda found: context.get(found[1], ""), text)


def wanted(condition, context, failed):
    terms = condition.split(" && ") if condition else []
    compared = (re.fullmatch(r"(\S+) ([=!])= '(.*)'", term) for term in terms if term != "always()")
    return ("always()" in terms or not failed) and all((context[c[1]] == c[3]) == (c[2] == "=") for c in compared)


class Runner:
    """Caches and artifacts outlive a job, as they do on GitHub. `log` is the last job's."""

    def __init__(self, folder, remote, env):
        self.folder, self.remote, self.env = folder, remote, env
        self.caches, self.artifacts, self.restored, self.runs = {}, {}, [], 0

    def check_out(self, ref):
        """As actions/checkout does by default: one commit deep, and no branch."""
        self.home = Path(tempfile.mkdtemp(dir=self.folder))
        self.work = self.home / "shop"
        self.work.mkdir()
        script = f"git init -q; git remote add origin {self.remote.as_uri()}; git fetch -q --depth=1 origin {ref}"
        self.log = ""
        assert self.shell(f"{script}; git checkout -q --detach FETCH_HEAD", {}) == 0, self.log

    def shell(self, script, env):
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=self.work, env={**self.env, **env}, capture_output=True, text=True, timeout=300
        )
        self.log += done.stdout + done.stderr
        return done.returncode

    def job(self, name, token="write", installs=False, **context):
        """Runs the job's last step, the action. Unless it `installs`, the project and verifygate are there already."""
        self.check_out(self.env["GITHUB_REF"])
        self.runs += 1
        *before, use = yaml.safe_load((self.work / ".github/workflows/verifygate.yml").read_text())["jobs"][name][
            "steps"
        ]
        for step in (step for step in before if installs and "run" in step):
            assert self.shell(step["run"], {}) == 0, self.log
        action = yaml.safe_load((self.work / use["uses"] / "action.yml").read_text())
        context |= {"github.token": token, "github.run_id": str(self.runs), "github.run_attempt": "1"}
        context |= {
            "runner.os": "Linux",
            "runner.temp": str(self.home),
            "steps.python.outputs.python-path": sys.executable,
        }
        given = {key: spec["default"] for key, spec in action["inputs"].items()} | use.get("with", {})
        context |= {f"inputs.{key}": expand(value, context) for key, value in given.items()}
        status = 0
        for step in action["runs"]["steps"]:
            if not wanted(step.get("if"), context, status):
                continue
            values = {key: expand(value, context) for key, value in step.get("env", step.get("with")).items()}
            if "uses" in step:
                self.use(step["uses"].partition("@")[0], values)
                continue
            (outputs := self.home / "outputs").write_text("")
            places = {"GITHUB_OUTPUT": outputs, "RUNNER_TEMP": self.home, "GITHUB_ACTION_PATH": self.work / use["uses"]}
            ended = self.shell(step["run"], values | places)
            status = status or (0 if step.get("continue-on-error") else ended)
            for key, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
                context[f"steps.{step['id']}.outputs.{key}"] = value
        return status

    def use(self, action, given):
        path = self.work / given.get("path", "")
        if action == "actions/cache/save":
            folders = {name: self.work / name for name in given["path"].splitlines()}
            if present := {name: folder for name, folder in folders.items() if folder.exists()}:
                self.caches[given["key"]] = present
        elif action == "actions/upload-artifact" and path.exists():
            self.artifacts[given["name"]] = path
        elif action == "actions/cache/restore":
            for key in [key for key in self.caches if key.startswith(given["restore-keys"])][-1:]:
                saved = self.caches[key]
                self.restored.append([shutil.copytree(saved[name], self.work / name) for name in saved])
        elif action == "actions/download-artifact":
            for name in fnmatch.filter(self.artifacts, given["pattern"]):
                shutil.copytree(self.artifacts[name], path / name)
