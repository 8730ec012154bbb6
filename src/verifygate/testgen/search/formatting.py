"""The project's own formatter, for files that it would have left as they were."""

import posixpath
import shutil
from functools import cached_property

from verifygate.files import reader
from verifygate.languages.projects import folders_above
from verifygate.testgen.search.bench import Searcher

_SETTINGS = ("pyproject.toml", ".pre-commit-config.yaml")
_SECONDS = 60


class Formatter:
    """Black or Ruff, if the project names it and it is installed. `near` is one of the files to format."""

    def __init__(self, bench: Searcher, near: str) -> None:
        self._bench, self._folders = bench, list(folders_above(near))

    @cached_property
    def _command(self) -> list[str]:
        bench, read = self._bench, reader(self._bench.lab.master)
        said = b"".join(read(posixpath.join(up, name)) or b"" for up in self._folders for name in _SETTINGS)
        own = (posixpath.join(up, name) for up in self._folders for name in ("ruff.toml", ".ruff.toml"))
        if b"[tool.black]" in said or b"id: black" in said:
            tool, *words = "black", "--quiet"
        elif b"[tool.ruff" in said or b"id: ruff-format" in said or any(path in bench.lab.tree.paths for path in own):
            tool, *words = "ruff", "format", "--no-cache", "--force-exclude"
        else:
            return []
        if bench.interpreter.has(tool):
            return [bench.interpreter.executable, "-m", tool, *words]
        return [found, *words] if (found := shutil.which(tool, path=bench.lab.environment.get("PATH"))) else []

    def formatted(self, path: str, old: bytes, new: bytes) -> bytes:
        """`new` as it is, if the formatter fails or would also change `old`."""
        return self._run(path, new) if self._command and (not old or self._run(path, old) == old) else new

    def _run(self, path: str, content: bytes) -> bytes:
        bench = self._bench
        bench.snapshot.write(path, content)
        done = bench.tool([*self._command, str(bench.root / path)], _SECONDS)
        tidy = (bench.root / path).read_bytes()
        bench.snapshot.restore()
        return tidy if done.status == 0 else content
