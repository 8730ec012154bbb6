"""What a path alone says about a file: its language, and whether it is the product at all."""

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

# These words mean the same at any depth.
_ANYWHERE = {
    "third-party code": ("vendor", "_vendor", "vendored", "third_party", "third-party", "node_modules"),
    "test data": ("testdata", "__fixtures__", "__snapshots__"),
    "generated code": ("__generated__",),
}
# These are also good names for a part of the product (`src/docs/`), so they count only outside a source folder.
_OUTSIDE_SOURCE = {
    "documentation": ("docs", "doc", "documentation"),
    "an example": ("examples", "example", "samples", "demo", "demos"),
    "a benchmark": ("bench", "benches", "benchmark", "benchmarks"),
    "build or CI tooling": ("ci", "scripts", "tools", "hack", "packaging", "docker", "debian"),
    "build output": ("dist",),
}
_SOURCE_FOLDERS = {"src", "lib", "libexec", "bin", "app", "apps", "pkg", "internal", "cmd", "packages", "crates"}
_TEST_FOLDERS = {"test", "tests", "__tests__", "__mocks__"}
_NAMES = (
    (r".*\.min\.[cm]?js|.*\.pb(\.gw)?\.go|.*[._](gen|generated)\.\w+", "generated code"),
    (r".*\.(d|test-d|spec-d|tst)\.[cm]?tsx?", "types, which do not run"),
    (r".*\.stories\.[jt]sx?", "an example"),
    (r".*\.(config|conf)\.[cm]?[jt]s|\..*rc\.[cm]?js|(gulp|grunt)file\.\w+", "a tool's settings"),
    (r"build\.(rs|zig)|gradlew|mvnw|configure|magefile\.go", "a build script"),
)
_GENERATED = re.compile(rb"^\s*(?://|#|/\*+|\*)\s*(?:Code generated .* DO NOT EDIT|@generated\b)", re.MULTILINE)


def language_of(file: FileChange) -> str | None:
    """A key of SUFFIXES or of UNREAD. Python, data and prose have none."""
    if not file.regular:
        return None
    suffix = PurePosixPath(file.path).suffix.lower()
    if not suffix and _SHEBANG.match(file.new or file.old or b""):
        return "shell"
    return _LANGUAGES.get(suffix)


def in_test_folder(path: str) -> bool:
    folders = path.lower().split("/")[:-1]
    return not _TEST_FOLDERS.isdisjoint(folders) or (not in_source_folder(path) and "e2e" in folders)


def in_source_folder(path: str) -> bool:
    return not _SOURCE_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def aside_by_name(file: FileChange) -> str | None:
    """Why the file is nobody's product code, wherever its project starts."""
    *folders, name = file.path.lower().split("/")
    for reason, words in _ANYWHERE.items():
        if not set(words).isdisjoint(folders):
            return reason
    if _GENERATED.search((file.new or b"")[:2000]):
        return "generated code"
    return next((reason for pattern, reason in _NAMES if re.fullmatch(pattern, name)), None)


def aside_by_place(path: str) -> str | None:
    """Why a file in these folders stands beside the product rather than in it."""
    for folder in path.lower().split("/")[:-1]:
        if folder in _SOURCE_FOLDERS:
            break
        if folder.startswith("."):
            return "build or CI tooling"
        for reason, words in _OUTSIDE_SOURCE.items():
            if folder in words:
                return reason
    return None
