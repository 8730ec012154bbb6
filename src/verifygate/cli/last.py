"""The last run's report, kept in `.verifygate/last.json` for the commands that follow a `check`."""

from pathlib import Path

from verifygate.change.git import Git
from verifygate.cli.say import say
from verifygate.errors import VerifygateError
from verifygate.files import read_text, state_folder, write_atomic
from verifygate.model.evidence import Finding, Mutant, Row
from verifygate.model.report import Report
from verifygate.reports.json_report import MAX_REPORT_BYTES, parse_json, render_json


def save_last(report: Report) -> None:
    """A checkout that cannot be written to changes no verdict."""
    try:
        root = Git.find(Path.cwd()).root
    except VerifygateError:
        return  # `merge` may run outside a checkout
    try:
        write_atomic(state_folder(root) / "last.json", render_json(report))
    except VerifygateError as error:
        say(f"verifygate: {error.cause} `show` and `waive` will not see this run.", err=True)


def load_last(root: Path) -> Report:
    path = root / ".verifygate" / "last.json"
    if not path.exists():
        raise VerifygateError("There is no report in this checkout yet.", "Run `verifygate check` first.")
    return parse_json(read_text(path, MAX_REPORT_BYTES), ".verifygate/last.json")


def find_subject(report: Report, name: str) -> Row | Mutant | Finding:
    """By its id, or by enough of its start."""
    subjects: list[Row | Mutant | Finding] = [*report.ledger, *report.mutants, *report.findings]
    wanted = name.strip().lower()
    matches = [s for s in subjects if s.id == wanted] or [
        s for s in subjects if len(wanted) > 3 and s.id.startswith(wanted)
    ]
    if len({subject.id for subject in matches}) != 1:
        how_many = "more than one" if matches else "no"
        raise VerifygateError(
            f"The last report has {how_many} row, mutant or finding called {name}.", "`verifygate show` lists the ids."
        )
    return matches[0]
