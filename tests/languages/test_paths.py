import pytest

from verifygate.languages.paths import Roles
from verifygate.settings import Settings

FILES = {
    "pytest.ini": b"[pytest]\npython_files = check_*.py test_*.py *_test.py\n",
    "shop/__init__.py": b"",
    "shop/ab_test.py": b"SPLIT = 2\n",
    "shop/check_cart.py": b"def test_cart(): ...\n",
    "shop/testing/__init__.py": b"",
    "shop/docs/render.py": b"",
    "packaging/__init__.py": b"",
    "spec/test_cart.py": b"import release\n",
    "web/src/api.ts": b"// @generated\n",
}


def role(path, **settings):
    roles = Roles({*FILES, path}, FILES.get, Settings(**settings))
    return "test" if roles.is_test(path) else roles.why_not_judged(path) or "product"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("shop/ab_test.py", "product"),
        ("shop/check_cart.py", "test"),
        ("shop/conftest.py", "test"),
        ("shop/testing/__init__.py", "product"),
        ("shop/docs/render.py", "product"),
        ("shop/vendor/models.py", "product"),
        ("shop/key_gen.py", "product"),
        ("shop/setup.py", "product"),
        ("shop/_vendor/six.py", "third-party code"),
        ("shop/migrations/0001_initial.py", "a migration"),
        ("packaging/version.py", "product"),
        ("spec/helpers.py", "test"),
        ("spec/rates.json", "test"),
        ("docs/conf.py", "documentation"),
        ("scripts/release.py", "product"),
        ("scripts/bump.py", "build or CI tooling"),
        ("performance/timing.py", "build or CI tooling"),
        ("performance/__init__.py", "product"),
        ("noxfile.py", "a build script"),
        ("web/src/cart.spec.ts", "test"),
        ("web/src/spec/cart.ts", "product"),
        ("web/src/examples/cart.ts", "product"),
        ("web/examples/cart.ts", "an example"),
        ("web/src/api.ts", "generated code"),
        ("till/rates_test.go", "test"),
        ("till/api_spec.go", "product"),
        ("till/vendor/lib/a.go", "third-party code"),
        ("src/test_utils/mod.rs", "test"),
        ("src/contest.rs", "product"),
    ],
)
def test_should_tell_test_from_product_from_neither_when_given_a_path(path, expected):
    assert role(path) == expected


@pytest.mark.parametrize("path", ["docs/conf.py", "spec/helpers.py", "web/examples/cart.ts"])
def test_should_call_a_file_the_products_when_it_is_included(path):
    assert role(path, include=(path,)) == "product"
