"""Every stack but Python's. Nothing heavy is imported until one of them has a file to judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from verifygate.languages import suffixes

if TYPE_CHECKING:
    from verifygate.languages.base import Language, Request
    from verifygate.model.change import FileChange
    from verifygate.model.evidence import Evidence


@dataclass
class Stack:
    """`name` is a key of `SUFFIXES`, or `unread` for the languages that no stack reads."""

    name: str

    def claims(self, file: FileChange) -> bool:
        language = suffixes.language_of(file)
        return language in suffixes.UNREAD if self.name == "unread" else language == self.name

    def examine(self, request: Request, files: Sequence[FileChange]) -> Evidence:
        from verifygate.languages import dispatch

        if self.name == "unread":
            return dispatch.report_unread(request, files)
        return dispatch.examine(self.name, request, files)


def other_stacks() -> Sequence[Language]:
    return [Stack(name) for name in (*suffixes.SUFFIXES, "unread")]
