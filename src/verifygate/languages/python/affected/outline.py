"""A file as what runs at its import, and the bodies of its functions; and how two versions differ in each."""

import ast
import builtins
import difflib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from verifygate.languages.python.source.bindings import meaning
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, dotted, last_name, shape
from verifygate.probe.calls import Calls

_ACTIVE = frozenset({"setattr", "delattr", "exec", "eval", "open", "globals", "vars", "__import__", "importlib"})
REFLECTS = re.compile(rb"\b(?:getattr|hasattr|dir|vars|getmembers|globals|__dict__)\b")


@dataclass(frozen=True)
class Difference:
    """`bodies` are the units of edited functions. A function whose header differs is among the statements."""

    bodies: frozenset[str]
    added: list[Statement]
    removed: list[Statement]


def difference(old: Source | None, new: Source | None) -> Difference:
    before, after = (side.outer if side else [] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, list(map(_header, before)), list(map(_header, after)), autojunk=False)
    same = [(before[a + n], after[b + n]) for a, b, size in matcher.get_matching_blocks() for n in range(size)]
    kept = {statement for pair in same for statement in pair}
    pairs = (pair for pair in same if pair[0].function and old and new and _text(old, pair[0]) != _text(new, pair[1]))
    bodies = frozenset(now.unit for was, now in pairs if ast.dump(was.node) != ast.dump(now.node))
    return Difference(bodies, *([one for one in side if one not in kept] for side in (after, before)))


def _text(source: Source, statement: Statement) -> list[str]:
    return source.lines[statement.first_line - 1 : statement.last_line]


def _header(statement: Statement) -> str:
    """With annotations and a docstring, which libraries read, and with the kind of function that it is."""
    node, way = statement.node, [(outer.unit, block) for outer, block in statement.way()]
    hints = [ast.dump(hint) for hint in _annotations(node)]
    if not isinstance(node, FUNCTIONS):
        return repr((way, shape(node), hints))
    is_generator = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))
    return repr((way, shape(node), hints, ast.get_docstring(node, clean=False), is_generator))


def _annotations(node: ast.AST) -> list[ast.AST]:
    holders = [node, *ast.walk(node.args)] if isinstance(node, FUNCTIONS) else [node]
    hints = (getattr(holder, name, None) for holder in holders for name in ("annotation", "returns"))
    return [*filter(None, hints), *getattr(node, "type_params", ())]


def words(nodes: Iterator[ast.AST]) -> set[str]:
    """The names among them, and those in their strings, since `getattr` and `mock.patch` take one."""
    found = set()
    for node in nodes:
        match node:
            case ast.Name(word) | ast.Attribute(_, word):
                found.add(word)
            case ast.alias(text) | ast.Constant(str() as text) | ast.ImportFrom(str() as text):
                found.update(text.replace(":", ".").split("."))
    return found


def header_words(source: Source, statement: Statement) -> set[str]:
    """A plain function's annotations do nothing."""
    hints = _annotations(statement.node) if not statement.function or acts(source, statement) else ()
    return words(statement.header_nodes()) | words(node for hint in hints for node in ast.walk(hint))


def bound_names(statement: Statement) -> set[str]:
    """With the names of what it stores into."""
    node = statement.node
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    targets = (one for one in statement.header_nodes() if isinstance(getattr(one, "ctx", None), ast.Store | ast.Del))
    return {last_name(target) for target in targets} - {""}


def exports(statement: Statement) -> bool:
    called = dotted(statement.node.value) if isinstance(statement.node, ast.Expr) else ""
    return "__all__" in bound_names(statement) or called.startswith("__all__.")


def acts(source: Source, statement: Statement, trusted: tuple[str, ...] = ()) -> bool:
    """Whether running it may do more than bind names, such as register something. `trusted` packages do not."""
    node = statement.node
    if isinstance(node, ast.Raise | ast.Assert) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        return True
    stores = (one for one in statement.header_nodes() if isinstance(getattr(one, "ctx", None), ast.Store | ast.Del))
    if any(not isinstance(one, ast.Name) and dotted(one).partition(".")[0] in source.imports for one in stores):
        return True
    called = [part.func for part in statement.header_nodes() if isinstance(part, ast.Call)]
    marks = (mark for mark in getattr(node, "decorator_list", ()) if not isinstance(mark, ast.Call))
    return not all(is_standard(source, one) or meaning(source, one).startswith(trusted) for one in (*called, *marks))


def may_have_run_unseen(source: Source, unit: str, calls: Calls) -> bool:
    """A function that no test was seen to enter, but which a decorator may have compiled anew."""
    namesakes = (one for one in source.definitions.values() if one.unit == unit)
    return f"{source.path}:{unit}" not in calls.callers and any(acts(source, one) for one in namesakes)


def is_standard(source: Source, node: ast.expr) -> bool:
    """A builtin, a part of the standard library, a property's setter, or a method of a literal."""
    if last_name(node) in ("setter", "deleter", "getter") or isinstance(getattr(node, "value", None), ast.Constant):
        return True
    first, own = meaning(source, node).partition(".")[0].rstrip("()[]"), dotted(node).partition(".")[0]
    is_known = first in sys.stdlib_module_names if own in source.imports else hasattr(builtins, first)
    return is_known and first not in _ACTIVE


def is_harmless(source: Source, added: Statement) -> bool:
    """Whether adding it can break no import: a function that evaluates nothing new, or an import of Python's own."""
    if isinstance(added.node, ast.Import | ast.ImportFrom):
        origins = (source.imports.get(name, "") for name in bound_names(added))
        return all(origin.partition(".")[0] in sys.stdlib_module_names for origin in origins)
    return bool(added.function) and not added.node.decorator_list


def imported(source: Source | None) -> set[tuple[str, ...]]:
    """Each name that an import outside functions binds, with where it comes from and under which conditions."""
    found = set()
    for one in (one for one in (source.outer if source else ()) if isinstance(one.node, ast.Import | ast.ImportFrom)):
        origin = f"{getattr(one.node, 'level', 0)} {getattr(one.node, 'module', '')}"
        way = [f"{block} {shape(outer.node)}" for outer, block in one.way()]
        found |= {(alias.asname or alias.name.partition(".")[0], origin, alias.name, *way) for alias in one.node.names}
    return found


def looks_into(source: Source, statement: Statement, module: Source) -> bool:
    """Whether it takes that module's names by reflection."""
    for node in ast.walk(statement.node) if statement.function else statement.header_nodes():
        match node:
            case ast.Call(ast.Name("globals")) if source.path == module.path:
                return True
            case ast.Call(_, [subject, *_]) | ast.Attribute(subject) if REFLECTS.fullmatch(last_name(node).encode()):
                is_own = source.path == module.path and "__name__" in words(ast.walk(subject))
                if is_own or source.resolve(subject) == module.name:
                    return True
    return False
