"""Changed lines that got no mutant, each with its reason: nothing is dropped silently."""

import itertools
from collections.abc import Iterator

from verifygate.languages.python.mutators.mutants import Batch
from verifygate.languages.python.source.changed_code import UNCHANGED, ChangedCode
from verifygate.languages.python.source.ignored_code import quiet_reason
from verifygate.languages.python.source.statements import Statement
from verifygate.model.evidence import Unmutated


def unmutated_lines(code: ChangedCode, batch: Batch) -> Iterator[Unmutated]:
    source = code.source
    mutated = {line for planned in batch.planned for line in range(planned.mutant.line, planned.mutant.end_line + 1)}
    owners: dict[int, Statement] = {}
    for statement in (inner for top in code.source.statements for inner in top.walk()):
        if not code.new.touched.isdisjoint(range(statement.first_line, statement.last_line + 1)):
            owners.update(dict.fromkeys(range(statement.first_line, statement.last_line + 1), statement))
    changed = set(code.statements)

    def reason(line: int) -> str:
        text, owner = source.lines[line - 1].strip(), owners.get(line)
        quiet = quiet_reason(source, owner) if owner else ""
        if line in mutated:
            return ""
        if not owner or ((not text or text.startswith("#")) and not quiet):
            return "blank or comment"
        return quiet or batch.reasons.get(line) or ("no operator applies" if owner in changed else UNCHANGED)

    removed = {
        line for s in code.removed if code.old and not quiet_reason(code.old.source, s) for line in s.header_lines
    }
    for hunk in code.file.hunks:
        after = max(1, hunk.new.start - 1)
        if not hunk.new and not removed.isdisjoint(hunk.old) and after not in mutated:
            yield Unmutated(source.path, after, after, "code was deleted after this line")
    numbered = enumerate(sorted(code.file.changed_lines))
    for (_, why), group in itertools.groupby(numbered, lambda entry: (entry[1] - entry[0], reason(entry[1]))):
        lines = [line for _, line in group]
        if why:
            yield Unmutated(source.path, lines[0], lines[-1], why)
