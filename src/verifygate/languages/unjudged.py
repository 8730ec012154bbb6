"""The evidence for changed files that get no verdict."""

from collections.abc import Sequence

from verifygate.languages.base import Request
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Gap, Unmutated


def cannot_judge(request: Request, files: Sequence[FileChange], cause: str, remedy: str) -> Evidence:
    more = f" and {len(files) - 3} more" if len(files) > 3 else ""
    message = f"{', '.join(file.path for file in files[:3])}{more} could not be judged: {cause}"
    # A fix's red test may be among those that could not be run.
    items = ("ledger", "mutation", "red-green") if request.fix else ("ledger", "mutation")
    gaps = tuple(Gap(item, f"{message.rstrip('.')}.", remedy) for item in items)
    return Evidence(unmutated=listed(files, cause.partition("\n")[0]).unmutated, gaps=gaps)


def has_news(file: FileChange) -> bool:
    """A file that was only deleted or moved has no line to test."""
    return file.new is not None and file.new != file.old


def listed(files: Sequence[FileChange], reason: str) -> Evidence:
    spans = [(file.path, file.changed_lines or {1}) for file in files if has_news(file)]
    return Evidence(unmutated=tuple(Unmutated(path, min(lines), max(lines), reason) for path, lines in spans))
