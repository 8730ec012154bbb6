import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from support import require

from verifygate.onboard.init import Workflow, write_settings, write_workflow
from verifygate.onboard.project import Survey, requirement_for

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
        ({"pyproject.toml": "project.optional-dependencies = {dev = [], Test = [], gpu = []}"}, '".[test,dev]" pytest'),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntests = x\n[other]\ndev = y"}, '".[tests]" pytest'),
        ({"setup.py": "setup(extras_require={'testing': ['x']})"}, '".[testing]" pytest'),
        ({"poetry.lock": "", "pyproject.toml": "tool.poetry.extras.test = []"}, "--all-groups --extras test"),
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


@pytest.mark.parametrize(
    ("own", "stage", "has_rules"),
    [
        ("", "test", True),
        ("stages: [build]\nmake:\n  script: make\n# not on a merge_request\n", ".post", False),
        ("make:\n  script: make\n  only: [merge_requests]\n", ".post", True),
        ("workflow:\n  rules: [{if: $CI_MERGE_REQUEST_ID}]\nmake:\n  script: make\n", ".post", False),
    ],
)
def test_should_join_the_projects_pipelines_and_start_no_other_when_writing_for_gitlab(repo, own, stage, has_rules):
    list(write_workflow(project(repo, {".gitlab-ci.yml": own}), Workflow.GITLAB, ""))

    job = yaml.safe_load((written := repo.root / ".gitlab/verifygate.yml").read_text())["verifygate"]

    assert (job["stage"], "rules" in job) == (stage, has_rules)
    subprocess.run([require("check-jsonschema"), "--builtin-schema", "gitlab-ci", written], check=True)


def test_should_use_the_artifact_actions_that_it_has_when_writing_for_enterprise_server(repo):
    repo.commit().run("init", "--workflow", "--enterprise-server")

    steps = yaml.safe_load((repo.root / ".github/actions/verifygate/action.yml").read_text())["runs"]["steps"]

    assert {step["uses"]: set(step["with"]) for step in steps if "artifact" in step.get("uses", "")} == {
        "actions/download-artifact@v3.1.0": {"path"},
        "actions/upload-artifact@v3.2.2": {"name", "path", "include-hidden-files"},
    }


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({}, "verifygate[stacks]==1.2"),
        ({"url": "https://example.com/v.whl"}, "verifygate[stacks] @ https://example.com/v.whl"),
        (
            {"url": "https://example.com/v", "vcs_info": {"vcs": "git", "commit_id": "ab"}},
            "git+https://example.com/v@ab",
        ),
    ],
)
def test_should_install_the_same_verifygate_when_a_job_can_reach_its_source(origin, expected):
    assert requirement_for(origin, "1.2", ["stacks"]).endswith(expected)


@pytest.mark.parametrize(("needs", "warns"), [("pytest", True), ("verifygate", False)])
def test_should_warn_only_when_the_job_will_have_no_verifygate(repo, needs, warns):
    requirement = requirement_for({"url": "https://me:secret@example.com/v.whl"}, "1.2", [])
    said = write_workflow(project(repo, {"requirements-dev.txt": needs}), Workflow.GITHUB, requirement)
    assert ("will NOT find" in " ".join(said)) == warns
