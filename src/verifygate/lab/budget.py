"""The time that `--budget` allows for mutants."""

import time


class Budget:
    """It counts from its making. Without `seconds` it lasts until it is `ended`."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds, self.ended = seconds, False
        self._started = time.monotonic()

    @property
    def used(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_spent(self) -> bool:
        return self.ended or (self.seconds is not None and self.used >= self.seconds)

    def end(self) -> None:
        self.ended = True


class OutOfTime(Exception):
    """The budget ran out before or during a run that may be cut short."""
