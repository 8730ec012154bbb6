"""Reading files that people type, and writing files so that a crash loses nothing."""

import io
import os
import tokenize
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from verifygate.errors import VerifygateError

MAX_TEXT_BYTES = 4 << 20
# Gives a file of a tree by its path, or None if there is none.
Read = Callable[[str], bytes | None]


def reader(root: Path, most: int = -1) -> Read:
    """It reads no more than `most` bytes of a file."""

    def read(path: str) -> bytes | None:
        if not (root / path).is_file():
            return None
        with (root / path).open("rb") as file:
            return file.read(most)

    return read


def decode_text(data: bytes, name: str) -> str:
    """UTF-8 or, by its byte-order mark, UTF-16; line ends become `\\n`."""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise VerifygateError(f"{name} is not UTF-8 text (byte {error.start}).", "Save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_source(content: bytes) -> tuple[str, str]:
    """Source code's text with `\\n` line ends, and the encoding that it declares."""
    lines = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    encoding, _ = tokenize.detect_encoding(io.BytesIO(lines).readline)
    return lines.decode(encoding), encoding


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    return decode_text(read_bytes(path, limit), str(path))


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise VerifygateError(f"Cannot read {path}: {error.strerror}.", "Check the path and its rights.") from error
    if len(data) > limit:
        raise VerifygateError(f"{path} is larger than {limit >> 20} MiB.", "Split it, or name a smaller file.")
    return data


def as_saved(text: str, old: bytes) -> bytes:
    """With the line ends of `old`. JSON may hold half of a surrogate pair, which goes back as an escape."""
    return text.encode(errors="backslashreplace").replace(b"\n", b"\r\n" if b"\r\n" in old else b"\n")


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise VerifygateError(f"{name} is not valid TOML: {error}.", "Correct that line.") from error
    except RecursionError as error:
        raise VerifygateError(f"{name} is nested too deeply.", "Flatten its arrays and tables.") from error


def write_atomic(path: Path, content: str | bytes) -> None:
    """Readers see the old content or the new, never a part."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # /dev/stdout, a pipe
            path.write_bytes(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise VerifygateError(
            f"Cannot write {path}: {error.strerror}.", "Check the path, its rights and the free space."
        ) from error


def state_folder(root: Path) -> Path:
    """`.verifygate/` in a repository, made on first use. It ignores itself."""
    folder = root / ".verifygate"
    if not (folder / ".gitignore").exists():
        write_atomic(folder / ".gitignore", "*\n")
    return folder
