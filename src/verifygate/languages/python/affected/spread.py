"""How far an edit spreads: to the functions whose runs it can alter, and the test files that it can alter whole."""

import ast
import sys
from collections.abc import Collection, Iterable

from verifygate.languages.base import Doubt
from verifygate.languages.python.affected import outline
from verifygate.languages.python.affected.lasting import LastingObjects, ran_beside
from verifygate.languages.python.affected.memory import alterable_names, kept_names
from verifygate.languages.python.affected.mentions import Mentions, module_name
from verifygate.languages.python.affected.test_map import TestMap
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import Statement, assigned_names
from verifygate.probe.calls import ANY_IMPORT, key_of


class Spread:
    """Tell it the edits, then call `settle`. Any method raises `Doubt` where an edit may reach any test.

    If an edit may break some import, the run `loads_everything`, whichever tests it then runs.
    """

    def __init__(self, known: TestMap, code: Codebase, new_files: Collection[str]) -> None:
        self.functions: set[str] = set()
        self.files: set[str] = set()
        self.loads_everything = False
        self._calls, self._code, self._test_files = known.calls, code, known.tests
        self._footprints = {name: family.ran for tests in known.tests.values() for name, family in tests.items()}
        self._mentions = Mentions(code, (*known.calls.modules, *(path for path in new_files if path.endswith(".py"))))
        self._lasting = LastingObjects(known.calls, self._footprints, self._mentions)
        self._doctests = [path for path in known.tests if b">>>" in self._mentions.text(path)]
        self._names: set[tuple[str, str]] = set()
        self._pending: list[tuple[str, str]] = []
        self._broken: set[str] = set()
        self._seen: set[Statement] = set()
        self._asked: set[tuple[str, bool]] = set()

    def edit(self, old: Source | None, new: Source | None) -> None:
        found = outline.difference(old, new)
        for source, statements in ((old, found.removed), (new, found.added)):
            if source is None:
                continue
            for function in (one for one in source.definitions.values() if one.unit in found.bodies):
                self.body(source, function.unit)
                self.name(alterable_names(source, function))
            for statement in statements:
                if isinstance(statement.node, ast.Import | ast.ImportFrom):
                    self._import(source, statement, old, new)
                elif outline.exports(statement):
                    self.name(_exported(old) ^ _exported(new))
                    self.name(["__all__"], module_name(source.path))
                else:
                    self._defined(source, statement, is_gone=source is old)
                if not self._is_test_module(source.path):
                    self.loads_everything |= source is old or not outline.is_harmless(source, statement)

    def _defined(self, source: Source, statement: Statement, is_gone: bool) -> None:
        """Code may also get at a module's names without spelling them."""
        path, own, mentions = source.path, module_name(source.path), self._mentions
        self.statement(source, statement, is_edited=True)
        if statement.classes or self._is_test_module(path):
            return
        if isinstance(statement.node, ast.Expr):
            self._uses(source, "__doc__")
            self.name(["__doc__"], own)
            return
        for name in (name for name in outline.bound_names(statement) if not name.startswith("__")):
            is_unused = is_gone and assigned_names(statement.node) and mentions.count(name) == 1
            if is_unused or not mentions.is_imported(path):
                raise Doubt(f"{path} sets `{name}` for code that is not the project's")
        reflecting = (one for one in (path, *mentions.having(own)) if outline.REFLECTS.search(mentions.text(one)))
        for other in filter(None, map(mentions.source, reflecting)):
            for user in (one for one in other.outer if outline.looks_into(other, one, source)):
                self.body(other, user.unit) if user.function else self.statement(other, user)

    def body(self, source: Source, unit: str) -> None:
        name = f"{source.path}:{unit}"
        if source.path in self._calls.modules and outline.may_have_run_unseen(source, unit, self._calls):
            self.name([unit.rpartition(".")[2]])
        self.function(name)

    def function(self, name: str) -> None:
        """It, or a file of data, may now give something else."""
        if name in self.functions:
            return
        self.functions.add(name)
        for importer in self._calls.importers.get(name, ()):
            self.module(importer, f"{name.replace(':', ': ')} runs as the tests are loaded")
        # A wrapper that many functions share leads to all their callers. Only those of the same tests count.
        key, pending, above = key_of(name), [name], {name}
        beside = ran_beside(self._footprints, key)
        while pending:
            self._memory_of(callee := pending.pop(), key)
            callers = [one for one in self._calls.callers.get(callee, ()) if one not in above]
            above.update(callers)
            pending += (one for one in callers if key_of(one) in beside)

    def module(self, path: str, why: str) -> None:
        """Importing it may now do anything."""
        if path == ANY_IMPORT or not self._is_test_module(path):
            raise Doubt(why)
        self.files.add(path)
        self.unimportable(path)

    def unimportable(self, path: str) -> None:
        self._broken.add(path)
        self.name([module_name(path)])

    def statement(self, source: Source, statement: Statement, is_edited: bool = False) -> None:
        """One that runs at import. If it is not edited itself, then something that it names is."""
        if statement in self._seen:
            return
        self._seen.add(statement)
        node, path = statement.node, source.path
        # A base class may keep a list of its subclasses.
        bases = (*node.bases, *(one.value for one in node.keywords)) if isinstance(node, ast.ClassDef) else ()
        if outline.acts(source, statement) or (is_edited and not all(outline.is_standard(source, b) for b in bases)):
            self.module(path, f"{path}:{statement.first_line} acts as the tests are loaded")
        if self._is_test_module(path):
            self.files.add(path)
        if statement.function:
            self.function(f"{path}:{statement.unit}")
        is_a_test = self._is_test_module(path) and statement.function and node.name.startswith("test")
        if not is_a_test:
            self.name(name for name in outline.bound_names(statement) if not statement.classes or name[:2] != "__")
        owner = next((outer for outer in statement.ancestors() if isinstance(outer.node, ast.ClassDef)), None)
        if owner and not is_a_test:
            self._class(source, owner)
        elif owner:
            self.name([owner.node.name])
        if isinstance(node, ast.ClassDef):
            self._class(source, statement)
        elif not statement.function:
            for inner in statement.children:
                self.statement(source, inner)

    def name(self, names: Iterable[str], module: str = "") -> None:
        """They may now stand for something else: anywhere, or only in files that name `module` too."""
        fresh = {(name, module) for name in names} - self._names
        self._names |= fresh
        self._pending += sorted(fresh)

    def settle(self) -> None:
        while self._pending:
            name, module = self._pending.pop()
            self.files.update(path for path in self._doctests if self._mentions.has(path, name))
            for source in self._mentions.users(name, module):
                self._uses(source, name)

    def _uses(self, source: Source, name: str) -> None:
        for statement, in_body in self._mentions.within(source, name):
            if in_body:
                self.body(source, statement.unit)
            elif not isinstance(statement.node, ast.Import | ast.ImportFrom):
                if not outline.exports(statement):
                    self.statement(source, statement)
            elif self._may_fail(source, statement, name):
                self.module(source.path, f"{source.path} imports `{name}`, which has changed or gone")
            else:
                self.name(one.asname for one in statement.node.names if one.asname and one.name == name)

    def _may_fail(self, source: Source, statement: Statement, name: str) -> bool:
        if name in map(module_name, self._broken):
            return True
        origins = (source.imports.get(one.asname or name, "") for one in statement.node.names if one.name == name)
        return any(self._code.home(origin) and not self._code.define(origin) for origin in origins)

    def _import(self, source: Source, statement: Statement, old: Source | None, new: Source | None) -> None:
        """One whose name nothing used was there for its effects, and so may be one of a module not loaded before."""
        before, after = (side.imports if side else {} for side in (old, new))
        names, path = outline.bound_names(statement), source.path
        rebound = names & {name for name, *_ in outline.imported(old) ^ outline.imported(new)}
        if source is old:
            submodules = [one.name for one in statement.node.names if "." in one.name]
            unused = (*(before.get(name, name) for name in rebound if name not in source.uses), *submodules)
            acts = any(origin.partition(".")[0] not in sys.stdlib_module_names for origin in unused)
            self.name(rebound, module_name(path))
        else:
            origins = (*(after.get(name, "") for name in names), *(one.name for one in statement.node.names))
            acts = any(home[0] not in self._mentions.loaded for home in map(self._code.home, origins) if home)
        if acts or "*" in names:
            self.module(path, f"{path}:{statement.first_line} changes what is imported")
        for name in sorted(rebound) if new else ():
            assert new is not None
            self._uses(new, name)

    def _class(self, source: Source, statement: Statement) -> None:
        if outline.acts(source, statement):
            self.module(source.path, f"{source.path}:{statement.first_line} acts as the tests are loaded")
        self.name([statement.node.name])
        for method in (inner for inner in statement.walk() if inner.function is inner):
            self.function(f"{source.path}:{method.unit}")

    def _memory_of(self, name: str, edited: str) -> None:
        """What it may keep of the work of the function with the key `edited`."""
        path, _, unit = name.rpartition(":")
        owner, _, own_name = unit.rpartition(".")
        has_lasting_objects = self._lasting.meet(owner, edited)
        if (name, has_lasting_objects) in self._asked:
            return
        self._asked.add((name, has_lasting_objects))
        is_a_test = own_name.startswith("test") and self._is_test_module(path)
        source = None if is_a_test or unit.startswith("<") else self._mentions.source(path)
        for function in (one for one in source.definitions.values() if one.unit == unit) if source else ():
            assert source is not None
            # What the set-up of a test class keeps, each of its tests has been credited with.
            kept = kept_names(source, function, has_lasting_objects, not self._code.is_test(path))
            for one in sorted(kept):
                self._uses(source, one)
            self.name(kept, module_name(path) if self._is_test_module(path) else "")

    def _is_test_module(self, path: str) -> bool:
        return self._code.roles.is_test_module(path) or (path in self._test_files and self._code.is_test(path))


def _exported(source: Source | None) -> set[str]:
    lists = (one for one in source.outer if outline.exports(one)) if source else ()
    return {word for one in lists for word in outline.words(one.header_nodes())}
