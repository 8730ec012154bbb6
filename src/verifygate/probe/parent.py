"""Runs today's tests on the parent's code, and tells a name that the change adds from the bug reproducing."""

from __future__ import annotations

import ast
import builtins
import contextlib
import copy
import re
import sys
import traceback
from types import CodeType
from typing import Any

from . import loading
from .messages import Added, Lost

_LOST = "__verifygate_lost__"
_NO_NAME = re.compile(
    r"cannot import name '(\w+)'|No module named '(?:[\w.]*\.)?(\w+)'|name '(\w+)' is not defined"
    r"|(?:has no|does not have the) attribute '(\w+)'"
)
_NO_IMPORT = re.compile(
    r"(?:ImportError: cannot import name '|ModuleNotFoundError: No module named '(?:[\w.]*\.)?)(\w+)'"
)
_NO_KEYWORD = re.compile(r"unexpected keyword argument '(\w+)'")
_WRONG_COUNT = re.compile(r"(\w+)\(\) (?:takes .*(?:given|arguments)|missing \d+ required|got multiple values)")
_BUILT_IN_VALUE = re.compile(r"'(?:NoneType|str|bytes|int|float|bool|list|tuple|dict|set)' object has no")
_LOOKUPS = ("__getattr__", "__getattribute__", "__setattr__")


class OnTheParent:
    def __init__(self, places: loading.Layout, added: Added) -> None:
        self._places = places
        self._names, self._parameters = set(added.names), set(added.parameters)
        self._signatures, self._imports = set(added.signatures), added.imports
        self._test_files = {places.absolute(path) for path in added.test_files}
        self.lost: list[Lost] = []
        setattr(builtins, _LOST, self._lose)
        loading.transforms.update(dict.fromkeys(self._test_files, _compile_tolerantly))

    def _lose(self, path: str, names: list[str]) -> None:
        """A statement of a test file failed. The rest of the file still runs."""
        error: Any = sys.exc_info()[1]
        missing = self.is_missing_symbol(error)
        if missing:
            self._names.update(names)
        output = "".join(traceback.format_exception_only(type(error), error))
        self.lost.append(Lost(self._places.relative(path), tuple(names), missing, output))

    def read(self, error: BaseException) -> tuple[bool, str]:
        """Whether it comes from a name that the change adds, and why the code cannot be loaded here, if it cannot."""
        return self.is_missing_symbol(error), next(filter(None, map(self._cannot_load, _chain(error))), "")

    def outcome_of(self, errors: list[tuple[bool, str]], outcome: str, output: str) -> tuple[str, str]:
        """Neither kind of failure is a red."""
        in_a_subprocess = not self._names.isdisjoint(_NO_IMPORT.findall(output))
        if errors and (in_a_subprocess or all(missing for missing, _ in errors)):
            return "missing-symbol", output
        reason = next((reason for _, reason in errors if reason), "")
        return ("error", f"{output}\n{reason}") if reason else (outcome, output)

    def is_missing_symbol(self, error: BaseException | None) -> bool:
        return any(map(self._lacks_a_symbol, _chain(error)))

    def _cannot_load(self, error: BaseException) -> str:
        """Why the parent cannot run this test: today's environment lacks a library, or its file lost a name."""
        if isinstance(error, ModuleNotFoundError) and not self._is_a_wrong_import(error.name or ""):
            return f"The parent needs {error.name}, which is not installed."
        named = {name for groups in _NO_NAME.findall(str(error.args[:1])) for name in groups}
        lost = (entry for entry in self.lost if isinstance(error, NameError) and not named.isdisjoint(entry.names))
        return next((f"The test's file does not load on the parent: {entry.output.strip()}" for entry in lost), "")

    def _is_a_wrong_import(self, module: str) -> bool:
        """The bug itself, if it looks inside the project or the change only mends its spelling."""
        import difflib

        package = getattr(sys.modules.get(module.partition(".")[0]), "__file__", None) or ""
        respelled = difflib.get_close_matches(module.rpartition(".")[2], self._imports, cutoff=0.8)
        return self._places.holds(package) or bool(respelled)

    def _lacks_a_symbol(self, error: BaseException) -> bool:
        message = " ".join(part for part in error.args if isinstance(part, str))
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if self._places.holds(frame.filename) and frame.name not in _LOOKUPS
        ]
        in_a_test = not frames or frames[-1].filename in self._test_files
        if isinstance(error, TypeError):
            keyword, count = _NO_KEYWORD.search(message), _WRONG_COUNT.search(message)
            if keyword and keyword[1] in self._parameters:
                # Through `**kwargs` it is refused deeper down, and is still the test's own word.
                return in_a_test or any(keyword[1].encode() in loading.read(f.filename) for f in frames[:1])
            return in_a_test and bool(count and count[1] in self._signatures)
        if not in_a_test:
            return False
        if isinstance(error, (ImportError, NameError, AttributeError)):
            named = {name for groups in _NO_NAME.findall(message) for name in groups} or {message}
            return not _BUILT_IN_VALUE.search(message) and not named.isdisjoint(self._names)
        if type(error).__name__ == "FixtureLookupError":
            return getattr(error, "argname", "") in self._names
        asked = re.findall(r"hasattr\([^,]+,\s*['\"](\w+)", (frames[-1].line or "") if frames else "")
        return isinstance(error, AssertionError) and not self._names.isdisjoint(asked)

    def run_doctest(self, name: str, docstring: str) -> tuple[str, str]:
        """The parent's file has the parent's docstring, so today's examples are run by hand."""
        import doctest
        import importlib

        module, parts = None, name.split(".")
        while parts and module is None:
            with contextlib.suppress(ImportError):
                module = importlib.import_module(".".join(parts))
            parts.pop()
        if module is None or name.rpartition(".")[2] in self._names:
            return "missing-symbol", f"The parent has no {name}."
        test = doctest.DocTestParser().get_doctest(docstring, dict(vars(module)), name, None, None)
        try:
            doctest.DebugRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(test)
        except doctest.DocTestFailure as failure:
            return "failed", f"{failure.example.source}Expected:\n{failure.example.want}Got:\n{failure.got}"
        except doctest.UnexpectedException as failure:
            error = failure.exc_info[1]
            output = "".join(traceback.format_exception_only(type(error), error))
            return self.outcome_of([self.read(error)], "error" if isinstance(error, NameError) else "failed", output)
        return "passed", ""


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _compile_tolerantly(source: bytes, path: str) -> CodeType:
    tree = ast.parse(source, path)
    with contextlib.suppress(ImportError, TypeError):  # not public: without it, failures only read less well
        from _pytest.assertion.rewrite import rewrite_asserts

        rewrite_asserts(tree, source, path)
    tree.body = _tolerant(tree.body, path)
    return compile(tree, path, "exec", dont_inherit=True)


def _tolerant(body: list[ast.stmt], path: str) -> list[ast.stmt]:
    guarded: list[ast.stmt] = []
    for statement in body:
        is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if is_text or getattr(statement, "module", None) == "__future__":
            guarded.append(statement)
            continue
        if isinstance(statement, ast.ClassDef):
            statement.body = _tolerant(statement.body, path)
        guarded += [_guarded(part, path) for part in _one_name_each(statement)]
    return guarded


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    if not isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [statement]
    parts: list[ast.stmt] = []
    for alias in statement.names:
        part = copy.copy(statement)
        part.names = [alias]
        parts.append(part)
    return parts


def _bound_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return [statement.name]
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    return [n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _guarded(statement: ast.stmt, path: str) -> ast.stmt:
    guard: Any = ast.parse(f"try: pass\nexcept Exception: {_LOST}({path!r}, {_bound_names(statement)!r})").body[0]
    for node in ast.walk(guard):
        if hasattr(node, "lineno"):
            ast.copy_location(node, statement)
    guard.body = [statement]
    result: ast.stmt = guard
    return result
