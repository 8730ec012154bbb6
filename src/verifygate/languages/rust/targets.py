"""Where Cargo's conventions put a file: in which target of its crate, and in which module of that."""

import posixpath
import re
from collections.abc import Collection, Sequence

_PLACE = re.compile(r"(?:(?P<kind>tests|src/bin)/(?P<target>[^/]+?)(?:/|\.rs$)|src/)(?P<module>.*?)(?:\.rs)?")


def crate_of(path: str, paths: Collection[str]) -> str:
    """Its folder."""
    while (path := posixpath.dirname(path)) and posixpath.join(path, "Cargo.toml") not in paths:
        pass
    return path


def _place(path: str, paths: Collection[str]) -> re.Match[str] | None:
    return _PLACE.fullmatch(posixpath.relpath(path, crate_of(path, paths) or "."))


def module_of(path: str, paths: Collection[str]) -> tuple[str, ...]:
    names = found["module"].split("/") if (found := _place(path, paths)) else []
    return tuple(filter(None, names[:-1] if names[-1:] == ["mod"] or names in (["lib"], ["main"]) else names))


def options_for(files: Sequence[str], paths: Collection[str]) -> list[str]:
    """Those with which `cargo test` builds only the targets that hold these files, which are of one crate."""
    has_library = posixpath.join(crate_of(files[0], paths), "src/lib.rs") in paths
    options: set[str] = set()
    for found in (_place(file, paths) for file in files):
        if not found:
            options.add("--tests")
        elif found["target"]:
            options.add(f"--{'test' if found['kind'] == 'tests' else 'bin'}={found['target']}")
        else:
            options.update(["--bins"] + ["--lib"] * (has_library and found["module"] != "main"))
    return sorted(options)
