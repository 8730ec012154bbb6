"""One project, from its changed files to its evidence."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from verifygate.languages.base import Request
from verifygate.languages.engine.bench import Benches
from verifygate.languages.engine.measure import Measured, measure
from verifygate.languages.engine.order import check_order
from verifygate.languages.engine.quality import read_quality
from verifygate.languages.engine.replay import replay
from verifygate.languages.engine.runner import Tool, ToolRun, Unavailable
from verifygate.languages.engine.work import Work
from verifygate.languages.syntax import rules
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import Grammar
from verifygate.languages.syntax.source import MAX_BYTES, MAX_DEPTH
from verifygate.languages.unjudged import cannot_judge
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Failure, Gap, Outcome, Replay, Suite, Unmutated, combine
from verifygate.model.options import Step


def judge(request: Request, files: Sequence[FileChange], grammar: Grammar, start: Callable[[], Tool]) -> Evidence:
    read = [_read(file, grammar) for file in files]
    found = [Evidence(), *(refusal for _, refusal in read)]
    changed = [one for one, _ in read if one and _says_something_new(one)]
    if changed:
        try:
            with contextlib.ExitStack() as cleanup:
                found += _examine(request, start(), changed, cleanup)
        except Unavailable as missing:
            found.append(cannot_judge(request, [one.file for one in changed], missing.cause, missing.remedy))
    return functools.reduce(combine, found)


def _read(file: FileChange, grammar: Grammar) -> tuple[Changed | None, Evidence]:
    def refused(cause: str, remedy: str, lines: Sequence[int] = (1,)) -> Evidence:
        gap = Gap("ledger", f"{file.path}: {cause}.", f"{remedy}, or list the file under `exclude`.")
        return Evidence(gaps=(gap,), unmutated=(Unmutated(file.path, min(lines), max(lines), cause),))

    if max(len(file.old or b""), len(file.new or b"")) > MAX_BYTES:
        return None, refused(f"it is larger than {MAX_BYTES >> 20} MiB", "Split it")
    if b"\0" in (file.new or b"")[:8000]:
        return None, refused("it is not UTF-8 text", "Save it as UTF-8")
    changed = Changed.parse(file, grammar)
    if changed.new.too_deep() or changed.old.too_deep():
        return None, refused(f"its code is nested more than {MAX_DEPTH} deep", "Flatten it")
    lines = file.changed_lines.intersection(line for span in changed.new.unreadable() for line in span)
    if lines:
        return changed, refused(f"the grammar cannot parse line {min(lines)}", "Write it another way", sorted(lines))
    return changed, Evidence()


def _says_something_new(changed: Changed) -> bool:
    """Types and imports count, since the suite must still build."""
    moved = changed.file.path != changed.file.old_path
    return moved or changed.old.code_of(changed.old.root).split() != changed.new.code_of(changed.new.root).split()


def _examine(request: Request, runner: Tool, files: list[Changed], cleanup: contextlib.ExitStack) -> list[Evidence]:
    steps, progress = request.options.steps, request.lab.progress
    benches = Benches(runner, cleanup)
    progress.start(task := f"tests of `{runner.shown_command}`")
    baseline = benches.run({})
    progress.finish(task)
    runner.vet(baseline)
    if baseline.fault or baseline.timed_out:
        cause = baseline.fault or "it did not end within an hour"
        raise Unavailable(f"`{runner.shown_command}` gave no answer\n{cause}", runner.remedy)

    work = Work(request, runner, benches, files, baseline)
    sources = tuple(changed.file.path for changed in files if changed.product_differs)
    found = [Evidence(suite=_suite(runner, baseline), changed_sources=sources)]
    if baseline.broken:
        gap = Gap("mutation", f"`{runner.shown_command}` does not build, so no mutant was tried.", "Make it build.")
        return [*found, Evidence(gaps=(gap,))]
    measured = measure(work)
    found.append(measured.evidence)
    if Step.RED_GREEN in steps:
        replays = tuple(_replays(work, measured))
        gaps = tuple(_undecided(replays)) if request.fix else ()
        found.append(Evidence(replays=replays, gaps=gaps, notes=tuple(_unrun(work))))
    if Step.ORDER in steps and baseline.green and (request.options.shard or (1,))[0] == 1:
        found.append(check_order(work))
    if Step.CHECKLIST in steps:
        found += [Evidence(findings=tuple(rules.check_tests(files))), runner.own_evidence(work, measured.ran)]
        found.append(read_quality(work, measured.evidence.rows))
    return found


def _suite(runner: Tool, baseline: ToolRun) -> Suite:
    failed = [case for case in baseline.by_id.values() if case.outcome is Outcome.FAILED]
    failures = [Failure(case.id, case.path, case.line or 1, case.output) for case in failed]
    for problem in (*baseline.broken, *baseline.crashes):
        path, line = (problem.places[0].path, problem.places[0].line) if problem.places else (runner.folder or ".", 1)
        failures.append(Failure(path, path, line, problem.message))
    passed, skipped = (sum(case.outcome is o for case in baseline.cases) for o in (Outcome.PASSED, Outcome.SKIPPED))
    return Suite(runner.shown_command, passed, len(failures), skipped, tuple(failures))


def _replays(work: Work, measured: Measured) -> Iterator[Replay]:
    for test, replays in replay(work).items():
        # The cases of one table stand or fall together: a row that the parent passes is no false test.
        red = any(one.parent is not Outcome.PASSED for one in replays)
        cases = [case for case in work.edited[test] if case.outcome is Outcome.PASSED]
        kills = measured.kills(cases, work.request.fix and not red and not test.before)
        yield from (replace(one, kills=None if red and not kills else kills) for one in replays)


def _undecided(replays: Sequence[Replay]) -> Iterator[Gap]:
    """A test that gave no answer on the parent may be the fix's red one."""
    unanswered = [one for one in replays if one.parent is Outcome.ERROR]
    if unanswered and not any(one.parent is Outcome.FAILED for one in replays):
        message = f"{unanswered[0].test} gave no answer on the parent: {unanswered[0].parent_output[:300]}"
        yield Gap("red-green", message, "Have the test itself, not its file's set-up, meet the bug.")


def _unrun(work: Work) -> Iterator[str]:
    for test, cases in work.edited.items():
        if not cases and work.baseline.green:
            yield f"`{work.runner.shown_command}` does not run {test.id}."
