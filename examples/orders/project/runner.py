"""A scripted runner. It knows the steps that it is handed, and nothing of the checks.

With the argument `ready`, it only says whether the desk is up and has no order.
"""

import json
import os
import re
import shutil
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

VAR = Path(__file__).parent / "var"


def ask(method, path, body=None, kind="text/plain"):
    connection = HTTPConnection("127.0.0.1", int((VAR / "port").read_text()), timeout=20)
    connection.request(method, path, body, {"Content-Type": kind})
    return connection.getresponse().read()


if sys.argv[1:] == ["ready"]:
    sys.exit(bool(ask("GET", "/receipt")))

steps = Path(os.environ["VERIFYGATE_STEPS"]).read_text(encoding="utf-8")
order = dict(re.findall(r'the (name|card|note) "([^"]*)"', steps))
if os.environ["VERIFYGATE_TRIGGER"] == "api":
    ask("POST", "/orders", json.dumps(order), "application/json")
else:
    ask("POST", "/orders", urlencode(order), "application/x-www-form-urlencoded")
captures = Path(os.environ["VERIFYGATE_CAPTURES"])
(captures / "receipt.txt").write_bytes(ask("GET", "/receipt"))
shutil.copy(VAR / "log", captures / "log.txt")
