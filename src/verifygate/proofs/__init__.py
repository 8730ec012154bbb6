"""Production-safety proofs, called from ordinary tests.

Each raises an `AssertionError` that shows its measurements, and returns them when it holds.
Only the names in `__all__` are public. A proof's module is loaded when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifygate.proofs.faults import Failpoint, Remains, failpoints
    from verifygate.proofs.growth import complexity
    from verifygate.proofs.leaks import no_leak
    from verifygate.proofs.outcome import ProofFailed
    from verifygate.proofs.overlap import parallel
    from verifygate.proofs.races import race
    from verifygate.proofs.repeats import idempotent
    from verifygate.proofs.timing import latency
    from verifygate.proofs.trips import round_trips

__all__ = [
    "Failpoint",
    "ProofFailed",
    "Remains",
    "complexity",
    "failpoints",
    "idempotent",
    "latency",
    "no_leak",
    "parallel",
    "race",
    "round_trips",
]

_HOMES = {
    "Failpoint": "faults",
    "ProofFailed": "outcome",
    "Remains": "faults",
    "complexity": "growth",
    "failpoints": "faults",
    "idempotent": "repeats",
    "latency": "timing",
    "no_leak": "leaks",
    "parallel": "overlap",
    "race": "races",
    "round_trips": "trips",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"verifygate.proofs has no {name!r}; it offers {', '.join(__all__)}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
