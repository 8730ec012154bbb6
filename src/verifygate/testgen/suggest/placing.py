"""A new test as the author of its neighbour would have written it: the same names, class, assertions and layout."""

import ast
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from verifygate.languages.python.source.nodes import names_in, spelled
from verifygate.testgen.search.inside.cases import bound_name, fixtures_in, needed
from verifygate.testgen.suggest.existing import ExistingTest, Insertion, SuiteFile, unused

_Import = ast.Import | ast.ImportFrom


@dataclass(frozen=True)
class Placed:
    """`name` is what follows the file in its id. `code` shows it, with the imports that it adds."""

    name: str
    code: str
    insertions: tuple[Insertion, ...]


def _imported(statements: Sequence[ast.stmt]) -> dict[str, str]:
    """By the text with which code names it, the full name of each thing that they import."""
    found: dict[str, str] = {}
    for statement in statements:
        if isinstance(statement, ast.Import):
            found |= {one.asname or one.name: one.name for one in statement.names}
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            found |= {one.asname or one.name: f"{statement.module}.{one.name}" for one in statement.names}
    return found


def _root(text: str) -> str:
    return text.partition(".")[0]


class _Respelling(ast.NodeTransformer):
    """From `ours`, the test's imports, to `theirs`. It notes which it has `used`, and which of ours are `left`."""

    def __init__(self, ours: Mapping[str, str], theirs: Mapping[str, str]) -> None:
        self._ours = {_root(text): _root(full) if text == full else full for text, full in ours.items()}
        self._theirs = {full: text for text, full in theirs.items()}
        self.used: set[str] = set()
        self.left: set[str] = set()

    def visit(self, node: ast.AST) -> ast.AST:
        first, dot, rest = spelled(node).partition(".")
        if first in self._ours and not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            text = self._theirs.get(self._ours[first] + dot + rest)
            if text and text != first + dot + rest:
                self.used.add(text)
                return ast.Name(text)
            self.left.update([first] * (not dot))
        return self.generic_visit(node)


def _respelled(code: str, imports: Sequence[str], theirs: Mapping[str, str]) -> tuple[str, list[str]]:
    """With the file's names for what it has imported, and the imports that it lacks."""
    ours, tree = _imported(ast.parse("\n".join(imports)).body), ast.parse(code)
    own = names_in(tree) - {*map(_root, ours)}
    spelling = _Respelling(ours, {text: full for text, full in theirs.items() if _root(text) not in own})
    new = ast.unparse(spelling.visit(tree))
    if clashes := {text for text in spelling.used if _root(text) in spelling.left and text != theirs[text]}:
        return _respelled(code, imports, {text: full for text, full in theirs.items() if text not in clashes})
    has = {*theirs.items(), *((_root(text), _root(text)) for text, full in theirs.items() if text == full)}
    wanted = (line for line in needed(imports, new) if bound_name(line) in spelling.left)
    return new, [line for line in wanted if not _imported(ast.parse(line).body).items() <= has]


class _AsUnittest(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Assert(ast.Compare(actual, [ast.Eq() | ast.Is() as sign], [expected])):
                method = ast.Name(f"self.assert{'Is' if isinstance(sign, ast.Is) else 'Equal'}")
                return ast.Expr(cast(ast.Call, self.generic_visit(ast.Call(method, [actual, expected], []))))
            case ast.Attribute(ast.Name("pytest"), "raises"):
                return ast.Name("self.assertRaises")
            case ast.Attribute(ast.Name("raised"), "value"):
                return ast.Name("raised.exception")
        return self.generic_visit(node)


def _order(statement: _Import) -> tuple[bool, str]:
    module = statement.names[0].name if isinstance(statement, ast.Import) else statement.module or ""
    return isinstance(statement, ast.ImportFrom), module.lower()


def _section(statement: _Import) -> tuple[int, str]:
    """In the order of a file's blocks of imports. Python's own modules share one."""
    package = "." if getattr(statement, "level", 0) else _root(_order(statement)[1])
    if package in sys.stdlib_module_names:
        return int(package != "__future__"), ""
    return 2 if package == "pytest" else 3, package


def _importing(file: SuiteFile, lines: Sequence[str]) -> Iterator[Insertion]:
    """Each where a sorter of imports would put it. The file has some already."""
    theirs = [one for one in file.tree.body if isinstance(one, _Import)]
    ours = sorted((one for one in ast.parse("\n".join(lines)).body if isinstance(one, _Import)), key=_order)
    for section in sorted({*map(_section, ours)}):
        own, peers = ([one for one in each if _section(one) == section] for each in (ours, theirs))
        later = next((one for one in theirs if _section(one)[0] > section[0]), None)
        for one in own if peers else ():
            earlier, text = [peer for peer in peers if _order(peer) <= _order(one)], ast.unparse(one)
            yield file.after(earlier[-1], [text]) if earlier else Insertion(file.start(peers[0]), f"{text}\n")
        if not peers and later:
            yield Insertion(file.start(later), "\n".join([*map(ast.unparse, own), "\n"]))
        elif not peers:
            yield file.after(theirs[-1], ["", *map(ast.unparse, own)])


def _holder(neighbour: ExistingTest) -> ast.stmt:
    """The statement of the file that it is, or is in."""
    return next(one for one in neighbour.file.tree.body if one.lineno <= neighbour.node.lineno <= (one.end_lineno or 0))


def place(neighbour: ExistingTest, name: str, comment: str, imports: Sequence[str], body: Sequence[str]) -> Placed:
    """After the neighbour. Raises `SyntaxError` if the test is in a newer Python than ours."""
    file, holder, code = neighbour.file, _holder(neighbour), "\n".join(body)
    fixtures = fixtures_in(code)
    is_unittest = isinstance(holder, ast.ClassDef) and (
        "self.assert" in file.code(holder) or any(spelled(base).endswith("TestCase") for base in holder.bases)
    )
    # A class's decorators may hand its tests arguments, and unittest hands them no fixture.
    is_method = isinstance(holder, ast.ClassDef) and not holder.decorator_list and not (is_unittest and fixtures)
    if is_method and is_unittest:
        code = ast.unparse(_AsUnittest().visit(ast.parse(code)))
    theirs = _imported(file.tree.body)
    code, lacking = _respelled(code, imports, theirs)
    # A name that the file uses for something else is imported inside the test.
    taken = file.names - {_root(text) for text, full in theirs.items() if text == full}
    inside = [line for line in lacking if bound_name(line) in taken or not theirs]
    at_top = [line for line in lacking if line not in inside]

    name = unused(name, file.names)
    lines = f"def {name}({', '.join(['self'] * is_method + fixtures)}):\n" + textwrap.indent(
        file.quoted("\n".join([*inside, code])), "    "
    )
    step = file.indent(neighbour.node.body[-1]).removeprefix(file.indent(neighbour.node))
    text = f"# {comment}\n" + re.sub(r"(?m)^(?:    )+", lambda found: step * (len(found[0]) // 4), lines)
    added = file.below(neighbour.node if is_method else holder, ["", *[""] * (not is_method), *text.split("\n")])
    return Placed(
        f"{neighbour.name.rpartition('::')[0]}::{name}" if is_method else name,
        "\n".join([*at_top, *[""] * bool(at_top), text, ""]),
        (*_importing(file, at_top), added),
    )
