"""Generated programs and tests: our verdicts against those of editing the file and running plain pytest."""

import subprocess
import sys

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from shop import START
from support import Repo

numbers = st.integers(1, 6)
terms = st.sampled_from(["x", "LIMIT", "step"])
sums = st.builds("{} {} {}".format, terms, st.sampled_from("+-*"), numbers)
conditions = st.builds("x {} {}".format, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), numbers)
bodies = st.one_of(
    st.builds("    if {}:\n        return {}\n    return x\n".format, conditions, sums),
    st.builds("    return {} if {} else x\n".format, sums, conditions),
    st.builds("    return len([x for x in range(x) if {}])\n".format, conditions),
    st.builds("    if x not in MEMO:\n        MEMO[x] = {}\n    return MEMO[x]\n".format, sums),
)
decorators = st.sampled_from(["", "@functools.cache\n"])
programs = st.builds(
    "import functools\nLIMIT = {}\nMEMO = {{}}\n{}def f(x, step=2):\n{}".format, numbers, decorators, bodies
)
# Each call is a test that only runs the code, or one that checks it.
calls = st.lists(st.tuples(st.integers(0, 7), st.booleans()), min_size=3, max_size=5)


def is_green(repo):
    command = [sys.executable, "-B", "-m", "pytest", "-xq", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"]
    env = {**repo.env, "PYTHONPATH": "src"}
    return subprocess.run(command, cwd=repo.root, env=env, capture_output=True, timeout=120).returncode == 0


@seed(20261225)
@settings(
    max_examples=4, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(programs, calls)
def test_should_agree_with_plain_pytest_when_programs_are_generated(tmp_path_factory, program, calls):
    names = {}
    exec(program, names)
    tests = "import time\nfrom shop.code import f\n\ndef test_slowly():\n    time.sleep(0.11)\n"
    for number, (x, checks) in enumerate(calls):
        tests += f"\ndef test_{number}():\n    " + (f"assert f({x}) == {names['f'](x)}\n" if checks else f"f({x})\n")
    repo = Repo(tmp_path_factory.mktemp("generated") / "shop")
    repo.change(START, {"src/shop/code.py": program, "tests/test_code.py": tests})
    mutants = repo.check("--only", "mutation").report["mutants"]
    assert mutants
    for mutant in mutants:
        lines = program.split("\n")
        lines[mutant["line"] - 1 : mutant["end_line"]] = [mutant["mutated"]]
        repo.write({"src/shop/code.py": "\n".join(lines)})
        expected = ("survived", "no-coverage") if is_green(repo) else ("killed",)
        assert mutant["status"] in expected, mutant
