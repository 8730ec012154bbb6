"""In a fix, each hunk undone alone is one more mutant: some test must notice its absence."""

import ast
from collections.abc import Iterator

from verifygate.languages.python.source.bindings import reads
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.effects import effects
from verifygate.languages.python.source.ignored_code import quiet_reason
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, assigned_names, parts_of
from verifygate.model.change import Hunk

UNDO = "undo-hunk"


def undone_hunks(code: ChangedCode) -> Iterator[tuple[int, int, list[str]]]:
    """First line, last line, and texts to put there, of which the first that compiles is meant."""
    if code.old is None:
        return
    old, new = code.old.source, code.source
    changed = {line for s in code.statements if not quiet_reason(new, s) for line in code.lines_of(s)}
    lost = (s for s in code.removed if not (quiet_reason(old, s) or _fed_only_what_is_gone(code, s)))
    removed = {line for statement in lost for line in statement.header_lines}
    # An import counts where it gives a name that the parent had another meaning.
    had = {name: origin for statement in code.removed for name, origin in _imported(statement.node)}
    rebinding = (s for s in code.statements if any(had.get(name, new) != new for name, new in _imported(s.node)))
    changed.update(line for statement in rebinding for line in code.lines_of(statement))
    for hunk in code.file.hunks:
        if not (changed.isdisjoint(hunk.new) and removed.isdisjoint(hunk.old)):
            yield _undone(hunk, old.lines[hunk.old.start - 1 : hunk.old.stop - 1], new.lines)


def _fed_only_what_is_gone(code: ChangedCode, lost: Statement) -> bool:
    """It set variables whose uses went in another hunk. Undoing that one is the test of both."""
    function = next((now for now, then in code.before.items() if then is lost.function), None)
    if function is None or lost.function is None:
        return False
    if code.old is None or any(any(effects(code.old.source, part)) for part in parts_of(lost.node)):
        return False
    if isinstance(lost.node, ast.If):
        return all(_fed_only_what_is_gone(code, inner) for inner in lost.children)
    names = [lost.node.name] if isinstance(lost.node, FUNCTIONS) else assigned_names(lost.node)
    shared = {name for one in lost.function.walk() if isinstance(one.node, ast.Global) for name in one.node.names}
    is_gone = (reads(lost.function.node, name) and not reads(function.node, name) for name in names)
    return bool(names) and shared.isdisjoint(names) and all(is_gone)


def _imported(node: ast.AST) -> list[tuple[str, str]]:
    aliases = node.names if isinstance(node, ast.Import | ast.ImportFrom) else []
    return [(alias.asname, alias.name) for alias in aliases if alias.asname]


def _undone(hunk: Hunk, former: list[str], lines: list[str]) -> tuple[int, int, list[str]]:
    first, last = hunk.new.start, hunk.new.stop - 1
    if not hunk.new:  # a deletion has no line of its own, and borrows its neighbour's
        anchor = max(1, last)
        return anchor, anchor, ["\n".join([lines[anchor - 1], *former] if last else [*former, lines[0]])]
    if former:
        return first, last, ["\n".join(former)]
    code = next((line for line in lines[first - 1 : last] if line.strip()), "")
    return first, last, ["", f"{code[: len(code) - len(code.lstrip())]}pass"]
