"""What the baseline run notes about each test, besides where it went."""

from __future__ import annotations

from typing import Any


class Observer:
    """`entered` gets the arguments of every call to a changed public function, with that function's signal."""

    def entered(self, signal: int, arguments: dict[str, Any]) -> None:
        pass

    def begin(self, item: Any) -> None:
        pass

    def end(self, item: Any) -> dict[str, Any]:
        """JSON values by channel. They reach the gate among the test's records."""
        return {}
