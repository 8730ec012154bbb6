"""The examples in a module's docstrings, as cases."""

from __future__ import annotations

import ast
import doctest
from collections.abc import Iterator
from types import ModuleType

from .carve import free_names, one_name_imports, sliced
from .cases import Scenario, bound_name, is_expression, needed
from .literals import public_home, reference


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return False
    return True


def _import_for(name: str, module: ModuleType) -> str | None:
    if name == module.__name__.split(".")[0]:
        return f"import {name}"
    if name not in vars(module):
        return None
    value = vars(module)[name]
    if isinstance(value, ModuleType):
        return f"import {value.__name__}" + f" as {name}" * (name != value.__name__)
    home = public_home(value) if reference(value, set()) else None
    return f"from {home[0] if home and home[1] == name and home[0][0] != '_' else module.__name__} import {name}"


def _case(steps: list[ast.stmt], imports: list[str], module: ModuleType, documented: str) -> Scenario:
    texts = tuple(map(ast.unparse, steps))
    unbound = sorted(free_names(steps) - {bound_name(line) for line in imports})
    found = [*imports, *filter(None, (_import_for(name, module) for name in unbound))]
    return Scenario(needed(found, "\n".join(texts)), texts, documented=documented)


def documented_cases(module: ModuleType, tree: ast.Module) -> Iterator[Scenario]:
    for node in ast.walk(tree):
        if not isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
            continue
        try:
            examples = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
            parsed = [(example, statement) for example in examples for statement in ast.parse(example.source).body]
        except (ValueError, SyntaxError):
            continue
        imports: list[str] = []
        earlier: list[ast.stmt] = []
        for example, statement in parsed:
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                imports += one_name_imports(statement)
                continue
            act, want = ast.unparse(statement), example.want.strip()
            yield _case(sliced(earlier, statement), imports, module, "")
            # Only with all that came before it can an example be held to the result that it shows.
            if is_expression(act) and not act.startswith("print(") and not example.options and _is_literal(want):
                yield _case([*earlier, statement], imports, module, want)
            earlier += [] if example.exc_msg else [statement]
