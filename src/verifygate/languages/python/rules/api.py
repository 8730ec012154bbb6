"""Breaks of the public API. griffe judges them, and is loaded only when something public went or changed."""

import ast
import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from verifygate.languages.python.rules.inherited import inherits
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import Function, in_scope, members, spelled
from verifygate.model.change import FileChange
from verifygate.model.evidence import Finding
from verifygate.model.ids import digest, make_id

_REMEDY = "Keep the old form working, or record why it may go: `verifygate waive ID --as explained --reason TEXT`."
# A constant's new value and a changed annotation break no caller.
_HARMLESS = ("ATTRIBUTE_CHANGED_VALUE", "ATTRIBUTE_CHANGED_TYPE", "RETURN_CHANGED_TYPE")


def is_public(name: str) -> bool:
    return not any(part.startswith("_") and not part.endswith("__") for part in name.split("."))


def findings(
    old: Codebase, new: Codebase, files: Sequence[FileChange], folder: Path, sites: Sequence[str] = ()
) -> Iterator[Finding]:
    suspects = set()
    for file in files:
        before, after = old.module(file.old_path), new.module(file.path)
        if before and (after or file.new is None):
            kept = _surface(after) if after and after.name == before.name else set()
            if _surface(before) - kept or (after and _new_demands(before, after)):
                suspects.add(before.name.partition(".")[0])
    for package in sorted(filter(is_public, suspects)):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            yield from _breaks(package, old, new, Path(scratch), sites)


def _surface(module: Source) -> set[str]:
    """Facts that callers may rely on. A change that keeps them all has broken nothing."""
    facts = {"module"}
    exported = getattr(module.names.get("__all__"), "value", None)
    facts |= {f"exports {ast.unparse(name)}" for name in getattr(exported, "elts", ())}
    if exported or module.path.endswith("__init__.py"):
        facts |= {
            name for name in module.imports if module.path.endswith("__init__.py") or f"exports '{name}'" in facts
        }

    def visit(body: list[ast.stmt], prefix: str) -> None:
        for name, node in members(body).items():
            if not is_public(name):
                continue
            facts.add(f"{prefix}{name} {isinstance(node, Function)} {isinstance(node, ast.ClassDef)}")
            if isinstance(node, ast.ClassDef):
                facts.update(f"{prefix}{name}({spelled(base)})" for base in node.bases)
                visit(node.body, f"{prefix}{name}.")
            elif isinstance(node, Function):
                facts.update(f"{prefix}{name} {fact}" for fact in _signature(node))
                assigned = (t for s in in_scope(node.body) for t in getattr(s, "targets", [getattr(s, "target", s)]))
                attributes = (spelled(target) for target in assigned if name == "__init__")
                facts.update(prefix + text for text in attributes if text.startswith("self.") and is_public(text))

    visit(module.tree.body, "")
    return facts


def _signature(function: Function) -> Iterator[str]:
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    yield from (f"{arg.arg} at {index}" for index, arg in enumerate(positional))
    yield from (f"{arg.arg} by name" for arg in (*args.args, *args.kwonlyargs))
    defaults = [
        *zip(reversed(positional), reversed(args.defaults), strict=False),
        *zip(args.kwonlyargs, args.kw_defaults, strict=True),
    ]
    yield from (f"{arg.arg}={ast.unparse(value)}" for arg, value in defaults if value)
    yield from (star for star, arg in (("*", args.vararg), ("**", args.kwarg)) if arg)


def _new_demands(before: Source, after: Source) -> bool:
    def required(function: Function) -> int:
        args = function.args
        return len(args.posonlyargs) + len(args.args) - len(args.defaults) + args.kw_defaults.count(None)

    shared = filter(is_public, before.functions.keys() & after.functions.keys())
    return any(required(after.functions[name]) > required(before.functions[name]) for name in shared)


def _breaks(package: str, old: Codebase, new: Codebase, scratch: Path, sites: Sequence[str]) -> Iterator[Finding]:
    import griffe

    logging.getLogger("griffe").setLevel(logging.CRITICAL)
    homes: dict[Path, str] = {}

    def load(project: Codebase, root: Path) -> Any:
        for path in project.paths:
            name = project.name_of(path)
            if name.partition(".")[0] == package and (module := project.module(path)):
                stem = name.replace(".", "/") + ("/__init__" if path.endswith("__init__.py") else "")
                target = root / f"{stem}.py"
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text(module.text, encoding="utf-8")
                homes[target.resolve()] = path
        if not root.exists():
            return griffe.Module(package)
        # Without inspection griffe only reads the code, and never imports it.
        options: dict[str, Any] = {"allow_inspection": False, "resolve_aliases": True, "resolve_external": False}
        return griffe.load(package, search_paths=[root], try_relative_path=False, **options)

    before, after = load(old, scratch / "old"), load(new, scratch / "new")
    messages: dict[tuple[str, str, int], list[str]] = {}
    for breakage in griffe.find_breaking_changes(before, after):
        subject = breakage.obj
        holder = subject.parent if subject.is_alias or isinstance(subject.filepath, list) else subject
        if breakage.kind.name in _HARMLESS or holder is None or isinstance(holder.filepath, list):
            continue
        if breakage.kind.name == "OBJECT_REMOVED" and (_is_incidental(subject) or _is_inherited(subject, new, sites)):
            continue
        parameter = next(
            (v.name for v in (breakage.old_value, breakage.new_value) if isinstance(v, griffe.Parameter)), ""
        )
        line = (subject.alias_lineno if subject.is_alias else subject.lineno) or 1  # type: ignore[attr-defined]
        key = subject.path, homes.get(holder.filepath.resolve(), ""), line
        messages.setdefault(key, []).append(breakage.kind.value + (f" (`{parameter}`)" if parameter else ""))
    for (name, path, line), said in sorted(messages.items()):
        text = "; ".join(dict.fromkeys(said))
        message = f"{text}: callers of `{name}` may break."
        yield Finding(make_id("f", "api-break", name), "api-break", name, path, line, message, _REMEDY, digest(text))


def _is_inherited(subject: Any, new: Codebase, sites: Sequence[str]) -> bool:
    """griffe follows only the bases that the package itself has."""
    home, owner = (new.define(subject.parent.path) if subject.parent.is_class else None) or (None, None)
    return home is not None and isinstance(owner, ast.ClassDef) and inherits(new, home, owner, subject.name, sites)


def _is_incidental(subject: Any) -> bool:
    """A module's logger or type variable is public by its spelling alone."""
    value = "" if subject.is_alias else str(getattr(subject, "value", ""))
    return "getLogger(" in value or "TypeVar(" in value
