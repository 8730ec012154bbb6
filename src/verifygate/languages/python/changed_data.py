"""A test is its code and its data: which changed files are tests' data, and which tests they change."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from verifygate.files import Read
from verifygate.languages.paths import PYTEST_SETTINGS, Roles
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.suffixes import is_code
from verifygate.model.change import FileChange
from verifygate.probe.messages import Item


class ChangedData:
    """`files` are the change's. `paths` are all that `read` gives."""

    def __init__(
        self, files: Sequence[FileChange], paths: Sequence[str], read: Read, roles: Roles, coverage: CoverageMap
    ) -> None:
        self._paths, self._read, self._roles, self._coverage = paths, read, roles, coverage
        self._changed = [f for f in files if f.regular and posixpath.basename(f.path) not in PYTEST_SETTINGS]
        self._items = coverage.collected.items
        self._by_file: dict[str, list[Item]] = defaultdict(list)
        for item in self._items:
            self._by_file[item.file].append(item)

    @cached_property
    def files(self) -> list[FileChange]:
        """Those that go to the parent with the tests, wherever they live."""
        return [file for file in self._changed if not file.path.endswith(".py") and self._serves_tests(file)]

    def shapes_the_collection(self) -> bool:
        """Whether the parent's copy of one of them may give rise to other cases, or to other marks."""
        return any(file.path in self._coverage.at_import.reads or file.path in self._by_file for file in self.files)

    def tests(self) -> Iterator[str]:
        """A test may come more than once."""
        for file in self.files:
            yield from self._readers(file.path)
            # Cases with values that can be compared are told apart by those.
            yield from (item.id for item in self._read_at_import(file.path) if not item.parameters)
            yield from (item.id for item in self._by_file.get(file.path, ()) if item.doctest is None)
            if file.path not in self._coverage.reads:  # but perhaps by another process, or by native code
                yield from (item.id for module in self._namesakes(file.path) for item in self._by_file[module])
        helpers = [f for f in self._changed if f.path.endswith("conftest.py") or f in self.files]
        words = {word for file in helpers if self._is_a_list(file) for word in _changed_words(file)}
        yield from (item.id for item in self._items if item.family.rpartition("::")[2] in words)

    def doubts(self) -> Iterator[str]:
        """Tests may open the product's own data, too."""
        for file in self.files:
            if file.old is not None and not self._is_plainly_data(file.path):
                yield (
                    f"Only tests open {file.path}, so it went to the parent with them. "
                    "If it is a part of the fix, list it under `include`."
                )

    def _is_plainly_data(self, path: str) -> bool:
        return self._roles.is_test(path) or path in self._by_file or bool(self._namesakes(path) and not is_code(path))

    def _serves_tests(self, file: FileChange) -> bool:
        path = file.path
        if self._is_plainly_data(path):
            return True
        if path not in self._coverage.reads or self._roles.is_included(path):
            return False
        if all(opener and self._roles.is_test(opener) for opener in self._coverage.openers.get(path, ())):
            # A test that runs none of the changed code is a test of the file itself.
            results, names = self._coverage.results, [*self._readers(path), *(i.id for i in self._read_at_import(path))]
            readers = (results[name] for name in names if name in results)
            return file.old is None or self._is_a_list(file) or any(one.reached.hits for one in readers)
        return file.old is None and self._is_named_by_tests_alone(path)

    def _is_a_list(self, file: FileChange) -> bool:
        """Of tests, such as those that are known to fail: a hook has it before any test runs."""
        hooks = (opener for opener in self._coverage.openers.get(file.path, ()) if opener.endswith("conftest.py"))
        return file.path.endswith("conftest.py") or (file.path in self._coverage.at_import.reads and any(hooks))

    def _namesakes(self, path: str) -> list[str]:
        """Test modules after which the file, or a folder of it, is named."""
        names = {part.partition(".")[0] for part in path.split("/")}
        modules = (module for module in self._by_file if module.endswith(".py") and self._roles.is_test_module(module))
        beside = (module for module in modules if path.startswith(posixpath.dirname(module)))
        return [module for module in beside if posixpath.basename(module).removesuffix(".py") in names - {"tests"}]

    def _readers(self, path: str) -> Iterator[str]:
        readers = [name for name, result in self._coverage.results.items() if path in result.reached.reads]
        yield from readers
        if len(readers) == 1 and (first := self._coverage.items.get(readers[0])):
            yield from self._heirs(first, path)

    def _heirs(self, first: Item, path: str) -> Iterator[str]:
        """What one test opens, a fixture or a cache may keep for later ones of its module that open none like it."""
        module, results = self._by_file[first.file], self._coverage.results
        is_kept = first.file in self._namesakes(path) or first.id in self._coverage.baseline.leave_state
        for item in module[module.index(first) + 1 :]:
            opened = results[item.id].reached.reads if item.id in results else ()
            has_its_own = posixpath.dirname(path) in map(posixpath.dirname, opened)
            if (
                set(first.fixtures) <= set(item.fixtures)
                and (is_kept or self._has_rare_fixture(first))
                and not has_its_own
            ):
                yield item.id

    def _has_rare_fixture(self, test: Item) -> bool:
        return any(name not in item.fixtures for item in self._items for name in test.fixtures)

    def _read_at_import(self, path: str) -> list[Item]:
        modules = (opener for file, opener in self._coverage.at_import.openers if file == path)
        return [item for module in modules for item in self._by_file.get(module, ())]

    def _is_named_by_tests_alone(self, path: str) -> bool:
        *_, folder, name = (part.encode(errors="replace") for part in ("", *path.split("/")))
        texts = {source: self._read(source) or b"" for source in self._paths if source.endswith(".py")}
        quoted = re.compile(rb"""["'/]%s["'/]""" % re.escape(folder))
        naming = [source for source, text in texts.items() if name in text]
        products = (text for source, text in texts.items() if not self._roles.is_test(source))
        return bool(naming) and all(map(self._roles.is_test, naming)) and not any(map(quoted.search, products))


def _changed_words(file: FileChange) -> set[str]:
    """Those that only one side has."""
    old, new = (set(re.findall(r"\w+", (side or b"").decode(errors="replace"))) for side in (file.old, file.new))
    return old ^ new
