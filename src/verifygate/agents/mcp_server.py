"""The Model Context Protocol server. Each call runs a command in a process of its own, which cancelling ends."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from verifygate import __version__
from verifygate.reports.json_report import parse_json
from verifygate.reports.todo import render_todo, todo

_INSTRUCTIONS = (
    "Shows whether a change is tested. Call `check`; write a test for each entry of `todo`; call `recheck` after each "
    "edit to tests; end with `check`. Only a person may waive anything."
)
_PREFIX = "verifygate: "
_LONGEST_LINE = 1 << 24


def _words(*given: str | None) -> list[str]:
    """A value never becomes an option: some options run commands."""
    if wrong := [word for word in given if word and word.startswith("-")]:
        raise ToolError(f"{wrong[0]} is not a branch, a commit or an id. Give a name that does not start with a dash.")
    return [word for word in given if word]


async def _run(arguments: Sequence[str], context: Context) -> str:
    """Its standard output. The command's lines of progress are passed on, and numbered."""
    command, said = [sys.executable, "-P", "-m", "verifygate", *arguments], list[str]()
    with tempfile.TemporaryFile() as output:
        async with await anyio.open_process(command, stdin=subprocess.DEVNULL, stdout=output) as process:
            assert process.stderr is not None
            lines = BufferedByteReceiveStream(process.stderr)
            try:
                with contextlib.suppress(anyio.IncompleteRead):
                    while True:
                        said.append((await lines.receive_until(b"\n", _LONGEST_LINE)).decode(errors="replace"))
                        if said[-1].startswith(_PREFIX):
                            await context.report_progress(len(said), message=said[-1].removeprefix(_PREFIX))
            except anyio.get_cancelled_exc_class():
                await _end(process)
                raise
        output.seek(0)
        if text := output.read().decode(errors="replace"):
            return text
    raise ToolError("\n".join(said[-20:]) or f"verifygate ended with status {process.returncode}, and said nothing.")


async def _end(process: anyio.abc.Process) -> None:
    """As Ctrl-C does: the run cleans up, and keeps what it has for the next."""
    with anyio.move_on_after(30, shield=True), contextlib.suppress(ProcessLookupError):
        process.terminate()
        async for _ in process.stderr or ():  # type: ignore[union-attr]
            pass
        await process.wait()


def make_server(python: str | None) -> MCPServer:
    server = MCPServer("verifygate", instructions=_INSTRUCTIONS, version=__version__)
    interpreter, turn = ["--python", python] if python else [], anyio.Lock()

    async def run(context: Context, *arguments: str) -> str:
        async with turn:  # two runs would share the project's services, and the last report
            return await _run(arguments, context)

    @server.tool()
    async def check(
        context: Context, base: str | None = None, affected: bool = False, fail_fast: bool = False
    ) -> dict[str, Any]:
        """Judge the working tree against `base`, by default the remote's default branch.

        Returns the `verdict` (pass, fail or inconclusive) and `todo`: what blocks, each with a place and action.
        `affected` runs only the tests that the change can reach; `fail_fast` stops at the first thing that blocks.
        """
        flags = [*interpreter, *["--affected"] * affected, *["--fail-fast"] * fail_fast]
        report = parse_json(await run(context, "check", *_words(base), *flags, "--no-github", "--json", "-"), "check")
        return dict(json.loads(render_todo(todo(report), verdict=report.verdict, done=report.done, stale=False)))

    @server.tool()
    async def show(context: Context, id: str | None = None) -> dict[str, Any]:
        """What blocks in the last report; or with an `id` from `todo`, that one thing in full, as `text`."""
        text = await _run(["show", *(_words(id) or ["--json"])], context)
        return {"text": text} if id else dict(json.loads(text))

    @server.tool()
    async def recheck(context: Context, ids: Sequence[str] = ()) -> dict[str, Any]:
        """After an edit to tests, run again what blocked, or only these `ids`. It never replaces `check`."""
        return dict(json.loads(await run(context, "recheck", *_words(*ids), "--json")))

    @server.tool()
    async def suggest(context: Context, base: str | None = None, write: bool = False) -> dict[str, Any]:
        """Find tests that kill the change's surviving mutants. With `write`, add them to the suite."""
        flags = [*interpreter, *["--write"] * write]
        return dict(json.loads(await run(context, "suggest", *_words(base), *flags, "--json", "-")))

    return server
