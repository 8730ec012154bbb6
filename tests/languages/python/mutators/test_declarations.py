"""In a framework's declarations, each rule is mutated alone and no description is."""

import pytest

from verifygate.languages.python.mutators.mutants import make_mutants
from verifygate.languages.python.source.changed_code import compare

WORK = "src/shop/work.py"
PYDANTIC = "from pydantic import BaseModel, Field\nclass Offer(BaseModel):\n    "
ALCHEMY = "from sqlalchemy import *\nfrom sqlalchemy import ForeignKey, Index, String, UniqueConstraint\n"
ALCHEMY += "from sqlalchemy.orm import DeclarativeBase, mapped_column\n"
ALCHEMY += "class Base(DeclarativeBase): ...\nclass Coupon(Base):\n    "
DJANGO = "from django.db import models\nclass Coupon(models.Model):\n    "
REST = "from rest_framework import serializers, views\nclass Coupons(views.APIView):\n    "
FASTAPI = "from fastapi import APIRouter, Depends, status\nrouter = APIRouter()\n"
FLASK = "import flask\nfrom flask_login import login_required\napp = flask.Flask(__name__)\n"
VIEW = "\ndef view():\n    ..."


@pytest.fixture
def mutants(sides):
    """Of the text that is added to a start."""

    def build(start, added, old=None):
        before, after, files = sides({WORK: start + (old or "pass\n" * start.endswith(" "))}, {WORK: start + added})
        (code,) = compare([(file, before.module(file.path), after.module(file.path)) for file in files])
        return sorted(" ".join(one.mutant.mutated.split()) for one in make_mutants(code).planned)

    return build


@pytest.mark.parametrize(
    ("start", "added"),
    [
        (ALCHEMY, '__tablename__ = "coupons"'),
        (ALCHEMY, 'code = mapped_column("code", String(32), index=True, comment="As printed")'),
        (ALCHEMY, '__table_args__ = (Index("by_code", "code"),)'),
        (DJANGO, 'code = models.TextField("Its code", db_index=True, help_text="As printed")'),
        (
            DJANGO,
            'class Meta:\n        verbose_name_plural = "coupons"\n        indexes = [models.Index(fields=["a"])]',
        ),
        (REST, 'code = serializers.CharField(label="Code", style={"rows": 2})'),
    ],
)
def test_should_make_no_mutant_when_a_declaration_only_describes(mutants, start, added):
    assert mutants(start, added) == []


@pytest.mark.parametrize(
    ("start", "added", "expected"),
    [
        (PYDANTIC, 'a: int = Field(le=5, title="A")', ['a: int = Field(le=6, title="A")', 'a: int = Field(title="A")']),
        (ALCHEMY, "a = mapped_column(String(3), unique=True)", ["String(3), )", "String(3), unique=False)"]),
        (
            ALCHEMY,
            '__table_args__ = (UniqueConstraint("a", name="one"), Index("b"))',
            ['(*(), Index("b"))', '("XXaXX", name=', "(None, name=", "(name="],
        ),
        (DJANGO, 'a = models.ForeignKey("A", on_delete=models.PROTECT)', ['("A", )', "models.CASCADE)"]),
        (DJANGO, 'KINDS = [("a", "Amber")]  # choices=KINDS', ["KINDS = None", '[("XXaXX", "Amber")]']),
        (DJANGO, 'MOVES = [("new", "paid")]', ["MOVES = None", "XXnewXX", "XXpaidXX"]),
        (DJANGO, "verbose_name = models.IntegerField(default=1)", ["default=2"]),
        (DJANGO, 'a = models.ForeignKey("A", models.CASCADE)', ['("A", )', "None)", "models.PROTECT)"]),
        (PYDANTIC, "title: str = Field(min_length=3)", ["min_length=4"]),
        (ALCHEMY, "name = mapped_column(unique=True)", ["unique=False"]),
        (REST, "permission_classes = [Staff, Owner]", ["[*(), Owner]", "[Staff, *()]"]),
    ],
)
def test_should_mutate_each_rule_alone_when_it_is_declared(mutants, start, added, expected):
    made = mutants(start, added)
    assert [part in one for one, part in zip(made, expected, strict=True)] == [True] * len(expected), made


@pytest.mark.parametrize(
    ("start", "added", "expected"),
    [
        (FASTAPI, '@router.get("/", dependencies=[Depends(a), Depends(b)])' + VIEW, "[*(), Depends(b)]"),
        (FASTAPI, '@router.get("/", status_code=status.HTTP_201_CREATED)' + VIEW, '@router.get("/", )'),
        (FASTAPI, '@router.get("/")\ndef view(_=Depends(admin)):\n    ...', "Depends(lambda: None)"),
        (FLASK, '@app.get("/")\n@login_required' + VIEW, "@(lambda defined: defined)"),
        ("from django.contrib.auth import decorators as d\n", '@d.permission_required("a")' + VIEW, "@(lambda defined"),
        ("from django.contrib.auth import mixins\n", "class A(mixins.LoginRequiredMixin, B): ...", "A(*(), B)"),
        ("", "def f(db):\n    return db.scalar(ask().with_for_update(nowait=True))", "db.scalar(ask())"),
        ("", "def f():\n    return Order.objects.select_for_update().get()", "Order.objects.all().get()"),
        ("", "def f(db):\n    db.execute('select 1 from a FOR UPDATE')", "'select 1 from a')"),
    ],
)
def test_should_have_a_mutant_without_it_when_a_guard_or_a_lock_is_added(mutants, start, added, expected):
    assert [one for one in mutants(start, added) if expected in one] != []


def test_should_leave_the_pages_words_and_a_default_alone_when_a_route_is_added(mutants):
    made = mutants(FASTAPI, '@router.get("/", tags=["a"], summary="A", status_code=status.HTTP_200_OK)' + VIEW)
    assert all(one.endswith('tags=["a"], summary="A", status_code=status.HTTP_200_OK)') for one in made) and made


def test_should_leave_an_old_guard_alone_when_only_the_signature_is_edited(mutants):
    old = "@login_required\ndef view(size=1):\n    ..."
    assert mutants(FLASK, old.replace("1", "2"), old) == ["def view(size=3):"]


def test_should_mutate_a_title_when_it_is_the_data_of_a_row(mutants):
    start = "from fastapi import HTTPException\n" + DJANGO + "pass\n"
    assert "return Coupon(title=None)" in mutants(start, "def make(text):\n    return Coupon(title=text)")
