"""Waivers hold ids that are made of these texts, so none may change."""

import ast

import pytest

from verifygate.languages.python.mutators.table import table_edits
from verifygate.languages.python.source.file import read_source


@pytest.mark.parametrize(
    ("code", "edits"),
    [
        ("0x10", ["number: 17"]),
        ("1.5", ["number: 2.5"]),
        ("2j", ["number: 3j"]),
        ("1e999", []),
        ("True", ["name: False"]),
        ("deepcopy", ["name: copy"]),
        ("None", []),
        ("rb'a\\'' b\"#\"", ["string.wrap: rb'XXa\\'XX' b\"#\"", "string.wrap: rb'a\\'' b\"XX#XX\""]),
        ("'''doc'''", []),
        ("a = b = (1, 2)", ["assignment: a = b = None"]),
        ("a: int = None", ['assignment: a: int = ""']),
        ("a: int", []),
        ("(a) **= (b)", ["assignment.augmented: (a) = (b)", "operator: (a) *= (b)"]),
        ("a @= b", ["assignment.augmented: a = b"]),
        ("not (a)", ["operator.unary: (a)"]),
        ("not (a and  # why\n b)", ["operator.unary: (a and b)"]),
        ("~a", ["operator.unary: a"]),
        ("-(a)", ["operator: +(a)"]),
        ("(a) // (  # a + b\n b)", ["operator: (a) / (  # a + b\n b)"]),
        ("a or b or (c)", ["operator: a or b and (c)", "operator: a and b or (c)"]),
        (
            "a < b is not c not in d",
            ["operator: a <= b is not c not in d", "keyword: a < b is c not in d", "keyword: a < b is not c in d"],
        ),
        ("break", ["keyword: return"]),
        ("continue", ["keyword: break"]),
        ("lambda a=(1): (a)", ["lambda: lambda a=(1): None"]),
        ("lambda: None", ["lambda: lambda: 0"]),
        (
            "f((a), None, *b, c=(d), **e)",
            [
                "argument.removal: f(None, None, *b, c=(d), **e)",
                "argument.removal: f((a), None, *b, c=None, **e)",
                "argument.removal: f(None, *b, c=(d), **e)",
                "argument.removal: f((a), *b, c=(d), **e)",
                "argument.removal: f((a), None, c=(d), **e)",
                "argument.removal: f((a), None, *b, **e)",
                "argument.removal: f((a), None, *b, c=(d), )",
            ],
        ),
        ("(f)(a,)", ["argument.removal: (f)(None,)"]),
        ("f(a for a in (b))", ["argument.removal: f(None)"]),
        ("f((a for a in b))", ["argument.removal: f(None)"]),
        (
            "dict(a=1, **b)",
            [
                "argument.keyword: dict(aXX=1, **b)",
                "argument.removal: dict(a=None, **b)",
                "argument.removal: dict(**b)",
                "argument.removal: dict(a=1, )",
            ],
        ),
        ("a.lower()", ["string.method.swap: a.upper()"]),
        ("a.rsplit(b)", ["argument.removal: a.rsplit(None)"]),
        (
            "a.split(maxsplit=1)",
            ["argument.removal: a.split(maxsplit=None)", "string.method.swap: a.rsplit(maxsplit=1)"],
        ),
    ],
)
def test_should_give_the_released_texts_when_an_operator_fits(code, edits):
    source = read_source("shop.py", code.encode())
    node = source.tree.body[0]

    made = table_edits(source, node.value if isinstance(node, ast.Expr) else node)

    assert [f"{edit.operator}: {edit.text}" for edit in made] == edits
