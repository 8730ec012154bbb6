"""Building HTML so that a plain string is always text."""

import html
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from verifygate.reports.wording import visible

_TONES = {
    "good": ("pass", "passed", "tested", "killed", "timeout"),
    "bad": ("fail", "failed", "missing", "survived", "no-coverage", "blocks"),
    "unsure": ("inconclusive", "error", "not-run", "missing-symbol", "warning"),
}
_VOID = ("input", "meta", "br")


class Markup(str):
    """Made only by `tag`."""


Content: TypeAlias = "str | int | Iterable[Content] | None"


def _joined(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str | int):
        return html.escape(visible(str(content)), quote=False)
    return "".join(map(_joined, content or ()))


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    """`class_` is written `class` and `aria_label` `aria-label`. An attribute that is None or False is left out."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else html.escape(visible(str(value)))}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Markup(f"<{name}{pairs}>" if name in _VOID else f"<{name}{pairs}>{_joined(content)}</{name}>")


def tone_of(status: str) -> str:
    return next((tone for tone, statuses in _TONES.items() if status in statuses), "quiet")


def badge(status: str, tone: str = "") -> Markup:
    return tag("span", status.replace("-", " "), class_=f"badge {tone or tone_of(status)}")


def prose(text: str) -> list[Content]:
    """The gate's messages quote code in backticks."""
    parts = text.split("`")
    return [tag("code", part) if at % 2 else part for at, part in enumerate(parts)] if len(parts) % 2 else [text]


def table(label: str, header: Sequence[str], rows: Iterable[Sequence[Content]]) -> Markup:
    """It can take the focus, so that a wide one scrolls by keyboard."""
    head = tag("thead", tag("tr", [tag("th", name, scope="col") for name in header]))
    body = tag("tbody", [tag("tr", [tag("td", cell) for cell in row]) for row in rows])
    return tag("div", tag("table", head, body), class_="scroll", role="region", aria_label=label, tabindex=0)


def fold(summary: Content, *content: Content, **attributes: object) -> Markup:
    return tag("details", tag("summary", summary), *content, **attributes)


def output(text: str) -> Markup:
    return tag("pre", text.strip("\n") or "(no output)", tabindex=0)
