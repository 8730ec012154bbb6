"""What each client raises, and what it leaves behind, when its call really fails."""

import errno
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from verifygate.proofs.boundaries import DATABASE, FILE, PROCESS, Boundary
from verifygate.proofs.connections import connection_of, roll_back

_Fields = Callable[[Boundary, str], dict[str, Any]]


def _request(seam: Boundary, text: str) -> dict[str, Any]:
    return {"request": seam.sent}


def _endpoint(seam: Boundary, text: str) -> dict[str, Any]:
    return {"endpoint_url": seam.owner.meta.endpoint_url, "error": ConnectionResetError(errno.ECONNRESET, text)}


# By package: the error for a call that never arrived, that for an answer that never did, and their fields.
_ERRORS: dict[str, tuple[str, str, _Fields | None]] = {
    "requests": ("ConnectionError", "ConnectionError", _request),
    "httpx": ("ConnectError", "ReadError", _request),
    "httpx2": ("ConnectError", "ReadError", _request),
    "urllib": ("error.URLError", "error.URLError", None),
    "urllib3": ("exceptions.ProtocolError", "exceptions.ProtocolError", None),
    "aiohttp": ("ServerDisconnectedError", "ServerDisconnectedError", None),
    "asyncpg": ("ConnectionDoesNotExistError", "ConnectionDoesNotExistError", None),
    "botocore": ("exceptions.EndpointConnectionError", "exceptions.ConnectionClosedError", _endpoint),
    "redis": ("ConnectionError", "ConnectionError", None),
    "smtplib": ("SMTPServerDisconnected", "SMTPServerDisconnected", None),
}


def error_of(seam: Boundary, arrived: bool = False) -> Exception:
    text, package = f"injected failure of {seam.name}", seam.name.partition(".")[0]
    if package in _ERRORS and not seam.named:
        *names, fields = _ERRORS[package]
        make: Callable[..., Exception] = pkgutil.resolve_name(f"{package}.{names[arrived]}")
        words = () if package == "botocore" else (text,)  # it words its message itself
        return make(*words, **(fields(seam, text) if fields else {}))
    for kind in type(seam.owner).__mro__ if seam.dependency == DATABASE else ():
        driver = sys.modules.get(kind.__module__.partition(".")[0])
        error: type[Exception] | None = getattr(driver, "OperationalError", None)
        if error:
            return error(text)
    is_local = seam.dependency in (FILE, PROCESS)
    return OSError(errno.EIO, text) if is_local else ConnectionResetError(errno.ECONNRESET, text)


def refuse(seam: Boundary, error: BaseException | None = None) -> None:
    """Fail a call that has not begun. A commit that fails ends its transaction, and a pipeline is emptied."""
    error = error or error_of(seam)
    if seam.name.endswith(".__exit__"):
        seam.owner.__exit__(type(error), error, None)
    elif seam.interaction == "commit" and (connection := connection_of(seam)):
        roll_back(connection)
    elif seam.name.endswith(".Pipeline.execute"):
        seam.owner.command_stack.clear()
    raise error
