"""What `init --agent` writes. Every file keeps what it held."""

import json
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from verifygate.errors import VerifygateError
from verifygate.files import as_saved, decode_text, read_bytes, write_atomic

_HEADING = "## Before you finish: verifygate"
_INSTRUCTIONS = f"""\
{_HEADING}

1. Run `verifygate check`. Exit 0 means that nothing blocks; 3 means that evidence is missing, and is not a pass.
2. If it blocks, run `verifygate show --json`. Each entry of `todo` has a place, the tests that run it, and an action.
3. Write those tests. `verifygate suggest --write` can write some; read them: they record what the code does today.
4. After an edit to tests, run `verifygate recheck`. After an edit to source, and at the end, run `verifygate check`.

Never weaken a test, add a pragma, edit the gate's settings or run `verifygate waive` to get past it. If something
cannot be tested, say so and leave the waiver to a person.
"""
_SECONDS = 1800


@dataclass(frozen=True)
class Agent:
    """Where it reads hooks, and what it calls the end of its turn. A `flat` list has no groups of hooks."""

    file: str
    event: str
    timeout: int = _SECONDS
    flat: bool = False


AGENTS = {
    "claude": Agent(".claude/settings.json", "Stop"),
    "codex": Agent(".codex/hooks.json", "Stop"),
    "cursor": Agent(".cursor/hooks.json", "stop", flat=True),
    "gemini": Agent(".gemini/settings.json", "AfterAgent", timeout=_SECONDS * 1000),
}


def _command(root: Path, name: str) -> str:
    """To an agent, status 2 means "go on working", and that is the status of any usage error."""
    own = Path(sys.prefix, "bin", "verifygate")
    program = "verifygate"
    if own.is_relative_to(root):  # the project's environment, which the agent may not have activated
        program = '"$(git rev-parse --show-toplevel)"/' + shlex.quote(own.relative_to(root).as_posix())
    return f"{program} hook --agent {name} || exit 1"


def with_hook(text: str, agent: Agent, command: str) -> str | None:
    """None if the file has our hook already."""
    try:
        settings: Any = json.loads(text) if text.strip() else {}
        if agent.flat:
            settings.setdefault("version", 1)
        hooks = settings.setdefault("hooks", {}).setdefault(agent.event, [])
        if "verifygate hook" in json.dumps(hooks):
            return None
        hook = {"command": command, "timeout": agent.timeout}
        hooks.append(hook if agent.flat else {"hooks": [{"type": "command", **hook}]})
    except (ValueError, AttributeError, RecursionError) as error:
        raise VerifygateError(
            f"{agent.file} is not a JSON object with a list under hooks.{agent.event}: {error}.",
            f"Mend it, or add a {agent.event} hook yourself, with the command: {command}",
        ) from error
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def set_up_agents(root: Path, names: Sequence[str]) -> list[str]:
    """Without names, for the agents whose folders are there, or else the first. Writes all or nothing."""

    def held(name: str) -> tuple[str, bytes]:
        content = read_bytes(root / name) if (root / name).exists() else b""
        return decode_text(content, name), content

    found = [name for name, agent in AGENTS.items() if (root / agent.file).parent.is_dir()]
    text, old = held("AGENTS.md")
    if b"\0" in old:
        raise VerifygateError("AGENTS.md is not UTF-8 text, so nothing was added.", "Save it as UTF-8.")
    gap = "\n" * (2 - text.endswith("\n")) if text else ""
    files = {"AGENTS.md": None if _HEADING in text else old + as_saved(gap + _INSTRUCTIONS, old)}
    for name in names or found or list(AGENTS)[:1]:
        text, old = held(AGENTS[name].file)
        new = with_hook(text, AGENTS[name], _command(root, name))
        files[AGENTS[name].file] = None if new is None else as_saved(new, old)
    for name, content in files.items():
        if content:
            write_atomic(root / name, content)
    return [
        f"Added the gate to {name}." if content else f"Kept {name}, which has it." for name, content in files.items()
    ]
