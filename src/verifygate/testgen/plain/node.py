"""Calls and tests in JavaScript and TypeScript, through what a module exports."""

import json
import posixpath
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tree_sitter import Node

from verifygate.languages.node.tool import NodeRunner
from verifygate.languages.syntax.grammar import ancestors, child, parts, text
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import Chosen
from verifygate.testgen.plain.dialect import Answer, Call, Callee, Case, Dialect, NotPlain, Outcome, lines_of, numbered
from verifygate.testgen.plain.node_kinds import Parameters
from verifygate.testgen.plain.node_style import Style, style_for
from verifygate.testgen.plain.values import Kind, Sort

# What the engine says of an input that makes no sense to the code.
_A_CRASH = re.compile(
    r"is not (?:a function|a constructor|iterable|defined)|Cannot (?:read|set|destructure|convert|use|create|mix)"
    r"|Maximum call stack|Invalid (?:array length|string length|count value)|verifygate: "
)
# For each way of checking: at once and for a promise, then for a primitive and for an object.
_FAILS = {
    "expect": ("expect(() => {}).toThrow({})", "await expect({}).rejects.toThrow({})"),
    "chai": ("expect(() => {}).to.throw({})", "expect(await {}.catch((error) => error.message)).to.equal({})"),
    "assert": ("assert.throws(() => {}, {{ message: {} }})", "await assert.rejects({}, {{ message: {} }})"),
}
_EQUALS = {
    "expect": ("expect({}).toBe({})", "expect({}).toStrictEqual({})"),
    "chai": ("expect({}).to.equal({})", "expect({}).to.deep.equal({})"),
    "assert": ("assert.equal({}, {})", "assert.deepEqual({}, {})"),
}
_RESERVED = """assert await break case catch class const continue debugger default delete describe do else enum expect
    export extends false finally for function if implements import in instanceof interface it let new null package
    private protected public return static super switch test this throw true try typeof var void while with yield"""
_TAKEN = frozenset(_RESERVED.split())
_WRONG = "something else"
_DEFAULT = "default"


class NodeDialect(Dialect):
    stack = "node"

    @cached_property
    def _style(self) -> Style:
        return style_for(self.source.path, self.layout, self.project)

    @cached_property
    def _parameters(self) -> Parameters:
        return Parameters(self.source, self.layout, self.project.folder, "ts" in self._style.ending.rpartition(".")[2])

    @cached_property
    def _home(self) -> str:
        """Sources that share a name, such as `index.js`, are told apart by their folders."""
        path, name = self.source.path, self.stem
        is_shared = sum(posixpath.basename(other) == posixpath.basename(path) for other in self.layout.paths) > 1
        if is_shared and posixpath.dirname(path) != self._style.folder:
            name = posixpath.splitext(posixpath.relpath(path, self.project.folder or "."))[0].replace("/", "-")
        return self.unused_path(posixpath.join(self._style.folder, f"{name}.{self.purpose}"), self._style.ending)

    def call(self, callee: Callee, values: Sequence[Any]) -> Call:
        call = super().call(callee, values)
        return replace(call, code=re.sub(r'(?<=new Date\()"[^"]*"', lambda found: self._requoted(found[0]), call.code))

    def quote(self, text: str) -> str:
        return self._requoted(json.dumps(text, ensure_ascii=False))

    def _requoted(self, code: str) -> str:
        return re.sub(r'"(?:\\.|[^"\\])*"', _single_quoted, code) if self._style.quote == "'" else code

    def _export_of(self, function: Node) -> tuple[str, str]:
        """The name under which the module exports it or its class, and the name for that in a test."""
        exported, local = self._names_of(function)
        return exported, f"the{local[0].upper()}{local[1:]}" if local in _TAKEN or local[0].isdigit() else local

    def _names_of(self, function: Node) -> tuple[str, str]:
        top = [function, *ancestors(function)][-2]
        first = self._name(function).partition(".")[0]
        local = re.sub(r"\W+(\w?)", lambda found: found[1].upper(), self.stem) if first == _DEFAULT else first
        name, code = re.escape(first), self.source.code_of(self.source.root)
        whole = r"(?:export default|module\.exports\s*=(?:\s*exports\s*=)?)\s*"
        if re.match(rf"{whole}(?![\s{{])", text(top)) or re.search(rf"(?m){whole}{name}\s*;?\s*$", code):
            return _DEFAULT, local
        if re.match(r"export (?!default)|(?:module\.)?exports\b", text(top)):
            return first, first
        listed = rf"(?:\bexport|\bexports\s*=)\s*\{{[^}}]*?(?:(\w+)\s*:\s*)?(?<![\w$]){name}(?: as (\w+))?\s*[,}}]"
        if found := re.search(listed, code) or re.search(rf"\bexports\.(\w+)\s*=\s*{name}()(?![\w$.(])", code):
            exported = found[1] or found[2] or first
            return exported, local if exported == _DEFAULT else exported
        raise NotPlain("it is not exported")

    def _name(self, function: Node) -> str:
        return re.sub(r"^(?:module\.)?exports\.?|prototype\.", "", self.source.unit_of(function)) or _DEFAULT

    def callee(self, function: Node) -> Callee:
        _, _, method = self._name(function).partition(".")
        marks = {text(part) for part in function.children if not part.is_named or "modifier" in part.type}
        marks |= {
            text(part)
            for part in (function.parent or function).children
            if "modifier" in part.type or part.type == "static"
        }
        if (
            "." in method
            or method == "constructor"
            or method.startswith("#")
            or marks & {"private", "protected", "set", "*"}
        ):
            raise NotPlain("only a function or a public method is called")
        local, kinds = self._export_of(function)[1], list(self._parameters.of(function))
        body = next((above for above in ancestors(function) if above.type == "class_body"), None)
        has_receiver = bool(body and "static" not in marks) or ".prototype." in self.source.unit_of(function)
        if has_receiver:
            makers = parts(body) or self.source.functions
            maker = next((one for one in makers if text(child(one, "name")) in ("constructor", local)), None)
            kinds.insert(0, Kind(Sort.ROW, tuple(self._parameters.of(maker, body)), f"new {local}(", ")"))
        target = method if has_receiver else ".".join(filter(None, (local, method)))
        name = ".".join(filter(None, (local, method)))
        return Callee(
            name, function, Kind(Sort.ROW, tuple(kinds)), self._home, target, has_receiver, read="get" in marks
        )

    def early_returns(self, callee: Callee) -> Mapping[str, str]:
        given = [*parts(child(callee.node, "parameters")), *filter(None, [child(callee.node, "parameter")])]
        names = (found[0] for one in given if (found := re.match(r"[\w$]+", text(one))))
        return {name: f"return {name or 'undefined'};" for name in ("", *names)}

    def _imports(self, calls: Sequence[Call], own: Sequence[str]) -> Iterator[str]:
        style = self._style
        if style.checks == "assert":
            yield self._import("assert", "node:assert/strict")
        if style.checks == "chai" and "expect" in own:
            yield self._import("{ expect }", "chai")
        if style.runner:
            names = (name for name in own if name != "expect" or style.checks == "expect")
            yield self._import(f"{{ {', '.join(names)} }}", style.runner)
        module = posixpath.relpath(posixpath.splitext(self.source.path)[0], style.folder or ".") + style.extension
        module = module if module.startswith("../") else f"./{module}"
        exports = dict(map(self._export_of, dict.fromkeys(call.callee.node for call in calls)))
        if local := exports.pop(_DEFAULT, None):
            is_translated = style.requires and "export default" in text(self.source.root)
            yield self._import(f"{{ default: {local} }}" if is_translated else local, module)
        if exports:
            joint = ": " if style.requires else " as "
            names = (joint.join(dict.fromkeys(pair)) for pair in sorted(exports.items()))
            yield self._import(f"{{ {', '.join(names)} }}", module)

    def _import(self, names: str, module: str) -> str:
        form = "const {} = require({})" if self._style.requires else "import {} from {}"
        return form.format(names, self.quote(module)) + self._style.end

    def harness(self, calls: Sequence[Call], folder: Path) -> tuple[str, Chosen]:
        word = self._style.word
        head = "\n".join(["// @ts-nocheck", *self._imports(calls, [word]), "const verifygate = ["])
        made, run = "globalThis.process.verifygateCalls(verifygate)", f'{word}("calls", '
        test = (
            f"{run}{{ timeout: 0 }}, () => {made});" if self.project.runner == "vitest" else f"{run}() => {made}, 9e5);"
        )
        test = {"mocha": f"{run}() => {made}).timeout(0);", "node:test": f"{run}() => {made});"}.get(
            self.project.runner, test
        )
        return f"{head}\n{lines_of(calls, '  () => {1},')}];\n{test}\n", Chosen((self._home,))

    def outcome(self, call: Call, answer: Answer) -> Outcome | None:
        when, how, what = (*answer, "", "")[:3]
        if how == "error":
            is_meant = what != '""' and not _A_CRASH.search(what)
            return (
                Outcome("throws" if when == "now" else "rejects with", self._requoted(what), False)
                if is_meant
                else None
            )
        if how == "?" or (how == "json" and what in ("{}", "null")) or re.search(r"\bNaN\b|\[object Object\]", what):
            return None
        return Outcome("returns" if when == "now" else "resolves to", self._requoted(what), what != "undefined")

    def named(self, cases: Sequence[Case]) -> dict[str, Case]:
        def short(code: str) -> str:
            code = " ".join(code.replace(" > ", " ").replace('"', "'").split())
            return code if len(code) <= 40 else f"{code[:39]}…"

        def title(case: Case) -> str:
            given = f" given {short(', '.join(case.call.given))}" * bool(case.call.given)
            return f"{case.call.callee.name} > {case.outcome.does} {short(case.outcome.what)}{given}"

        return dict(zip(numbered(map(title, cases), (), ", variant "), cases, strict=True))

    def _check(self, case: Case, wrong: bool) -> str:
        (when, how, _), call, checks = case.answer, case.call.code, self._style.checks
        expected = self.quote(_WRONG) if wrong else case.outcome.what
        if how == "error":
            return _FAILS[checks][when != "now"].format(call, expected)
        actual = call if when == "now" else f"await {call}"
        actual = f"JSON.parse(JSON.stringify({actual}))" if how == "json" else actual
        return _EQUALS[checks][expected.startswith(("[", "{", "/", "new "))].format(actual, expected)

    def test(self, name: str, case: Case, wrong: bool = False) -> str:
        style, title = self._style, self.quote(name.partition(" > ")[2])
        opening = f"{style.word}({title}, {'async ' * (case.answer[0] != 'now')}() => {{"
        return f"{opening}\n{style.indent}{self._check(case, wrong)}{style.end}\n}}){style.end}\n"

    def file(self, tests: dict[str, Case], header: str, wrong: bool = False) -> tuple[str, Chosen]:
        style, groups = self._style, defaultdict(list)
        for name, case in tests.items():
            groups[case.call.callee.name].append(textwrap.indent(self.test(name, case, wrong), style.indent))
        imports = self._imports([case.call for case in tests.values()], sorted(("describe", "expect", style.word)))
        blocks = (
            "describe({}, () => {{\n{}}}){}\n".format(self.quote(name), "\n".join(own), style.end)
            for name, own in groups.items()
        )
        return "\n".join([f"// {header}", *imports, "", *blocks]), Chosen((self._home,))

    def formatter(self, tool: Tool) -> list[str]:
        if isinstance(tool, NodeRunner) and tool.installed("prettier"):
            return [tool.node, tool.entry_of("prettier", "prettier")[0], "--write"]
        return []


def _single_quoted(found: re.Match[str]) -> str:
    inside = found[0][1:-1]
    return (
        found[0]
        if "'" in inside
        else "'{}'".format(re.sub(r"\\(.)", lambda one: '"' if one[1] == '"' else one[0], inside))
    )
