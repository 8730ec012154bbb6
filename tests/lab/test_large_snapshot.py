"""A large snapshot is told what a job touched, and must put back all that a look at every file would."""

import contextlib
import mmap
import os
import random
import shutil
import tempfile
from dataclasses import replace

import pytest

from verifygate.lab import shelf, touched
from verifygate.lab.session import Lab
from verifygate.lab.snapshot import LARGE_TREE, Snapshot
from verifygate.lab.tree import Tree
from verifygate.model.options import Options

PATHS = [f"part_{number % 3}/inner_{number % 2}/file_{number}" for number in range(LARGE_TREE + 1)]


def contents(root):
    return {
        str(path.relative_to(root)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


@pytest.fixture
def master(tmp_path):
    for path in PATHS:
        (tmp_path / "master" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "master" / path).write_text(path)
    return tmp_path / "master"


def write_through_a_map(file, other):
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as mapped:
        mapped[:1] = b"!"


def link_in_place_of_a_folder(file, other):
    shutil.rmtree(file.parent)
    file.parent.symlink_to(other.parent)


DAMAGE = [
    lambda file, other: file.write_text("other"),
    lambda file, other: file.unlink(),
    lambda file, other: file.chmod(0o700),
    lambda file, other: file.parent.chmod(0o700),
    lambda file, other: file.replace(other),
    lambda file, other: shutil.rmtree(file.parent),
    lambda file, other: file.parent.rename(other.parent / "moved"),
    lambda file, other: os.makedirs(file.parent / "new/deep") or (file.parent / "new/deep/file").touch(),
    write_through_a_map,
    link_in_place_of_a_folder,
]


@pytest.mark.parametrize("seed", range(3))
def test_should_put_the_tree_back_when_jobs_damage_it_at_random(master, tmp_path, seed):
    snapshot, chance, whole = Snapshot(tmp_path / "0", "shop", master, PATHS), random.Random(seed), contents(master)
    for _ in range(15):
        for damage in chance.choices(DAMAGE, k=2):
            with contextlib.suppress(OSError, ValueError):
                damage(*(snapshot.root / path for path in chance.sample(PATHS, 2)))
        snapshot.restore()

        assert contents(snapshot.root) == whole


def refuse(*_):
    raise OSError


@pytest.mark.parametrize("refused", [None, "watch", "take"])
def test_should_name_only_what_changed_when_the_system_reports_it_or_will_not(master, tmp_path, monkeypatch, refused):
    if refused:
        monkeypatch.setattr(touched.Touched, refused, refuse)
    snapshot = Snapshot(tmp_path / "0", "shop", master, PATHS)
    snapshot.lay({"new/kept": b"1"})
    snapshot.write_all({PATHS[0]: b"2", "new/kept": b"3"})

    assert snapshot.restore(spare=[PATHS[0]]) == ["new/kept"]
    assert (snapshot.restore(), snapshot.restore(), (snapshot.root / "new/kept").read_text()) == ([PATHS[0]], [], "1")


@pytest.fixture
def copies(tmp_path, monkeypatch):
    """Where copies are kept, of a tree of any size and age."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    for name, value in {"FEWEST_FILES": 1, "LEAST_FREE_BYTES": 0, "_YOUNG_NS": 0}.items():
        monkeypatch.setattr(shelf, name, value)
    return tmp_path / f"tmp/verifygate-{os.getuid()}-copies"


def tree_of(root):
    return Tree(root, tuple(sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())))


def files_in(root):
    return {path: found for path, found in contents(root).items() if found[1] is not False}


@pytest.mark.parametrize("seed", range(3))
def test_should_give_true_copies_when_the_checkout_and_the_kept_ones_are_damaged_at_random(master, copies, seed):
    chance = random.Random(seed)
    for _ in range(10):
        with Lab.open(tree := tree_of(master)) as lab:
            roots = [lab.master, lab.snapshot().root, lab.snapshot(keep=["new"]).root]
            assert [files_in(root) for root in roots] == [files_in(master)] * 3
            assert all(any(path.rglob("*")) for root in roots for path in root.rglob("*") if path.is_dir())
            assert lab.copied.digests == tree.digests
            for root in (master, *roots[1:]):
                with contextlib.suppress(OSError, ValueError):
                    chance.choice(DAMAGE[:-1] if root == master else DAMAGE)(
                        *(root / p for p in chance.sample(PATHS, 2))
                    )


@pytest.mark.parametrize("seed", range(3))
def test_should_put_a_kept_copy_back_when_jobs_damage_it_at_random(master, copies, seed):
    chance = random.Random(seed)
    (master / "empty").mkdir()
    for _ in range(2):
        with Lab.open(replace(tree_of(master), products=("empty/",))) as lab:
            snapshot = lab.snapshot()
            assert snapshot.restore() == []
            for damage in chance.sample(DAMAGE, len(DAMAGE)):
                with contextlib.suppress(OSError, ValueError):
                    damage(*(snapshot.root / path for path in chance.sample(PATHS, 2)))
                snapshot.restore()
                assert contents(snapshot.root) == contents(master)


@pytest.mark.parametrize("cache", [True, False])
def test_should_copy_no_untouched_file_again_when_the_cache_is_on(master, copies, cache):
    def change_times():
        with Lab.open(tree_of(master), Options(cache=cache)) as lab:
            roots = lab.master, lab.snapshot().root
            return [{(root / path).stat().st_ctime_ns for root in roots} for path in PATHS[:2]]

    first = change_times()
    (master / PATHS[0]).write_text("edited")
    second = change_times()

    assert (first[0] == second[0], first[1] == second[1], copies.exists()) == (False, cache, cache)


def test_should_keep_few_copies_of_few_checkouts_when_there_are_many(master, copies):
    for number in range(shelf.MOST_CHECKOUTS + 1):
        with Lab.open(tree_of(shutil.copytree(master, master.with_name(str(number))))) as lab:
            [lab.snapshot() for _ in range(shelf.MOST_COPIES)]

    assert [len(os.listdir(folder)) for folder in copies.iterdir()] == [shelf.MOST_COPIES] * shelf.MOST_CHECKOUTS
