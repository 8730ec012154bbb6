"""Code that a project's own marks excuse from being tested here: pragmas, and conditions on the platform."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from verifygate.languages.syntax.grammar import Parsed, child, text, walk

ELSEWHERE = "runs only on another platform"
_TOOL = r"(?:istanbul|[cv]8) ignore"
_ON_THE_NEXT = re.compile(
    rf"(?:{_TOOL}|node:coverage ignore) next(?: (?P<lines>\d{{1,6}}))?|{_TOOL} (?P<arm>if|else)\b|mutator-disable-func"
)
_ON_THE_NEXT_LINE = re.compile(r"Stryker disable next-line all|mutator-disable-next-line \*")
_ON_ITS_LINE = re.compile(r"(?:LCOV|GRCOV)_EXCL_LINE")
_ON_ITS_BLOCK = re.compile(r"coverage-ignore")
_ON_THE_FILE = re.compile(rf"{_TOOL} file")
_STARTS = re.compile(rf"{_TOOL} start|node:coverage disable|Stryker disable all|(?:LCOV|GRCOV)_EXCL_START")
_STOPS = re.compile(rf"{_TOOL} (?:stop|end)|node:coverage enable|Stryker restore all|(?:LCOV|GRCOV)_EXCL_STOP")
_ATTRIBUTE = re.compile(r"mutants::skip|coverage\(off\)|not\(tarpaulin_include\)")
_SYSTEM = "macos" if sys.platform == "darwin" else "linux"
_OTHER_SYSTEMS = "|".join(
    {"windows", "wasi", "js", "plan9", "solaris", "illumos", "aix", "ios", "android", "freebsd", "netbsd", "openbsd"}
    | ({"linux"} if _SYSTEM == "macos" else {"macos", "darwin"})
)
_FOR_ANOTHER = re.compile(
    rf'cfg\((?:windows|not\(unix\)|target_(?:os|family)="(?:{_OTHER_SYSTEMS})"|not\(target_os="{_SYSTEM}"\))\)'
)
_GO_FILE_FOR_ANOTHER = re.compile(rf"_(?:{_OTHER_SYSTEMS})(?:_(?:amd64|arm64|arm|386|wasm))?\.go$")
_GO_BUILD_FOR_ANOTHER = re.compile(rf"//go:build (?:!unix|(?:{_OTHER_SYSTEMS})(?: \|\| (?:{_OTHER_SYSTEMS}))*)\s*")


@dataclass(frozen=True)
class Excuse:
    """`words` at `mark` excuse bytes `start` to `end`. Those of an `else` that nobody wrote are none, at its place."""

    words: str
    mark: Node
    start: int
    end: int


def excuses(source: Parsed) -> Iterator[Excuse]:
    whole = 0, len(source.content)
    if _GO_FILE_FOR_ANOTHER.search(source.path):
        yield Excuse(ELSEWHERE, source.root, *whole)
    opened: tuple[str, Node] | None = None
    for node in walk(source.root):
        if node.type.endswith("attribute_item"):
            yield from _of_attribute(node)
        elif "comment" in node.type and node.parent and "comment" not in node.parent.type:
            said = re.sub(r"^[\s/*#!]+", "", text(node))
            if node.parent == source.root and _GO_BUILD_FOR_ANOTHER.fullmatch(text(node)):
                yield Excuse(ELSEWHERE, node, *whole)
            elif found := _ON_THE_FILE.match(said):
                yield Excuse(found[0], node, *whole)
            elif found := _STARTS.match(said):
                opened = opened or (found[0], node)
            elif opened and _STOPS.match(said):
                yield Excuse(*opened, opened[1].start_byte, node.end_byte)
                opened = None
            else:
                yield from _of_comment(source, node, said)
    if opened:
        yield Excuse(*opened, opened[1].start_byte, whole[1])


def _of_attribute(node: Node) -> Iterator[Excuse]:
    said = "".join(text(node).split())
    found = _ATTRIBUTE.search(said)
    words = found[0] if found else ELSEWHERE if _FOR_ANOTHER.fullmatch(said.strip("#![]")) else ""
    if words and (item := node.parent if node.type.startswith("inner") else _next(node)):
        yield Excuse(words, node, item.start_byte, item.end_byte)


def _of_comment(source: Parsed, node: Node, said: str) -> Iterator[Excuse]:
    line, following = source.line_at(node.start_byte), _next(node)
    last = source.line_at(node.end_byte - 1)
    own_line = source.start_of(line), source.start_of(line + 1)
    ends_code = bool(source.content[own_line[0] : node.start_byte].strip()) and not (
        following and following.start_byte < own_line[1]
    )
    if found := _ON_THE_NEXT.match(said):
        if found["lines"]:
            yield Excuse(found[0], node, node.end_byte, source.start_of(last + 1 + int(found["lines"])))
        elif found["arm"] and following:
            arm = child(following, "consequence" if found["arm"] == "if" else "alternative")
            yield Excuse(found[0], node, (arm.start_byte if arm else following.end_byte), (arm or following).end_byte)
        elif ends_code and said.startswith(("c8", "v8")):
            yield Excuse(found[0], node, *own_line)
        elif following:
            yield Excuse(found[0], node, following.start_byte, following.end_byte)
    elif found := _ON_THE_NEXT_LINE.match(said):
        yield Excuse(found[0], node, source.start_of(last + 1), source.start_of(last + 2))
    elif found := _ON_ITS_LINE.match(said):
        yield Excuse(found[0], node, *own_line)
    elif (found := _ON_ITS_BLOCK.match(said)) and (block := node.parent) and block.type == "block":
        whole = block.parent if block.parent and block.parent.type.endswith("_declaration") else block
        yield Excuse(found[0], node, whole.start_byte, whole.end_byte)


def _next(node: Node) -> Node | None:
    following = node.next_named_sibling
    while following and ("comment" in following.type or following.type == "attribute_item"):
        following = following.next_named_sibling
    return following
