"""What an edit in a language that tree-sitter reads is held to account for, and what it is not."""

import pytest
from parsed import changed, mutants

from verifygate.languages.syntax import mutator
from verifygate.languages.syntax.outline import Outline
from verifygate.model.ids import IdMaker

AROUND = {
    "a.js": "function f(a, b) {{\n  {}\n}}\n",
    "a.go": "package p\n\nfunc f(a, b int) (bool, error) {{\n\t{}\n}}\n",
    "a.rs": "fn f(a: u8, b: u8) -> Result<u8, String> {{\n    {}\n}}\n",
}


def edit(path, old, new):
    return path, AROUND[path].format(old), AROUND[path].format(new)


@pytest.mark.parametrize(
    ("path", "old", "new", "is_judged"),
    [
        ("a.js", "a++, b--;", "(a++, b--);", False),
        ("a.js", "return a + b * 2;", "return (a + b) * 2;", True),
        ("a.js", "return a - b - 2;", "return a - (b - 2);", True),
        ("a.js", "throw new Error(`Too far: ${a}`);", "throw new Error(`${a} is too far`);", False),
        ("a.js", "throw new Error(`Too far: ${a}`);", "throw new Error(`Too far: ${b}`);", True),
        ("a.js", 'throw new Error("too far");', 'throw new TypeError("too far");', True),
        ("a.js", 'throw new Error("E_FAR");', 'throw new Error("E_NEAR");', True),
        ("a.js", 'throw new Error(a === "x y" ? b : a);', 'throw new Error(a === "x z" ? b : a);', True),
        ("a.js", 'return "too far";', 'return "so far";', True),
        ("a.go", 'return false, fmt.Errorf("Bad %s", a)', 'return false, fmt.Errorf("bad zone %q", a)', False),
        ("a.go", 'return false, fmt.Errorf("bad %s", a)', 'return false, fmt.Errorf("bad %w", a)', True),
        ("a.go", 'return false, fmt.Errorf("bad %s", a)', 'return false, fmt.Errorf("bad %s %s", a)', True),
        ("a.rs", 'Err(format!("Bad {a}"))', 'Err(format!("bad zone {a}"))', False),
        ("a.rs", 'Err(format!("bad {a}"))', 'Err(format!("bad {b}"))', True),
    ],
)
def test_should_ask_for_no_test_when_only_brackets_or_a_messages_words_change(path, old, new, is_judged):
    assert bool(Outline(changed(*edit(path, old, new))).needs) == is_judged


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.js", "return g(1, 2);", "return g(1, 3);", ["return g(1, 4);"]),
        ("a.js", "return g(1, 3);", "return g(3, 1);", ["return g(4, 1);", "return g(3, 2);"]),
        ("a.js", "return g(1);", "return h(1);", ["return h(2);"]),
        ("a.js", "return g(1, a);", "return g(1, b);", ["return undefined;"]),
        ("a.js", "return a > 1 && a;", "return a > 1 && b;", ["return a > 1 || b;"]),
        ("a.go", "return a > 1, g(2)", "return a > 1, g(3)", ["return a > 1, g(4)"]),
    ],
)
def test_should_mutate_only_the_edited_part_when_the_rest_stands_where_it_stood(path, old, new, expected):
    assert [one.mutated.strip() for one in mutants(*edit(path, old, new))] == expected


def test_should_mark_the_message_and_still_drop_the_error_when_a_new_line_returns_one():
    found = mutants(*edit("a.go", "return g()", 'return g(), errors.New("too far")'))
    assert {(one.operator, one.of_a_message) for one in found} == {("string", True), ("return-value", False)}


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("a.js", 'log.info("at", a + 1, describe(b));', []),
        ("a.js", 'log.info("at", a + 1, save(b, 2));', ["{}", 'log.info("at", a + 1, save(b, 3));']),
        ("a.js", 'log.info("at", a++);', ["{}", 'log.info("at", a--);']),
        ("a.go", 'log.Printf("at %v", queue.Pop())', [""]),
        ("a.rs", 'info!("at {:?}", queue.pop());', [""]),
        ("a.rs", 'info!("at {:?}", queue.len());', []),
    ],
)
def test_should_mutate_a_log_call_only_when_working_out_its_text_has_an_effect(path, line, expected):
    assert [one.mutated.strip() for one in mutants(*edit(path, "", line))] == expected


@pytest.mark.parametrize(
    ("gone", "count"),
    [
        ("const EMPTY = make();\n", 1),
        ("export const EMPTY = make();\n", 2),
        ("listen(EMPTY);\n", 2),
        ("const timer = start();\n", 2),
        ("const unused = () => start();\n", 1),
    ],
)
def test_should_not_undo_a_removal_by_itself_when_nothing_can_use_what_was_removed(gone, count):
    rest = "\nexport function f() {{\n  return {};\n}}\n"
    change = changed("a.js", gone + rest.format("EMPTY"), rest.format("{}"))
    assert len(list(mutator.undone_hunks(change, IdMaker("m")))) == count


@pytest.mark.parametrize(("old", "is_inside"), [("return a;", True), ("}\nfunction g() {", False)])
def test_should_narrow_an_undone_hunk_to_its_function_only_when_it_stays_inside(old, is_inside):
    change = changed(*edit("a.js", old, "return b;"))
    (undone,) = mutator.undone_hunks(change, IdMaker("m"))
    assert (Outline(change).function_around(undone.edit) is not None) == is_inside


@pytest.mark.parametrize(("also", "is_orphaned"), [("", True), ("sort.Ints(nil)", False), ("// sort.Ints(nil)", True)])
def test_should_know_that_go_will_refuse_a_mutant_when_it_takes_an_imports_last_use(also, is_orphaned):
    code = f'package p\n\nimport "sort"\n\nfunc f(a []int) {{\n\tsort.Ints(a)\n\t{also}\n}}\n'
    first = mutator.mutants_of(change := changed("a.go", None, code), IdMaker("m"))[0]
    assert change.new.grammar.orphans(change.new, first.edit) == is_orphaned


@pytest.mark.parametrize(("new", "is_judged"), [('write!(f, "{a} {b:?}")', False), ('write!(f, "{b} {a:?}")', True)])
def test_should_ask_for_no_test_when_a_formats_arguments_only_move_into_its_text(new, is_judged):
    assert bool(Outline(changed(*edit("a.rs", 'write!(f, "{} {:?}", a, b)', new))).needs) == is_judged


@pytest.mark.parametrize(
    ("value", "condition", "is_moved"),
    [
        ("a / b", "sum > 0.7", False),
        ("mean(a)", "sum > 0.7", False),
        ("0; sum += a", "sum > 0.7", False),
        ("a / b", "a > 0.7", True),
        ("a / b", "sum > 0.5", True),
        ("a", "sum > 0.7", True),
        ("a.share", "sum > 0.7", True),
    ],
)
def test_should_move_a_fractions_boundary_only_when_a_test_can_hit_it(value, condition, is_moved):
    found = mutants(*edit("a.js", "", f"let sum = {value};\n  return {condition};"))
    assert any(">=" in one.mutated for one in found) == is_moved


@pytest.mark.parametrize(
    ("before", "is_deleted"),
    [
        ("v := &V{x: 1}", False),
        ("v := &V{n: 1}", True),
        ("v := &V{}; v.n = a", True),
        ("v := &V{}; fill(v)", True),
        ("v := made()", True),
    ],
)
def test_should_not_delete_an_assignment_of_zero_when_the_field_is_zero_already(before, is_deleted):
    found = mutants(*edit("a.go", "", f"{before}\n\tif a > b {{\n\tv.n = b\n\t}} else {{\n\tv.n = 0\n\t}}"))
    assert any(one.original.strip() == "v.n = 0" and not one.mutated.strip() for one in found) == is_deleted


@pytest.mark.parametrize(("old", "new", "is_judged"), [("pub ", "", False), ("", "pub ", True)])
def test_should_ask_for_a_test_only_when_a_function_becomes_more_visible(old, new, is_judged):
    code = "{}fn f() -> u8 {{\n    1\n}}\n"
    assert bool(Outline(changed("a.rs", code.format(old), code.format(new))).needs) == is_judged
