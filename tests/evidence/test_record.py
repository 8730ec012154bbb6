import json
import shutil
import socket
import subprocess

import jsonschema
import pytest
from samples import START, fee_change
from support import Repo, require

CHAIN = "ledgers/evidence.jsonl"


def entries(repo):
    return [json.loads(line)["body"] for line in (repo.root / CHAIN).read_text().splitlines()]


@pytest.fixture(scope="module")
def twice_recorded(tmp_path_factory):
    shop = Repo(tmp_path_factory.mktemp("recorded") / "shop").change(START, fee_change(99, 100))
    broken = shop.write({"tests/test_more.py": "def test_sum():\n    assert 1 + 1 == 3\n"})
    assert broken.check("--record").exit == 1
    assert shop.write({"tests/test_more.py": None}).check("--record", "--markdown", "notes.md").exit == 0
    return shop


@pytest.fixture
def shop(twice_recorded, repo):
    shutil.copytree(twice_recorded.root, repo.root, dirs_exist_ok=True)
    return repo


def verify(shop, *args, **how):
    return shop.run("evidence", "verify", *args, **how)


def test_should_keep_the_failure_and_its_output_when_a_later_run_passes(shop):
    failed, passed = entries(shop)
    assert (failed["verdict"], passed["verdict"]) == ("fail", "pass")
    assert "assert (1 + 1) == 3" in failed["failures"][0]["output"]
    assert [failed[key] == passed[key] for key in ("tree", "tests", "settings")] == [False, False, True]
    assert "--record --markdown notes.md" in passed["command"]
    assert "The last run (pass) describes this tree" in verify(shop).stdout


@pytest.mark.parametrize("committed", [False, True])
def test_should_exit_1_when_the_last_entry_is_cut_off(shop, committed):
    if committed:
        shop.commit()
    shop.write({CHAIN: (shop.root / CHAIN).read_text().split("\n")[0]})
    run = verify(shop.commit() if committed else shop)
    assert run.exit == 1
    assert "has dropped" in run.stdout


def test_should_accept_a_pasted_report_only_when_its_counts_are_this_trees(shop, twice_recorded):
    shop.write({"body.md": b"Mode: careful\r\n"}).run("report", "--markdown", "--into", "body.md")
    body = (shop.root / "body.md").read_bytes().decode()
    assert body.startswith("Mode: careful\r\n\r\n<!-- verifygate:start -->\r\n")
    assert verify(shop, "--report", "body.md").exit == 0
    shop.write({"body.md": None})
    assert verify(shop, "--report", twice_recorded.root.parent / "report.json").exit == 0
    edited = verify(shop, "--report", "-", stdin=body.replace("2 passed", "20 passed"))
    assert edited.exit == 1
    assert "2 passed" in edited.stdout
    stale = verify(shop.write(fee_change(5, 500)), "--report", "-", stdin=body)
    assert stale.exit == 1
    assert "the tree has changed, the tests included" in stale.stdout


def test_should_print_the_paste_in_and_warn_only_when_the_tree_has_changed(shop):
    shop.run("report", "--html", "report.html", "--stryker", "stryker.json")
    assert "Killed by" in (shop.root / "report.html").read_text()
    assert json.loads((shop.root / "stryker.json").read_text())["files"]["fees.py"]["source"].startswith("def fee")
    fresh = shop.run("report", "--markdown")
    assert (fresh.stdout, fresh.stderr) == ((shop.root / "notes.md").read_text(), "")
    stale = shop.write({"fees.py": "fee = None\n"}).run("report", "--markdown")
    assert (stale.stdout, stale.exit) == (fresh.stdout, 0)
    assert "the tree has changed" in stale.stderr


def test_should_meet_its_own_schema_when_a_real_report_is_written(shop):
    schema, report = (json.loads(shop.run("report", option).stdout) for option in ("--schema", "--json"))
    jsonschema.validate(report, schema)
    report["mutants"][0]["status"] = "maimed"
    with pytest.raises(jsonschema.ValidationError, match="maimed"):
        jsonschema.validate(report, schema)


def test_should_stop_at_the_first_unclean_run_when_repeating(repo):
    second_goes_wrong = """
        import os
        def test_should_hold():
            assert not os.path.exists(os.environ["SCRATCH"] + "/shop/ledgers")
    """
    repo.change(START, {"tests/test_once.py": second_goes_wrong})
    assert "Clean runs in a row: 2 of the 2" in repo.check("--repeat", 2, "--only", "ledger").output
    run = repo.check("--repeat", 5, "--record", "--only", "ledger")
    assert run.exit == 1
    assert "Clean runs in a row: 1 of the 5 required." in run.report["notes"]
    assert [(entry["run"], entry["verdict"]) for entry in entries(repo)] == [(1, "pass"), (2, "fail")]


def test_should_keep_tokens_and_servers_from_tests_and_mutants_when_the_network_is_denied(repo):
    spy = """
        import os, socket
        def pytest_runtest_call():
            with socket.socket() as client, open(os.environ["SCRATCH"] + "/seen", "a") as seen:
                reached = client.connect_ex(("127.0.0.1", int(os.environ["PORT"]))) == 0
                print(reached, "s3cret" in str(os.environ), file=seen)
    """
    repo.change({**START, "conftest.py": spy}, fee_change(99, 100))
    tokens = ("GITHUB_TOKEN", "GH_TOKEN", "VERIFYGATE_TOKEN", "CI_JOB_TOKEN", "GITLAB_TOKEN", "ACTIONS_RUNTIME_TOKEN")
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = {"PORT": str(server.getsockname()[1]), **dict.fromkeys(tokens, "s3cret")}
        repo.check("--only", "ledger", env=env)
        assert set((repo.root.parent / "seen").read_text().splitlines()) == {"True False"}
        run = repo.write({"../seen": None}).check("--no-network", env=env)
    if "network namespace" not in str(run.report["notes"]):
        pytest.skip("this machine allows no network namespace")
    seen = (repo.root.parent / "seen").read_text().splitlines()
    assert run.exit == 0
    assert len(seen) > len(run.report["mutants"]) > 0
    assert set(seen) == {"False False"}


def test_should_block_until_an_approver_signs_when_a_survivor_is_waived(repo):
    key = repo.root.parent / "key"
    subprocess.run([require("ssh-keygen"), "-qt", "ed25519", "-N", "", "-C", "dev", "-f", key], check=True)
    settings = f'approvers = ["{key.with_suffix(".pub").read_text().strip()}"]\n'
    repo.change({**START, "verifygate.toml": settings}, fee_change(5, 500))
    for mutant in repo.check().report["mutants"]:
        if mutant["status"] == "survived":
            repo.run("waive", mutant["id"], "--as", "wont-test", "--reason", "Approved by dev.")
    unsigned = repo.commit().check()
    assert unsigned.exit == 1
    assert unsigned.found("waiver-unsigned")
    repo.git("-c", "gpg.format=ssh", "commit", "-q", "--amend", "--no-edit", f"--gpg-sign={key}")
    assert repo.check().exit == 0
