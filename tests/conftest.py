import uuid

import pytest
import servers
from support import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop")


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as url:
        yield url


@pytest.fixture
def database_url(postgresql):
    """Of a new database."""
    import psycopg

    name = f"shop_{uuid.uuid4().hex[:8]}"
    with psycopg.connect(f"{postgresql}/postgres", autocommit=True) as connection:
        connection.execute(f"create database {name}")
    return f"{postgresql}/{name}"


@pytest.fixture(scope="session")
def redis_url():
    with servers.redis() as url:
        yield url
