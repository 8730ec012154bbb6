"""A waiver in the first format has only its function's digest. The commit that wrote it shows what it excused."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from verifygate.change.git import Git
from verifygate.ledger.waivers import Waiver
from verifygate.model.evidence import Mutant


def with_own_digests(git: Git, base: str, waivers: Sequence[Waiver], mutants: Sequence[Mutant]) -> tuple[Waiver, ...]:
    """Each whose mutant's statement, and the way to it, are as in the function that it was written for."""
    by_id = {mutant.id: mutant for mutant in mutants if mutant.own_digest}

    @cache
    def functions(commit: str, path: str) -> dict[str, set[str]]:
        from verifygate.languages.python.source.digests import own_digests
        from verifygate.languages.python.source.file import Unreadable, read_source

        with contextlib.suppress(Unreadable):
            return own_digests(read_source(path, git.read(commit, path) or b""))
        return {}

    def completed(waiver: Waiver) -> Waiver:
        if waiver.own_digest or (mutant := by_id.get(waiver.id)) is None or waiver.excuses(mutant):
            return waiver
        wrote = git.text("rev-list", "-1", "HEAD", "--", f":(literal){waiver.file}") or "HEAD"
        held = (functions(commit, mutant.path).get(waiver.digest, ()) for commit in (wrote, base))
        is_the_same = any(mutant.own_digest in own for own in held)
        return replace(waiver, own_digest=mutant.own_digest) if is_the_same else waiver

    return tuple(map(completed, waivers))
