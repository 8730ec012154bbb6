"""Which language a file is written in."""

import re
from pathlib import PurePosixPath

from verifygate.model.change import FileChange

SUFFIXES = {
    "node": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    "rust": (".rs",),
    "go": (".go",),
    "zig": (".zig",),
    "shell": (".sh", ".bash", ".bats"),
}
UNREAD = {
    "C": (".c", ".h"),
    "C++": (".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".cu"),
    "C#": (".cs",),
    "Clojure": (".clj", ".cljs", ".cljc"),
    "Cython": (".pyx", ".pxd"),
    "Dart": (".dart",),
    "Elixir": (".ex", ".exs"),
    "Erlang": (".erl",),
    "F#": (".fs",),
    "Fortran": (".f", ".f90", ".f95"),
    "Groovy": (".groovy",),
    "Haskell": (".hs",),
    "Java": (".java",),
    "Julia": (".jl",),
    "Kotlin": (".kt",),
    "Lua": (".lua",),
    "Nim": (".nim",),
    "Objective-C": (".m", ".mm"),
    "OCaml": (".ml",),
    "Perl": (".pl", ".pm"),
    "PHP": (".php",),
    "PowerShell": (".ps1", ".psm1"),
    "R": (".r",),
    "Ruby": (".rb",),
    "Scala": (".scala",),
    "Solidity": (".sol",),
    "Svelte": (".svelte",),
    "Swift": (".swift",),
    "Vue": (".vue",),
}
_LANGUAGES = {suffix: name for table in (SUFFIXES, UNREAD) for name, suffixes in table.items() for suffix in suffixes}
_SHEBANG = re.compile(rb"#!\s*\S*/(?:env\s+(?:-S\s+)?)?(?:ba|da)?sh\b")


def language_of(file: FileChange) -> str | None:
    """A key of SUFFIXES or of UNREAD. Python, data and prose have none."""
    if not file.regular:
        return None
    suffix = PurePosixPath(file.path).suffix.lower()
    if not suffix and _SHEBANG.match(file.new or file.old or b""):
        return "shell"
    return _LANGUAGES.get(suffix)


def is_code(path: str) -> bool:
    return path.endswith(".py") or PurePosixPath(path).suffix.lower() in _LANGUAGES
