"""Denying the network to a run's children."""

from collections.abc import Mapping, Sequence

from verifygate.errors import VerifygateError


def deny_network(command: Sequence[str], env: Mapping[str, str]) -> tuple[Sequence[str], Mapping[str, str]]:
    raise VerifygateError("This machine offers no way to deny the network.", "Run without --no-network.")
