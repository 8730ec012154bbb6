"""The snapshot's code must win over every other copy that the project's interpreter can see."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from shop import SHIPPING, START, WEAK, assert_only_the_boundary_survives
from support import require

FINDER = """
import importlib.util, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        base = {source!r} + name[len("shop"):].replace(".", "/")
        file = base + ("/__init__.py" if name == "shop" else ".py")
        return importlib.util.spec_from_file_location(name, file) if name.split(".")[0] == "shop" else None

sys.meta_path.insert(0, Finder)
"""
SCRIPT_TEST = """
    import subprocess

    def test_should_quote_through_the_console_script():
        assert subprocess.check_output(["quote"]) == b"5 0\\n"
"""


def environment(repo):
    """A real environment that borrows pytest from ours. Returns its site folder."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    del repo.env["VIRTUAL_ENV"]
    site = next((repo.root / ".venv").glob("lib/*/site-packages"))
    (site / "tools.pth").write_text(sysconfig.get_path("purelib"))
    script = repo.root / ".venv/bin/quote"
    script.write_text(f"#!{script.with_name('python')}\nfrom shop.shipping import shipping as s\nprint(s(1), s(500))\n")
    script.chmod(0o755)
    return site


def as_a_wheel(repo, site):
    names = [f"shop/{file.name}" for file in (repo.root / "code").iterdir()]
    (site / "shop").mkdir()
    for name in names:
        (site / name).write_bytes((repo.root / name.replace("shop", "code", 1)).read_bytes())
    (site / "shop-1.dist-info").mkdir()
    (site / "shop-1.dist-info/RECORD").write_text("".join(f"{name},,\n" for name in names))
    (site / "shop-1.dist-info/direct_url.json").write_text(json.dumps({"url": repo.root.as_uri(), "dir_info": {}}))


def through_a_finder(repo, site):
    (site / "shop_finder.py").write_text(FINDER.format(source=str(repo.root / "code")))
    (site / "shop.pth").write_text("import shop_finder\n")


@pytest.mark.parametrize("install", [as_a_wheel, through_a_finder])
def test_should_load_the_snapshot_when_the_package_is_installed_under_another_name(repo, install):
    tests = {"tests/test_script.py": SCRIPT_TEST, "tests/test_new.py": "def test_new():\n    import shop.shipping\n"}
    repo.change({"code/__init__.py": ""}, {"code/shipping.py": SHIPPING, **tests})
    install(repo, environment(repo))
    run = repo.check("--only", "ledger,mutation,red-green")
    assert_only_the_boundary_survives(run)
    assert run.parent("test_new") == {"missing-symbol"}


def test_should_judge_a_namespace_package_when_the_project_is_in_a_subfolder(repo):
    head = {f"backend/{path}": text for path, text in WEAK.items()}
    assert_only_the_boundary_survives(repo.change({"backend/pyproject.toml": ""}, head).check("--only", "mutation"))


def test_should_be_inconclusive_when_a_test_loads_the_checkout_by_its_absolute_path(repo):
    test = f"""
        import importlib.util

        def test_should_quote():
            spec = importlib.util.spec_from_file_location("shipping", {str(repo.root / "src/shop/shipping.py")!r})
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            assert module.shipping(1) == 5
    """
    run = repo.change(START, {**WEAK, "tests/test_shipping.py": test}).check("--only", "mutation")
    assert (run.exit, run.statuses()) == (3, {"not-run"})


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_should_use_the_projects_own_python_when_it_is_older_or_newer(repo, version):
    pythons = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    if not pythons:
        pytest.skip(f"pyenv has no Python {version}")
    source = (
        SHIPPING.replace("def shipping(total)", "def shipping[T = int](total: T)") if version == "3.13" else SHIPPING
    )
    repo.change(START, {**WEAK, "src/shop/shipping.py": source})
    uv = require("uv")
    subprocess.run([uv, "venv", "-q", "--no-project", "-p", pythons[-1]], cwd=repo.root, check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", ".venv", "pytest"], cwd=repo.root, check=True)
    run = repo.check("--python", ".venv")
    assert_only_the_boundary_survives(run)
    assert (run.item("isolation"), run.parent("test_should")) == ("pass", {"missing-symbol"})


def test_should_give_true_verdicts_when_a_test_of_the_project_runs_the_gate_itself(repo, tmp_path):
    inner = type(repo)(tmp_path / "inner").change(START, WEAK)
    test = f"""
        import subprocess, sys

        def test_should_find_two_survivors():
            command = [sys.executable, "-m", "verifygate", "check", "base", "--only", "mutation", "--no-cache"]
            done = subprocess.run(command, cwd={str(inner.root)!r}, capture_output=True, text=True)
            assert "6 of 8 mutants killed, 2 survived" in done.stdout, done.stderr
    """
    run = repo.change(START, {"tests/test_gate.py": test}).check("--only", "ledger")
    assert (run.exit, run.report["suite"]["passed"], run.report["notes"]) == (0, 2, []), run.output
