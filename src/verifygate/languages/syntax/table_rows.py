"""A table-driven test that only gained rows. Those are its new cases, and the others have not changed."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from tree_sitter import Node

from verifygate.languages.syntax.edited_tests import EditedTest, Located
from verifygate.languages.syntax.grammar import parts, text, walk
from verifygate.languages.syntax.source import SyntaxFile

_LISTS = ("array", "literal_value", "array_expression")


def gained_rows(test: EditedTest) -> list[Node]:
    """None if the test's own code was edited, or any row of its file."""
    if test.before is None or _frame(test.before) != _frame(test):
        return []
    old, new = test.before.source, test.source
    left, gained = Counter(old.digest_of(row) for row in _rows(old)), []
    for row in _rows(new):
        left[name := new.digest_of(row)] -= 1
        gained += [row] * (left[name] < 0)
    return [] if +left else gained


def are_named_after(rows: Collection[Node], names: Collection[str]) -> bool:
    """Cases that are numbered trade names when a row comes in above them."""
    values = [_letters(text(leaf)) for row in rows for leaf in walk(row) if leaf.is_named and not leaf.children]
    values = [value for value in values if value]
    return len(names) <= len(rows) and all(
        not re.search(r"#\d+$", name) and any(value in _letters(name) for value in values) for name in names
    )


def _letters(words: str) -> str:
    return re.sub(r"[\W_]+", "", words)


def _outside_lists(top: Node) -> Iterator[Node]:
    pending = [top]
    while pending:
        if "comment" not in (node := pending.pop()).type:
            yield node
            pending.extend(reversed(node.children) if node.type not in _LISTS else ())


def _frame(test: Located) -> tuple[str, ...]:
    return test.source.tokens(_outside_lists(test.declared.node))


def _rows(source: SyntaxFile) -> list[Node]:
    lists = (node for node in _outside_lists(source.root) if node.type in _LISTS)
    return [row for node in lists if source.is_test_code(node.start_byte) for row in parts(node)]
