"""Which of today's tests is which of the parent's. Bodies decide; names only break ties."""

import ast
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from verifygate.languages.python.rules.test_functions import WrittenTest, specimens
from verifygate.languages.python.source.codebase import Codebase
from verifygate.model.change import FileChange

_ALIKE = 0.7
_MAX_COMPARISONS = 20_000


@dataclass(frozen=True)
class Pairing:
    """`kept` is untouched text; `pairs` were edited, renamed or moved. Each pair is old, then new."""

    kept: list[tuple[WrittenTest, WrittenTest]]
    pairs: list[tuple[WrittenTest, WrittenTest]]
    added: list[WrittenTest]
    removed: list[WrittenTest]


def pair_tests(
    old: Codebase, new: Codebase, files: Sequence[FileChange], collected: Collection[str], *, helpers: bool = False
) -> Pairing:
    """`collected` are files from which pytest took tests, whatever their names."""

    def holds_tests(path: str) -> bool:
        return new.roles.is_test(path) or old.roles.is_test(path) or path in collected

    before = [test for f in files if holds_tests(f.old_path) for test in specimens(old, f.old_path, helpers=helpers)]
    after = [
        test
        for file in files
        # A file renamed so that pytest no longer looks at it has lost its tests.
        if holds_tests(file.path)
        and (
            helpers
            or file.path in collected
            or new.roles.is_test_module(file.path)
            or not old.roles.is_test_module(file.old_path)
            or not file.old
        )
        # One that no longer parses has not: the suite reports it.
        for test in specimens(new, file.path, helpers=helpers)
    ]
    broken = {
        file.old_path for file in files if file.new is not None and file.path in new and not new.module(file.path)
    }
    before = [test for test in before if test.module.path not in broken]
    moved = {file.old_path: file.path for file in files}

    def take(key: Callable[[WrittenTest, str], object]) -> list[tuple[WrittenTest, WrittenTest]]:
        if not (before and after):
            return []
        waiting: dict[object, list[WrittenTest]] = {}
        for test in after:
            waiting.setdefault(key(test, test.module.path), []).append(test)
        found = [(t, twins.pop(0)) for t in before if (twins := waiting.get(key(t, moved[t.module.path])))]
        taken = {test for pair in found for test in pair}
        before[:] = [test for test in before if test not in taken]
        after[:] = [test for test in after if test not in taken]
        return found

    kept = take(lambda test, path: (path, test.name, test.module.lines_of(test.node)))
    pairs = take(lambda test, path: (test.node.name, test.shape))
    pairs += take(lambda test, path: (test.shape, "".join(test.heading.split())))
    pairs += take(lambda test, path: (path, test.name))
    pairs += take(lambda test, path: test.shape)
    if len(before) * len(after) <= _MAX_COMPARISONS:
        scored = [(_likeness(was, now), i, j) for i, was in enumerate(before) for j, now in enumerate(after)]
        used: set[WrittenTest] = set()
        for score, i, j in sorted(scored, key=lambda entry: -entry[0]):
            if score >= _ALIKE and not used & {before[i], after[j]}:
                used |= {before[i], after[j]}
                pairs.append((before[i], after[j]))
        before, after = ([test for test in side if test not in used] for side in (before, after))
    return Pairing(kept, pairs, after, before)


def _likeness(was: WrittenTest, now: WrittenTest) -> float:
    """Short tests all look alike, so they must also give their subject some of the same values."""
    one, other = _tokens(was), _tokens(now)
    same_name = was.node.name == now.node.name
    if not same_name and _inputs(was) and not _inputs(was) & _inputs(now):
        return 0.0
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    return (matcher.ratio() if matcher.quick_ratio() > 0.4 else 0.0) + (0.3 if same_name else 0.0)


def _tokens(test: WrittenTest) -> list[str]:
    return re.findall(r"\w+|[<>=!]+", "\n".join(test.module.lines_of(node) for node in test.body))[:400]


def _inputs(test: WrittenTest) -> set[str]:
    return {ast.dump(arg) for call in test.calls for arg in call.args}
