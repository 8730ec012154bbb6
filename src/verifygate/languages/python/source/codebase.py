"""The project's Python files on one side of the change, parsed on demand, and what their names refer to."""

import ast
import posixpath
import sys
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path

from verifygate.files import Read, reader
from verifygate.languages.paths import Roles
from verifygate.languages.python.source.exclusions import Exclusions, exclusions_of
from verifygate.languages.python.source.file import Parser, Source, Unreadable, read_source
from verifygate.languages.python.source.nodes import Function, members, spelled
from verifygate.model.change import MAX_FILE_BYTES, Change, FileChange
from verifygate.settings import Settings

MOST_SEARCHED = 3000


class Codebase:
    """`newer` parses what our own interpreter cannot."""

    def __init__(
        self,
        paths: Collection[str],
        read: Read,
        settings: Settings | None = None,
        newer: Parser | None = None,
        changed: Collection[FileChange] = (),
    ) -> None:
        self.paths = sorted(path for path in paths if path.endswith(".py"))
        self.read, self.roles, self._newer = read, Roles(paths, read, settings, changed), newer
        self._known = set(self.paths)
        self._modules: dict[str, Source | Unreadable | None] = {}
        self.python = tuple(sys.version_info[:3])
        self._mentions: dict[str, list[Source]] = {}
        before = {file.path: file.old for file in changed}
        self._exclusions = cache(lambda folder: exclusions_of(folder, lambda p: before[p] if p in before else read(p)))

    @classmethod
    def both_sides(
        cls, change: Change, root: Path, settings: Settings | None = None, newer: Parser | None = None
    ) -> tuple["Codebase", "Codebase"]:
        """The parent and HEAD. `root` holds HEAD's files."""
        unchanged = reader(root)
        new = {file.path: file.new for file in change.files if file.regular}
        old = {**dict.fromkeys(new), **{file.old_path: file.old for file in change.files if file.regular}}
        old_paths = {path for path in (*change.paths, *old) if old.get(path, b"") is not None}
        new_paths = {path for path in change.paths if new.get(path, b"") is not None}
        return (
            cls(old_paths, lambda path: old[path] if path in old else unchanged(path), settings, newer, change.files),
            cls(new_paths, lambda path: new[path] if path in new else unchanged(path), settings, newer, change.files),
        )

    def __contains__(self, path: str) -> bool:
        return path in self._known

    def exclusions(self, path: str) -> Exclusions:
        """The parent's, so that a change cannot exempt itself."""
        return self._exclusions(posixpath.dirname(path))

    def is_test(self, path: str) -> bool:
        return self.roles.is_test(path)

    def mentioning(self, text: str) -> list[Source]:
        """None of them in a project too large to search, which leaves to be tested what they might have excused."""
        if text not in self._mentions:
            paths = (path for path, content in self._contents.items() if text.encode() in content)
            self._mentions[text] = list(filter(None, map(self.module, paths)))
        return self._mentions[text]

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        return {path: self.read(path) or b"" for path in self.paths} if len(self.paths) <= MOST_SEARCHED else {}

    def name_of(self, path: str) -> str:
        """The name under which a file is imported: from below `src`, or from its outermost package."""
        *folders, stem = path.removesuffix(".py").split("/")
        packages = (i for i in range(len(folders)) if "/".join([*folders[: i + 1], "__init__.py"]) in self._known)
        start = folders.index("src") + 1 if "src" in folders else next(packages, 0)
        return ".".join([*folders[start:], *([] if stem == "__init__" else [stem])])

    @cached_property
    def _by_name(self) -> dict[str, str]:
        # pytest puts a test's own folder on the path, so support modules go by their bare names too.
        bare = {path.rpartition("/")[2].removesuffix(".py"): path for path in self.paths if self.roles.is_test(path)}
        return {**bare, **{self.name_of(path): path for path in self.paths}}

    def module(self, path: str) -> Source | None:
        """None for a file that is absent or does not parse."""
        found = self.parsed(path)
        return found if isinstance(found, Source) else None

    def parsed(self, path: str) -> Source | Unreadable | None:
        if path not in self._modules:
            content = self.read(path) if path in self._known else None
            try:
                if content is not None and len(content) > MAX_FILE_BYTES:
                    raise Unreadable(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
                name = self.name_of(path)
                source = None if content is None else read_source(path, content, self._newer, name, self)
                self._modules.setdefault(path, source)  # another thread may have been quicker
            except Unreadable as error:
                self._modules[path] = error
        return self._modules[path]

    def home(self, name: str) -> tuple[str, list[str]] | None:
        """The file in which a dotted path starts, and the rest of the path."""
        parts = name.split(".")
        for length in range(len(parts), 0, -1):
            if path := self._by_name.get(".".join(parts[:length])):
                return path, parts[length:]
        return None

    def is_product(self, name: str) -> bool:
        found = self.home(name)
        return found is not None and not self.roles.is_test(found[0])

    def define(self, name: str, hops: int = 6) -> tuple[Source, ast.AST] | None:
        """Where the project defines a dotted path, through re-exports. None if it leads outside."""
        found = self.home(name)
        module = self.module(found[0]) if found and hops else None
        if not found or module is None:
            return None
        if not found[1]:
            return module, module.tree
        first, *rest = found[1]
        first = first.removesuffix("()")
        if node := module.names.get(first):
            for part in rest:
                node = members(node.body).get(part.removesuffix("()"), node) if isinstance(node, ast.ClassDef) else node
            return module, node
        stars = [f"{home}.{first}" for key, home in module.imports.items() if key.startswith("*")]
        for origin in [module.imports[first]] if first in module.imports else stars:
            if definition := self.define(".".join([origin, *rest]), hops - 1):
                return definition
        return None

    def callee(self, module: Source, owner: str, call: ast.Call) -> tuple[Source, str, Function] | None:
        """The project's function that a call in the class `owner` (or in none) reaches, where the text shows it."""
        name = spelled(call.func)
        receiver, _, method = name.partition(".")
        if receiver in ("self", "cls", "super()") and method.isidentifier():
            return self.method(module, owner, method)
        if name in module.functions:
            return module, name, module.functions[name]
        found = self.define(module.resolve(call.func)) if receiver in module.imports else None
        if found and isinstance(found[1], Function):
            return found[0], next((k for k, node in found[0].functions.items() if node is found[1]), ""), found[1]
        return None

    def method(self, module: Source, owner: str, name: str, hops: int = 6) -> tuple[Source, str, Function] | None:
        if node := module.functions.get(f"{owner}.{name}"):
            return module, f"{owner}.{name}", node
        for base in getattr(module.names.get(owner), "bases", ()) if hops else ():
            local = module.names.get(spelled(base))
            home, parent = (module, local) if local else self.define(module.resolve(base)) or (module, None)
            if isinstance(parent, ast.ClassDef) and (found := self.method(home, parent.name, name, hops - 1)):
                return found
        return None
