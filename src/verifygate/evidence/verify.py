"""Whether the chain is whole, and whether a pasted report is still true."""

from collections.abc import Iterator, Sequence

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.evidence.chain import EVIDENCE, Chain
from verifygate.evidence.freshness import Today, load_tip
from verifygate.evidence.history import dropped_since
from verifygate.evidence.paste import figures, is_summary
from verifygate.evidence.record import Recorded, inputs_digests, report_digest


def chain_faults(git: Git, chain: Chain, base: str | None) -> list[str]:
    faults = [*chain.faults, *dropped_since(git, base, chain, EVIDENCE)]
    if not faults and (tip := load_tip(git)) and all(entry.digest != tip for entry in chain.entries):
        faults.append(f"{EVIDENCE} has dropped {tip[:12]}, the entry that was last recorded at this commit.")
    return faults


def what_changed(git: Git, run: Recorded, today: Today) -> str:
    """Empty if the run describes this tree."""
    if not (changed := today.difference(run.tree, run.surroundings)):
        return ""
    now = zip(("tests", "settings"), inputs_digests(git), (run.tests, run.settings), strict=True)
    parts = [name for name, digest, then in now if digest != then]
    return f"{changed}, the {' and the '.join(parts)} included" if parts else changed


def _claims_against(text: str, run: Recorded) -> Iterator[str]:
    if text.lstrip().startswith("{"):
        try:
            same = report_digest(text) == run.report
        except (ValueError, RecursionError) as error:
            raise VerifygateError(f"The report is not JSON: {error}.", "Give the file as it was written.") from error
        yield from () if same else ("It is not the JSON report that was recorded.",)
        return
    claimed = figures(text)
    if not any(map(is_summary, claimed)):
        raise VerifygateError("That text holds no verifygate report.", "Paste in `verifygate report --markdown`.")
    yield from (f"recorded: {line}" for line in run.figures if line not in claimed)
    yield from (f"pasted:   {line}" for line in claimed if is_summary(line) and line not in run.figures)


def paste_faults(git: Git, text: str, runs: Sequence[Recorded], today: Today) -> list[str]:
    """The last run on this tree is the one that counts: an earlier pass does not outrank a later failure."""
    if not runs:
        return ["No run is recorded, so nothing backs that report. Run `verifygate check --record`."]
    current = next((run for run in reversed(runs) if not today.difference(run.tree, run.surroundings)), None)
    if not current:
        changed = what_changed(git, runs[-1], today)
        return [f"The report is stale: since the last recorded run, {changed}. Run `verifygate check --record`."]
    differences = list(_claims_against(text, current))
    return ["The report is stale or edited: it differs from this tree's last run.", *differences] if differences else []
