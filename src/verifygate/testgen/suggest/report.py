"""What `suggest` prints, and its JSON."""

import textwrap
from collections.abc import Iterator

from verifygate.model.evidence import Mutant
from verifygate.model.report import Report
from verifygate.testgen.suggest.closed import Closing, missing_rows, survivors

SCHEMA = 1


def _change(mutant: Mutant) -> str:
    old, new = ([line.strip() for line in text.split("\n")] for text in (mutant.original, mutant.mutated))
    was, now = (" ".join(line for line in one if line not in other) for one, other in ((old, new), (new, old)))
    return f"`{was[:70]}` -> `{now[:70]}`"


def as_json(closing: Closing, report: Report, written: bool) -> dict[str, object]:
    tests = [
        {
            "test": s.test,
            "extends": s.extends,
            "code": s.code,
            "kills": [m.id for m in s.kills],
            "rows": [row.id for row in s.rows],
        }
        for s in closing.suggestions
    ]
    return {
        "schema": SCHEMA,
        "survivors": len(survivors(report)),
        "killed": sum(len(each.kills) for each in closing.suggestions),
        "written": written,
        "tests": tests,
        "open": [{"id": each.id, "path": each.path, "line": each.line, "reason": each.reason} for each in closing.open],
    }


def lines(closing: Closing, report: Report, written: bool) -> Iterator[str]:
    mutants = {mutant.id: mutant for mutant in survivors(report)}
    rows = {row.id: row for row in missing_rows(report)}
    for suggestion in closing.suggestions:
        place = suggestion.test if suggestion.extends else suggestion.path
        yield f"{place}\n{textwrap.indent(suggestion.code, '    ')}"
        yield from (f"  kills {m.id} {m.path}:{m.line} {_change(m)}" for m in suggestion.kills)
        yield from (f"  runs {row.id} {row.path}:{row.line} {row.label}" for row in suggestion.rows)
        yield ""
    if closing.open:
        yield f"Still open ({len(closing.open)})"
    for each in closing.open:
        what = _change(mutants[each.id]) if each.id in mutants else rows[each.id].label
        yield f"  {each.id} {each.path}:{each.line} {what}"
        yield f"    {each.reason}"
        if each.waivable:
            yield f"    If you can say why no test is needed: verifygate waive {each.id} --as wont-test --reason TEXT"
    count, killed = len(closing.suggestions), sum(len(each.kills) for each in closing.suggestions)
    closed = len(rows) - sum(each.id in rows for each in closing.open)
    yield (
        f"\n{count} {'test kills' if count == 1 else 'tests kill'} {killed} of {len(mutants)} survivors"
        + f" and {'closes' if count == 1 else 'close'} {closed} of {len(rows)} missing rows" * bool(rows)
        + "."
    )
    if count:
        yield "Each was proved: green on the code, and red on its mutants or on a wrong expected value."
        yield "They pin today's behaviour. Confirm that it is right before you keep them."
        paths = ", ".join(dict.fromkeys(each.path for each in closing.suggestions))
        yield f"Added to {paths}." if written else "Run again with --write to add them to the suite."
