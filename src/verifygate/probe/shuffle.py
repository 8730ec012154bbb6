"""Orders tests as `pytest -p randomly --randomly-seed=N` does, with a copy of pytest-randomly that the gate lends."""

from __future__ import annotations

import importlib.util
import os
import random
import sys
from types import SimpleNamespace
from typing import Any

# It imports these to reseed them. Only the order is wanted: a failure must be the order's fault.
_NOT_RESEEDED = (
    "factory",
    "factory.random",
    "factory.fuzzy",
    "faker",
    "faker.generator",
    "model_bakery.random_gen",
    "numpy",
)


def shuffled(items: list[Any], seed: int, lent: str) -> list[Any]:
    spec: Any = importlib.util.spec_from_file_location("_verifygate_randomly", os.path.join(lent, "pytest_randomly.py"))
    randomly: Any = importlib.util.module_from_spec(spec)
    stand_ins: dict[str, Any] = {**dict.fromkeys(_NOT_RESEEDED), "importlib_metadata": SimpleNamespace(entry_points=0)}
    hidden = {name: sys.modules[name] for name in stand_ins if name in sys.modules}
    sys.modules.update(stand_ins)
    try:
        spec.loader.exec_module(randomly)
    finally:
        for name in stand_ins:
            del sys.modules[name]
        sys.modules.update(hidden)
    randomly.entrypoint_reseeds = []
    order, state = list(items), random.getstate()
    options = {"randomly_reorganize": True, "randomly_seed": seed}
    randomly.pytest_collection_modifyitems(SimpleNamespace(getoption=options.get), order)
    random.setstate(state)
    return order
