"""Where a name is written, in the files that the tests load."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from verifygate.languages.base import Doubt
from verifygate.languages.python.affected import outline
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import Statement

# A name that more files have than this is as good as everywhere, and reading them would take longer than it saves.
MOST_FILES_READ = 120


def module_name(path: str) -> str:
    return posixpath.basename(path.removesuffix("/__init__.py").removesuffix(".py"))


class Mentions:
    def __init__(self, code: Codebase, loaded: Iterable[str]) -> None:
        self._code, self.loaded = code, dict.fromkeys(loaded)
        self.text = cache(lambda path: code.read(path) or b"")
        self._words: dict[str, dict[str, list[tuple[Statement, bool]]]] = {}

    def source(self, path: str) -> Source | None:
        if (source := self._code.module(path)) is None and path in self._code:
            raise Doubt(f"{path} does not parse")
        return source

    def has(self, path: str, name: str) -> bool:
        word, text = name.encode(errors="replace"), self.text(path)
        return word in text and bool(re.search(rb"\b%s\b" % re.escape(word), text))

    def having(self, name: str) -> Iterator[str]:
        return (path for path in self.loaded if self.has(path, name))

    def count(self, name: str) -> int:
        return sum(self.text(path).count(name.encode()) for path in self.loaded)

    def users(self, name: str, module: str) -> list[Source]:
        """With a `module`, only the files that name it too."""
        paths = [path for path in self.having(name) if not module or self.has(path, module)]
        if len({*self._words, *paths}) > MOST_FILES_READ:
            raise Doubt(f"the change reaches `{name}`, and names in more than {MOST_FILES_READ} files")
        return list(filter(None, map(self.source, paths)))

    def within(self, source: Source, name: str) -> list[tuple[Statement, bool]]:
        """The statements that have it, each with whether that is in a function's body."""
        if source.path not in self._words:
            found = self._words[source.path] = defaultdict(list)
            for statement in source.outer:
                for word in outline.header_words(source, statement):
                    found[word].append((statement, False))
                body = statement.node.body if statement.function else ()
                for word in outline.words(node for part in body for node in ast.walk(part)):
                    found[word].append((statement, True))
        return self._words[source.path].get(name, [])

    def is_imported(self, path: str, seen: frozenset[str] = frozenset()) -> bool:
        """By a statement of the project's, and not only by a library that reads it as settings."""
        dotted, seen = self._code.name_of(path), seen | {path}
        for other in filter(None, map(self.source, (one for one in self.having(module_name(path)) if one not in seen))):
            homes = {name: self._code.home(origin) for name, origin in other.imports.items()}
            by_star = [name.startswith("*") for name, home in homes.items() if home and home[0] == path]
            by_star += [False] * (f"import {dotted}" in other.text)
            if by_star and (not all(by_star) or self.is_imported(other.path, seen)):
                return True
        return False
