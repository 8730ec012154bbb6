"""Denying the network to a run's children, by the strongest means that the machine allows."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path

_FENCE = Path(__file__).with_name("inside") / "fence.py"
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_NOBODY = "http://127.0.0.1:0"  # nothing can listen on port 0


class Denial(StrEnum):
    NAMESPACE = "namespace"
    FILTER = "filter"
    PROXY = "proxy"


STRENGTH = {
    Denial.NAMESPACE: "strong. Each test process has a network namespace with only a loopback of its own, so this "
    "machine's servers are out of reach too. Unix sockets in the file system still work.",
    Denial.FILTER: "strong. The kernel refuses every socket but Unix ones, so even a test's own loopback server fails.",
    Denial.PROXY: "weak. This machine allows no namespace or kernel filter, so only clients that honour the proxy "
    "variables are stopped. Any other connection goes through.",
}


def fenced(denial: Denial, command: Sequence[str]) -> list[str]:
    return [sys.executable, "-E", "-S", "-B", str(_FENCE), denial, *command]


@cache
def strongest() -> Denial:
    for denial in (Denial.NAMESPACE, Denial.FILTER) if sys.platform == "linux" else ():
        if not subprocess.run(fenced(denial, [sys.executable, "-S", "-c", ""]), capture_output=True).returncode:
            return denial
    return Denial.PROXY


def describe_denial() -> str:
    return f"The network was denied. The denial is {STRENGTH[strongest()]}"


def deny_network(command: Sequence[str], env: Mapping[str, str]) -> tuple[Sequence[str], Mapping[str, str]]:
    if strongest() is not Denial.PROXY:
        return fenced(strongest(), command), env
    proxies = {**dict.fromkeys(_PROXIES, _NOBODY), "no_proxy": "localhost,127.0.0.1,::1"}
    return command, {**env, **proxies, **{name.upper(): value for name, value in proxies.items()}}
