"""Hands each ranked unit to the language that can write its tests."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from verifygate.lab.session import Lab
from verifygate.languages.dispatch import STACKS_EXTRA
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.settings import Settings
from verifygate.testgen.net import pin
from verifygate.testgen.net.model import Unit
from verifygate.testgen.net.other_syntax import has_grammar
from verifygate.testgen.net.pinned import Netting, joined
from verifygate.testgen.net.records import note_attempts
from verifygate.testgen.search.explore import Effort

if TYPE_CHECKING:
    from verifygate.testgen.net.pin_plain import PlainUnits


class Pinning:
    def __init__(self, lab: Lab, settings: Settings) -> None:
        self._lab, self._settings = lab, settings

    @cached_property
    def _plain(self) -> "PlainUnits":
        from verifygate.testgen.net.pin_plain import PlainUnits

        return PlainUnits(self._lab, self._settings)

    def why_not(self, unit: Unit) -> str:
        """As far as its source shows."""
        if unit.stack == "python":
            return ""
        return self._plain.why_not(unit) if has_grammar(unit.stack) else f"its grammar is missing. {STACKS_EXTRA}"

    def pin(self, units: Sequence[Unit], interpreter: Interpreter | None, inputs: int) -> Netting:
        """`interpreter` is for the units of Python, if there are any."""
        parts = []
        if interpreter:
            own = [unit for unit in units if unit.stack == "python"]
            parts.append(pin.pin(self._lab, interpreter, self._settings, own, Effort(inputs, smallest=False)))
        if others := [unit for unit in units if unit.stack != "python"]:
            parts.append(self._plain.pin(others, inputs))
        outcome = joined(parts)
        note_attempts(self._lab.tree.root, (*outcome.unproved, *outcome.tripped))
        return outcome
