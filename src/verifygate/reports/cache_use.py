"""What came from the cache, and why the rest did not."""

from collections.abc import Iterator

from verifygate.model.report import Report


def from_the_cache(report: Report) -> str:
    """Empty if nothing did."""
    if report.cache and all(use.whole for use in report.cache):
        languages = " and ".join(sorted({use.language.title() for use in report.cache}))
        debt = " The tests that fail on the parent too were run again." if report.suite.already_failing else ""
        return f"From the cache: all {languages} results, as nothing that they depend on has changed.{debt}"
    mutants, tests = sum(use.mutants for use in report.cache), sum(use.tests for use in report.cache)
    parts = [f"{mutants} of {len(report.mutants)} mutants' verdicts"] if mutants else []
    parts += [f"the results of {tests} test{'s' * (tests > 1)} that no edit reaches"] if tests else []
    return f"From the cache: {', and '.join(parts)}." if parts else ""


def explain_cache(report: Report) -> Iterator[str]:
    for use in report.cache:
        yield f"The {use.language.title()} project in {use.folder or 'the root'}:"
        if use.whole:
            yield "  The whole run came from the cache. --no-cache runs it again."
            continue
        spared = f", less {use.tests} test{'s' * (use.tests > 1)} that no edit reaches" if use.tests else ""
        yield f"  The suite was run{spared}: {use.missed}."
        if use.doubt:
            yield f"  Every test ran, since {use.doubt}."
        if use.language == "python" or use.mutants:
            yield f"  Mutants' verdicts from the cache: {use.mutants}. They hold while nothing that they ran changes."
        yield f"  This run was not kept: {use.not_kept}." if use.not_kept else "  This run was kept."
    if not report.cache:
        yield "Nothing came from the cache, which keeps only finished runs of tests."
