"""A project's own test command. The gate needs it even for a run that it takes from the cache."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    """What follows `python` in a project's own unittest or Django command, typed in `folder` below the project's."""

    words: tuple[str, ...]
    folder: str = ""
    django: bool = False
