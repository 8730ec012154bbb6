"""Noticing a spike's code in a real change."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from verifygate.change.diff import read_change
from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.evidence.chain import entries_of
from verifygate.lab.tree import is_record
from verifygate.languages.base import Request
from verifygate.ledger.waivers import Waiver
from verifygate.model.change import Change, FileChange
from verifygate.model.evidence import Evidence, Finding, combine
from verifygate.model.ids import digest, make_id
from verifygate.spike.records import DECISION, PROOF, Spike, Trace, home_of, known_spikes, worktree

# Short lines and imports are common to all code, and say nothing of where it came from.
_SHORTEST_LINE = 12
_FEWEST_LINES = 3
_MOST_LINES = 200
_SHARE = 0.6
_IMPORT = re.compile(r"\s*(?:import|from|use)\s|.*\b(?:require|import_module|__import__)\(")


def _added(file: FileChange) -> list[tuple[int, str]]:
    lines = (file.new or b"").decode("utf-8-sig", "replace").split("\n")
    return [(number, lines[number - 1].strip()) for number in sorted(file.changed_lines) if number <= len(lines)]


def _telling(file: FileChange) -> dict[str, int]:
    """The digest of each added line that tells something, with its number."""
    kept = [(n, text) for n, text in _added(file) if len(text) >= _SHORTEST_LINE and not _IMPORT.match(text)]
    return {digest(text.split())[:8]: number for number, text in reversed(kept)}


def _content(file: FileChange) -> str:
    words = (file.new or b"").split()
    return digest(words) if words else ""


def traces_of(files: Sequence[FileChange]) -> tuple[Trace, ...]:
    return tuple(
        Trace(file.path, file.old is None, _content(file), tuple(sorted(_telling(file))[:_MOST_LINES]))
        for file in files
        if file.new and file.regular and not is_record(file.path)
    )


def current_traces(spike: Spike) -> tuple[Trace, ...]:
    there = worktree(spike)
    return traces_of(read_change(there, spike.here.base).files) if there and spike.here else spike.files


def _module(path: str) -> str:
    place = PurePosixPath(path)
    return place.parent.name if place.stem in ("__init__", "index", "mod") else place.stem


def _uses(file: FileChange, spike: Spike, traces: Sequence[Trace], own: set[str]) -> Iterator[tuple[int, str]]:
    telling = _telling(file)
    for trace in traces:
        shared = [telling[line] for line in trace.lines if line in telling]
        if trace.content and trace.content == _content(file):
            yield min(file.changed_lines, default=1), f"is a copy of {trace.path}"
        elif len(shared) >= max(_FEWEST_LINES, _SHARE * len(trace.lines)):
            yield min(shared), f"copies {len(shared)} lines of {trace.path}"
    only_there = {_module(t.path): t.path for t in traces if t.new and _module(t.path) not in own}
    place = "/".join(PurePosixPath(spike.here.path).parts[-2:]) if spike.here else None
    for number, text in _added(file):
        if place and place in text:
            yield number, "points into the worktree"
        elif _IMPORT.match(text) and not file.path.endswith((".md", ".rst", ".txt")):
            yield from (
                (number, f"imports {only_there[word]}") for word in re.findall(r"\w+", text) if word in only_there
            )


def spike_warnings(git: Git, change: Change) -> tuple[Finding, ...]:
    """Advisory: a spike's code was written to be thrown away, but it is for people to say."""
    spikes = known_spikes(git, entries_of(git.root, PROOF, DECISION)).values()
    if not spikes or home_of(git) != git:
        return ()
    own = {_module(path) for path in change.paths}
    findings = []
    for spike in spikes:
        traces = current_traces(spike)
        for file in change.files:
            if file.new and not is_record(file.path) and (use := next(_uses(file, spike, traces, own), None)):
                findings.append(
                    Finding(
                        id=make_id("f", "spike-code", spike.name, file.path),
                        rule="spike-code",
                        subject=file.path,
                        path=file.path,
                        line=use[0],
                        message=f"{file.path} {use[1]} of the spike {spike.name}.",
                        remedy="A spike is written to be thrown away. Write the production version afresh, with tests.",
                        advisory=True,
                    )
                )
    return tuple(findings)


def amend(request: Request, evidence: Evidence, waivers: Sequence[Waiver]) -> tuple[Evidence, Sequence[Waiver]]:
    """Adds the warnings to a check. A spike never stops one."""
    try:
        more = Evidence(findings=spike_warnings(Git(request.change.root), request.change))
    except VerifygateError as error:
        more = Evidence(notes=(f"The change was not compared with the spikes. {error.cause}",))
    return combine(evidence, more), waivers
