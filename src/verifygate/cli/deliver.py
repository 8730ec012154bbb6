"""Writing the reports that were asked for."""

import importlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from verifygate.model.report import Report

_F = TypeVar("_F", bound=Callable[..., Any])
FORMATS = {"json": ("json_report", "render_json"), "markdown": ("markdown", "render_markdown")}


def report_options(command: _F) -> _F:
    for name in reversed(FORMATS):
        command = click.option(f"--{name}", metavar="F", help=f"Write the {name} report; - is standard output.")(
            command
        )
    return command


def take_targets(arguments: dict[str, Any]) -> dict[str, str]:
    """Remove the report options from a command's arguments."""
    return {name: target for name in FORMATS if (target := arguments.pop(name))}


def deliver(report: "Report", targets: Mapping[str, str]) -> int:
    """Returns the exit status."""
    from verifygate.cli.last import save_last
    from verifygate.cli.screen import show
    from verifygate.files import write_atomic
    from verifygate.reports.terminal import render_terminal

    show(render_terminal(report), err="-" in targets.values())
    save_last(report)
    for name, target in targets.items():
        module, function = FORMATS[name]
        text = getattr(importlib.import_module(f"verifygate.reports.{module}"), function)(report)
        if target == "-":
            click.echo(text, nl=False)
        else:
            write_atomic(Path(target), text)
    return report.exit_code
