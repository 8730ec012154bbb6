"""The figures that a pasted report claims."""

import html
import re

_VERDICT = re.compile(r"verifygate\W+(?:pass|fail|inconclusive|interrupted)\b", re.I)
_LABELS = (
    *("Categories", "Production-safety", "Refactor proposals", "Partial completion", "Diff ledger"),
    *("Mutation (changed lines)", "Red-green", "DoD checklist", "Mode"),
)
_LABELLED = re.compile(rf"(?:{'|'.join(map(re.escape, _LABELS))}) ?[:|]")
_TABLE_ROW = re.compile(r"(?:Branch|Error|Negative)[^|]*\|.*%")
_COUNTS = re.compile(r"\d+ passed, \d+ failed, \d+ skipped")


def figures(markdown: str) -> tuple[str, ...]:
    """The lines that hold the verdict and the counts, less what an editor may change: spacing, bullets, emphasis."""
    found = []
    for line in markdown.split("\n"):
        bare = " ".join(re.sub(r"[*`\\]", "", html.unescape(line)).split()).lstrip("#>-+| ")
        if _VERDICT.match(bare) or _LABELLED.match(bare) or _TABLE_ROW.match(bare) or _COUNTS.search(bare):
            found.append(bare)
    return tuple(found)


def is_summary(figure: str) -> bool:
    """Whether only a report would have such a line. An author may well write "Mode:" or "3 passed" of their own."""
    return figure.startswith(("Diff ledger", "Mutation (changed lines)", "DoD checklist"))
