"""The files that `init` writes. Nothing that exists is replaced."""

import json
import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import as_saved, decode_text, parse_toml, write_atomic
from verifygate.onboard.project import Survey

_USUAL_INSTALL = "python -m pip install -e . pytest"
_USES = "      - uses: ./.github/actions/verifygate\n"
_GITLAB_RULES = """\
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    - if: $CI_COMMIT_TAG
"""


class Workflow(StrEnum):
    GITHUB = "github"
    GITHUB_SHARDED = "github-sharded"
    GITLAB = "gitlab"
    PRE_COMMIT = "pre-commit"


def _template(name: str) -> str:
    """A wheel holds `ci/` beside this module; a checkout has it at its root."""
    here = Path(__file__).parent
    folder = here / "ci" if (here / "ci").is_dir() else here.parents[2] / "ci"
    return (folder / name).read_text(encoding="utf-8")


def _settings(gentle: bool) -> str:
    lines = ["# Survivors only warn. Delete this line to have them block.", 'advisory = ["mutation"]'] if gentle else []
    return "\n".join(lines or ["# The defaults fit this project."]) + "\n"


def has_settings(project: Survey) -> bool:
    return (project.root / "verifygate.toml").exists() or "verifygate" in project.table("tool")


def write_settings(project: Survey, gentle: bool) -> str:
    if has_settings(project):
        hint = ' For a gentle start, add: advisory = ["mutation"]' if gentle else ""
        return f"Kept the settings that are there.{hint}"
    shared, settings = project.root / "pyproject.toml", _settings(gentle)
    if shared.is_file():
        old = shared.read_bytes()
        new = old + as_saved(f"\n[tool.verifygate]\n{settings}", old)
        try:
            added = "verifygate" in parse_toml(decode_text(new, shared.name), shared.name)["tool"]
        except (VerifygateError, KeyError):  # an inline `tool` table, or another encoding
            added = False
        if added:
            write_atomic(shared, new)
            return "Added [tool.verifygate] to pyproject.toml."
    write_atomic(project.root / "verifygate.toml", settings)
    return "Wrote verifygate.toml."


def _for_gitlab(project: Survey, text: str, requirement: str) -> str:
    """A job without rules runs where `workflow` says, or else in the pipelines of branches and tags."""
    own = re.sub(r"(?m)^\s*#.*", "", project.text(".gitlab-ci.yml"))
    if not re.search(r"(?m)^\s+(script|extends|trigger):|^stages:", own):  # `.post` alone makes no pipeline
        text = re.sub(r"stage: \.post.*", "stage: test", text)
    has_requests = re.search(r"merge_request|CI_MERGE_REQUEST", own) and not re.search(r"(?m)^workflow:", own)
    if has_requests or not own.strip():
        text = text.replace("  variables:\n", f"{_GITLAB_RULES}  variables:\n")
    slug = re.sub("[^a-z0-9]", "-", project.branch.lower())[:63].strip("-")
    text = text.replace("verifygate-main", f"verifygate-{slug}")
    return text.replace('INSTALL: ""', f"INSTALL: {json.dumps(requirement.replace('$', '$$'))}")


def _for_enterprise_server(action: str) -> str:
    """It has only version 3 of the artifact actions. github.com fails any job that so much as names that one."""
    action = re.sub(r"upload-artifact@\S+", "upload-artifact@v3.2.2", action)
    action = re.sub(r"download-artifact@\S+", "download-artifact@v3.1.0", action)
    return re.sub(r" +(pattern|overwrite): .*\n", "", action)


def _files(project: Survey, workflow: Workflow, requirement: str, enterprise: bool) -> dict[str, str]:
    def fitted(name: str) -> str:
        text = _template(name).replace(_USUAL_INSTALL, project.install_command())
        return text.replace("3.12", project.python_version()).replace('["main"]', json.dumps([project.branch]))

    if workflow is Workflow.PRE_COMMIT:
        return {".pre-commit-config.yaml": _template("pre-commit/pre-commit-config.yaml").partition("\n")[2]}
    if workflow is Workflow.GITLAB:
        return {".gitlab/verifygate.yml": _for_gitlab(project, fitted("gitlab/verifygate.yml"), requirement)}
    text = fitted(f"github/verifygate{'-sharded' * (workflow is Workflow.GITHUB_SHARDED)}.yml")
    if requirement:
        given = f"{_USES}        with:\n"
        text = text.replace(given, _USES).replace(_USES, f"{given}          install: {json.dumps(requirement)}\n")
    action = _template("github/action.yml")
    return {
        ".github/workflows/verifygate.yml": text,
        ".github/actions/verifygate/action.yml": _for_enterprise_server(action) if enterprise else action,
    }


def write_workflow(project: Survey, workflow: Workflow, requirement: str, enterprise: bool = False) -> Iterator[str]:
    for name, text in _files(project, workflow, requirement, enterprise).items():
        path = project.root / name
        if not path.exists() and not path.is_symlink():
            write_atomic(path, text)
            yield f"Wrote {name}."
        elif workflow is Workflow.PRE_COMMIT and "verifygate" not in project.text(name):
            yield f"Kept {name}. Add this under its `repos:`\n{text.partition('repos:')[2]}"
        else:
            yield f"Kept {name}, which is there already."
    if workflow is Workflow.PRE_COMMIT:
        yield "Switch it on with: pre-commit install --hook-type pre-push"
        return
    if workflow is Workflow.GITLAB:
        yield "Add to .gitlab-ci.yml:  include: [{local: .gitlab/verifygate.yml}]"
    yield f"The job installs the project with: {project.install_command()}"
    if not requirement and not project.depends_on_verifygate():
        yield "The job will NOT find verifygate: yours came from this machine, and the project does not depend on it."
        yield "Add it to those dependencies, or delete these files and run `init` again with --install URL."
