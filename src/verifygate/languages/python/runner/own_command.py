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
from verifygate.languages.python.repository import Repository
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.probe.messages import Command

SETTINGS_MODULE = "DJANGO_SETTINGS_MODULE"
_RECIPES = re.compile(r"tox\.ini|Makefile|[Jj]ustfile|\.gitlab-ci\.yml|\.github/workflows/[^/]+\.ya?ml")
_DECLARED = re.compile(
    r"^[^#\n]*?(?:-m ?(?P<module>unittest\b|django test\b)|django-admin(?:\.py)? test\b|(?P<manage>manage\.py) test\b)"
    r"(?P<rest>[^#\n&|;>]*)",
    re.M,
)
# Other options of a recipe are for its CI job: reports, speed, or a database that is kept.
_SELECTING = {"-s", "-t", "-p", "--start-directory", "--top-level-directory", "--pattern", "--settings"}
_SELECTING |= {"--pythonpath", "--exclude-tag", "--configuration"}
_TAKES_A_VALUE = {"-v", "--verbosity", "--parallel", "--testrunner", "--durations", "--shuffle", "--tag", "-k"}
_NEEDS_PYTEST = re.compile(rb"^\s*(?:import|from) pytest\b|^(?:async )?def test|^class Test\w*(?:\(\))?:", re.M)
_RUNS_A_SUITE = re.compile(r"unittest|get_runner|DiscoverRunner|execute_from_command_line|call_command")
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
        self._files = repository.manifests(folder)
        self._paths = dict.fromkeys(path.removeprefix(f"{folder}/") for path in repository.paths_of(folder))

    def choose(self, named: str, args: Sequence[str]) -> Way:
        """`args` are for whichever runs the tests."""
        way = read_command(named) if named else None
        script = way and way.command and way.command.words[0]
        if way is None or (script and script != "-m" and self._folder and self._files.read(script) is None):
            way = self._detected(args)  # in a repository of several projects, a script may be another's
        env = tuple({**dict(self._tox_variables()), **dict(way.env)}.items())
        if way.command is None:
            return replace(way, args=(*way.args, *args), env=env)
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
        for name, found in self._declared():
            words = tuple(_selection(found["rest"]))
            if found["manage"] and self._manage:
                return self._with_manage(words, f"as {name} does")
            if not found["manage"]:
                start = ("-m", "unittest") if found["module"] == "unittest" else ("-m", "django", "test")
                env = re.findall(rf"({SETTINGS_MODULE})=([\w.]+)", found[0])
                return Way(Command((*start, *words)), env=tuple(env), why=f"as {name} does")
        return self._with_manage((), f"the project has a {self._manage}") if self._manage else None

    def _with_manage(self, words: tuple[str, ...], why: str) -> Way:
        folder = posixpath.dirname(self._manage or "")
        return Way(Command(("manage.py", "test", *words), folder), why=why)

    def _declared(self) -> Iterator[tuple[str, re.Match[str]]]:
        """The command with the fewest words in a file is the likeliest to run every test."""
        for name in sorted(filter(_RECIPES.fullmatch, self._paths), key=lambda name: (name != "tox.ini", "/" in name)):
            found = _DECLARED.finditer(self._files.text(name).replace("\\\n", " "))
            yield from ((name, one) for one in sorted(found, key=lambda one: len(list(_selection(one["rest"])))))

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

    def _tox_variables(self) -> Iterator[tuple[str, str]]:
        """Those without which tests cannot be imported."""
        lines = "\n".join(self._files.ini("tox.ini", "testenv", key) for key in ("setenv", "set_env"))
        for name, value in re.findall(rf"^\s*({SETTINGS_MODULE}|PYTHONPATH)\s*=\s*(\S+)\s*$", lines, re.M):
            if "{" not in (value := _without_tox(value)) and (name == "PYTHONPATH" or name not in os.environ):
                yield name, value

    def _pytest_knows_django(self, args: Sequence[str]) -> bool:
        conftests = (self._files.text(path) for path in self._paths if path.endswith("conftest.py"))
        told = " ".join((*args, self._files.text(self._files.pytest_file) if self._files.pytest_file else ""))
        if re.search(rf"(?i){SETTINGS_MODULE}|--ds\b", told) or any("django" in text for text in conftests):
            return True
        return self._has("pytest_django") and SETTINGS_MODULE in {**os.environ, **dict(self._tox_variables())}

    @cached_property
    def _manage(self) -> str | None:
        scripts = (path for path in self._paths if posixpath.basename(path) == "manage.py" and path.count("/") < 3)
        own = (path for path in scripts if "django" in self._files.text(path) and not self._is_aside(path))
        return min(own, key=lambda path: path.count("/"), default=None)

    def _is_aside(self, path: str) -> bool:
        return bool(self._roles.aside_by_place(posixpath.join(self._folder, posixpath.dirname(path), "module.py")))

    @cached_property
    def _modules(self) -> dict[str, bytes]:
        """The files that hold tests, with their text."""
        paths = (path for path in self._paths if path.endswith(".py") and "test" in posixpath.basename(path))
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
        recipes = (self._files.text(name) for name in filter(_RECIPES.fullmatch, self._paths))
        has_conftest = any(path.endswith("conftest.py") for path in self._paths)
        return bool(self._files.pytest_file) or has_conftest or any("pytest" in text for text in recipes)

    @property
    def _tests_django(self) -> bool:
        return any(
            re.search(rb"^\s*from (?:django|rest_framework)\b|django_db", t, re.M) for t in self._modules.values()
        )


def _is_pytests(path: str) -> bool:
    return named_as_test(path) and posixpath.basename(path) != "tests.py"


def _without_tox(text: str) -> str:
    return re.sub(r"\{(?:toxinidir|tox_root)\}", ".", re.sub(r"\{posargs:?([^{}]*)\}|\[\]", r"\1", text))


def _selection(rest: str) -> Iterator[str]:
    """The words of a recipe's command that say which tests to run."""
    words = [word.strip("\"'") for word in re.sub(r"\$?\{\{.*?\}\}", "$", _without_tox(rest)).split()]
    for before, word in zip(("", *words), words, strict=False):
        if word.startswith("-"):
            yield from [word] if word.partition("=")[0] in _SELECTING and "$" not in word else ()
        elif "$" not in word and "{" not in word and not (before in _TAKES_A_VALUE and _is_a_value(before, word)):
            yield word


def _is_a_value(option: str, word: str) -> bool:
    return option not in ("-v", "--parallel", "--shuffle") or word.isdigit() or word == "auto"
