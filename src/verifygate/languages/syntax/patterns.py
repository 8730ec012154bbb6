"""Mutants of a regular expression, in the syntax that JavaScript, Go and Rust share."""

import re
from collections.abc import Iterator

MOST_A_PATTERN = 8
_TOKEN = re.compile(
    r"(?P<escape>\\(?:[pPux]\{[^}]*\}|.))|(?P<set>\[\^?\]?(?:\[:\w+:\]|\\.|[^]])*\])|\(\?|(?P<anchor>[$^])"
    r"|(?:(?P<repeat>[*+?])|\{(?P<least>\d{1,4})(?P<range>,(?P<most>\d{0,4}))?\})\??|.",
    re.DOTALL,
)


def pattern_edits(pattern: str) -> list[tuple[int, int, str]]:
    """Each replaces the characters from one place to another. Bounds come first: tests miss them most often."""
    tokens = list(_TOKEN.finditer(pattern))
    edits = [edit for kind in (_of_a_bound, _of_a_class) for token in tokens for edit in kind(token)]
    return sorted(edits[:MOST_A_PATTERN])


def _of_a_bound(token: re.Match[str]) -> Iterator[tuple[int, int, str]]:
    if token["anchor"] or token["repeat"]:
        yield *token.span(), ""
    elif token["least"] and not token["range"]:
        yield *token.span("least"), str(int(token["least"]) + 1)
    elif token["least"]:
        yield *token.span("least"), str(abs(int(token["least"]) - 1))
        if token["most"]:
            yield *token.span("most"), str(int(token["most"]) + 1)


def _of_a_class(token: re.Match[str]) -> Iterator[tuple[int, int, str]]:
    start = token.start() + 1
    if token["set"]:
        yield (start, start + 1, "") if token[0][1] == "^" else (start, start, "^")
    elif token["escape"] and token[0][1:].lower() in ("d", "s", "w"):
        yield start, start + 1, token[0][1].swapcase()
