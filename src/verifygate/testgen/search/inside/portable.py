"""A recorded call may name a file by its place in the snapshot, which is gone when the test runs."""

from __future__ import annotations

import contextlib
import os
import pathlib
import re

from .cases import Scenario
from .literals import MAX_LENGTH


def with_own_files(case: Scenario, root: str) -> Scenario | None:
    """It writes a copy of each such file for itself. None if one is no short text."""
    steps = case.steps
    for path in sorted(set(re.findall(rf"'({re.escape(root)}[^'\\]*)'", case.text))):
        text, name = None, os.path.basename(path)
        with contextlib.suppress(OSError, ValueError):
            text = pathlib.Path(path).read_text(encoding="utf-8") if os.path.getsize(path) <= MAX_LENGTH else None
        if text is None:
            return None
        making = f"(tmp_path / {name!r}).write_text({text!r}, encoding='utf-8')"
        steps = (making, *(step.replace(repr(path), repr(name)) for step in steps))
    return Scenario(case.imports, steps)
