"""What the project's `test` script passes to its runner."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from verifygate.languages.projects import NODE_RUNNERS

# Reporting, watching and coverage are the gate's to decide.
_OURS = re.compile(
    r"--(?:watch|coverage|reporters?|outputFile|json|ui|bail|test-reporter|experimental-test-cov|parallel)|-[wRO]$"
)
_TAKES_A_VALUE = re.compile(
    r"-[crtRO]|--(?:config|root|rootDir|dir|project|environment|env|pool|mode|import|require|loader|conditions|exclude"
    r"|maxWorkers|testTimeout|testPath\w+|selectProjects|testMatch|reporters?|outputFile|test-reporter[\w-]*|env-file"
    r"|file|ignore|spec|grep|roots|setupFiles\w*)"
)
_ENDS, _SUBCOMMANDS = ("|", "||", ";", ">", "2>&1"), ("run", "watch", "dev")
_BUILDS = re.compile(r"(?:npx\s+)?(?:tsc|tsup|babel|rollup|esbuild|swc|webpack|vite build)\b(?!.*--noEmit)")


@dataclass(frozen=True)
class Script:
    """`flags` are Node's own, `options` and `paths` the runner's, and `build` a step that comes before the tests."""

    env: dict[str, str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    build: str | None = None

    @property
    def arguments(self) -> tuple[str, ...]:
        return (*self.paths, *self.options)


def read_script(commands: list[str], runner: str, tests: Sequence[str] = ()) -> Script:
    """`tests` are the project's test files, from its folder."""
    index = next((i for i, command in enumerate(commands) if NODE_RUNNERS[runner].search(command)), None)
    if index is None:
        return Script()
    try:
        words = shlex.split(commands[index])
    except ValueError:
        return Script()
    programs = r"--test" if runner == "node:test" else rf"(?:.*/)?_?{runner}(?:\.[cm]?js)?"
    split = next((i for i, word in enumerate(words) if re.fullmatch(programs, word)), len(words))
    before = words[:split]
    env = dict(word.split("=", 1) for word in before if re.match(r"[A-Za-z_]\w*=", word) and "$" not in word)
    node = next((i for i, word in enumerate(before) if word in ("node", "tsx")), None)
    flags = (
        [] if node is None else ["--import=tsx"] * (before[node] == "tsx") + _sorted_out(before[node + 1 :], tests)[0]
    )
    options, paths = _sorted_out(words[split + 1 :], tests)
    paths = [path for path in paths if runner != "vitest" or path not in _SUBCOMMANDS]
    build = next((command for command in commands[:index] if _BUILDS.match(command)), None)
    return Script(env, tuple(flags), tuple(option for option in options if option != "--run"), tuple(paths), build)


def _sorted_out(words: list[str], tests: Sequence[str]) -> tuple[list[str], list[str]]:
    options, paths, pending = [], [], list(words)
    while pending and pending[0] not in _ENDS:
        word = pending.pop(0)
        if not word.startswith("-"):
            paths.append(word)
            continue
        value = [pending.pop(0)] if pending and _is_its_value(word, pending[0], tests) else []
        options += [] if _OURS.match(word) else [word, *value]
    return options, paths


def _is_its_value(option: str, word: str, tests: Sequence[str]) -> bool:
    """After an option that is not known to take one, a word is a value unless it names some tests."""
    if _TAKES_A_VALUE.fullmatch(option):
        return True
    if (
        "=" in option
        or option == "--"
        or word.startswith("-")
        or word in (*_ENDS, *_SUBCOMMANDS)
        or re.search(r"[*{]", word)
    ):
        return False
    return not any(word.removeprefix("./") in test for test in tests) or word.isdigit()
