"""Text that a command is given as a file or on standard input."""

import sys
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import decode_text

MAX_DOCUMENT_BYTES = 64 << 20


def read_raw(name: str) -> bytes:
    try:
        with open(sys.stdin.fileno() if name == "-" else Path(name), "rb", closefd=name != "-") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise VerifygateError(f"Cannot read {name}: {error.strerror}.", "Check the path and its rights.") from error
    if len(data) > MAX_DOCUMENT_BYTES:
        raise VerifygateError(f"{name} is larger than {MAX_DOCUMENT_BYTES >> 20} MiB.", "Name a smaller file.")
    return data


def read_document(name: str) -> str:
    return decode_text(read_raw(name), name)
