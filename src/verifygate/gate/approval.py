"""Waivers that count only in a commit signed by a listed approver. A typed name is not approval."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.ledger.waivers import Waiver
from verifygate.model.evidence import Finding
from verifygate.model.ids import make_id

_KEY = re.compile(r"(?:^|\s)((?:sk-)?(?:ssh|ecdsa)-[\w@.-]+) +(AAAA[A-Za-z0-9+/]+=*)(?:\s|$)")


def allowed_signers(approvers: Sequence[str]) -> str:
    """Only the key decides. A name before or after it is for people to read."""
    lines = []
    for approver in approvers:
        if not (key := _KEY.search(approver)):
            raise VerifygateError(
                f"The approver `{approver}` has no SSH public key, and a name alone proves nothing.",
                'Write each as the line of their .pub file: "ssh-ed25519 AAAA... name".',
            )
        lines.append(f"approver {key[1]} {key[2]}\n")
    return "".join(lines)


def _signed(git: Git, commit: str, signers: Path) -> bool:
    # git would also accept any OpenPGP key that happens to be on this machine's keyring.
    headers = git.run("cat-file", "commit", commit).partition(b"\n\n")[0]
    if not re.search(rb"^gpgsig(?:-sha256)? -----BEGIN SSH SIGNATURE-----$", headers, re.M):
        return False
    settings = (f"gpg.ssh.allowedSignersFile={signers}", "gpg.ssh.program=ssh-keygen", "gpg.minTrustLevel=fully")
    return not git.attempt(*(word for s in settings for word in ("-c", s)), "verify-commit", commit).returncode


def _approved(git: Git, base: str, waiver: Waiver, signers: Path) -> bool:
    text = (git.root / waiver.file).read_bytes().replace(b"\r\n", b"\n")

    def holds(commit: str) -> bool:
        return (git.read(commit, waiver.file) or b"").replace(b"\r\n", b"\n") == text

    # What the base holds has been through this rule already, and a squash or a rebase has since shed its signature.
    if holds(base):
        return True
    written = git.run("rev-list", "--full-history", "--no-merges", f"{base}..HEAD", "--", f":(literal){waiver.file}")
    return any(holds(commit) and _signed(git, commit, signers) for commit in written.decode().split())


def sift_waivers(
    git: Git, base: str, waivers: Sequence[Waiver], approvers: Sequence[str]
) -> tuple[tuple[Waiver, ...], tuple[Finding, ...]]:
    """The waivers that count, and a warning for each of the others."""
    listed = allowed_signers(approvers)
    if not listed or not waivers:
        return tuple(waivers), ()
    if not shutil.which("ssh-keygen"):
        raise VerifygateError("`approvers` is set, but ssh-keygen was not found.", "Install OpenSSH's client.")
    with tempfile.TemporaryDirectory() as folder:
        signers = Path(folder, "allowed_signers")
        signers.write_text(listed)
        kept = tuple(waiver for waiver in waivers if _approved(git, base, waiver, signers))
    return kept, tuple(
        Finding(
            id=make_id("f", "waiver-unsigned", waiver.id),
            rule="waiver-unsigned",
            subject=waiver.id,
            path=waiver.file,
            line=1,
            message=f"The waiver {waiver.id} does not count: no commit signed by a listed approver wrote it.",
            remedy="Have an approver commit the file with `git -c gpg.format=ssh commit -S`.",
            advisory=True,
        )
        for waiver in waivers
        if waiver not in kept
    )
