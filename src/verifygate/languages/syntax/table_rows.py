"""A table-driven test that only gained rows. Those are its new cases, and the others have not changed."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from tree_sitter import Node

from verifygate.languages.syntax.edited_tests import EditedTest, Located
from verifygate.languages.syntax.grammar import parts, text, walk
from verifygate.languages.syntax.source import SyntaxFile


def gained_rows(tests: Iterable[EditedTest]) -> dict[EditedTest, list[Node]]:
    """Without a test whose own code was edited, or any row of its file."""
    in_file = functools.cache(_gained)
    same = ((test, test.before) for test in tests if test.before and _frame(test.before) == _frame(test))
    return {test: rows for test, before in same if (rows := in_file(before.source, test.source))}


def _gained(old: SyntaxFile, new: SyntaxFile) -> list[Node]:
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


def _outside_lists(source: SyntaxFile, top: Node) -> Iterator[Node]:
    pending = [top]
    while pending:
        if "comment" not in (node := pending.pop()).type:
            yield node
            pending.extend(reversed(node.children) if node.type not in source.grammar.lists else ())


def _frame(test: Located) -> tuple[str, ...]:
    return test.source.tokens(_outside_lists(test.source, test.declared.node))


def _rows(source: SyntaxFile) -> list[Node]:
    lists = (node for node in _outside_lists(source, source.root) if node.type in source.grammar.lists)
    return [row for node in lists if source.is_test_code(node.start_byte) for row in parts(node)]
