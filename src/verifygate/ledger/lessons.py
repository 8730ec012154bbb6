"""A project's lessons from review. Each rule that names a changed path is a claim that needs its regression test."""

import re
from collections.abc import Iterator, Sequence

from verifygate.errors import VerifygateError
from verifygate.ledger.claims import MAX_CLAIMS, Claim, named_tests
from verifygate.settings import matcher

_WORD = re.compile(r"[\w.*?/@+-]+(?:::[\w:]+)?")
_PATH = re.compile(r"(?=.*\w)(?:.*/.*|[\w*?-]+(?:\.[\w-]+)*\.[A-Za-z]\w*)")
_LINK = re.compile(r"\w+://\S+")
_FIELD = re.compile(r"(?i)[*_]*(?:paths?|files?|applies to|scope|(?:regression )?tests?|why|rule|source|id)[*_]*\s*:")
_LONGEST_LABEL = 160


def read_lessons(text: str, path: str, changed: Sequence[str]) -> list[Claim]:
    rules = list(_rules(text))
    if len(rules) > MAX_CLAIMS:
        raise VerifygateError(f"{path} holds more than {MAX_CLAIMS} rules.", "Remove those that no longer apply.")
    claims = []
    for line, parts in rules:
        whole = _LINK.sub("", "\n".join(parts).replace("\\_", "_"))
        words = (
            word.rstrip(".").removeprefix("./")
            for word in _WORD.findall(re.sub(r"\*\*(?=\w)|(?<=[\w:.])\*\*", "", whole))
        )
        if any(map(matcher(word for word in words if _PATH.fullmatch(word) and "::" not in word), changed)):
            label = " ".join(parts[0].split())[:_LONGEST_LABEL]
            claims.append(Claim(path, line, "rule from review", label, names=named_tests(whole), is_a_lesson=True))
    return claims


def _rules(text: str) -> Iterator[tuple[int, list[str]]]:
    """A table's row, a list's item, or else a heading with its text. An item such as `Paths: ...` is its heading's."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    section: tuple[int, list[str]] = (1, [])
    found, own = [section], None
    for at, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else 1
        is_an_item = token.type == "list_item_open" and token.level == 1
        if token.type == "heading_open" and own is None:
            found.append(section := (line, []))
        elif token.type == "tr_open" or (is_an_item and not _FIELD.match(tokens[at + 2].content)):
            found.append((line, own := list[str]()))
        elif token.type == "tr_close" or (token.type == "list_item_close" and token.level == 1):
            own = None
        elif token.type == "inline" and token.content.strip():
            (section[1] if own is None else own).append(token.content)
    return (rule for rule in found if rule[1])
