"""A snapshot to run a tool in: lay some files over the tree, run commands, and put the tree back."""

import contextlib
import os
import posixpath
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from verifygate.lab.process import Finished, Limits, most_memory_mb
from verifygate.lab.session import Lab
from verifygate.languages.syntax.programs import Program, Programs
from verifygate.model.ids import digest

Overlay = Mapping[str, bytes | None]
UNBOUNDED = Limits(most_memory_mb(), wall_seconds=3600)


class Bench:
    """Commands run under `limits`, and `check` may raise to end one. `late` says that the wall clock ended one.

    `overlay` was laid last, and `edits` is its digest. Test programs that a tool builds run after the words `around`.
    """

    def __init__(self, lab: Lab, folder: str, kept: Collection[str], cleanup: contextlib.ExitStack) -> None:
        self.lab, self._folder, self.cleanup = lab, folder, cleanup
        self.snapshot = lab.snapshot(keep=kept)
        self.home = self.snapshot.home
        self.reach_log = self.home / "reach.log"
        self.cwd = self.snapshot.root / folder
        self.env = lab.environment_in(self.snapshot)
        self.limits, self.late = UNBOUNDED, False
        self.check: Callable[[], None] = lambda: None
        self.overlay: Overlay = {}
        self.edits = _digest({})
        self.around: Sequence[str] = ()
        self.programs = Programs(self.home / "programs", [self.edits])

    def lay(self, overlay: Overlay) -> list[str]:
        """A file that is right already is left alone, so is not compiled again. Returns those that were put back."""
        self.overlay, self.edits = dict(overlay), _digest(overlay)
        restored = self.snapshot.restore(spare=[path for path, content in overlay.items() if content is not None])
        for path in restored:
            # A build tool that goes by dates would take the old date for "unchanged", and keep the mutant.
            with contextlib.suppress(OSError):
                os.utime(self.snapshot.root / path)
        for path, content in overlay.items():
            if not content or self.read(path) != content:
                self.snapshot.write(path, content)
        return [path for path in restored if path not in overlay]

    def execute(self, command: Sequence[str], cwd: Path | None = None, **env: str) -> Finished:
        folder = cwd or self.cwd
        done = self.lab.run(command, folder, {**self.env, "PWD": str(folder), **env}, self.limits, self.check)
        self.late |= done.late
        return done

    def rerun(self, program: Program, arguments: Sequence[str], before: Sequence[str] = ()) -> Finished:
        command = [*before, *self.around, str(program.file), *arguments]
        done = self.lab.run(command, program.cwd, program.env, self.limits, self.check)
        self.late |= done.late
        return done

    def relative(self, path: str, cwd: Path | None = None) -> str:
        """From the repository's root. A path outside the snapshot starts with `..`."""
        return Path(os.path.relpath((cwd or self.cwd) / path, self.snapshot.root)).as_posix()

    def from_project(self, path: str) -> str:
        return posixpath.relpath(path, self._folder or ".")

    def read(self, path: str) -> bytes:
        try:
            return (self.snapshot.root / path).read_bytes()
        except OSError:
            return b""

    def scrubbed(self, output: str) -> str:
        """Without the snapshot's own path, which differs from run to run."""
        return output.replace(f"{self.snapshot.root}/", "").replace(str(self.home), "")


def _digest(overlay: Overlay) -> str:
    return digest(*sorted(overlay.items()))
