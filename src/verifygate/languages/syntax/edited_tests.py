"""Which tests a change adds, alters or takes away."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import Declared, ancestors, child, text
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.model.ids import digest

TABLES = ("variable_declarator", "var_spec", "const_item", "static_item")


@dataclass(frozen=True, eq=False)
class Located:
    source: SyntaxFile
    declared: Declared

    @property
    def id(self) -> str:
        return f"{self.source.path}::{self.declared.name}"

    @property
    def line(self) -> int:
        return self.source.line_at(self.declared.node.start_byte)

    @property
    def body(self) -> str:
        """Without comments."""
        return self.source.code_of(self.declared.body)

    @cached_property
    def digest(self) -> str:
        return self.source.digest_of(self.declared.body)

    @property
    def whole(self) -> str:
        return digest(self.source.digest_of(self.declared.node), self.declared.skipped, self.declared.checks_itself)


@dataclass(frozen=True, eq=False)
class EditedTest(Located):
    """`before` is the test of the parent that this one carries on, under its own name or another."""

    before: Located | None


_LIKENESSES: tuple[Callable[[Changed, Located], object], ...] = (
    lambda changed, test: (changed.file.path, test.declared.parts, test.digest),
    lambda changed, test: (changed.file.path, test.declared.parts),
    lambda changed, test: test.digest,
    lambda changed, test: test.declared.parts[-1],
)


def _pairs(files: Sequence[Changed]) -> tuple[list[tuple[Changed, Located, Located | None]], list[Located]]:
    """Each test of the changed files with its forerunner, and the parent's tests that have no successor."""
    old = [(changed, Located(changed.old, test)) for changed in files for test in changed.old.tests]
    new = [(changed, Located(changed.new, test)) for changed in files for test in changed.new.tests]
    left = {test: changed for changed, test in old}
    partners: dict[Located, Located] = {}
    for key in _LIKENESSES:
        waiting: dict[object, list[Located]] = {}
        for test, changed in left.items():
            waiting.setdefault(key(changed, test), []).append(test)
        for changed, test in new:
            if test not in partners and (candidates := waiting.get(key(changed, test))):
                partners[test] = candidates.pop(0)
                del left[partners[test]]
    return [(changed, test, partners.get(test)) for changed, test in new], list(left)


def edited_tests(files: Sequence[Changed]) -> Iterator[EditedTest]:
    tables = {changed.file.path: _changed_tables(changed) for changed in files}
    for changed, test, before in _pairs(files)[0]:
        if before is None or before.whole != test.whole or _draws_on(test, tables[changed.file.path]):
            yield EditedTest(test.source, test.declared, before)


def removed_tests(files: Sequence[Changed]) -> list[Located]:
    return _pairs(files)[1]


def _changed_tables(changed: Changed) -> set[Node]:
    """The values, declared in test code but outside any test, that have changed."""
    source, lines = changed.new, changed.file.changed_lines
    return {
        node
        for node in source.live()
        if node.type in TABLES
        and not lines.isdisjoint(source.lines_of(node))
        and source.is_test_code(node.start_byte)
        and not any(test.holds(node.start_byte) for test in source.tests)
        and source.function_of(node) is None
    }


def _draws_on(test: Located, tables: set[Node]) -> bool:
    """In its own code, or in the head of a loop around it. A table in another group's block is out of its sight."""
    around, blocks = list(ancestors(test.declared.node)), test.source.grammar.blocks
    homes = ((table, next((above for above in ancestors(table) if above.type in blocks), None)) for table in tables)
    names = {text(child(table, "name")) for table, home in homes if home is None or home in around}
    heads = [child(above, "right") for above in around if above.type == "for_in_statement"]
    heads += [child(above, "function") for above in around if above.type == "call_expression"]  # rows.forEach(...)
    return any(names & test.source.words(node) for node in (test.declared.node, *heads) if node)
