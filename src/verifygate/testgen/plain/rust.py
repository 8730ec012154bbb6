"""Calls and tests in Rust: under `tests/` for what the library exports, and at the end of its file for the rest."""

import posixpath
import re
import shutil
import textwrap
import tomllib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tree_sitter import Node

from verifygate.languages.rust.targets import crate_of, module_of
from verifygate.languages.syntax.grammar import ancestors, child, parts, text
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

_BASIC = {"bool": values.BOOLEAN, "char": values.CHARACTER, "f32": values.FRACTION, "f64": values.FRACTION}
_BASIC["String"] = values.TEXT.within("String::from(", ")")
_SCALAR = r"[iu](?:\d+|size)|f32|f64|bool|char"
# The types whose debug text is also a literal that they can be compared with.
_COMPARABLE = re.compile(rf"{_SCALAR}|String|&(?:'\w+ )?str|Option<(?:{_SCALAR})>|\((?:(?:{_SCALAR}),? ?)+\)")
_COMPARABLE_ITEMS = re.compile(rf"Vec<(?:{_SCALAR}|String|&(?:'\w+ )?str)>")


def _kind(node: Node | None) -> Kind:
    code, inner = text(node), child(node, "type")
    if whole := re.fullmatch(r"([iu])(\d+|size)", code):
        return values.integer(64 if whole[2] == "size" else int(whole[2]), whole[1] == "i")
    if code in _BASIC:
        return _BASIC[code]
    match node and node.type, text(inner), parts(child(node, "type_arguments")):
        case "reference_type", referred, _ if not re.match(r"&(?:'\w+)?\s*mut\b", code):
            return values.TEXT if referred == "str" else _kind(inner).within("&")
        case "array_type", _, _ if not child(node, "length"):
            return Kind(Sort.LIST, (_kind(child(node, "element")),), "[", "]")
        case "generic_type", "Vec", [item]:
            return Kind(Sort.LIST, (_kind(item),), "vec![", "]")
        case "generic_type", "Option", [item]:
            return values.choice(values.fixed("None"), *[_kind(item).within("Some(", ")")] * 2)
        case "tuple_type", _, _ if len(parts(node)) > 1:
            return Kind(Sort.ROW, tuple(map(_kind, parts(node))), "(", ")")
    raise NotPlain(f"it takes a `{' '.join(code.split())[:60]}`, which is no plain value")


class RustDialect(Dialect):
    stack = "rust"

    @cached_property
    def _crate(self) -> str:
        return crate_of(self.source.path, self.layout.paths)

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.layout.read(posixpath.join(self._crate, "Cargo.toml")))
        except ValueError:
            return {}

    @cached_property
    def _library(self) -> str:
        named = self._manifest.get("lib", {}).get("name") or self._manifest.get("package", {}).get("name", "")
        return str(named).replace("-", "_")

    def _exported_from(self, function: Node, first: str) -> str | None:
        """The module from which another crate can take the name `first`."""
        holders = (function, *(above for above in ancestors(function) if above.type == "mod_item"))
        if (
            not all(text(one).startswith("pub ") for one in holders)
            or self._manifest.get("package", {}).get("autotests") is False
        ):
            return None
        names, stem = module_of(self.source.path, self.layout.paths), posixpath.join(self._crate, "src")
        code, path = self.layout.read(f"{stem}/lib.rs"), [self._library]
        if not code or self.source.path.startswith((f"{stem}/main.rs", f"{stem}/bin/")):
            return None
        for name in names:
            if not re.search(rf"\bpub mod {re.escape(name)}\s*;", code):
                passed_on = rf"\bpub use [\w:]*\b{re.escape(name)}::[^;]*(?:\*|\b{re.escape(first)}\b(?! as))"
                return "::".join(path) if name == names[-1] and re.search(passed_on, code) else None
            path.append(name)
            code = self.layout.read(f"{(stem := f'{stem}/{name}')}.rs") or self.layout.read(f"{stem}/mod.rs")
        return "::".join(path)

    def callee(self, function: Node) -> Callee:
        generics = [one for one in parts(child(function, "type_parameters")) if "lifetime" not in one.type]
        owner = next((above for above in ancestors(function) if above.type in ("impl_item", "trait_item")), None)
        if generics or child(owner, "type_parameters") or child(owner, "trait") or child(owner, "name"):
            raise NotPlain("it is generic, or belongs to a trait")
        if any(one.type == "function_modifiers" and re.search("async|unsafe", text(one)) for one in function.children):
            raise NotPlain("it is async or unsafe")
        result = " ".join(text(child(function, "return_type")).split())
        if not result or re.search(r"Hash(?:Map|Set)|\b(?:impl|dyn)\b", result):
            raise NotPlain(
                f"it returns `{result[:60]}`, which has no steady text" if result else "it returns nothing to check"
            )
        parameters = [one for one in parts(child(function, "parameters")) if one.type != "attribute_item"]
        if any(one.type == "self_parameter" for one in parameters):
            raise NotPlain("it needs a receiver")
        inputs = Kind(Sort.ROW, tuple(_kind(child(one, "type")) for one in parameters))
        name, home = self.source.unit_of(function), self.source.path
        if self._exported_from(function, name.partition(".")[0]):
            stem = "_".join(module_of(home, self.layout.paths)) or self._library
            home = self.unused_path(posixpath.join(self._crate, "tests", f"{self.purpose}_{stem}"), ".rs")
        return Callee(name, function, inputs, home, name.replace(".", "::"), results=(result,))

    def early_returns(self, callee: Callee) -> Mapping[str, str]:
        """One whose type does not fit is dropped by the compiler."""
        names = (text(child(one, "pattern")) for one in parts(child(callee.node, "parameters")))
        values = {"": "Default::default()"} | {name: f"{name}.into()" for name in names if name.isidentifier()}
        form = "Ok({})" if re.match(r"[\w:]*Result\b", callee.results[0]) else "{}"
        return {name: f"if true {{ return {form.format(value)}; }}" for name, value in values.items()}

    def _uses(self, calls: Sequence[Call]) -> list[str]:
        if calls[0].callee.home == self.source.path:
            return ["use super::*;"]
        firsts = {call.callee.name.partition(".")[0]: call.callee.node for call in calls}
        return [f"use {self._exported_from(node, first)}::{first};" for first, node in sorted(firsts.items())]

    def _head(self, home: str) -> str:
        is_of_2015 = self._manifest.get("package", {}).get("edition", "2015") == "2015"
        return f"extern crate {self._library};\n\n" * (is_of_2015 and home != self.source.path)

    def _chosen(self, home: str, names: Sequence[str]) -> Chosen:
        aliases = ("::".join((*module_of(home, self.layout.paths), *name.split(" > "))) for name in names)
        return Chosen(cases=tuple(ToolCase(home, (), evidence.Outcome.PASSED, unit=home, alias=one) for one in aliases))

    def harness(self, calls: Sequence[Call], folder: Path) -> tuple[str, Chosen]:
        filling = {"USES": " ".join(self._uses(calls)), "FOLDER": self.quote(str(folder))}
        filling["CALLS"] = lines_of(calls, "            {0} => show(&{1}),")
        code = re.sub("|".join(filling), lambda found: filling[found[0]], (INSIDE / "calls.rs.txt").read_text())
        home = calls[0].callee.home
        return self._head(home) + code, self._chosen(home, ["verifygate > calls"])

    def outcome(self, call: Call, answer: Answer) -> Outcome | None:
        return None if answer == ("?",) else Outcome("returns", answer[0], not answer[0].startswith(("Err(", "None")))

    @cached_property
    def _module(self) -> str:
        return numbered([f"{self.purpose}_tests"], self.source.vocabulary, "_")[0]

    def named(self, cases: Sequence[Case]) -> dict[str, Case]:
        inside = f"{self._module} > " * (cases[0].call.callee.home == self.source.path)
        return dict(
            zip(
                numbered((inside + "_".join(name_in_words(case)) for case in cases), (), "_variant_"),
                cases,
                strict=True,
            )
        )

    def test(self, name: str, case: Case, wrong: bool = False) -> str:
        (result,), (said,), actual = case.call.callee.results, case.answer, case.call.code
        is_literal = _COMPARABLE.fullmatch(result) or (_COMPARABLE_ITEMS.fullmatch(result) and said != "[]")
        if result == "bool":
            check = f"assert!({'!' * ((said == 'true') == wrong)}{actual});"
        elif is_literal and not (re.search("f32|f64", result) and re.search("NaN|inf", said)):
            check = f"assert_{'ne' if wrong else 'eq'}!({actual}, {said});"
        else:
            check = f'assert_{"ne" if wrong else "eq"}!(format!("{{:?}}", {actual}), {self.quote(said)});'
        return f"#[test]\nfn {name.rpartition(' > ')[2]}() {{\n    {check}\n}}\n"

    def file(self, tests: dict[str, Case], header: str, wrong: bool = False) -> tuple[str, Chosen]:
        calls = [case.call for case in tests.values()]
        uses, home = "".join(f"{line}\n" for line in self._uses(calls)), calls[0].callee.home
        code = "\n".join([uses, *(self.test(name, case, wrong) for name, case in tests.items())])
        if home == self.source.path:
            code = f"// {header}\n#[cfg(test)]\nmod {self._module} {{\n{textwrap.indent(code, '    ')}}}\n"
        else:
            code = f"//! {header}\n\n{self._head(home)}{code}"
        return code, self._chosen(home, list(tests))

    def formatter(self, tool: Tool) -> list[str]:
        return [found] if (found := shutil.which("rustfmt")) else []
