"""What a run would use, and why."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields

from verifygate.change.diff import read_change
from verifygate.change.git import Git
from verifygate.change.tree import working_paths
from verifygate.engine.runner import Ending, RunRequest
from verifygate.errors import VerifygateError
from verifygate.files import MAX_TEXT_BYTES, reader
from verifygate.gate.approval import allowed_signers
from verifygate.lab.checkout import open_lab
from verifygate.lab.network import STRENGTH, strongest
from verifygate.languages import suffixes
from verifygate.languages.paths import PYTEST_SETTINGS, Roles, python_tests
from verifygate.languages.python.runner.project import PytestProject, find_project, project_folder
from verifygate.languages.python.runner.pytest_runner import PytestRunner, cannot_start
from verifygate.languages.python.runner.worker import Setup
from verifygate.model.change import FileChange
from verifygate.model.options import Options
from verifygate.settings import Settings, load_settings, matcher

_MOST_NAMES = 8


@dataclass(frozen=True)
class Answer:
    """`remedy` is set when this would stop a run."""

    topic: str
    said: str
    remedy: str = ""


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (f" and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else "")


def _by_folder(paths: Sequence[str]) -> str:
    def top(path: str) -> str:
        folders = path.split("/")[:-1]
        return "/".join(folders[: 2 if folders[:1] == ["src"] else 1]) + "/" if folders else path

    return _some(
        [f"{name} ({count})" if name.endswith("/") else name for name, count in Counter(map(top, paths)).items()]
    )


class Doctor:
    """Each step leaves what it learnt for those after it, and one that fails does not stop them."""

    def __init__(self, git: Git, options: Options, why_base: str) -> None:
        self._git, self._options, self._why_base = git, options, why_base
        self._paths = working_paths(git)
        self._read = reader(git.root, MAX_TEXT_BYTES + 1)
        self._settings = Settings()
        self._changed: Sequence[FileChange] = ()
        self._project: PytestProject | None = None

    def answers(self) -> Iterator[Answer]:
        steps: dict[str, Callable[[], Iterator[Answer]]] = {
            "settings": self._read_settings,
            "base": self._find_base,
            "sources": self._sort_sources,
            "interpreter": self._find_interpreter,
            "tests": self._collect,
        }
        for topic, step in steps.items():
            try:
                yield from step()
            except VerifygateError as error:
                yield Answer(topic, error.cause, error.remedy or "Mend that.")
        yield Answer("network", f"allowed. With --no-network the denial would be {STRENGTH[strongest()]}")

    def _read_settings(self) -> Iterator[Answer]:
        self._settings = own = load_settings(self._read)
        allowed_signers(own.approvers)
        keys = [f.name.replace("_", "-") for f in fields(own) if getattr(own, f.name) != getattr(Settings(), f.name)]
        where = "verifygate.toml" if self._read("verifygate.toml") is not None else "pyproject.toml"
        yield Answer("settings", f"{where} sets {', '.join(keys)}" if keys else "the defaults, as nothing else is set")

    def _find_base(self) -> Iterator[Answer]:
        change = read_change(self._git, self._options.base)
        self._changed = change.files
        said = f"{change.base_name} ({self._why_base}). The parent is the merge base, {change.base[:10]}"
        yield Answer("base", f"{said}; changed files: {len(change.files)}")
        try:
            parents = load_settings(lambda name: self._git.read(change.base, name))
        except VerifygateError:
            parents = Settings()
        if parents != self._settings:
            self._settings = parents
            yield Answer("", "A change is judged by the parent's settings, so its own edits to them wait for the merge")

    def _sort_sources(self) -> Iterator[Answer]:
        roles, excluded = Roles(self._paths, self._read, self._settings), matcher(self._settings.exclude)

        def aside(path: str) -> str:
            return (
                "excluded by the settings"
                if excluded(path)
                else "test"
                if roles.is_test(path)
                else roles.why_not_judged(path)
            )

        reasons = {path: aside(path) for path in self._paths if path.endswith(".py")}
        product = [path for path, reason in reasons.items() if not reason]
        yield Answer("sources", f"{_by_folder(product)}: Python files that are not tests" if product else "no Python")
        for reason in sorted(set(reasons.values()) - {"", "test"}):
            yield Answer("", f"not judged ({reason}): {_by_folder([p for p in reasons if reasons[p] == reason])}")
        if changed := [file.path for file in self._changed if file.path in product]:
            yield Answer("", f"changed, and so judged: {_some(changed)}")
        languages = Counter(suffixes.language_of(FileChange(p, p, None, b"")) for p in self._paths if not excluded(p))
        for language, count in sorted((name, count) for name, count in languages.items() if name):
            fate = (
                "which no stack reads: a change there is inconclusive"
                if language in suffixes.UNREAD
                else "by its stack"
            )
            yield Answer("", f"{language} ({count}), {fate}")

    def _find_interpreter(self) -> Iterator[Answer]:
        python = [file.path for file in self._changed if file.path.endswith(".py")]
        python += python_tests(self._paths)
        if not any(path.endswith(".py") for path in self._paths):
            yield Answer("interpreter", "none is needed, as there is no Python")
            return
        folder = project_folder(python[0], self._paths) if python else ""
        self._project = find_project(self._git.root, folder, self._options, self._settings)
        found = self._project.interpreter
        yield Answer("interpreter", f"{found.executable}, Python {'.'.join(map(str, found.version))} ({found.why})")

    def _collect(self) -> Iterator[Answer]:
        if not (project := self._project):
            return
        install = "Install the project's test dependencies there, or name another interpreter with --python."
        if not project.interpreter.has("pytest"):
            raise VerifygateError("pytest is not installed for that interpreter.", install)
        hazard = ""
        with open_lab(self._git, self._options) as lab, PytestRunner(lab, Setup(project)) as runner:
            for route in runner.routes:
                run = runner.run(RunRequest(route, (), describe=True))
                if run.ending is not Ending.UNAVAILABLE:
                    break
                hazard = run.explanation
        if not (found := run.collected):
            raise cannot_start(project, run)
        for name, output in found.errors.items():
            raise VerifygateError(f"{name} cannot be collected: {output.strip().splitlines()[-1]}", install)
        if not found.items:
            raise VerifygateError("pytest finds no tests.", "Add one (tests/test_*.py), or set `pytest-args`.")
        prefix = f"{project.folder}/" if project.folder else ""
        told = next((prefix + name for name in PYTEST_SETTINGS if b"pytest" in (self._read(prefix + name) or b"")), "")
        how = f"`{' '.join(('pytest', *project.args))}` collects them in {prefix or 'the root'}"
        where = _by_folder([case.file for case in found.items])
        yield Answer("tests", f"{len(found.items)}, in {where}: {how}{f', with {told}' if told else ''}")
        if route.preloaded:
            said = "warm: the tests are collected once and each mutant is a fork, as nothing makes forking unsafe"
        elif project.forks:
            said = f"cold: each mutant imports the project anew, because {hazard}"
        else:
            said = "spawn: a fresh process for each mutant, as forking is switched off, absent or unsafe here"
        yield Answer("route", f"{said}. Workers: up to {lab.workers}")
