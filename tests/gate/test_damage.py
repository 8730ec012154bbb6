import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from shop import MUTATION, START, WEAK, assert_only_the_boundary_survives

SLOW = """
    import os, subprocess, time

    def test_should_take_a_while():
        daemon = subprocess.Popen(["sleep", "60"], start_new_session=True)
        with open(os.environ["SCRATCH"] + "/pids", "a") as pids:
            print(os.getpid(), daemon.pid, file=pids)
        time.sleep(60)
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def state(repo):
    files = {p: p.read_bytes() for p in repo.root.rglob("*") if p.is_file() and ".verifygate" not in p.parts}
    return files, repo.git("for-each-ref")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_should_leave_nothing_behind_when_it_is_stopped(repo, tmp_path, ending):
    repo.change(START, {**WEAK, "tests/test_slow.py": SLOW})
    (tmp_path / "tmp").mkdir()
    repo.env["TMPDIR"] = str(tmp_path / "tmp")
    before, pids = state(repo), tmp_path / "pids"
    command = [sys.executable, "-m", "verifygate", "check", "base", *MUTATION, "--json", tmp_path / "report.json"]
    gate = subprocess.Popen(
        command, cwd=repo.root, env=repo.env, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    assert eventually(lambda: pids.exists() and pids.read_text().endswith("\n"))
    gate.send_signal(ending)
    gate.wait(60)
    assert eventually(lambda: not any(map(is_running, pids.read_text().split())))
    assert state(repo) == before
    if ending == signal.SIGKILL:
        repo.check(base="HEAD")
    else:
        assert (gate.returncode, json.loads((tmp_path / "report.json").read_text())["verdict"]) == (130, "inconclusive")
    assert list((tmp_path / "tmp").glob("verifygate-*/*/master")) == []


def test_should_spare_the_checkout_and_other_mutants_when_a_mutant_deletes_files_or_eats_memory(repo):
    clean = """
        def clean(folder):
            for path in folder.iterdir():
                if path.suffix == ".tmp":
                    path.unlink()

        def boxes(count):
            packed = []
            while count:
                packed.append(bytearray(20_000_000))
                count -= 1
            return len(packed)
    """
    tests = """
        import subprocess
        from pathlib import Path
        from shop.clean import boxes, clean

        def test_should_remove_only_temporary_files():
            data = Path(__file__).parent / "link"
            (data / "a.tmp").touch()
            clean(data)
            subprocess.run(["git", "tag", "-f", "made-by-a-test"], check=True)
            assert [path.name for path in data.iterdir()] == ["rates.txt"]

        def test_should_count_boxes():
            assert boxes(2) == 2
    """
    base = {**START, "verifygate.toml": "memory-mb = 300\n", "tests/data/rates.txt": "5\n"}
    repo.change(base, {"src/shop/clean.py": clean, "tests/test_clean.py": tests})
    os.symlink(repo.root / "tests/data", repo.root / "tests/link")
    before = state(repo)
    hook = {"GIT_DIR": str(repo.root / ".git"), "GIT_INDEX_FILE": str(repo.root / ".git/index")}
    run = repo.check(*MUTATION, env=hook)
    assert state(repo) == before
    assert run.statuses(".tmp") == {"killed"}
    assert run.statuses("count -= 1") <= {"killed", "timeout"}


def test_should_agree_and_keep_a_sound_cache_when_two_runs_overlap(repo):
    repo.change(START, WEAK)
    command = [sys.executable, "-m", "verifygate", "check", "base", *MUTATION]
    other = subprocess.Popen(command, cwd=repo.root, env=repo.env)
    assert_only_the_boundary_survives(repo.check(*MUTATION))
    assert other.wait(200) == 1
    for entry in (repo.root / ".verifygate/cache").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b"survived", b"killed"))
    assert_only_the_boundary_survives(repo.check(*MUTATION))


def test_should_exit_2_when_the_disk_takes_no_more(repo):
    import resource

    repo.change({**START, "big.bin": b"x" * 300_000}, WEAK)

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    command = [sys.executable, "-m", "verifygate", "check", "base", *MUTATION]
    done = subprocess.run(command, cwd=repo.root, env=repo.env, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, "free space" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_should_write_its_reports_when_nobody_reads_its_output(repo, tmp_path):
    repo.change(START, {"README.md": "A shop.\n"})
    command = [sys.executable, "-m", "verifygate", "check", "base", "--json", tmp_path / "report.json"]
    gate = subprocess.Popen(command, cwd=repo.root, env=repo.env, stdout=subprocess.PIPE)
    gate.stdout.close()
    assert (gate.wait(200), json.loads((tmp_path / "report.json").read_text())["verdict"]) == (0, "pass")
