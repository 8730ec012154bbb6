"""Steps that finish what a case has begun: a lazy result is used, and an open file is closed."""

from __future__ import annotations

import contextlib
import inspect
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any

_TAKE = 12
_ENDLESS = 100


def closing_files(steps: tuple[str, ...], variables: dict[str, Any]) -> tuple[str, ...]:
    """The same steps, with a finalizer for each file that they have left open."""
    closed: list[str] = []
    for step in steps[:-1]:
        name = found[1] if (found := re.match(r"(\w+)(?::.*?)? = ", step)) else ""
        value, ending = variables.get(name), f"request.addfinalizer({name}.close)"
        is_open = isinstance(value, io.IOBase) and not hasattr(value, "getvalue") and not value.closed
        closed += [step, ending] if is_open and ending not in steps else [step]
    return (*closed, steps[-1])


def consuming(act: str, value: Any) -> str:
    """A lazy result does nothing until it is used."""
    if inspect.iscoroutine(value):
        value.close()
        return f"asyncio.run({act})"
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        items: list[Any] = []
        with contextlib.suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            items.extend(itertools.islice(value, _ENDLESS))
        if len(items) == _ENDLESS:
            act = f"itertools.islice({act}, {_TAKE})"
        nested = bool(items) and all(isinstance(item, Iterator) for item in items)
        return f"[list(part) for part in {act}]" if nested else f"list({act})"
    return act
