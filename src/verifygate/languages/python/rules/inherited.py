"""Whether a class has a member from its bases: in the project, the standard library or an installed package."""

import ast
import builtins
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path

from verifygate.files import reader
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import members

_HOPS = 12


def inherits(
    project: Codebase, module: Source, owner: ast.ClassDef, name: str, sites: Sequence[str], hops: int = _HOPS
) -> bool:
    if hasattr(object(), name):
        return True
    for base in owner.bases if hops else ():
        path = module.resolve(base).removesuffix("[]")
        local = module.names.get(path)
        home = project if local or project.home(path) else _library(path.partition(".")[0], sites)
        source, parent = (module, local) if local else home.define(path) or (module, None)
        if not isinstance(parent, ast.ClassDef):
            if name in _standard_members(path):
                return True
        elif name in members(parent.body) or inherits(home, source, parent, name, sites, hops - 1):
            return True
    return False


def _library(package: str, sites: Sequence[str]) -> Codebase:
    """It is read, and never imported."""
    for site in map(Path, sites):
        files = [file for file in (*site.glob(f"{package}/**/*.py"), site / f"{package}.py") if file.is_file()]
        if files:
            return Codebase([file.relative_to(site).as_posix() for file in files], reader(site))
    return Codebase((), lambda path: None)


def _standard_members(path: str) -> list[str]:
    """An abstract method is there only to be written again."""
    try:
        is_standard = path.partition(".")[0] in sys.stdlib_module_names
        base = pkgutil.resolve_name(path) if is_standard else getattr(builtins, path)
    except (ImportError, AttributeError, ValueError):
        return []
    base = getattr(base, "__origin__", base)
    return [name for name in dir(base) if name not in getattr(base, "__abstractmethods__", ())]
