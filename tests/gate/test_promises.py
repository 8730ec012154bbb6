"""The promises of docs/trust.md that no other test shows. Runs are shared, and their tests write down what they see."""

import json
import os
import sys

import pytest
from shop import MUTATION, START, WEAK, assert_only_the_boundary_survives, jobs
from support import Repo

KEPT = ["untracked.txt", "empty", "_version.py", "built/catalogue.mo"]
LACKED = ["env", "node_modules", ".mypy_cache", "heavy", "many", "../data", ".git/hooks/pre-commit"]
WITNESS = f"""
    import json, os, subprocess, tempfile
    from pathlib import Path

    BEGUN = set()

    def git(*args):
        return subprocess.run(["git", *args], capture_output=True, text=True).stdout

    def pytest_runtest_call(item):
        if os.getpid() not in BEGUN:
            BEGUN.add(os.getpid())
            leftovers = [Path("leftover"), Path(tempfile.gettempdir(), "leftover")]
            seen = dict(
                paths=[path for path in {KEPT + LACKED} if os.path.exists(path)],
                history=git("log", "--format=%s").splitlines(),
                settings=git("config", "--local", "--list"),
                leftovers=[path.exists() for path in leftovers],
                worker=(os.environ["VERIFYGATE_WORKER"], os.getcwd(), tempfile.gettempdir()),
                seeds=(os.environ["PYTHONHASHSEED"], item.config.getoption("hypothesis_seed")),
            )
            with open(os.environ["SCRATCH"] + "/seen", "a") as log:
                print(json.dumps(seen), file=log)
            for path in leftovers:
                path.touch()
"""
CODE = """
    RATE = 20

    def fee():
        return 5

    def folder():
        return 7
"""
TESTS = """
    import os, time
    from pathlib import Path
    from shop import code

    def test_reads_the_rate():
        assert code.RATE == 20

    def test_sets_a_variable():
        os.environ["FEE"] = str(code.fee())

    def test_reads_the_variable():
        assert os.environ["FEE"] == "5"

    def test_moves():
        os.chdir({7: "tests"}.get(code.folder(), "src"))

    def test_reads_the_folder():
        assert Path.cwd().name == "tests"
        time.sleep(0.15)  # or the suite is so quick that every survivor simply faces all of it

    def test_has_the_default_seed():
        assert os.environ["PYTHONHASHSEED"] == "0"
"""
REWRITES = """
    import os, subprocess, sys
    from pathlib import Path

    def test_should_see_an_edit_that_keeps_size_and_time():
        for digit in "12":
            Path("digit.py").write_text(f"print({digit})")
            os.utime("digit.py", (0, 0))
            assert subprocess.check_output([sys.executable, "-c", "import digit"], text=True, env={}).strip() == digit
"""


@pytest.fixture(scope="module")
def witnessed(tmp_path_factory):
    """A run in a cluttered checkout, and what its jobs saw."""
    repo = Repo(tmp_path_factory.mktemp("clutter") / "shop")
    base = {
        ".gitignore": "_version.py\nbuilt\nheavy\nmany\n",
        "pytest.ini": "[pytest]\naddopts = -p no:django -p no:benchmark -p no:cov -p no:xdist -p no:anyio\n",
        "tests/conftest.py": WITNESS,
        "tests/test_rewrites.py": REWRITES,
    }
    repo.change({**START, **base}, WEAK)
    repo.git("remote", "add", "origin", str(repo.root))
    repo.git("config", "credential.helper", "cache")
    files = ["untracked.txt", "_version.py", "built/catalogue.mo", "env/pyvenv.cfg", "node_modules/a", ".mypy_cache/a"]
    repo.write(dict.fromkeys([*files, "heavy/a", "many/a", "../data", ".git/hooks/pre-commit"], ""))
    (repo.root / "empty").mkdir()
    os.truncate(repo.root / "heavy/a", (256 << 20) + 1)
    for number in range(20_000):
        os.link(repo.root / "many/a", f"{repo.root}/many/{number}")
    del repo.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    run = repo.check(*MUTATION, "--workers", 2, env={"PYTHONHASHSEED": "7"})
    assert_only_the_boundary_survives(run)
    seen = [json.loads(line) for line in (repo.root.parent / "seen").read_text().splitlines()]
    assert len(seen) > 2
    return run, seen


def test_should_copy_what_tests_may_need_and_no_more_when_it_takes_a_snapshot(witnessed):
    assert {tuple(job["paths"]) for job in witnessed[1]} == {tuple(KEPT)}


def test_should_name_an_ignored_folder_when_it_has_too_many_bytes_or_files(witnessed):
    named = {note.split("/")[0] for note in witnessed[0].report["notes"] if "too large for a snapshot" in note}
    assert named == {"heavy", "many"}


def test_should_show_history_and_no_remote_or_credential_when_a_test_asks_git(witnessed):
    for job in witnessed[1]:
        assert job["history"] == ["Change the shop", "Start"]
        assert ("remote" in job["settings"], "credential" in job["settings"]) == (False, False)


def test_should_put_back_the_tree_and_the_temporary_folder_when_a_job_leaves_files(witnessed):
    assert {tuple(job["leftovers"]) for job in witnessed[1]} == {(False, False)}


def test_should_give_each_worker_a_number_a_tree_and_a_temporary_folder_when_there_are_two(witnessed):
    numbers, trees, folders = zip(*{tuple(job["worker"]) for job in witnessed[1]}, strict=True)
    assert len(numbers) == len(set(numbers)) == len(set(trees)) == len(set(folders)) > 1
    assert all(number.isdigit() for number in numbers)


def test_should_seed_hypothesis_and_keep_the_hash_seed_when_the_user_has_set_it(witnessed):
    assert {tuple(job["seeds"]) for job in witnessed[1]} == {("7", "0")}


def test_should_load_no_stale_bytecode_when_an_edit_keeps_size_and_time(witnessed):
    assert (witnessed[0].report["suite"]["passed"], witnessed[0].report["suite"]["failed"]) == (4, 0)


@pytest.fixture(scope="module")
def stateful(tmp_path_factory):
    """A run in which state alone carries two values to their tests, and the routes of its mutants."""
    repo = Repo(tmp_path_factory.mktemp("state") / "shop")
    repo.env.pop("PYTHONHASHSEED", None)
    repo.change(START, {"src/shop/code.py": CODE, "tests/test_code.py": TESTS})
    trace = repo.root.parent / "trace"
    run = repo.check(*MUTATION, env={"VERIFYGATE_TRACE": str(trace)})
    return run, {route for route, kind in jobs(trace) if kind.startswith("mutant")}


def test_should_set_the_hash_seed_to_zero_when_the_user_has_not(stateful):
    assert (stateful[0].report["suite"]["passed"], stateful[0].report["suite"]["failed"]) == (7, 0)


@pytest.mark.parametrize(("line", "reader"), [("return 5", "variable"), ("return 7", "folder")])
def test_should_kill_through_the_process_when_a_mutant_changes_a_variable_or_the_folder(stateful, line, reader):
    killers = {mutant["killed_by"] for mutant in stateful[0].report["mutants"] if line in mutant["original"]}
    assert killers == {f"tests/test_code.py::test_reads_the_{reader}"}


@pytest.mark.skipif(sys.platform != "linux", reason="macOS spawns")
def test_should_take_both_forked_routes_when_some_mutants_act_at_import(stateful):
    assert (stateful[1], stateful[0].statuses("RATE")) == ({"warm", "cold"}, {"killed"})


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_should_import_anew_for_each_mutant_when_a_process_outlives_collection(repo, tmp_path):
    conftest = "import subprocess\n\nHELPER = subprocess.Popen(['cat'], stdin=subprocess.PIPE)\n"
    repo.change({**START, "tests/conftest.py": conftest}, WEAK)
    run = repo.check(*MUTATION, env={"VERIFYGATE_TRACE": str(tmp_path / "trace")})
    assert_only_the_boundary_survives(run)
    assert {route for route, kind in jobs(tmp_path / "trace") if kind == "mutant"} == {"cold"}
    assert "a process is running" in run.stdout
