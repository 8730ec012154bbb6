"""Text added to the project's own test files, and saving it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from verifygate.errors import VerifygateError
from verifygate.files import write_atomic
from verifygate.testgen.search.bench import Searcher
from verifygate.testgen.search.formatting import Formatter
from verifygate.testgen.suggest.existing import Insertion, SuiteFile

Edit = tuple[SuiteFile, Insertion]


def contents(edits: Iterable[Edit]) -> dict[str, bytes]:
    by_file: dict[SuiteFile, list[Insertion]] = defaultdict(list)
    for file, insertion in edits:
        by_file[file].append(insertion)
    return {file.path: file.edited(own) for file, own in by_file.items()}


def saver(bench: Searcher, edits: Sequence[Edit]) -> Callable[[], None]:
    """They are formatted now, while there is a snapshot to do that in."""
    before, root = {file.path: file.content for file, _ in edits}, bench.lab.tree.root
    formatter = Formatter(bench, min(before, default=""))
    after = {path: formatter.formatted(path, before[path], new) for path, new in contents(edits).items()}

    def save() -> None:
        for path, content in before.items():
            if not (root / path).is_file() or (root / path).read_bytes() != content:
                raise VerifygateError(f"{path} was edited meanwhile, so no test was added.", "Run `suggest` again.")
        for path, content in after.items():
            write_atomic(root / path, content)

    return save
