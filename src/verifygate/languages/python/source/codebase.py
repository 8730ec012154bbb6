"""The project's Python files on one side of the change, parsed on demand, and what their names refer to."""

import ast
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from verifygate.model.change import Change

Function = ast.FunctionDef | ast.AsyncFunctionDef
_COMPOUND = (ast.If, ast.Try, ast.TryStar, ast.With, ast.AsyncWith, ast.For, ast.AsyncFor, ast.While, ast.Match)
_MAX_BYTES = 4 << 20
_TEST_FOLDERS = {"test", "tests", "testing"}


def is_test_name(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith("test_") or name.endswith("_test.py") or name == "tests.py"


def is_test_side(path: str) -> bool:
    """A test file, or support for tests. `testing` counts only at the top: inside a package it is often an API."""
    *folders, name = path.split("/")
    in_folder = any(f in _TEST_FOLDERS and (f != "testing" or depth == 0) for depth, f in enumerate(folders))
    return in_folder or is_test_name(path) or name == "conftest.py"


def dotted(node: ast.AST) -> str:
    """`a.b.c` as text. A call or subscript in the chain leaves `()` or `[]`, and anything else `?`."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return f"{dotted(owner)}.{name}"
        case ast.Call(function):
            return f"{dotted(function)}()"
        case ast.Subscript(owner):
            return f"{dotted(owner)}[]"
        case ast.Await(value):
            return dotted(value)
    return "?"


def statements(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """A scope's own statements, through `if`, `try` and `with`."""
    for node in body:
        yield node
        if isinstance(node, _COMPOUND):
            for part in ("body", "orelse", "finalbody"):
                yield from statements(getattr(node, part, ()))
            for handler in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                yield from statements(handler.body)


def first_line(node: Function | ast.ClassDef) -> int:
    return min(part.lineno for part in (node, *node.decorator_list))


def span(node: ast.stmt | ast.expr) -> range:
    start = first_line(node) if isinstance(node, Function | ast.ClassDef) else node.lineno
    return range(start, (node.end_lineno or node.lineno) + 1)


def parameters(function: Function) -> list[ast.arg]:
    args = function.args
    return [*args.posonlyargs, *args.args, *args.kwonlyargs]


class Module:
    def __init__(self, path: str, name: str, text: str, tree: ast.Module) -> None:
        self.path, self.name, self.text, self.tree = path, name, text, tree

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def imports(self) -> dict[str, str]:
        """Each imported name, from any scope of the file, with the dotted path that it stands for."""
        package = self.name.split(".")[: None if self.path.endswith("__init__.py") else -1]
        found = {}
        pending, nested = [self.tree.body], re.search(r"(?m)^[ \t]+(?:from \S+ )?import ", self.text)
        while pending:
            for node in statements(pending.pop()):
                if nested and isinstance(node, Function | ast.ClassDef):
                    pending.append(node.body)
                elif isinstance(node, ast.Import):
                    for alias in node.names:
                        top = alias.name.partition(".")[0]
                        found[alias.asname or top] = alias.name if alias.asname else top
                elif isinstance(node, ast.ImportFrom):
                    base = package[: len(package) - node.level + 1] if node.level else []
                    home = ".".join([*base, *filter(None, [node.module])])
                    for alias in node.names:
                        key = f"*{home}" if alias.name == "*" else alias.asname or alias.name
                        found[key] = home if alias.name == "*" else f"{home}.{alias.name}".lstrip(".")
        return found

    @cached_property
    def names(self) -> dict[str, ast.stmt]:
        return members(self.tree.body)

    @cached_property
    def functions(self) -> dict[str, Function]:
        """By qualified name, methods included. A later definition replaces an earlier one, as it does when run."""
        found: dict[str, Function] = {}

        def visit(body: list[ast.stmt], prefix: str) -> None:
            for node in statements(body):
                if isinstance(node, Function):
                    found[prefix + node.name] = node
                elif isinstance(node, ast.ClassDef):
                    visit(node.body, f"{prefix}{node.name}.")

        visit(self.tree.body, "")
        return found

    def resolve(self, node: ast.AST) -> str:
        """The dotted path of an expression, with its first name followed through the imports."""
        first, dot, rest = dotted(node).partition(".")
        name = first.rstrip("()[]")
        return self.imports.get(name, name) + first[len(name) :] + dot + rest

    def source(self, node: ast.stmt | ast.expr) -> str:
        lines = span(node)
        return "\n".join(self.lines[lines.start - 1 : lines.stop - 1])


def members(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    found: dict[str, ast.stmt] = {}
    for node in statements(body):
        if isinstance(node, Function | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                found.update(
                    {name.id: node for name in getattr(target, "elts", [target]) if isinstance(name, ast.Name)}
                )
    return found


class Codebase:
    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes | None]) -> None:
        self.paths = sorted(path for path in paths if path.endswith(".py"))
        self.read = read
        self._known = set(self.paths)
        self._modules: dict[str, Module | None] = {}

    @classmethod
    def both_sides(cls, change: Change, root: Path) -> tuple["Codebase", "Codebase"]:
        """The parent and HEAD. `root` holds HEAD's files."""

        def unchanged(path: str) -> bytes | None:
            try:
                return (root / path).read_bytes()
            except OSError:
                return None

        new = {file.path: file.new for file in change.files}
        old = {**dict.fromkeys(new), **{file.old_path: file.old for file in change.files}}
        old_paths = {path for path in (*change.paths, *old) if old.get(path, b"") is not None}
        new_paths = {path for path in change.paths if new.get(path, b"") is not None}
        return (
            cls(old_paths, lambda path: old[path] if path in old else unchanged(path)),
            cls(new_paths, lambda path: new[path] if path in new else unchanged(path)),
        )

    def __contains__(self, path: str) -> bool:
        return path in self._known

    def name_of(self, path: str) -> str:
        """The name under which a file is imported: from below `src`, or from its outermost package."""
        *folders, stem = path.removesuffix(".py").split("/")
        packages = (i for i in range(len(folders)) if "/".join([*folders[: i + 1], "__init__.py"]) in self._known)
        start = folders.index("src") + 1 if "src" in folders else next(packages, 0)
        return ".".join([*folders[start:], *([] if stem == "__init__" else [stem])])

    @cached_property
    def _by_name(self) -> dict[str, str]:
        # pytest puts a test's own folder on the path, so support modules go by their bare names too.
        bare = {path.rpartition("/")[2].removesuffix(".py"): path for path in self.paths if is_test_side(path)}
        return {**bare, **{self.name_of(path): path for path in self.paths}}

    def module(self, path: str) -> Module | None:
        """None for a file that is absent or does not parse: the suite's own run reports that."""
        if path not in self._modules:
            self._modules[path] = None
            data = self.read(path) if path in self._known else None
            if data is not None and len(data) <= _MAX_BYTES:
                try:
                    text = decode_source(data)
                    with warnings.catch_warnings(action="ignore"):
                        self._modules[path] = Module(path, self.name_of(path), text, ast.parse(text))
                except (SyntaxError, ValueError, RecursionError):
                    pass
        return self._modules[path]

    def adopt(self, path: str, text: str, tree: ast.Module) -> None:
        if path in self._known:
            self._modules[path] = Module(path, self.name_of(path), text, tree)

    def home(self, name: str) -> tuple[str, list[str]] | None:
        """The file in which a dotted path starts, and the rest of the path."""
        parts = name.split(".")
        for length in range(len(parts), 0, -1):
            if path := self._by_name.get(".".join(parts[:length])):
                return path, parts[length:]
        return None

    def is_product(self, name: str) -> bool:
        found = self.home(name)
        return found is not None and not is_test_side(found[0])

    def define(self, name: str, hops: int = 6) -> tuple[Module, ast.AST] | None:
        """Where the project defines a dotted path, through re-exports. None if it leads outside."""
        found = self.home(name)
        module = self.module(found[0]) if found and hops else None
        if not found or module is None:
            return None
        if not found[1]:
            return module, module.tree
        first, *rest = found[1]
        first = first.removesuffix("()")
        if node := module.names.get(first):
            for part in rest:
                node = members(node.body).get(part.removesuffix("()"), node) if isinstance(node, ast.ClassDef) else node
            return module, node
        stars = [f"{home}.{first}" for key, home in module.imports.items() if key.startswith("*")]
        for origin in [module.imports[first]] if first in module.imports else stars:
            if definition := self.define(".".join([origin, *rest]), hops - 1):
                return definition
        return None

    def callee(self, module: Module, owner: str, call: ast.Call) -> tuple[Module, str, Function] | None:
        """The project's function that a call in the class `owner` (or in none) reaches, where the text shows it."""
        name = dotted(call.func)
        receiver, _, method = name.partition(".")
        if receiver in ("self", "cls", "super()") and method.isidentifier():
            return self.method(module, owner, method)
        if name in module.functions:
            return module, name, module.functions[name]
        found = self.define(module.resolve(call.func)) if receiver in module.imports else None
        if found and isinstance(found[1], Function):
            return found[0], next((k for k, node in found[0].functions.items() if node is found[1]), ""), found[1]
        return None

    def method(self, module: Module, owner: str, name: str, hops: int = 6) -> tuple[Module, str, Function] | None:
        if node := module.functions.get(f"{owner}.{name}"):
            return module, f"{owner}.{name}", node
        for base in getattr(module.names.get(owner), "bases", ()) if hops else ():
            local = module.names.get(dotted(base))
            home, parent = (module, local) if local else self.define(module.resolve(base)) or (module, None)
            if isinstance(parent, ast.ClassDef) and (found := self.method(home, parent.name, name, hops - 1)):
                return found
        return None
