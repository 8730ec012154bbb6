"""What `doctor` says."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from verifygate.errors import VerifygateError

_MOST_NAMES = 8


@dataclass(frozen=True)
class Answer:
    """`remedy` is set when this would stop a run, or leave it inconclusive."""

    topic: str
    said: str
    remedy: str = ""


def answered(topic: str, step: Callable[[], Iterator[Answer]]) -> Iterator[Answer]:
    """A step that fails does not stop those after it."""
    try:
        yield from step()
    except VerifygateError as error:
        yield Answer(topic, error.cause, error.remedy or "Mend that.")


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (f" and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else "")


def by_folder(paths: Sequence[str]) -> str:
    def top(path: str) -> str:
        folders = path.split("/")[:-1]
        return "/".join(folders[: 2 if folders[:1] == ["src"] else 1]) + "/" if folders else path

    counts = Counter(map(top, paths))
    return some([f"{name} ({count})" if name.endswith("/") else name for name, count in counts.items()])
