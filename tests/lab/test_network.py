import socket
import subprocess
import sys

import pytest

from verifygate.lab import network
from verifygate.lab.network import Denial, deny_network, fenced

CLIENT = """
import socket, sys
def attempt(name, act):
    try:
        act()
        print(name)
    except OSError:
        pass
def own():
    server = socket.create_server(("127.0.0.1", 0))
    socket.create_connection(server.getsockname())
attempt("outer", lambda: socket.create_connection(("127.0.0.1", int(sys.argv[1])), 5))
attempt("own", own)
attempt("unix", lambda: socket.socket(socket.AF_UNIX))
"""


@pytest.mark.parametrize(("denial", "left"), [(Denial.NAMESPACE, "own unix"), (Denial.FILTER, "unix")])
def test_should_leave_only_what_it_says_when_the_network_is_denied(denial, left):
    if subprocess.run(fenced(denial, ["true"])).returncode:
        pytest.skip(f"this machine allows no {denial}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = [sys.executable, "-c", CLIENT, str(server.getsockname()[1])]
        assert subprocess.check_output(client, text=True).split() == ["outer", "own", "unix"]
        assert subprocess.check_output(fenced(denial, client), text=True).split() == left.split()


def test_should_call_the_denial_weak_when_only_proxy_variables_are_left(monkeypatch):
    monkeypatch.setattr(network, "strongest", lambda: Denial.PROXY)
    command, env = deny_network(["pytest"], {"NO_PROXY": "*"})
    assert (command, env["HTTPS_PROXY"]) == (["pytest"], "http://127.0.0.1:0")
    assert "*" not in env["NO_PROXY"]
    assert "is weak" in network.describe_denial()
