"""What came from the cache, and why the rest did not."""

from collections.abc import Iterator

from verifygate.model.report import Report


def from_the_cache(report: Report) -> str:
    """Empty if nothing did."""
    if report.cache and all(use.whole for use in report.cache):
        languages = " and ".join(sorted({use.language.title() for use in report.cache}))
        return f"From the cache: all {languages} results, as nothing that they depend on has changed."
    reused = sum(use.mutants for use in report.cache)
    return f"From the cache: {reused} of {len(report.mutants)} mutants' verdicts." if reused else ""


def explain_cache(report: Report) -> Iterator[str]:
    for use in report.cache:
        yield f"The {use.language.title()} project in {use.folder or 'the root'}:"
        if use.whole:
            yield "  The whole run came from the cache. --no-cache runs it again."
            continue
        yield f"  The suite was run: {use.missed}."
        if use.language == "python":
            yield f"  Mutants' verdicts from the cache: {use.mutants}. They hold while nothing that they ran changes."
        yield f"  This run was not kept: {use.not_kept}." if use.not_kept else "  This run was kept."
    if not report.cache:
        yield "Nothing came from the cache, which keeps only finished runs of tests."
