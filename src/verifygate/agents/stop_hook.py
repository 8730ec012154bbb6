"""Whether an agent may end its turn. It is sent back a few times at most, so the hook cannot loop for ever."""

import contextlib
import json
from dataclasses import dataclass

import msgspec

from verifygate.errors import VerifygateError
from verifygate.files import state_folder, write_atomic
from verifygate.lab.tree import digests_of
from verifygate.model.change import Change
from verifygate.model.ids import digest
from verifygate.model.report import Report
from verifygate.reports.todo import lines_of, todo

MOST_RETURNS = 3
_MOST_ENTRIES = 8
_MOST_CONVERSATIONS = 20
_NAME = "stop-hook.json"


@dataclass(frozen=True)
class Event:
    """The little that is read of what an agent sends. Each agent has its own name for a conversation."""

    session_id: str = ""
    conversation_id: str = ""
    status: str = "completed"


@dataclass(frozen=True)
class Turn:
    """How many times in a row the agent was sent back, and a digest of the files with which it was last let go."""

    returns: int = 0
    let_go: str = ""


def read_event(data: bytes) -> Event:
    try:
        return msgspec.json.decode(data.strip() or b"{}", type=Event)
    except msgspec.DecodeError as error:
        raise VerifygateError(f"The hook's input is not an agent's event: {error}.", "An agent runs this.") from error


def next_turn(turn: Turn, is_blocked: bool, files: str) -> Turn:
    if not is_blocked:
        return Turn()
    if turn.returns >= MOST_RETURNS or turn.let_go == files:
        return Turn(let_go=files)
    return Turn(turn.returns + 1)


def sends_back(change: Change, event: Event, is_blocked: bool) -> bool:
    """Never, unless that can be counted: an error in writing the count is raised."""
    turns, name, root = {}, digest(event.session_id, event.conversation_id), change.root
    files = digest(digests_of(change))
    with contextlib.suppress(OSError, msgspec.DecodeError):
        turns = msgspec.json.decode((root / ".verifygate" / _NAME).read_bytes(), type=dict[str, Turn])
    turns[name] = turn = next_turn(turns.pop(name, Turn()), is_blocked, files)
    write_atomic(state_folder(root) / _NAME, msgspec.json.encode(dict(list(turns.items())[-_MOST_CONVERSATIONS:])))
    return turn.returns > 0


def reason(report: Report) -> str:
    entries = todo(report)
    more = [f"  and {len(entries) - _MOST_ENTRIES} more: `verifygate show --json`"] if entries[_MOST_ENTRIES:] else []
    close = "Mend these, with `verifygate recheck` after each edit to tests. Do not waive them or weaken a test."
    return "\n".join([f"verifygate: {report.verdict.upper()}", *lines_of(entries[:_MOST_ENTRIES]), *more, close])


def answer(agent: str, sent_back: str = "", for_the_user: str = "") -> str:
    """What the agent reads on standard output."""
    if agent == "cursor":
        return json.dumps({"followup_message": sent_back} if sent_back else {})
    if sent_back:
        return json.dumps({"decision": "deny" if agent == "gemini" else "block", "reason": sent_back})
    return json.dumps({"systemMessage": for_the_user} if for_the_user else {})
