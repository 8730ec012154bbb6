"""Repositories that exist only as a dict of files."""

from verifygate.languages.paths import Roles
from verifygate.languages.python.repository import Repository
from verifygate.settings import Settings


def repository_of(files, as_one=False, changed=(), **settings):
    def read(path):
        return files[path].encode() if path in files else None

    own = Settings(**settings)
    return Repository(sorted(files), read, Roles(files, read, own), own, as_one, changed)


def member(folder, name, *needs):
    """A package with a test."""
    return {
        f"{folder}/pyproject.toml": f"[project]\nname = '{name}'\ndependencies = {list(needs)}\n",
        f"{folder}/src/{name.replace('-', '_')}/__init__.py": "",
        f"{folder}/tests/test_core.py": "def test_it(): ...",
    }
