"""How a project runs its tests: with pytest, or with a unittest or Django command of its own."""

import os
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from verifygate.errors import VerifygateError
from verifygate.languages.paths import named_as_test
from verifygate.languages.projects import within
from verifygate.languages.python.repository import Repository
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.languages.python.runner.recipes import SETTINGS_MODULE, named_folders, recipes, tox_variables
from verifygate.probe.messages import Command

_STARTS = {"unittest": ("-m", "unittest"), "django": ("-m", "django", "test")}
_NEEDS_PYTEST = re.compile(rb"^\s*(?:import|from) pytest\b|^(?:async )?def test|^class Test\w*(?:\(\))?:", re.M)
_RUNS_A_SUITE = re.compile(r"unittest|get_runner|DiscoverRunner|execute_from_command_line|call_command")
_MODULE = re.compile(r"test.*\.py|.*_test\.py")
_SCRIPT = re.compile(r"(?:tests?/)?run_?tests\.py")
_PYTHON = re.compile(r"(?:.*/)?(?:python[\d.]*|py)(?:\.exe)?")
_EXAMPLES = "`python -m unittest discover -s tests`, `python manage.py test` or `pytest`"


@dataclass(frozen=True)
class Way:
    """Without a `command`, pytest runs the tests, with `args`. `why` says how that was found."""

    command: Command | None = None
    args: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    why: str = ""


def read_command(text: str) -> Way:
    """As a person would type it."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise VerifygateError(f"The test command `{text}` cannot be read: {error}.", "Close its quotes.") from error
    env = []
    while words and (variable := re.fullmatch(r"(\w+)=(.*)", words[0])):
        env.append((variable[1], variable[2]))
        del words[0]
    words = words[1:] if words and _PYTHON.fullmatch(words[0]) else words
    programs = {"pytest": ["-m", "pytest"], "django-admin": ["-m", "django"]}
    words[:1] = programs.get(words[0], words[:1]) if words else []
    if words[:2] == ["-m", "pytest"]:
        return Way(None, tuple(words[2:]), tuple(env), "as named")
    is_python = bool(words) and (words[0].endswith(".py") or (words[0] == "-m" and len(words) > 1))
    if not is_python or any(word in ("&&", "||", "|", ";") for word in words):
        raise VerifygateError(f"The test command `{text}` is not one run of Python.", f"Give one such as {_EXAMPLES}.")
    return Way(Command(tuple(words)), (), tuple(env), "as named")


class Ways:
    """What one project's files say of how its tests are run."""

    def __init__(self, repository: Repository, folder: str, interpreter: Interpreter) -> None:
        self._roles, self._folder, self._has = repository.roles, folder, interpreter.has
        self._repository, self._recipes = repository, recipes(repository, folder)
        self._files = repository.manifests(folder)
        self._paths = dict.fromkeys(path.removeprefix(f"{folder}/") for path in repository.paths_of(folder))

    def choose(self, named: str, args: Sequence[str]) -> Way:
        """`args` are for whichever runs the tests."""
        way = read_command(named) if named else None
        script = way and way.command and way.command.words[0]
        if way is None or (script and script != "-m" and self._folder and self._files.read(script) is None):
            way = self._detected(args)  # in a repository of several projects, a script may be another's
        env = tuple({**self._tox_variables(), **dict(way.env)}.items())
        if way.command is None:
            way = replace(way, args=(*way.args, *args), env=env)
            return way if any(self._is_a_path(arg) for arg in way.args) else self._for_pytest(way)
        words = (*way.command.words, *args)
        text = " ".join((*words, self._files.text(posixpath.join(way.command.folder, words[0]))))
        django = self._has("django") and ("django" in text or self._manage is not None)
        return replace(way, command=replace(way.command, words=words, django=django), env=env)

    def _detected(self, args: Sequence[str]) -> Way:
        has_pytest, own = self._has("pytest"), self._own()
        if has_pytest and own and self._tests_django and not self._pytest_knows_django(args):
            named = re.search(
                rf"""{SETTINGS_MODULE}["'][],]\s*=?\s*["']([\w.]+)""", self._files.text(self._manage or "")
            )
            if not (self._needs_pytest and self._has("pytest_django") and named):
                return own
            return Way(env=((SETTINGS_MODULE, named[1]),), why=f"with the settings that {self._manage} names")
        if has_pytest and (args or self._names_pytest):
            return Way()
        if self._needs_pytest or not (own or self._modules):
            return Way()
        missed = [path for path, text in self._modules.items() if not _is_pytests(path) or b"def load_tests" in text]
        return own or (Way() if has_pytest and not missed else self._discovery())

    def _own(self) -> Way | None:
        script = next(filter(_SCRIPT.fullmatch, self._paths), "")
        if script and "pytest" not in (text := self._files.text(script)) and _RUNS_A_SUITE.search(text):
            return Way(Command((script,)), why=f"the project has a {script}")
        for recipe in self._recipes:
            why = f"as {recipe.file} does"
            if recipe.runner == "manage" and self._manage:
                return self._with_manage(recipe.words, why)
            if start := _STARTS.get(recipe.runner):
                return Way(Command((*start, *recipe.words)), env=recipe.env, why=why)
        return self._with_manage((), f"the project has a {self._manage}") if self._manage else None

    def _with_manage(self, words: tuple[str, ...], why: str) -> Way:
        folder = posixpath.dirname(self._manage or "")
        return Way(Command(("manage.py", "test", *words), folder), why=why)

    def _for_pytest(self, way: Way) -> Way:
        """Left to itself, pytest would also collect other projects' tests, and those that the project leaves out."""
        if self._files.pytest_setting("testpaths"):
            return way
        judged = [path for path in self._modules if not self._is_aside(path)]
        named = sorted({n for n in named_folders(self._repository, self._folder) if any(within(p, n) for p in judged)})
        covered = {path for path in self._modules if any(within(path, name) for name in named)}
        if len(judged) / 2 < len(covered.intersection(judged)) and len(covered) < len(self._modules):
            return replace(way, args=(*way.args, *named), why="the folders that the project's own commands name")
        members = (posixpath.relpath(member, self._folder or ".") for member in self._repository.members(self._folder))
        return replace(way, args=(*way.args, *(f"--ignore={member}" for member in members)))

    def _discovery(self) -> Way:
        """unittest finds tests only in packages, so it starts where most of those begin."""
        starts: Counter[str] = Counter()
        for path in self._modules:
            folder = posixpath.dirname(path)
            while folder and f"{folder}/__init__.py" in self._paths:
                folder = posixpath.dirname(folder)
            starts[folder] += 1
        start = starts.most_common(1)[0][0]
        names = [posixpath.basename(path) for path in self._modules]
        pattern = () if all(name.startswith("test") for name in names) else ("-p", "*test*.py")
        words = ("-m", "unittest", "discover", *(("-s", start) if start else ()), *pattern)
        return Way(Command(words), why="the tests are written for unittest")

    def _tox_variables(self) -> dict[str, str]:
        found = tox_variables(self._repository, self._folder)
        return {name: value for name, value in found if name == "PYTHONPATH" or name not in os.environ}

    def _pytest_knows_django(self, args: Sequence[str]) -> bool:
        conftests = (self._files.text(path) for path in self._paths if path.endswith("conftest.py"))
        told = " ".join((*args, self._files.text(self._files.pytest_file) if self._files.pytest_file else ""))
        if re.search(rf"(?i){SETTINGS_MODULE}|--ds\b", told) or any("django" in text for text in conftests):
            return True
        return self._has("pytest_django") and SETTINGS_MODULE in {**os.environ, **self._tox_variables()}

    @cached_property
    def _manage(self) -> str | None:
        scripts = (path for path in self._paths if posixpath.basename(path) == "manage.py" and path.count("/") < 3)
        own = (path for path in scripts if "django" in self._files.text(path) and not self._is_aside(path))
        return min(own, key=lambda path: path.count("/"), default=None)

    def _is_a_path(self, arg: str) -> bool:
        name = posixpath.normpath(arg.partition("::")[0])
        return name.startswith(".") or any(within(f"{path}/", name) for path in self._paths)

    def _is_aside(self, path: str) -> bool:
        return bool(self._roles.aside_by_place(posixpath.join(self._folder, posixpath.dirname(path), "module.py")))

    @cached_property
    def _modules(self) -> dict[str, bytes]:
        """The files that hold tests, with their text."""
        paths = (path for path in self._paths if _MODULE.fullmatch(posixpath.basename(path)))
        tests = (path for path in paths if self._roles.is_test(posixpath.join(self._folder, path)))
        return {path: text for path in tests if b"def test" in (text := self._files.read(path) or b"")}

    @cached_property
    def _needs_pytest(self) -> bool:
        """unittest would pass over some of its tests. Among many that it does run, a helper may have such a name."""
        return any(b"pytest" in text or b"TestCase" not in text for text in self._unusual)

    @property
    def _unusual(self) -> Iterator[bytes]:
        return (text for text in self._modules.values() if _NEEDS_PYTEST.search(text))

    @property
    def _names_pytest(self) -> bool:
        has_conftest = any(path.endswith("conftest.py") for path in self._paths)
        return bool(self._files.pytest_file) or has_conftest or any(one.runner == "pytest" for one in self._recipes)

    @property
    def _tests_django(self) -> bool:
        return any(
            re.search(rb"^\s*from (?:django|rest_framework)\b|django_db", t, re.M) for t in self._modules.values()
        )


def _is_pytests(path: str) -> bool:
    return named_as_test(path) and posixpath.basename(path) != "tests.py"
