"""A tree that an earlier run judged, kept small: git has the text of the files that its change left alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from verifygate.change.git import Git
from verifygate.files import reader
from verifygate.lab.tree import content_digest
from verifygate.languages.base import Doubt, Request

_DIGITS = 12
_MOST_TEXT_BYTES = 1 << 20


@dataclass(frozen=True)
class EarlierTree:
    """`texts` are of the Python files that are not as in the commit `base`, in Latin-1."""

    base: str
    digests: dict[str, str]
    texts: dict[str, str]

    @classmethod
    def of(cls, request: Request) -> "EarlierTree":
        tree, read = request.lab.copied, reader(request.lab.master)
        own = (path for path in (*(file.path for file in request.change.files), *tree.products) if path.endswith(".py"))
        texts = {path: text for path in own if (text := read(path)) is not None and len(text) <= _MOST_TEXT_BYTES}
        latin = {path: text.decode("latin-1") for path, text in texts.items()}
        return cls(request.change.base, {path: known[:_DIGITS] for path, known in tree.digests.items()}, latin)

    def differing(self, digests: Mapping[str, str]) -> list[str]:
        """The files that have since been edited, added or removed."""
        edited = (path for path, known in digests.items() if self.digests.get(path) != known[:_DIGITS])
        return sorted([*edited, *(path for path in self.digests if path not in digests)])

    def reader(self, git: Git) -> Callable[[str], bytes | None]:
        def read(path: str) -> bytes | None:
            if path not in self.digests or path in self.texts:
                return self.texts[path].encode("latin-1") if path in self.texts else None
            stored = git.read(self.base, path) or b""
            for text in (stored, stored.replace(b"\n", b"\r\n")):
                if content_digest(text).startswith(self.digests[path]):
                    return text
            raise Doubt(f"{path} has changed, and this clone lacks its text at {self.base[:9]}")

        return read
