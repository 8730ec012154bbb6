"""ShellCheck's warnings on changed lines, less those that the parent's file had."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.model.evidence import Finding
from verifygate.model.ids import IdMaker, digest

RULE = "shellcheck"
OPTIONS = ("--format=json1", "--severity=warning")


def new_warnings(files: Sequence[Changed], check: Callable[[SyntaxFile], str]) -> Iterator[Finding]:
    """`check` gives what ShellCheck prints for a file."""

    def warnings(source: SyntaxFile) -> list[dict[str, Any]]:
        return list(json.loads(check(source))["comments"]) if source.content else []

    make_id = IdMaker("f")
    for changed in (one for one in files if one.lines):
        source, now = changed.new, warnings(changed.new)
        had = Counter((one["code"], one["message"]) for one in warnings(changed.old))
        for one in sorted(now, key=lambda one: one["line"] in changed.lines):
            had[key := (one["code"], one["message"])] -= 1
            if had[key] < 0 and (line := one["line"]) in changed.lines:
                code, name = source.between(source.start_of(line), source.end_of(line)).strip(), f"SC{one['code']}"
                remedy = f"Mend it, or write `# shellcheck disable={name}` above the line."
                place, message = (source.path, line), f"{name}: {one['message']}"
                identity = make_id(RULE, source.path, name, code)
                yield Finding(identity, RULE, name, *place, message, remedy, digest(code), advisory=True)
