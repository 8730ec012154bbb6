"""The table for Go."""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_go
from tree_sitter import Node

from verifygate.languages.syntax.grammar import (
    LOGGING,
    Arm,
    Declared,
    Grammar,
    Parsed,
    Splice,
    after,
    ancestors,
    brief,
    child,
    parts,
    text,
)

_TEST = re.compile(r"(?:Test|Fuzz|Example)(?![a-z])\w*")
_LOGGING = re.compile(r"(?:\w+\.)*(?:s?log|logger|klog)\.(?:Print|Debug|Info|Warn|Error)\w*\(")
_AN_ERROR = re.compile(r"(?!nil$)[\w.]+$|&?[\w.]+\{|\w*errors\.(?:Wrap|With|Join|Errorf)\w*\(")
_ZERO = re.compile(r'nil|false|0|""|[\w.\[\]]+\{\}')
# The test is the function that the testing package called. Past the first calls only a sample walks the stack.
_HELPER = """package %s

import (
	verifygateFmt "fmt"
	verifygateOs "os"
	verifygateRuntime "runtime"
	verifygateSync "sync"
)

var verifygateLock verifygateSync.Mutex
var verifygateFolder, _ = verifygateOs.Getwd()
var verifygateCalls = map[int]int{}
var verifygateSeen = map[string]bool{}

func verifygateReach(site int) {
	verifygateLock.Lock()
	defer verifygateLock.Unlock()
	verifygateCalls[site]++
	if calls := verifygateCalls[site]; calls > 20000 && calls%%1000 != 0 {
		return
	}
	stack := make([]uintptr, 256)
	frames := verifygateRuntime.CallersFrames(stack[:verifygateRuntime.Callers(2, stack)])
	test, last := "", ""
	for more := true; more; {
		var frame verifygateRuntime.Frame
		if frame, more = frames.Next(); frame.Function == "testing.tRunner" {
			test = last
		}
		last = frame.Function
	}
	line := verifygateFmt.Sprintf("%%d\\t%%s\\t%%s\\n", site, verifygateFolder, test)
	if !verifygateSeen[line] {
		verifygateSeen[line] = true
		flags := verifygateOs.O_APPEND | verifygateOs.O_CREATE | verifygateOs.O_WRONLY
		if log, err := verifygateOs.OpenFile(%s, flags, 0600); err == nil {
			log.WriteString(line)
			log.Close()
		}
	}
}
"""
_SWITCH = """package %s

import (
	verifygateOs "os"
	verifygateStrconv "strconv"
)

var verifygateOn = func() int {
	said, _ := verifygateOs.ReadFile(%s)
	number, err := verifygateStrconv.Atoi(string(said))
	if err != nil {
		panic(err)
	}
	return number
}()
"""


class GoGrammar(Grammar):
    functions = frozenset({"function_declaration", "method_declaration", "func_literal"})
    blocks = frozenset({"statement_list", "block"})
    inert = frozenset({"package_clause", "import_declaration", "type_declaration"})
    operations = frozenset({"binary_expression", "assignment_statement", "inc_statement", "dec_statement"})
    numbers = frozenset({"int_literal", "float_literal"})
    strings = frozenset({"interpreted_string_literal", "raw_string_literal"})
    conditionals = frozenset({"if_statement"})
    removable = frozenset({"source_file", "import_spec_list"})
    lists = frozenset({"literal_value"})
    declares = {"short_var_declaration": "left"}  # noqa: RUF012

    name = "Go"
    trap = 'func() { panic("reached") }()'
    makes_an_error = re.compile(r"(?:\w*errors\.(?:New|Errorf|Wrap\w*|WithMessage\w*)|fmt\.Errorf|panic)\(")
    # Handing `t` to a helper counts, since the helper may be in any package.
    assertion = re.compile(
        r"\.(?:Error|Fatal|Fail)(?:f|Now)?\((?!\))|\.(?:Fatal|Fail|FailNow)\(|\bpanic\(|\b(?:assert|require)\.|\bExpect\("
        r"|\((?:t|tb|f)[,)]|, t[,)]|\.Run\([^,]+, (?!func)"
    )
    weak_assertion = re.compile(r"\.(?:NotNil|NotEmpty|NotZero)\(")
    expects_error = re.compile(r"\berr == nil|errors\.(?:Is|As)\(|\.(?:Equal)?Error(?:Is|As|Contains)?\(t\b|recover\(")
    tells_errors_apart = re.compile(
        r"errors\.(?:Is|As|Unwrap)\(|\.(?:EqualError|Error(?:Is|As|Contains))\(|\w\.Error\(\)|\berr\.\(|recover\("
        r"|\berr [!=]= (?!nil\b)|(?<!nil) [!=]= err\b|(?:Equal|Diff)\([^\n]*\berr\b"
    )

    def language(self, path: str) -> object:
        return tree_sitter_go.language()

    def function_name(self, node: Node) -> str:
        receiver = re.search(r"(\w+)(?:\[.*\])?\)$", text(child(node, "receiver")))
        return f"{receiver[1]}.{text(child(node, 'name'))}" if receiver else text(child(node, "name"))

    def spared(self, node: Node) -> str | None:
        if node.type == "expression_statement" and _LOGGING.match(text(node)):
            return LOGGING
        call = node.parent.parent if node.parent and node.parent.type == "argument_list" else None
        if call and text(child(call, "function")) == "make":
            arguments = parts(node.parent)
            if node in arguments[1 if arguments[0].type == "map_type" else 2 :]:
                return "a capacity, which changes no result"
        return None

    def is_statement(self, node: Node) -> bool:
        return super().is_statement(node) and node.type != "statement_list"

    def arms(self, node: Node) -> Iterator[Arm]:
        if node.type == "if_statement":
            yield from self.if_arms(node, child(node, "consequence"), child(node, "alternative"))
        elif node.type in ("expression_case", "type_case", "communication_case", "default_case"):
            colon = next((inner for inner in node.children if inner.type == ":"), None)
            if colon:
                head = parts(node)[0] if node.type != "default_case" else colon
                body = next((inner for inner in parts(node) if inner.type == "statement_list"), None)
                label = "default" if head == colon else f"case {brief(head)}"
                yield Arm(label, head, body, after(colon, f" {self.statement}"))

    def is_error(self, node: Node) -> bool:
        if node.type == "return_statement":
            values = parts(parts(node)[0]) if parts(node) else []
            return bool(re.search(r"[ ,]err$", text(node)) or (values and self._is_an_error(values[-1])))
        makes = node.type == "call_expression" and text(child(node, "function")) in (
            "errors.New",
            "fmt.Errorf",
            "panic",
        )
        return makes and any(above.type in self.functions for above in ancestors(node))

    def _is_an_error(self, returned: Node) -> bool:
        """A sentinel, a wrapped error or one of the project's own type. Any other call may give nil."""
        result = child(next((above for above in ancestors(returned) if above.type in self.functions), None), "result")
        return bool(re.search(r"\berror\)?$", text(result)) and _AN_ERROR.match(text(returned)))

    def pattern(self, node: Node) -> Node | None:
        call = node.parent.parent if node.type == "raw_string_literal" and node.parent else None
        is_compiled = re.fullmatch(r"regexp\.(?:Must)?Compile\w*", text(child(call, "function")))
        return next(iter(parts(node)), None) if is_compiled else None

    def exports(self, node: Node) -> Iterator[tuple[str, Node]]:
        if node.type in ("const_spec", "var_spec") and not any(above.type == "block" for above in ancestors(node)):
            yield from ((text(name), node) for name in node.children_by_field_name("name") if text(name)[:1].isupper())

    def is_deletable(self, node: Node) -> bool:
        kinds = ("expression_statement", "assignment_statement", "defer_statement", "go_statement", "send_statement")
        deletable = node.type in (*kinds, "continue_statement") and self.is_statement(node)
        return deletable and not re.fullmatch(r"_ = \w+", text(node)) and not self._is_zero_already(node)

    def _is_zero_already(self, statement: Node) -> bool:
        """It gives a zero to a field of a value that its function has just made, and that only the other arm sets."""
        found, around = (
            re.fullmatch(r'((\w+)\.(\w+)) = (?:0|""|nil|false)', text(statement)),
            list(ancestors(statement)),
        )
        function = next((above for above in around if above.type in self.functions), None)
        if not (found and function) or any(above.type == "for_statement" for above in around):
            return False
        before = (function.text or b"")[: statement.start_byte - function.start_byte].decode(errors="replace")
        made = re.search(rf"\b{found[2]} := &?[\w.]+\{{([^{{}}]*)\}}", before)
        if not made or re.search(rf"\b{found[3]}\b", made[1]) or (made[1].strip() and ":" not in made[1]):
            return False
        fork = next((above for above in around if above.type == "if_statement"), None)
        other_arm = text(child(fork, "consequence")) if child(fork, "alternative") in around else "\0"
        uses = re.findall(rf"\b{found[2]}\b(?:\.\w+\(?)?", before[made.end() :].replace(other_arm, ""))
        return all("." in use and use != found[1] and not use.endswith("(") for use in uses)

    def last_resort(self, node: Node) -> Splice | None:
        if node.type != "return_statement" or not parts(node):
            return None
        if all(_ZERO.fullmatch(text(value)) for value in parts(parts(node)[0])):
            return None
        result = child(next((above for above in ancestors(node) if above.type in self.functions), None), "result")
        types = [text(result)]
        if result and result.type == "parameter_list":
            each = [(text(child(one, "type")), len(one.children_by_field_name("name"))) for one in parts(result)]
            types = [name for name, count in each for _ in range(count or 1)]
        # The old statement stays, or the names that it uses would be unused and the mutant would not compile.
        zeros = ", ".join(f"*new({name})" for name in types)
        return Splice(node.start_byte, node.end_byte, f"if true {{ return {zeros} }}; {text(node)}")

    def tests(self, source: Parsed) -> Iterator[Declared]:
        for node in source.root.children if source.path.endswith("_test.go") else ():
            name, body = text(child(node, "name")), child(node, "body")
            if node.type == "function_declaration" and body and _TEST.fullmatch(name) and name != "TestMain":
                skipped = bool(re.search(r"\.Skip(?:f|Now)?\(", text(body)))
                yield Declared((name,), node, body, node.start_byte, skipped=skipped, checks_itself=name[0] != "T")

    def is_import(self, node: Node) -> bool:
        return node.type == "import_declaration"

    def probe(self, source: Parsed, number: int, log: Path) -> str:
        return f"verifygateReach({number})"

    def with_probes(self, source: Parsed, content: bytes, log: Path) -> dict[str, bytes]:
        return {source.path: content, **_beside(source, "verifygate_reach.go", _HELPER, log)}

    def around_a_copy(self, function: Node, number: int) -> tuple[str, str] | None:
        """A literal of the same signature, in which `:=`, `defer`, labels and named results mean what they meant."""
        parameters, result = child(function, "parameters"), text(child(function, "result"))
        names = [[text(name) for name in one.children_by_field_name("name")] for one in parts(parameters)]
        if function.type == "func_literal" or not all(own and "_" not in own for own in names):
            return None
        spread = "..." * any(one.type.startswith("variadic") for one in parts(parameters))
        call = f"({', '.join(name for own in names for name in own)}{spread})"
        before = f"if verifygateOn == {number} {{ {'return ' * bool(result)}func{text(parameters)} {result} "
        return before, f"{call}{'' if result else '; return'} }}"

    def orphans(self, source: Parsed, edit: Splice) -> bool:
        before, after = source.content[: edit.start], source.content[edit.end :]
        rest = re.sub(rb"//.*", b"", b"".join((before, edit.text.encode(errors="replace"), after)))
        imports = b" ".join(node.text or b"" for node in source.root.children if self.is_import(node))
        lost = re.findall(rb"(\w+)\.", source.content[edit.start : edit.end])
        return any(re.search(rb"\b%s\b" % name, imports) and not re.search(rb"\b%s\." % name, rest) for name in lost)

    def with_switch(self, source: Parsed, content: bytes, file: Path) -> dict[str, bytes]:
        return {source.path: content, **_beside(source, "verifygate_switch.go", _SWITCH, file)}


def _beside(source: Parsed, name: str, template: str, path: Path) -> dict[str, bytes]:
    clause = next((node for node in source.root.children if node.type == "package_clause"), None)
    code = template % (text(clause).split()[-1] if clause else "main", json.dumps(str(path), ensure_ascii=False))
    return {posixpath.join(posixpath.dirname(source.path), name): code.encode()}


GRAMMAR = GoGrammar()
