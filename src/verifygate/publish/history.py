"""Finding a CI job's base, and fetching the history that a shallow checkout lacks."""

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.publish.job import Job, Since

_DEPTHS = ("--deepen=50", "--deepen=1000", "--unshallow")
_REMEDY = "Check out the whole history: `fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab."


def _shallow(git: Git) -> bool:
    return git.text("rev-parse", "--is-shallow-repository") == "true"


def _fetch(git: Git, *args: str) -> str:
    """Empty, or git's complaint."""
    done = git.attempt("fetch", "-q", "--no-recurse-submodules", *args, env={"GIT_TERMINAL_PROMPT": "0"})
    return done.stderr.decode(errors="replace").strip() or "no reason given" if done.returncode else ""


def _enough(git: Git, base: str) -> bool:
    """A merge base is not enough: the change's own commits say whether it is a fix, and who signed its waivers."""
    if not (commit := git.commit(base)) or not git.text("merge-base", commit, "HEAD"):
        return False
    return not _shallow(git) or not git.text("rev-list", "--max-parents=0", f"{commit}..HEAD")


def _source(git: Git, base: str) -> tuple[str, str]:
    """What the base will be called here, and the refspec that brings it. A job's checkout has no branch `main`."""
    if not base.startswith("origin/") and not git.commit(base):
        offered = (git.text("ls-remote", "--end-of-options", "origin", base) or "").split()
        if f"refs/tags/{base}" in offered:
            return base, f"refs/tags/{base}:refs/tags/{base}"
        base = f"origin/{base}" if f"refs/heads/{base}" in offered else base
    branch = base.removeprefix("origin/")
    return base, f"+refs/heads/{branch}:refs/remotes/{base}" if branch != base else git.commit(base) or base


def fetch_history(git: Git, base: str) -> str:
    """Returns the base's name in this clone."""
    base, *wanted = _source(git, base)
    complaint = ""
    for depth in _DEPTHS:
        if _enough(git, base):
            return base
        options = ("--no-tags", *([depth] if _shallow(git) else []), "--end-of-options", "origin")
        # HEAD may be a merge commit that no branch holds; a server that will not give it by id still deepens it.
        complaint = _fetch(git, *options, *wanted, git.commit("HEAD") or "HEAD") and _fetch(git, *options, *wanted)
    if complaint and not _enough(git, base):
        raise VerifygateError(f"Cannot fetch {base}: {complaint}", _REMEDY)
    return base


def job_base(git: Git, job: Job, fetch: bool) -> str | None:
    """None where the job names no base."""
    if job.commit or not job.since:
        return job.commit or (f"origin/{job.branch}" if job.branch else None)
    if fetch and _shallow(git) and (complaint := _fetch(git, "--unshallow", "--tags", "origin")):
        raise VerifygateError(f"Cannot fetch the history: {complaint}", _REMEDY)
    if _shallow(git):
        raise VerifygateError("This shallow clone does not reach the base of this run.", f"Pass --fetch. {_REMEDY}")
    if job.since is Since.LAST_TAG:
        found = git.text("describe", "--tags", "--abbrev=0", "HEAD^")
    else:
        found = git.text("rev-list", "-1", "--first-parent", "--before=24 hours ago", "HEAD")
    return found or git.text("rev-list", "--first-parent", "--max-parents=0", "HEAD")


def require_the_request(git: Git, job: Job, base: str) -> None:
    """A job that has checked out something else would find nothing wrong with it."""

    def holds(later: str, earlier: str) -> bool:
        return git.attempt("merge-base", "--is-ancestor", "--end-of-options", earlier, later).returncode == 0

    if job.head and not holds("HEAD", job.head):
        raise VerifygateError(
            f"This checkout lacks the pull request's commit {job.head[:12]}: `pull_request_target` gives the base.",
            "Run the gate on `pull_request`. Tests are the author's code, and must not get that event's secrets.",
        )
    if job.for_a_request and holds(base, "HEAD"):
        raise VerifygateError(
            f"{base} already holds all of this checkout, so there is no request to judge. It may be closed or merged.",
            "Run the gate while the request is open, on its own commits.",
        )
