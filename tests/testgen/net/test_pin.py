import json
import os
import pty
import subprocess
import sys

import pytest
from support import Repo

SHOP = '''
    import datetime
    import os
    import random


    def shipping(total: int, express: bool = False) -> int:
        if total < 0:
            raise ValueError(f"negative total: {total}")
        if total >= 4750:
            return 0
        return 900 if express else 350


    def mean(values: list[int]):
        """
        >>> mean([1, 2])
        1
        """
        return sum(values) / len(values)


    def tags():
        return list({"red", "green", "blue"})


    def stamp():
        return datetime.datetime.now().year


    def currency():
        return os.environ.get("SHOP_CURRENCY", "EUR").upper()


    def draw(count: int):
        return random.randint(1, 6) + count


    def note(path, text: str):
        with open(path, "w") as file:
            file.write(text + "!")


    def purge():
        with open(OUTSIDE, "w") as file:
            file.write("gone")


    def hidden():
        try:
            getattr(__import__("os"), "mk" + "dir")(OUTSIDE + ".d")
        except BaseException:
            return "swallowed"


    class Till:
        def __init__(self, limit: int = 10):
            self.limit, self.sum = limit, 0

        def ring(self, amount: int):
            self.sum = min(self.limit, self.sum + amount)
'''
TESTS = "tests/test_net_shop.py"


def plain_pytest(repo, **env):
    command = [sys.executable, "-P", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    return subprocess.run(command, cwd=repo.root, env={**repo.env, **env}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("pin") / "shop")
    outside = repo.root.parent / "precious"
    outside.write_text("kept")
    repo.commit({"src/shop.py": f"{SHOP}\n    OUTSIDE = {str(outside)!r}\n"})
    run = repo.run("net", "pin", "--yes", "--top", "20", "--inputs", "180", "--json", "-")
    assert run.exit == 0, run.output
    run.report = json.loads(run.stdout)
    return repo, run


def proved(run):
    return {each["unit"]["name"]: each for each in run.report["proved"]}


def test_should_write_only_a_green_test_file_when_the_project_is_not_even_installed(pinned):
    repo, _ = pinned
    assert repo.git("status", "--porcelain", "-uall") == f"?? {TESTS}"
    done = plain_pytest(repo, PYTHONHASHSEED="99", SHOP_CURRENCY="usd")
    assert done.returncode == 0, done.stdout


def test_should_reach_each_branch_when_a_boundary_is_one_of_the_codes_constants(pinned):
    text = (pinned[0].root / TESTS).read_text()
    for expected in ("shop.shipping(4750) == 0", "== 900", "== 350", "str(raised.value) == 'negative total: -"):
        assert expected in text
    assert "assert till.sum == " in text


def test_should_agree_with_plain_pytest_when_it_reports_the_mutants_killed(pinned):
    repo, run = pinned
    shipping = proved(run)["shipping"]
    assert shipping["killed"] == shipping["mutants"] > 10
    assert (
        f"shipping: {len(shipping['tests'])} tests, {shipping['killed']} of {shipping['mutants']} mutants" in run.stderr
    )
    source = repo.root / "src/shop.py"
    original = source.read_text()
    source.write_text(original.replace(">= 4750", "> 4750"))
    failed = plain_pytest(repo).returncode
    source.write_text(original)
    assert (failed, "%" in run.stderr) == (1, False)


def test_should_control_the_boundary_when_a_unit_is_in_tier_2(pinned):
    repo, run = pinned
    text = (repo.root / TESTS).read_text()
    assert {proved(run)[name]["unit"]["tier"] for name in ("currency", "draw", "note", "stamp")} == {2}
    for control in ("monkeypatch.delenv('SHOP_CURRENCY'", "random.seed(0)", "monkeypatch.chdir(tmp_path)", "read_text"):
        assert control in text
    assert "monkeypatch.setattr('datetime.datetime', FrozenDatetime)\n    assert shop.stamp() == 2020" in text


def test_should_decline_when_a_result_depends_on_the_hash_seed_or_a_file_outside(pinned):
    reasons = {unit["name"]: unit["reason"] for unit in pinned[1].report["unproved"]}
    assert sorted(reasons) == ["purge", "tags"]
    assert ("hash seed" in reasons["tags"], "outside its folder" in reasons["purge"]) == (True, True)


def test_should_move_a_unit_to_tier_3_and_harm_nothing_when_it_swallows_a_trip(pinned):
    repo, run = pinned
    assert [(unit["name"], unit["tier"]) for unit in run.report["tripped"]] == [("hidden", 3)]
    assert "hidden" not in (repo.root / TESTS).read_text()
    assert [(path.name, path.read_text()) for path in repo.root.parent.glob("precious*")] == [("precious", "kept")]
    later = json.loads(repo.run("net", "rank", "--json", "-").stdout)
    assert (later["ranked"], {u["name"]: u["tier"] for u in later["not_netted"]}["hidden"]) == ([], 3)


def test_should_list_suspected_bugs_when_the_code_crashes_or_contradicts_its_docstring(pinned):
    suspects = {each["call"]: each["reason"] for each in proved(pinned[1])["mean"]["suspects"]}
    assert suspects["mean([1, 2])"] == "its docstring shows 1"
    assert any("ZeroDivisionError" in reason for reason in suspects.values())
    assert "# Suspected bug, pinned and not blessed" in (pinned[0].root / TESTS).read_text()


TWO = {"shop.py": "def double(n: int):\n    return n * 2\n\n\ndef quad(n: int):\n    return double(double(n))\n"}


def test_should_append_and_go_on_with_the_remainder_when_run_again(repo):
    repo.commit(TWO).run("net", "pin", "--yes", "--top", "1", "--inputs", "30")
    first = (repo.root / TESTS).read_bytes().replace(b"\n", b"\r\n") + b"# my own note"
    assert (b"::double" in first, b"::quad" in first) == (True, False)
    repo.write({TESTS: first}).run("net", "pin", "--yes", "--top", "1", "--inputs", "30")
    second = (repo.root / TESTS).read_bytes()
    assert second.startswith(first + b"\r\n")
    assert (b"::double" in second[len(first) :], b"::quad" in second) == (False, True)
    assert plain_pytest(repo).returncode == 0


def test_should_write_nothing_when_there_is_no_terminal_and_no_yes(repo):
    run = repo.commit(TWO).run("net", "pin", stdin="y\n")
    assert (run.exit, "--yes" in run.stderr, "shop.py::double" in run.stdout) == (2, True, True)
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_should_write_nothing_when_the_person_at_the_terminal_says_no(repo):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    command = [sys.executable, "-P", "-m", "verifygate", "net", "pin"]
    done = subprocess.run(command, cwd=repo.commit(TWO).root, env=repo.env, stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, b"Write tests for these units?" in done.stderr) == (0, True)
    assert repo.git("status", "--porcelain", "--ignored") == ""
