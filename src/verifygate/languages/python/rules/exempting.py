"""The pragmas, skips and exclusions that a change adds."""

from collections import Counter
from collections.abc import Iterator, Sequence

from verifygate.languages.python.rules.observed import Ran
from verifygate.languages.python.rules.test_functions import WrittenTest
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.exclusions import Exclusions, exclusions_in, is_coverage_setting
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.ignored_code import ELSEWHERE, pragma, quiet_reason
from verifygate.languages.python.source.statements import MODULE, Statement
from verifygate.ledger.exemptions import exemption, of_another_platform
from verifygate.model.change import FileChange
from verifygate.model.evidence import Finding, Outcome
from verifygate.model.ids import digest


def of_pragmas(codes: Sequence[ChangedCode]) -> Iterator[Finding]:
    """One that only moved, or whose line was edited, is the project's own already."""
    before = {code: _pragmas(code.old.source) if code.old else {} for code in codes}
    gone = Counter(
        code.old.source.lines[line - 1].strip()
        for code in codes
        for line in before[code]
        if code.old and any(line in hunk.old for hunk in code.file.hunks)
    )
    for code in codes:
        now, seen = _pragmas(code.source), Counter[str]()
        for hunk in code.file.hunks:
            had = Counter(
                (before[code][line], *_role(code.old.source, line))
                for line in hunk.old
                if code.old and line in before[code]
            )
            for line in (line for line in hunk.new if line in now):
                text = code.source.lines[line - 1].strip()
                had[kind := (now[line], *_role(code.source, line))] -= 1
                gone[text] -= 1
                if had[kind] < 0 and gone[text] < 0:
                    owner = _owner(code.source, line)
                    seen[subject := f"{now[line]} in {owner.unit if owner else MODULE}"] += 1
                    excused = "".join(code.source.lines[line - 1 : owner.last_line if owner else line]).split()
                    code_text = text.partition("#")[0].strip()[:60]
                    message = f"A new `{now[line]}` exempts {f'`{code_text}`' if code_text else 'what follows'}."
                    numbered = subject + f" ({seen[subject]})" * (seen[subject] > 1)
                    yield exemption(
                        numbered, code.file.path, line, message, "Remove it and test the code", digest(excused)
                    )


def _pragmas(source: Source) -> dict[int, str]:
    """By line. A comment of the project's own choosing counts, where its coverage settings name one."""
    own = (*source.exclusions.lines, *source.exclusions.branches)
    found = {}
    for line, text in enumerate(source.lines, 1):
        kind, scope = pragma(source, line)
        comment = text[text.rfind("#") :] if "#" in text else ""
        if kind and scope != "end":
            found[line] = f"# pragma: no {kind}"
        elif not kind and comment and not text.lstrip().startswith("#") and any(one.search(comment) for one in own):
            found[line] = comment
    return found


def _role(source: Source, line: int) -> tuple[str, ...]:
    owner = _owner(source, line)
    return (owner.unit, type(owner.node).__name__) if owner else ()


def _owner(source: Source, line: int) -> Statement | None:
    around = (one for top in source.statements if top.first_line <= line <= top.last_line for one in top.walk())
    return next(reversed([one for one in around if one.first_line <= line <= one.last_line]), None)


def of_platforms(code: ChangedCode) -> Iterator[Finding]:
    if unrun := [one for one in code.statements if quiet_reason(code.source, one) == ELSEWHERE]:
        excused = digest(*(code.source.lines[one.first_line - 1].strip() for one in unrun))
        yield of_another_platform(code.file.path, unrun[0].first_line, (one.unit for one in unrun), ELSEWHERE, excused)


def of_skip(test: WrittenTest, cases: Sequence[Ran]) -> Iterator[Finding]:
    """For a new test. An old one that is newly skipped has been weakened."""
    if test.skips and all(case.outcome is Outcome.SKIPPED for case in cases):
        message = f"The new test `{test.node.name}` is marked `{min(test.skips)[:80]}`, and shows nothing here."
        yield exemption(test.id, test.module.path, test.node.lineno, message, "Make it run", repr(sorted(test.skips)))


def of_coverage_settings(files: Sequence[FileChange]) -> Iterator[Finding]:
    def patterns(path: str, content: bytes | None) -> list[str]:
        found = exclusions_in(path, content) or Exclusions()
        return [one.pattern for one in (*found.lines, *found.branches)]

    settings = [file for file in files if is_coverage_setting(file.path)]
    had = {pattern for file in settings for pattern in patterns(file.path, file.old)}
    for file in settings:
        if added := [pattern for pattern in patterns(file.path, file.new) if pattern not in had]:
            message = (
                f"The coverage settings newly exclude lines like `{added[0]}`, so later changes to them need no tests."
            )
            line = min(file.changed_lines, default=1)
            yield exemption("coverage exclusions", file.path, line, message, "Remove the pattern", repr(added))
