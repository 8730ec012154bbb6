"""Finding the parent: the merge base of HEAD and the branch that the change will join."""

import difflib
import re

from verifygate.change.git import Git
from verifygate.errors import VerifygateError

_DEEPEN = "Run `git fetch --unshallow`; on GitHub Actions, give actions/checkout `fetch-depth: 0`."


def default_base(git: Git) -> str:
    remotes = sorted((git.text("remote") or "").split(), key=lambda remote: remote != "origin")
    for remote in remotes:
        if named := git.text("symbolic-ref", "-q", "--short", f"refs/remotes/{remote}/HEAD"):
            return named
    usual = [prefix + name for prefix in (*(f"{remote}/" for remote in remotes), "") for name in ("main", "master")]
    for name in usual:
        if git.commit(name):
            return name
    raise VerifygateError("There is no default branch to compare with.", "Name the base: verifygate check BRANCH")


def head_commit(git: Git) -> str:
    head = git.commit("HEAD")
    if not head:
        raise VerifygateError("This repository has no commit yet.", "Commit the starting point, then make a change.")
    return head


def merge_base(git: Git, name: str, head: str) -> str:
    base = git.commit(name)
    if base and (parent := git.text("merge-base", base, head)):
        return parent
    shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    if base and shallow:
        raise VerifygateError(f"This shallow clone ends before the point where HEAD left {name}.", _DEEPEN)
    if base:
        raise VerifygateError(f"HEAD and {name} have no commit in common.", "Name the branch that this change joins.")
    known = (git.text("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes") or "").split()
    close = difflib.get_close_matches(name, known, n=1)
    remedy = f"Did you mean {close[0]}?" if close else "Fetch it, or name another; `git branch -a` lists the branches."
    if shallow:
        remedy += f" This is a shallow clone. {_DEEPEN}"
    raise VerifygateError(f"The base {name} is not a branch or commit of this repository.", remedy)


def default_branch(git: Git) -> str:
    """Its name on the remote. Where there is none, the branch that is checked out."""
    try:
        name = git.text("rev-parse", "--symbolic-full-name", default_base(git)) or ""
    except VerifygateError:
        name = git.text("symbolic-ref", "-q", "HEAD") or ""
    return re.sub(r"^refs/(heads|remotes/[^/]+)/", "", name) or "main"
