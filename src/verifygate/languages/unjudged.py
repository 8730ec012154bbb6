"""The evidence for what gets no verdict."""

from collections.abc import Sequence

from verifygate.languages.base import Request
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Gap, Unmutated, combine


def cannot_judge(request: Request, files: Sequence[FileChange], cause: str, remedy: str) -> Evidence:
    more = f" and {len(files) - 3} more" if len(files) > 3 else ""
    message = f"{', '.join(file.path for file in files[:3])}{more} could not be judged: {cause}"
    # A fix's red test may be among those that could not be run.
    items = ("ledger", "mutation", "red-green") if request.fix else ("ledger", "mutation")
    gaps = tuple(Gap(item, f"{message.rstrip('.')}.", remedy) for item in items)
    return Evidence(unmutated=listed(files, cause.partition("\n")[0]).unmutated, gaps=gaps)


def doubting_old_debt(evidence: Evidence, why: str) -> Evidence:
    """`why` says what of the change was still there as the parent ran, if anything was."""
    if not (why and evidence.suite.already_failing):
        return evidence
    message = f"{evidence.suite.already_failing[0]} fails on the parent too, but {why}, so the change may be the cause."
    return combine(
        evidence, Evidence(gaps=(Gap("suite", message, "Make it pass, or skip it in a change of its own."),))
    )


def has_news(file: FileChange) -> bool:
    """A file that was only deleted or moved has no line to test."""
    return file.new is not None and file.new != file.old


def listed(files: Sequence[FileChange], reason: str) -> Evidence:
    spans = [(file.path, file.changed_lines or {1}) for file in files if has_news(file)]
    return Evidence(unmutated=tuple(Unmutated(path, min(lines), max(lines), reason) for path, lines in spans))
