"""Test files as text: where they go, and what is added to them. What is there already is never changed."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from verifygate.errors import VerifygateError
from verifygate.files import write_atomic
from verifygate.languages.paths import python_tests
from verifygate.testgen.search.bench import Searcher
from verifygate.testgen.search.explore import Draft, Target
from verifygate.testgen.search.formatting import Formatter
from verifygate.testgen.search.inside.cases import bound_name, function
from verifygate.testgen.search.naming import name_for


@dataclass(frozen=True)
class NewTest:
    """`comment` stands above the test. `import_root` is a folder that its file must put on `sys.path`, if any."""

    target: Target
    draft: Draft
    path: str
    name: str
    comment: str
    import_root: str | None = None

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"


def destination(stem: str, source: str, paths: Collection[str]) -> str:
    """A file beside the project's tests, named as they are. Of several folders, the one nearest to the source."""
    tests = [PurePosixPath(path) for path in python_tests(paths) if "_" in path.rpartition("/")[2]]
    projects = ("pyproject.toml", "setup.py", "setup.cfg")
    homes = (up for up in PurePosixPath(source).parents if any(str(up / name) in paths for name in projects))
    home = next(homes, PurePosixPath())
    near = [test for test in tests if test.is_relative_to(home)]
    folders = Counter(test.parent for test in near)
    folder = min(folders, key=lambda up: (up.name not in ("tests", "test"), -folders[up], up), default=home / "tests")
    suffixed = near and not any(test.name.startswith("test_") for test in near)
    return str(folder / (f"{stem}_test.py" if suffixed else f"test_{stem}.py"))


class Files:
    """The test files of one run. `header` is the docstring of a new one."""

    def __init__(self, root: Path, header: str) -> None:
        self._root = root
        self._header = header
        self._before: dict[str, bytes] = {}
        self._names: set[str] = set()

    def _existing(self, path: str) -> bytes:
        if path not in self._before:
            file = self._root / path
            if not file.resolve().is_relative_to(self._root):
                raise VerifygateError(f"{path} leads out of the repository.", "Replace the link with a real file.")
            self._before[path] = file.read_bytes() if file.exists() else b""
            self._names.update(re.findall(r"def (test\w*)", self._before[path].decode(errors="replace")))
        return self._before[path]

    def new_test(self, target: Target, draft: Draft, path: str, comment: str, root: str | None = None) -> NewTest:
        self._existing(path)
        name = name_for(target.name, draft, self._names)
        self._names.add(name)
        return NewTest(target, draft, path, name, comment, root)

    def additions(self, tests: Iterable[NewTest], wrong: bool = False) -> dict[str, str]:
        by_path: dict[str, list[NewTest]] = defaultdict(list)
        for test in tests:
            by_path[test.path].append(test)
        return {path: self._addition(path, own, wrong) for path, own in by_path.items()}

    def contents(self, tests: Iterable[NewTest], wrong: bool = False) -> dict[str, bytes]:
        return {path: appended(self._existing(path), text) for path, text in self.additions(tests, wrong).items()}

    def saver(self, tests: Sequence[NewTest], bench: Searcher) -> Callable[[], None]:
        """What it adds is formatted now, while there is a snapshot to do that in."""
        texts = self.additions(tests)
        formatter = Formatter(bench, min(texts, default=""))
        for path, content in self.contents(tests).items():
            if (tidy := formatter.formatted(path, old := self._existing(path), content)).startswith(old):
                texts[path] = tidy[len(old) :].decode().replace("\r\n", "\n")

        def save() -> None:
            for path, text in texts.items():
                file = self._root / path  # read again: it may have been edited during the run
                write_atomic(file, appended(file.read_bytes() if file.exists() else b"", text))

        return save

    def _addition(self, path: str, tests: list[NewTest], wrong: bool) -> str:
        old = self._existing(path).decode(errors="replace")
        wanted = {line for test in tests for line in test.draft.imports}
        if old:
            at_top = wanted & set(old.splitlines())
            head = ""
        else:
            meanings = Counter(name for name, _ in {(bound_name(line), _meaning(line)) for line in wanted})
            at_top = {line for line in wanted if meanings[bound_name(line)] == 1}
            head = self._head(path, at_top, tests[0].import_root)
        blocks = []
        for test in tests:
            statements = [*sorted(set(test.draft.imports) - at_top), *(test.draft.wrong if wrong else test.draft.body)]
            comment = "".join(f"# {_one_line(line)}\n" for line in test.comment.split("\n"))
            blocks.append(f"\n\n{comment}{function(test.name, statements)}")
        return head + "".join(blocks)

    def _head(self, path: str, imports: set[str], root: str | None) -> str:
        def block(keep: Callable[[str], bool]) -> str:
            lines = sorted(filter(keep, imports), key=lambda line: (line.startswith("from"), line))
            return "".join(f"{line}\n" for line in lines)

        def standard(line: str) -> bool:
            return line.split()[1].split(".")[0] in sys.stdlib_module_names

        finder = ""
        if root is not None:
            imports = imports | {"import pathlib", "import sys"}
            folder = f"pathlib.Path(__file__).parents[{len(PurePosixPath(path).parents) - 1}]"
            finder = f"sys.path.insert(0, str({folder}{f' / {root!r}' if root else ''}))  # it is not installed\n"
        rest = block(lambda line: not standard(line) and line != "import pytest")
        parts = [f'"""{self._header}"""\n', block(standard), block("import pytest".__eq__), finder, rest]
        return "\n".join(filter(None, parts))


def _meaning(line: str) -> str:
    """`import a.b` and `import a.c` bind the same thing."""
    return "" if line.startswith("import ") and " as " not in line else line


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def appended(old: bytes, addition: str) -> bytes:
    end = "\r\n" if b"\r\n" in old else "\n"
    unended = "\n" if old and not old.endswith(b"\n") else ""
    return old + (unended + addition).replace("\n", end).encode()
