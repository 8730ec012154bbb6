"""What of a change was not read, and how its tests were run."""

import posixpath
import shlex
from collections.abc import Iterator

from verifygate.lab.network import describe_denial
from verifygate.languages.base import Request
from verifygate.languages.generated import is_newly_marked
from verifygate.languages.paths import PROSE
from verifygate.languages.suffixes import is_code
from verifygate.model.change import MAX_FILE_BYTES
from verifygate.model.evidence import Evidence, Gap
from verifygate.settings import matcher

_TEXT_IS_CUT = Gap(
    "claims",
    "GitLab cut the merge request's description at 2,700 characters, so its later claims are unknown.",
    "Shorten it, move its claims to a spec, or pass the whole text with --pr-text.",
)


def remarks(request: Request) -> Evidence:
    said = [*_unread(request), *_outside_the_checkout(request), *_of_submodules(request), *_notes(request)]
    said += [_TEXT_IS_CUT] * request.options.pr_text_is_cut
    return Evidence(
        gaps=tuple(one for one in said if isinstance(one, Gap)),
        notes=tuple(one for one in said if isinstance(one, str)),
    )


def _is_judged(request: Request, path: str) -> bool:
    return is_code(path) and not matcher(request.settings.exclude)(path) and not request.roles.why_not_judged(path)


def _unread(request: Request) -> Iterator[Gap | str]:
    yield from (f"{folder} is ignored by git and too large for a snapshot." for folder in request.lab.tree.left_out)
    for file in (file for file in request.change.files if file.too_large):
        unread = f"{file.path} was not read: it is larger than {MAX_FILE_BYTES >> 20} MiB."
        if _is_judged(request, file.path):
            yield from (Gap(item, unread, "Split it, or list it under `exclude`.") for item in ("ledger", "mutation"))
        else:
            yield unread


def _outside_the_checkout(request: Request) -> Iterator[Gap | str]:
    """Data can break a suite too, so only what is set aside anyway may be missing."""
    change, excluded = request.change, matcher(request.settings.exclude)
    absent = (path for path in change.absent if not path.endswith(PROSE))
    if needed := [path for path in absent if not excluded(path) and not request.roles.why_not_judged(path)]:
        more = f" and {len(needed) - 1} more" if needed[1:] else ""
        message = f"{needed[0]}{more} changed outside this sparse checkout, and could not be judged."
        folders = sorted({posixpath.dirname(path) or path for path in needed})
        remedy = f"Run: git sparse-checkout add {shlex.join(folders)}"
        items = ("suite", "ledger", "mutation", *(["red-green"] if request.fix else []))
        yield from (Gap(item, message, remedy) for item in items)
    if change.sparse:
        yield "This checkout is sparse: tests outside it were not run."


def _of_submodules(request: Request) -> Iterator[Gap | str]:
    for module in request.change.submodules:
        yield f"The submodule {module.path} has changed. Its code is judged in its own repository, not here."
        if module.files is None and request.fix:
            message = f"The submodule {module.path} lacks the parent's commit, so the parent could not be made."
            yield Gap("red-green", message, f"Run: git -C {shlex.quote(module.path)} fetch origin {module.base}")


def _notes(request: Request) -> Iterator[str]:
    change, options = request.change, request.options
    for file in change.files:
        if is_code(file.path) and is_newly_marked(file):
            yield f"{file.path} is marked as generated only by this change, so it is judged this once."
    if not change.files and not change.absent:
        yield f"Nothing differs from {change.base_name}."
    if options.no_network:
        elsewhere = " On the cluster's workers it is as strong as their machines allow."
        yield describe_denial() + (elsewhere if options.scheduler else "")
