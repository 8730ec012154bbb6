"""Sections and tables of the Markdown that people write."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from markdown_it import MarkdownIt

_NOTHING = frozenset({"", "-", "--", "–", "—", "none", "(none)", "n/a", "nowhere"})


@dataclass(frozen=True)
class TableRow:
    line: int
    cells: Mapping[str, str]


def key(text: str) -> str:
    """A heading or a column's name, less its case, emphasis and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def literal(cell: str) -> str:
    """A cell's text as typed. Emphasis is not interpreted, since `*` and `_` occur in real data."""
    if code := re.fullmatch(r"(`+)(?!`)(.+?)\1", cell):
        return code[2].strip()
    if bold := re.fullmatch(r"\*\*(.+)\*\*", cell):
        return literal(bold[1])
    return re.sub(r"\\([\\`*_\[\]<>#])", r"\1", cell)


def names(cell: str) -> tuple[str, ...]:
    """A cell that lists names."""
    parts = (part.strip(" \t\xa0`*") for part in re.split(r"[,;]|<br\s*/?>|\s+and\s+|`\s+`", cell))
    return tuple(dict.fromkeys(part for part in parts if part.casefold() not in _NOTHING))


class Document:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        # A blank line between two rows would end the table, and the rows below it would vanish in silence.
        self._kept = [number for number in range(len(self.lines)) if not self._splits_a_table(number)]
        source = "\n".join(self.lines[number].replace("\xa0", " ") for number in self._kept)
        self._tokens = MarkdownIt("commonmark").enable("table").parse(source)

    def _splits_a_table(self, number: int) -> bool:
        if self.lines[number].strip():
            return False
        before = next((line for line in reversed(self.lines[max(0, number - 5) : number]) if line.strip()), "")
        after = [line.strip() for line in self.lines[number : number + 10] if line.strip()][:2]
        new_table = len(after) == 2 and re.fullmatch(r"[|:\s]*-[-|:\s]*", after[1]) and "|" in after[1]
        return before.lstrip().startswith("|") and bool(after) and after[0].startswith("|") and not new_table

    def sections(self, title: str, until: str = "") -> list[range]:
        """The lines, from 0, of each section so headed. A heading `until` ends one at any depth."""
        headings = [
            (self._kept[token.map[0]], int(token.tag[1]), key(self._tokens[at + 1].content))
            for at, token in enumerate(self._tokens)
            if token.type == "heading_open" and token.map
        ]
        exact = any(text == title for _, _, text in headings)
        found: list[range] = []
        for at, (start, depth, text) in enumerate(headings):
            if text == title or (not exact and text.startswith(f"{title} ")):
                ends = (n for n, d, t in headings[at + 1 :] if d <= depth or (until and t.startswith(until)))
                if not any(start in earlier for earlier in found):
                    found.append(range(start, next(ends, len(self.lines))))
        return found

    def rows(self) -> Iterator[TableRow]:
        """The body rows of every table, with cells under their column's `key`. Lines count from 1."""
        header: list[str] = []
        cells: list[str] = []
        line = 0
        for token in self._tokens:
            if token.type == "table_open":
                header = []
            elif token.type == "tr_open" and token.map:
                cells, line = [], self._kept[token.map[0]] + 1
            elif token.type == "inline":
                cells.append(token.content.strip())
            elif token.type == "tr_close" and not header:
                header = [key(cell) for cell in cells]
            elif token.type == "tr_close" and any(cells):
                yield TableRow(line, dict(zip(header, cells, strict=True)))
