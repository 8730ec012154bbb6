"""The mutator, the rows and the rules, on text alone."""

import pytest
from parsed import changed, mutants

from verifygate.languages.node.script import Script, read_script
from verifygate.languages.syntax import mutator, rules
from verifygate.languages.syntax.edited_tests import edited_tests
from verifygate.languages.syntax.outline import Outline
from verifygate.model.ids import IdMaker


@pytest.mark.parametrize(
    ("path", "frame", "line", "expected"),
    [
        ("a.ts", "{}", "const a: 1 = b?.c ?? -d;", ["b.c ?? -d", "b?.c && -d", "b?.c ?? d"]),
        ("a.ts", "{}", "const a = require('b') as Thing<'c', 2>;", []),
        ("a.js", "function f() {{\n{}\n}}", "logger.debug('a', 1);", []),
        ("a.js", "function f() {{\n{}\n}}", "return g(a);", ["return undefined;"]),
        ("a.js", "function f() {{\n{}\n}}", "if (ready) return;", ["if (!(ready))"]),
        ("a.js", "{}", r"const a = /^\/{2,3}/u;", [r"/\/{2,3}/u", "{1,3}", "{2,4}"]),
        ("a.js", "{}", r"const a = /(?:[^$+]\d+?)\*/;", ["[$+]", r"\D+?", r"\d)"]),
        ("a.go", "package a\n{}", "var a = regexp.MustCompile(`[b]{2}`)", ["[^b]", "{3}", '"mutated"']),
        ("a.rs", "fn f() {{\n{}\n}}", 'let a = Regex::new(r"b$");', ['r"b"']),
        ("a.jsx", "{}", "const a = <b className='c' hidden={true} />;", ["hidden={false}"]),
        ("a.go", "package a\nfunc f() (n, m int) {{\n{}\n}}", "return g()", ["return *new(int), *new(int) }"]),
        ("a.go", "package a\nfunc f() {{\n{}\n}}", "b := make([]int, 0, 8)", ["make([]int, 1, 8)"]),
        ("a.go", "package a\nfunc f() {{\n{}\n}}", "a++", ["a--"]),
        ("a.rs", "fn f() {{\n{}\n}}", "for _ in a.0..=2u8 {}", ["a.0..2u8", "a.0..=3u8"]),
        ("a.rs", "fn f() {{\n{}\n}}", 'if let Some(a) = b.expect("c") {}', []),
        ("a.rs", "fn f() -> io::Result<u8> {{\n{}\n}}", "g(a)", ["Ok(Default::default())"]),
        ("a.zig", "fn f() void {{\n{}\n}}", "const a = b orelse c;", ["const a = (b).?;"]),
        ("a.zig", "fn f() void {{\n{}\n}}", "errdefer a.free(b);", ["{}"]),
        ("a.zig", "fn f() void {{\n{}\n}}", "const a = !b and c;", ["= b and c", "= !b or c"]),
        ("a.sh", "{}", '[ -f "$a" ] || exit 1', ["[ ! -f", "&& exit 1", "|| exit 0"]),
        ("a.sh", "{}", 'cd "$a"; b="c"; echo "$b" >&2', ['b="c"; :']),
    ],
)
def test_should_make_exactly_these_mutants_when_a_line_is_added(path, frame, line, expected):
    made = [mutant.mutated for mutant in mutants(path, frame.format("") + "\n", frame.format(line) + "\n")]
    assert len(made) == len(expected), made
    assert all(any(part in mutated for mutated in made) for part in expected), made


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.js", "function f(a) { return a > 'b' }\n", '// why\nfunction f(a) {\n  return a > "b";\n}\n'),
        ("a.ts", "export const f = (a) => a + 1;\n", "type N = 1;\nexport const f = (a: N): number => a + 1;\n"),
        ("a.go", "package a\nfunc f() {g(1)}\nfunc h() {g(2)}\n", "package a\nfunc h() {g(2)}\nfunc f() {g(1)}\n"),
        ("a.rs", "fn f() -> u8 { 1 }\n", "/// Why.\nfn f() -> u8 { 1 }\n#[test]\nfn t() { assert!(f() > 0); }\n"),
    ],
)
def test_should_ask_for_nothing_when_only_layout_types_order_or_tests_change(path, old, new):
    assert mutants(path, old, new) == []
    assert Outline(changed(path, old, new)).needs == []


def test_should_ask_for_a_test_when_a_function_only_loses_a_line():
    one = changed("a.js", "function f() {\n  guard();\n  go();\n}\n", "function f() {\n  go();\n}\n")
    assert [need.row.unit for need in Outline(one).needs] == ["f"]
    (undone,) = mutator.undone_hunks(one, IdMaker("m"))
    assert one.new.edited([undone.edit]) == one.file.old


def test_should_keep_ids_when_lines_move():
    code = "export function f(a) {\n  if (a > 1) throw a;\n}\n"
    here, there = changed("a.js", None, code), changed("a.js", None, f"// Why.\n\n{code}")
    assert [need.row.id for need in Outline(here).needs] == [need.row.id for need in Outline(there).needs] != []
    assert [m.id for m in mutants("a.js", None, code)] == [m.id for m in mutants("a.js", None, f"\n{code}")] != []


OLD = 'it("adds two prices", () => { expect(add(1, 2)).toBe(3); expect(add(0, 0)).toBe(0); });\n'


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (OLD.replace("it(", "it.skip("), ["test-weakened"]),
        (OLD.replace("it(", "it.only("), ["test-weakened"]),
        (f'describe.skip("till", () => {{ {OLD} }});', ["test-weakened"]),
        (OLD.replace("expect(add(0, 0)).toBe(0);", "/* expect(add(0, 0)).toBe(0); */"), ["test-weakened"]),
        (OLD.replace("toBe(3)", "toBeDefined()"), ["test-weakened"]),
        ("", ["test-weakened"]),
        (OLD.replace("adds two prices", "sums a pair"), []),
        (OLD.replace("adds two prices", "sums a pair").replace("1, 2", "2, 1"), []),
        ('it("adds two prices", () => { for (const [a, b] of pairs) expect(add(a, 0)).toBe(b); });', []),
        (f'{OLD}function same(a) {{ expect(a).toBe(1); }}\nit("adds zero", () => same(add(1, 0)));', []),
        (f'{OLD}it("should work", () => {{ add(1, 0); }});', ["vague-name", "no-assertion"]),
        (f'{OLD}it("计算总价", () => expect(add(1, 0)).toBe(1));', []),
    ],
)
def test_should_apply_the_rules_when_a_test_file_is_edited(new, expected):
    assert [found.rule for found in rules.check_tests([changed("a.test.js", OLD, new)])] == expected


def test_should_let_a_test_go_when_its_subject_goes_or_it_moves():
    assert not list(rules.check_tests([changed("a.test.js", OLD, None), changed("a.js", "function add() {}", "")]))
    assert not list(rules.check_tests([changed("a.test.js", OLD, None), changed("b.test.js", None, OLD)]))


def test_should_leave_a_test_alone_when_another_groups_table_has_the_same_name():
    group = 'describe("{}", () => {{\n  const rows = [{}];\n  rows.forEach((a) => it("takes", () => f(a)));\n}});\n'
    old, new = (group.format("fee", rows) + group.format("tax", "1") for rows in ("1", "1, 2"))
    assert [test.declared.name for test in edited_tests([changed("a.test.js", old, new)])] == ["fee > takes"]


def test_should_count_a_test_as_changed_when_its_table_is():
    code = 'const rows = [{}];\nfor (const a of rows) it(`takes ${{a}}`, () => f(a));\nit("stays put", () => g());\n'
    edited = edited_tests([changed("a.test.js", code.format("1"), code.format("1, 2"))])
    assert [test.declared.name for test in edited] == ["takes ${a}"]


@pytest.mark.parametrize(
    ("commands", "runner", "expected"),
    [
        (["eslint .", "TZ=UTC vitest run --coverage -c u.ts"], "vitest", Script({"TZ": "UTC"}, (), ("-c", "u.ts"))),
        (
            ["node --no-warnings node_modules/jest/bin/jest.js src"],
            "jest",
            Script({}, ("--no-warnings",), (), ("src",)),
        ),
        (
            ["jest --verbose unit --seed 1 --coverageDirectory reports"],
            "jest",
            Script({}, (), ("--verbose", "--seed", "1"), ("unit",)),
        ),
        (
            ["nyc _mocha -R dot -r test/env --exit ./test/"],
            "mocha",
            Script({}, (), ("-r", "test/env", "--exit"), ("./test/",)),
        ),
        (
            ["tsc", "c8 node --import tsx --test 'a/*'"],
            "node:test",
            Script({}, ("--import", "tsx"), (), ("a/*",), "tsc"),
        ),
    ],
)
def test_should_keep_the_runners_own_arguments_when_it_reads_the_test_script(commands, runner, expected):
    assert read_script(commands, runner, ["test/env.js", "test/unit/a1.js"]) == expected


@pytest.mark.parametrize(
    ("returned", "is_an_error"),
    [
        ("ErrEmpty", True),
        ("io.EOF", True),
        ("&Fault{1}", True),
        ('errors.Wrap(e, "a")', True),
        ("nil", False),
        ("g()", False),
    ],
)
def test_should_ask_for_an_error_row_when_go_is_sure_to_return_one(returned, is_an_error):
    code = f"package a\nfunc f() (int, error) {{\nreturn 0, {returned}\n}}\nfunc n() int {{\nreturn size\n}}\n"
    assert [need.row.kind for need in Outline(changed("a.go", None, code)).needs].count("error") == is_an_error


GO_TEST = 'package a\nfunc TestShouldRefuse(t *testing.T) {{\nif err := f(); {} {{ t.Fatal("a") }}\n}}\n'
JS_TEST, RUST_TEST = 'it("should refuse", () => {{ {}; }});\n', "#[test]\nfn should_refuse() {{ {}; }}\n"


@pytest.mark.parametrize(
    ("path", "frame", "vague", "exact"),
    [
        ("a_test.go", GO_TEST, "err == nil", "err == nil || !errors.Is(err, ErrEmpty)"),
        ("a.test.js", JS_TEST, "expect(f).toThrow()", "expect(f).toThrow(/empty/)"),
        ("a.test.js", JS_TEST, "assert.throws(() => f(1, 2))", "assert.throws(() => f(), TypeError)"),
        ("a.rs", RUST_TEST, "assert!(f().is_err())", "assert_eq!(f(), Err(Fault::Empty))"),
    ],
)
def test_should_name_a_new_test_only_when_any_error_would_satisfy_it(path, frame, vague, exact):
    found = [
        [one.rule for one in rules.check_tests([changed(path, None, frame.format(code))])] for code in (vague, exact)
    ]
    assert found == [["vague-error"], []]
