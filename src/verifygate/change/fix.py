"""Whether a change says that it is a fix, and which of its lines are."""

import re

from verifygate.change.git import Git
from verifygate.model.change import Change, FileChange

_SAYS_FIX = re.compile(
    r"\b(?:bug[- ]?fix(?:es)?|hot[- ]?fix(?:es)?|fix(?:e[sd]|ing)?)\b(?![- ](?:point|width|size))", re.I
)
_KIND = re.compile(r"(\w+)(?:\(([^)]*)\))?!?:")
_OTHER_KINDS = frozenset({"build", "chore", "ci", "doc", "docs", "feat", "perf", "refactor", "style", "test", "tests"})
# No test can be red for these, so "fix typo" asks for none.
_HOUSEKEEPING = re.compile(
    r"\b(?:fix\w*)\W+(?:\w+\W+){0,2}(?:typos?|spelling|lint\w*|formatting|style|ci|docs?|docstrings?|documentation|readme"
    r"|changelog|comments?|mypy|pyright|ruff|flake8|typing|type hints?|annotations?|tests?|merge conflicts?|whitespace"
    r"|coverage|pre-commit|packaging)"
    r"(?:\W*$|\s+(?:in|for|on|of|after|errors?|findings?|warnings?|issues?|failures?)\b)",
    re.I,
)
_OF_A_LINTER = re.compile(
    r"\b(?:clippy|eslint|golangci-lint|staticcheck|vet|lint(?:er)?) (?:warning|error|finding)s?\b", re.I
)
# These are also things that a program does: "fix formatting of amounts".
_OF_THE_PRODUCT = re.compile(
    r"\b(?:formatting|style|whitespace|comments?|annotations?|docstrings?|coverage|packaging)\s+(?:of|in|for|on|after)\s+"
    r"(?!(?:the )?(?:readme|docs?|changelog|tests?|code|sources?|\S+\.\w+|\S+/\S*)(?:\W|$))",
    re.I,
)
_BRANCH = re.compile(r"(?:^|/)(?:fix|bugfix|hotfix|bug)(?:[/_-]|$)", re.I)
_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+)", re.M)
_LEADS = re.compile(r"(?:\W*[\w./-]+[\]:]\s*|[A-Z]+-\d+\s+)?\W*")


def is_fix(change: Change, pr_text: str) -> bool:
    """Subjects count, not bodies: "Fixes #12" also closes feature requests."""
    return _is_one_fix(change, pr_text) or any(_announces_fix(_title(message)) for message in change.messages)


def lines_beside_the_fix(git: Git, change: Change, pr_text: str) -> dict[str, frozenset[int]]:
    """Where only some commits say that they fix something: each file's lines that the others wrote."""
    if len({_announces_fix(_title(message)) for message in change.messages}) < 2 or _is_one_fix(change, pr_text):
        return {}
    log = git.run("log", "--no-merges", "--format=%H %s", f"{change.base}..{change.head}").decode(errors="replace")
    others = {line.partition(" ")[0] for line in log.split("\n") if not _announces_fix(line.partition(" ")[2])}

    def written_by_others(file: FileChange) -> frozenset[int]:
        how = ("--porcelain", "--ignore-revs-file=", f"^{change.base}", "--", file.path)
        blamed = _BLAMED.findall(git.attempt("blame", *how).stdout)
        return frozenset(int(line) for commit, line in blamed if commit.decode() in others)

    edited = (file for file in change.files if file.hunks and file.old and file.new and file.path.endswith(".py"))
    return {file.path: written_by_others(file) for file in edited}


def _is_one_fix(change: Change, pr_text: str) -> bool:
    branch = bool(_BRANCH.search(change.branch)) and not _is_housekeeping(re.sub(r"[/_-]", " ", change.branch))
    return branch or _announces_fix(_title(pr_text))


def _title(text: str) -> str:
    return text.strip().partition("\n")[0]


def _is_housekeeping(title: str) -> bool:
    title = re.sub(r"\(?#\d+\)?", "", title)
    return bool(_OF_A_LINTER.search(title) or (_HOUSEKEEPING.search(title) and not _OF_THE_PRODUCT.search(title)))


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
