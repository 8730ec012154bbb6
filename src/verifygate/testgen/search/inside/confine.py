"""Has the kernel keep this process, and those that it forks, to some folders (landlock(7)). There is no way back."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import struct
import sys
from collections.abc import Iterable

MOST_FILE_BYTES = 256 << 20
_CREATE, _ADD_RULE, _RESTRICT, _PR_SET_NO_NEW_PRIVS = 444, 445, 446, 38
_EXECUTE, _WRITE_FILE, _READS, _TRUNCATE = 1, 2, 4 | 8, 1 << 14
_TCP, _OTHER_PROCESSES = 3, 3


def confine(folders: Iterable[str]) -> None:
    """No file is written elsewhere and no program started. Newer kernels also stop TCP, and signals to others."""
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (MOST_FILE_BYTES, hard))
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None, use_errno=True)
    system = libc.syscall

    def call(*arguments: object) -> int:
        return int(system(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)))

    if (version := call(_CREATE, None, 0, 1)) < 1:
        return
    files = ((1 << (12 + min(version, 3))) - 1) & ~_READS
    handled = struct.pack("QQQ", files, _TCP * (version >= 4), _OTHER_PROCESSES * (version >= 6))
    rules = call(_CREATE, handled, len(handled), 0)
    rights = {**dict.fromkeys(folders, files & ~_EXECUTE), os.devnull: files & (_WRITE_FILE | _TRUNCATE)}
    for path, allowed in rights.items():
        place = os.open(path, os.O_PATH)
        call(_ADD_RULE, rules, 1, struct.pack("=Qi", allowed, place), 0)
        os.close(place)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if call(_RESTRICT, rules, 0):
        raise OSError(ctypes.get_errno(), "the search could not be confined")
    os.close(rules)
