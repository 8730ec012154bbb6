"""A session's set-up is made once for many mutants, and only where that can change no verdict."""

import sys

import pytest
from shop import ENGINE, MUTATION, START, WEAK, assert_only_the_boundary_survives

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows what a set-up holds")

CONFTEST = """
    import os, tempfile, threading, time
    import pytest
    from shop.shipping import shipping

    @pytest.fixture(scope="session")
    def store():
        started = time.process_time()
        while time.process_time() < started + 0.2:
            pass
        found = {{"pid": os.getpid(), "open": True}}
        {}
        yield found
        found["open"] = False

    @pytest.fixture(autouse=True)
    def note(store):
        with open(os.environ["SCRATCH"] + "/shared", "a") as log:
            print(store["pid"] != os.getpid(), file=log)
        assert store["open"]
"""


def sharing(repo):
    return (repo.root.parent / "shared").read_text().split()


def test_should_fork_after_the_set_up_when_it_lives_in_the_process(repo):
    run = repo.change({**START, "tests/conftest.py": CONFTEST.format("")}, WEAK).check(*MUTATION)
    assert_only_the_boundary_survives(run)
    assert sharing(repo).count("True") > len(run.report["mutants"])


@pytest.mark.parametrize(
    "line",
    [
        "found['fee'] = shipping(1)",
        "found['file'] = open(__file__)",
        "found['folder'] = tempfile.mkdtemp()",
        "open('made.txt', 'w').close()",
        "open(os.environ['SCRATCH'] + '/made', 'w').close()",
        "threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
        "__import__('random').seed(1)",
        "[time.sleep(0.01) for _ in range(3)]",
    ],
)
def test_should_set_up_in_each_fork_when_the_set_up_runs_the_change_or_reaches_outside(repo, line):
    tests = WEAK["tests/test_shipping.py"].replace("shipping(500)", "shipping(100)")
    head = {
        **WEAK,
        "tests/test_shipping.py": tests,
        "src/shop/shipping.py": "def shipping(total):\n    return 5 * (total < 9)",
    }
    run = repo.change({**START, "tests/conftest.py": CONFTEST.format(line)}, head).check(*MUTATION)
    assert (set(sharing(repo)), "killed" in run.statuses(), run.statuses() <= {"killed", "survived"}) == (
        {"False"},
        True,
        True,
    )


def test_should_find_a_new_test_that_needs_anothers_set_up_when_the_mutants_share_it(repo):
    conftest = CONFTEST.format("os.environ['STORE'] = 'open'").replace("(autouse=True)", "")
    first = {"tests/conftest.py": conftest, "tests/test_a.py": "def test_should_open(note):\n    assert not note"}
    needy = {"tests/test_z.py": "import os\n\ndef test_should_find_it_open():\n    assert os.environ['STORE']"}
    run = repo.change({**START, **first}, {**WEAK, **needy}).check(*ENGINE)
    assert [one["subject"] for one in run.found("order-dependent")] == ["tests/test_z.py::test_should_find_it_open"]
    assert "True" in sharing(repo)


def test_should_kill_nothing_for_it_when_a_shared_set_up_goes_stale(repo):
    """It expires after so many uses in forks, where a token would after so many seconds."""
    expiry = "\n        assert store['pid'] == os.getpid() or open(log.name).read().count('True') < 9\n"
    run = repo.change({**START, "tests/conftest.py": CONFTEST.format("") + expiry}, WEAK).check(
        *MUTATION, "--workers", 1
    )
    assert_only_the_boundary_survives(run)
    assert (sharing(repo).count("True") >= 9, run.found("flaky")) == (True, [])


def test_should_kill_through_a_generator_when_the_set_up_made_it(repo):
    conftest = CONFTEST.format("found['ids'] = __import__('shop.ids').ids.ids()")
    test = "from shop.ids import ids\n\ndef test_should_count(store):\n"
    test += "    assert next(ids()) and next(store['ids']) == 100"
    head = {
        **WEAK,
        "src/shop/ids.py": "def ids():\n    yield 100",
        "tests/test_ids.py": test,
        "tests/conftest.py": conftest,
    }
    assert repo.change(START, head).check(*MUTATION).statuses("yield") == {"killed"}


@pytest.mark.parametrize(("asks", "is_shared"), [("lazy.load()", True), ("import lazy.parts", False)])
def test_should_fork_after_late_imports_only_when_the_library_makes_them_itself(repo, tmp_path, asks, is_shared):
    (library := tmp_path / "libraries/lazy").mkdir(parents=True)
    (library / "__init__.py").write_text("def load():\n    import lazy.parts\n")
    (library / "parts.py").write_text(
        "import os\nPID = os.getpid()\n" + "".join(f"import lazy.p{n}\n" for n in range(20))
    )
    for n in range(20):
        (library / f"p{n}.py").touch()
    conftest = f"""
        import os, sys
        import lazy

        def pytest_runtest_setup():
            global lazy
            {asks}
            with open(os.environ["SCRATCH"] + "/shared", "a") as log:
                print(sys.modules["lazy.parts"].PID != os.getpid(), file=log)
    """
    repo.change({**START, "tests/conftest.py": conftest}, WEAK)

    run = repo.check(*MUTATION, env={"PYTHONPATH": str(library.parent)})

    assert_only_the_boundary_survives(run)
    assert (sharing(repo).count("True") > len(run.report["mutants"])) == is_shared
