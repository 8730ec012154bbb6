"""The lines that a project's settings tell coverage.py to leave out."""

import configparser
import contextlib
import posixpath
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from verifygate.files import Read

# In the order in which coverage.py tries them, each with its section.
_FILES = {".coveragerc": "report", "setup.cfg": "coverage:report", "tox.ini": "coverage:report", "pyproject.toml": ""}


@dataclass(frozen=True)
class Exclusions:
    """Patterns for `lines` that need no test, and for `branches` of which one way is enough."""

    lines: tuple[re.Pattern[str], ...] = ()
    branches: tuple[re.Pattern[str], ...] = ()


def is_coverage_setting(path: str) -> bool:
    return posixpath.basename(path) in _FILES


def exclusions_in(name: str, content: bytes | None) -> Exclusions | None:
    """None where the file says nothing of them. If it does not parse, coverage.py will say why."""
    table: Any = {}
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError, configparser.Error):
        text, section = (content or b"").decode("utf-8-sig"), _FILES[posixpath.basename(name)]
        if section:
            ini = configparser.ConfigParser(interpolation=None, strict=False)
            ini.read_string(text)
            table = {key: value.split("\n") for key, value in ini[section].items()}
        else:
            table = dict(tomllib.loads(text)["tool"]["coverage"]["report"])

    def patterns(*keys: str) -> tuple[re.Pattern[str], ...]:
        found = []
        for pattern in (str(one).strip() for key in keys if isinstance(table.get(key), list) for one in table[key]):
            with contextlib.suppress(re.error):
                found += [re.compile(pattern)] if pattern else []
        return tuple(found)

    lines, branches = patterns("exclude_lines", "exclude_also"), patterns("partial_branches", "partial_also")
    return Exclusions(lines, branches) if lines or branches else None


def exclusions_of(folder: str, read: Read) -> Exclusions:
    """Those of the nearest folder that has any."""
    found = (exclusions_in(name, read(posixpath.join(folder, name))) for name in _FILES)
    return next(filter(None, found), None) or (
        exclusions_of(posixpath.dirname(folder), read) if folder else Exclusions()
    )
