"""Spikes: the worktrees of this clone, and what the evidence chain says of them."""

import json
import os
import re
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from pathlib import Path

import msgspec

from verifygate.change.base import head_commit
from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.evidence.chain import Chain
from verifygate.files import read_text, write_atomic
from verifygate.model.ids import digest

PROOF, DECISION = "spike-proof", "spike-decision"
VERSION = 1


class Choice(StrEnum):
    EXTEND = "extend"
    DROP = "drop"
    PRODUCTION = "production"


@dataclass(frozen=True)
class Started:
    """Kept in git's own folder, since it names places on this machine. `home` is the checkout that began it."""

    version: int
    name: str
    base: str
    until: str
    path: str
    home: str


@dataclass(frozen=True)
class Trace:
    """Enough of a spike's file to know a copy of it: digests of its content and of the lines that it added."""

    path: str
    new: bool
    content: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class TrialArm:
    """`outputs` has the digest of each run's output; `shown` the end of the first run's and of each wrong one's."""

    name: str
    wanted: str
    results: tuple[str, ...]
    outputs: tuple[str, ...]
    shown: dict[str, str] = field(default_factory=dict)

    @property
    def held(self) -> int:
        return self.results.count(self.wanted)


@dataclass(frozen=True)
class SpikeProof:
    name: str
    until: str
    base: str
    tree: str
    control: str
    command: tuple[str, ...]
    harness: tuple[str, ...]
    arms: tuple[TrialArm, ...]
    accepted: bool
    files: tuple[Trace, ...]


@dataclass(frozen=True)
class Decision:
    name: str
    until: str
    choice: Choice
    reason: str
    files: tuple[Trace, ...] = ()


@dataclass(frozen=True)
class Spike:
    """`here` is None for a spike that somebody else's clone holds."""

    name: str
    until: str
    here: Started | None = None
    proofs: tuple[SpikeProof, ...] = ()
    decision: Choice | None = None
    files: tuple[Trace, ...] = ()

    def overdue(self, today: date) -> bool:
        return self.decision is None and today.isoformat() > self.until


def today() -> date:
    return datetime.now(UTC).date()


def _registry(git: Git) -> Path:
    return (git.root / (git.text("rev-parse", "--git-common-dir") or ".git")).resolve() / "verifygate-spikes"


def started_here(git: Git) -> list[Started]:
    found = []
    for path in sorted(_registry(git).glob("*.json")):
        try:
            found.append(msgspec.convert(json.loads(read_text(path)), Started))
        except (ValueError, msgspec.ValidationError) as error:
            raise VerifygateError(f"{path} cannot be read: {error}.", "Delete it to forget that spike.") from error
        if found[-1].version > VERSION:
            raise VerifygateError(f"{path} was written by a newer release.", "Upgrade verifygate.")
    return found


def home_of(git: Git) -> Git:
    """Records go to the real checkout, even when the command is typed in a spike."""
    return next((Git(Path(s.home)) for s in started_here(git) if Path(s.path) == git.root), git)


def known_spikes(git: Git, chain: Chain) -> dict[str, Spike]:
    spikes = {started.name: Spike(started.name, started.until, started) for started in started_here(git)}
    for entry in chain.entries:
        if entry.kind in (PROOF, DECISION):
            record = entry.read(SpikeProof) if entry.kind == PROOF else entry.read(Decision)
            spike = spikes.get(record.name, Spike(record.name, record.until))
            spike = replace(spike, until=max(spike.until, record.until), files=record.files or spike.files)
            if isinstance(record, SpikeProof):
                spikes[record.name] = replace(spike, proofs=(*spike.proofs, record))
            else:
                spikes[record.name] = replace(spike, decision=None if record.choice is Choice.EXTEND else record.choice)
    return spikes


def find_spike(git: Git, chain: Chain, name: str) -> Spike:
    spikes = known_spikes(git, chain)
    if name not in spikes:
        remedy = f"The spikes are: {', '.join(spikes)}." if spikes else "Begin one: verifygate spike start NAME"
        raise VerifygateError(f"There is no spike `{name}`.", remedy)
    return spikes[name]


def worktree(spike: Spike) -> Git | None:
    return Git(Path(spike.here.path)) if spike.here and Path(spike.here.path, ".git").exists() else None


def start(git: Git, chain: Chain, name: str, days: int) -> Started:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise VerifygateError(f"`{name}` cannot name a spike.", "Use letters, digits and hyphens.")
    if name in known_spikes(git, chain):
        raise VerifygateError(f"There is a spike `{name}` already.", "Choose another name.")
    # Not in the checkout, nor beside it, nor in a temporary folder that is swept before the time box ends.
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    path = (state / "verifygate" / "spikes" / f"{git.root.name}-{digest(git.root)[:8]}" / name).resolve()
    if path.is_relative_to(git.root):
        raise VerifygateError(f"{path} is inside the project.", "Set XDG_STATE_HOME to a folder outside it.")
    while path.exists():  # left by an earlier clone in the same place
        path = path.with_name(f"{name}-{os.urandom(3).hex()}")
    head = head_commit(git)
    path.parent.mkdir(parents=True, exist_ok=True)
    git.run("-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--detach", str(path), head)
    started = Started(VERSION, name, head, (today() + timedelta(days)).isoformat(), str(path), str(git.root))
    write_atomic(_registry(git) / f"{name}.json", json.dumps(asdict(started)))
    return started
