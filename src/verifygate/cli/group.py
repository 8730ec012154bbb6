"""The group of commands, and what becomes of an error in one."""

import importlib
import pkgutil
import sys

import click

from verifygate import __version__
from verifygate.cli import commands
from verifygate.cli.say import plain
from verifygate.errors import ExitCode, VerifygateError

_GROUPS = {
    "Judge a change": ("check", "show", "recheck", "suggest", "waive"),
    "Set up": ("init", "doctor", "backtest"),
    "In CI": ("merge", "report", "evidence"),
    "For coding agents": ("mcp", "hook"),
    "Performance": ("pin", "propose"),
    "Code that has no tests, and risky changes": ("audit", "net", "playbook", "spike"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _GROUPS.items():
            found = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl([(name.ljust(8), one.get_short_help_str(100)) for name, one in found if one])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="verifygate")
def cli() -> None:
    """Show that a change is tested. Start with: verifygate check origin/main"""


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(cli.main(prog_name="verifygate", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(ExitCode.USAGE)
    except click.Abort:
        raise KeyboardInterrupt from None
    except VerifygateError as error:
        click.echo(f"verifygate: {plain(str(error))}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        remedy = "Check that path, its rights and the free space on its disk (TMPDIR chooses where snapshots go)."
        click.echo(f"verifygate: {plain(str(error))}\n{remedy}", err=True)
        sys.exit(ExitCode.USAGE)
    except Exception as error:  # Python's own status for a crash, 1, would read as a verdict
        click.echo(f"verifygate: internal error, so there is no verdict: {plain(repr(error))}", err=True)
        click.echo(f"Please report it, with the details in {_details()}", err=True)
        sys.exit(ExitCode.INCONCLUSIVE)


def _details() -> str:
    import tempfile
    import traceback

    with tempfile.NamedTemporaryFile("w", prefix="verifygate-crash-", suffix=".txt", delete=False) as file:
        traceback.print_exc(file=file)
    return file.name
