"""Whether a change says that it is a fix."""

import re

from verifygate.model.change import Change

_SAYS_FIX = re.compile(
    r"\b(?:bug[- ]?fix(?:es)?|hot[- ]?fix(?:es)?|fix(?:e[sd]|ing)?)\b(?![- ](?:point|width|size))", re.I
)
_KIND = re.compile(r"(\w+)(?:\(([^)]*)\))?!?:")
_OTHER_KINDS = frozenset({"build", "chore", "ci", "doc", "docs", "feat", "perf", "refactor", "style", "test", "tests"})
# No test can be red for these, so "fix typo" asks for none.
_HOUSEKEEPING = re.compile(
    r"\b(?:fix\w*)\W+(?:\w+\W+){0,2}(?:typos?|spelling|lint\w*|formatting|style|ci|docs?|docstrings?|documentation|readme"
    r"|changelog|comments?|mypy|ruff|flake8|typing|type hints?|annotations?|tests?|merge conflicts?|whitespace)"
    r"(?:\W*$|\s+(?:in|for|on|of|after|errors?|warnings?|issues?|failures?)\b)",
    re.I,
)
# These are also things that a program does: "fix formatting of amounts".
_OF_THE_PRODUCT = re.compile(
    r"\b(?:formatting|style|whitespace|comments?|annotations?|docstrings?)\s+(?:of|in|for|on|after)\s+"
    r"(?!(?:the )?(?:readme|docs?|changelog|tests?|code|sources?|\S+\.\w+|\S+/\S*)(?:\W|$))",
    re.I,
)
_BRANCH = re.compile(r"(?:^|/)(?:fix|bugfix|hotfix|bug)(?:[/_-]|$)", re.I)
_LEADS = re.compile(r"(?:\W*[\w./-]+[\]:]\s*|[A-Z]+-\d+\s+)?\W*")


def is_fix(change: Change, pr_text: str) -> bool:
    """Subjects count, not bodies: "Fixes #12" also closes feature requests."""
    titles = [text.strip().partition("\n")[0] for text in (*change.messages, pr_text)]
    branch = bool(_BRANCH.search(change.branch)) and not _is_housekeeping(re.sub(r"[/_-]", " ", change.branch))
    return branch or any(map(_announces_fix, titles))


def _is_housekeeping(title: str) -> bool:
    return bool(_HOUSEKEEPING.search(title)) and not _OF_THE_PRODUCT.search(title)


def _announces_fix(title: str) -> bool:
    kind = _KIND.match(title)
    if (kind and kind[1].lower() in _OTHER_KINDS) or _is_housekeeping(title) or title.startswith("Revert "):
        return False
    if kind and kind[1].lower() == "bug":
        return True
    lead = _LEADS.match(title)
    starts = (len(title) - len(re.sub(r"^\W+", "", title)), lead.end() if lead else 0)
    return any(_SAYS_FIX.match(title, start) for start in starts) or bool(
        re.search(r"\b(?:bug|hot) ?fix\b", title, re.I)
    )
