"""The text of changed files, for the formats that show it."""

import re

from verifygate.files import decode_source


def source_lines(content: bytes | None) -> list[str]:
    """As Python counts lines, without their ends or a byte-order mark."""
    try:
        text = decode_source(content or b"")[0]
    except (SyntaxError, LookupError, UnicodeError):
        text = (content or b"").decode("utf-8-sig", "replace")
    lines = re.split(r"\r\n|\r|\n", text)
    return lines if lines[-1] else lines[:-1]
