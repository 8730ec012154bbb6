"""A branch's past changes, and a scratch clone in which to stand at each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from verifygate.change.base import head_commit
from verifygate.change.git import OWN_INDEX, Git
from verifygate.change.replica import repository_files
from verifygate.change.tree import build_products
from verifygate.errors import VerifygateError
from verifygate.files import write_atomic
from verifygate.lab.copying import copy_files, remove


@dataclass(frozen=True)
class Commit:
    """`title` is the pull request's, which a merge commit has below its subject."""

    id: str
    parent: str
    subject: str
    title: str

    @property
    def name(self) -> str:
        return self.title or self.subject


def past_changes(git: Git, count: int, touching: Sequence[str] = ()) -> list[Commit]:
    """HEAD's first parents, newest first. The oldest commit that a clone has is no change."""
    paths = [f":(top,literal){_inside(git, path)}" for path in touching]
    how = ("-z", "--first-parent", "--encoding=UTF-8", f"--max-count={count}", "--format=%H %P%n%s%n%b")
    found = []
    for entry in filter(
        None, git.run("log", *how, head_commit(git), "--", *paths).decode(errors="replace").split("\0")
    ):
        ids, subject, body = entry.split("\n", 2)
        commit, *parents = ids.split()
        if parents:
            found.append(Commit(commit, parents[0], subject, body.partition("\n")[0] if parents[1:] else ""))
    if not found:
        remedy = "If this is a shallow clone, run `git fetch --unshallow`."
        where = f" that touches {', '.join(touching)}" if touching else ""
        raise VerifygateError(f"This branch has no commit with a parent{where}.", remedy)
    return found


def _inside(git: Git, path: str) -> str:
    if not (place := Path(path).resolve()).is_relative_to(git.root):
        raise VerifygateError(f"{path} is outside this repository.", "Name one of its files or folders.")
    return "/".join(place.relative_to(git.root).parts)


def check_out(git: Git, commit: str, folder: Path) -> Git:
    """Make `folder` a clone at `commit`, with the checkout's build products. It writes nothing in the checkout."""
    remove(folder)
    for name, content in repository_files(git).items():
        if name != ".git/index":
            write_atomic(folder / name, content)
    clone = Git(folder, git.root)
    clone.run(*OWN_INDEX, "checkout", "--quiet", "--force", "--detach", commit)
    for entry in clone.names("ls-files", "-z", "--stage"):
        facts, _, path = entry.partition("\t")
        if facts.startswith("160000") and (git.root / path / ".git").exists():
            check_out(Git(git.root / path), facts.split()[1], folder / path)
    products = [path for path in build_products(git).paths if not (folder / path).exists()]
    copy_files(git.root, folder, products)
    # An older .gitignore may not know them.
    write_atomic(folder / ".git/info/exclude", "".join(f"/{_as_pattern(path)}\n" for path in products))
    return clone


def _as_pattern(path: str) -> str:
    return "".join(f"\\{sign}" if sign in "\\*?[ " else sign for sign in path)
