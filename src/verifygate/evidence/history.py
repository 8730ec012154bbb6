"""Holding a chain against its copies in git. Digests alone do not show a cut end, or a chain forged whole."""

from collections.abc import Iterator

from verifygate.change.git import Git
from verifygate.evidence.chain import Chain, parse_chain


def dropped_since(git: Git, base: str | None, chain: Chain, name: str) -> Iterator[str]:
    """Every entry that `base`, HEAD or a commit between them held must still be there."""
    between = git.text("rev-list", "--full-history", f"{base}..HEAD", "--", f":(literal){name}") if base else ""
    known = {entry.digest for entry in chain.entries}
    for commit in filter(None, (base, git.commit("HEAD"), *(between or "").split())):
        copy = parse_chain((git.read(commit, name) or b"").decode("utf-8-sig", "replace"), name)
        if lost := [entry for entry in copy.entries if entry.digest not in known]:
            known.update(entry.digest for entry in lost)
            holder = "the base commit" if commit == base else "the commit"
            count = "an entry" if len(lost) == 1 else f"{len(lost)} entries"
            yield (
                f"{name} has dropped or rewritten {count} that {holder} {commit[:10]} holds, "
                f"first {lost[0].digest[:12]} of {lost[0].time}."
            )
