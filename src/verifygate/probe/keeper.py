"""Runs one command and lets nothing of it outlive the gate.

    python -S keeper.py MEMORY CPU_SECONDS RELAY COMMAND...

The gate holds our standard input open. It closes however the gate ends, SIGKILL included, and we then
kill the command with all its descendants. With RELAY 1, what arrives there is passed on to the command.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import procs, resident
else:
    import procs
    import resident

NOT_STARTED = 127


def _follow_the_gate(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(0, 1 << 16):
            if child.stdin:
                child.stdin.write(data)
                child.stdin.flush()
    if child.stdin and sys.platform != "linux":
        # Orphans cannot be adopted here, so give a server a moment to end its own children.
        with contextlib.suppress(OSError):
            child.stdin.close()
        time.sleep(0.3)
    procs.kill_group(child.pid)


def main() -> int:
    memory, cpu, relay, *command = sys.argv[1:]
    procs.adopt_orphans()
    procs.set_limits(int(memory) or None, float(cpu) or None)
    # A gate started in the background inherits Ctrl-C ignored, and tests must not.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    stdin = subprocess.PIPE if relay == "1" else subprocess.DEVNULL
    try:
        child = subprocess.Popen(command, stdin=stdin, start_new_session=True)
    except OSError as error:
        print(f"cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        return NOT_STARTED
    threading.Thread(target=_follow_the_gate, args=(child,), daemon=True).start()
    if sys.platform == "darwin" and int(memory):
        resident.cap_group(child.pid, int(memory))
    status = child.wait()
    procs.kill_group(child.pid)
    procs.kill_orphans()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main())
