"""In a fix, each hunk undone alone is one more mutant: some test must notice its absence."""

import ast
from collections.abc import Iterator

from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.ignored_code import quiet_reason
from verifygate.model.change import Hunk

UNDO = "undo-hunk"


def undone_hunks(code: ChangedCode) -> Iterator[tuple[int, int, list[str]]]:
    """First line, last line, and texts to put there, of which the first that compiles is meant."""
    if code.old is None:
        return
    old, new = code.old.source, code.source
    changed = {line for s in code.statements if not quiet_reason(new, s) for line in code.lines_of(s)}
    removed = {line for s in code.removed if not quiet_reason(old, s) for line in s.header_lines}
    # An import counts where it gives a name that the parent had another meaning.
    had = {name: origin for statement in code.removed for name, origin in _imported(statement.node)}
    rebinding = (s for s in code.statements if any(had.get(name, new) != new for name, new in _imported(s.node)))
    changed.update(line for statement in rebinding for line in code.lines_of(statement))
    for hunk in code.file.hunks:
        if not (changed.isdisjoint(hunk.new) and removed.isdisjoint(hunk.old)):
            yield _undone(hunk, old.lines[hunk.old.start - 1 : hunk.old.stop - 1], new.lines)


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
