"""The cache, budgets, shards, clusters and audits must give the verdicts of a plain local run."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from shop import MUTATION, START, WEAK, WEAK_TESTS, assert_only_the_boundary_survives, jobs, survivors, verdicts
from support import Repo


def test_should_run_again_only_what_a_change_can_affect(repo, tmp_path):
    fee = {"src/shop/fee.py": "def fee():\n    return 3\n", "tests/rate.txt": "0"}
    reads = (
        "from shop.fee import fee\n\ndef test_fee():\n    assert (fee() or 9) > int(open('tests/rate.txt').read())\n"
    )
    repo.change(START, {**WEAK, **fee, "tests/test_fee.py": reads})
    trace = tmp_path / "trace"

    def check():
        trace.unlink(missing_ok=True)
        return repo.check(*MUTATION, env={"VERIFYGATE_TRACE": str(trace)}), [kind for _, kind in jobs(trace)]

    first, _ = check()
    again, kinds = check()
    assert (verdicts(again), kinds) == (verdicts(first), [])

    boundary = "\n    def test_should_be_free_at_the_threshold():\n        assert shipping(100) == 0\n"
    repo.write({"tests/test_shipping.py": WEAK_TESTS + boundary})
    added, kinds = check()
    assert survivors(added) == ["return 4", "return None"]
    assert kinds.count("mutant") == 4  # two survivors, each killed and the kill repeated

    repo.write({"tests/test_shipping.py": WEAK_TESTS + boundary.replace("100", "300")})
    assert survivors(check()[0]) == survivors(first)

    repo.write({"tests/rate.txt": "2"})
    assert check()[1].count("mutant") > len(first.report["mutants"])


def test_should_be_inconclusive_when_the_budget_ends_before_the_mutants(repo):
    run = repo.change(START, WEAK).check(*MUTATION, "--budget", "0")
    assert (run.exit, run.statuses(), run.item("ledger")) == (3, {"not-run"}, "inconclusive")
    assert "the budget ran out" in run.stdout


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    slow = WEAK_TESTS.replace("assert", "__import__('time').sleep(0.2); assert")
    repo = Repo(tmp_path_factory.mktemp("scale") / "shop").change(START, {**WEAK, "tests/test_shipping.py": slow})
    return repo, repo.check(*MUTATION, "--no-cache")


def test_should_give_the_local_report_when_shards_are_merged(local, tmp_path):
    repo, whole = local
    names = [tmp_path / f"{index}.json" for index in (1, 2)]
    for index, name in enumerate(names, 1):
        repo.run("check", "base", *MUTATION, "--no-cache", "--shard", f"{index}/2", "--json", name)
    merged = repo.run("merge", *names, "--json", "-")
    report = json.loads(merged.stdout)
    keys = ("verdict", "ledger", "mutants", "checklist", "suite", "findings")
    assert (merged.exit, {key: report[key] for key in keys}) == (1, {key: whole.report[key] for key in keys})
    lone = repo.run("merge", names[0], tmp_path / "absent.json")
    assert (lone.exit, "INCONCLUSIVE" in lone.stdout) == (3, True)


def test_should_mutate_whole_files_when_auditing(local):
    run = local[0].run("audit", "shop", "--json", "-", cwd="src")
    run.report = json.loads(run.stdout)
    assert_only_the_boundary_survives(run)


def test_should_give_the_local_verdicts_when_a_cluster_loses_a_worker(local, tmp_path):
    distributed = pytest.importorskip("distributed")
    repo, whole = local
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        address = cluster.scheduler_address
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        worker += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        traces = [tmp_path / f"trace{number}" for number in (0, 1)]
        environments = [{**repo.env, "VERIFYGATE_TRACE": str(trace)} for trace in traces]
        workers = [subprocess.Popen(worker, env=env, cwd=tmp_path, stderr=subprocess.DEVNULL) for env in environments]
        try:
            cluster.wait_for_workers(2, timeout=120)
            command = [sys.executable, "-m", "verifygate", "check", "base", *MUTATION, "--no-cache"]
            command += ["--scheduler", address, "--json", tmp_path / "report.json"]
            gate = subprocess.Popen(command, cwd=repo.root, env=repo.env)
            while not jobs(traces[0]) and gate.poll() is None:
                time.sleep(0.02)
            os.kill(workers[0].pid, signal.SIGKILL)
            assert gate.wait(200) == 1
        finally:
            for process in workers:
                process.kill()
                process.wait()
    assert json.loads((tmp_path / "report.json").read_text())["mutants"] == whole.report["mutants"]
    assert all(map(jobs, traces))
