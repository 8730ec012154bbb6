"""GitHub's workflow commands, which put a problem on its line."""

from collections.abc import Iterator

from verifygate.model.report import Report
from verifygate.reports.problems import Problem, problems, spread
from verifygate.reports.wording import clip, visible

MOST_OF_A_LEVEL = 10


def _data(text: str) -> str:
    return visible(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def _command(level: str, problem: Problem) -> str:
    line = max(problem.line, 1)
    place = f"file={_property(problem.path)},line={line},endLine={max(problem.end_line, line)}," if problem.path else ""
    named = f" ({problem.id})" if problem.id not in problem.message else ""
    return f"::{level} {place}title={_property(problem.title)}::{_data(clip(problem.message, 1500) + named)}"


def annotations(report: Report) -> Iterator[str]:
    found = spread(problems(report), lambda problem: (problem.path, problem.line))
    gaps = [Problem("", "gap", "Inconclusive", "", 0, 0, f"{g.message} {g.remedy}".strip(), False) for g in report.gaps]
    levels = {
        "error": [problem for problem in found if problem.blocks],
        "warning": [*gaps, *(problem for problem in found if not problem.blocks)],
    }
    for level, own in levels.items():
        yield from (_command(level, problem) for problem in own[:MOST_OF_A_LEVEL])
    left = [f"{len(own) - MOST_OF_A_LEVEL:,} more {level}s" for level, own in levels.items() if own[MOST_OF_A_LEVEL:]]
    if left:
        yield f"::notice title=verifygate::{' and '.join(left)} are not annotated. The HTML report has them all."
