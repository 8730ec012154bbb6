"""A pytest plugin that leaves a later stage's tests and proofs to that stage, unless the change touches their file."""

from __future__ import annotations

import builtins
import json
import os
from typing import Any

import pytest

_work: list[Any] = [{}, []]


def pytest_configure() -> None:
    # A pytest that a test starts is no part of the stage, and may not be able to import this.
    _work[:] = json.loads(os.environ.pop("VERIFYGATE_LATER", "[{}, []]"))
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name and name != __name__]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: Any) -> None:
    later, touched = _work
    path = str(getattr(item, "path", None) or item.fspath).replace(os.sep, "/")
    if any(path.endswith(f"/{name}") for name in touched):
        later = {}
    builtins.__verifygate_later__ = later  # type: ignore[attr-defined]
    for marker in item.iter_markers():
        if marker.name in later:
            pytest.skip(f"left to the {later[marker.name]} stage")
