"""What has been edited since an earlier run, where that is only tests and the bodies of functions."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from verifygate.change.git import Git
from verifygate.languages.base import Doubt, Request
from verifygate.languages.python.affected.earlier_tree import EarlierTree
from verifygate.languages.python.affected.outline import acts, difference, is_standard, may_have_run_unseen
from verifygate.languages.python.changed_tests import TestChanges
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.library_state import may_alter_a_library
from verifygate.languages.python.source.statements import Statement
from verifygate.model.ids import digest
from verifygate.probe.calls import DATA, Calls
from verifygate.probe.messages import Item


def case_digests(items: Iterable[Item]) -> dict[str, str]:
    """By id: of what a case is made of, besides its code."""
    return {item.id: digest(item.parameters, item.fixtures, item.markers, item.doctest) for item in items}


class Edits:
    """`functions` are as footprints name them. Raises `Doubt` for an edit that may show in any other way.

    `calls` are a whole run's, and `at_import` more functions that are known to run then.
    """

    def __init__(
        self, request: Request, reader: Reader, tree: EarlierTree, calls: Calls | None, at_import: Collection[str] = ()
    ) -> None:
        self._now, self._calls, self._at_import = reader.new, calls, at_import
        self.paths, is_a_test = tree.differing(request.lab.copied.digests), reader.new.roles.is_test_module
        if not all(path.endswith(".py") and not path.endswith("conftest.py") for path in self.paths):
            raise Doubt("more than code has changed")
        then = self._then = Codebase(tree.digests, tree.reader(Git(request.change.root)), newer=reader.newer)
        tests = list(filter(is_a_test, self.paths))
        self._tests = TestChanges({path: then.module(path) for path in tests}, self._now.module, is_a_test)
        if not self._tests.is_inert() or self._is_imported(tests):
            raise Doubt("more than tests has changed in a test module")
        sources = (path for path in self.paths if path not in tests)
        self.functions = {name for path in sources for name in self._functions_in(path, then.module(path))}

    def cases(self, items: Sequence[Item], former: Mapping[str, str]) -> set[str]:
        """Those that are new or edited. `former` are the earlier run's `case_digests`."""
        now = case_digests(items)
        others = (item for item in items if former.get(item.id) == now[item.id])
        return now.keys() - {item.id for item in others if not self._tests.differs(item, rows=item.parameters is None)}

    def acts_at_import(self) -> bool:
        """Whether a definition that a test module has gained or lost may register something, or set something up."""
        for path in filter(self._now.roles.is_test_module, self.paths):
            old, new = self._then.module(path), self._now.module(path)
            found = difference(old, new)
            for source, statements in ((old, found.removed), (new, found.added)):
                if source and any(_acts_or_inherits(source, one) for one in statements):
                    return True
        return False

    def may_alter_a_library(self, functions: Iterable[str], own: Collection[str]) -> bool:
        """Whether one of these does, or an edited one did. `own` are the project's packages."""
        asked = [*((self._now, name) for name in functions), *((self._then, name) for name in self.functions)]
        for code, (path, _, unit) in ((code, name.rpartition(":")) for code, name in asked):
            source = code.module(path) if unit != DATA else None
            namesakes = (one for one in (source.definitions.values() if source else ()) if one.unit == unit)
            if source and any(may_alter_a_library(source, one, own) for one in namesakes):
                return True
        return False

    def _functions_in(self, path: str, old: Source | None) -> list[str]:
        new, calls = self._now.module(path), self._calls
        if not (old and new and calls and path in calls.modules) or f"{path}:{DATA}" in calls.callers:
            raise Doubt(f"it is not known which tests use {path}")
        found = difference(old, new)
        helpers = [one for one in found.added if one.function and not (one.parent or acts(new, one))]
        names = [f"{path}:{unit}" for unit in (*found.bodies, *(one.unit for one in helpers))]
        is_new = helpers == found.added and not any(one.unit in old.text for one in helpers)
        is_hidden = any(may_have_run_unseen(new, unit, calls) for unit in found.bodies)
        if found.removed or not is_new or is_hidden or not {*self._at_import, *calls.importers}.isdisjoint(names):
            raise Doubt(f"the edit to {path} may act at import")
        return names

    def _is_imported(self, paths: list[str]) -> bool:
        """What one test module takes from another is not followed."""
        stems = "|".join(re.escape(path.rpartition("/")[2].removesuffix(".py")) for path in paths)
        imports = re.compile(rf"^\s*(?:from|import)\s[^\n]*\b(?:{stems})\b".encode(errors="replace"), re.M)
        tests = filter(self._now.roles.is_test, self._now.paths)
        return bool(paths) and any(imports.search(self._now.read(path) or b"") for path in tests)


def _acts_or_inherits(source: Source, statement: Statement) -> bool:
    bases = getattr(statement.node, "bases", ())
    return acts(source, statement, ("pytest.",)) or not all(is_standard(source, base) for base in bases)
