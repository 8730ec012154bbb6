import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from support import require

from verifygate.onboard.init import Workflow, write_settings, write_workflow
from verifygate.onboard.project import Survey

PYPROJECT = b'[project]\r\nname = "shop"\r\nrequires-python = ">=3.13"\r\noptional-dependencies.test = ["pytest"]'


def project(repo, files):
    return Survey(repo.write(files).root, tuple(files))


def test_should_add_what_the_project_needs_and_then_nothing_when_run_twice(repo):
    repo.write({"pyproject.toml": PYPROJECT, "shop/api.py": ""})
    assert repo.run("init", "--gentle", "--workflow", cwd="shop").exit == 0
    written = (repo.root / "pyproject.toml").read_bytes()
    assert written.startswith(PYPROJECT + b"\r\n")
    wanted = {"advisory": ["mutation"]}
    assert tomllib.loads(written.decode())["tool"]["verifygate"] == wanted
    workflow = (repo.root / ".github/workflows/verifygate.yml").read_text()
    assert 'pip install -e ".[test]" pytest' in workflow
    assert 'python-version: "3.13"' in workflow
    repo.commit({".github/workflows/verifygate.yml": "mine", ".pre-commit-config.yaml": "repos: []"})
    again = repo.run("init", "--workflow", "github-sharded", "--workflow", "pre-commit")
    assert "Add this under its `repos:`" in again.stdout
    assert repo.git("status", "--porcelain") == ""


def test_should_write_a_file_of_its_own_when_pyproject_cannot_take_a_table(repo):
    assert write_settings(project(repo, {"pyproject.toml": "tool = {a = 1}"}), True) == "Wrote verifygate.toml."
    assert (repo.root / "pyproject.toml").read_text() == "tool = {a = 1}"


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({"uv.lock": "", "pyproject.toml": "dependency-groups.dev = []"}, "uv sync --locked --group dev"),
        ({"setup.py": "", "pyproject.toml": "dependency-groups.tests = []"}, "install -e . --group tests pytest"),
        ({"requirements/dev.txt": "", "requirements-$(x).txt": ""}, "install -r requirements/dev.txt pytest"),
    ],
)
def test_should_install_as_the_project_does_when_writing_a_workflow(repo, files, ending):
    assert project(repo, files).install_command().endswith(ending)


@pytest.mark.parametrize("workflow", [Workflow.GITHUB, Workflow.GITHUB_SHARDED])
def test_should_satisfy_actionlint_when_a_workflow_is_written(repo, workflow):
    list(write_workflow(project(repo, {"app.py": ""}), workflow, 'vendor/a "b": c.whl'))
    linted = subprocess.run([require("actionlint")], cwd=repo.root, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout
    jobs = yaml.safe_load((repo.root / ".github/workflows/verifygate.yml").read_text())["jobs"]
    assert {job["steps"][-1]["with"]["install"] for job in jobs.values()} == {'vendor/a "b": c.whl'}


def test_should_satisfy_their_own_checkers_when_the_other_pipeline_files_are_read():
    root = Path(__file__).parents[2]
    for schema, name in (("github-actions", "github/action.yml"), ("gitlab-ci", "gitlab/verifygate.yml")):
        subprocess.run([require("check-jsonschema"), "--builtin-schema", schema, root / "ci" / name], check=True)
    subprocess.run([require("pre-commit"), "validate-manifest", root / ".pre-commit-hooks.yaml"], check=True)
    steps = yaml.safe_load((root / "ci/github/action.yml").read_text())["runs"]["steps"]
    scripts = [step["run"] for step in steps if "run" in step]
    scripts += yaml.safe_load((root / "ci/gitlab/verifygate.yml").read_text())["verifygate"]["script"]
    for script in scripts:
        assert "${{" not in script  # an expression there would be run as code
        subprocess.run([require("shellcheck"), "-s", "bash", "-"], input=script.encode(), check=True)
