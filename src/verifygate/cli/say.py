"""Printing lines that hold other people's text."""

import re

import click


def plain(text: str) -> str:
    """No escape sequence reaches the terminal, and no line reads as a command to a CI runner."""
    shown = "".join(c if c.isprintable() or c in "\n\t\xa0" else repr(c)[1:-1] for c in text)
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", shown).replace("##[", "## [")


def say(*lines: str, err: bool = False) -> None:
    for line in lines:
        click.echo(plain(line), err=err)
