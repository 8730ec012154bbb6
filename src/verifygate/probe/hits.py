"""What instrumented code calls. A signal is a number that says "this happened".

In the process that runs the tests, signals fall into a set through a call that has no Python frame.
In any other process they are appended to a file, once each.
"""

from __future__ import annotations

import builtins
import os
import sys
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from os import open as open_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HIT, NEAR, COMPARE, ENTER = "__verifygate_hit__", "__verifygate_near__", "__verifygate_op__", "__verifygate_enter__"
MUTANT_ENTERED = -1

seen: set[int] = set()
_log: list[str] = []
_NUMBERS, _COLLECTIONS = (int, float, bool), (tuple, list, set, frozenset)


def is_logging() -> bool:
    return bool(_log)


def log(text: str) -> None:
    if _log:
        try:
            descriptor = open_descriptor(_log[0], O_WRONLY | O_APPEND | O_CREAT)
        except OSError:
            return
        write(descriptor, f"{getpid()} {text}\n".encode())
        close(descriptor)


def _log_once(signal: int) -> None:
    if signal not in seen:
        seen.add(signal)
        log(str(signal))


def _near(signal: int, ordered: bool, left: Any, right: Any) -> tuple[Any, Any]:
    """Signal unless moving the comparison's boundary, or altering a literal in it, surely gives the same answer."""
    if signal not in seen:
        if type(left) in _NUMBERS and type(right) in _NUMBERS:
            far = (left < right - 1 or left > right + 1) if abs(right) < 1e15 else False
        elif ordered or type(left) is not str or left.startswith("XX"):
            far = False
        elif type(right) in _COLLECTIONS:
            far = all(type(item) is str and item != left for item in right)
        else:
            far = type(right) is str and left not in right
        if not far:
            getattr(builtins, HIT)(signal)
    return left, right


def _ignore(*arguments: object) -> None:
    pass


def install(log_file: str | None) -> None:
    """Send signals to `log_file`, or with None keep them in `seen`."""
    _log[:] = [log_file] if log_file else []
    seen.clear()
    operators = sys.modules.get("_operator") or __import__("_operator")
    vars(builtins).update({HIT: _log_once if log_file else seen.add, NEAR: _near, COMPARE: operators, ENTER: _ignore})
    log("started")


def log_in_forks(log_file: str) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: install(log_file))
