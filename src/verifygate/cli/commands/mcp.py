"""`verifygate mcp`."""

from importlib.util import find_spec

import click

from verifygate.errors import VerifygateError


@click.command("mcp")
@click.option("--python", metavar="P", help="The project's interpreter or environment.")
def command(python: str | None) -> None:
    """Serve check, show, recheck and suggest to a coding agent.

    It speaks the Model Context Protocol on standard input and output, for the repository around the current folder.
    """
    if not find_spec("mcp"):
        raise VerifygateError("The MCP server needs the `mcp` extra.", "Install verifygate again, as verifygate[mcp].")
    from verifygate.agents.mcp_server import make_server

    make_server(python).run()
