"""Statements with which a test stops the clock that a function reads, using nothing but pytest."""

from __future__ import annotations

import datetime
import time
from collections.abc import Iterator
from types import FrameType

PREFIX = "Frozen"
_CLASSES = {
    "datetime": "now = today = utcnow = classmethod(lambda cls, tz=None: cls(2020, 3, 10, 3, 4, 5, tzinfo=tz))",
    "date": "today = classmethod(lambda cls: cls(2020, 3, 10))",
}
_MOMENT = 1583809445.0


def stopping(reader: FrameType) -> Iterator[str]:
    """For the names through which that frame's code may have read it."""
    names, module = reader.f_code.co_names, reader.f_globals.get("__name__")
    for name in names:
        value = reader.f_globals.get(name)
        for kind, body in _CLASSES.items() if {"now", "today", "utcnow"} & {*names} else ():
            if value is getattr(datetime, kind) or (value is datetime and kind in names):
                target = f"datetime.{kind}" if value is datetime else f"{module}.{name}"
                yield f"class {PREFIX}{kind.title()}(datetime.{kind}):\n    {body}"
                yield f"monkeypatch.setattr({target!r}, {PREFIX}{kind.title()})"
        if value is time and "localtime" in names:
            yield f"monkeypatch.setattr('time.localtime', lambda seconds={_MOMENT}: time.gmtime(seconds))"
        elif value is time or value is time.time:
            yield f"monkeypatch.setattr({'time.time' if value is time else f'{module}.{name}'!r}, lambda: {_MOMENT})"
