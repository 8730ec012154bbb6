"""What a CI job's environment says of the change."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from verifygate.errors import VerifygateError
from verifygate.files import read_text
from verifygate.publish.block import without_block

_MAX_EVENT_BYTES = 32 << 20


class Since(Enum):
    """The base of a run that no pull request or push gives one."""

    YESTERDAY = auto()
    LAST_TAG = auto()


@dataclass(frozen=True)
class Job:
    """The base is the first that is set of `commit`, `since` and the remote's `branch`.

    A job that is `for_a_request` judges a pull or merge request. `head` is that request's last commit, where the job's
    own checkout would lack it.
    """

    branch: str = ""
    commit: str = ""
    since: Since | None = None
    text: str = ""
    pull_request: int | None = None
    for_a_request: bool = False
    head: str = ""
    text_is_cut: bool = False


def on_github(env: Mapping[str, str]) -> bool:
    return env.get("GITHUB_ACTIONS") == "true"


def _commit(name: object) -> str:
    """A new branch is said to come from a commit of zeros."""
    return name if isinstance(name, str) and name.strip("0") else ""


def _text(title: str | None, body: str | None) -> str:
    """Our own block is left out: its ledger table is no claim of the author's."""
    return without_block(f"{title or ''}\n\n{body or ''}".replace("\r\n", "\n")).strip()


def _event(env: Mapping[str, str]) -> dict[str, Any]:
    path = Path(env.get("GITHUB_EVENT_PATH", ""))
    try:
        event = json.loads(read_text(path, _MAX_EVENT_BYTES)) if path.is_file() else {}
    except (ValueError, RecursionError) as error:
        raise VerifygateError(f"{path} is not JSON: {error}.", "GITHUB_EVENT_PATH must name the event.") from error
    return event if isinstance(event, dict) else {}


def _github(env: Mapping[str, str]) -> Job:
    event = _event(env)
    default = (event.get("repository") or {}).get("default_branch", "")
    if pull := event.get("pull_request"):
        branch = env.get("GITHUB_BASE_REF") or (pull.get("base") or {}).get("ref", "")
        number = pull.get("number") or event.get("number")
        has_the_base = env.get("GITHUB_EVENT_NAME") == "pull_request_target"
        head = _commit((pull.get("head") or {}).get("sha")) if has_the_base else ""
        text = _text(pull.get("title"), pull.get("body"))
        return Job(branch, text=text, pull_request=number, for_a_request=True, head=head)
    if group := event.get("merge_group"):
        return Job(commit=_commit(group.get("base_sha")))
    if env.get("GITHUB_REF", "").startswith("refs/tags/"):
        return Job(since=Since.LAST_TAG)
    if env.get("GITHUB_REF") != f"refs/heads/{default}":
        return Job(env.get("GITHUB_BASE_REF") or default)
    return Job(commit=_commit(event.get("before")), since=Since.YESTERDAY)


def _gitlab(env: Mapping[str, str]) -> Job:
    if branch := env.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"):
        # The first is set only where HEAD is a merged result. Unlike the branch, both are also right in a fork.
        commit = env.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") or env.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
        text = _text(env.get("CI_MERGE_REQUEST_TITLE"), env.get("CI_MERGE_REQUEST_DESCRIPTION"))
        is_cut = env.get("CI_MERGE_REQUEST_DESCRIPTION_IS_TRUNCATED") == "true"
        return Job(branch, _commit(commit), text=text, for_a_request=True, text_is_cut=is_cut)
    if env.get("CI_COMMIT_TAG"):
        return Job(since=Since.LAST_TAG)
    if env.get("CI_COMMIT_BRANCH") != env.get("CI_DEFAULT_BRANCH"):
        return Job(env.get("CI_DEFAULT_BRANCH", ""))
    return Job(commit=_commit(env.get("CI_COMMIT_BEFORE_SHA")), since=Since.YESTERDAY)


def read_job(env: Mapping[str, str]) -> Job:
    """Outside CI, nothing is set."""
    return _github(env) if on_github(env) else _gitlab(env) if env.get("GITLAB_CI") == "true" else Job()
