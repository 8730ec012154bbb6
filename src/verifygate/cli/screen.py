"""Drawing styled lines on the terminal."""

import os
import sys
from collections.abc import Iterable

from verifygate.cli.say import plain, say
from verifygate.reports.terminal import Line


def show(lines: Iterable[Line], err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    if not stream.isatty():  # rich takes longer to import than an unchanged rerun takes to judge
        try:
            say(*("".join(text for text, _ in line).rstrip() for line in lines), err=err)
        except BrokenPipeError:  # `| head` must cost neither the report files nor the exit status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=err, soft_wrap=True, highlight=False)
    for line in lines:
        console.print(Text.assemble(*((plain(text), style) for text, style in line)))
