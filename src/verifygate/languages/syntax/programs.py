"""Test programs that a build tool has made, kept so that the same code can be run again without the tool."""

import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from verifygate.lab.copying import remove

_KEEPS = r"""own=$(mktemp -d "${0%/*}/new.XXXXXX") && cp "$1" "$own/" && env -0 > "$own/.env" &&
printf '%s\0' "$PWD" "$@" > "$own/.words"
"""


@dataclass(frozen=True)
class Program:
    """As the tool started it."""

    file: Path
    arguments: tuple[str, ...]
    cwd: Path
    env: dict[str, str]


@dataclass
class Build:
    """It is `whole` if it has every test program. `outputs` are copies of other files that tests may run."""

    programs: dict[tuple[Path, str], Program] = field(default_factory=dict)
    whole: bool = False
    outputs: dict[Path, Path] = field(default_factory=dict)

    def put_outputs_back(self) -> None:
        for place, copy in self.outputs.items():
            remove(place)  # it may be a hard link to the tool's own
            shutil.copy(copy, place)


class Programs:
    """By the digest of the edits that were built. Those that are `lasting` stay, and of the others the newest."""

    def __init__(self, folder: Path, lasting: Iterable[str] = ()) -> None:
        self._folder, self.lasting = folder, set(lasting)
        self.builds: dict[str, Build] = {}

    def wrapper(self, around: Sequence[str]) -> list[str]:
        """The words that a tool puts before each test program, to have it kept, and then run after those `around`."""
        self._folder.mkdir(exist_ok=True)
        (script := self._folder / "keep").write_text(f'{_KEEPS}exec {shlex.join(around)} "$@"\n')
        return ["sh", str(script)]

    def collect(self, edits: str, whole: bool, outputs: Iterable[Path] = ()) -> None:
        """Take in what the wrapper has kept since the last time."""
        for old in self.builds.keys() - self.lasting - {edits}:
            self.forget(old)
        build = self.builds.setdefault(edits, Build())
        (home := self._folder / edits).mkdir(parents=True, exist_ok=True)
        for new in sorted(self._folder.glob("new.*"), key=lambda path: path.stat().st_mtime_ns):
            if program := _read(new.rename(home / new.name)):
                if older := build.programs.get(key := (program.cwd, program.file.name)):
                    remove(older.file.parent)
                build.programs[key] = program
            else:
                whole = False
        for number, place in enumerate(outputs):
            build.outputs[place] = Path(shutil.copy(place, home / str(number)))
        build.whole |= whole

    def forget(self, edits: str) -> None:
        self.builds.pop(edits, None)
        remove(self._folder / edits)


def _read(folder: Path) -> Program | None:
    def words(name: str) -> list[str]:
        return os.fsdecode((folder / name).read_bytes()).split("\0")[:-1]

    try:
        cwd, file, *arguments = words(".words")
    except (OSError, ValueError):  # the run was ended meanwhile
        return None
    env = {name: value for name, _, value in (entry.partition("=") for entry in words(".env"))}
    return Program(folder / os.path.basename(file), tuple(arguments), Path(cwd), env)
