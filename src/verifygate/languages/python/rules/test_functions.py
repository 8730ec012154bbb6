"""Test functions as they are written, and what makes two of them the same."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import Function, members, parameters, spelled

_SKIPS = re.compile(r"(?:^|\.)(skip|skipif|skipIf|skipUnless|xfail|expectedFailure|importorskip|skipTest|SkipTest)$")


@dataclass(frozen=True, eq=False)
class WrittenTest:
    """`name` is qualified by its class. Parametrized cases and subclasses all share one specimen."""

    project: Codebase
    module: Source
    name: str
    node: Function

    @property
    def id(self) -> str:
        return f"{self.module.path}::{self.name.replace('.', '::')}"

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.body for node in ast.walk(statement)]

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    @property
    def body(self) -> list[ast.stmt]:
        return self.node.body[1:] if ast.get_docstring(self.node, clean=False) is not None else self.node.body

    @cached_property
    def marks(self) -> list[ast.expr]:
        """Its decorators, its class's, and the `pytestmark` of its class and module."""
        found = list(self.node.decorator_list)
        scopes = [self.module.names]
        for part in filter(None, self.owner.split(".")):
            if isinstance(owner := scopes[-1].get(part), ast.ClassDef):
                found += owner.decorator_list
                scopes.append(members(owner.body))
        for scope in scopes:
            if value := getattr(scope.get("pytestmark"), "value", None):
                found += getattr(value, "elts", [value])
        # `needs_db = pytest.mark.skipif(...)`, then `@needs_db`
        return [getattr(self.module.names.get(spelled(mark)), "value", None) or mark for mark in found]

    @cached_property
    def heading(self) -> str:
        """The text of its marks and of the tables that they name. Large tables are dear to take apart."""
        tables = (self.module.names.get(spelled(arg)) for mark in self.marks for arg in getattr(mark, "args", ()))
        return "\n".join(self.module.lines_of(node) for node in (*self.marks, *tables) if node)

    @cached_property
    def skips(self) -> set[str]:
        """Whatever in its text can stop it from counting."""
        found = set()
        if not re.search("(?i)skip|fail", self.heading + self.module.lines_of(self.node)):
            return set()
        for node in (*(inner for mark in self.marks for inner in ast.walk(mark)), *self.nodes):
            target = node.func if isinstance(node, ast.Call) else node
            if isinstance(target, ast.Attribute | ast.Name):
                name = self.module.resolve(target)
                if (match := _SKIPS.search(name)) and name.startswith(("pytest", "unittest", "self.skipTest")):
                    conditional = isinstance(node, ast.Call) and node.args and match[1] not in ("skip", "skipTest")
                    found.add(f"{match[1]}({ast.unparse(node.args[0])})" if conditional else match[1])  # type: ignore[attr-defined]
        return {skip for skip in found if not any(other.startswith(f"{skip}(") for other in found)}

    @cached_property
    def cases(self) -> list[str]:
        return list(map(ast.unparse, self.rows))

    @cached_property
    def rows(self) -> list[ast.expr]:
        """The rows of its `parametrize` tables. A table that is not written out is one starred row."""
        rows: list[ast.expr] = []
        for mark in self.marks:
            if isinstance(mark, ast.Call) and spelled(mark.func).endswith("parametrize") and len(mark.args) > 1:
                table = getattr(self.module.names.get(spelled(mark.args[1])), "value", None) or mark.args[1]
                for row in getattr(table, "elts", [table]):
                    if isinstance(row, ast.Call) and spelled(row.func).endswith("param") and row.args:
                        row = ast.Tuple(row.args, ast.Load()) if len(row.args) > 1 else row.args[0]
                    rows.append(row if hasattr(table, "elts") else ast.Starred(row, ast.Load()))
        return rows

    @cached_property
    def shape(self) -> str:
        """Its body, whatever its name, layout, docstring, local names or way of importing."""
        stored = (node.id for node in self.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        local = {name: f"${number}" for number, name in enumerate(dict.fromkeys(stored))}

        def text(node: object) -> str:
            if isinstance(node, ast.Name) and node.id in local:
                return local[node.id]
            if isinstance(node, ast.Name | ast.Attribute) and re.fullmatch(r"[\w.]+", name := spelled(node)):
                first, dot, rest = name.partition(".")
                return local[first] + dot + rest if first in local else self.module.resolve(node)
            if isinstance(node, ast.AST):
                return f"{type(node).__name__}({','.join(text(value) for _, value in ast.iter_fields(node))})"
            return f"[{','.join(map(text, node))}]" if isinstance(node, list) else repr(node)

        return text([node for node in self.body if not isinstance(node, ast.Import | ast.ImportFrom)])

    @cached_property
    def setting(self) -> tuple[object, ...]:
        """What else decides its outcome: its marks, its fixtures, its class, and the file's own names that it uses."""
        fixtures = [arg.arg for arg in parameters(self.node) if arg.arg != "self"]
        used = {*fixtures, *(node.id for node in self.nodes if isinstance(node, ast.Name))}
        own = sorted(ast.dump(self.module.names[name]) for name in used & self.module.names.keys())
        # Fixtures may come from the folder's conftest.py, and autouse ones from the file.
        place = self.module.path if self.owner or "autouse" in self.module.text else ""
        folder = self.module.path.rpartition("/")[0] if fixtures else ""
        return place, folder, self.owner, fixtures, own, "".join(self.heading.split())

    def helper(self, call: ast.Call) -> "WrittenTest | None":
        """The function on the tests' side that a call reaches: a helper, or a fixture that returns one."""
        name = spelled(call.func).partition(".")[0]
        if name != "self" and name in [arg.arg for arg in parameters(self.node)]:
            return self.fixture(name)
        first = self.module.imports.get(name)
        if first and self.project.is_product(self.module.resolve(call.func)):
            return None
        found = self.project.callee(self.module, self.owner, call)
        if found and (found[0] is self.module or self.project.roles.is_test(found[0].path)):
            return WrittenTest(self.project, *found)
        return None

    def fixture(self, name: str) -> "WrittenTest | None":
        folders = self.module.path.split("/")[:-1]
        conftests = ("/".join([*folders[:depth], "conftest.py"]) for depth in range(len(folders), -1, -1))
        for module in (self.module, *map(self.project.module, conftests)):
            for qualified in (f"{self.owner}.{name}", name):
                if module and (node := module.functions.get(qualified)):
                    return WrittenTest(self.project, module, qualified, node)
        return None

    def fixtures(self) -> Iterator["WrittenTest"]:
        for arg in parameters(self.node):
            if found := self.fixture(arg.arg):
                yield found


def specimens(project: Codebase, path: str, *, helpers: bool = False) -> list[WrittenTest]:
    """A file's tests, or with `helpers` its other functions."""
    module = project.module(path)
    if module is None:
        return []
    return [
        WrittenTest(project, module, name, node)
        for name, node in module.functions.items()
        if helpers != (node.name.startswith("test") and not _is_fixture(node))
    ]


def _is_fixture(node: Function) -> bool:
    return any("fixture" in spelled(decorator) for decorator in node.decorator_list)
