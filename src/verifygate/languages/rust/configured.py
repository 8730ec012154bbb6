"""A `runner` in Cargo's settings, such as an emulator, through which each test binary must still go."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

_SCRIPT = "verifygate-runner"


def may_name_a_runner(folder: Path, env: Mapping[str, str]) -> bool:
    homes = [above / ".cargo" for above in (folder, *folder.parents)]
    homes.append(Path(env.get("CARGO_HOME") or Path(env.get("HOME", "/"), ".cargo")))
    files = (file for home in homes for file in (home / "config", home / "config.toml") if file.is_file())
    in_variables = any(re.fullmatch(r"CARGO_TARGET_\w+_RUNNER", name) for name in env)
    return in_variables or any(b"runner" in file.read_bytes() for file in files)


def runner_in(said: str, target: str, version: str) -> tuple[str, list[str]] | None:
    """The variable that overrides the runner, and its words, from what `cargo test --verbose -- --list` said.

    Cargo alone knows which of its tables applies.
    """
    found, host = re.search(r"(?m)^\s*Running `(.*) --list`$", said), re.search(r"(?m)^host: (\S+)", version)
    if not (found and host):
        return None
    *runner, binary = shlex.split(found[1])
    folders = Path(os.path.relpath(binary, target)).parts
    triple = host[1] if folders[0] == "debug" else folders[0]
    return "CARGO_TARGET_{}_RUNNER".format(re.sub(r"\W", "_", triple).upper()), runner


def around(wrapper: str, variable: str, home: Path, env: Mapping[str, str]) -> dict[str, str]:
    """The variables under which Cargo runs that shell code, and tests see their own.

    Cargo splits its variable at spaces, so the script is found through PATH.
    """
    own = f"export {variable}={shlex.quote(env[variable])}" if variable in env else f"unset {variable}"
    (script := home / "runner" / _SCRIPT).parent.mkdir(exist_ok=True)
    script.write_text(f'#!/bin/sh\n{own}\nPATH="${{PATH#*:}}"\n{wrapper}\n')
    script.chmod(0o755)
    return {variable: _SCRIPT, "PATH": f"{script.parent}:{env.get('PATH', '')}"}
