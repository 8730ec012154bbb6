"""The program through which Go starts each test program, such as an emulator or `sudo`."""

import re
import shutil
from collections.abc import Mapping

_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|(\S+)""")


def executor_in(env: Mapping[str, str], path: str | None) -> list[str]:
    """By what `go env` says: the last `-exec` in GOFLAGS, or for another system a `go_OS_ARCH_exec` on the path."""
    flags = (word.lstrip("-").partition("=") for word in _words(env["GOFLAGS"]))
    if named := [value for name, _, value in flags if name == "exec"]:
        return _words(named[-1])
    is_native = (env["GOOS"], env["GOARCH"]) == (env["GOHOSTOS"], env["GOHOSTARCH"])
    usual = None if is_native else shutil.which(f"go_{env['GOOS']}_{env['GOARCH']}_exec", path=path)
    return [usual] if usual else []


def _words(text: str) -> list[str]:
    """Go knows quotes only around a whole word, and no escapes."""
    return ["".join(found) for found in _WORD.findall(text)]
