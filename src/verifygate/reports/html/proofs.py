"""Proofs: ladders plotted against their baselines, and the failpoint matrix."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from verifygate.model.proof import Proof
from verifygate.reports.html.markup import Content, Markup, badge, fold, output, prose, table, tag

_WIDTH, _HEIGHT, _LEFT, _EDGE, _FOOT = 440, 230, 64, 24, 36
_SERIES = {"counters": "now", "baseline": "baseline", "parent": "parent"}

Ladder = dict[int, float]


def _ladder(counters: object) -> Ladder:
    """Counters named `n=100`, by their size."""
    pairs = counters.items() if isinstance(counters, Mapping) else ()
    sized = ((re.fullmatch(r"n=([1-9]\d*)", name), count) for name, count in pairs)
    return dict(sorted((int(n[1]), c) for n, c in sized if n and isinstance(c, int | float) and math.isfinite(c)))


def _short(count: float) -> str:
    unit, letter = next(((u, c) for u, c in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if count >= u), (1, ""))
    return f"{count / unit:.3g}{letter}"


def _plot(series: Mapping[str, Ladder]) -> Markup:
    """Both axes are logarithmic, so the slope is the exponent of growth."""
    sizes = sorted({size for ladder in series.values() for size in ladder})
    counts = [max(count, 1) for ladder in series.values() for count in ladder.values()]
    low, high = min(counts), max(max(counts), 2 * min(counts))

    def x(size: int) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - _EDGE) * math.log(size / sizes[0], sizes[-1] / sizes[0]), 1)

    def y(count: float) -> float:
        return round(_HEIGHT - _FOOT - (_HEIGHT - _FOOT - _EDGE) * math.log(max(count, 1) / low, high / low), 1)

    parts = [tag("text", f"n={size}", x=x(size), y=_HEIGHT - 12, text_anchor="middle") for size in sizes]
    for count in (low, math.sqrt(low * high), high):
        parts.append(tag("line", x1=_LEFT, x2=_WIDTH - _EDGE, y1=y(count), y2=y(count)))
        parts.append(tag("text", _short(count), x=_LEFT - 10, y=y(count) + 4, text_anchor="end"))
    for at, (name, ladder) in reversed(list(enumerate(series.items()))):
        line = tag("polyline", points=" ".join(f"{x(size)},{y(count)}" for size, count in ladder.items()))
        dots = [tag("circle", cx=x(size), cy=y(count), r=3) for size, count in ladder.items()]
        left = _LEFT + 110 * at
        legend = [tag("polyline", points=f"{left},9 {left + 24},9"), tag("text", name, x=left + 30, y=13)]
        parts.append(tag("g", line, dots, legend, class_=name))
    label = f"Work by input size, on logarithmic axes: {', '.join(series)}"
    return tag("svg", parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=label)


def _counters(measured: Mapping[str, Any]) -> Iterator[Markup]:
    tables = {name: measured[key] for key, name in _SERIES.items() if isinstance(measured.get(key), Mapping)}
    ladders = {name: ladder for name, counters in tables.items() if len(ladder := _ladder(counters)) > 1}
    if ladders:
        yield _plot(ladders)
    if names := list(dict.fromkeys(name for counters in tables.values() for name in counters)):
        rows = [[name, *(_number(counters.get(name)) for counters in tables.values())] for name in names]
        yield table("Measurements", ["", *(name.capitalize() for name in tables)], rows)


def _number(value: object) -> str:
    return f"{round(value, 4):,}" if isinstance(value, int | float) else ""


def _matrix_row(row: Mapping[str, Any]) -> list[Content]:
    def text(key: str) -> str:
        return str(row.get(key) or "")

    def aside(words: str) -> Markup:
        return tag("div", words, class_="aside")

    remains = [tag("div", f"{kind}: {left}") for kind, left in (row.get("remains") or {}).items() if left]
    return [
        f"{text('step')}.{text('call')}",
        [tag("code", f"{text('dependency')} {text('interaction')}"), aside(text("where"))],
        [text("timing"), aside(f"at {text('seam')}; {text('scope')}")],
        ", ".join(row.get("already_done") or ["nothing"]),
        text("response"),
        remains,
        text("retry"),
        [badge("fail" if row.get("problem") else "pass"), aside(text("problem")), aside(text("finding"))],
    ]


def render_proof(proof: Proof) -> Markup:
    title = [badge(proof.status), f" {proof.kind} ", tag("code", proof.test)]
    first, _, rest = proof.message.partition("\n")
    figures = list(_counters(proof.measurements))
    body: list[Content] = [tag("p", prose(first)), tag("div", figures, class_="figures") if figures else None]
    if matrix := proof.measurements.get("matrix"):
        header = ("Step.call", "Boundary call", "Timing", "Already done", "Response", "Remains", "Retry", "Result")
        body.append(table("Failpoint matrix", header, map(_matrix_row, matrix)))
    elif rest and (proof.status != "pass" or not figures):
        body.append(output(rest))
    return fold(title, tag("div", body, class_="inset"), class_="card", open=True)
