"""Evidence from the changed tests: how they are written, what they catch, and what was taken from them."""

import ast
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from verifygate.languages.python.rules import exempting, hooks, tamper, test_categories, test_smells
from verifygate.languages.python.rules.observed import Ran
from verifygate.languages.python.rules.pairing import pair_tests
from verifygate.languages.python.rules.test_functions import WrittenTest
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.nodes import span
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Finding, Outcome, RowKind
from verifygate.model.quality import Category, ListedTest, Quality
from verifygate.settings import Settings

# Unchanged tests are read only to sort them, which is not worth parsing a whole large suite for.
_MAX_BYTES_OF_OLD_TESTS = 30_000


class Review:
    def __init__(
        self,
        old: Codebase,
        new: Codebase,
        files: Sequence[FileChange],
        cases: Mapping[str, Ran],
        collected: Collection[str],
        evidence: Evidence,
    ) -> None:
        self._old, self._new, self._files, self._cases, self._evidence = old, new, files, cases, evidence
        self._cases_of: dict[tuple[str, str], list[Ran]] = defaultdict(list)
        for case in cases.values():
            self._cases_of[case.path, case.function].append(case)
        self.pairing = pair_tests(old, new, files, collected)
        self.helpers = pair_tests(old, new, files, collected, helpers=True)
        reworded = ((was, now) for was, now in self.pairing.kept if was.heading != now.heading)
        edited = [(was, now) for was, now in (*self.pairing.pairs, *reworded) if _differs(was, now)]
        # What pytest never collects is no test, whatever it is called.
        self._fresh = [
            (was, now) for was, now in (*edited, *((None, t) for t in self.pairing.added)) if self.cases(now)
        ]
        self._exercising = {test for row in evidence.rows for test in row.tests} & cases.keys()
        self._specimens = {
            (now.module.path, now.name): now for _, now in (*self.pairing.kept, *self.pairing.pairs, *self._fresh)
        }
        self._read_old_tests()
        relevant = self._exercising | {case.id for _, now in self._fresh for case in self.cases(now)}
        expects = cache(lambda test: bool(test and test_smells.expected_errors(test)))
        self.expecting = frozenset(name for name in relevant if expects(self._known(cases[name])))

    def cases(self, test: WrittenTest) -> list[Ran]:
        return self._cases_of.get((test.module.path, test.name), [])

    def specimen(self, case: Ran) -> WrittenTest | None:
        key = case.path, case.function
        if key not in self._specimens and (module := self._new.module(case.path)) and case.function in module.functions:
            self._specimens[key] = WrittenTest(self._new, module, case.function, module.functions[case.function])
        return self._specimens.get(key)

    def _known(self, case: Ran) -> WrittenTest | None:
        return self._specimens.get((case.path, case.function))

    def _read_old_tests(self) -> None:
        cases = [self._cases[name] for name in sorted(self._exercising)]
        unread = {case.path for case in cases if not self._known(case)}
        if sum(len(self._new.read(path) or b"") for path in unread) <= _MAX_BYTES_OF_OLD_TESTS:
            for case in cases:
                self.specimen(case)

    def tampering(self) -> Evidence:
        def still_runs(test: WrittenTest) -> bool:
            return bool(self.cases(test)) and all(case.outcome is not Outcome.SKIPPED for case in self.cases(test))

        retired = cache(lambda: tamper.retired_names(self._old, self._new, self._files))
        old, new = self._old.roles, self._new.roles
        touched = sum(old.is_test(file.old_path) or new.is_test_module(file.path) for file in self._files)
        found = tuple(tamper.findings(self.pairing, self.helpers, retired, still_runs))
        found += (*hooks.findings(self.helpers), *hooks.newly_hidden(self._old, self._new, self._files))
        return Evidence(findings=found, quality=Quality(test_files=touched))

    def quality(self, settings: Settings, outside: Collection[tuple[str, str]]) -> Evidence:
        rows = self._evidence.rows
        failing = {test for row in rows if row.kind is RowKind.ERROR for test in row.tests}
        crossing = {test for row in rows if (row.path, row.unit) in outside for test in row.tests}
        red = {replay.test for replay in self._evidence.replays if replay.parent is Outcome.FAILED}

        def categories(cases: Sequence[Ran]) -> tuple[Category, ...]:
            # Cases of one function that took the same paths are sorted once.
            kinds = {
                (
                    self._known(c),
                    *(proof["kind"] for proof in c.proofs),
                    "benchmark" in c.fixtures,
                    c.id in failing,
                    c.id in crossing,
                    c.id in red,
                    *c.markers,
                ): c
                for c in cases
            }
            found = {
                category
                for case in kinds.values()
                for category in test_categories.categories(
                    case, self._known(case), fails=case.id in failing, crosses=case.id in crossing, red=red
                )
            }
            return tuple(category for category in Category if category in found)

        listed = []
        findings: list[Finding] = []
        for was, now in sorted(self._fresh, key=lambda pair: (pair[1].module.path, pair[1].node.lineno)):
            cases = self.cases(now)
            names = tuple(case.id for case in cases)
            listed.append(ListedTest(now.id, now.module.path, now.node.lineno, not was, names, categories(cases)))
            findings += test_smells.findings(now, was, settings, self._raised)
            findings += () if was else exempting.of_skip(now, cases)
            findings += [test_smells.reading_source(now)] if any(case.reads_source for case in cases) else ()
        findings += test_smells.duplicates([now for was, now in self._fresh if not was])
        present = categories([self._cases[name] for name in self._exercising])
        quality = Quality(tests=tuple(listed), present=present, expecting=tuple(sorted(self.expecting)))
        return Evidence(findings=tuple(findings), quality=quality)

    def _raised(self, test: WrittenTest) -> list[str]:
        names = {case.id for case in self.cases(test)}
        rows = [row for row in self._evidence.rows if row.kind is RowKind.ERROR and names.intersection(row.tests)]
        return [
            ast.unparse(node)
            for row in rows
            if (module := self._new.module(row.path))
            for function in module.functions.values()
            if row.line in span(function)
            for node in ast.walk(function)
            if isinstance(node, ast.Raise) and node.lineno == row.line
        ]


def _differs(was: WrittenTest, now: WrittenTest) -> bool:
    """A test that only moved, or got a new comment, is not the change's own."""
    if (was.shape, was.node.name) != (now.shape, now.node.name):
        return True
    return was.heading != now.heading and (was.cases != now.cases or was.skips != now.skips or "patch" in now.heading)
