"""What the search needs to know of a Python file, read without running it."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from verifygate.languages.python.source.file import TooDeep, Unreadable, read_source
from verifygate.languages.python.source.nodes import Function
from verifygate.model.evidence import Mutant

MAX_SOURCE_BYTES = 2 << 20
_MAX_CONSTANTS = 80


@dataclass(frozen=True)
class Definition:
    """A function at the top of a module, or a method. `name` is `function` or `Class.method`."""

    name: str
    node: Function

    @property
    def span(self) -> tuple[int, int]:
        first = min(node.lineno for node in (self.node, *self.node.decorator_list))
        return first, self.node.end_lineno or first

    @property
    def public(self) -> bool:
        return not any(part.startswith("_") and not part.endswith("__") for part in self.name.split("."))

    @cached_property
    def mentions(self) -> frozenset[str]:
        return frozenset(mentioned(self.node))


def mentioned(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute):
            yield node.id if isinstance(node, ast.Name) else node.attr


def import_name(path: str, known: Collection[str]) -> tuple[str, str]:
    """The folder that a file is imported from, and its module name there."""
    file = PurePosixPath(path)
    root = file.parent
    while root.name and f"{root}/__init__.py" in known:
        root = root.parent
    for folder in (root, *root.parents):  # a package without __init__.py still starts where the project's code does
        projects = (str(folder / name) for name in ("pyproject.toml", "setup.py", "setup.cfg"))
        named = all(part.isidentifier() for part in root.relative_to(folder).parts)
        if named and (folder.name in ("src", "lib", "") or any(name in known for name in projects)):
            root = folder
            break
    parts = file.relative_to(root).with_suffix("").parts
    return "" if root == PurePosixPath() else str(root), ".".join(part for part in parts if part != "__init__")


class Subject:
    """The search's questions about a `Source`. Raises `Unreadable` if this interpreter cannot read the file."""

    def __init__(self, path: str, content: bytes, known: Collection[str]) -> None:
        if len(content) > MAX_SOURCE_BYTES:
            raise Unreadable(f"it is larger than {MAX_SOURCE_BYTES >> 20} MiB")
        self.path = path
        self.content = content
        self.root, self.module = import_name(path, known)
        self.parsed = read_source(path, content, name=self.module)
        if self.parsed.is_too_deep:
            raise TooDeep
        self.text, self.tree = self.parsed.text, self.parsed.tree
        written = self.parsed.definitions.items()
        self.definitions = [Definition(name, found.node) for (name, mark, _), found in written if mark != "overload"]

    def with_mutant(self, mutant: Mutant) -> bytes:
        return self.parsed.with_lines(mutant.line, mutant.end_line, mutant.mutated).encode(self.parsed.encoding)

    def at(self, line: int) -> Definition | None:
        return next((each for each in self.definitions if each.span[0] <= line <= each.span[1]), None)

    def ways_in(self, start: Definition) -> list[Definition]:
        """The definition itself if it is public, and otherwise its nearest public callers in this file."""
        found, layer = [start], [start]
        while layer and not any(each.public for each in layer):
            names = {part for each in layer for part in each.name.split(".") if part.startswith("_")} - {"__init__"}
            layer = [each for each in self.definitions if each not in found and each.mentions & names]
            found += layer
        return [each for each in layer if each.public]

    def helpers(self, start: Definition) -> list[Definition]:
        """The private definitions of this file that it may call, directly or through each other."""
        found = [start]
        for caller in found:
            called = (each for each in self.definitions if caller.mentions & {each.node.name, each.name.split(".")[0]})
            found += [each for each in called if not each.public and each not in found]
        return found[1:]

    def partners(self, start: Definition) -> list[Definition]:
        """The methods of its class that use an attribute which it sets, and what these call in this file."""
        nodes = (node for node in ast.walk(start.node) if isinstance(node, ast.Attribute))
        changed, owner = {node.attr for node in nodes if isinstance(node.ctx, ast.Store)}, start.name.rpartition(".")[0]
        found = [each for each in self.definitions if each.name.startswith(f"{owner}.") and each.mentions & changed]
        for caller in (found := [start, *(each for each in found if each is not start)]):
            called = caller.mentions | {f"{owner}.{name}" for name in caller.mentions}
            found += [each for each in self.definitions if each.name in called and each not in found]
        return found[1:]

    @cached_property
    def assigned(self) -> dict[str, ast.expr]:
        """Values given to names outside any function."""
        found: dict[str, ast.expr] = {}
        pending: list[ast.AST] = [self.tree]
        for node in pending:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                found.update({target.id: node.value for target in targets if isinstance(target, ast.Name)})
            elif not isinstance(node, Function | ast.expr):
                pending += ast.iter_child_nodes(node)
        return found

    def constants(self, trees: list[ast.AST]) -> list[str]:
        """The numbers and short strings in these trees and in the module's values that they name."""
        named = dict.fromkeys(name for tree in trees for name in mentioned(tree) if name in self.assigned)
        nodes = [node for tree in (*trees, *(self.assigned[name] for name in named)) for node in ast.walk(tree)]
        prose = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        said = (ast.get_docstring(node) or "" for node in nodes if isinstance(node, Function))
        quoted = (word for text in said for _, word in re.findall(r"""(["'])([^\s"']{1,30})\1""", text))
        values = (*(_value(node) for node in nodes if id(node) not in prose), *quoted)
        return list(dict.fromkeys(repr(value) for value in values if value is not None))[:_MAX_CONSTANTS]


def compared(tree: ast.AST) -> Iterator[str]:
    """The constants with which it compares something, or its start or end."""
    for node in ast.walk(tree):
        sides: list[ast.expr] = []
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith"):
            sides = node.args[:1]
        values = (_value(one) for side in sides for one in getattr(side, "elts", [side]))
        yield from (repr(value) for value in values if value is not None)


def _value(node: ast.AST) -> str | float | None:
    if isinstance(node, ast.BinOp):
        left, right = (getattr(side, "value", None) for side in (node.left, node.right))
        if type(left) is int and type(right) is int and isinstance(node.op, ast.Mult | ast.Pow) and left < 10**9:
            return left * right if isinstance(node.op, ast.Mult) else left**right if right <= 100 else None
    value = node.value if isinstance(node, ast.Constant) else None
    if isinstance(value, str):
        return value if len(value) <= 30 else None
    return value if isinstance(value, int | float) and type(value) is not bool and value < 1e300 else None
