"""A large snapshot is told what a job touched, and must put back all that a look at every file would."""

import contextlib
import mmap
import os
import random
import shutil

import pytest

from verifygate.lab import touched
from verifygate.lab.snapshot import LARGE_TREE, Snapshot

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
