"""`net pin` on code that takes its own objects, reads its settings at import, and knows the user's home."""

import ctypes
import json
import subprocess
import sys

import pytest
from support import Repo

from verifygate.testgen.search import inside

FILES = {
    "pyproject.toml": "[project]\nname = 'diary'\n",
    "diary/__init__.py": "from diary import settings\n",
    "diary/settings.py": """
        import os
        import pathlib

        TOKEN = os.environ.get("DIARY_TOKEN", "")
        HOME = pathlib.Path.home()
        SAVED = pathlib.Path(".env").read_text() if pathlib.Path(".env").exists() else ""
    """,
    "diary/book.py": """
        class Book:
            def __init__(self):
                self._notes = []

            def add(self, note: str):
                self._notes.append(note)

            def __len__(self):
                return len(self._notes)

            def sealed(self):
                for note in self._notes:
                    if hash(len(note) + 0.5) == 0:
                        yield note
    """,
    "diary/cli.py": """
        import click

        @click.group()
        @click.pass_context
        def main(context):
            context.obj = "Dear diary"

        @main.command()
        @click.argument("count", type=int)
        @click.pass_obj
        def greet(opening, count):
            click.echo(f"{opening}: {count + 1}")
    """,
    "diary/core.py": """
        import datetime
        import logging
        import os
        import subprocess
        from typing import TYPE_CHECKING

        from diary import settings

        if TYPE_CHECKING:
            from diary.book import Book

        def heading(config, args):
            if config["style"]["case"] == "upper":
                return args.title.upper()
            return args.title + config["mark"]

        def size(book: "Book"):
            return f"{len(book)} notes" if len(book) else None

        def place(name: str):
            return os.path.expanduser("~/" + name)

        def signed():
            return f"{settings.TOKEN} {settings.HOME}"

        def due(late: bool):
            return datetime.datetime.now().replace(hour=23 if late else 9)

        def kind(path: str):
            return ("set" if path.endswith(".set") else "folder") if os.path.isdir(path) else None

        def confirmed():
            return input("Sure?") == "y"

        def tidy(text: str):
            return text.replace(chr(7) * 3, "")

        def unsealed(text: str):
            return {hash(len(text) + 0.5): 1}[0]

        def remember(text: str):
            logging.getLogger("diary").warning("saving %s", text)
            (settings.HOME / "notes.txt").write_text(text)

        def shown(text: str, paged: bool = False):
            return _page(text) if paged else text + "."

        def _page(text):
            return getattr(os, "sys" + "tem")("true")

        def edit(path):
            return _launch(path)

        def _launch(path):
            return subprocess.call(["vi", path])
    """,
}


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("pin") / "diary").commit(FILES)
    run = repo.run("net", "pin", "--yes", "--top", 20, "--inputs", 200, "--json", "-", env={"DIARY_TOKEN": "hunter22"})
    report = json.loads(run.stdout)
    return repo, {one["unit"]["name"]: one for one in report["proved"]}, report


def test_should_net_a_unit_when_it_needs_tables_objects_or_answers_and_another_module_does_io_at_import(pinned):
    _, proved, _ = pinned
    assert {"heading", "size", "place", "confirmed"} <= set(proved)
    assert [proved[name]["unit"]["tier"] for name in ("heading", "size", "place")] == [1, 1, 2]
    assert proved["heading"]["killed"] == proved["heading"]["mutants"]


@pytest.mark.parametrize("name", ["due", "kind"])
def test_should_kill_each_mutant_when_it_takes_a_stopped_clock_or_a_folder_with_a_certain_name(pinned, name):
    assert [mutant["mutated"] for mutant in pinned[1][name]["survivors"]] == []


def test_should_run_a_command_through_its_group_when_that_hands_it_an_object(pinned):
    text = (pinned[0].root / "tests/test_net_diary_cli.py").read_text()
    assert ".invoke(diary.cli.main, ['greet', '" in text
    assert "assert result.output == 'Dear diary: " in text
    assert "greet" in pinned[1]


def test_should_give_the_reason_when_the_tests_would_give_false_comfort(pinned):
    reasons = {unit["name"]: unit["reason"] for unit in pinned[2]["unproved"]}
    assert sorted(reasons) == ["Book.sealed", "signed", "tidy", "unsealed"]
    assert "still pass when its body returns `text`" in reasons["tidy"]
    assert "still pass when its body yields nothing" in reasons["Book.sealed"]
    assert "working path was not reached" in reasons["unsealed"]


def test_should_check_the_log_and_move_the_home_when_a_module_has_noted_it_at_import(pinned):
    text = (pinned[0].root / "tests/test_net_diary_core.py").read_text()
    assert "monkeypatch.setattr('diary.settings.HOME', tmp_path)" in text
    assert "assert caplog.messages == ['saving " in text


def test_should_net_the_rest_and_say_what_is_left_out_when_only_some_inputs_lead_to_a_program(pinned):
    assert pinned[1]["shown"]["avoided"].startswith("subprocess: os.system at diary/core.py:")


def test_should_be_green_when_another_user_runs_the_net(pinned, tmp_path):
    repo = pinned[0]
    env = {**repo.env, "HOME": str(tmp_path), "USER": "ann", "TZ": "AAA-7", "LC_ALL": "C", "PYTHONHASHSEED": "7"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=repo.root, env=env, capture_output=True, text=True
    )
    text = (repo.root / "tests/test_net_diary_core.py").read_text()
    assert (done.returncode, "hunter22" in text, "== f'{tmp_path}/" in text) == (0, False, True), done.stdout
    assert not (tmp_path / "notes.txt").exists()


def test_should_name_the_call_and_the_smallest_seam_when_a_unit_starts_a_program(pinned):
    (unit,) = (unit for unit in pinned[2]["not_netted"] if unit["name"] == "edit")
    assert unit["reason"] == "subprocess: subprocess.call in diary.core._launch"
    assert unit["seam"] == "Give `edit` a parameter for `diary.core._launch`, with that as its default."


def test_should_put_the_unit_with_branches_first_when_a_helper_has_more_references(repo):
    code = "def one():\n    return 1\n\n\ndef fee(n):\n" + "".join(
        f"    if n > {n}:\n        n += one()\n" for n in range(5)
    )
    ranked = json.loads(repo.commit({"shop.py": code}).run("net", "rank", "--json", "-").stdout)["ranked"]
    assert [(unit["name"], unit["branches"], unit["references"]) for unit in ranked] == [("fee", 5, 0), ("one", 0, 5)]


CONFINED = """
import ctypes, os, sys
sys.path.insert(0, sys.argv[1])
from confine import confine
confine(["inside"])
libc = ctypes.CDLL(None)
print(libc.creat(b"inside/made", 0o600) > 0, libc.creat(b"made", 0o600), libc.unlink(b"kept"), os.system("true") != 0)
"""


@pytest.mark.skipif(sys.platform != "linux" or ctypes.CDLL(None).syscall(444, None, 0, 1) < 1, reason="needs Landlock")
def test_should_keep_a_search_to_its_folder_when_compiled_code_goes_around_the_guard(tmp_path):
    (tmp_path / "inside").mkdir()
    (tmp_path / "kept").touch()
    command = [sys.executable, "-B", "-c", CONFINED, inside.__path__[0]]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert (said, sorted(path.name for path in tmp_path.iterdir())) == ("True -1 -1 True\n", ["inside", "kept"])
