import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from actions_runner import Runner
from github_api import serving
from samples import START, fee_change
from support import require

from verifygate.languages.python.runner.environments import environments, python_on_path

WEAK, STRONG = fee_change(5, 500), fee_change(99, 100)


@pytest.fixture
def hub():
    with serving() as server:
        yield server


def begin(repo, workflow):
    """`init` on the base branch, and a bare remote that has it."""
    repo.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    repo.commit(START).run("init", "--workflow", workflow)
    repo.git("init", "-q", "--bare", "../remote.git")
    repo.git("remote", "add", "origin", str(repo.root.parent / "remote.git"))
    repo.commit().git("push", "-q", "origin", "base")
    repo.git("branch", "change")
    return Runner(repo.root.parent, repo.root.parent / "remote.git", repo.env)


def push_change(repo, files):
    """The base moves on meanwhile, and the remote offers their merge commit, as GitHub does."""
    repo.git("checkout", "-q", "change")
    repo.commit(files, "Add a fee").git("checkout", "-q", "base")
    repo.commit({"untested.py": f"def other():\n    return {len(repo.git('log', '--oneline'))}\n"})
    repo.git("checkout", "-q", "--detach")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "change")
    repo.git("push", "-qf", "origin", "base", "change", "HEAD:refs/pull/7/merge")


def report(runner):
    return json.loads((runner.work / ".verifygate/reports/report.json").read_text())


def test_should_fail_and_then_pass_when_a_change_goes_from_init_through_github(repo, hub):
    runner = begin(repo, "github")
    runner.env = {**repo.env, **hub.environment(repo.root.parent)}
    push_change(repo, WEAK)
    assert runner.job("verifygate") == 1, runner.log
    assert "\n::error file=fees.py,line=2,endLine=2,title=Surviving mutant::" in runner.log
    assert {mutant["path"] for mutant in report(runner)["mutants"]} == {"fees.py"}
    failing = hub.comments[0]["body"]
    assert failing.partition("\n")[2].strip() == (repo.root.parent / "summary.md").read_text().strip()
    assert {file.name for file in runner.artifacts["verifygate"].iterdir()} >= {"report.html", "report.sarif"}

    push_change(repo, STRONG)
    assert runner.job("verifygate") == 0, runner.log
    assert "::error" not in runner.log
    assert [comment["body"] == failing for comment in hub.comments] == [False]
    assert len(runner.restored) == 1

    hub.environment(repo.root.parent, title="Fix the fee")
    runner.job("verifygate", token="read")
    assert report(runner)["fix"]
    assert "The token may be read-only" in runner.log


def test_should_give_the_verdict_at_the_merge_when_github_runs_shards(repo, hub):
    runner = begin(repo, "github-sharded")
    runner.env = {**repo.env, **hub.environment(repo.root.parent)}
    push_change(repo, STRONG)
    for shard, merged in (("1", 3), ("2", 0)):
        assert runner.job("shard", **{"matrix.shard": shard, "strategy.job-total": "2"}) == 0, runner.log
        assert runner.job("verifygate", token="read" if merged == 0 else "write") == merged, runner.log
    assert hub.calls.count("POST") == 1
    assert "total &gt;= 100" in (runner.work / ".verifygate/reports/report.html").read_text()


def test_should_block_and_write_junit_when_gitlab_runs_a_merge_request(repo):
    runner = begin(repo, "gitlab")
    push_change(repo, WEAK)
    runner.check_out("refs/pull/7/merge")
    job = yaml.safe_load((runner.work / ".gitlab/verifygate.yml").read_text())["verifygate"]
    env = {**job["variables"], "GITLAB_CI": "true", "CI_MERGE_REQUEST_TITLE": "Fix it", "CI_DEFAULT_BRANCH": "base"}
    env |= {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "base", "CI_PIPELINE_SOURCE": "merge_request_event"}
    env |= {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": repo.git("rev-parse", "base")}
    assert runner.shell("\n".join(job["script"]), env) == 1, runner.log
    assert (report(runner)["fix"], report(runner)["base"]) == (True, repo.git("rev-parse", "base"))
    assert (report(runner)["stage"], job["cache"]["fallback_keys"]) == ("pr", ["verifygate-base"])
    assert "Surviving mutant" in (runner.work / job["artifacts"]["reports"]["junit"]).read_text()


def test_should_stop_a_push_when_the_pre_commit_hook_finds_a_survivor(repo):
    begin(repo, "pre-commit")
    repo.env["PRE_COMMIT_HOME"] = str(repo.root.parent / "pre-commit")
    repo.git("remote", "set-head", "origin", "base")
    install = [require("pre-commit"), "install", "--hook-type", "pre-push"]
    subprocess.run(install, cwd=repo.root, env=repo.env, check=True)
    repo.git("checkout", "-q", "change")
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        repo.commit(WEAK).git("push", "origin", "change")
    assert "fees.py:2" in stopped.value.stdout
    repo.commit(STRONG).git("push", "origin", "change")


def test_should_name_the_remedy_when_the_job_has_no_verifygate(repo, hub):
    runner = begin(repo, "github")
    runner.env = {**repo.env, **hub.environment(repo.root.parent), "PATH": os.path.dirname(shutil.which("git"))}
    push_change(repo, {})
    assert runner.job("verifygate", token="") == 2
    assert "verifygate is not installed" in runner.log


def test_should_leave_the_projects_variables_alone_and_share_the_bases_map_when_github_runs_both_jobs(repo, hub):
    runner = begin(repo, "github")
    own = dict.fromkeys(("STAGE", "BASE", "ARGS", "SHARD", "MERGE"), "ours")
    text = f"import os\n\ndef test_should_keep_them():\n    assert {own!r}.items() <= os.environ.items()\n"
    before = repo.git("rev-parse", "HEAD")
    repo.commit({"test_own.py": text}).git("push", "-q", "origin", "base")
    (event := repo.root.parent / "push.json").write_text(
        json.dumps({"before": before, "repository": {"default_branch": "base"}})
    )
    push = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/base", "GITHUB_EVENT_PATH": str(event)}
    runner.env = {**repo.env, **own, **hub.environment(repo.root.parent), **push, "GITHUB_BASE_REF": ""}
    triggers = yaml.safe_load((repo.root / ".github/workflows/verifygate.yml").read_text())[True]

    assert (triggers["push"]["branches"], runner.job("verifygate", token="")) == (["base"], 0), runner.log

    runner.env = {**repo.env, **own, **hub.environment(repo.root.parent)}
    push_change(repo, STRONG)
    assert runner.job("verifygate", token="") == 0, runner.log
    assert [[folder.name for folder in folders] for folders in runner.restored] == [["cache", "map"]]


def test_should_trust_the_checkout_when_a_container_job_does_not_own_it(repo, hub):
    runner = begin(repo, "github")
    push_change(repo, STRONG)
    check_out = runner.check_out

    def as_another_user(ref):
        runner.env.pop("GIT_TEST_ASSUME_DIFFERENT_OWNER")
        check_out(ref)
        runner.shell("git fetch -q --unshallow origin base refs/pull/7/merge", {})
        runner.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"

    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_GLOBAL": str(repo.root.parent / "config")}
    runner.env, runner.check_out = {**repo.env, **hub.environment(repo.root.parent), **foreign}, as_another_user

    assert runner.job("verifygate", token="") == 0, runner.log
    assert str(runner.work) in (repo.root.parent / "config").read_text()


@pytest.mark.parametrize(
    ("name", "checked_out", "status", "said"),
    [
        ("pull_request_target", "base", 2, "lacks the pull request's commit"),
        ("pull_request_target", "change", 1, "Untested"),
        ("pull_request", "base", 2, "no request to judge"),
    ],
)
def test_should_give_no_pass_when_the_job_has_not_checked_out_the_request(repo, name, checked_out, status, said):
    repo.change(START, WEAK)
    pull = {"number": 7, "base": {"ref": "base"}, "head": {"sha": repo.git("rev-parse", "HEAD")}}
    (event := repo.root.parent / "event.json").write_text(json.dumps({"pull_request": pull}))
    repo.git("checkout", "-q", checked_out)

    run = repo.check(env={"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(event)})

    assert (run.exit, said in run.output) == (status, True), run.output


def test_should_leave_the_claims_open_when_gitlab_cut_the_text_unless_it_is_given_whole(repo):
    repo.change(START, STRONG)
    env = {"GITLAB_CI": "true", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "base"}
    env["CI_MERGE_REQUEST_DESCRIPTION_IS_TRUNCATED"] = "true"
    (whole := repo.root.parent / "text.md").write_text("Add a fee")

    cut, given = repo.check(env=env), repo.check("--pr-text", whole, env=env)

    assert (cut.exit, cut.item("claims"), given.exit) == (3, "inconclusive", 0)


@pytest.mark.parametrize(("name", "expected"), [("py_env-python3", "own"), ("venv", "venv")])
def test_should_pass_over_the_active_environment_only_when_pre_commit_made_it(tmp_path, name, expected):
    for folder in (name, "own"):
        (tmp_path / folder / "bin").mkdir(parents=True)
        (tmp_path / folder / "bin/python").symlink_to(sys.executable)
    env = {"PRE_COMMIT": "1", "VIRTUAL_ENV": str(tmp_path / name), "PATH": f"{tmp_path}/{name}/bin:{tmp_path}/own/bin"}

    offered = [place.name for place, _ in environments(tmp_path / "shop", "", env)]

    assert (python_on_path(env), name in offered) == (f"{tmp_path}/{expected}/bin/python", name == expected)
