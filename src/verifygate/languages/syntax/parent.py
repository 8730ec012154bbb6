"""The parent's product with the change's tests on it, less those that cannot be built there."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from verifygate.languages import paths
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import Grammar, Splice, ancestors, parts, text, walk
from verifygate.languages.syntax.source import SyntaxFile, apply
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import Diagnostic


class ParentTree:
    """`files` are laid over the working tree."""

    def __init__(self, tool: Tool, files: list[Changed]) -> None:
        self._grammar: Grammar = files[0].new.grammar
        self.files: dict[str, bytes | None] = {}
        own = {changed.file.path: changed for changed in files}
        product = [
            file
            for file in tool.request.change.with_submodules
            if file.regular
            and not paths.serves_tests(file.path)
            and posixpath.basename(file.path) not in tool.manifests
        ]
        self.files |= {file.path: None for file in product}
        for file in product:
            if file.old is not None:
                self.files[file.old_path] = _grafted(own[file.path]) if file.path in own else file.old
        self.moved = {file.old_path: file.path for file in product if file.old_path != file.path}
        self.added_files = [path for path, content in self.files.items() if content is None]
        known = {word for changed in files for word in changed.declared_before}
        self.added_names = {name for changed in files for name in changed.declared_now} - known
        self.added_names |= {name for one in files if one.file.old is not None for name in one.newly_exported}
        self._master = tool.request.lab.master

    def source(self, path: str) -> SyntaxFile | None:
        file = self._master / path
        content = self.files.get(path, file.read_bytes() if file.is_file() else None)
        return None if content is None else SyntaxFile(path, content, self._grammar)

    def has(self, path: str, names: tuple[str, ...]) -> bool:
        """Whether the test is still there to be run."""
        source = self.source(next((old for old, new in self.moved.items() if new == path), path))
        return source is not None and any(test.parts == names for test in source.tests)

    def prune(self, problems: tuple[Diagnostic, ...]) -> bool:
        """Take out the tests, helpers and imports that the compiler points at. False if there are none."""
        cuts: dict[str, set[Node]] = {}
        sources: dict[str, SyntaxFile | None] = {}
        for problem in problems:
            for place in problem.places:
                source = sources.setdefault(place.path, sources.get(place.path) or self.source(place.path))
                if source and (node := self._removable(source, source.start_of(place.line) + place.column - 1)):
                    cuts.setdefault(place.path, set()).add(node)
                    break
        for path, nodes in cuts.items():
            self._blank(sources[path], nodes)
        return bool(cuts)

    def prune_imports(self, path: str) -> bool:
        """Take out a test file's imports of what the change adds, where they stop the whole file from loading."""
        source = self.source(path)
        nodes = set(self._new_imports(source)) if source else set()
        self._blank(source, nodes)
        return bool(nodes)

    def remove(self, path: str, names: tuple[str, ...]) -> bool:
        source = self.source(path)
        nodes = {test.node for test in source.tests if test.parts == names} if source else set()
        self._blank(source, nodes)
        return bool(nodes)

    def imported_news(self, source: SyntaxFile) -> set[str]:
        """The names in a test file that stand for something the change adds."""
        return {word for node in self._new_imports(source) for word in source.words(node) if word.isidentifier()} - {
            *("import", "from", "as", "const", "let", "var", "require")
        }

    def _new_imports(self, source: SyntaxFile) -> Iterator[Node]:
        added = {re.sub(r"(?:/index)?\.\w+$", "", path) for path in self.added_files}
        for node in filter(self._grammar.is_import, source.root.children):
            named = re.search(r"""["'](\.[^"']*)["']""", text(node))
            target = posixpath.normpath(posixpath.join(posixpath.dirname(source.path), named[1])) if named else ""
            if {target, re.sub(r"(?:/index)?\.\w+$", "", target)} & added:
                yield node
                continue
            for item in walk(node):
                listed = item.parent is not None and item.parent.type in self._grammar.removable and item != node
                if listed and item.is_named and re.split(r"\W", text(item))[0] in self.added_names:
                    yield item

    def _removable(self, source: SyntaxFile, offset: int) -> Node | None:
        if test := next((test for test in source.tests if test.holds(offset)), None):
            return test.node
        start = source.node_at(offset)
        chain = [start, *ancestors(start)]
        if not source.is_test_code(offset) and not any(map(self._grammar.is_import, chain)):
            return None
        return next((n for n in chain if n.is_named and n.parent and n.parent.type in self._grammar.removable), None)

    def _blank(self, source: SyntaxFile | None, nodes: set[Node]) -> None:
        if source and nodes:
            self.files[source.path] = source.edited(_blanked(source, self._grammar.start_of(n), n) for n in nodes)


def _blanked(source: SyntaxFile, start: int, node: Node) -> Splice:
    """Lines stay where they were."""
    following = node.next_sibling
    end = following.end_byte if following and following.type == "," else node.end_byte
    return Splice(start, end, "\n" * source.content.count(b"\n", start, end))


def _grafted(changed: Changed) -> bytes:
    """For a file that holds its own tests: the parent's, with today's tests in place of its old ones."""
    old, new = changed.old, changed.new
    if not new.test_regions:
        return old.as_saved(old.content)
    edits = [_blanked(old, start, node) for start, node in old.test_regions]
    ends = {old.unit_of(node): node.end_byte - 1 for node in old.product if node.type in old.grammar.removable}
    ends[old.unit_of(old.root)] = len(old.content)
    additions = [(node.start_byte, node) for node in _imports_for_tests(changed)] + list(new.test_regions)
    for rank, (start, node) in enumerate(additions):
        if (end := ends.get(new.unit_of(node.parent or node))) is not None:
            edits.append(Splice(end, end, f"\n{new.between(start, node.end_byte)}\n", rank))
    return old.as_saved(apply(old.content, edits))


def _imports_for_tests(changed: Changed) -> Iterator[Node]:
    """Those that today's tests use, under a name that the parent's file does not have."""
    old, new = changed.old, changed.new
    used = {word for _, node in new.test_regions for word in new.words(node)}
    imports = list(filter(new.grammar.is_import, new.root.children))
    used |= {word for node in imports if _bound(node) in used for word in new.words(node)}
    taken = {_bound(node) for node in old.root.children if not old.is_test_code(node.start_byte)}
    yield from (node for node in imports if _bound(node) in used - taken and text(node) not in text(old.root))


def _bound(declaration: Node) -> str:
    """`testing` for `const testing = std.testing;`, and `HashMap` for `use std::collections::HashMap;`."""
    return text(parts(declaration)[0]).rpartition("::")[2] if parts(declaration) else ""
