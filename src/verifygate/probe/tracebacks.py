"""pytest parses each file of a traceback anew for every failure, which is most of a run where hundreds fail."""

from __future__ import annotations

import sys
from typing import Any


def parse_each_file_once() -> None:
    """What a failure says stays the same. A pytest that works in another way is left as it is."""
    module: Any = sys.modules.get("_pytest._code.code")
    usual: Any = getattr(module, "getstatementrange_ast", None)
    trees: dict[tuple[str, ...], Any] = {}
    ranges: dict[tuple[int, Any], Any] = {}

    def statement_range(line: int, source: Any, *more: Any, **named: Any) -> Any:
        text = tuple(source.lines)
        if (line, trees.get(text)) not in ranges:
            found = usual(line, source, *more, **{**named, "astnode": trees.get(text)})
            ranges[line, trees.setdefault(text, found[0])] = found
        return ranges[line, trees[text]]

    if usual:
        module.getstatementrange_ast = statement_range
