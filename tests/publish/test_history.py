import json

import pytest

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.publish.history import fetch_history, job_base
from verifygate.publish.job import Job, Since, read_job


def shallow_clone(repo):
    repo.git("clone", "-q", "--depth=1", "--no-tags", repo.root.as_uri(), "../clone")
    return Git(repo.root.parent / "clone")


def test_should_fetch_all_of_the_change_when_it_is_longer_than_one_step(repo):
    repo.change({"a": "1"}, {"a": "2"}, "Fix the fee")
    for _ in range(55):
        repo.git("commit", "-qm", "More", "--allow-empty")
    git = shallow_clone(repo)
    assert fetch_history(git, "base") == "origin/base"
    repo.git("tag", "v1", "base")
    assert git.commit(fetch_history(git, "v1")) == git.commit("origin/base")
    assert git.text("log", "--format=%s", "origin/base..HEAD").endswith("Fix the fee")
    with pytest.raises(VerifygateError, match="Cannot fetch origin/gone"):
        fetch_history(git, "origin/gone")


def test_should_reach_back_to_the_last_tag_or_day_when_no_pull_request_names_a_base(repo):
    repo.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    repo.commit().git("tag", "v1")
    old = repo.commit().git("rev-parse", "HEAD")
    del repo.env["GIT_COMMITTER_DATE"]
    repo.commit().git("tag", "v2")
    git = shallow_clone(repo)
    with pytest.raises(VerifygateError, match="Pass --fetch"):
        job_base(git, Job(since=Since.LAST_TAG), fetch=False)
    assert [job_base(git, Job(since=since), fetch=True) for since in Since] == [old, "v1"]


@pytest.mark.parametrize(
    ("ref", "event", "job"),
    [
        ("refs/heads/queue", {"merge_group": {"base_sha": "abc"}}, Job(commit="abc")),
        ("refs/heads/trunk", {"before": "abc"}, Job(commit="abc", since=Since.YESTERDAY)),
        ("refs/heads/trunk", {"before": "000"}, Job(since=Since.YESTERDAY)),
        ("refs/heads/topic", {"before": "abc"}, Job("trunk")),
        ("refs/tags/v2", {}, Job(since=Since.LAST_TAG)),
    ],
)
def test_should_follow_the_event_when_github_runs_another_stage(tmp_path, ref, event, job):
    (tmp_path / "event").write_text(json.dumps({**event, "repository": {"default_branch": "trunk"}}))
    assert read_job({"GITHUB_ACTIONS": "true", "GITHUB_REF": ref, "GITHUB_EVENT_PATH": str(tmp_path / "event")}) == job
