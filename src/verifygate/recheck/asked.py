"""What the last `check` was asked and what it read, kept in `.verifygate/last-asked.json`."""

import contextlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from verifygate.errors import VerifygateError
from verifygate.files import state_folder, write_atomic
from verifygate.lab.tree import digests_of
from verifygate.model.change import Change
from verifygate.model.options import Options
from verifygate.model.report import Report

_NAME = "last-asked.json"


@dataclass(frozen=True)
class Asked:
    """`files` are the digests of the change's, and `folder` is where the command ran. `report` tells which it gave."""

    options: Options
    folder: str
    files: dict[str, str]
    report: tuple[str, str, str]


def _mark(report: Report) -> tuple[str, str, str]:
    return report.base, report.tree, report.command


def save_asked(change: Change, options: Options, report: Report) -> None:
    asked = Asked(options, os.path.relpath(Path.cwd(), change.root), digests_of(change), _mark(report))
    with contextlib.suppress(VerifygateError):  # saving the report has said so
        write_atomic(state_folder(change.root) / _NAME, json.dumps(msgspec.to_builtins(asked, enc_hook=str)))


def load_asked(root: Path, report: Report) -> Asked:
    with contextlib.suppress(OSError, ValueError, msgspec.ValidationError):
        saved = json.loads((root / ".verifygate" / _NAME).read_bytes())
        asked = msgspec.convert(saved, Asked, dec_hook=lambda kind, value: Path(value))
        if asked.report == _mark(report) and not (report.interrupted or report.shard):
            return asked
    raise VerifygateError("The last report is not from a whole `check` in this checkout.", "Run `verifygate check`.")
