"""Which test cases are new or changed between two versions of the test files."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, assigned_names, dotted, last_name, shape
from verifygate.probe.messages import Collected, Item

# pytest and unittest find these by name, without any test naming them.
_IMPLICIT = frozenset(
    {"setUp", "tearDown", "setUpClass", "tearDownClass", "asyncSetUp", "asyncTearDown", "setUpTestData", "pytestmark"}
    | {f"{when}_{what}" for when in ("setup", "teardown") for what in ("method", "class", "module", "function")}
    | {"setUpModule", "tearDownModule"}
)
_HOLDING_BACK = frozenset({"skip", "skipif", "xfail"})
_NUMBERED = re.compile(r"(?<=[A-Za-z_])\d+(?=[-\]])")
_Key = tuple[tuple[str, ...], str]


def _is_parametrize(decorator: ast.AST) -> bool:
    return last_name(decorator) == "parametrize"


class Definitions:
    """A test file's functions, classes, variables and imports, by the classes around them and their name."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.by_key: dict[_Key, list[Statement]] = defaultdict(list)
        self.active: list[Statement] = []
        self._mentions: dict[tuple[_Key, bool], set[str]] = {}
        for statement in source.outer:
            names = _names_bound(statement.node)
            for name in names:
                self.by_key[statement.classes, name].append(statement)
            if not names and not isinstance(getattr(statement.node, "value", None), ast.Constant):
                self.active.append(statement)

    @cached_property
    def by_name(self) -> dict[str, list[_Key]]:
        found = defaultdict(list)
        for key in self.by_key:
            found[key[1]].append(key)
        return found

    def text(self, key: _Key) -> str:
        return "\n".join(
            "\n".join(self.source.lines[s.first_line - 1 : s.header_lines.stop - 1 if _is_class(s) else s.last_line])
            for s in self.by_key.get(key, ())
        )

    def shape(self, key: _Key, rows: bool) -> tuple[str, ...]:
        """Without the definition's own name, and unless `rows` without its parameter rows."""
        return tuple(word for statement in self.by_key.get(key, ()) for word in _shapes(statement, key[1], rows))

    def mentions(self, key: _Key, rows: bool) -> set[str]:
        if (key, rows) not in self._mentions:
            nodes = (node for one in self.by_key[key] for root in _roots(one, rows) for node in ast.walk(root))
            words = (getattr(node, field, None) for node in nodes for field in ("id", "attr", "arg"))
            self._mentions[key, rows] = {word for word in words if isinstance(word, str)}
        return self._mentions[key, rows]


def _is_class(statement: Statement) -> bool:
    return isinstance(statement.node, ast.ClassDef)


def _names_bound(node: ast.AST) -> list[str]:
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    return assigned_names(node)


def _roots(statement: Statement, rows: bool) -> list[ast.AST]:
    node = statement.node
    decorators = [d for d in getattr(node, "decorator_list", ()) if rows or not _is_parametrize(d)]
    if isinstance(node, FUNCTIONS):
        return [*decorators, node.args, *node.body]
    return [*decorators, *node.bases] if isinstance(node, ast.ClassDef) else [node]


def _shapes(statement: Statement, name: str, rows: bool) -> Iterator[str]:
    node = statement.node
    if isinstance(node, ast.Import | ast.ImportFrom):
        own = (alias.name for alias in node.names if (alias.asname or alias.name.partition(".")[0]) == name)
        yield f"{getattr(node, 'module', '')} {list(own)}"
        return
    yield from (shape(root) for root in _roots(statement, rows) if not isinstance(root, ast.stmt) or root is node)
    for inner in statement.walk() if statement.function else ():
        is_text = isinstance(inner.node, ast.Expr) and isinstance(inner.node.value, ast.Constant)
        if inner is not statement and not is_text:
            yield f"{len(list(inner.ancestors())) - len(statement.classes)} {inner.block} {shape(inner.node)}"


class TestChanges:
    """`before` holds the earlier version of each test file that differs; `read` gives any file as it is now."""

    __test__ = False

    def __init__(
        self,
        before: Mapping[str, Source | None],
        read: Callable[[str], Source | None],
        is_test_module: Callable[[str], bool],
    ) -> None:
        self._before = {path: Definitions(source) if source else None for path, source in before.items()}
        self._read, self._is_test_module = read, is_test_module
        self._now: dict[str, Definitions | None] = {}
        self._helpers = [path for path in before if not is_test_module(path)]
        self._answers: dict[tuple[object, ...], bool] = {}
        self._differing: dict[tuple[str, _Key, bool], bool] = {}

    def now(self, path: str) -> Definitions | None:
        if path not in self._now:
            source = self._read(path) if path.endswith(".py") else None
            self._now[path] = Definitions(source) if source else None
        return self._now[path]

    def read_ahead(self, paths: Iterable[str]) -> None:
        """Of the project's `paths`, those that `differs` will need, so that no worker waits for it later."""
        others = filter(self._is_test_module, paths) if self._helpers else ()
        for file in filter(None, map(self.now, {*self._before, *others})):
            for key in file.by_key:
                file.mentions(key, rows=False)

    def differs(self, case: Item, rows: bool) -> bool:
        """Whether its code, or any helper, fixture or constant that it names, differs."""
        question = (case.family, rows)
        if question not in self._answers:
            concerned = self._helpers or case.file in self._before or case.defined_in in self._before
            self._answers[question] = bool(concerned) and any(self._differs(*d, rows) for d in self._used(case, rows))
        return self._answers[question]

    def uncollected(self, collected: Collected) -> Iterator[str]:
        """New tests that pytest never saw: outside `testpaths`, in a class with `__init__`, or under a namesake."""
        lines = {(item.defined_in, item.line) for item in collected.items}
        opaque = {item.family.rpartition("::")[2] for item in collected.items if not item.function}
        opaque |= {name.partition("[")[0].rpartition("::")[2] for name in collected.deselected}
        set_aside = tuple(f"{collected.rootdir}/{name}".lstrip("/") for name in (*collected.skipped, *collected.errors))
        defined = {(item.defined_in, item.function) for item in collected.items}
        for path, function in self._added_functions():
            decorators = function.node.decorator_list
            seen = (path, function.first_line) in lines or (decorators and (path, function.unit) in defined)
            is_fixture = any(last_name(decorator) == "fixture" for decorator in decorators)
            if not (seen or is_fixture or function.node.name in opaque or path.startswith(set_aside)):
                place = f"{path}:{function.node.lineno}"
                yield f"The suite does not collect the new test {function.unit} ({place}), so it did not run."

    def unloaded(self, collected: Collected) -> Iterator[str]:
        """Edited test modules of which it has no test."""
        seen = {path for item in collected.items for path in (item.file, item.defined_in)}
        names = (*collected.skipped, *collected.errors, *collected.deselected)
        seen |= {f"{collected.rootdir}/{name.partition('::')[0]}".lstrip("/") for name in names}
        for path, then in self._before.items():
            now = self.now(path) if then and path not in (*self._helpers, *seen) else None
            if now and any(name.startswith("test") for name in now.by_name):
                yield f"The suite does not collect {path}, so the changes to it did not run."

    def _added_functions(self) -> Iterator[tuple[str, Statement]]:
        """Those named as tests, in test modules. Of two with one name, the second is new."""
        for path, then in self._before.items():
            now = self.now(path) if path not in self._helpers else None
            for key, statements in now.by_key.items() if now else ():
                is_new = len(statements) > len(then.by_key.get(key, ()) if then else ())
                if is_new and key[1].startswith("test"):
                    yield from ((path, statement) for statement in statements if statement.function)

    def is_inert(self) -> bool:
        """Whether the files differ only in definitions, which affect no test that does not name them."""
        for path, then in self._before.items():
            sides = (then, self.now(path))
            active = [[shape(statement.node) for statement in side.active] if side else [] for side in sides]
            if active[0] != active[1] or (then and not sides[1]):
                return False
        return True

    def new_and_changed(
        self, cases: Sequence[Item], former: Sequence[Item], compared: Collection[str]
    ) -> dict[str, bool]:
        """Each new case with True, and each changed one with False. `former` are the cases of the files `compared`."""
        known, identities = set(_identities(former).values()), _identities(cases)
        sizes_then, sizes_now = Counter(c.family for c in former), Counter(c.family for c in cases)
        gone = self._bodies((case for case in former if case.family not in sizes_now), self._before.get)
        held_back = {case.id for case in former if not _HOLDING_BACK.isdisjoint(case.markers)}
        found = {}
        for case in cases:
            if case.file not in compared:
                is_new = not self._existed(case)
            elif case.family not in sizes_then and not gone.isdisjoint(self._bodies([case], self.now)):
                continue  # renamed or moved
            else:
                # Values made from the clock or at random differ on every collection, and are not new for that.
                steady = sizes_then[case.family] == sizes_now[case.family] and not self.differs(case, rows=True)
                is_old = steady and case.doctest is None and self._existed(case)
                is_new = identities[case.id] not in known and not is_old
            is_freed = case.id in held_back and _HOLDING_BACK.isdisjoint(case.markers)  # perhaps by a hook
            if is_new or is_freed or self.differs(case, rows=case.parameters is None):
                found[case.id] = is_new
        return found

    def _bodies(self, cases: Iterable[Item], files: Callable[[str], Definitions | None]) -> set[tuple[object, ...]]:
        known = ((case, files(case.defined_in) or self.now(case.defined_in)) for case in cases)
        return {(file.shape(_key(case), False), case.parameters) for case, file in known if file}

    def _existed(self, case: Item) -> bool:
        if case.defined_in not in self._before:
            return True
        then = self._before[case.defined_in]
        return then is not None and (not case.function or _key(case) in then.by_key)

    def _differs(self, path: str, key: _Key, rows: bool) -> bool:
        if path not in self._before:
            return False
        if (path, key, rows) not in self._differing:
            then, now = self._before[path], self.now(path)
            assert now is not None
            same = then and (then.text(key) == now.text(key) or then.shape(key, rows) == now.shape(key, rows))
            self._differing[path, key, rows] = not same
        return self._differing[path, key, rows]

    def _used(self, case: Item, rows: bool) -> Iterator[tuple[str, _Key]]:
        files = {path: file for path in (case.defined_in, case.file, *self._helpers) if (file := self.now(path))}
        classes = {*case.family.split("::")[1:-1], *_key(case)[0]}
        own = files.get(case.defined_in)
        names = {*case.fixtures, *_IMPLICIT, *classes}
        if own and _key(case) in own.by_key:
            yield case.defined_in, _key(case)
            names |= own.mentions(_key(case), rows)
        elif own:  # made by a factory or a metaclass: anything in its file may matter
            yield from ((case.defined_in, key) for key in own.by_key if case.function)
        pending, seen = sorted(names), set(names)
        while pending:
            name = pending.pop()
            for path, file in files.items():
                for key in file.by_name.get(name, ()):
                    # A method of another test class is out of this test's reach; one of a helper class is not.
                    if not key[0] or key[0][-1] in seen:
                        yield path, key
                        more = file.mentions(key, rows) | _members(file, key, classes)
                        pending += more - seen
                        seen |= more


def _members(file: Definitions, key: _Key, test_classes: set[str]) -> set[str]:
    """Naming a helper class brings in all its members, tests apart."""
    if not any(map(_is_class, file.by_key[key])):
        return set()
    inside = (child for statement in file.by_key[key] for child in statement.children)
    is_test_class = key[1] in test_classes or any(
        "Test" in dotted(b) for s in file.by_key[key] for b in getattr(s.node, "bases", ())
    )
    names = (name for child in inside if not (is_test_class and child.function) for name in _names_bound(child.node))
    return {name for name in names if not name.startswith("test")}


def _key(case: Item) -> _Key:
    *classes, name = case.function.split(".")
    return tuple(classes), name


def _identities(cases: Iterable[Item]) -> dict[str, tuple[str, str, int]]:
    """By value where the values can be read. A new row shifts ids such as `case3`, so those numbers do not count."""
    seen: Counter[str] = Counter()
    found = {}
    for case in cases:
        if case.parameters is None:
            name = _NUMBERED.sub("", case.id.removeprefix(case.family))
            seen[case.family + name] += 1
            found[case.id] = case.family, name, seen[case.family + name]
        else:
            found[case.id] = case.family, case.parameters, 0
    return found
