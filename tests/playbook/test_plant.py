import subprocess
import sys

import pytest

SOURCE = "limit = 10\n" + "pad = 0\n" * 8 + "name = 'shop'\n"


@pytest.fixture
def shop(repo):
    repo.commit({"app.py": SOURCE, "old.txt": "moved\n"})
    repo.write({"app.py": SOURCE.replace("10", "99"), "new/deep/x.txt": "x\n", "old.txt": None, "to.txt": "moved\n"})
    repo.git("add", "-A")
    (repo.root.parent / "f.patch").write_text(repo.git("diff", "--cached", "-M") + "\n")
    repo.git("reset", "-q", "--hard")
    return repo


def plant(shop, script):
    return shop.run("playbook", "plant", "../f.patch", "--", "sh", "-c", script)


def test_should_restore_files_and_index_when_the_command_fails(shop):
    shop.write({"app.py": SOURCE + "mine = 1\n"})
    run = plant(shop, "cat app.py to.txt; git add -A; exit 7")
    assert (run.exit, run.stdout[:10]) == (7, "limit = 99")
    assert shop.git("status", "--porcelain") == "M app.py"
    assert shop.git("diff", "--cached") == ""
    assert (shop.root / "app.py").read_text() == SOURCE + "mine = 1\n"
    assert not (shop.root / "new").exists()


def test_should_keep_an_edit_when_it_was_made_under_the_fault(shop):
    plant(shop, "echo 'later = 1' >> app.py")
    assert (shop.root / "app.py").read_text() == SOURCE + "later = 1\n"
    run = plant(shop, "echo 'limit = 55' > app.py")
    assert (shop.root / "app.py").read_text() == SOURCE + "later = 1\n"
    assert [copy.read_text() for copy in shop.root.glob(".verifygate/edited-*/app.py")] == ["limit = 55\n"]
    assert "the edited copy is" in run.stderr


def test_should_exit_5_only_when_a_commit_holds_the_fault(shop):
    assert plant(shop, "echo hi > other; git add other; git commit -qm other").exit == 0
    run = plant(shop, "git commit -qm oops app.py")
    assert run.exit == 5
    assert shop.git("rev-parse", "HEAD")[:10] in run.stderr
    assert (shop.root / "app.py").read_text() == SOURCE


@pytest.mark.parametrize(("signal", "left"), [("KILL", "limit = 99"), ("TERM", "limit = 10")])
def test_should_restore_by_the_next_call_when_the_planter_is_killed(shop, signal, left):
    plant(shop, f"git clean -qfdx -e new -e to.txt; kill -{signal} $PPID")
    assert (shop.root / "app.py").read_text().startswith(left)
    shop.run("playbook", "status", "none")
    assert shop.git("status", "--porcelain") == ""


def test_should_refuse_a_second_fault_when_one_is_planted(shop):
    run = plant(shop, f"{sys.executable} -m verifygate playbook plant ../f.patch -- true; head -1 app.py")
    assert "Another plant is under way" in run.stderr
    assert run.stdout == "limit = 99\n"


def test_should_change_nothing_when_the_patch_does_not_apply(shop):
    shop.write({"app.py": "other = 1\n"})
    run = plant(shop, "touch ran")
    assert (run.exit, shop.git("status", "--porcelain")) == (2, "M app.py")
    assert "does not apply" in run.stderr


def test_should_try_again_when_undoing_a_data_fault_fails(shop):
    run = shop.run(
        "playbook", "plant", "--apply", "touch ../bad", "--undo", "rm ../key ../x && rm ../bad", "--", "true"
    )
    assert run.exit == 2
    assert "may still be planted" in run.stderr
    shop.write({"../key": "", "../x": ""}).run("playbook", "status", "none")
    assert not (shop.root.parent / "bad").exists()


def test_should_run_no_stale_bytecode_when_the_fault_has_the_same_size(shop):
    shop.env.pop("PYTHONDONTWRITEBYTECODE", None)
    show = [sys.executable, "-c", "import app; print(app.limit)"]
    subprocess.run(
        [sys.executable, "-m", "compileall", "-q", "--invalidation-mode=unchecked-hash", shop.root], check=True
    )
    assert shop.run("playbook", "plant", "../f.patch", "--", *show).stdout == "99\n"
    assert not list(shop.root.glob("__pycache__/app*"))
