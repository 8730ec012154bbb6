"""`init --agent`, and the hook that it installs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from samples import START, fee_change

from verifygate.agents.set_up import AGENTS, set_up_agents
from verifygate.agents.stop_hook import answer
from verifygate.errors import VerifygateError


def files_of(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", AGENTS)
def test_should_keep_what_the_files_held_and_change_nothing_more_when_run_twice(tmp_path, name):
    agent, notes = AGENTS[name], b"\xef\xbb\xbf# Notes\r\n\r\nBe brief."
    own = {"theme": "é\ud83d", "hooks": {agent.event: [{"command": "make lint"}], "Other": []}}
    (tmp_path / agent.file).parent.mkdir()
    (tmp_path / agent.file).write_text(json.dumps(own), encoding="utf-8-sig")
    (tmp_path / "AGENTS.md").write_bytes(notes)

    set_up_agents(tmp_path, ())
    first = files_of(tmp_path)
    set_up_agents(tmp_path, ())

    assert (files_of(tmp_path), set(first)) == (first, {"AGENTS.md", agent.file})
    assert first["AGENTS.md"].startswith(notes + b"\r\n\r\n## ") and first["AGENTS.md"].endswith(b".\r\n")
    written = json.loads(first[agent.file])
    assert f"hook --agent {name}" in str(written["hooks"][agent.event].pop())
    assert written == own | ({"version": 1} if name == "cursor" else {})


@pytest.mark.parametrize("text", ["{// ours\n}", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', "[" * 100_000])
def test_should_write_nothing_and_name_the_file_when_the_settings_cannot_take_a_hook(tmp_path, text):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(text)

    with pytest.raises(VerifygateError, match=r"\.claude/settings\.json is not"):
        set_up_agents(tmp_path, ["claude"])

    assert files_of(tmp_path) == {".claude/settings.json": text.encode()}


@pytest.mark.parametrize(
    ("agent", "expected"),
    [("cursor", {"followup_message": "why"}), ("gemini", {"decision": "deny", "reason": "why"})],
)
def test_should_answer_in_the_agents_own_words_when_it_is_sent_back(agent, expected):
    assert (json.loads(answer(agent, "why")), answer(agent)) == (expected, "{}")


def stop(repo, event='{"session_id": "s"}'):
    """As the agent runs it."""
    command = json.loads((repo.root / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    env = {**repo.env, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", command], cwd=repo.root, env=env, input=event, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_should_send_the_agent_back_three_times_at_most_when_the_change_stays_blocked(repo):
    repo.commit(START).run("init", "--agent")
    repo.commit().git("branch", "main")
    assert stop(repo) == {}

    repo.write(fee_change(5, 500))
    answers = [stop(repo) for _ in range(5)]

    assert [one.get("decision") for one in answers] == ["block"] * 3 + [None] * 2
    assert ("fees.py:2" in answers[0]["reason"], "still blocked" in answers[3]["systemMessage"]) == (True, True)
    assert (stop(repo, '{"session_id": "other"}')["decision"], stop(repo, '{"status": "aborted"}')) == ("block", {})
    assert (repo.write(fee_change(99, 100)).run("recheck").exit, stop(repo)) == (0, {})


@pytest.mark.parametrize("fault", ["no base", "no event", "no count"])
def test_should_let_the_agent_go_and_tell_the_user_when_the_hook_cannot_do_its_work(repo, fault):
    repo.commit(START).run("init", "--agent")
    if fault != "no base":
        repo.git("branch", "main")
    repo.write({**fee_change(5, 500), ".verifygate/.gitignore": "*", ".verifygate/stop-hook.json/folder": ""})

    assert "gave no verdict" in stop(repo, "[" if fault == "no event" else "")["systemMessage"]


def test_should_send_the_agent_back_when_its_edit_keeps_the_tests_from_starting(repo):
    repo.commit(START).run("init", "--agent")
    repo.commit().git("branch", "main")
    assert "nope" in stop(repo.write({"conftest.py": "import nope"}))["reason"]


def test_should_leave_the_instructions_alone_when_they_are_saved_as_utf_16(tmp_path):
    (tmp_path / "AGENTS.md").write_text("# Notes", encoding="utf-16")
    with pytest.raises(VerifygateError, match="Save it as UTF-8"):
        set_up_agents(tmp_path, ())
    assert files_of(tmp_path) == {"AGENTS.md": "# Notes".encode("utf-16")}


def test_should_tell_the_user_when_the_hooks_run_is_interrupted(repo, tmp_path):
    stops = "import os, time\nos.kill(int(open(os.environ['SCRATCH'] + '/gate').read()), 15)\ntime.sleep(3)"
    repo.commit(START).write({"conftest.py": stops})
    script = 'echo $$ > "$SCRATCH/gate"; exec "$0" -P -m verifygate hook base'

    done = subprocess.run(
        ["sh", "-c", script, sys.executable], cwd=repo.root, env=repo.env, input=b"", capture_output=True
    )

    assert "interrupted" in json.loads(done.stdout)["systemMessage"]
