"""The server, through the SDK's own client."""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters
from samples import START, fee_change

SLOW = """
    import os, pathlib, time

    def test_should_wait():
        pathlib.Path(os.environ["SCRATCH"], "started").touch()
        time.sleep(120)
"""


def session(repo, talk):
    async def main():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "verifygate", "mcp"], cwd=repo.root, env=repo.env
        )
        with anyio.fail_after(100):
            async with Client(server) as client:
                await talk(client)

    anyio.run(main)


def test_should_go_from_blocked_to_green_when_an_agent_uses_only_the_tools(repo):
    repo.change(START, fee_change(5, 500))
    heard = []

    async def hear(progress, total, message):
        heard.append(message)

    async def talk(client):
        async def call(name, **arguments):
            result = await client.call_tool(name, arguments, progress_callback=hear)
            return result.content[0].text if result.is_error else result.structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == {"check", "show", "recheck", "suggest"}
        assert "Run `verifygate check` first" in await call("show")
        assert "does not start with a dash" in await call("check", base="--test-command=true")
        blocked = await call("check", base="base")
        assert (blocked["verdict"], blocked) == ("fail", await call("show"))
        assert "fees.py:2" in (await call("show", id=blocked["todo"][0]["id"]))["text"]
        await call("suggest", base="base", write=True)
        assert (await call("recheck"))["settled"] == [one["id"] for one in blocked["todo"]]
        assert (await call("check", base="base"))["verdict"] == "pass"

    session(repo, talk)

    assert "running the suite: python -m pytest" in heard


def test_should_end_the_run_and_go_on_serving_when_a_call_is_cancelled(repo):
    repo.change(START, {"test_slow.py": SLOW})
    last = repo.root / ".verifygate/last.json"

    async def until(path):
        while not path.exists():
            await anyio.sleep(0.05)

    async def talk(client):
        async with anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "check", {"base": "base"})
            await until(repo.root.parent / "started")
            calls.cancel_scope.cancel()
        await until(last)
        assert (await client.call_tool("show")).structured_content["verdict"] == "inconclusive"

    session(repo, talk)

    assert json.loads(last.read_text())["interrupted"]
