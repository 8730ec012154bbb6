"""The text of changed files, for the formats that show it."""

import io
import re
import tokenize


def source_lines(content: bytes | None) -> list[str]:
    """As Python counts lines, without their ends or a byte-order mark."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(content or b"").readline)[0]
        text = (content or b"").decode(encoding, "replace")
    except (SyntaxError, LookupError, UnicodeError):
        text = (content or b"").decode("utf-8-sig", "replace")
    lines = re.split(r"\r\n|\r|\n", text)
    return lines if lines[-1] else lines[:-1]
