"""What a run would use, and why."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial

from verifygate.change.diff import read_change
from verifygate.change.git import Git
from verifygate.change.tree import working_paths
from verifygate.files import MAX_TEXT_BYTES, reader
from verifygate.gate.approval import allowed_signers
from verifygate.gate.check import parents_settings
from verifygate.gate.remarks import remarks
from verifygate.gate.repository_evidence import read_specs
from verifygate.lab.checkout import working_tree
from verifygate.lab.network import STRENGTH, strongest
from verifygate.lab.session import Lab
from verifygate.languages import suffixes
from verifygate.languages.base import Request
from verifygate.languages.paths import Roles
from verifygate.ledger.waivers import load_waivers
from verifygate.model.change import Change, FileChange
from verifygate.model.options import Mode, Options
from verifygate.onboard.answers import Answer, answered, by_folder, some
from verifygate.onboard.project_doctor import other_projects, python_projects
from verifygate.settings import Settings, load_settings, matcher


class Doctor:
    """Each step leaves what it learnt for those after it, and one that fails does not stop them."""

    def __init__(self, git: Git, options: Options, why_base: str) -> None:
        self._git, self._options, self._why_base = git, options, why_base
        self._paths = working_paths(git)
        self._read = reader(git.root, MAX_TEXT_BYTES + 1)
        self._settings = Settings()
        self._change = Change(git.root, "", "", "", "", (), (), self._paths)

    def answers(self) -> Iterator[Answer]:
        steps: dict[str, Callable[[], Iterator[Answer]]] = {
            "settings": self._read_settings,
            "base": self._find_base,
            "waivers": self._read_waivers,
            "sources": self._sort_sources,
        }
        for topic, step in steps.items():
            yield from answered(topic, step)
        with Lab.open(working_tree(self._git, self._change), self._options) as lab:
            request = Request(self._change, self._options, self._settings, Mode.CHANGE_SET, False, lab)
            yield from answered("checkout", partial(_checkout, request))
            yield from python_projects(request)
            yield from other_projects(request)
        yield Answer("network", f"allowed. With --no-network the denial would be {STRENGTH[strongest()]}")

    def _read_waivers(self) -> Iterator[Answer]:
        if waivers := load_waivers(self._git.root):
            yield Answer("waivers", str(len(waivers)))

    def _read_settings(self) -> Iterator[Answer]:
        self._settings = own = load_settings(self._read)
        allowed_signers(own.approvers)
        keys = [f.name.replace("_", "-") for f in fields(own) if getattr(own, f.name) != getattr(Settings(), f.name)]
        where = "verifygate.toml" if self._read("verifygate.toml") is not None else "pyproject.toml"
        yield Answer("settings", f"{where} sets {', '.join(keys)}" if keys else "the defaults, as nothing else is set")

    def _find_base(self) -> Iterator[Answer]:
        self._change = change = read_change(self._git, self._options.base)
        said = f"{change.base_name} ({self._why_base}). The parent is the merge base, {change.base[:10]}"
        yield Answer("base", f"{said}; changed files: {len(change.files)}")
        parents = parents_settings(change, self._settings)
        if parents != self._settings:
            self._settings = parents
            yield Answer("", "A change is judged by the parent's settings, so its own edits to them wait for the merge")

    def _sort_sources(self) -> Iterator[Answer]:
        roles = Roles(self._paths, self._read, self._settings, self._change.files)
        excluded = matcher(self._settings.exclude)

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
        yield Answer("sources", f"{by_folder(product)}: Python files that are not tests" if product else "no Python")
        for reason in sorted(set(reasons.values()) - {"", "test"}):
            yield Answer("", f"not judged ({reason}): {by_folder([p for p in reasons if reasons[p] == reason])}")
        if changed := [file.path for file in self._change.files if file.path in product]:
            yield Answer("", f"changed, and so judged: {some(changed)}")
        languages = Counter(suffixes.language_of(FileChange(p, p, None, b"")) for p in self._paths if not excluded(p))
        for language, count in sorted((name, count) for name, count in languages.items() if name):
            fate = (
                "which no stack reads: a change there is inconclusive"
                if language in suffixes.UNREAD
                else "by its stack"
            )
            yield Answer("", f"{language} ({count}), {fate}")


def _checkout(request: Request) -> Iterator[Answer]:
    read_specs(request)
    for message, remedy in dict.fromkeys((gap.message, gap.remedy) for gap in remarks(request).gaps):
        yield Answer("checkout", message, remedy)
