"""The proofs, through each real client of a server on loopback."""

import asyncio
import contextlib
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import aiohttp
import botocore.config
import botocore.exceptions
import botocore.session
import httpx
import httpx2
import pytest
import redis
import redis.asyncio
import requests
import trustme
from fastapi import FastAPI
from fastapi.testclient import TestClient
from support import require

from verifygate import proofs


class Gateway(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.charges.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_PUT = do_POST

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.charges, server.url = [], f"http://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def gateway():
    with serving() as server:
        yield server


def errors_of(charge, clear, count):
    """What a charge raises when it is refused, and when its answer is lost. The retry of that one is a second."""
    errors = []

    async def run_async(state):
        try:
            await charge()
        except Exception as error:
            errors.append(error)
            raise

    def run(state):
        try:
            charge()
        except Exception as error:
            errors.append(error)
            raise

    with pytest.raises(proofs.ProofFailed, match="1 of 2 failure points") as failure:
        proofs.failpoints(
            run_async if asyncio.iscoroutinefunction(charge) else run,
            setup=clear,
            effects=lambda state: count(),
            remains=lambda state, point: proofs.Remains(),
            retry=lambda state: charge(),
        )
    assert [row["problem"] for row in failure.value.measurements["matrix"]] == ["", "2 effects after the retry"]
    return errors


def errors_at(gateway, charge):
    return errors_of(charge, gateway.charges.clear, gateway.charges.__len__)


def test_should_raise_its_error_with_the_request_when_requests_fails(gateway):
    with requests.Session() as session:
        session.trust_env = False
        errors = errors_at(gateway, lambda: session.post(f"{gateway.url}/charges"))

    assert [(type(one), one.request.path_url) for one in errors] == [(requests.ConnectionError, "/charges")] * 2


@pytest.mark.parametrize("library", [httpx, httpx2])
@pytest.mark.parametrize("is_async", [False, True])
def test_should_raise_its_errors_with_the_request_when_httpx_fails(gateway, library, is_async):
    how = {"base_url": gateway.url, "trust_env": False, "verify": False}

    async def charge_async():
        async with library.AsyncClient(**how) as client:
            await client.post("/charges")

    with library.Client(**how) as client:
        errors = errors_at(gateway, charge_async if is_async else lambda: client.post("/charges"))

    assert [type(one) for one in errors] == [library.ConnectError, library.ReadError]
    assert {one.request.url.path for one in errors} == {"/charges"}


def test_should_raise_its_error_when_aiohttp_fails(gateway):
    async def charge():
        async with aiohttp.ClientSession() as session, session.post(gateway.url):
            pass

    assert [type(one) for one in errors_at(gateway, charge)] == [aiohttp.ServerDisconnectedError] * 2


def test_should_raise_its_errors_with_the_endpoint_when_botocore_fails(gateway):
    config = botocore.config.Config(s3={"addressing_style": "path"}, proxies={}, defaults_mode="legacy")
    keys = {"aws_access_key_id": "key", "aws_secret_access_key": "secret", "region_name": "north"}
    client = botocore.session.get_session().create_client("s3", endpoint_url=gateway.url, config=config, **keys)

    errors = errors_at(gateway, lambda: client.put_object(Bucket="receipts", Key="1"))

    kinds = [botocore.exceptions.EndpointConnectionError, botocore.exceptions.ConnectionClosedError]
    assert [(type(one), one.kwargs["endpoint_url"]) for one in errors] == [(kind, gateway.url) for kind in kinds]


@pytest.mark.parametrize("way", ["command", "pipeline", "async"])
def test_should_raise_its_error_when_redis_fails(redis_url, way):
    async def charge_async():
        async with redis.asyncio.from_url(redis_url) as other:
            await other.incr("charges")

    with redis.from_url(redis_url) as client:
        pipeline = client.pipeline()
        ways = {
            "command": lambda: client.incr("charges"),
            "pipeline": lambda: pipeline.incr("charges").execute(),
            "async": charge_async,
        }
        errors = errors_of(ways[way], client.flushdb, lambda: int(client.get("charges") or 0))

    assert [type(one) for one in errors] == [redis.ConnectionError] * 2


def test_should_count_what_is_sent_when_the_socket_has_tls():
    authority, (theirs, ours) = trustme.CA(), map(ssl.SSLContext, (ssl.PROTOCOL_TLS_SERVER, ssl.PROTOCOL_TLS_CLIENT))
    authority.issue_cert("127.0.0.1").configure_cert(theirs)
    authority.configure_trust(ours)

    def charge(connections):
        for connection in connections:
            with connection:
                connection.sendall(b"POST / HTTP/1.0\r\n\r\n")
                connection.recv(100)

    def connect(count):
        plain = (socket.create_connection(server.server_address) for _ in range(count))
        return [ours.wrap_socket(one, server_hostname="127.0.0.1") for one in plain]

    with serving(theirs) as server, pytest.raises(proofs.ProofFailed, match="10 items take 10 round trips"):
        proofs.round_trips(charge, inputs=connect, n=1)


def test_should_fail_when_it_sees_only_the_tests_own_request_to_a_server(gateway):
    with httpx.Client(trust_env=False) as client, pytest.raises(proofs.ProofFailed, match="nothing was measured"):
        proofs.round_trips(lambda count: client.post(f"{gateway.url}/{count}"), inputs=int)


def test_should_follow_the_work_when_it_is_handed_to_a_pool_that_is_already_running():
    def fetch(key):
        return key

    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with pytest.raises(proofs.ProofFailed, match="100 items take 100 round trips"):
            proofs.round_trips(lambda keys: list(pool.map(fetch, keys)), inputs=range, boundaries=[fetch])
        assert pool.submit(sys.getprofile).result() is None


def test_should_count_the_applications_work_when_a_test_client_is_kept_open():
    app = FastAPI()

    @app.get("/pairs")
    def pairs(count: int):
        return len([(one, other) for one in range(count) for other in range(count)])

    with TestClient(app) as client, pytest.raises(proofs.ProofFailed, match=r"grows as n\^2"):
        proofs.complexity(lambda count: client.get("/pairs", params={"count": count}), inputs=int, bound="n", n=50)


def test_should_add_no_other_package_when_only_the_proofs_are_installed(tmp_path):
    uv, python = require("uv"), tmp_path / "bin/python"
    subprocess.run([uv, "venv", "-q", "--no-project", "-p", sys.executable, tmp_path], check=True)
    source = Path(__file__).parents[2] / "packaging/proofs"
    subprocess.run([uv, "pip", "install", "-q", "--reinstall", "-p", python, source], check=True)
    script = "from verifygate.proofs import *; complexity(sum, inputs=range, bound='n')"

    assert subprocess.run([python, "-I", "-c", script]).returncode == 0
    assert [one.name.partition("-")[0] for one in tmp_path.glob("lib/*/*/*.dist-info")] == ["verifygate_proofs"]
