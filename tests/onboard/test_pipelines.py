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
    env = {**job["variables"], **job["rules"][1]["variables"], "GITLAB_CI": "true", "CI_MERGE_REQUEST_TITLE": "Fix it"}
    env |= {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "base"}
    env |= {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": repo.git("rev-parse", "base")}
    assert runner.shell("\n".join(job["script"]), env) == 1, runner.log
    assert (report(runner)["fix"], report(runner)["base"]) == (True, repo.git("rev-parse", "base"))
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
