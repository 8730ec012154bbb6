"""Every stack but Python's. Nothing heavy is imported until one of them has a file to judge."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Gap, Unmutated
from verifygate.stacks import sorting

if TYPE_CHECKING:
    from verifygate.stacks.base import Request, Stack


class Unread:
    """Source in a language that no stack reads. It must not pass in silence."""

    name = "unread"

    def claims(self, file: FileChange) -> bool:
        return sorting.language_of(file) is not None

    def examine(self, request: Request, files: Sequence[FileChange]) -> Evidence:
        unmutated = []
        unjudged = defaultdict(list)
        for file in files:
            if file.new is None or not file.hunks:
                continue
            language = sorting.language_of(file)
            aside = sorting.aside_by_name(file) or sorting.aside_by_place(file.path)
            if not aside and sorting.in_test_folder(file.path):
                aside = "test code"
            if not aside:
                unjudged[language].append(file.path)
            lines = file.changed_lines or {1}
            unmutated.append(Unmutated(file.path, min(lines), max(lines), aside or f"no stack reads {language}"))
        gaps = tuple(
            Gap(
                "ledger",
                f"verifygate cannot read {language}, so nothing shows that {', '.join(paths)} is tested.",
                "Have it judged another way, then list it under `exclude` in [tool.verifygate].",
            )
            for language, paths in unjudged.items()
        )
        return Evidence(unmutated=tuple(unmutated), gaps=gaps)


def other_stacks() -> Sequence[Stack]:
    """A file belongs to the first stack that claims it."""
    return (Unread(),)
