"""The I/O guard for compiled tests: runs a program, and refuses its system calls for I/O. Linux 5.5 or later.

    python -S guard.py FOLDER PROGRAM...

FOLDER holds `job`, and the `log` to which each fact is appended. The program may use the files in it.
The kernel hands each such call to us (seccomp_unotify(2)), so it does not matter which library makes it.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import json
import os
import re
import socket
import struct
import sys
import threading
from typing import NoReturn

NOT_ARMED = 127
FILES, NETWORK, SUBPROCESS = "filesystem", "network", "subprocess"
# Each call's name, its number on x86-64 and on ARM64, and which of its arguments is a path.
_CALLS = {
    FILES: """open 2 - 0, creat 85 - 0, openat 257 56 1, openat2 437 437 1, stat 4 - 0, lstat 6 - 0,
        newfstatat 262 79 1, statx 332 291 1, access 21 - 0, faccessat 269 48 1, faccessat2 439 439 1, readlink 89 - 0,
        readlinkat 267 78 1, mkdir 83 - 0, mkdirat 258 34 1, rmdir 84 - 0, unlink 87 - 0, unlinkat 263 35 1,
        rename 82 - 0, renameat 264 38 1, renameat2 316 276 1, link 86 - 0, linkat 265 37 1, symlink 88 - 1,
        symlinkat 266 36 2, chmod 90 - 0, fchmodat 268 53 1, fchmodat2 452 452 1, chown 92 - 0, lchown 94 - 0,
        fchownat 260 54 1, truncate 76 45 0, mknod 133 - 0, mknodat 259 33 1, utime 132 - 0, utimes 235 - 0,
        futimesat 261 - 1, utimensat 280 88 1, statfs 137 43 0, chdir 80 49 0, getcwd 79 17 -, setxattr 188 5 0,
        lsetxattr 189 6 0, getxattr 191 8 0, lgetxattr 192 9 0, listxattr 194 11 0, llistxattr 195 12 0,
        removexattr 197 14 0, lremovexattr 198 15 0, inotify_add_watch 254 27 1, name_to_handle_at 303 264 1,
        open_by_handle_at 304 265 -, chroot 161 51 0, mount 165 40 1""",
    # A ring does I/O with no further call.
    NETWORK: "socket 41 198 -, connect 42 203 -, bind 49 200 -, io_uring_setup 425 425 -",
    SUBPROCESS: "fork 57 - -, vfork 58 - -, clone 56 220 -, clone3 435 435 -, execve 59 221 0, execveat 322 281 1,"
    " kill 62 129 -",
    "": "write 1 64 -",
}
# The kernel's name for each architecture, its column above, and the number of seccomp(2).
_MACHINES = {"x86_64": (0xC000003E, 0, 317), "aarch64": (0xC00000B7, 1, 277)}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _ASK, _X32_CALLS, _CLONE_THREAD = 0x7FFF0000, 0x7FC00000, 0x40000000, 0x10000
_PR_SET_NO_NEW_PRIVS, _SET_MODE_FILTER, _NEW_LISTENER = 38, 1, 8
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTICE = struct.Struct("QIIiIQ6Q")

_BEGINS = re.compile(rb'=== (?:RUN|CONT) +(\S+)|"event": "started", "name": "([^"]+)"')
_AT_START = re.compile(r"/proc/self/(?:maps|cgroup|mountinfo|auxv|exe)$|/sys/(?:kernel/mm|fs/cgroup)/")
# The C library sizes its heaps by these, and Go's `testing` looks for a fuzz test's seeds.
_AT_ANY_TIME = re.compile(r"/dev/null$|/proc/sys/vm/overcommit_memory$|/sys/devices/system/cpu/\w+$|testdata/fuzz/")
_LIBC = ctypes.CDLL(None, use_errno=True)


def _watched(column: int) -> dict[int, tuple[str, str, str]]:
    """Each call's group, name and path argument, by its number."""
    rows = ((group, *row.split()) for group, table in _CALLS.items() for row in table.split(","))
    return {int(row[2 + column]): (row[0], row[1], row[4]) for row in rows if row[2 + column] != "-"}


def _install(architecture: int, column: int, seccomp: int) -> int:
    """Returns the descriptor on which the calls arrive. A new thread, and a write to any but standard output, pass."""
    numbers = {name: number for number, (_, name, _) in _watched(column).items()}
    ask, allow = (_RETURN, 0, 0, _ASK), (_RETURN, 0, 0, _ALLOW)
    # Each step: what to do, how many steps to skip if true and if false, and the operand.
    steps = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 1, 0, architecture),
        ask,
        (_LOAD, 0, 0, 0),
        (_IF_AT_LEAST, 0, 1, _X32_CALLS),
        ask,
    ]
    steps += [
        (_IF_EQUAL, 0, 4, numbers.pop("clone")),
        (_LOAD, 0, 0, 16),
        (_IF_ANY_BIT, 0, 1, _CLONE_THREAD),
        allow,
        ask,
    ]
    steps += [(_IF_EQUAL, 0, 4, numbers.pop("write")), (_LOAD, 0, 0, 16), (_IF_EQUAL, 1, 0, 1), allow, ask]
    for number in numbers.values():
        steps += [(_IF_EQUAL, 0, 1, number), ask]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in (*steps, allow)))
    program = struct.pack("HP", len(steps) + 1, ctypes.addressof(code))
    _LIBC.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if (listener := _LIBC.syscall(*map(ctypes.c_long, (seccomp, _SET_MODE_FILTER, _NEW_LISTENER)), program)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(listener)


def _become(command: list[str], machine: tuple[int, int, int], channel: socket.socket) -> NoReturn:
    """In the child. It first tries each group, for the guard to see that it is stopped."""
    try:
        socket.send_fds(channel, [b"."], [listener := _install(*machine)])
        os.close(listener)
        for attempt in (lambda: os.stat("/"), socket.socket, lambda: os.fork() or os._exit(0)):
            with contextlib.suppress(OSError):
                attempt()
        os.execv(command[0], command)
    except OSError as error:
        print(f"The guard cannot be armed: {error.strerror}.", file=sys.stderr, flush=True)
    os._exit(NOT_ARMED)


class Guard:
    def __init__(self, folder: str, child: int, machine: tuple[int, int, int]) -> None:
        with open(os.path.join(folder, "job")) as job:
            self._allowed = json.load(job)["allow"]
        self._log = os.open(os.path.join(folder, "log"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._own, self._child = folder + os.sep, child
        self._architecture, self._calls = machine[0], _watched(machine[1])
        self._untried: set[str] | None = {FILES, NETWORK, SUBPROCESS}
        self._test = ""

    def serve(self, listener: int) -> None:
        while True:
            notice = ctypes.create_string_buffer(_NOTICE.size)
            if _LIBC.ioctl(listener, ctypes.c_ulong(_RECEIVE), notice):
                continue  # the caller was interrupted, and will call again
            key, thread, _, number, architecture, address, *arguments = _NOTICE.unpack(notice.raw)
            call = self._calls.get(number) if architecture == self._architecture else None
            error = self._judge(thread, call or (SUBPROCESS, "a call of another architecture", "-"), address, arguments)
            _LIBC.ioctl(listener, ctypes.c_ulong(_SEND), struct.pack("QqiI", key, 0, -error, 0 if error else _CONTINUE))

    def _judge(self, thread: int, call: tuple[str, str, str], address: int, arguments: list[int]) -> int:
        """The error with which to refuse the call, or 0."""
        group, name, at = call
        if name == "write":
            for found in _BEGINS.finditer(_memory(thread, arguments[1], min(arguments[2], 4096)) or b""):
                self._test = os.fsdecode(found[1] or found[2])
            return 0
        if name == "clone3":  # its flags are out of the filter's sight, and the C library falls back on `clone`
            return errno.ENOSYS
        read = None if at == "-" else _memory(thread, arguments[int(at)], 4096) if arguments[int(at)] else b""
        path = None if read is None else os.fsdecode(read.partition(b"\0")[0])
        if self._untried is not None:
            return self._in_the_trial(group, name, path)
        if (group == FILES and self._is_no_io(thread, path, address)) or (name, arguments[0]) == ("kill", self._child):
            return 0
        if (group := "randomness" if path in ("/dev/urandom", "/dev/random") else group) in self._allowed:
            return 0
        what = f"{name} {path!r}" if path else name
        self._say(kind="trip", group=group, what=what, place=self._test or "start-up", test=self._test)
        return errno.EPERM

    def _in_the_trial(self, group: str, name: str, path: str | None) -> int:
        assert self._untried is not None
        if name != "execve":
            self._untried.discard(group if group != FILES or path == "/" else "")
            return errno.EPERM
        self._say(kind="armed", unguarded=sorted(self._untried))
        self._untried = None
        return 0

    def _is_no_io(self, thread: int, path: str | None, address: int) -> bool:
        """An empty path stands for a descriptor that the program has already."""
        if path is None:
            return False
        path = path and os.path.normpath(path)
        if not path or path.startswith(self._own) or _AT_ANY_TIME.match(path):
            return True
        return not self._test and bool(_AT_START.match(path) or _is_the_loaders(thread, address))

    def _say(self, **fact: object) -> None:
        os.write(self._log, json.dumps(fact).encode() + b"\n")


def _memory(thread: int, address: int, size: int) -> bytes | None:
    try:
        with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)
    except (OSError, OverflowError):
        return None


def _is_the_loaders(thread: int, address: int) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{thread}/maps", errors="replace") as maps:
        spans = re.findall(r"(?m)^(\w+)-(\w+) .*/ld-[^/\n]*\.so[.\d]*$", maps.read())
        return any(int(start, 16) <= address < int(end, 16) for start, end in spans)
    return False


def main() -> int:
    folder, *command = sys.argv[1:]
    if sys.platform != "linux" or not (machine := _MACHINES.get(os.uname().machine)):
        print("The guard cannot be armed: it needs Linux on x86-64 or ARM64.", file=sys.stderr)
        return NOT_ARMED
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        _become(command, machine, theirs)
    theirs.close()
    for listener in socket.recv_fds(ours, 1, 1)[1]:
        threading.Thread(target=Guard(folder, child, machine).serve, args=(listener,), daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main())
