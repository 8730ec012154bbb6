"""The test commands that a project's tox.ini, Makefile and CI files spell out."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from verifygate.languages.projects import folders_above
from verifygate.languages.python.repository import Repository

SETTINGS_MODULE = "DJANGO_SETTINGS_MODULE"
_FILES = re.compile(r"tox\.ini|Makefile|[Jj]ustfile|\.gitlab-ci\.yml|\.github/workflows/[^/]+\.ya?ml")
_RUNNERS = {
    "unittest": r"-m ?unittest",
    "django": r"(?:-m ?django|django-admin(?:\.py)?) test",
    "manage": r"manage\.py test",
    "pytest": r"(?<![\w-])py\.?test",
}
_LINE = re.compile(
    r"^[^#\n]*?(?:{})(?![\w.-])(?P<rest>[^#\n&|;>]*)".format("|".join(f"(?P<{k}>{v})" for k, v in _RUNNERS.items())),
    re.M,
)
# Other options of a recipe are for its CI job: reports, speed, or a database that is kept.
_SELECTING = {"-s", "-t", "-p", "--start-directory", "--top-level-directory", "--pattern", "--settings"}
_SELECTING |= {"--pythonpath", "--exclude-tag", "--configuration"}
_TAKES_A_WORD = {"--testrunner", "--tag", "-k"}
_TAKES_A_NUMBER = {"-v", "--verbosity", "--parallel", "--durations", "--shuffle"}


@dataclass(frozen=True)
class Recipe:
    """One command in `file`. Its `words` are those that say which tests to run, and `env` its Django settings."""

    file: str
    runner: str
    words: tuple[str, ...]
    env: tuple[tuple[str, str], ...]


def recipes(repository: Repository, folder: str) -> list[Recipe]:
    """tox's first. Within a file, the command with the fewest words is the likeliest to run every test."""
    files, found = repository.manifests(folder), []
    for name in filter(_FILES.fullmatch, (path.removeprefix(f"{folder}/") for path in repository.paths_of(folder))):
        for line in _LINE.finditer(files.text(name).replace("\\\n", " ")):
            runner = next(runner for runner in _RUNNERS if line[runner])
            env = tuple(re.findall(rf"({SETTINGS_MODULE})=([\w.]+)", line[0]))
            found.append(Recipe(name, runner, tuple(_selection(line["rest"])), env))
    return sorted(found, key=lambda one: (one.file != "tox.ini", "/" in one.file, len(one.words)))


def named_folders(repository: Repository, folder: str) -> Iterator[str]:
    """What pytest is pointed at below a project, by its own recipes and by those around it."""
    for above in folders_above(posixpath.join(folder, ".")):
        words = (word for one in recipes(repository, above) if one.runner == "pytest" for word in one.words)
        yield from (posixpath.relpath(posixpath.join(above, word), folder or ".") for word in words if word)


def tox_variables(repository: Repository, folder: str) -> Iterator[tuple[str, str]]:
    """Those without which tests cannot be imported."""
    lines = "\n".join(repository.manifests(folder).ini("tox.ini", "testenv", key) for key in ("setenv", "set_env"))
    for name, value in re.findall(rf"^\s*({SETTINGS_MODULE}|PYTHONPATH)\s*=\s*(\S+)\s*$", lines, re.M):
        if "{" not in (value := _without_tox(value)):
            yield name, value


def _without_tox(text: str) -> str:
    return re.sub(r"\{(?:toxinidir|tox_root)\}", ".", re.sub(r"\{posargs:?([^{}]*)\}|\[\]", r"\1", text))


def _selection(rest: str) -> Iterator[str]:
    words = [word.strip("\"'") for word in _without_tox(re.sub(r"\$?\{\{.*?\}\}", "$", rest)).split()]
    for before, word in zip(("", *words), words, strict=False):
        is_value = before in _TAKES_A_WORD or (before in _TAKES_A_NUMBER and (word.isdigit() or word == "auto"))
        if "$" not in word and "{" not in word and not is_value:
            yield from [word] if not word.startswith("-") or word.partition("=")[0] in _SELECTING else ()
