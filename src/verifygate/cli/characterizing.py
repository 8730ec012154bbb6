"""What the `net` and `suggest` commands share."""

import json
from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from verifygate.change.git import Git
from verifygate.cli.say import say
from verifygate.files import write_atomic
from verifygate.settings import Settings, read_settings


def open_project() -> tuple[Git, Settings]:
    git = Git.find(Path.cwd())
    return git, read_settings(git.root)


def show(lines: Iterable[str], json_path: str | None = None) -> None:
    """On standard error where the JSON has standard output."""
    say("\n".join(lines), err=json_path == "-")


def write_json(report: object, json_path: str | None) -> None:
    text = json.dumps(msgspec.to_builtins(report), indent=2) + "\n"
    if json_path == "-":
        click.echo(text, nl=False)
    elif json_path:
        write_atomic(Path(json_path), text)
