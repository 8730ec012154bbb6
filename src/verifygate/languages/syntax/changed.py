"""Which code of a file really changed: not its comments, types, layout or tests."""

from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from verifygate.languages.syntax.grammar import Grammar
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.model.change import FileChange


@dataclass(frozen=True)
class Changed:
    """The side that does not exist is an empty source."""

    file: FileChange
    old: SyntaxFile
    new: SyntaxFile

    @classmethod
    def parse(cls, file: FileChange, grammar: Grammar) -> "Changed":
        return cls(
            file, SyntaxFile(file.old_path, file.old or b"", grammar), SyntaxFile(file.path, file.new or b"", grammar)
        )

    @cached_property
    def product_differs(self) -> bool:
        old, new = self.old, self.new
        return old.tokens(old.product) != new.tokens(new.product) and old.shape(old.product) != new.shape(new.product)

    @cached_property
    def _same_functions(self) -> set[Node]:
        before = {(self.old.unit_of(node), self.old.digest_of(node)) for node in self.old.functions}
        return {node for node in self.new.functions if (self.new.unit_of(node), self.new.digest_of(node)) in before}

    @cached_property
    def leaves(self) -> tuple[Node, ...]:
        """The product's tokens on changed lines."""
        if not self.product_differs:
            return ()
        source, edited = self.new, self.file.changed_lines - self._laid_out_anew()
        return tuple(
            node
            for node in source.product
            if not node.child_count
            and (node.is_named or node.type not in "{}()[];,\n")
            and not edited.isdisjoint(source.lines_of(node))
            and source.function_of(node) not in self._same_functions
        )

    def _laid_out_anew(self) -> set[int]:
        """With the lines on which only a message's words have changed."""
        lines = {line for hunk in self.file.hunks if self.says_the_same(hunk.old, hunk.new) for line in hunk.new}
        for hunk in (hunk for hunk in self.file.hunks if len(hunk.old) == len(hunk.new) > 1):
            pairs = ((range(old, old + 1), range(new, new + 1)) for old, new in zip(hunk.old, hunk.new, strict=True))
            lines.update(new[0] for old, new in pairs if self._has_a_message(new) and self.says_the_same(old, new))
        return lines

    def _has_a_message(self, lines: range) -> bool:
        return any(map(self.new.is_message, self.new.nodes_on(lines)))

    def says_the_same(self, old_lines: range, new_lines: range) -> bool:
        old, new = self.old.nodes_on(old_lines), self.new.nodes_on(new_lines)
        if self.old.tokens(old) == self.new.tokens(new):
            return True
        was, now = self.old.shape(old, reworded=True), self.new.shape(new, reworded=True)
        marks = self.new.grammar.visibility
        spare = marks if all(now.count(mark) <= was.count(mark) for mark in marks) else ()
        return [one for one in was if one not in spare] == [one for one in now if one not in spare]

    @cached_property
    def lines(self) -> frozenset[int]:
        edited = self.file.changed_lines
        return frozenset(line for leaf in self.leaves for line in self.new.lines_of(leaf) if line in edited)

    @cached_property
    def declared_before(self) -> set[str]:
        return _declared(self.old)

    @cached_property
    def declared_now(self) -> set[str]:
        return _declared(self.new)

    @cached_property
    def newly_exported(self) -> set[str]:
        now, before = (
            {name for node in s.product for name, _ in s.grammar.exports(node)} for s in (self.new, self.old)
        )
        return now - before

    def touches(self, node: Node) -> bool:
        return not self.lines.isdisjoint(self.new.lines_of(node))

    @cached_property
    def functions(self) -> tuple[Node, ...]:
        """Those with a changed line, and those that only lost some."""
        source = self.new
        holders = {source.function_of(leaf) for leaf in self.leaves}
        for hunk in self.file.hunks:
            if not self.says_the_same(hunk.old, hunk.new):
                gap = source.start_of(hunk.new.start)
                around = [node for node in source.functions if node.start_byte < gap < node.end_byte]
                holders.update(around[-1:] if self.lines.isdisjoint(hunk.new) else ())
        holders -= self._same_functions
        return tuple(n for n in source.functions if n in holders and not source.is_test_code(n.start_byte))


def _declared(source: SyntaxFile) -> set[str]:
    """The bare names of the product's functions, types and public values."""
    grammar, names = source.grammar, set()
    for node in source.product:
        names.add(grammar.function_name(node) if node.type in grammar.functions else grammar.scope_name(node))
        names.update(name for name, _ in grammar.exports(node))
    return {name.rpartition(".")[2] for name in names} - {"", "default", "constructor"}
