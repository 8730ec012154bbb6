"""What `check` and `audit` share: the options that say how work is run, and the run itself."""

import re
import shlex
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from verifygate.model.options import Isolation, Options, Step

if TYPE_CHECKING:
    from verifygate.gate.check import Amend
    from verifygate.model.report import Report

_F = TypeVar("_F", bound=Callable[..., Any])
PYTEST_ARGS = "verifygate.pytest_args"
test_command_option = click.option(
    "--test-command", default="", metavar="COMMAND", help="What runs the Python tests. Default: detected."
)


class PassesToPytest(click.Command):
    """What follows `--` goes to pytest, even where an argument before it was left out."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        ctx.meta[PYTEST_ARGS] = tuple(args[at + 1 :])
        return super().parse_args(ctx, args[:at])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGS]"]


def parse_steps(ctx: click.Context, param: click.Parameter, value: str | None) -> frozenset[Step]:
    names = [name.strip().lower() for name in (value or "").split(",") if name.strip()]
    if value is not None and (not names or not set(names) <= set(Step)):
        raise click.BadParameter(f"{value!r} is not a list of: {', '.join(Step)}.")
    return frozenset(map(Step, names) if names else Step)


def _parse_shard(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, int] | None:
    found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", (value or "").strip())
    if value is not None and not (found and 1 <= int(found[1]) <= int(found[2])):
        raise click.BadParameter(f"{value!r} is not I/N with I from 1 to N, as in 2/4.")
    return (int(found[1]), int(found[2])) if found else None


def how_options(command: _F) -> _F:
    """Each is named as the field of `Options` that it sets."""
    options = (
        click.option("--python", metavar="P", help="The project's interpreter or environment."),
        test_command_option,
        click.option("--workers", type=click.IntRange(1, 512), metavar="N", help="Default: up to one for each core."),
        click.option("--cache/--no-cache", default=True, help="Reuse results that nothing has invalidated."),
        click.option("--budget", type=click.FloatRange(0), metavar="SECONDS", help="Run no mutant after this long."),
        click.option("--shard", callback=_parse_shard, metavar="I/N", help="Run one share of the mutants; see merge."),
        click.option("--scheduler", metavar="ADDRESS", help="Run the mutants on this Dask cluster."),
        click.option(
            "--isolation",
            type=click.Choice([choice.value for choice in Isolation]),
            default="auto",
            callback=lambda ctx, param, value: Isolation(value),
            help="spawn gives each run a fresh process.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def end_on_signals() -> None:
    """A CI timeout or a closed terminal ends a run as Ctrl-C does: with a report, and with nothing left running."""
    from verifygate.lab.session import stop_every_lab

    endings = [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else [])]

    def interrupt(number: int, frame: object) -> None:
        for ending in endings:  # a second signal must not cut the clean-up short
            signal.signal(ending, lambda number, frame: None)
        # An exception at an arbitrary point, inside an import say, can be swallowed or turned into another.
        if not stop_every_lab():
            raise KeyboardInterrupt

    for ending in endings:
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, interrupt)


def run_gate(options: Options, amend: "Amend | None" = None) -> "Report":
    from dataclasses import replace

    from verifygate.cli.progress import ProgressBar
    from verifygate.gate.check import run_check

    end_on_signals()
    meter = ProgressBar()
    try:
        return replace(run_check(options, meter, amend), command=shlex.join(["verifygate", *sys.argv[1:]]))
    finally:
        meter.close()
