"""One run: reset, verify, hand over the steps, collect, grade, and write the row."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import msgspec

from verifygate.change.base import head_commit
from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.evidence.chain import now, sha256
from verifygate.files import state_folder, write_atomic
from verifygate.lab.process import Child, Limits
from verifygate.model.environment import for_tests
from verifygate.playbook import ledger
from verifygate.playbook.area import SETTINGS, Area, load_area
from verifygate.playbook.book import Playbook
from verifygate.playbook.document import key
from verifygate.playbook.grade import Conduct, Grade, grade_folder, save_conduct
from verifygate.playbook.journal import private_folder, read_journal
from verifygate.playbook.ledger import PlaybookRun
from verifygate.playbook.order import in_paths, product_at
from verifygate.playbook.plant import Busy, Fault, on_signals, only_one, planted, uncommitted

SECONDS_TO_SERVE = 30


@dataclass
class _Attempt:
    """`desk` is all that the runner is given; `kept` is where logs and captures end up."""

    area: Area
    desk: Path
    kept: Path
    seconds: dict[str, float] = field(default_factory=dict)

    @contextlib.contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.seconds[phase] = round(time.monotonic() - started, 2)

    def shell(self, phase: str, command: str) -> str:
        """Empty, or what went wrong. What the command leaves running is left alone: it may be the product."""
        root, timeout = self.area.git.root, self.area.setup.timeout
        with (self.kept / f"{phase}.log").open("wb") as log:
            try:
                status = subprocess.run(
                    command,
                    shell=True,
                    cwd=root,
                    env=for_tests(os.environ),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=timeout,
                ).returncode
            except subprocess.TimeoutExpired:
                return f"`{phase}` took more than {timeout:g} s."
        return f"`{phase}` ended with status {status}; see {phase}.log." if status else ""

    @contextlib.contextmanager
    def child(self, name: str, command: Sequence[str], cwd: Path, env: dict[str, str]) -> Iterator[Child]:
        with (self.kept / f"{name}.log").open("wb") as log:
            child = Child(command, cwd, {**for_tests(os.environ), **env}, Limits(), log, log)
            try:
                yield child
            finally:
                child.stop()

    def prepare(self, stack: contextlib.ExitStack) -> str:
        """Empty if the start state is clean."""
        setup = self.area.setup
        with self.timed("reset"):
            if dirt := self.shell("reset", setup.reset):
                return dirt
        with self.timed("verify"):
            if not setup.serve:
                return self.shell("verify", setup.verify)
            product = stack.enter_context(self.child("serve", ("sh", "-c", setup.serve), self.area.git.root, {}))
            deadline = time.monotonic() + min(SECONDS_TO_SERVE, setup.timeout)
            while (dirt := self.shell("verify", setup.verify)) and time.monotonic() < deadline:
                if product.process.poll() is not None:
                    break
                time.sleep(0.2)
            # If ours has died, whatever answered is some other copy of the product.
            return dirt if product.process.poll() is None else "`serve` has ended; see serve.log."

    def hand_over(self, book: Playbook, trigger: str, runner: Sequence[str]) -> str:
        """Empty if the runner finished."""
        captures = self.desk / "captures"
        with self.timed("steps"):
            if not runner:
                print(f"{book.steps}\nTrigger: {trigger}\nSave the captures in {captures}")
                print("Type `done` when every step is done, or anything else to give up: ", end="", flush=True)
                return "" if sys.stdin.readline().strip().lower() == "done" else "the runner gave up."
            write_atomic(self.desk / "steps.md", book.steps)
            env = {
                "VERIFYGATE_STEPS": str(self.desk / "steps.md"),
                "VERIFYGATE_CAPTURES": str(captures),
                "VERIFYGATE_TRIGGER": trigger,
                "PWD": str(self.desk),
                "OLDPWD": str(self.desk),
            }
            # The runner starts away from the checks, so the files that its command names need their whole paths.
            command = [os.path.abspath(word) if os.path.isfile(word) else word for word in runner]
            with self.child("runner", command, self.desk, env) as child:
                try:
                    status = child.process.wait(self.area.setup.timeout)
                except subprocess.TimeoutExpired:
                    return f"the runner took more than {self.area.setup.timeout:g} s."
            return f"the runner ended with status {status}; see runner.log." if status else ""


def _pending(git: Git) -> Path:
    return git.path("verifygate-playbook") / "pending.json"


def recover_run(git: Git) -> None:
    """A run that was killed is an attempt too."""
    if _pending(git).exists():
        with contextlib.suppress(Busy), only_one(git, "run"):
            folder, row = json.loads(_pending(git).read_bytes())
            if (git.root / folder / SETTINGS).exists():
                ledger.add(load_area(str(git.root / folder)), msgspec.convert(row, PlaybookRun))
            _pending(git).unlink()


def _first_row(area: Area, book: Playbook, trigger: str | None, runner: str, fault: str, hits: str) -> PlaybookRun:
    if not area.setup.reset or not area.setup.verify:
        raise VerifygateError(f"{area.folder / SETTINGS} lacks `reset` or `verify`.", "A run needs both commands.")
    chosen = [name for name in book.triggers if trigger is None or name.casefold() == trigger.casefold()]
    if len(chosen) != 1:
        listed = ", ".join(book.triggers) or "none; add a line `Triggers: ...` to its steps"
        raise VerifygateError(f"Choose one trigger of {book.name} with --trigger.", f"It has: {listed}.")
    weakness = area.weakness(hits)
    if bool(fault) != bool(weakness) or (hits and not fault):
        known = ", ".join(weakness.id for weakness in area.weaknesses)
        raise VerifygateError("A fault, and only a fault, needs --hits WEAKNESS.", f"The weaknesses are: {known}.")
    head = head_commit(area.git)
    row = PlaybookRun(now(), book.name, chosen[0], runner, head, book.digest, product_at(area, head), fault)
    return replace(row, hits=weakness.id if weakness else "", reasons=("The run was killed.",))


def _graded(attempt: _Attempt, book: Playbook, row: PlaybookRun) -> PlaybookRun:
    area, captures = attempt.area, attempt.kept / "captures"
    grading = grade_folder(book, captures)
    hit = area.weakness(row.hits)
    deciding = [
        check.marker
        for check in book.checks
        if check.marker in grading.markers and hit and key(hit.channel) in area.channels(check)
    ]
    return replace(
        row,
        grade=grading.grade,
        marker=next(iter(deciding or grading.markers), ""),
        caught=grading.grade is Grade.FAIL and bool(deciding),
        reasons=grading.reasons,
        seconds=attempt.seconds,
        captures={path.name: sha256(path.read_bytes()) for path in sorted(captures.glob("*.txt")) if path.is_file()},
    )


def run_playbook(
    area: Area, book: Playbook, trigger: str | None, runner: Sequence[str], name: str, fault: Fault | None
) -> tuple[PlaybookRun, Path]:
    """Returns the row, and the folder that holds the captures and logs."""
    git = area.git
    private_folder(git)
    with only_one(git, "run"), on_signals(signal.default_int_handler), tempfile.TemporaryDirectory() as desk:
        outer = read_journal(git)  # `plant PATCH -- verifygate playbook run ...`
        if outer and (outer.undo or fault):
            raise VerifygateError(
                "A fault is planted already, and this run would reset it or add another.",
                "Give the one fault to `run` itself, with --fault or with --apply and --undo.",
            )
        label, hits = next(((known.name, known.hits) for known in (fault, outer) if known), ("", ""))
        row = _first_row(area, book, trigger, name or shlex.join(runner) or "person", label, hits)
        number = len(ledger.history(area)) + 1
        kept = state_folder(git.root) / "playbooks" / area.folder.name
        kept.mkdir(parents=True, exist_ok=True)
        attempt = _Attempt(area, Path(desk), Path(tempfile.mkdtemp(prefix=f"{number:03}-{book.name}-", dir=kept)))
        edits = [path for path in (outer.edited if outer else uncommitted(git)) if in_paths(area, path)]
        conduct = Conduct(f"{edits[0]} has uncommitted edits." if edits else "", "it was cut short.")
        (attempt.desk / "captures").mkdir()
        write_atomic(_pending(git), json.dumps([str(area.folder.relative_to(git.root)), asdict(row)]))
        try:
            with contextlib.ExitStack() as stack:
                # Code is patched before the product starts; data is spoilt after it has been reset.
                if fault and fault.patch:
                    stack.enter_context(planted(git, fault))
                conduct = replace(conduct, dirty=conduct.dirty or attempt.prepare(stack))
                if not conduct.dirty:
                    if fault and not fault.patch:
                        stack.enter_context(planted(git, fault))
                    conduct = Conduct(unfinished=attempt.hand_over(book, row.trigger, runner))
        finally:
            (attempt.desk / "captures").mkdir(exist_ok=True)
            shutil.move(attempt.desk / "captures", attempt.kept / "captures")
            save_conduct(attempt.kept / "captures", conduct)
            row = _graded(attempt, book, row)
            ledger.add(area, row)
            _pending(git).unlink()
    return row, attempt.kept
