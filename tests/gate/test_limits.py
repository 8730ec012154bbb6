"""Awkward projects and machines: each gets a true verdict, or the cause, the file and the remedy."""

import json
import signal
import subprocess
import sys

import pytest
from shop import MUTATION, START, WEAK, assert_only_the_boundary_survives, jobs
from support import require


@pytest.mark.parametrize(
    "code",
    [
        "def rate(zone):\n    if zone == 0:\n        return 0\n"
        + "".join(f"    elif zone == {n}:\n        return {n}\n" for n in range(1, 900)),
        "def rate(zone):\n    return zone" + " * 1" * 700 + "\n",
        "def rate(zone):\n    return zone\n" + "# a long licence\n" * 1_000_000,
    ],
    ids=["elif", "operators", "size"],
)
def test_should_name_the_file_and_be_inconclusive_when_it_is_past_a_limit(repo, code):
    test = "from shop.zones import rate\n\ndef test_should_be_free_at_home():\n    assert rate(0) == 0\n"
    run = repo.change(START, {"src/shop/zones.py": code, "tests/test_zones.py": test}).check()
    assert (run.exit, run.item("suite"), run.item("mutation")) == (3, "pass", "inconclusive"), run.output
    assert "src/shop/zones.py was not read" in run.stdout
    assert "`exclude`" in run.stdout


def test_should_judge_the_change_when_it_is_nested_just_within_the_limit(repo):
    arms = "".join(f"    elif zone == {n}:\n        return {n}\n" for n in range(1, 380))
    code = "def rate(zone):\n    if zone == 0:\n        return 0\n" + arms + "    else:\n        return zone"
    test = "from shop.zones import rate\n\ndef test_should_grow_abroad():\n    assert rate(500) == 501\n"
    head = {"src/shop/zones.py": f"{code} + 1\n", "tests/test_zones.py": test}
    run = repo.change({**START, "src/shop/zones.py": f"{code}\n"}, head).check()
    assert (run.statuses(), run.parent("abroad")) == ({"killed"}, {"failed"}), run.output


@pytest.mark.parametrize(
    ("settings", "said"),
    [("# note\n" * 700_000, "verifygate.toml is larger than 4 MiB"), ('memory-mb = "lots"\n', "`memory-mb` in")],
    ids=["size", "type"],
)
def test_should_refuse_in_the_users_own_words_when_the_settings_are_wrong(repo, settings, said):
    run = repo.change(START, {"verifygate.toml": settings}).check()
    assert (run.exit, said in run.stderr, "memory_mb" in run.stderr) == (2, True, False), run.stderr


def test_should_ask_for_a_newer_pytest_when_it_is_version_6(repo):
    uv = require("uv")
    repo.change(START, WEAK)
    subprocess.run([uv, "venv", "-q", "--no-project", "-p", sys.executable], cwd=repo.root, check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", ".venv", "pytest==6.2.5"], cwd=repo.root, check=True)
    run = repo.check("--python", ".venv")
    assert (run.exit, "pytest 6.2.5; verifygate needs pytest 7 or newer" in run.stderr) == (2, True), run.stderr


def test_should_blame_the_disk_and_no_test_when_the_temporary_folder_fills(repo):
    if subprocess.run([require("unshare"), "-rm", "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no mount namespace")
    test = "def test_should_export(tmp_path):\n    (tmp_path / 'export').write_bytes(bytes(60 << 20))\n"
    repo.change(START, {**WEAK, "tests/test_export.py": test})
    script = 'mount -t tmpfs -o size=30m none /mnt && TMPDIR=/mnt exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", script, "-", sys.executable, "-m", "verifygate", "check", "base"]
    done = subprocess.run(command, cwd=repo.root, env=repo.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "/mnt is full" in done.stderr
    assert "TMPDIR" in done.stderr


def test_should_leave_room_for_a_sockets_path_when_the_temporary_folder_is_long(repo, tmp_path):
    test = """
        import socket, tempfile

        def test_should_listen():
            with socket.socket(socket.AF_UNIX) as server:
                server.bind(tempfile.mkdtemp() + "/a-fairly-long-name-for-a-worker.sock")
    """
    (long := tmp_path / ("x" * 40)).mkdir()
    run = repo.change({**START, "tests/test_socket.py": test}, WEAK).check(
        "--only", "ledger", env={"TMPDIR": str(long)}
    )
    assert run.report["suite"]["failed"] == 0, run.output


def test_should_keep_only_the_end_when_a_test_prints_without_measure(repo, tmp_path):
    conftest = """
        import os

        def pytest_runtest_logreport(report):
            with open(os.environ["SCRATCH"] + "/sizes", "a") as sizes:
                print(len(report.capstdout), len(report.capstderr), file=sizes)
    """
    test = """
        import sys

        def test_should_log_every_order():
            for _ in range(20):
                print("é" * 500_000)
                print("x" * 1_000_000, file=sys.stderr)
            print("the last words", file=sys.stderr)
            assert False
    """
    run = repo.change({**START, "tests/conftest.py": conftest}, {"tests/test_loud.py": test}).check("--only", "ledger")
    assert 0 < max(map(int, (tmp_path / "sizes").read_text().split())) <= 1 << 20
    assert run.report["suite"]["failures"][0]["output"].endswith("the last words\n")


def test_should_not_pass_when_a_change_to_data_keeps_pytest_from_starting(repo):
    conftest = "import tomllib\n\nZONES = tomllib.loads(open('zones.toml').read())\n"
    repo.change({**START, "conftest.py": conftest, "zones.toml": "north = 1\n"}, {"zones.toml": "north =\n"})
    run = repo.check()
    assert (run.exit, run.item("suite"), "TOMLDecodeError" in run.stdout) == (3, "inconclusive", True), run.output


@pytest.mark.parametrize("isolation", ["fork", "spawn"])
def test_should_fail_the_suite_when_a_hook_fails_the_session_and_no_test_fails(repo, isolation):
    conftest = "def pytest_sessionfinish(session):\n    print('a connection leaked')\n    session.exitstatus = 3\n"
    run = repo.change(START, {**WEAK, "tests/conftest.py": conftest}).check(*MUTATION, "--isolation", isolation)
    assert (run.item("suite"), "a connection leaked" in run.report["suite"]["failures"][0]["output"]) == ("fail", True)
    assert_only_the_boundary_survives(run)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_should_fork_no_loaded_project_when_it_has_started_a_native_thread(repo, tmp_path):
    conftest = """
        import ctypes

        libc = ctypes.CDLL(None)
        libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    """
    repo.change({**START, "tests/conftest.py": conftest}, WEAK)
    run = repo.check(*MUTATION, env={"VERIFYGATE_TRACE": str(tmp_path / "trace")})
    assert_only_the_boundary_survives(run)
    assert {route for route, kind in jobs(tmp_path / "trace") if kind == "mutant"} == {"cold"}
    assert "a thread is running" in run.stdout


def test_should_credit_no_kill_when_only_the_memory_cap_fails_the_test(repo):
    test = """
        from shop.shipping import shipping

        def test_should_hold_a_large_table():
            import subprocess, sys

            shipping(1), shipping(99), shipping(100)
            subprocess.run([sys.executable, "-c", "bytearray(400 << 20)"], check=True)
    """
    repo.change({**START, "verifygate.toml": "memory-mb = 256\n"}, {**WEAK, "tests/test_shipping.py": test})
    assert repo.check(*MUTATION).statuses() == {"survived"}


def test_should_claim_no_mutant_and_say_where_the_time_went_when_the_suite_spends_the_budget(repo):
    run = repo.change(START, WEAK).check(*MUTATION, "--budget", "0")
    assert "mutants" not in run.stderr
    assert "the time went to: the suite" in run.stdout


SLOW_MUTANT = """
    import os, time
    from shop.shipping import shipping

    def test_should_be_free_when_the_order_is_large():
        if shipping(500) != 0:
            os.kill(int(open(os.environ["SCRATCH"] + "/gate").read()), 15)
            time.sleep(60)
"""


def test_should_report_what_was_known_when_it_is_stopped_among_the_mutants(repo, tmp_path):
    repo.change(START, {**WEAK, "tests/test_shipping.py": SLOW_MUTANT})
    command = [sys.executable, "-m", "verifygate", "check", "base", "--json", tmp_path / "report.json"]
    with subprocess.Popen(command, cwd=repo.root, env=repo.env) as gate:
        (tmp_path / "gate").write_text(str(gate.pid))
    report = json.loads((tmp_path / "report.json").read_text())
    assert (gate.returncode, report["verdict"], report["suite"]["passed"]) == (130, "inconclusive", 2)
    assert report["ledger"][0]["tests"] or report["ledger"][-1]["tests"]
    assert "not-run" in {mutant["status"] for mutant in report["mutants"]}


def test_should_print_no_traceback_when_ctrl_c_comes_during_its_own_imports(repo):
    script = (
        "import os, sys; sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'click'"
        " and os.kill(os.getpid(), 2)); from verifygate.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "check"],
        cwd=repo.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (130, "verifygate: interrupted\n")
