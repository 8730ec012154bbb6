"""From nothing: the manual's walk, and the generated jobs, with real installers."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from actions_runner import Runner
from github_api import serving
from samples import START, fee_change
from support import Repo, slow

ROOT = Path(__file__).parents[2]
UV = str(Path(sys.executable).with_name("uv"))
PROJECT = """
    [project]
    name = "fees"
    version = "1"
    requires-python = ">=3.9"
    optional-dependencies.test = ["pytest"]

    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"

    [tool.hatch.build.targets.wheel]
    only-include = ["fees.py"]
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([UV, "build", "-q", "--wheel", "-o", folder, ROOT], check=True)
    return str(next(folder.glob("*.whl")))


@pytest.fixture
def git_url(tmp_path):
    copy = Repo(tmp_path / "source")
    for name in ("src", "ci"):
        shutil.copytree(ROOT / name, copy.root / name)
    copy.commit({name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "hatch_build.py", "README.md")})
    return f"git+{copy.root.as_uri()}"


def bare(repo, python=sys.executable):
    """A machine with Python and git, and nothing of ours."""
    subprocess.run([UV, "venv", "-q", "--seed", "-p", python, repo.root.parent / "python"], check=True)
    env = {name: value for name, value in repo.env.items() if name != "VIRTUAL_ENV"}
    folders = [repo.root.parent / "python/bin", Path(shutil.which("git")).parent, os.defpath]
    return {**env, "PATH": os.pathsep.join(map(str, folders))}


def steady(text):
    return re.sub(r"\d+\.\d s|seed \d+", "", text)


@pytest.mark.parametrize("source", ["wheel", pytest.param("git_url", marks=slow)])
def test_should_print_what_the_manual_shows_when_its_walk_is_followed(repo, request, source):
    page = (ROOT / "docs/getting-started.md").read_text().partition("## On your own project")[0]
    blocks = re.findall(r"(?ms)^```(sh|text)\n(.*?)^```", page)
    script = "\necho '#####'\n".join(text for kind, text in blocks if kind == "sh")
    env = {**bare(repo), "SOURCE": request.getfixturevalue(source)}

    done = subprocess.run(["bash", "-c", script], cwd=repo.root.parent, env=env, capture_output=True, text=True)

    outputs, shown = iter(done.stdout.split("#####\n")), []
    for kind, text in blocks:
        printed = next(outputs) if kind == "sh" else printed  # noqa: F821
        shown += [(steady(printed), steady(text))] * (kind == "text")
    assert len(shown) > 3
    for printed, text in shown:
        assert printed == text, done.stderr


def project_with_a_change(repo, workflow, wheel, lock=()):
    repo.write({**START, "fees.py": "", "pyproject.toml": PROJECT})
    if lock:
        subprocess.run([UV, *lock], cwd=repo.root, env=repo.env, check=True)
    repo.commit().run("init", "--workflow", workflow, "--install", wheel)
    repo.change({}, fee_change(5, 500)).git("update-ref", "refs/pull/7/merge", "HEAD")
    return Runner(repo.root.parent, repo.root, {})


def survivors(runner):
    report = json.loads((runner.work / ".verifygate/reports/report.json").read_text())
    return {mutant["line"] for mutant in report["mutants"] if mutant["status"] == "survived"}


LOCKS = {"pip": (), "uv": ("lock", "-q"), "poetry": ("tool", "run", "-q", "poetry", "lock")}


@slow
@pytest.mark.parametrize("installer", LOCKS)
def test_should_find_the_survivor_when_githubs_job_runs_in_a_fresh_clone(repo, wheel, installer):
    runner = project_with_a_change(repo, "github", wheel, LOCKS[installer])
    with serving() as hub:
        runner.env = {**bare(repo), **hub.environment(repo.root.parent)}
        assert (runner.job("verifygate", installs=True), survivors(runner)) == (1, {2}), runner.log


@slow
@pytest.mark.parametrize(("installer", "python"), [*((name, None) for name in LOCKS), ("pip", "3.9")])
def test_should_find_the_survivor_when_gitlabs_job_runs_in_a_fresh_clone(repo, wheel, installer, python):
    python = python and next(Path.home().glob(f".pyenv/versions/{python}.*/bin/python"), "")
    if python == "":
        pytest.skip("pyenv has no Python that old")
    runner = project_with_a_change(repo, "gitlab", wheel, LOCKS[installer])
    job = yaml.safe_load((repo.root / ".gitlab/verifygate.yml").read_text())["verifygate"]
    runner.env = {
        **bare(repo, python or sys.executable),
        **job["variables"],
        "GITLAB_CI": "true",
        "CI_DEFAULT_BRANCH": "base",
    }
    runner.check_out("change")

    status = runner.shell("\n".join([*job["before_script"], *job["script"]]), {"CI_COMMIT_BRANCH": "change"})

    assert status == 1 and survivors(runner) == {2}, runner.log
