"""`verifygate pin`, as a function."""

from collections.abc import Sequence
from pathlib import Path

from verifygate.change.git import Git
from verifygate.errors import ExitCode, VerifygateError
from verifygate.lab.checkout import open_lab
from verifygate.languages.python.rules.proving import proofs_in
from verifygate.languages.python.runner.project import find_project, open_repository
from verifygate.languages.python.runner.pytest_runner import run_plain
from verifygate.ledger import pins, proposals
from verifygate.ledger.waivers import SAY_WHY, is_a_reason
from verifygate.model.options import Options
from verifygate.model.proof import Proof
from verifygate.proofs import baselines
from verifygate.proofs.baselines import Pin
from verifygate.settings import read_settings


def pin(options: Options, reason: str) -> tuple[list[str], ExitCode]:
    """What to tell the user, and the exit status."""
    if reason and not is_a_reason(reason):
        raise VerifygateError(f'"{reason}" is no reason.', SAY_WHY)
    git = Git.find(Path.cwd())
    root = git.root
    settings = read_settings(root)
    old = baselines.read_all(root)
    with open_lab(git, options) as lab:
        repository = open_repository(root, lab.tree.paths, options, settings)
        projects = [find_project(root, repository, folder, options, settings) for folder in repository.tested or [""]]
        results = {name: result for project in projects for name, result in run_plain(lab, project).items()}
    made = [proof for result in results.values() for proof in proofs_in(result)]
    if not made and not old:
        raise VerifygateError(
            "No test made a proof, so there is nothing to pin.", "See docs/proofs.md for how to write one."
        )
    ran = {(proof.test, proof.kind, proof.ordinal) for proof in made}
    passed = {name for name, result in results.items() if result.outcome == "passed"}

    def is_gone(pinned: Pin) -> bool:
        """A test that was skipped, failed early or was not asked for keeps its pins."""
        absent = (
            pinned.test not in results
            and not (options.pytest_args or settings.pytest_args)
            and not _is_written(root, pinned.test)
        )
        return pinned.proof not in ran and (pinned.test in passed or absent)

    measured = [found for proof in made if proof.status == "pass" and (found := pins.pin_of(proof))]
    change = pins.repin(old, measured, reason, filter(is_gone, old))
    if change.loosened and not reason:
        rises = "".join(f"\n  {now.test}: {now.rises(was) or 'other sizes'}" for was, now in change.loosened)
        remedy = "Make the code cheaper, or say why the baseline may rise: `verifygate pin --reason TEXT`."
        raise VerifygateError(f"That would loosen these baselines, so nothing was written:{rises}", remedy)
    written = pins.save(root, old, change.pins)
    counts: dict[str, Sequence[object]] = {
        "new": change.added,
        "tightened": change.tightened,
        "loosened": change.loosened,
        "dropped": change.dropped,
    }
    summary = ", ".join(f"{len(group)} {word}" for word, group in counts.items() if group)
    lines = [f"Pinned: {summary}." if summary else f"{len(measured)} measured, and no baseline changes."]
    failed = [proof for proof in made if proof.status != "pass"]
    lines += [*(f"  {name}" for name in written), *_not_pinned(root, failed)]
    worst = ExitCode.BLOCKED if any(proof.status == "fail" for proof in failed) else ExitCode.INCONCLUSIVE
    return lines, worst if failed else ExitCode.PASS


def _is_written(root: Path, test: str) -> bool:
    """Deselected by the project's own pytest settings, perhaps."""
    path, _, name = test.partition("::")
    text = (root / path).read_bytes() if (root / path).is_file() else b""
    return "[" not in name and f"def {name.rpartition('::')[2]}(".encode() in text


def _not_pinned(root: Path, failed: Sequence[Proof]) -> list[str]:
    lines = []
    for proof in failed:
        lines += [f"Not pinned ({proof.status}): {proof.test}", *(f"  {line}" for line in proof.message.splitlines())]
        if proposals.needs_proposal(proof):
            lines.append(proposals.file_new(root, proposals.name_for(proof), proposals.draft(proof)))
    return lines
