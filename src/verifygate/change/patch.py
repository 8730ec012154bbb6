"""Patches that people hand over: a planted fault, a negative control."""

from dataclasses import dataclass
from pathlib import Path

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.files import read_text

_APPLY = ("-c", "apply.ignoreWhitespace=no", "apply", "--whitespace=nowarn")


@dataclass(frozen=True)
class Patch:
    """`paths` are all that it writes or deletes."""

    data: bytes
    paths: tuple[str, ...]

    def apply(self, git: Git) -> None:
        git.run(*_APPLY, stdin=self.data)


def fit_patch(git: Git, file: Path) -> Patch:
    """The patch in a form that applies to this tree: as it is, or else as an editor's saving left it."""
    if not file.is_file():
        raise VerifygateError(f"The patch {file} is not a file.", "Make one with `git diff > NAME.patch`.")
    data = file.read_bytes()
    refusal = git.attempt(*_APPLY, "--check", stdin=data)
    if refusal.returncode:
        data = read_text(file).rstrip("\n").encode() + b"\n"
        if git.attempt(*_APPLY, "--check", stdin=data).returncode:
            said = refusal.stderr.decode(errors="replace").strip()
            raise VerifygateError(f"The patch {file} does not apply: {said}", "Make it again with `git diff`.")
    # A rename lists only its new name, so ask in both directions.
    listed = b"".join(git.run(*_APPLY, "--numstat", "-z", *way, stdin=data) for way in ((), ("-R",)))
    names = {row.split(b"\t", 2)[-1].decode(errors="surrogateescape") for row in listed.split(b"\0") if row}
    return Patch(data, tuple(sorted(names)))
