"""A real PostgreSQL and a real Redis on loopback, for as long as a test session lasts."""

import contextlib
import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time

from support import require


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def _serving(command, is_ready, stop, **how):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how) as server:
        try:
            while not is_ready():
                assert server.poll() is None, f"{command[0]} did not start"
                time.sleep(0.05)
            yield
        finally:
            server.send_signal(stop)


@contextlib.contextmanager
def postgresql():
    """Yields its URL, without a database. Debian keeps the programs off the path, and they refuse to run as root."""
    debians = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    programs = os.path.dirname(debians[-1] if debians else os.path.realpath(require("initdb")))
    how, port = {"user": "nobody", "cwd": "/"} if os.getuid() == 0 else {}, free_port()
    with tempfile.TemporaryDirectory() as data:
        if how:
            shutil.chown(data, "nobody")
        initdb = [f"{programs}/initdb", "-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", data]
        subprocess.run(initdb, check=True, capture_output=True, **how)
        command = [f"{programs}/postgres", "-D", data, "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        asks = [f"{programs}/pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with _serving(command, lambda: subprocess.run(asks).returncode == 0, signal.SIGQUIT, **how):
            yield f"postgresql://postgres@127.0.0.1:{port}"


@contextlib.contextmanager
def redis():
    """Yields its URL, without a database."""
    program, port = require("redis-server"), free_port()

    def is_ready():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with _serving([program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""], is_ready, signal.SIGTERM):
        yield f"redis://127.0.0.1:{port}"
