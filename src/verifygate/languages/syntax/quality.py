"""What the tests' own text tells the checklist: which expect an error, and of which category each is."""

import re
from collections.abc import Collection

from verifygate.languages.syntax.project_tests import ProjectTests, declaration_of
from verifygate.languages.syntax.tool_run import ToolCase
from verifygate.model.evidence import Evidence, Outcome, Row
from verifygate.model.quality import Category, ListedTest, Quality

_NOT_READ = (
    *("boundary-inputs", "idempotency", "failure-injection", "partial-completion", "internal-mocks", "performance"),
    *("leaks", "concurrency", "refactor-proposal", "api-surface"),
)
_SIGNS = {
    Category.INVARIANT: re.compile(r"\bfc\.assert\(|\.prop\(|\b(?:quick|rapid)\.Check|proptest|quickcheck|\.Fuzz\("),
    Category.FUZZ: re.compile(r"\.Fuzz\(|testing\.fuzz\(|\bfc\.(?:string|anything|json)\w*\("),
    Category.CONCURRENCY: re.compile(r"\bgo func\b|WaitGroup|[tT]hread(?:::|\.)(?:spawn|scope)|Promise\.all"),
    Category.INTEGRATION: re.compile(r"httptest\.New\w*Server|\.[lL]isten\(|TcpListener|Command(?:::new)?\("),
}


def read_quality(tests: ProjectTests, rows: tuple[Row, ...], decided: Collection[str] = ()) -> Evidence:
    """The language's tool has `decided` some more items."""
    running = {test for row in rows for test in row.tests}
    edited = {case.id for cases in tests.edited.values() for case in cases}
    wanted = running | edited
    categories = {case.id: _categories(tests, case) for case in tests.passing if case.id in wanted}
    listed = [
        ListedTest(
            test=cases[0].id if len(cases) == 1 else test.id,
            path=test.source.path,
            line=test.line,
            new=test.before is None,
            cases=tuple(case.id for case in cases),
            categories=categories.get(cases[0].id, ()),
        )
        for test, cases in tests.edited.items()
        if any(case.outcome is not Outcome.SKIPPED for case in cases)
    ]
    quality = Quality(
        tests=tuple(listed),
        present=tuple(sorted({category for test in running for category in categories.get(test, ())})),
        expecting=tuple(test for test, own in categories.items() if Category.FAILURE in own),
        passing=tuple((case.id, case.path, case.parts[-1]) for case in tests.passing),
        unchecked=tuple((item, tests.files[0].new.grammar.name) for item in _NOT_READ if item not in decided),
        test_files=len({test.path for test in listed}),
    )
    return Evidence(quality=quality)


def _categories(tests: ProjectTests, case: ToolCase) -> tuple[Category, ...]:
    source = tests.source(case.path)
    declared = declaration_of(source, case)
    code = source.between(declared.start, declared.node.end_byte) if declared else ""
    first = Category.FAILURE if source.grammar.expects_error.search(code) else Category.BEHAVIOUR
    return (first, *(category for category, sign in _SIGNS.items() if sign.search(code)))
