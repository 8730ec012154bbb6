"""Calls and tests in Go. They stand in the function's own package, and use `testing` alone."""

import json
import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from tree_sitter import Node

from verifygate.languages.syntax.grammar import child, parts, text
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import Chosen, ToolCase
from verifygate.model import evidence
from verifygate.testgen.plain import values
from verifygate.testgen.plain.dialect import (
    INSIDE,
    Answer,
    Call,
    Callee,
    Case,
    Dialect,
    NotPlain,
    Outcome,
    lines_of,
    numbered,
)
from verifygate.testgen.plain.names import name_in_words
from verifygate.testgen.plain.values import Kind, Sort

_BASIC = {"string": values.TEXT, "bool": values.BOOLEAN, "rune": values.CHARACTER, "byte": values.integer(8, False)}
_BASIC |= {"float64": values.FRACTION, "float32": values.FRACTION}
_BASIC["time.Duration"] = values.integer(64, True)
_PLATFORM = re.compile(r"(?:_(?:linux|darwin|windows|freebsd|netbsd|openbsd))?(?:_(?:amd64|arm64|arm|386|riscv64))?$")
_DEEPEST = 7


class GoDialect(Dialect):
    stack = "go"

    @property
    def _folder(self) -> str:
        return posixpath.dirname(self.source.path)

    @property
    def _package(self) -> str:
        return next(text(node).split()[-1] for node in self.source.root.children if node.type == "package_clause")

    def _neighbours(self, tests: bool) -> list[str]:
        own = (path for path in self.layout.paths if posixpath.dirname(path) == self._folder and path.endswith(".go"))
        return sorted(path for path in own if path.endswith("_test.go") == tests)

    @cached_property
    def _types(self) -> dict[str, Node]:
        files = (
            SyntaxFile(path, self.layout.read(path).encode(), self.source.grammar) for path in self._neighbours(False)
        )
        specs = (
            spec for file in files for top in parts(file.root) if top.type == "type_declaration" for spec in parts(top)
        )
        return {text(child(spec, "name")): meaning for spec in specs if (meaning := child(spec, "type"))}

    def _kind(self, node: Node | None, depth: int = 0, name: str = "") -> Kind:
        """`name` is that of a type which is defined as this one."""
        code = text(node)
        if node is None or depth > _DEEPEST:
            raise NotPlain(f"its type `{code}` is nested too deep")
        if whole := re.fullmatch(r"(u?)int(\d*)", code):
            return values.integer(int(whole[2] or 64), not whole[1])
        if code in _BASIC:
            return _BASIC[code]
        if code == "[]byte":
            return values.TEXT.within(f"{name or code}(", ")")
        if code in self._types:
            return self._kind(self._types[code], depth + 1, name or code)
        if node.type == "pointer_type" and (inner := self._kind(parts(node)[0], depth + 1)).sort is Sort.ROW:
            return inner.within("&")
        fields = {"slice_type": (Sort.LIST, ("element",)), "map_type": (Sort.MAP, ("key", "value"))}
        if node.type in fields:
            sort, names = fields[node.type]
            return Kind(sort, tuple(self._kind(child(node, one), depth + 1) for one in names), f"{name or code}{{", "}")
        if node.type == "struct_type" and name:
            return Kind(Sort.ROW, tuple(self._fields(node, depth)), f"{name}{{", "}")
        raise NotPlain(f"it takes a `{name or ' '.join(code.split())[:60]}`, which is no plain value")

    def _fields(self, struct: Node, depth: int) -> Iterator[Kind]:
        """Those that are not plain stay zero."""
        for field in parts(parts(struct)[0]):
            try:
                kind = self._kind(child(field, "type"), depth + 1)
            except NotPlain:
                continue
            for name in map(text, field.children_by_field_name("name")):
                yield values.choice(*[kind.within(f"{name}: ")] * 2, values.ABSENT)

    def callee(self, function: Node) -> Callee:
        if child(function, "type_parameters"):
            raise NotPlain("it is generic")
        result = child(function, "result")
        if not result:
            raise NotPlain("it returns nothing to check")
        results = (
            [text(child(one, "type")) for one in _each(result)] if result.type == "parameter_list" else [text(result)]
        )
        kinds = []
        for receiver in parts(child(function, "receiver")):
            kind, name = self._kind(child(receiver, "type")), text(child(receiver, "type"))
            kinds.append(kind.within("(" if kind.before.lstrip("&").startswith(name.lstrip("*")) else f"{name}(", ")"))
        for one in _each(child(function, "parameters")):
            kind = self._kind(child(one, "type"))
            kinds.append(Kind(Sort.LIST, (kind,)) if one.type.startswith("variadic") else kind)
        stem = _PLATFORM.sub("", self.stem)
        home = self.unused_path(
            posixpath.join(self._folder, f"{stem}_{self.purpose}"), f"{self.stem[len(stem) :]}_test.go"
        )
        inputs, is_method = Kind(Sort.ROW, tuple(kinds)), function.type == "method_declaration"
        return Callee(
            self.source.unit_of(function),
            function,
            inputs,
            home,
            text(child(function, "name")),
            is_method,
            tuple(results),
        )

    def early_returns(self, callee: Callee) -> Mapping[str, str]:
        first, *others = callee.results
        given = (one for one in parts(child(callee.node, "parameters")) if text(child(one, "type")) == first)
        values = {"": f"*new({first})"} | {
            text(n): text(n) for one in given for n in one.children_by_field_name("name")
        }
        rest = "".join(f", *new({one})" for one in others)
        return {name: f"if true {{ return {value}{rest} }};" for name, value in values.items()}

    def _chosen(self, home: str, names: Sequence[str]) -> Chosen:
        unit = self._folder or "."
        return Chosen(cases=tuple(ToolCase(home, (name,), evidence.Outcome.PASSED, unit=unit) for name in names))

    def harness(self, calls: Sequence[Call], folder: Path) -> tuple[str, Chosen]:
        filling = {"PACKAGE": self._package, "FOLDER": self.quote(str(folder))}
        filling["CALLS"] = lines_of(calls, "\tfunc() string {{ return verifygateAnswer({1}) }},")
        code = re.sub("|".join(filling), lambda found: filling[found[0]], (INSIDE / "calls.go.txt").read_text())
        return code, self._chosen(calls[0].callee.home, ["TestVerifygateCalls"])

    def outcome(self, call: Call, answer: Answer) -> Outcome | None:
        if "?" in answer or len(answer) != len(call.callee.results):
            return None
        error = next((part[1:] for part in answer if part.startswith("!")), None)
        return Outcome("returns", answer[0]) if error is None else Outcome("fails with", error, works=False)

    def named(self, cases: Sequence[Case]) -> dict[str, Case]:
        taken = (name for path in self._neighbours(True) for name in re.findall(r"func (\w+)", self.layout.read(path)))
        names = ("Test" + "".join(word.capitalize() for word in name_in_words(case)) for case in cases)
        return dict(zip(numbered(names, taken, "Variant"), cases, strict=True))

    def test(self, name: str, case: Case, wrong: bool = False) -> str:
        types = case.call.callee.results
        names = numbered(("err" if kind == "error" else "got" for kind in types), (), "")
        lines = [f"{', '.join(names)} := {case.call.code}"]
        for got, expected in sorted(zip(names, case.answer, strict=True), key=lambda pair: pair[0] != "err"):
            first, differs = _check(got, expected)
            message = json.dumps(f"{got} = %v, want {expected.lstrip('!').replace('%', '%%')}", ensure_ascii=False)
            report = f't.Errorf("{got} = %#v, want %#v", {got}, want)' if first else f"t.Errorf({message}, {got})"
            lines += [f"if {first}{f'!({differs})' if wrong else differs} {{", f"\t{report}", "}"]
        return "".join([f"func {name}(t *testing.T) {{\n", *(f"\t{line}\n" for line in lines), "}\n"])

    def file(self, tests: dict[str, Case], header: str, wrong: bool = False) -> tuple[str, Chosen]:
        code = "\n".join(self.test(name, case, wrong) for name, case in tests.items())
        imports = '(\n\t"reflect"\n\t"testing"\n)' if "reflect.DeepEqual(" in code else '"testing"'
        home = next(iter(tests.values())).call.callee.home
        constraint = "".join(f"{line}\n\n" for line in re.findall("(?m)^//go:build .*", text(self.source.root)))
        return f"{constraint}package {self._package}\n\nimport {imports}\n\n// {header}\n\n{code}", self._chosen(
            home, list(tests)
        )

    def formatter(self, tool: Tool) -> list[str]:
        return [found, "-s", "-w"] if (found := shutil.which("gofmt")) else []


def _each(declarations: Node | None) -> list[Node]:
    """A declaration of several names, once for each."""
    return [one for one in parts(declarations) for _ in one.children_by_field_name("name") or [one]]


def _check(got: str, expected: str) -> tuple[str, str]:
    """What comes before the condition, and the condition under which the test fails."""
    if expected.startswith("!"):
        return "", f"{got} == nil || {got}.Error() != {expected[1:]}"
    if expected.endswith("}"):
        return f"want := {expected if expected[0] in '[' else f'({expected})'}; ", f"!reflect.DeepEqual({got}, want)"
    return "", {"true": f"!{got}", "false": got}.get(expected, f"{got} != {expected}")
