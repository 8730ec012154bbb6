"""Repositories to measure on: two releases of a library as two commits, or a generated project of a given size."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_IGNORE = ".venv*\n__pycache__\n*.egg-info\n.pytest_cache\n_version.py\n"


@dataclass(frozen=True)
class Pair:
    """Its `kind` is `library`, `application` or `slow`. Those with `peers` are given to other mutation tools too."""

    name: str
    releases: Sequence[str]
    tests: Sequence[str] = ("pytest",)
    python: str = "3.12"
    kind: str = "library"
    peers: bool = False


def load_pairs(file: Path) -> list[Pair]:
    return [Pair(name, **table) for name, table in tomllib.loads(file.read_text()).items()]


def call(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def commit(repo: Path, message: str) -> None:
    call("git", "add", "--all", cwd=repo)
    author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false")
    # Packing in the background would disturb the next measurement.
    call("git", *author, "-c", "gc.autoDetach=false", "commit", "--allow-empty", "--message", message, cwd=repo)


def make_environment(repo: Path, python: str, packages: Sequence[str]) -> None:
    uv = (sys.executable, "-m", "uv")
    from_pyenv = max(Path.home().glob(f".pyenv/versions/{python}.*/bin/python"), default=python)
    call(*uv, "venv", "--no-project", "--python", from_pyenv, cwd=repo)
    install(repo, packages)


def install(repo: Path, packages: Sequence[str]) -> None:
    call(sys.executable, "-m", "uv", "pip", "install", "--compile-bytecode", "--python", ".venv", *packages, cwd=repo)


def _start(repo: Path) -> None:
    shutil.rmtree(repo, ignore_errors=True)
    repo.mkdir(parents=True)
    call("git", "init", "--initial-branch", "base", cwd=repo)
    (repo / ".git/info/exclude").write_text(_IGNORE)


def _unpack(pair: Pair, release: str, repo: Path) -> None:
    for entry in repo.iterdir():
        if entry.name != ".git":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    with tempfile.TemporaryDirectory() as folder:
        options = ("--no-deps", "--ignore-requires-python", f"--no-binary={pair.name}", f"--dest={folder}")
        call(sys.executable, "-m", "pip", "download", *options, f"{pair.name}=={release}", cwd=repo)
        with tarfile.open(next(Path(folder).iterdir())) as archive:
            for member in archive:
                if member.isfile() and ".." not in Path(member.name).parts and (data := archive.extractfile(member)):
                    target = repo.joinpath(*Path(member.name).parts[1:])
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(data.read())


def build_pair(pair: Pair, folder: Path) -> Path:
    """The older release is the branch `base`. A pair that is built already is kept."""
    repo = folder / pair.name
    if not (repo / ".git/built").exists():
        _start(repo)
        for number, release in enumerate(pair.releases):
            if number:
                call("git", "switch", "--create", "change", cwd=repo)
            _unpack(pair, release, repo)
            commit(repo, f"Release {release}")
        make_environment(repo, pair.python, ["--editable", ".", *pair.tests])
        (repo / ".git/built").touch()
    return repo


def build_generated(folder: Path, functions: int, other_tests: int, other_files: int = 0) -> Path:
    """A change of `functions` tested functions, in a suite that has `other_tests` more, among `other_files`."""
    repo = folder / f"generated-{functions}-{other_tests}-{other_files}"
    _start(repo)
    (repo / "tests").mkdir()
    for module in range(other_tests // 50):
        cases = (f"def test_should_add_{n}():\n    assert {n} + 1 == {n + 1}\n" for n in range(50))
        (repo / f"tests/test_old_{module}.py").write_text("\n".join(cases))
    for number in range(other_files):
        file = repo / f"other/part_{number // 100}/file_{number}.{'py' if number % 2 else 'json'}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{[number] * 100}\n")
    commit(repo, "Start")
    call("git", "switch", "--create", "change", cwd=repo)
    code = (f"def rate_{n}(x):\n    if x > {n}:\n        return x + 2\n    return 1\n" for n in range(functions))
    (repo / "rates.py").write_text("\n".join(code))
    check = "def test_should_rate_{0}():\n    assert (rates.rate_{0}({0}), rates.rate_{0}({0} + 1)) == (1, {0} + 3)\n"
    (repo / "tests/test_rates.py").write_text("\n".join(["import rates\n", *map(check.format, range(functions))]))
    commit(repo, "Add rates")
    make_environment(repo, "3.12", ["pytest"])
    return repo
