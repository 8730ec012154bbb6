"""Running git so that personal settings and a hook's environment change nothing."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.model.environment import without_repository

_SETTINGS = (
    "core.quotePath=false",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "diff.suppressBlankEmpty=false",
    "log.showSignature=false",
    "color.ui=never",
)
# For work on an index of our own, which wakes no hook and has room for any path.
OWN_INDEX = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false")


@dataclass(frozen=True)
class Git:
    """A scratch clone has no environment of its own, and uses what is installed for its `lender`."""

    root: Path
    lender: Path | None = None

    @classmethod
    def find(cls, folder: Path) -> "Git":
        """The repository that holds `folder`."""
        done = cls(folder).attempt("rev-parse", "--show-toplevel")
        if done.returncode:
            said = os.fsdecode(done.stderr).strip()
            detail = "" if "not a git repository" in said else f" git says: {said}"
            raise VerifygateError(
                f"{folder} is not in a git repository.{detail}", "Run verifygate in a checkout of your project."
            )
        return cls(Path(os.fsdecode(done.stdout.removesuffix(b"\n"))).resolve())

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        environment = {**without_repository(os.environ), "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", **(env or {})}
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *args]
        try:
            return subprocess.run(command, cwd=self.root, env=environment, input=stdin, capture_output=True)
        except FileNotFoundError as error:
            raise VerifygateError("git was not found.", "Install git and put it on PATH.") from error

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode:
            raise VerifygateError(
                f"`git {' '.join(args)}` failed: {os.fsdecode(done.stderr).strip()}", "Mend that, then run again."
            )
        return done.stdout

    def text(self, *args: str) -> str | None:
        """One answer, or None where git has none."""
        done = self.attempt(*args)
        return None if done.returncode else os.fsdecode(done.stdout).strip()

    def names(self, *args: str, env: Mapping[str, str] | None = None) -> list[str]:
        """The fields of a command that was given `-z`."""
        return [os.fsdecode(name) for name in self.run(*args, env=env).split(b"\0") if name]

    def commit(self, name: str) -> str | None:
        return self.text("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def read(self, commit: str, path: str) -> bytes | None:
        done = self.attempt("cat-file", "blob", f"{commit}:{path}")
        return None if done.returncode else done.stdout

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        wanted = sorted(set(ids))
        data = self.run("cat-file", "--batch", stdin="\n".join(wanted).encode()) if wanted else b""
        found, at = {}, 0
        for name in wanted:
            end = data.index(b"\n", at)
            header = data[at:end].split()
            if len(header) != 3:
                raise VerifygateError(f"The repository lacks the object {name}.", "Run `git fetch`, or `git fsck`.")
            at = end + int(header[2]) + 2
            found[name] = data[end + 1 : at - 1]
        return found

    def path(self, name: str) -> Path:
        """Where git keeps `name` (`index`, `objects`), in a linked worktree too."""
        return self.root / os.fsdecode(self.run("rev-parse", "--git-path", name).removesuffix(b"\n"))
