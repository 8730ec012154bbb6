"""What a changed file needs tested (its rows), and where probes can tell whether it ran (its sites)."""

from collections.abc import Iterable
from dataclasses import dataclass

from tree_sitter import Node

from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import PROBE, Splice, around, brief, child
from verifygate.languages.syntax.source import SyntaxFile, apply
from verifygate.model.evidence import Row, RowKind
from verifygate.model.ids import IdMaker, digest

_TEST_TYPES = {RowKind.ERROR: "Failure", RowKind.SYMBOL: "Contract"}


@dataclass(frozen=True, eq=False)
class Site:
    """Bytes `start` to `end` run only after the probe that `edits` put in.

    A `shared` site runs as its file is loaded, so a test may depend on it without being seen to run it.
    """

    source: SyntaxFile
    start: int
    end: int
    edits: tuple[Splice, ...]
    probed: bool
    shared: bool

    def filled(self, probe: str) -> list[Splice]:
        return [Splice(e.start, e.end, e.text.replace(PROBE, probe), e.rank) for e in self.edits]


@dataclass(frozen=True)
class Need:
    """A row, the site that shows it running, and the spans whose mutants are its own."""

    row: Row
    site: Site | None
    spans: tuple[range, ...]
    symbol: str = ""


def _span(node: Node) -> range:
    return range(node.start_byte, node.end_byte)


class Outline:
    def __init__(self, changed: Changed) -> None:
        self.changed = changed
        self.source = changed.new
        self.sites: list[Site] = []
        self.needs: list[Need] = []
        self._make_id = IdMaker("r")
        grammar, functions = self.source.grammar, set(changed.functions)
        for node in self.source.product:
            if node not in functions and not changed.touches(node):
                continue
            if grammar.is_statement(node):
                self._site(node, node, around(node, grammar.statement))
            if node.type in grammar.functions and (body := child(node, "body")):
                site = self._site(body, body, grammar.entry(body))
                if node in functions:
                    self._need(RowKind.FUNCTION, node, self.source.unit_of(node), site, [node])
            self._add_arms(node)
            if grammar.is_error(node):
                self._add_error(node)
            for name, declaration in grammar.exports(node):
                if name in changed.newly_exported and changed.touches(declaration):
                    site_of_it = self.site_at(declaration.start_byte, declaration.end_byte)
                    self._need(RowKind.SYMBOL, declaration, name, site_of_it, [declaration], name)

    def site_at(self, start: int, end: int) -> Site | None:
        """The innermost site that holds these bytes."""
        holders = [site for site in reversed(self.sites) if site.start <= start and end <= site.end]
        return min(holders, key=lambda site: site.end - site.start, default=None)

    def function_around(self, edit: Splice) -> Site | None:
        """The site of the function that must be entered for any edit to matter, if that stays inside its braces."""
        function = self.source.function_of(self.source.node_at(edit.start))
        body = child(function, "body")
        if not body or not body.start_byte < edit.start <= edit.end < body.end_byte:
            return None
        edited = SyntaxFile(self.source.path, apply(self.source.content, [edit]), self.source.grammar)
        end = body.end_byte + len(edited.content) - len(self.source.content)
        now = edited.root.descendant_for_byte_range(body.start_byte, end)
        is_whole = now is not None and now.byte_range == (body.start_byte, end) and now.type == body.type
        return next((site for site in self.sites if is_whole and (site.start, site.end) == body.byte_range), None)

    def _add_arms(self, node: Node) -> None:
        grammar = self.source.grammar
        for arm in grammar.arms(node):
            if not arm.body and any(one.start == one.end == node.end_byte for one in self.source.excuses):
                continue
            if self.changed.touches(arm.head) or (arm.body and self.changed.touches(arm.body)):
                site = self._site(node, arm.body, arm.edits)
                kind = RowKind.ERROR if "catch" in node.type else RowKind.BRANCH
                self._need(kind, arm.head, arm.label, site, filter(None, (arm.head, arm.body)))

    def _add_error(self, node: Node) -> None:
        site = self.site_at(node.start_byte, node.end_byte)
        self._need(RowKind.ERROR, node, brief(node), site, [node])

    def _site(self, node: Node, body: Node | None, edits: tuple[Splice, ...]) -> Site:
        grammar = self.source.grammar
        start, end = (body.start_byte, body.end_byte) if body else (-1, -1)
        site = Site(self.source, start, end, edits, grammar.can_probe(node), self.source.function_of(node) is None)
        self.sites.append(site)
        return site

    def _need(
        self, kind: RowKind, node: Node, label: str, site: Site | None, own: Iterable[Node], symbol: str = ""
    ) -> None:
        source, nodes = self.source, list(own)
        if source.excuse_at(nodes[-1].start_byte):
            return
        unit = source.unit_of(node)
        row = Row(
            id=self._make_id(source.path, unit, kind, label),
            path=source.path,
            line=source.line_at(node.start_byte),
            unit=symbol or unit,
            kind=kind,
            label=label,
            test_type=_TEST_TYPES.get(kind, "Behaviour"),
            digest=digest(*map(source.digest_of, nodes)),
        )
        self.needs.append(Need(row, site, tuple(map(_span, nodes)), symbol))
