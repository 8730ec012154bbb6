"""Smaller versions of a case, the boldest first."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .cases import KEPT_KEYWORDS, Scenario, is_control, needed

_LISTS = ("body", "decorator_list", "keywords", "args", "elts", "orelse")


def _simpler(value: Any) -> list[Any]:
    if isinstance(value, bool) or value is None:
        return []
    if isinstance(value, (int, float)):
        return [0, 1, int(value), value // 10, value // 2] if abs(value) < 1e300 else []
    if isinstance(value, (str, bytes)) and len(value) > 1:
        half = len(value) // 2
        parts = [value[:1], value[:half], value[half:], value[1:], value[:-1]]
        parts += [" ".join(value.split())] if isinstance(value, str) else []
        words = list(re.finditer(r"\S+\s*", value))[:12] if isinstance(value, str) else []
        return parts + [word.string[: word.start()] + word.string[word.end() :] for word in words]
    return []


def _smaller_steps(step: str) -> Iterator[str]:
    tree = ast.parse(step)
    for node in list(ast.walk(tree))[1:]:
        is_fixed = any(word.arg in KEPT_KEYWORDS for word in getattr(node, "keywords", ()))
        for field in () if is_fixed else _LISTS:
            items = getattr(node, field, None)
            if isinstance(items, list) and items and not isinstance(node, ast.arguments):
                halves = [items[: len(items) // 2], items[len(items) // 2 :]] * (len(items) > 3)
                for fewer in (*halves, *(items[:at] + items[at + 1 :] for at in range(min(len(items), 16)))):
                    setattr(node, field, fewer or [ast.Pass()] * (field == "body"))
                    yield ast.unparse(tree)
                setattr(node, field, items)
        if isinstance(node, ast.Dict):
            keys, values = node.keys, node.values
            for at in range(len(keys)):
                node.keys, node.values = keys[:at] + keys[at + 1 :], values[:at] + values[at + 1 :]
                yield ast.unparse(tree)
            node.keys, node.values = keys, values
        elif isinstance(node, ast.Constant) and node.value != "utf-8":
            value = node.value
            for node.value in _simpler(value):
                yield ast.unparse(tree)
            node.value = value


def _inlined(steps: tuple[str, ...], at: int) -> Iterator[tuple[str, ...]]:
    """A variable that is used once may be replaced by its value."""
    match = re.fullmatch(r"(\w+) = (.+)", steps[at])
    word = re.compile(rf"(?<![\w.'\"]){match[1]}(?![\w='\"])") if match else None
    if match and word and len(word.findall("\n".join(steps[at + 1 :]))) == 1:
        yield (*steps[:at], *(word.sub(match[2].replace("\\", "\\\\"), step) for step in steps[at + 1 :]))


def smaller(case: Scenario) -> list[Scenario]:
    steps = case.steps
    last = len(steps) - 1
    found = [steps[:at] + steps[at + width :] for width in (8, 4, 2, 1) for at in range(0, last - width + 1, width)]
    found += [steps[:end] for end in range(1, len(steps))]
    for at, step in enumerate(steps):
        if is_control(step):
            continue
        found += _inlined(steps, at)
        try:
            found += [(*steps[:at], text, *steps[at + 1 :]) for text in _smaller_steps(step)]
        except (SyntaxError, ValueError, TypeError):
            continue
    size = len(case.text)
    cases = (replace(case, steps=s, imports=needed(case.imports, "\n".join(s)), documented="") for s in set(found))
    return sorted((c for c in cases if len(c.text) < size), key=lambda c: (len(c.text), c.text))
