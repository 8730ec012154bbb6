"""What the error in which a case has ended says about it."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator
from typing import Any

from .cases import Scenario
from .literals import reference


def lacking(error: BaseException | None) -> Iterator[tuple[str, str]]:
    if isinstance(error, KeyError) and error.args and isinstance(error.args[0], str):
        yield "key", error.args[0]
    elif isinstance(error, AttributeError) and (
        found := re.search(r"Namespace' object has no attribute '(\w+)'", str(error))
    ):
        yield "attribute", found[1]


def innermost(error: Any) -> Any:
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    return trace


def is_suspicious(error: BaseException | None, case: Scenario) -> bool:
    """A failed look-up suggests a check that somebody forgot, unless an operator says no, or we made the table up."""
    if isinstance(error, LookupError) and "{" not in case.text and "Namespace(" not in case.text:
        return not any(frame.f_code.co_name.endswith("item__") for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, (ZeroDivisionError, NameError))


def nameable(kind: type, imports: set[str]) -> str:
    public = (base for base in kind.__mro__ if not base.__name__.startswith("_"))
    return next(filter(None, (reference(base, imports) for base in public)))


def failed_step(error: BaseException, statements: tuple[str, ...]) -> int:
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_name != "test_case":
        trace = trace.tb_next
    line = 1
    for number, statement in enumerate(statements):
        line += statement.count("\n") + 1
        if trace and (trace.tb_lineno or 0) <= line:
            return number
    return -1
