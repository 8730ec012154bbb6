"""The last run's report, kept in `.verifygate/last.json` for the commands that follow a `check`."""

from pathlib import Path

from verifygate.change.git import Git
from verifygate.cli.say import say
from verifygate.errors import VerifygateError
from verifygate.evidence.freshness import Surroundings, save_surroundings
from verifygate.files import read_text, state_folder, write_atomic
from verifygate.model.evidence import Finding, Mutant, Row
from verifygate.model.report import Report
from verifygate.reports.grouping import Untested, untested
from verifygate.reports.json_report import MAX_REPORT_BYTES, parse_json, render_json
from verifygate.reports.problems import problems


def save_last(report: Report, before: Surroundings | None) -> None:
    """With the surroundings from `before` its run. A checkout that cannot be written to changes no verdict."""
    try:
        git = Git.find(Path.cwd())
    except VerifygateError:
        return  # `merge` may run outside a checkout
    try:
        write_atomic(state_folder(git.root) / "last.json", render_json(report))
    except VerifygateError as error:
        say(f"verifygate: {error.cause} `show` and `waive` will not see this run.", err=True)
    if before:
        save_surroundings(git, before)


def load_last(root: Path) -> Report:
    path = root / ".verifygate" / "last.json"
    if not path.exists():
        raise VerifygateError("There is no report in this checkout yet.", "Run `verifygate check` first.")
    return parse_json(read_text(path, MAX_REPORT_BYTES), ".verifygate/last.json")


def find_subject(report: Report, name: str) -> Untested | Row | Mutant | Finding:
    """By its id, or by enough of its start."""
    gaps = (gap for gap in untested(report) if len(gap.members) > 1)
    subjects: list[Untested | Row | Mutant | Finding] = [*gaps, *report.ledger, *report.mutants, *report.findings]
    wanted = name.strip().lower()
    matches = [s for s in subjects if s.id == wanted] or [
        s for s in subjects if len(wanted) > 3 and s.id.startswith(wanted)
    ]
    if len({subject.id for subject in matches}) != 1:
        how_many = "more than one" if matches else "no"
        raise VerifygateError(
            f"The last report has {how_many} gap, row, mutant or finding called {name}.",
            "`verifygate show` lists the ids.",
        )
    return matches[0]


def find_members(report: Report, name: str) -> list[Row | Mutant | Finding]:
    found = find_subject(report, name)
    return [*found.members] if isinstance(found, Untested) else [found]


def open_under(report: Report, root: Path, path: str, rule: str) -> list[Row | Mutant | Finding]:
    """All that is open under one rule, in a file or folder that is named from the current folder."""
    subjects: list[Row | Mutant | Finding] = [*report.ledger, *report.mutants, *report.findings]
    by_id, place = {subject.id: subject for subject in subjects}, Path(path).resolve()
    there = [p for p in problems(report) if (root / p.path).is_relative_to(place) and p.members]
    if not (wanted := [problem for problem in there if problem.rule == rule.strip().lower()]):
        rules = ", ".join(sorted({problem.rule for problem in there}))
        remedy = f"Open there: {rules}." if rules else "`verifygate show` lists what is open."
        raise VerifygateError(f"The last report has nothing open under the rule {rule} in {path}.", remedy)
    return [by_id[name] for problem in wanted for name in problem.members]
