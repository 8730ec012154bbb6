"""Which of a change's own waivers count. Approval is a listed approver's signature, never a typed name."""

import re
import shutil
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.ledger.waivers import FOLDER, SAY_WHY, Waiver, is_a_reason
from verifygate.model.evidence import Finding
from verifygate.model.ids import make_id
from verifygate.settings import Settings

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

    written = git.run("rev-list", "--full-history", "--no-merges", f"{base}..HEAD", "--", f":(literal){waiver.file}")
    return any(holds(commit) and _signed(git, commit, signers) for commit in written.decode().split())


def _signed_among(git: Git, base: str, waivers: Sequence[Waiver], approvers: Sequence[str]) -> list[Waiver]:
    listed = allowed_signers(approvers)
    if not listed or not waivers:
        return []
    if not shutil.which("ssh-keygen"):
        raise VerifygateError("`approvers` is set, but ssh-keygen was not found.", "Install OpenSSH's client.")
    with tempfile.TemporaryDirectory() as folder:
        signers = Path(folder, "allowed_signers")
        signers.write_text(listed)
        return [waiver for waiver in waivers if _approved(git, base, waiver, signers)]


def _not_held_by(git: Git, base: str, waivers: Sequence[Waiver]) -> list[Waiver]:
    """What the base holds has been through these rules already, and a squash has since shed its signature."""
    entries = (entry.partition("\t") for entry in (git.names("ls-tree", "-z", base, f"{FOLDER}/") if waivers else ()))
    ids = {path: facts.split()[2] for facts, _, path in entries if " blob " in facts}
    blobs = git.blobs(ids.values())
    held = {path: blobs[name].split() for path, name in ids.items()}
    return [waiver for waiver in waivers if held.get(waiver.file) != (git.root / waiver.file).read_bytes().split()]


def needs_approval(waiver: Waiver, settings: Settings, loosenings: Collection[str]) -> str:
    """Why the change cannot grant itself this waiver. `loosenings` are the ids of its `gate-loosened` findings."""
    if waiver.id in loosenings:
        return "a change cannot waive its own loosening of the gate"
    return "" if waiver.kind in settings.self_granted else f"the settings let no change grant itself `{waiver.kind}`"


def sift_waivers(
    git: Git, base: str, waivers: Sequence[Waiver], settings: Settings, loosenings: Collection[str] = ()
) -> tuple[tuple[Waiver, ...], tuple[Finding, ...]]:
    """The waivers that count, and a finding for each of the others. `settings` are the parent's."""
    own = _not_held_by(git, base, waivers)
    asking = {waiver: why for waiver in own if (why := needs_approval(waiver, settings, loosenings))}
    signed = _signed_among(git, base, list(asking), settings.approvers)
    sign = "Have an approver commit the file with `git -c gpg.format=ssh commit -S`."
    land = "Delete it; or list `approvers` in the base's settings, or land the file first in a change of its own."
    refused: dict[Waiver, Finding] = {}
    for waiver in own:
        if not is_a_reason(waiver.reason):
            refused[waiver] = _refusal("waiver-without-reason", waiver, f'"{waiver.reason}" is no reason', SAY_WHY)
        elif waiver in asking and waiver not in signed:
            why = f"{asking[waiver]}, and no commit signed by a listed approver wrote it"
            refused[waiver] = _refusal("waiver-unsigned", waiver, why, sign if settings.approvers else land)
    answered = {finding.id for finding in refused.values()}
    return tuple(w for w in waivers if w not in refused and w.id not in answered), tuple(refused.values())


def _refusal(rule: str, waiver: Waiver, why: str, remedy: str) -> Finding:
    message = f"The waiver {waiver.id} does not count: {why}."
    return Finding(make_id("f", rule, waiver.id), rule, waiver.id, waiver.file, 1, message, remedy)
