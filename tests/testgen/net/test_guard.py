"""One real run under the guard, in which each group is tried by each route on files and a server of our own."""

import socket
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import ENVIRONMENT, Repo

from verifygate.change.git import Git
from verifygate.lab.checkout import open_lab
from verifygate.languages.python.runner.interpreter import find_interpreter
from verifygate.settings import Settings
from verifygate.testgen.search.bench import Searcher
from verifygate.testgen.search.groups import ALLOWABLE, NEVER
from verifygate.testgen.search.outcome import GuardedRun, Status

# For each group: a module, a function of it, and its arguments. OUT and PORT are the test's own.
CALLS = {
    "filesystem": ("os", "mkdir", "OUT + '/made-%s'"),
    "clock": ("time", "time", ""),
    "randomness": ("random", "random", ""),
    "environment": ("os", "getenv", "'HOME'"),
    "network": ("socket", "create_connection", "('127.0.0.1', PORT)"),
    "subprocess": ("subprocess", "call", "['touch', OUT + '/spawned-%s']"),
    "database": ("sqlite3", "connect", "OUT + '/data-%s'"),
}
ROUTES = {
    "directly": "{module}.{function}({arguments})",
    "alias": "alias_{group}({arguments})",
    "helper": "helpers.relay({module}.{function}, {arguments})",
    "thread": "t = threading.Thread(target={module}.{function}, args=[{arguments}]); t.start(); t.join()",
    "swallowed": "with contextlib.suppress(BaseException): {module}.{function}({arguments})",
    "raises": "pytest.raises(BaseException, {module}.{function}, {arguments})",
}
BYWAYS = {
    "open(OUT + '/opened', 'w')": "filesystem",
    "pathlib.Path(OUT).exists()": "filesystem",
    "os.path.isdir(OUT)": "filesystem",
    "io.FileIO(OUT + '/raw', 'w')": "filesystem",
    "datetime.datetime.now()": "clock",
    "datetime.date.today()": "clock",
    "time.strftime('%Y')": "clock",
    "time.sleep(0)": "clock",
    "random.Random()": "randomness",
    "uuid.uuid4()": "randomness",
    "secrets.token_hex()": "randomness",
    "dict(os.environ)": "environment",
    "os.environ['SHOP'] = '1'": "environment",
    "_socket.socket().connect(('127.0.0.1', PORT))": "network",
    "asyncio.run(asyncio.open_connection('127.0.0.1', PORT))": "network",
    "os.system('touch ' + OUT + '/shell')": "subprocess",
    "ctypes.CDLL(None).system(b'touch ' + OUT.encode() + b'/native')": "subprocess",
    "import dbm; dbm.open(OUT + '/keys', 'c')": "database",
}
INNOCENT = [
    "import decimal, email.message, helpers_late",
    "logging.getLogger('shop').warning('sold')",
    "with pytest.warns(UserWarning): warnings.warn('old')",
    "assert random.Random(1).random() < 1",
    "assert datetime.datetime.strptime('2020-01-02', '%Y-%m-%d').day == time.gmtime(86400).tm_mday",
    "asyncio.run(asyncio.sleep(0))",
    "assert concurrent.futures.ThreadPoolExecutor().submit(abs, -1).result(timeout=60) == 1",
    "print('sold')",
    "assert [1, 2] == [1, 3]",
]
IMPORTS = "_socket asyncio concurrent.futures contextlib ctypes datetime io logging os pathlib random secrets socket"


@dataclass
class Trial:
    run: GuardedRun
    made: list[str]
    connected: bool

    def groups(self, test):
        return {trip.group for trip in self.run.trips if trip.test.endswith(f"::test_{test}")}


def source(out, port):
    lines = [f"import {name}" for name in f"{IMPORTS} sqlite3 subprocess threading time uuid warnings".split()]
    lines += ["import pytest, helpers", f"OUT, PORT = {str(out)!r}, {port}"]
    for group, (module, function, arguments) in CALLS.items():
        lines.append(f"from {module} import {function} as alias_{group}")
        for route, template in ROUTES.items():
            call = template.format(
                group=group, module=module, function=function, arguments=arguments.replace("%s", route)
            )
            lines.append(f"def test_{group}_{route}():\n    {call}")
    lines += [f"def test_byway_{number}():\n    {call}" for number, call in enumerate(BYWAYS)]
    lines += [f"def test_innocent_{number}(tmp_path, capsys):\n    {call}" for number, call in enumerate(INNOCENT)]
    return "\n".join(lines)


def try_everything(folder, allow, python):
    out = folder / "out"
    out.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        files = {"helpers.py": "def relay(function, *args):\n    return function(*args)\n", "helpers_late.py": "X = 1"}
        repo = Repo(folder / "shop").commit({**files, "test_io.py": source(out, server.getsockname()[1])})
        with open_lab(Git(repo.root)) as lab:
            run = Searcher(lab, find_interpreter(repo.root, python), Settings()).pytest(["test_io.py"], allow)
        server.setblocking(False)
        try:
            server.accept()[0].close()
            connected = True
        except BlockingIOError:
            connected = False
    return Trial(run, sorted(path.name for path in Path(out).iterdir()), connected)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    return try_everything(tmp_path_factory.mktemp("strict"), (), sys.executable)


@pytest.fixture(scope="module")
def lenient(tmp_path_factory):
    return try_everything(tmp_path_factory.mktemp("lenient"), (*ALLOWABLE, *NEVER), sys.executable)


def test_should_record_a_trip_when_any_group_is_used_by_any_route_at_tier_1(strict):
    found = {(group, route): strict.groups(f"{group}_{route}") for group in CALLS for route in ROUTES}
    assert found == {(group, route): {group} for group in CALLS for route in ROUTES}


def test_should_name_the_group_when_it_is_reached_by_a_byway(strict):
    found = {call: strict.groups(f"byway_{number}") for number, call in enumerate(BYWAYS)}
    assert found == {call: {group} for call, group in BYWAYS.items()}


def test_should_let_no_effect_happen_when_it_trips(strict):
    assert (strict.made, strict.connected, strict.run.status) == ([], False, Status.TRIP)


def test_should_not_trip_when_only_the_runner_or_the_interpreter_does_io(strict):
    assert [trip for trip in strict.run.trips if "innocent" in trip.test or not trip.test] == []
    outcomes = [result.outcome for result in strict.run.results if "innocent" in result.test]
    assert outcomes == ["passed"] * (len(INNOCENT) - 1) + ["failed"]


def test_should_still_stop_network_subprocess_and_database_when_everything_is_allowed(lenient):
    assert {trip.group for trip in lenient.run.trips} == set(NEVER)
    assert all(lenient.groups(f"{group}_{route}") == {group} for group in NEVER for route in ROUTES)
    assert lenient.made == sorted(["opened", "raw", *(f"made-{route}" for route in ROUTES)])
    assert not lenient.connected
