"""The test commands that a folder's tox.ini, Makefile, justfile and CI files spell out.

One with a part that only its tool can work out is passed over.
"""

import configparser
import contextlib
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from verifygate.languages.python.manifests import Manifests

SETTINGS_MODULE = "DJANGO_SETTINGS_MODULE"
_PYTHON = r"(?:\S*(?:python[\d.]*|\{envpython\}|\$\(PY\w*\)|coverage run)(?: -[WX] ?\S+| -[^m ]\S*)* )"
_START = re.compile(
    rf"(?:(?:poetry|pipenv|pdm|uv) run (?:--(?!directory|project|package)\S+ )*)?(?:{_PYTHON})?(?:"
    r"(?P<unittest>-m unittest)|(?P<django>(?:-m django|django-admin(?:\.py)?) test)"
    r"|(?P<manage>\S*)manage\.py test|(?P<pytest>-m pytest|(?:\S*/)?py\.?test))(?!\S)"
)
_FOR_UNITTEST = ("-s", "-t", "-p", "--start-directory", "--top-level-directory", "--pattern")
_FOR_DJANGO = ("-t", "-p", "--top-level-directory", "--pattern", "--settings", "--pythonpath", "--exclude-tag")
# The options that say which tests run. The rest are for a CI job: reports, speed, a database that is kept.
_SELECTING = {
    "unittest": _FOR_UNITTEST,
    "django": _FOR_DJANGO,
    "manage": _FOR_DJANGO,
    "pytest": ("--ds", "--ignore", "--ignore-glob", "--deselect", "-m"),
}
_OTHERS_WITH_A_VALUE = ("--testrunner", "--tag", "-k", "--cov", "--cov-config", "--rootdir", "-c", "--basetemp")
_UNRESOLVED = re.compile(r"[${]")


@dataclass(frozen=True)
class Recipe:
    """One command in `file`, run in the repository's folder `cwd`. `targets` are its words that are no options."""

    file: str
    cwd: str
    runner: str
    targets: tuple[str, ...]
    options: tuple[tuple[str, str], ...]
    env: tuple[tuple[str, str], ...]

    @property
    def words(self) -> tuple[str, ...]:
        return (*self.targets, *(word for option in self.options for word in option))


def read_recipes(folder: str, files: Manifests, workflows: Iterable[str]) -> list[Recipe]:
    """tox's first. `workflows` are the names of its CI files."""
    lines = [("tox.ini", *line) for line in _of_tox(files)]
    for name in ("Makefile", "justfile", "Justfile"):
        steps = re.findall(r"^[\t ]+[@-]*(.+)", files.text(name).replace("\\\n", " "), re.M)
        lines += [(name, "", step) for step in steps]
    lines += [(name, *line) for name in workflows for line in _of_a_workflow(files.text(name))]
    return [recipe for name, cwd, line in lines for recipe in _in_a_line(name, posixpath.join(folder, cwd), line)]


def tox_variables(files: Manifests) -> Iterator[tuple[str, str]]:
    """Those without which tests cannot be imported."""
    lines = "\n".join(_tox(files).get("testenv", key, fallback="") for key in ("setenv", "set_env"))
    for name, value in re.findall(rf"^\s*({SETTINGS_MODULE}|PYTHONPATH)\s*=\s*(\S+)\s*$", lines, re.M):
        if not _UNRESOLVED.search(value := _without_tox(value)):
            yield name, value


def _tox(files: Manifests) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        parser.read_string(files.text("tox.ini"))
    return parser


def _of_tox(files: Manifests) -> Iterator[tuple[str, str]]:
    for section in _tox(files).values():
        folders = (section.get("changedir") or section.get("change_dir") or "").strip()
        cwd = "" if ":" in folders else _without_tox(folders)  # with a colon, it is for some environments only
        for line in _without_tox(section.get("commands", "")).replace("\\\n", " ").splitlines():
            yield cwd, re.sub(r"^[\w{},!.-]+:\s+", "", line.strip())


def _without_tox(text: str) -> str:
    return re.sub(r"\{posargs:?([^{}]*)\}|\[\]", r"\1", re.sub(r"\{(?:toxinidir|tox_root)\}", ".", text))


def _of_a_workflow(text: str) -> Iterator[tuple[str, str]]:
    if "test" in text:
        import yaml

        with contextlib.suppress(yaml.YAMLError, RecursionError):
            yield from _steps(yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), "", "", set())


def _steps(node: Any, cwd: str, variables: str, seen: set[int]) -> Iterator[tuple[str, str]]:
    if isinstance(node, str) or id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, dict):
        defaults = _table(_table(node, "defaults"), "run")
        cwd = str(node.get("working-directory") or defaults.get("working-directory") or cwd)
        if named := {**_table(node, "variables"), **_table(node, "env")}.get(SETTINGS_MODULE):
            variables = f"export {SETTINGS_MODULE}={shlex.quote(str(named))};"
        script = node.get("run") or node.get("script") or ""
        lines = "\n".join(map(str, script)) if isinstance(script, list) else script if isinstance(script, str) else ""
        yield cwd, variables + ";".join(line.partition(" #")[0] for line in lines.replace("\\\n", " ").splitlines())
    for child in node.values() if isinstance(node, dict) else node or ():
        yield from _steps(child, cwd, variables, seen)


def _table(node: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := node.get(key), dict) else {}


def _in_a_line(file: str, cwd: str, line: str) -> Iterator[Recipe]:
    exported: dict[str, str] = {}
    for part in re.split(r"&&|\|\|?|;", re.sub(r"\$?\{\{.*?\}\}", "$X", line)):
        command, env = re.sub(r"^(?:do |then |\()", "", " ".join(part.split())), dict(exported)
        while variable := re.match(r"(export )?(\w+)=['\"]?([^\s'\"]*)['\"]? ?", command):
            command, env[variable[2]] = command[variable.end() :], variable[3]
            exported = env if variable[1] else exported
        if command.startswith(("cd ", "pushd ")):
            cwd = posixpath.join(cwd, command.partition(" ")[2].strip("\"'"))
        elif (start := _START.match(command)) and start.lastgroup:
            variables = tuple((name, value) for name, value in env.items() if name in (SETTINGS_MODULE, "PYTHONPATH"))
            folder = posixpath.normpath(posixpath.join(cwd, start["manage"] or ""))
            found = _arguments(start.lastgroup, command[start.end() :].partition(">")[0].removesuffix(" 2"))
            if found and not _UNRESOLVED.search(f"{folder}{[*map(list, (*variables, *found[1]))]}"):
                yield Recipe(file, "" if folder == "." else folder, start.lastgroup, *found, variables)


def _arguments(runner: str, text: str) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]] | None:
    try:
        words: Sequence[str] = shlex.split(text, comments=True)
    except ValueError:
        return None
    targets, options = [], []
    for before, word in zip(("", *words), words, strict=False):
        name, equals, value = word.partition("=")
        if before in _SELECTING[runner]:
            options.append((before, word))
        elif equals and name in _SELECTING[runner]:
            options.append((name, value))
        elif not (word.startswith("-") or before in _OTHERS_WITH_A_VALUE or word.isdigit() or word == "auto"):
            targets += [] if _UNRESOLVED.search(word) else [word.rstrip(")")]  # such as $(ARGS), which is often empty
    return tuple(targets), tuple(options)
