"""The names and parameters that a change adds, which no test can use on the parent."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import FUNCTIONS, assigned_names
from verifygate.probe.messages import Added


def added_symbols(codes: Sequence[ChangedCode]) -> Added:
    names: set[str] = set()
    parameters: set[str] = set()
    signatures: set[str] = set()
    for code in codes:
        old = code.old and code.old.source if code.file.path == code.file.old_path else None
        fresh = set(_names(code.source)) - set(_names(old) if old else ())
        names.update(name for _, name in fresh)
        if old is None:
            names.update(PurePosixPath(code.file.path).with_suffix("").parts)
        for scope, name in fresh:
            if scope:  # a dataclass's field is a parameter too
                parameters.add(name)
                signatures.update((scope[-1], "__init__", "__new__"))
        for key, function in code.source.definitions.items() if old else ():
            former = old.definitions.get(key) if old else None
            now, then = _parameters(function.node), _parameters(former.node) if former else []
            if now != then:
                parameters.update({name.rstrip("=") for name in now} - {name.rstrip("=") for name in then})
                signatures.update((function.node.name, *function.classes[-1:]))
    imports = {word for code in codes for statement in code.statements for word in _imported(statement.node)}
    return Added(sorted(names), sorted(parameters), sorted(signatures), sorted(imports))


def _imported(node: ast.AST) -> list[str]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return []
    return ".".join([getattr(node, "module", None) or "", *(alias.name for alias in node.names)]).split(".")


def _parameters(function: ast.FunctionDef) -> list[str]:
    spec = function.args
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    required = len(positional) - len(spec.defaults)
    stars = [f"*{arg.arg}" for arg in (spec.vararg, spec.kwarg) if arg]
    optional = [f"{name}=" for name in positional[required:]]
    return [*positional[:required], *optional, *(arg.arg for arg in spec.kwonlyargs), *stars]


def _names(source: Source) -> Iterator[tuple[tuple[str, ...], str]]:
    for statement in source.outer:
        node, scope = statement.node, statement.classes
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            yield scope, node.name
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from ((scope, alias.asname or alias.name) for alias in node.names)
        yield from ((scope, name) for name in assigned_names(node))
        for inner in statement.walk() if statement.function and scope else ():
            targets = getattr(inner.node, "targets", None) or [getattr(inner.node, "target", None)]
            parts = (part for target in targets for part in getattr(target, "elts", [target]))
            yield from ((scope, part.attr) for part in parts if isinstance(part, ast.Attribute))
