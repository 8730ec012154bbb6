"""Markdown in which a project's text stays text: no tag, link, mention or table cell of its making."""

import re
from collections.abc import Iterable, Sequence

from verifygate.reports.wording import clip, visible

_LONG = 12
_MOST_ROWS = 300
_MOST_CHARACTERS = 600
# An underscore between two letters is never emphasis.
_ACTIVE = re.compile(r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])")
_LINKS = re.compile(r"(?<=@)(?=\w)|(?<=:)(?=//)|(?<=\bwww)(?=\.)|(?<=#)(?=\d)")


def _line(value: str) -> str:
    return clip(visible(" ".join(value.split())), _MOST_CHARACTERS)


def _no_comment(value: str) -> str:
    """The publishers find their own block by an HTML comment, wherever it stands."""
    return value.replace("<!--", "<!\u200b--")


def text(value: str) -> str:
    return _ACTIVE.sub(lambda found: f"&#{ord(found[0])};", _LINKS.sub("\u200b", _line(value)))


def code(value: str) -> str:
    value = _no_comment(_line(value))
    if "|" in value or "`" in value:
        return f"<code>{text(value)}</code>"
    return f"`{value}`" if value else ""


def prose(value: str) -> str:
    """One of our own sentences, which quotes code between backticks."""
    parts = _line(value).split("`")
    if len(parts) % 2 == 0:
        return text(value)
    padded = (" " * part.startswith(" ") + text(part) + " " * (part.endswith(" ") and part != " ") for part in parts)
    return "".join(code(part) if at % 2 else plain for at, (part, plain) in enumerate(zip(parts, padded, strict=True)))


def block(value: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", value))])
    return f"{fence}text\n{_no_comment(clip(visible(value), 10 * _MOST_CHARACTERS))}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown already."""
    body = list(rows)
    lines = [header, ["---"] * len(header), *body[:_MOST_ROWS]]
    more = f"\n\nAnd {len(body) - _MOST_ROWS} more, in the JSON report." if len(body) > _MOST_ROWS else ""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + more


def folded(title: str, size: int, content: str) -> str:
    if size > _LONG:
        return f"<details><summary>{title} ({size})</summary>\n\n{content}\n\n</details>"
    return f"### {title}\n\n{content}" if size else ""
