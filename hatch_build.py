"""Ship pytest-randomly inside the wheel as data.

verifygate lends it to the projects that it judges. As a dependency it would also register itself
with pytest, and reorder the test runs of every project that installs verifygate for its proofs.
"""

from importlib.metadata import distribution
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LENT = {"__init__.py": "pytest_randomly.py", "LICENSE": "LICENSE"}


class LendRandomly(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for file in distribution("pytest-randomly").files or ():
            if file.name in LENT:
                build_data["force_include"][str(file.locate())] = f"verifygate_lent/{LENT[file.name]}"
