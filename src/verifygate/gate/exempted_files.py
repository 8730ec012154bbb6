"""Files that a change adds to those that the gate does not judge, by what it says of them."""

from collections import defaultdict
from collections.abc import Iterator

from verifygate.languages.base import Request
from verifygate.languages.generated import is_newly_marked
from verifygate.languages.paths import GENERATED, THIRD_PARTY
from verifygate.languages.suffixes import is_code
from verifygate.ledger.exemptions import exemption
from verifygate.model.evidence import Finding
from verifygate.settings import matcher

_NAMED = 3


def exempted_files(request: Request) -> Iterator[Finding]:
    """A new file that the parent's attributes already call generated is the project's decision, not the change's."""
    found: dict[str, list[str]] = defaultdict(list)
    excluded = matcher(request.settings.exclude)
    for file in request.change.files:
        if file.new is None or not is_code(file.path) or excluded(file.path) or request.options.audit:
            continue
        why, is_new = request.roles.why_not_judged(file.path), file.old is None or file.old_path != file.path
        if is_newly_marked(file):
            found[GENERATED].append(file.path)
        elif is_new and why in (GENERATED, THIRD_PARTY) and not file.was_marked:
            found[why].append(file.path)
    for why, paths in found.items():
        more = f" and {len(paths) - _NAMED} more" if paths[_NAMED:] else ""
        message = f"{', '.join(paths[:_NAMED])}{more}: newly taken for {why}, which needs no tests."
        yield exemption(why, paths[0], 1, message, "If people write it, test it as the product", repr(paths))
