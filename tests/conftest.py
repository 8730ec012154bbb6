import pytest
from support import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop")
