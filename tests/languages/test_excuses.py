"""Pragmas, other platforms, readers of the source, rows of tables and idle hunks, on text alone."""

import pytest
from parsed import changed, mutants

from verifygate.languages.node.components import check_components
from verifygate.languages.syntax import exempting, mutator, table_rows
from verifygate.languages.syntax.edited_tests import edited_tests
from verifygate.languages.syntax.outline import Outline
from verifygate.languages.syntax.source_readers import readers_in
from verifygate.model.ids import IdMaker

JS = "function f(a) {{\n  g(1);\n  {}\n  g(3);\n}}\n"
RUST = "{}\nfn f() {{ g(2); }}\nfn h() {{ g(1); g(3); }}\n"
GO = "package a\nfunc f() {{\n g(1)\n if a {{ {}\n  g(2)\n }}\n g(3)\n}}\n"


def mutated_calls(path, code):
    numbered = (one for one in mutator.mutants_of(changed(path, None, code), IdMaker("m")))
    return sorted(int(one.edit.text) - 1 for one in numbered if one.mutant.operator == "number")


@pytest.mark.parametrize(
    ("path", "code", "left"),
    [
        ("a.js", JS.format("/* istanbul ignore next -- why */\n  g(\n2);"), [1, 3]),
        ("a.js", JS.format("/* c8 ignore next 2 */\n  g(2);"), [1]),
        ("a.js", JS.format("g(2); /* c8 ignore next */"), [1, 3]),
        ("a.js", JS.format("/* istanbul ignore if */\n  if (a) g(2); else g(4);"), [1, 3, 4]),
        ("a.js", JS.format("/* istanbul ignore else */\n  if (a) g(2); else g(4);"), [1, 2, 3]),
        ("a.ts", JS.format("/* v8 ignore start */\n  g(2);\n  /* v8 ignore stop */"), [1, 3]),
        ("a.js", JS.format("// Stryker disable all\n  g(2);"), [1]),
        ("a.js", JS.format("// Stryker disable next-line all: why\n  g(2);"), [1, 3]),
        ("a.js", JS.format("/* istanbul ignore file */"), []),
        ("a.js", JS.format("// we never say istanbul ignore next\n  g(2);"), [1, 2, 3]),
        ("a.js", JS.format("g(2, '/* c8 ignore start */');"), [1, 2, 3]),
        ("a.rs", RUST.format("#[cfg_attr(test, mutants::skip)]\n#[inline]"), [1, 3]),
        ("a.rs", RUST.format("#[cfg(windows)]"), [1, 3]),
        ("a.rs", RUST.format("#[cfg(not(windows))]"), [1, 2, 3]),
        ("a.go", GO.format("// coverage-ignore"), [1, 3]),
        ("a_windows.go", GO.format(""), []),
        ("windows.go", GO.format(""), [1, 2, 3]),
        ("a.go", "//go:build windows || plan9\n\n" + GO.format(""), []),
        ("a.go", "//go:build windows || unix\n\n" + GO.format(""), [1, 2, 3]),
        ("a.rs", "fn f() {\n g(1);\n g(2); // LCOV_EXCL_LINE\n}\n", [1]),
    ],
)
def test_should_mutate_only_the_rest_when_some_code_is_excused(path, code, left):
    assert mutated_calls(path, code) == left


@pytest.mark.parametrize(
    ("arm", "labels"), [("if", ["f", "if (a): false arm"]), ("else", ["f", "if (a): true arm", "throw a;"])]
)
def test_should_ask_for_no_row_of_an_arm_when_a_pragma_names_it(arm, labels):
    code = JS.format(f"/* istanbul ignore {arm} */\n  if (a) throw a;")
    assert [need.row.label for need in Outline(changed("a.js", None, code)).needs] == labels


def test_should_list_the_lines_with_the_pragma_when_it_keeps_mutants_off_them():
    old, new = (JS.format(f"/* c8 ignore next */\n  g({number});") for number in (2, 4))
    (left,) = mutator.unmutated(changed("a.js", old, new), mutants("a.js", old, new), [])
    assert (left.line, left.reason) == (4, "c8 ignore next")


MARKED = JS.format("/* c8 ignore next */\n  g(2);")


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        (JS.format("g(2);"), MARKED, 1),
        (MARKED, MARKED.replace("g(2)", "g(5)"), 0),
        (MARKED, MARKED.replace("function f", "function renamed"), 0),
        (MARKED, MARKED.replace("g(3)", "/* c8 ignore next */ g(3)"), 1),
        (MARKED, MARKED + MARKED.replace("function f", "function h"), 1),
    ],
)
def test_should_count_a_pragma_as_an_exemption_only_when_it_is_new(old, new, count):
    assert len(list(exempting.of_pragmas([changed("a.js", old, new)]))) == count


def test_should_name_the_function_when_code_for_another_platform_changes():
    old = RUST.format('#[cfg(target_os = "windows")]')
    found = [list(exempting.of_platforms(changed("a.rs", old, old.replace(f"({n})", "(9)")))) for n in (2, 3)]
    assert [["`f`" in one.message for one in own] for own in found] == [[True], []]


@pytest.mark.parametrize(
    ("path", "code", "reads"),
    [
        ("test/a.test.js", 'it("a", () => fs.readFileSync("src/fee.js", "utf8"));', True),
        ("test/a.test.js", 'it("a", () => readFileSync(path.join(__dirname, "..", "src", "fee.js")));', True),
        ("test/a.test.js", 'const s = readFile(new URL("../src/fee.js", import.meta.url));\nit("a", () => s);', True),
        ("test/a.test.js", 'const s = readFileSync("src/fee.js");\nit("a", () => fee(1));', False),
        ("test/a.test.js", 'it("a", () => readFileSync(join(output, "src/fee.js")));', False),
        ("test/a.test.js", 'it("a", () => eval(readFileSync("src/fee.js", "utf8")));', False),
        ("test/a.test.js", 'it("a", () => check(readFileSync("src/fee.js"), "eval")); // eval', True),
        ("test/a.test.js", 'it("a", () => check(readFileSync("src/fee.js"))); it("b", () => eval("1"));', True),
        ("src/fee_test.go", 'package a\nfunc TestA(t *testing.T) { os.ReadFile("fee.go") }', True),
        ("src/fee.rs", '#[test]\nfn a() { assert!(include_str!("fee.rs").contains(">=")); }', True),
        ("test/a.bats", '@test "a" {\n  grep -q -- "-ge" "$BATS_TEST_DIRNAME/../bin/fee"\n}\n', True),
        ("test/a.bats", '@test "a" {\n  cat input | "$BATS_TEST_DIRNAME/../bin/fee"\n}\n', False),
    ],
)
def test_should_take_a_test_for_a_reader_only_when_the_path_leads_to_changed_code(path, code, reads):
    found = readers_in(changed(path, None, code).new, "", {"src/fee.js", "src/fee.go", "src/fee.rs", "bin/fee"})
    assert bool(list(found)) == reads


@pytest.mark.parametrize(
    ("old", "new", "is_undone"),
    [
        ("const b = a;\n  g(b);", "const sum = a;\n  g(sum);", False),
        ("let b = a;", "const b = a;", False),
        ("", "logger.debug(a);", False),
        ("floor(a);", "round(a);", True),
        ("const b = a;\n  g(b);", "const sum = a;\n  g(a);", True),
        ("var b = a;", "let b = a;", True),
    ],
)
def test_should_undo_a_hunk_only_when_it_may_change_behaviour(old, new, is_undone):
    file = changed("a.js", JS.format(old), JS.format(new))
    assert bool(list(mutator.undone_hunks(file, IdMaker("m")))) == is_undone


TABLE = "const rows = [{}];\nfor (const a of rows) it(a.name, () => f(a{}));\n"


@pytest.mark.parametrize(
    ("rows", "more", "gained"),
    [('{name: "new"}, {name: "old"}', "", 1), ('{name: "new"}, {name: "old"}', ", 1", 0), ('{name: "new"}', "", 0)],
)
def test_should_find_gained_rows_only_when_nothing_else_of_the_test_changed(rows, more, gained):
    (test,) = edited_tests([changed("a.test.js", TABLE.format('{name: "old"}', ""), TABLE.format(rows, more))])
    found = table_rows.gained_rows([test]).get(test, [])

    assert len(found) == gained
    assert [table_rows.are_named_after(found, [name]) for name in ("a new one", "case 2")] == [bool(gained), False]


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("screen.getByRole('b')", "container.querySelector('b')", 1),
        ("screen.getByTestId('a')", "screen.getByTestId('b')", 0),
        ("screen.getByTestId('a')", "screen.getByLabelText('b')", 0),
    ],
)
def test_should_advise_only_when_a_components_test_newly_goes_by_its_markup(old, new, count):
    frame = 'import {{ screen }} from "@testing-library/react";\nit("shows the fee", () => {});\n'
    found = check_components([changed("a.test.jsx", frame.format(old), frame.format(new))])
    assert [one.advisory for one in found] == [True] * count
