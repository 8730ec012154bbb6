"""What the search hands a case in place of pytest's fixtures and of the terminal."""

from __future__ import annotations

import contextlib
import io
import logging
import pathlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import pytest

from .cases import typing
from .guard import Guard


class CommandLine(list[str]):
    """A test has pytest's arguments, whatever they are that day, so a call that reads them gives no test."""

    def __init__(self, guard: Guard) -> None:
        super().__init__(["_verifygate"])  # a word that no expected value may hold
        self._guard = guard

    def __getitem__(self, index: Any) -> Any:
        self._guard.strayed |= index != 0
        return super().__getitem__(index)


class Keyboard(io.StringIO):
    """Under pytest nothing can be read here, so a case that tries must bring its own answers."""

    def __init__(self, wanted: dict[str, None]) -> None:
        super().__init__()
        self._wanted = wanted

    def readline(self, size: Any = -1, /) -> str:  # type: ignore[override]
        self._wanted[typing("")] = None
        raise EOFError

    read = readline


class _Log(logging.Handler):
    """As under pytest, a record that has this to go to is not printed."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def fixtures(scratch: str) -> Iterator[dict[str, Any]]:
    """By name, for one run of one case."""
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as ending:
        logging.root.addHandler(log := _Log())
        ending.callback(logging.root.removeHandler, log)
        request = SimpleNamespace(addfinalizer=ending.callback)
        yield {"tmp_path": pathlib.Path(scratch), "monkeypatch": patch, "caplog": log, "request": request}
