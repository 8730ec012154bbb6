"""The time that `--budget` allows for mutants."""

import time


class Budget:
    """It counts from its making. Without `seconds` it never runs out."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds
        self._started = time.monotonic()

    @property
    def used(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_spent(self) -> bool:
        return self.seconds is not None and self.used >= self.seconds


class OutOfTime(Exception):
    """The budget ran out before or during a run that may be cut short."""
