"""Tests of components that go by their markup or inner state, and not by what a user sees."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.edited_tests import edited_tests
from verifygate.languages.syntax.rules import finding
from verifygate.model.evidence import Finding

RULE = "component-internals"
_RENDERS = re.compile(rb"""["'](?:@testing-library/react|enzyme|react-test-renderer|vitest-browser-react)\b""")
_INTERNAL = re.compile(
    r"\b(?:get|find|query)(?:All)?By(?:TestId|Type|Props)(?=\()|\b(?:querySelector(?:All)?|getElements?By\w+)(?=\()"
    r"|(?<=\.)(?:state|setState|instance|getInstance|props)(?=\()"
)


def check_components(files: Sequence[Changed]) -> Iterator[Finding]:
    for test in edited_tests(files):
        before = _INTERNAL.findall(test.before.body) if test.before else []
        added = [name for name in _INTERNAL.findall(test.body) if name not in before]
        if added and _RENDERS.search(test.source.content):
            message = f"{test.declared.name} goes by `{added[0]}`, which a user of the component cannot see."
            remedy = "Query by role or label, and assert on what is shown."
            yield replace(finding(RULE, test, message, remedy), advisory=True)
