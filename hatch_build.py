"""Ship the tools that verifygate lends to a project inside the wheel, as data.

As a dependency, pytest-randomly would register itself with pytest, and reorder the test runs of every project that
installs verifygate for its proofs. pytest is for projects that have none, whose Python may be older than ours.
"""

from importlib.metadata import distribution
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

RANDOMLY = {"__init__.py": "pytest_randomly.py", "LICENSE": "LICENSE"}
TOOLS = ("pytest", "pluggy", "iniconfig", "exceptiongroup")


class LendTools(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        lent = {file: RANDOMLY.get(file.name) for file in distribution("pytest-randomly").files or ()}
        for name in TOOLS:
            for file in distribution(name).files or ():
                if file.name.startswith("LICENSE"):
                    lent[file] = f"tools/LICENSE-{name}"
                elif file.suffix == ".py":
                    lent[file] = f"tools/{file}"
        included = {str(file.locate()): f"verifygate_lent/{place}" for file, place in lent.items() if place}
        build_data["force_include"].update(included)
