"""One audit hook for the whole probe. Python calls every hook for each `id()` and each look at a frame."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, Callable

_handlers: dict[str, list[Callable[[str, tuple[Any, ...]], None]]] = {}


def listen(events: Iterable[str], handler: Callable[[str, tuple[Any, ...]], None]) -> None:
    """Listening twice is listening once."""
    if not _handlers:
        sys.addaudithook(_hook)
    for event in events:
        if handler not in _handlers.setdefault(event, []):
            _handlers[event].append(handler)


def forget(handler: Callable[[str, tuple[Any, ...]], None]) -> None:
    for event, handlers in _handlers.items():
        _handlers[event] = [other for other in handlers if other != handler]


def _hook(event: str, args: tuple[Any, ...]) -> None:
    if event in _handlers:
        for handler in _handlers[event]:
            handler(event, args)
