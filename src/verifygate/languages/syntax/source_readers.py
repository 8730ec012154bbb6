"""Tests that read the text of changed code, as far as their own file shows it. Any edit may fail them."""

import itertools
import posixpath
import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from verifygate.languages.syntax.edited_tests import TABLES
from verifygate.languages.syntax.grammar import Declared, ancestors, child, text
from verifygate.languages.syntax.source import SyntaxFile

_LITERAL = r"""["'`][^"'`\n]*["'`]"""
# What leaves a path starting from the test's folder or the project's. After any other name it could lead anywhere.
_NEAR = r"""[\w.:!]+\(\s*|new\s+|(?:__dirname|import\.meta\.dirname|\)|"CARGO_MANIFEST_DIR"\))\s*[,+]\s*"""
_READS = re.compile(
    r"(?:\b(?:readFile\w*|ReadFile|read_to_string|include_str!|include_bytes!|fs::read|os\.Open)|@embedFile)\(\s*"
    rf"(?:{_NEAR}){{0,6}}(?P<path>{_LITERAL}(?:\s*[,+]\s*{_LITERAL}){{0,8}})"
    r"""|\b(?:grep|cat|sed|awk|wc|head|tail)\s[^|;\n]{0,200}?(?P<word>[^\s"']*/[^\s"');]+)["']?\s*(?:$|[|;)])""",
    re.MULTILINE,
)
_OWN_FOLDER = re.compile(r"^(?:\$\{?(?:BATS_TEST_DIRNAME|__dirname)\}?)?/")
_RUNS_IT = re.compile(r"\beval\b|\bvm \.|new Function \(|\bsource <\(")


def readers_in(source: SyntaxFile, project: str, changed: Collection[str]) -> Iterator[Declared]:
    """A test that reads such a file itself, or names the value or helper that does."""
    code = source.content.decode("latin-1")  # so that offsets count bytes
    for found in _READS.finditer(code):
        node = source.node_at(found.start())
        if "comment" in node.type or not source.is_test_code(found.start()):
            continue
        written = source.between(*found.span("path" if found["path"] else "word"))
        names = [one[1:-1] for one in re.findall(_LITERAL, written)] if found["path"] else [written]
        paths = (_OWN_FOLDER.sub("", "/".join(names[: count + 1])) for count in range(len(names)))
        folders = posixpath.dirname(source.path), project
        if any(posixpath.normpath(posixpath.join(folder, path)) in changed for path in paths for folder in folders):
            holders = (one for one in ancestors(node) if one.type in TABLES or one.type in source.grammar.functions)
            shared = {text(child(one, "name")) for one in holders} - {""}
            own = [test for test in source.tests if test.holds(found.start())]
            readers = own or (test for test in source.tests if shared & source.words(test.body))
            yield from (test for test in readers if not _runs_it(source, test, shared, node))


def _runs_it(source: SyntaxFile, test: Declared, shared: set[str], reading: Node) -> bool:
    """In its own code, or where the text is read or used outside any test. A comment or a string runs nothing."""
    tops = (
        top
        for top in source.root.named_children
        if not any(top.start_byte <= t.start < top.end_byte for t in source.tests)
    )
    outside = (top for top in tops if top in ancestors(reading) or shared & source.words(top))
    around = (one for one in ancestors(reading) if one.type in source.grammar.functions)
    places = (test.body, *outside, *itertools.islice(around, 1))
    strings = source.grammar.strings
    leaves = (leaf for place in places for leaf in source.live(place) if not leaf.child_count)
    code = (text(leaf) for leaf in leaves if strings.isdisjoint(one.type for one in (leaf, *ancestors(leaf))))
    return bool(_RUNS_IT.search(" ".join(code)))
