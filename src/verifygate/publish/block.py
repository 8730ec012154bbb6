"""The marked block that holds a report inside a pull request's text, and cutting one to size."""

import re

from verifygate.errors import VerifygateError

START, END = "<!-- verifygate:start -->", "<!-- verifygate:end -->"
# Whole lines only: a report never has other people's text alone on a line.
_START, _END = (re.compile(rf"^\ufeff?[ \t]*{re.escape(mark)}[ \t]*\r?$", re.M) for mark in (START, END))
MAX_TEXT = 65_536
_ROOM_FOR_NOTICE = 400


def marked(markdown: str) -> str:
    return f"{START}\n{markdown.strip()}\n\n{END}\n"


def find_block(text: str) -> tuple[int, int] | None:
    start = _START.search(text)
    end = _END.search(text, start.end()) if start else None
    return (text.index(START, start.start()), text.index(END, end.start()) + len(END)) if start and end else None


def without_block(text: str) -> str:
    span = find_block(text)
    return text[: span[0]] + text[span[1] :] if span else text


def replace_block(text: str, block: str) -> str:
    """Everything outside the block stays as it was, line ends included."""
    newline = "\r\n" if "\r\n" in text else "\n"
    block = block.strip().replace("\n", newline)
    starts, ends, span = len(_START.findall(text)), len(_END.findall(text)), find_block(text)
    if span and starts == ends == 1:
        return text[: span[0]] + block + text[span[1] :]
    if starts or ends:
        raise VerifygateError(
            "The text does not have exactly one whole verifygate block, so it is unclear what to replace.",
            f"Leave one {START} line and one {END} line after it, or neither.",
        )
    gap = "" if not text.strip() else newline if text.endswith("\n") else newline * 2
    return text + gap + block + newline


def with_report(text: str, markdown: str) -> str:
    """A pull request's text with this report as its block, cut so that the whole still fits."""
    room = MAX_TEXT - len(replace_block(text, marked("")).encode())
    # Each line may gain a carriage return.
    fitted = cut(markdown, room)
    return replace_block(text, marked(cut(markdown, room - fitted.count("\n")) if "\r\n" in text else fitted))


def cut(markdown: str, most_bytes: int) -> str:
    """A report puts what matters first, so its end goes. No character is less than a byte, however they are counted."""
    data = markdown.encode("utf-8", "backslashreplace")
    if len(data) <= most_bytes:
        return data.decode()
    lines = data[: max(0, most_bytes - _ROOM_FOR_NOTICE)].decode(errors="ignore").split("\n")[:-1]
    fence, opened, folds = "", 0, 0
    for number, line in enumerate(lines):
        mark = re.match(r"\s*(`{3,}(?=[^`]*$)|~{3,})", line)
        if fence:
            fence = "" if mark and mark[1].startswith(fence) and line.strip() == mark[1] else fence
        elif mark:
            fence, opened = mark[1], number
        else:
            folds += line.startswith("<details") - line.startswith("</details>")
    kept = lines[:opened] if fence else lines
    total = markdown.rstrip("\n").count("\n") + 1
    notice = f"**Cut to fit:** the last {total - len(kept):,} of {total:,} lines are left out."
    return "\n".join((*kept, "", *["</details>"] * min(folds, 10), "", f"{notice} The HTML report has it all.", ""))
