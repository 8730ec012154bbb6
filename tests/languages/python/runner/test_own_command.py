from types import SimpleNamespace

import pytest
from layouts import member, repository_of

from verifygate.errors import VerifygateError
from verifygate.languages.python.runner.environments import environments, python_in
from verifygate.languages.python.runner.own_command import Ways
from verifygate.model.change import FileChange

CASE = "import unittest\nclass Tests(unittest.TestCase):\n    def test_it(self): ..."
FUNCTION = "def test_it(): ..."
PACKAGE = {"tests/__init__.py": "", "tests/test_a.py": CASE}
MANAGE = "import django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')"
SITE = {"manage.py": MANAGE, "orders/tests.py": f"from django.test import TestCase\n{CASE}"}
PYTEST_SITE = {"manage.py": MANAGE, "tests/test_a.py": "import pytest\n@pytest.mark.django_db\ndef test_it(): ..."}


@pytest.fixture(autouse=True)
def no_settings_module(monkeypatch):
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)


def typed(files, installed="", named="", args=(), folder=""):
    way = Ways(repository_of(files), folder, SimpleNamespace(has=installed.split().__contains__)).choose(named, args)
    words = way.command.words if way.command else ("pytest", *way.args)
    where = [f"in {way.command.folder}:"] if way.command and way.command.folder else []
    return " ".join([*where, *map("=".join, way.env), *words])


@pytest.mark.parametrize(
    ("files", "installed", "command"),
    [
        (PACKAGE, "", "-m unittest discover"),
        (PACKAGE, "pytest", "pytest"),
        ({"tests/test_a.py": CASE}, "", "-m unittest discover -s tests"),
        ({"tests/a_test.py": CASE}, "", "-m unittest discover -s tests -p *test*.py"),
        ({**PACKAGE, "tests/test_b.py": FUNCTION}, "", "pytest"),
        ({**PACKAGE, "tests/test_b.py": f"{CASE}\ndef load_tests(*_): ..."}, "pytest", "-m unittest discover"),
        ({**PACKAGE, "runtests.py": "import unittest"}, "", "runtests.py"),
        ({**PACKAGE, "runtests.py": "import pytest, unittest"}, "pytest", "pytest"),
        ({**PACKAGE, "Makefile": "test:\r\n\t$(PY) -m unittest -v tests.test_a && ls"}, "", "-m unittest tests.test_a"),
        ({**PACKAGE, "Makefile": "test:\n\tcd tests && python -m unittest"}, "", "in tests: -m unittest"),
        ({**PACKAGE, "Makefile": "test:\n\tpython -m unittest discover -s $(T)"}, "", "-m unittest discover"),
        (
            {**PACKAGE, "tests/test_b.py": "class TestMixin: ...\nclass B(TestMixin, Base): ..."},
            "",
            "-m unittest discover",
        ),
        (
            {"tests/a/test_a.py": CASE, "tests/b/test_b.py": CASE},
            "",
            "PYTHONPATH=tests/a:tests/b -m unittest tests/a/test_a.py tests/b/test_b.py",
        ),
        (
            {**PACKAGE, "Makefile": "test:\n\tcd tests; PYTHONPATH=../lib python -m unittest discover -p '*.py'"},
            "",
            "in tests: PYTHONPATH=lib -m unittest discover -p *.py",
        ),
        (SITE, "django", "manage.py test"),
        ({**SITE, "orders/test_mixins.py": "class TestMixin:\n def test_it(self): ..."}, "django", "manage.py test"),
        ({**SITE, ".github/workflows/ci.yml": "- name: Run manage.py test suite"}, "django", "manage.py test"),
        (
            {
                **SITE,
                ".gitlab-ci.yml": "a:\n variables: {DJANGO_SETTINGS_MODULE: ci}\n script: [python manage.py test]",
            },
            "django",
            "DJANGO_SETTINGS_MODULE=ci manage.py test",
        ),
        ({**PYTEST_SITE, "Makefile": "test:\n\tpytest --ds=ci"}, "pytest pytest_django", "pytest --ds ci"),
        (SITE, "django pytest pytest_django", "manage.py test"),
        ({f"src/{name}": text for name, text in SITE.items()} | {"setup.py": ""}, "", "in src: manage.py test"),
        ({**SITE, "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = a"}, "pytest pytest_django", "pytest"),
        (PYTEST_SITE, "pytest pytest_django", "DJANGO_SETTINGS_MODULE=shop.settings pytest"),
        (
            {**SITE, ".github/workflows/ci.yml": "- run: ./manage.py test --parallel 4 --keepdb --settings=ci -v 2"},
            "django",
            "manage.py test --settings ci",
        ),
        (
            {
                **PACKAGE,
                "tox.ini": "[testenv]\nsetenv = DJANGO_SETTINGS_MODULE=t.s\ncommands = django-admin test {posargs:t}",
            },
            "django",
            "DJANGO_SETTINGS_MODULE=t.s -m django test t",
        ),
    ],
)
def test_should_find_the_projects_own_command_when_none_is_named(files, installed, command):
    assert typed(files, installed) == command


@pytest.mark.parametrize(
    ("more", "command"),
    [
        ({"tox.ini": "[testenv]\ncommands = pytest {toxinidir}/tests\n pytest benchmarks"}, "pytest tests"),
        ({"tox.ini": "[testenv]\ncommands = pytest tests/test_a.py"}, "pytest"),
        ({"Makefile": "test:\n\tpytest tests", "pytest.ini": "[pytest]\ntestpaths = tests"}, "pytest"),
        ({"Makefile": "test:\n\tpytest\nquick:\n\tpytest tests -m 'not slow'"}, "pytest"),
        ({"Makefile": "test:\n\tpytest -m 'not live' --ignore tests"}, "pytest -m not live --ignore tests"),
        ({"Makefile": "live:\n\tpip install pytest && pytest -m live"}, "pytest"),
        ({"plugin/pyproject.toml": "", "plugin/doctested.py": ""}, "pytest"),
        (member("plugin", "plugin"), "pytest --ignore=plugin"),
    ],
)
def test_should_leave_out_only_what_the_project_does_when_pytest_would_collect_more(more, command):
    files = dict.fromkeys(("tests/test_a.py", "tests/test_b.py", "benchmarks/test_speed.py"), FUNCTION)
    assert typed({**files, **more}, "pytest") == command


def test_should_go_by_the_parents_recipes_when_the_change_edits_them():
    files = {"tests/test_a.py": FUNCTION, "Makefile": "test:\n\tpytest --deselect tests/test_a.py"}
    edited = FileChange("Makefile", "Makefile", b"test:\n\tpytest --ignore docs", files["Makefile"].encode())
    ways = Ways(repository_of(files, changed=[edited]), "", SimpleNamespace(has=lambda name: True))
    assert ways.choose("", ()).args == ("--ignore", "docs")


def test_should_take_the_command_as_typed_when_one_is_named():
    assert typed(PACKAGE, named="A=1 python3 suite.py 'a b'", args=["c"]) == "A=1 suite.py a b c"
    assert typed(SITE, "django", named="pytest -x") == "pytest -x"
    assert typed(member("lib", "lib"), "pytest", named="python manage.py test", folder="lib") == "pytest"


@pytest.mark.parametrize("named", ["make test", "python", "python a.py && python b.py", "python 'a.py", "A=1"])
def test_should_say_what_is_wanted_when_the_named_command_is_no_run_of_python(named):
    with pytest.raises(VerifygateError, match=r"Give one such as|Close its quotes"):
        typed(PACKAGE, named=named)


@pytest.mark.parametrize(
    ("made", "folder", "chosen"),
    [
        (["active", ".venv", "api/.venv"], "api", "api/.venv"),
        (["active", ".venv", "api/.venv"], "", "active"),
        ([".venv", ".tox/py311"], "api", ".venv"),
        ([".tox/lint", ".tox/.pkg", ".tox/py311"], "", ".tox/py311"),
        ([".nox/tests-3-12", "elsewhere"], "api", "elsewhere"),
    ],
)
def test_should_choose_the_projects_environment_when_several_exist(tmp_path, monkeypatch, made, folder, chosen):
    for name in (*(f"{place}/bin/python" for place in made), "api/poetry.lock", "bin/poetry"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\necho {tmp_path}/elsewhere\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    found = environments(tmp_path, folder, {"VIRTUAL_ENV": str(tmp_path / "active"), "PATH": str(tmp_path / "bin")})
    assert next(place for place, _ in found if python_in(place)) == tmp_path / chosen
