"""Values for annotated parameters, drawn from Hypothesis here and sent to the project's Python as source text."""

import ast
import datetime
import importlib.util
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from verifygate.testgen.search.inside.literals import source

_EXAMPLES = 24
_MAX_DEPTH = 4
_drawing = threading.Lock()


def available() -> bool:
    return importlib.util.find_spec("hypothesis") is not None


def _strategy(node: ast.expr, aliases: Mapping[str, ast.expr], depth: int = 0) -> Any:
    """Annotations are read, never evaluated. The bounds keep the tests that result easy to read."""
    from hypothesis import strategies as st

    def inner(part: ast.expr) -> Any:
        return _strategy(part, aliases, depth + 1) if depth < _MAX_DEPTH else st.nothing()

    if isinstance(node, ast.Constant):
        return inner(ast.parse(node.value, mode="eval").body) if isinstance(node.value, str) else st.just(None)
    if isinstance(node, ast.BinOp):
        return _strategy(node.left, aliases, depth) | _strategy(node.right, aliases, depth)
    head = node.value if isinstance(node, ast.Subscript) else node
    name = ast.unparse(head).rpartition(".")[2]
    if isinstance(head, ast.Name) and name in aliases:
        return inner(aliases[name])
    parts = [] if not isinstance(node, ast.Subscript) else getattr(node.slice, "elts", [node.slice])
    if name == "Literal":
        return st.sampled_from([ast.literal_eval(part) for part in parts])
    numbers = st.integers(-3, 12) | st.integers(-2000, 2000)
    items = [inner(part) for part in parts if getattr(part, "value", None) is not Ellipsis]
    first = items[0] if items and not items[0].is_empty else numbers
    last = items[-1] if items and not items[-1].is_empty else numbers
    past = datetime.datetime(1999, 1, 1), datetime.datetime(2021, 1, 1)
    fixed = name.lower() == "tuple" and len(items) == len(parts) > 0
    makers: dict[str, Callable[[], Any]] = {
        "int": lambda: numbers,
        "float": lambda: st.floats(-2000, 2000).map(lambda value: round(value, 2)) | numbers.map(float),
        "bool": st.booleans,
        "str": lambda: st.lists(st.sampled_from("abcXY019 _-.,/é"), max_size=8).map("".join),
        "bytes": lambda: st.binary(max_size=4),
        "decimal": lambda: st.decimals(-2000, 2000, places=2),
        "date": lambda: st.dates(past[0].date(), past[1].date()),
        "datetime": lambda: st.datetimes(*past).map(lambda value: value.replace(microsecond=0, fold=0)),
        "timedelta": lambda: st.builds(datetime.timedelta, days=numbers, seconds=numbers),
        "optional": lambda: st.none() | st.one_of(items),
        "union": lambda: st.one_of(items),
        "annotated": lambda: first,
        "tuple": lambda: st.tuples(*items) if fixed else st.lists(first, max_size=4).map(tuple),
        **dict.fromkeys(("list", "sequence", "iterable", "collection"), lambda: st.lists(first, max_size=5)),
        **dict.fromkeys(("set", "frozenset"), lambda: st.sets(first, max_size=4)),
        **dict.fromkeys(("dict", "mapping"), lambda: st.dictionaries(first, last, max_size=3)),
    }
    unknown_items = name.lower() not in ("optional", "union") and items and items[0].is_empty
    return makers[name.lower()]() if name.lower() in makers and not unknown_items else st.nothing()


class Hints:
    """Hypothesis keeps its files in `home`, and so out of the project."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._drawn: dict[str, list[str]] = {}

    def values(self, annotation: ast.expr, aliases: Mapping[str, ast.expr]) -> list[str]:
        if not available():
            return []
        from hypothesis import HealthCheck, Phase, configuration, errors, given, settings

        found: dict[str | None, None] = {}

        def keep(value: object) -> None:
            found[source(value, set())] = None

        with _drawing:
            configuration.set_hypothesis_home_dir(self._home)
            key = ast.dump(annotation) + "".join(ast.dump(aliases[n]) for n in aliases if n in ast.unparse(annotation))
            if key not in self._drawn:
                quick = settings(
                    max_examples=_EXAMPLES,
                    derandomize=True,
                    database=None,
                    deadline=None,
                    phases=[Phase.generate],
                    suppress_health_check=list(HealthCheck),
                )
                try:
                    strategy = _strategy(annotation, aliases)
                    if not strategy.is_empty:
                        decorate: Any = given(strategy)
                        quick(decorate(keep))()
                except (SyntaxError, ValueError, TypeError, errors.HypothesisException):
                    found.clear()  # an annotation that means nothing to us leaves the other sources of values
                self._drawn[key] = [text for text in found if text]
            return self._drawn[key]
