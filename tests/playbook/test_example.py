import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import Repo

EXAMPLE = Path(__file__).parents[2] / "examples" / "orders"


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    shop = Repo(tmp_path_factory.mktemp("example") / "shop")
    shutil.rmtree(shop.root)
    env = {**shop.env, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([EXAMPLE / "walkthrough.sh", shop.root], env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return shop, done.stdout


def test_should_end_shipped_when_the_worked_example_takes_the_whole_order(walked):
    shop, said = walked
    assert said.endswith("\nshipped\n")
    assert "stopped, because P-03 has not caught a planted fault; the fault on W-03 was missed." in said
    assert "P-01 has no passing run by api" in said
    assert "service.py:8: from shop import store" in said
    assert "def do_POST" in said
    ledger = (shop.root / "playbooks/orders/LEDGER.md").read_text()
    assert (ledger.count("FAIL (caught)"), ledger.count("PASS (missed)"), ledger.count("| none | PASS |")) == (3, 1, 8)
    assert "| W-04 | An order is confirmed before it is on disk | commit | UNTESTABLE |" in ledger
    assert "| P-02 |  | x |  |  |" in ledger
    assert "card-in-log.patch on W-02 | FAIL (caught) | 4916 3385 0608 2832 | reset" in ledger
    assert shop.git("status", "--porcelain") == ""
