"""A project's lessons from review. Each rule that names a changed path is a claim that needs its regression test."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from verifygate.errors import VerifygateError
from verifygate.ledger.claims import MAX_CLAIMS, Claim, named_tests
from verifygate.settings import matcher

_WORD = re.compile(r"[\w.*?/@+-]+(?:::[\w:]+)?")
_PATH = re.compile(r"(?=.*\w)(?:.*/.*|[\w*?-]+(?:\.[\w-]+)*\.[A-Za-z]\w*)")
_LINK = re.compile(r"\w+://\S+")
_FIELD = re.compile(r"(?i)[*_]*(?:paths?|files?|applies to|scope|(?:regression )?tests?|why|rule|source|id)[*_]*\s*:")
_BOLD = re.compile(r"\*\*(?=\w)|(?<=[\w:.])\*\*")
_LONGEST_LABEL = 160


@dataclass
class _Rule:
    """The paths in its `heading` are its own too. Text that `introduces` other rules is one only if it names a test."""

    line: int
    heading: str = ""
    introduces: bool = False
    parts: list[str] = field(default_factory=list)


def read_lessons(text: str, path: str, changed: Sequence[str]) -> list[Claim]:
    rules = _rules(text)
    if len(rules) > MAX_CLAIMS:
        raise VerifygateError(f"{path} holds more than {MAX_CLAIMS} rules.", "Remove those that no longer apply.")
    claims = []
    for rule in rules:
        whole = _LINK.sub("", "\n".join([*rule.parts, rule.heading]).replace("\\_", "_"))
        names = named_tests(whole)
        if any(map(matcher(_paths_in(whole)), changed)) and (names or not rule.introduces):
            label = " ".join(rule.parts[0].split())[:_LONGEST_LABEL]
            claims.append(Claim(path, rule.line, "rule from review", label, names=names, is_a_lesson=True))
    return claims


def _paths_in(text: str) -> Iterator[str]:
    for word in _WORD.findall(_BOLD.sub("", text)):
        if _PATH.fullmatch(path := word.partition("::")[0].rstrip(".").removeprefix("./")):
            yield path


def _rules(text: str) -> list[_Rule]:
    """A table's row, a list's item, or else a heading with its text. An item such as `Paths: ...` is its heading's."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    section, heading = _Rule(1, introduces=True), ""
    found, current = [section], section
    for at, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else 1
        is_an_item = token.type == "list_item_open" and token.level == 1
        if token.type == "heading_open" and current is section:
            current = section = _Rule(line, introduces=token.tag == "h1")
            heading = tokens[at + 1].content
            found.append(section)
        elif token.type == "tr_open" or (is_an_item and not _FIELD.match(tokens[at + 2].content)):
            section.introduces = True
            found.append(current := _Rule(line, heading, introduces=tokens[at - 1].type == "thead_open"))
        elif token.type == "tr_close" or (token.type == "list_item_close" and token.level == 1):
            current = section
        elif token.type == "inline" and token.content.strip():
            current.parts.append(token.content)
    return [rule for rule in found if rule.parts]
