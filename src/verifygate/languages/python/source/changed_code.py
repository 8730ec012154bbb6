"""Which statements really changed. Moved, renamed and reformatted code did not."""

import ast
import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from verifygate.languages.python.source.alignment import differing
from verifygate.languages.python.source.checked_hints import accepted
from verifygate.languages.python.source.file import Source, Unreadable, read_source
from verifygate.languages.python.source.ignored_code import DOCSTRING, LOGGING, TYPING, quiet_reason
from verifygate.languages.python.source.statements import (
    FUNCTIONS,
    Statement,
    assigned_names,
    last_name,
    shape,
)
from verifygate.model.change import FileChange

UNCHANGED = "moved, renamed or reformatted"
_SIMILAR = 0.6
_MAX_COMPARISONS = 20_000
_shape = partial(shape, untyped=True)


@dataclass(eq=False)
class Side:
    """One side of a changed file, and the lines at which its hunks stand."""

    source: Source
    touched: frozenset[int]

    def touches(self, statement: Statement) -> bool:
        whole = range(statement.first_line, statement.last_line + 2)
        return not self.touched.isdisjoint(whole if statement.function else statement.header_lines)

    def says(self, statement: Statement, renames: Mapping[str, str]) -> str:
        return _shape(statement.node, renames) + accepted(self.source, statement.node, renames)

    def counted(self, function: Statement) -> list[Statement]:
        ignored = (DOCSTRING, LOGGING, TYPING)
        return [inner for inner in function.walk() if quiet_reason(self.source, inner) not in ignored]


@dataclass(eq=False)
class ChangedCode:
    """`statements` are new or different, `removed` the parent's that are gone, `functions` the outermost with either.

    `before` pairs a changed function with the parent's version of it, wherever that was.
    """

    file: FileChange
    new: Side
    old: Side | None
    statements: list[Statement] = field(default_factory=list)
    removed: list[Statement] = field(default_factory=list)
    functions: list[Statement] = field(default_factory=list)
    before: dict[Statement, Statement] = field(default_factory=dict)
    known_names: frozenset[str] = frozenset()

    @property
    def source(self) -> Source:
        return self.new.source

    def lines_of(self, statement: Statement) -> frozenset[int]:
        """git may align a reordering otherwise than we do; a changed statement always has a changed line."""
        return self.new.touched.intersection(statement.header_lines) & self._lines or frozenset(statement.header_lines)

    @cached_property
    def _lines(self) -> frozenset[int]:
        return self.file.changed_lines


def compare(files: Sequence[tuple[FileChange, Source | None, Source | None]]) -> list[ChangedCode]:
    """Each entry holds a file with its old and new source. One result for each file that still exists."""
    olds = {f.path: Side(old, _touched(h.old for h in f.hunks)) for f, old, _ in files if old}
    codes = [
        ChangedCode(file, Side(new, _touched(hunk.new for hunk in file.hunks)), olds.get(file.path))
        for file, _, new in files
        if new
    ]
    news = {code.file.path: code.new for code in codes}
    vanished = [
        (old, function)
        for path, old in olds.items()
        for key, function in old.source.definitions.items()
        if path not in news or key not in news[path].source.definitions
    ]
    emptied = [(code.old, function) for code in codes if code.old for function in _emptied(code.old, code.new)]
    appeared = [
        (code, function)
        for code in codes
        for key, function in code.source.definitions.items()
        if not code.old or key not in code.old.source.definitions
    ]
    origins, renames = _trace(appeared, vanished + emptied)
    for _, function in emptied:  # it is still there, and may do more than the function that it calls
        renames.pop(function.node.name, None)
    _compare_loose(codes, list(olds.values()), renames)
    known = frozenset(
        renames.get(name, name) for old in olds.values() for s in old.source.outer for name in _defined(s)
    )
    for code in codes:
        code.known_names = known
        for key, function in code.source.definitions.items():
            same = code.old and code.old.source.definitions.get(key)
            if not (code.old and same):
                _compare_function(code, function, origins.get(function), renames)
            elif code.new.touches(function) or code.old.touches(same):
                _compare_function(code, function, (code.old, same), renames)
        code.statements.sort(key=lambda statement: statement.first_line)
    _pass_over_extractions(codes)
    return codes


def _emptied(old: Side, new: Side) -> Iterator[Statement]:
    """The old functions of which one call is left, as when the body has moved to another."""
    for key, function in old.source.definitions.items():
        now = new.source.definitions.get(key)
        match new.counted(now)[1:] if now and new.touches(now) else ():
            case [Statement(node=ast.Return(value) | ast.Expr(value))]:
                if isinstance(getattr(value, "value", value), ast.Call) and len(old.counted(function)) > 2:
                    yield function


def _pass_over_extractions(codes: list[ChangedCode]) -> None:
    """Statements that a function lost to a new one have only moved, if they run in the same order and cases."""
    lost: dict[str, list[tuple[ChangedCode, Statement]]] = defaultdict(list)
    calls: dict[tuple[ChangedCode, str, str], list[list[str]]] = defaultdict(list)
    for code in codes:
        for statement in (one for one in code.removed if one.function and one.function is not one):
            lost[_shape(statement.node)].append((code, statement))
        for statement in code.statements if lost else ():
            for call in (node for node in statement.header_nodes() if isinstance(node, ast.Call)):
                calls[code, statement.unit, last_name(call)].append(_conditions(statement))
    for code in codes if lost else ():
        moved, latest = set(), dict[tuple[str, str], int]()
        for statement in (one for one in code.statements if one.function and one.function not in code.before):
            twins, name = lost.get(_shape(statement.node), []), statement.unit.rpartition(".")[2]
            for home, twin in twins:
                ways = ([*outside, *_conditions(statement)] for outside in calls[home, twin.unit, name])
                if _conditions(twin) in ways and twin.first_line > latest.get((twin.unit, statement.unit), 0):
                    latest[twin.unit, statement.unit] = twin.first_line
                    twins.remove((home, twin))
                    home.removed.remove(twin)
                    moved.add(statement)
                    break
        code.statements = [statement for statement in code.statements if statement not in moved]


def _conditions(statement: Statement) -> list[str]:
    """The headers around it within its function, outermost first."""
    return [f"{block} {_shape(outer.node)}" for outer, block in reversed(statement.way_in_function())]


def lines_with_behaviour(file: FileChange) -> frozenset[int] | None:
    """A file's changed lines that do something, and a line of each function that lost some. None if unreadable."""
    try:
        old, new = (None if side is None else read_source(file.path, side) for side in (file.old, file.new))
    except Unreadable:
        return None
    if new is None or new.is_too_deep:
        return None
    code = compare([(file, old, new)])[0]
    lines = {line for one in code.statements if not quiet_reason(new, one) for line in code.lines_of(one)}
    shrunk = {one.unit for one in code.removed if old and not quiet_reason(old, one)}
    return frozenset(lines | {one.node.lineno for one in code.functions if one.unit in shrunk})


def _touched(ranges: Iterator[range]) -> frozenset[int]:
    return frozenset(line for lines in ranges for line in (lines or [lines.start]))


def _defined(statement: Statement) -> list[str]:
    node = statement.node
    names = [node.name] if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else assigned_names(node)
    return names if not statement.classes else [".".join((*statement.classes, name)) for name in names]


def _locals(function: Statement) -> list[str]:
    names = (
        node.arg if isinstance(node, ast.arg) else node.id
        for node in ast.walk(function.node)
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    )
    shared = {name for s in function.walk() if isinstance(s.node, ast.Global) for name in s.node.names}
    return [name for name in dict.fromkeys(names) if name not in shared]


def _labels(function: Statement) -> set[str]:
    """Its attributes and keywords. They belong to other code, so a variable's new name is none for them."""
    nodes = list(ast.walk(function.node))
    return {n.attr for n in nodes if isinstance(n, ast.Attribute)} | {
        n.arg or "" for n in nodes if isinstance(n, ast.keyword)
    }


def _depth(statement: Statement) -> str:
    inside = [outer for outer in (statement, *statement.ancestors()) if outer.function and outer.function is not outer]
    return "/".join(outer.block for outer in inside)


def _canonical(version: Side, function: Statement, renames: Mapping[str, str]) -> tuple[str, ...]:
    """The function with its own name and its variables' names taken out."""
    variables = {name: f"#{number}" for number, name in enumerate(_locals(function))}
    names = {**renames, function.node.name: "#self", **variables}
    kept = _labels(function) & variables.keys()
    names = {name: other for name, other in names.items() if name not in kept}
    return tuple(f"{_depth(inner)} {version.says(inner, names)}" for inner in version.counted(function))


def _trace(
    appeared: list[tuple[ChangedCode, Statement]], vanished: list[tuple[Side, Statement]]
) -> tuple[dict[Statement, tuple[Side, Statement]], dict[str, str]]:
    """Find where each function that is new to its place came from, and the renames that this reveals."""
    origins: dict[Statement, tuple[Side, Statement]] = {}
    renames: dict[str, str] = {}
    if not vanished:
        return origins, renames
    pool: dict[tuple[str, ...], list[tuple[Side, Statement]]] = defaultdict(list)
    for version, function in vanished:
        pool[_canonical(version, function, {})].append((version, function))
    unmatched = []
    for code, function in appeared:
        text = _canonical(code.new, function, {})
        if twins := pool.get(text):
            origin = origins[function] = min(twins, key=lambda twin: twin[1].node.name != function.node.name)
            twins.remove(origin)
        else:
            unmatched.append((function, text))
    left = [(text, twin) for text, twins in pool.items() for twin in twins]
    for function, text in unmatched if len(unmatched) * len(left) <= _MAX_COMPARISONS else ():

        def likeness(entry: tuple[tuple[str, ...], tuple[Side, Statement]]) -> float:
            same_name = entry[1][1].unit == function.unit  # noqa: B023
            return difflib.SequenceMatcher(None, entry[0], text, autojunk=False).ratio() + same_name  # noqa: B023

        if left and likeness(best := max(left, key=likeness)) > _SIMILAR:
            origins[function] = best[1]
            left.remove(best)
    for function, (_, former) in origins.items():
        if len(former.classes) == len(function.classes):
            pairs = zip((*former.classes, former.node.name), (*function.classes, function.node.name), strict=True)
            renames.update({old: new for old, new in pairs if old != new})
    survivors = {part for code, _ in appeared for statement in code.source.outer for part in _defined(statement)}
    return origins, {old: new for old, new in renames.items() if old not in survivors}


def _compare_loose(codes: list[ChangedCode], olds: list[Side], renames: dict[str, str]) -> None:
    """Statements outside functions. One that the parent had in the same kind of place has only moved."""

    def loose(version: Side) -> list[Statement]:
        return [
            statement for statement in version.source.outer if not statement.function and version.touches(statement)
        ]

    def key(side: Side, statement: Statement, names: Mapping[str, str]) -> tuple[str, ...]:
        outers = (
            f"{outer.block} {_shape(outer.node, names)}" for outer in statement.ancestors() if not _is_class(outer)
        )
        classes = (names.get(name, name) for name in statement.classes)
        return (side.says(statement, names), statement.block, *classes, *outers)

    before = [statement for old in olds for statement in loose(old)]
    after = [statement for code in codes for statement in loose(code.new)]
    living = {name for code in codes for statement in code.source.outer for name in assigned_names(statement.node)}
    renames.update({old: new for old, new in _renamed_constants(before, after).items() if old not in living})
    had = Counter(key(old, statement, renames) for old in olds for statement in loose(old))
    has = Counter(key(code.new, statement, {}) for code in codes for statement in loose(code.new))
    for code in codes:
        for statement in loose(code.new):
            had[found := key(code.new, statement, {})] -= 1
            if had[found] < 0 and not code.file.changed_lines.isdisjoint(statement.header_lines):
                code.statements.append(statement)
        if code.old:
            code.removed += [one for one in loose(code.old) if not has[key(code.old, one, renames)]]


def _is_class(statement: Statement) -> bool:
    return isinstance(statement.node, ast.ClassDef)


def _renamed_constants(before: list[Statement], after: list[Statement]) -> dict[str, str]:
    def values(statements: list[Statement]) -> dict[str, str]:
        named = ((assigned_names(statement.node), statement) for statement in statements)
        return {
            names[0]: shape(statement.node.value)
            for names, statement in named
            if len(names) == 1 and statement.node.value
        }

    old, new = values(before), values(after)
    fresh = {value: name for name, value in new.items() if name not in old}
    return {name: fresh.pop(value) for name, value in old.items() if name not in new and value in fresh}


def _compare_function(
    code: ChangedCode, function: Statement, origin: tuple[Side, Statement] | None, renames: Mapping[str, str]
) -> None:
    now = code.new.counted(function)
    if origin is None:
        code.statements += now
        code.functions.append(function)
        return
    version, former = origin
    if _canonical(version, former, renames) == _canonical(code.new, function, {}) and _same_interface(former, function):
        return
    then = version.counted(former)
    names = {**renames, former.node.name: function.node.name, **_other_spellings(version, former, code.new, function)}
    changed, lost = differing(version.source, then, code.source, now, names)
    if not (changed or lost):
        return
    code.statements += changed
    code.removed += lost if version is code.old else []
    code.functions.append(function)
    code.before[function] = former


def _other_spellings(old: Side, former: Statement, new: Side, function: Statement) -> dict[str, str]:
    """New names for the same things: of a parameter in the same place, and of the same import."""
    before, after = _locals(former), _locals(function)
    places = zip(*(side.node.args.args for side in (former, function)), strict=False)
    names = {one.arg: other.arg for one, other in places if one.arg not in after and other.arg not in before}
    if len(former.node.args.args) != len(function.node.args.args):
        names.clear()
    imported = {origin: name for name, origin in new.source.imports.items()}
    moved = (name for name, origin in old.source.imports.items() if new.source.imports.get(name) != origin)
    names |= {name: imported[old.source.imports[name]] for name in moved if old.source.imports[name] in imported}
    return {name: names[name] for name in names.keys() - _labels(former)}


def _same_interface(former: Statement, function: Statement) -> bool:
    """Two variables that swapped names, or parameters that swapped places, are more than a rename."""
    pairs = list(zip(_locals(former), _locals(function), strict=False))
    olds = {old for old, _ in pairs}
    return all(old == new or new not in olds for old, new in pairs)
