"""Red without the idea, green with it, red again with it switched off: each many times in a row."""

import os
import re
import shlex
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from verifygate.change.diff import read_change
from verifygate.change.git import Git
from verifygate.change.patch import fit_patch
from verifygate.errors import VerifygateError
from verifygate.evidence.chain import append, sha256
from verifygate.files import reader, state_folder, write_atomic
from verifygate.lab.checkout import open_lab
from verifygate.lab.process import Finished, Limits
from verifygate.lab.session import Lab
from verifygate.lab.snapshot import Snapshot
from verifygate.languages.paths import is_test_code
from verifygate.model.change import FileChange
from verifygate.spike.failures import Earlier, breaks_syntax
from verifygate.spike.records import PROOF, Spike, SpikeProof, TrialArm, worktree
from verifygate.spike.traces import traces_of

RED, GREEN = "red", "green"
_SHOWN = 2000
_INTERPRETER = re.compile(r"python[\d.]*|(?:ba|da|z)?sh|node|ruby|perl")
_NOT_STARTED = (126, 127)
_PYTEST_RAN_NOTHING = (3, 4, 5)


@dataclass(frozen=True)
class Trial:
    """`harness` names what the baseline needs of the spike's files in order to run the command."""

    command: tuple[str, ...]
    control: Path
    repeat: int
    timeout: float
    harness: tuple[str, ...] = ()


def _result(done: Finished, command: Sequence[str]) -> str:
    """A command that hung, or never got to its check, has not been seen to fail."""
    if done.timed_out:
        return "timed out"
    pytest = any(Path(word).stem == "pytest" for word in command)
    if done.status in _NOT_STARTED or (pytest and done.status in _PYTEST_RAN_NOTHING):
        return "did not run"
    return RED if done.status else GREEN


def _is_harness(file: FileChange, trial: Trial, root: Path, controlled: Sequence[str]) -> bool:
    """Without its test, the baseline would be red for no better reason than a missing file."""
    place = PurePosixPath(file.path)
    words = [os.path.normpath(part) for word in trial.command for part in re.split(r"\s+|::", word)]
    if file.path in controlled:  # then it is the mechanism, unless it is the very script that is run
        words = words[: 2 if _INTERPRETER.fullmatch(Path(words[0]).name) else 1]
    named = file.old is None and not {file.path, str(root / file.path)}.isdisjoint(words)
    return named or is_test_code(file.path) or any(map(place.is_relative_to, trial.harness))


def _run_arm(lab: Lab, snapshot: Snapshot, name: str, trial: Trial, kept: Path, earlier: Earlier) -> TrialArm:
    root, wanted = snapshot.root, GREEN if name == "idea" else RED
    env = lab.environment_in(snapshot)
    # An editable install would otherwise load the real checkout's code in every arm.
    env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(root / "src"), str(root), env.get("PYTHONPATH"))))
    command = [word.replace(str(lab.tree.root), str(root)) for word in trial.command]
    if not (root / command[0]).exists() and os.path.isfile(command[0]):
        command[0] = os.path.abspath(command[0])  # .venv/bin/python
    junit = snapshot.tmp / "verifygate-junit.xml"
    env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {shlex.quote(f'--junitxml={junit}')}"
    results, outputs, shown = [], [], {}
    for number in range(1, trial.repeat + 1):
        junit.unlink(missing_ok=True)
        done = lab.run(command, root, env, Limits(wall_seconds=trial.timeout))
        output = done.stdout + done.stderr
        write_atomic(kept / f"{name}-{number:02}.txt", output)
        if (result := _result(done, command)) in (RED, GREEN):
            report = junit.read_bytes() if junit.exists() else b""
            run = done.status, re.sub(rf"{re.escape(str(root))}/(?:\./)?", "", output), report
            earlier.note(name, *run)
            if name == "control" and result == RED:
                result = earlier.why_no_control(*run) or RED
        results.append(result)
        outputs.append(sha256(output))
        if number == 1 or results[-1] != wanted:
            shown[str(number)] = output.replace(str(root), ".")[-_SHOWN:]
        snapshot.restore()
    return TrialArm(name, wanted, tuple(results), tuple(outputs), shown)


def prove(git: Git, spike: Spike, trial: Trial, tell: Callable[[TrialArm], None]) -> tuple[SpikeProof, Path]:
    """Each arm runs in a copy of the spike. The proof is recorded whether it is accepted or refused."""
    there = worktree(spike)
    if not there or not spike.here:
        raise VerifygateError(f"The worktree of the spike {spike.name} is not on this machine.", "Start a new spike.")
    files = read_change(there, spike.here.base).files
    for name in trial.harness:
        if not (there.root / name).exists():
            raise VerifygateError(f"The spike has no {name}.", "Give --harness a path from the spike's root.")
    patch = fit_patch(there, trial.control)
    harness = [file for file in files if _is_harness(file, trial, there.root, patch.paths)]
    idea = [file for file in files if file not in harness and file.regular]
    if cheat := next((file.path for file in harness if file.path in patch.paths), None):
        raise VerifygateError(
            f"The control edits {cheat}, which is part of the test.", "Have it switch off the mechanism alone."
        )
    unsafe: dict[str, bytes | None] = {file.path: None for file in idea}
    unsafe |= {file.old_path: file.old for file in idea if file.old is not None}
    kept = state_folder(git.root) / "spikes" / spike.name
    kept.mkdir(parents=True, exist_ok=True)
    kept = Path(tempfile.mkdtemp(prefix=f"{len(spike.proofs) + 1:03}-", dir=kept))
    (kept / "control.patch").write_bytes(patch.data)
    arms, earlier = [], Earlier([file.path for file in harness], patch.paths)
    with open_lab(there) as lab:
        tree = lab.tree.digest
        for name in ("baseline", "idea", "control"):
            snapshot = lab.snapshot(unsafe if name == "baseline" else None)
            if name == "control":
                patch.apply(Git(snapshot.root))
                snapshot.adopt()
                before, after = reader(lab.master), reader(snapshot.root)
                earlier.control_loads = not any(
                    breaks_syntax(path, before(path) or b"", after(path) or b"") for path in patch.paths
                )
            arms.append(_run_arm(lab, snapshot, name, trial, kept, earlier))
            tell(arms[-1])
    proof = SpikeProof(
        name=spike.name,
        until=spike.until,
        base=spike.here.base,
        tree=tree,
        control=sha256(patch.data),
        command=trial.command,
        harness=tuple(file.path for file in harness),
        arms=tuple(arms),
        accepted=all(arm.held == trial.repeat for arm in arms),
        files=traces_of(files),
    )
    append(git.root, PROOF, proof)
    return proof, kept
