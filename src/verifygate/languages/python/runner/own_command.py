"""Finding how a project runs its tests: with pytest, or with a unittest or Django command of its own."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from verifygate.languages.projects import within
from verifygate.languages.python.recipes import SETTINGS_MODULE, Recipe, tox_variables
from verifygate.languages.python.repository import Repository
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.languages.python.runner.way import Way, read_command
from verifygate.probe.way import Command

_STARTS = {"unittest": ("-m", "unittest"), "django": ("-m", "django", "test"), "manage": ("manage.py", "test")}
_MODULE = re.compile(r"test.*\.py|.*_test\.py")
_PYTESTS_MODULE = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")
_IMPORTS_PYTEST = re.compile(rb"^\s*(?:import|from) pytest\b", re.M)
_IMPORTS_DJANGO = re.compile(rb"^\s*from (?:django|rest_framework)\b|django_db", re.M)
_SUBCLASS = re.compile(rb"^\s*class \w+\((?!object\)|\))", re.M)
_SETTINGS = re.compile(rf"""{SETTINGS_MODULE}["'][],]\s*=?\s*["']([\w.]+)""")
_SCRIPT = re.compile(r"(?:tests?/)?run_?tests\.py")
_RUNS_A_SUITE = re.compile(r"unittest|get_runner|DiscoverRunner|execute_from_command_line|call_command")


class Ways:
    """What one project's files say of how its tests are run."""

    def __init__(self, repository: Repository, folder: str, interpreter: Interpreter) -> None:
        self._repository, self._folder, self._has = repository, folder, interpreter.has
        self._files = repository.manifests(folder)
        self._paths = dict.fromkeys(path.removeprefix(f"{folder}/") for path in repository.paths_of(folder))
        recipes = repository.recipes_for(folder)
        self._for_pytest = [recipe for recipe in recipes if recipe.runner == "pytest"]
        self._others = [recipe for recipe in recipes if recipe.runner != "pytest" and self._can_start(recipe)]

    def choose(self, named: str, args: Sequence[str]) -> Way:
        """`args` are for whichever runs the tests."""
        way = read_command(named) if named else None
        script = way and way.command and way.command.words[0]
        if way is None or (script and script != "-m" and self._folder and self._files.read(script) is None):
            way = self._detected(args)  # in a repository of several projects, a script may be another's
        env = tuple({**self._tox_variables(), **dict(way.env)}.items())
        if way.command is None:
            return replace(way, args=(*way.args, *args), env=env)
        words = (*way.command.words, *args)
        text = " ".join((*words, self._files.text(posixpath.join(way.command.folder, words[0]))))
        django = self._has("django") and ("django" in text or self._manage is not None)
        return replace(way, command=replace(way.command, words=words, django=django), env=env)

    def _detected(self, args: Sequence[str]) -> Way:
        has_pytest, own = self._has("pytest"), self._own()
        if has_pytest and own and self._any_module(_IMPORTS_DJANGO) and not self._pytest_knows_django(args):
            named = _SETTINGS.search(self._files.text(self._manage or ""))
            if self._others or not (self._needs_pytest and self._has("pytest_django") and named):
                return own
            return replace(
                self._pytest(args), env=((SETTINGS_MODULE, named[1]),), why=f"with {self._manage}'s settings"
            )
        has_conftest = any(path.endswith("conftest.py") for path in self._paths)
        names_pytest = args or self._files.pytest_file or has_conftest or self._for_pytest
        is_own = self._others or (own and not has_pytest and not self._any_module(_IMPORTS_PYTEST))
        if (has_pytest and names_pytest) or (self._needs_pytest and not is_own) or not (own or self._modules):
            return self._pytest(args)
        finds_all = all(map(_PYTESTS_MODULE.fullmatch, self._modules)) and not self._any_module(rb"def load_tests")
        if has_pytest and finds_all and not self._others:
            return self._pytest(args)
        return own or self._discovery()

    def _own(self) -> Way | None:
        script = next(filter(_SCRIPT.fullmatch, self._paths), "")
        if script and "pytest" not in (text := self._files.text(script)) and _RUNS_A_SUITE.search(text):
            return Way(Command((script,)), why=f"the project has a {script}", guessed=True)
        for recipe in sorted(self._others, key=lambda one: (len(one.targets), not one.env, len(one.options))):
            rivals = (one for one in self._others if one.runner == recipe.runner and one.file == recipe.file)
            if recipe.runner != "unittest" or len({one.words for one in rivals}) == 1 or not recipe.options:
                command = Command((*_STARTS[recipe.runner], *recipe.words), self._below(recipe.cwd))
                return Way(command, env=self._variables(recipe), why=f"as {recipe.file} does", guessed=True)
        if self._manage:
            command = Command(_STARTS["manage"], posixpath.dirname(self._manage))
            return Way(command, why=f"the project has a {self._manage}", guessed=True)
        return None

    def _discovery(self) -> Way:
        """unittest finds tests only in packages. Where those begin in several places, it is given each file."""
        starts = set()
        for path in self._modules:
            folder = posixpath.dirname(path)
            while folder and f"{folder}/__init__.py" in self._paths:
                folder = posixpath.dirname(folder)
            starts.add(folder)
        why = "the tests are written for unittest"
        if len(starts) > 1:
            env = (("PYTHONPATH", os.pathsep.join(sorted(start or "." for start in starts))),)
            return Way(Command(("-m", "unittest", *self._modules)), env=env, why=why, guessed=True)
        is_usual = all(posixpath.basename(path).startswith("test") for path in self._modules)
        options = (*(("-s", *starts) if any(starts) else ()), *(() if is_usual else ("-p", "*test*.py")))
        return Way(Command(("-m", "unittest", "discover", *options)), why=why, guessed=True)

    def _pytest(self, args: Sequence[str]) -> Way:
        """It leaves out other projects' tests, and what each of the project's own commands leaves out."""
        recipes, repository = self._for_pytest, self._repository
        env = next(filter(None, map(self._variables, recipes)), ())
        if any(map(self._is_a_path, args)):
            return Way(env=env)
        here = [one for one in recipes if one.cwd == self._folder]
        shared = (pair for pair in (here[0].options if here else ()) if all(pair in one.options for one in recipes))
        # One that picks a kind of test is seldom the only way in which tests are run.
        words = [word for pair in shared if pair[0] != "-m" or pair[1].startswith("not ") for word in pair]
        if not self._files.pytest_setting("testpaths"):
            words += self._named_folders()
        why = f"as {recipes[0].file} does" if words else ""
        if not self._files.pytest_setting("testpaths") and not self._named_folders():
            words += (f"--ignore={self._below(member)}" for member in repository.tested_members(self._folder))
        return Way(args=tuple(words), env=env, why=why, guessed=bool(why))

    def _named_folders(self) -> list[str]:
        """Those that the project points pytest at, if it always does and so leaves out some tests."""
        judged = [path for path in self._modules if not self._is_aside(path)]
        named = set()
        for recipe in self._for_pytest:
            places = (self._below(posixpath.join(recipe.cwd, target)) for target in recipe.targets or ["."])
            named |= {place for place in places if any(within(path, place) for path in judged)}
        covered = {path for path in self._modules if any(within(path, name) for name in named)}
        holds_most = len(judged) / 2 < len(covered.intersection(judged))
        return sorted(named) if holds_most and len(covered) < len(self._modules) else []

    def _variables(self, recipe: Recipe) -> tuple[tuple[str, str], ...]:
        def moved(path: str) -> str:
            return os.pathsep.join(self._below(posixpath.join(recipe.cwd, part)) or "." for part in path.split(":"))

        found = ((name, moved(value) if name == "PYTHONPATH" else value) for name, value in recipe.env)
        return tuple(entry for entry in found if entry[0] == "PYTHONPATH" or entry[0] not in os.environ)

    def _below(self, path: str) -> str:
        """A path of the repository, from the project's folder."""
        return "" if (inner := posixpath.relpath(path or ".", self._folder or ".")) == "." else inner

    def _can_start(self, recipe: Recipe) -> bool:
        script = posixpath.join(self._below(recipe.cwd), "manage.py")
        return within(f"{recipe.cwd}/", self._folder) and (recipe.runner != "manage" or script in self._paths)

    def _tox_variables(self) -> dict[str, str]:
        found = tox_variables(self._files)
        return {name: value for name, value in found if name == "PYTHONPATH" or name not in os.environ}

    def _pytest_knows_django(self, args: Sequence[str]) -> bool:
        conftests = (self._files.text(path) for path in self._paths if path.endswith("conftest.py"))
        settings = self._files.text(self._files.pytest_file) if self._files.pytest_file else ""
        told = " ".join((*args, settings, *(str((one.options, one.env)) for one in self._for_pytest)))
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
        module = posixpath.join(self._folder, posixpath.dirname(path), "module.py")
        return bool(self._repository.roles.aside_by_place(module))

    @cached_property
    def _modules(self) -> dict[str, bytes]:
        """The files that hold tests, with their text."""
        paths = (path for path in self._paths if _MODULE.fullmatch(posixpath.basename(path)))
        tests = (path for path in paths if self._repository.roles.is_test(posixpath.join(self._folder, path)))
        texts = {path: self._files.read(path) or b"" for path in tests}
        return {path: text for path, text in texts.items() if b"def test" in text or _SUBCLASS.search(text)}

    def _any_module(self, pattern: bytes | re.Pattern[bytes]) -> bool:
        return any(re.search(pattern, text) for text in self._modules.values())

    @property
    def _needs_pytest(self) -> bool:
        """unittest runs only what is in a subclass of its own."""
        is_plain = (not _SUBCLASS.search(text) and b"load_tests" not in text for text in self._modules.values())
        return self._any_module(_IMPORTS_PYTEST) or any(is_plain)
