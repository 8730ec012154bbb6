"""A call that keeps a unit from being tested, and the smallest change that would free it."""

from collections.abc import Mapping
from dataclasses import dataclass

from verifygate.testgen.search.groups import NEVER


@dataclass(frozen=True)
class Touch:
    """`holder` makes the `call`. Unless that is the unit, the unit gets there `through` a name that it uses."""

    call: str
    holder: str
    through: str = ""
    at_import: bool = False

    def __str__(self) -> str:
        return self.call + f" in {self.holder}" * bool(self.through or self.at_import) + ", at import" * self.at_import


def seam_for(unit: str, touched: Mapping[str, Touch]) -> str:
    """Empty if nothing blocks it."""
    blocking = (touch for group, touch in sorted(touched.items()) if group in NEVER)
    return " ".join(dict.fromkeys(seam_at(unit, touch) for touch in blocking))


def seam_at(unit: str, touch: Touch) -> str:
    if touch.at_import:
        return f"Move `{touch.call}` out of the import of {touch.holder}, into a function."
    return f"Give `{unit}` a parameter for `{touch.through or touch.call}`, with that as its default."
