import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from verifygate.change.diff import read_change
from verifygate.change.git import Git
from verifygate.spike.failures import read_green, read_red, why_unfair
from verifygate.spike.traces import spike_warnings

CONTROL = "--- a/guard\n+++ b/guard\n@@ -1 +1 @@\n-on\n+off\n"
# The race that the guard prevents is lost by luck on the 5th and 11th runs of the control.
CHECK = """
    test ! -e left-over || exit 0
    touch left-over
    if grep -q off guard; then echo >> "$SCRATCH/count"; fi
    case "$LUCK:$(wc -l < "$SCRATCH/count")" in yes:5|yes:11) exit 0;; esac
    grep -x on guard
"""
IDEA = (
    "def admit(ticket):\n    seen = load_seen_tickets()\n    seen.add(ticket.number)\n    return save_tickets(seen)\n"
)


@pytest.fixture
def there(repo):
    repo.env["XDG_STATE_HOME"] = str(repo.root.parent / "state")
    repo.commit({"guard": "absent\n", "../off.patch": CONTROL, "../count": ""})
    path = Path(repo.run("spike", "start", "lock").stdout.splitlines()[-1])
    assert not path.is_relative_to(repo.root)
    assert repo.git("status", "--porcelain") == ""
    repo.write({path / "guard": "on\n", path / "check.sh": CHECK, path / "turnstile.py": IDEA})
    return path


def prove(repo, repeat, *command, **how):
    control = repo.root.parent / "off.patch"
    return repo.run("spike", "prove", "lock", "--control", control, "--repeat", repeat, "--", *command, **how)


def decide(repo, choice):
    return repo.run("spike", "decide", "lock", choice, "--reason", "It was tried.")


def test_should_refuse_the_proof_when_the_control_fails_to_bite_2_times_in_16(repo, there):
    run = prove(repo, 16, "sh", "check.sh", env={"LUCK": "yes"})
    assert run.exit == 1
    assert "control: red 14 of 16 times (run 5 green, run 11 green)" in run.stdout
    assert run.stdout.endswith("Refused: the control was not red 2 times in 16.\n")
    assert len(list(repo.root.glob(".verifygate/spikes/lock/*/*.txt"))) == 48
    body = json.loads((repo.root / "ledgers/evidence.jsonl").read_text())["body"]
    assert (body["accepted"], body["harness"]) == (False, ["check.sh"])
    assert "its last proof was refused" in decide(repo, "production").stderr


def test_should_allow_production_only_when_the_spike_is_as_it_was_proved(repo, there):
    assert prove(repo, 2, "sh", "check.sh", cwd=there).exit == 0
    assert (there / "guard").read_text() == "on\n"
    assert not (there / "ledgers").exists()
    assert decide(repo.write({there / "more": "1"}), "production").exit == 1
    assert decide(repo.write({there / "more": None}), "production").exit == 0
    assert "lock  production  (proved)" in repo.run("spike", "list").stdout


def test_should_refuse_the_proof_when_the_baseline_is_red_for_no_good_reason(repo, there):
    repo.write({there / "always.sh": "! grep -q off guard\n", there / "run": "exec sh always.sh\n"})
    assert "the baseline was not red" in prove(repo, 1, "sh", "always.sh").stdout
    assert "run 1 did not run" in prove(repo, 1, "no-such-program").stdout
    repo.write({"../off.patch": "--- a/always.sh\n+++ b/always.sh\n@@ -1 +1 @@\n-! grep -q off guard\n+false\n"})
    assert "which is part of the test" in prove(repo, 1, "sh", "always.sh").stderr


def test_should_take_a_named_file_for_the_idea_when_the_control_switches_it_off(repo, there):
    repo.write({there / "switch": "on\n", "../off.patch": CONTROL.replace("guard", "switch")})
    assert prove(repo, 1, "grep", "-x", "on", "switch").exit == 0


def test_should_list_a_failure_when_a_spike_expires_with_no_decision(repo, there):
    assert repo.run("spike", "list").exit == 0
    record = repo.root / ".git/verifygate-spikes/lock.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "until": "2020-01-01"}))
    late = repo.run("spike", "list")
    assert late.exit == 1
    assert "FAILED: expired on 2020-01-01 with no decision" in late.stdout
    decide(repo, "extend")
    assert repo.run("spike", "list").exit == 0


def test_should_warn_when_a_change_imports_or_copies_a_spike(repo, there):
    files = {"a.py": "import os\nimport turnstile\n", "b.py": f"x = 1\n{IDEA}", "c.py": "import os\nturnstile = 1\n"}
    git = Git(repo.write(files).root)
    wanted = [
        (2, "a.py imports turnstile.py of the spike lock."),
        (2, "b.py copies 4 lines of turnstile.py of the spike lock."),
    ]
    assert [(f.line, f.message) for f in spike_warnings(git, read_change(git, "base"))] == wanted
    checked = (
        repo.write({"verifygate.toml": 'exclude = ["*.py"]'}).commit().commit({"notes.txt": IDEA}).check(base="HEAD^")
    )
    assert (checked.exit, [finding["path"] for finding in checked.found("spike-code")]) == (0, ["notes.txt"])
    repo.git("reset", "-q", "HEAD~2")
    repo.write({"notes.txt": None})
    decide(repo, "drop")
    repo.git("worktree", "remove", "--force", str(there))
    assert [(f.line, f.message) for f in spike_warnings(git, read_change(git, "base")) if f.advisory] == wanted


BOOKING = {"seats.py": "def book(taken):\n    return True\n\n\ndef price():\n    return 5\n"}
LOCKED = BOOKING["seats.py"].replace("return True", "return not taken")
SEATS = """
    import seats

    def test_once():
        assert not seats.book(1)

    def test_price():
        assert seats.price() == 5
"""
COMMANDS = {"pytest": "-m pytest test_seats.py", "script": "check.py"}


@pytest.mark.parametrize("kind", COMMANDS)
def test_should_accept_only_a_control_that_loads_and_fails_the_same_check_when_made_as_the_page_says(repo, kind):
    repo.env["XDG_STATE_HOME"] = str(repo.root.parent / "state")
    there = Path(repo.commit(BOOKING).run("spike", "start", "row-lock").stdout.splitlines()[-1])
    script = "import seats\nassert not seats.book(1)\nassert seats.price() == 5\n"
    repo.write({there / "seats.py": LOCKED, there / "test_seats.py": SEATS, there / "check.py": script})
    page = next(Path(__file__).parents[2].glob("docs/spike*.md")).read_text()
    stage, *save = [line for line in page.splitlines() if line.startswith("git ")]

    def said(old, new):
        subprocess.run(stage, shell=True, cwd=there, env=repo.env, check=True)
        (there / "seats.py").write_text(LOCKED.replace(old, new))
        subprocess.run(" && ".join(save), shell=True, cwd=there, env=repo.env, check=True)
        words = ("--control", "../row-lock.patch", "--repeat", 1, "--", sys.executable, *COMMANDS[kind].split())
        run = repo.run("spike", "prove", "row-lock", *words, cwd=there)
        return run.exit, re.search(r"control: .*? times(?: \(run 1 (.*)\))?", run.stdout)[1]

    assert said("not taken", "True") == (0, None)
    assert said("return 5", "return 6") == (1, "failed another check")
    for old, new in (("not taken", "not ("), ("not taken", "absent"), ("def price", "1 / 0\ndef price")):
        assert said(old, new) == (1, "did not load"), new


@pytest.mark.parametrize(
    ("baseline", "control", "why"),
    [
        ("--- FAIL: TestOnce (0.01s)", "--- FAIL: TestOnce (0.20s)", ""),
        ("--- FAIL: TestOnce (0.01s)", "--- FAIL: TestPrice (0.01s)", "failed another check"),
        ("--- FAIL: TestOnce (0.01s)", "FAIL\tseats [build failed]", "did not load"),
        ("double bookings: 7", "double bookings: 3", ""),
        ("double bookings: 7", "timeout: no answer", "failed another check"),
        ("ImportError: no lock", "double bookings: 3", ""),
    ],
)
def test_should_compare_what_failed_when_the_command_is_not_pytest(baseline, control, why):
    before, after = (read_red(1, output, b"", (), ()) for output in (baseline, control))
    assert why_unfair(after, [before]) == why


@pytest.mark.parametrize(
    ("with_the_idea", "why"),
    [
        ('name="once"/', ""),
        ('name="once"><skipped/></testcase', "failed a check that the idea did not run"),
        ('name="price"/', "failed a check that the idea did not run"),
    ],
)
def test_should_count_a_red_only_when_its_test_has_passed_with_the_idea(with_the_idea, why):
    red = read_red(1, "", b'<testsuite><testcase name="once"><failure/></testcase></testsuite>', (), ())
    assert why_unfair(red, [red], [read_green(f"<testsuite><testcase {with_the_idea}></testsuite>".encode())]) == why


def test_should_go_by_the_output_when_pytests_report_is_cut_short():
    assert not read_red(1, "SyntaxError: invalid syntax", b"<testsuites><testsuite><testc", (), ()).loaded
