"""What runs in place of Linux's own means. It is run here on Linux, under the other system's name."""

import json
import signal
import subprocess
import sys

import pytest
from shop import START, WEAK

from verifygate.errors import VerifygateError
from verifygate.lab.process import Child, Limits

GROWS = "import time\nheld = b'x' * ({} << 20)\ntime.sleep({})"
CAPS = {
    "self": "from verifygate.probe import resident\nresident.cap_self(200 << 20)\nexec(grows)",
    "group": "import os, subprocess, sys\nfrom verifygate.probe import resident\n"
    "child = subprocess.Popen([sys.executable, '-c', grows], start_new_session=True)\n"
    "resident.cap_group(child.pid, 200 << 20)\nchild.wait() and os.kill(os.getpid(), 9)",
}


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize(("megabytes", "seconds", "status"), [(300, 30, -signal.SIGKILL), (10, 0.7, 0)])
def test_should_end_a_process_only_when_it_grows_past_its_cap(cap, megabytes, seconds, status):
    script = f"grows = {GROWS.format(megabytes, seconds)!r}\n{CAPS[cap]}"
    # Through a shell: on Linux, a child's peak starts at its parent's size.
    shell = subprocess.run(["sh", "-c", '"$0" -c "$1"; echo $?', sys.executable, script], capture_output=True)
    assert int(shell.stdout) == (status and 128 - status)


def check_as(platform, repo):
    script = "import sys, shutil, verifygate.cli.commands.check, verifygate.gate.check\n"
    script += f"sys.platform = {platform!r}\nverifygate.cli.main()"
    command = [sys.executable, "-c", script, "check", "base", "--json", "-"]
    return subprocess.run(command, cwd=repo.root, env=repo.env, capture_output=True, text=True)


def test_should_give_the_same_verdicts_when_it_takes_the_paths_for_macos(repo):
    expected = repo.change(START, WEAK).check("--no-cache").report["mutants"]
    assert json.loads(check_as("darwin", repo).stdout)["mutants"] == expected


def test_should_name_wsl_when_it_is_run_on_windows(repo):
    done = check_as("win32", repo.change(START, WEAK))
    assert (done.returncode, "in WSL" in done.stderr) == (2, True), done.stderr


def test_should_start_no_child_without_a_lab_either_when_it_is_run_on_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(VerifygateError, match="in WSL"):
        Child(["true"], tmp_path, {}, Limits(), subprocess.DEVNULL, subprocess.DEVNULL)
