from dataclasses import replace

import pytest

from verifygate.change.diff import read_change
from verifygate.change.fix import is_fix, lines_beside_the_fix
from verifygate.change.git import Git
from verifygate.change.tree import working_paths
from verifygate.errors import VerifygateError
from verifygate.model.change import Change


def lines(root, base="base"):
    return {file.path: sorted(file.changed_lines) for file in read_change(Git.find(root), base).files}


def test_should_read_the_same_change_whatever_the_settings_paths_and_line_ends(repo):
    repo.change(
        {"a.py": "1\n2\n", "hidden.py": "1\n", "ends.py": "1\n2\n"}, {'x b/"größe".py': b"1\r2\r", "a.py": "1\n3\n"}
    )
    for setting in ("diff.noprefix true", "color.ui always", "diff.external false", "diff.context 9"):
        repo.git("config", *setting.split())
    repo.git("update-index", "--assume-unchanged", "hidden.py")
    repo.write({".git/info/attributes": "*.py -diff\n", "new.py": "1\n", "hidden.py": "2\n", "ends.py": b"1\r\n2\r\n"})
    repo.write({"env/pyvenv.cfg": "", "env/lib/six.py": "1\n"})
    index = (repo.root / ".git/index").read_bytes()
    assert lines(repo.root) == {"a.py": [2], "ends.py": [], "hidden.py": [1], "new.py": [1], 'x b/"größe".py': [1, 2]}
    assert (repo.root / ".git/index").read_bytes() == index


def test_should_count_only_this_branch_when_the_base_has_moved_on_in_a_linked_worktree(repo, tmp_path):
    repo.change({"a.py": "1\n"}, {"b.py": "1\n"}).git("checkout", "-q", "base")
    repo.commit({"a.py": "2\n"}).git("worktree", "add", "-q", str(tmp_path / "linked"), "change")
    assert lines(tmp_path / "linked") == {"b.py": [1]}


def test_should_list_only_files_that_are_on_the_disk_whatever_git_was_told_of_them(repo):
    repo.change(dict.fromkeys(("kept", "edited", "gone", "assumed", "skipped", "now/a folder", "was/inner"), "1"), {})
    repo.git("update-index", "--assume-unchanged", "assumed")
    repo.git("update-index", "--skip-worktree", "skipped")
    for name in ("gone", "assumed", "skipped", "now/a folder", "was/inner"):
        (repo.root / name).unlink()
    repo.write({"edited": "22", "now/a folder/inner": "1"})

    assert working_paths(Git.find(repo.root)) == (".gitignore", "edited", "kept", "now/a folder/inner")


def test_should_list_a_submodules_files_and_not_its_lines_when_one_is_added(repo, tmp_path):
    inner = type(repo)(tmp_path / "inner").commit({"lib.py": "1\n"})
    repo.change({}, {}).git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner.root), "vendor")
    assert "vendor/lib.py" in read_change(Git.find(repo.root), "base").paths
    assert lines(repo.root)["vendor"] == []


def test_should_say_how_to_deepen_when_a_shallow_clone_lacks_the_parent(repo):
    repo.change({"a.py": "1\n"}, {"a.py": "2\n"})
    repo.write({".git/shallow": repo.git("rev-parse", "base", "change") + "\n"})
    with pytest.raises(VerifygateError, match="git fetch --unshallow"):
        lines(repo.root)


@pytest.mark.parametrize(
    ("subject", "branch", "expected"),
    [
        ("Fix free shipping", "work", True),
        ("fix(cart)!: round down", "work", True),
        ("cart: fixed the rounding", "work", True),
        ("Round down", "bugfix/rounding", True),
        ("Add a fixture for prefixes", "work", False),
        ("Fix typo in the README", "work", False),
        ("fix or ignore all clippy warnings", "work", False),
        ("fix coverage (#7)", "work", False),
        ("Fix coverage of rural zones", "work", True),
        ("feat: gift wrap\n\nFixes #12", "work", False),
        ("Fixed-width receipts", "prefix/x", False),
    ],
)
def test_should_detect_a_fix_when_a_subject_or_the_branch_says_so(tmp_path, subject, branch, expected):
    change = Change(tmp_path, "base", "", "", branch, (subject,), (), ())
    assert is_fix(change, "") is expected
    assert is_fix(replace(change, messages=()), subject) is expected


@pytest.mark.parametrize(("title", "beside"), [("", {"shop.py": {1}}), ("Fix the shop", {})])
def test_should_tell_a_fixs_lines_from_its_neighbours_when_only_one_commit_says_it_is_one(repo, title, beside):
    repo.change({"shop.py": "a = 1\nb = 1\nc = 1\n"}, {"shop.py": "a = 2\nb = 1\nc = 1\n"}, "Tidy the shop")
    repo.commit({"shop.py": "a = 2\nb = 2\nc = 1\n"}, "Fix formatting of amounts").write(
        {"shop.py": "a = 2\nb = 2\nc = 2\n"}
    )
    git = Git(repo.root)

    assert lines_beside_the_fix(git, read_change(git, "base"), title) == beside
