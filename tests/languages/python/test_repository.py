from dataclasses import replace

import pytest
from layouts import member, repository_of
from scripted import mutant

from verifygate.languages.python.joining import join
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, MutantStatus, Row, RowKind

RATES = "libs/rates/src/rates/__init__.py"
WORKSPACE = {
    "pyproject.toml": "[tool.uv.workspace]\nmembers = ['libs/*', 'tests/kit']\n",
    **member("libs/rates", "rates"),
    **member("libs/quotes", "quotes", "Rates >= 1"),
    **member("libs/labels", "labels", "rates-of-others"),
    **member("web", "web", "quotes[fast]"),
}
ROOT = {"pyproject.toml": "[project]\nname = 'shop'\n", "shop/__init__.py": "", "tests/test_shop.py": ""}


def shares(files, *changed, **how):
    found = repository_of({**dict.fromkeys(changed, ""), **files}, **how).shares(
        [FileChange(path, path, b"", b"x") for path in changed]
    )
    return {share.folder: ([f.path for f in share.files], [f.path for f in share.upstream]) for share in found}


def test_should_test_each_dependent_after_the_owner_when_a_member_changes():
    found = shares(WORKSPACE, RATES)
    assert list(found.items()) == [
        ("libs/rates", ([RATES], [])),
        ("libs/quotes", ([], [RATES])),
        ("web", ([], [RATES])),
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"libs/labels/src/labels/tags.py": "from rates import vat"},
        {"libs/labels/requirements-dev.txt": "\ufeffpytest\r\nRATES==1\r\n"},
        {"libs/labels/pyproject.toml": "[tool.poetry.group.dev.dependencies]\nrates = {path = '../rates'}"},
        {"libs/labels/setup.py": "setup(name='labels', install_requires=['rates'])"},
    ],
)
def test_should_find_a_dependent_when_it_says_so_in_any_usual_way(files):
    assert "libs/labels" in shares({**WORKSPACE, **files}, RATES)


@pytest.mark.parametrize(
    ("changed", "folders"),
    [
        ("libs/rates/tests/test_core.py", {"libs/rates"}),
        ("libs/rates/README.md", {"libs/rates"}),
        ("libs/quotes/table.json", {"libs/quotes", "web"}),
        ("shared/zones.csv", {"libs/labels"}),
        ("libs/rates/tests/factories.py", {"libs/rates", "libs/labels"}),
        ("config/eu.json", {"libs/rates", "libs/quotes", "libs/labels", "web"}),
        ("uv.lock", {"libs/rates", "libs/quotes", "libs/labels", "web"}),
        ("LICENSE", {"libs/rates", "libs/quotes", "libs/labels", "web"}),
    ],
)
def test_should_run_the_suites_that_a_file_can_break_when_it_is_no_product_code(changed, folders):
    files = {**WORKSPACE, "libs/labels/tests/test_zones.py": "import factories\nopen('shared/zones.csv')"}
    assert set(shares(files, changed)) == folders


def test_should_hand_a_file_to_a_dependent_when_its_own_project_has_no_tests():
    files = {name: text for name, text in WORKSPACE.items() if name != "libs/rates/tests/test_core.py"}
    assert shares(files, RATES) == {"libs/quotes": ([RATES], []), "web": ([], [RATES])}


def test_should_keep_other_projects_files_out_of_a_share_when_two_change():
    changed = [
        FileChange(path, path, b"", b"x") for path in ("web/tests/test_core.py", "libs/labels/tests/test_core.py")
    ]
    labels, web = repository_of(WORKSPACE).shares(changed)
    assert (labels.elsewhere, web.elsewhere) == ({changed[0].path}, {changed[1].path})


@pytest.mark.parametrize(
    ("files", "how", "tested"),
    [
        ({**ROOT, **member("plugin", "plugin")}, {}, ["", "plugin"]),
        ({**ROOT, **member("plugin", "plugin")}, {"as_one": True}, [""]),
        ({**ROOT, **member("plugin", "plugin")}, {"exclude": ("plugin/",)}, [""]),
        ({**ROOT, **member("plugin", "plugin"), "conftest.py": "import pytest"}, {}, [""]),
        ({**ROOT, **member("plugin", "plugin"), "conftest.py": ""}, {}, ["", "plugin"]),
        ({**WORKSPACE, "Makefile": "test:\n\tuv run pytest -q"}, {}, [""]),
        ({**member("a", "a"), "Makefile": "test:\n\tfor d in *; do (cd $$d && pytest); done"}, {}, ["a"]),
        ({**ROOT, **member("a/b", "b"), "pytest.ini": "[pytest]\ntestpaths = tests a/*/tests"}, {}, [""]),
        ({**ROOT, **member("a/b", "b"), "pytest.ini": "[pytest]\ntestpaths = tests"}, {}, ["", "a/b"]),
        ({**ROOT, **member("examples/blog", "blog"), **member("tests/fixtures/app", "app")}, {}, [""]),
        ({**ROOT, **member("{{cookiecutter.name}}", "name")}, {}, [""]),
        ({**ROOT, "site/manage.py": "", "site/blog/tests.py": "def test_it(): ..."}, {}, [""]),
        ({"site/manage.py": "", "site/blog/tests.py": "def test_it(): ..."}, {}, ["site"]),
        (
            {**WORKSPACE, **member("tests/kit", "kit")},
            {},
            ["libs/labels", "libs/quotes", "libs/rates", "tests/kit", "web"],
        ),
        ({"README.md": "", "app.py": ""}, {}, []),
    ],
)
def test_should_tell_projects_from_folders_when_one_lies_inside_another(files, how, tested):
    assert repository_of(files, **how).tested == tested


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("survived", "killed", "killed"),
        ("killed", "error", "killed"),
        ("survived", "error", "error"),
        ("no-coverage", "survived", "survived"),
        ("survived", "no-coverage", "survived"),
    ],
)
def test_should_let_a_mutant_survive_only_when_it_does_in_every_project(first, second, joined):
    row = Row("r", "shop.py", 1, "fee", RowKind.FUNCTION, "def fee", "Behaviour", "", mutants=("m",))
    one, other = (
        Evidence(mutants=(replace(mutant(), status=MutantStatus(status)),), rows=(replace(row, tests=(test,)),))
        for status, test in ((first, "own"), (second, "other"))
    )
    both = join(one, other, "web")
    assert [found.status for found in both.mutants] == [joined]
    assert both.rows == (replace(row, tests=("other", "own")),)


def test_should_tell_members_apart_when_they_share_a_namespace():
    files = {**member("core", "a"), **member("api", "b"), **member("jobs", "c")}
    files |= {f"{name}/src/acme/{name}/__init__.py": "" for name in ("core", "jobs")}
    files["api/src/acme/api/__init__.py"] = "from acme import (\n    core,\n)"
    assert set(shares(files, "core/src/acme/core/__init__.py")) == {"core", "api"}


def test_should_judge_a_tool_when_it_is_a_project_with_tests():
    roles = repository_of({**member("tools/cli", "cli"), "tools/release.py": ""}).roles
    assert (roles.is_product("tools/cli/src/cli/new.py"), roles.is_product("tools/release.py")) == (True, False)


def test_should_leave_a_member_alone_when_the_lock_file_is_the_root_projects_own():
    assert set(shares({**ROOT, **member("legacy", "legacy")}, "uv.lock")) == {""}


def test_should_keep_an_excluded_project_out_of_the_roots_run_when_it_has_tests():
    assert repository_of({**ROOT, **member("legacy", "legacy")}, exclude=("legacy/",)).tested_members("") == ["legacy"]
