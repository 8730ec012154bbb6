"""What the project's `test` script passes to its runner."""

import re
import shlex
from dataclasses import dataclass, field

from verifygate.languages.projects import NODE_RUNNERS

# Reporting, watching and coverage are the gate's to decide.
_OURS = re.compile(r"--(?:watch|coverage|reporters?|outputFile|json|ui|bail|test-reporter|experimental-test-cov)|-w$")
_TAKES_A_VALUE = re.compile(
    r"-[crt]|--(?:config|root|rootDir|dir|project|environment|env|pool|mode|import|require|loader|conditions|exclude"
    r"|maxWorkers|testTimeout|testPath\w+|selectProjects|testMatch|reporters?|outputFile|test-reporter[\w-]*|env-file)"
)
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


def read_script(commands: list[str], runner: str) -> Script:
    index = next((i for i, command in enumerate(commands) if NODE_RUNNERS[runner].search(command)), None)
    if index is None:
        return Script()
    try:
        words = shlex.split(commands[index])
    except ValueError:
        return Script()
    programs = r"--test" if runner == "node:test" else rf"(?:.*/)?{runner}(?:\.[cm]?js)?"
    split = next((i for i, word in enumerate(words) if re.fullmatch(programs, word)), len(words))
    before = words[:split]
    env = dict(word.split("=", 1) for word in before if re.match(r"[A-Za-z_]\w*=", word) and "$" not in word)
    node = next((i for i, word in enumerate(before) if word in ("node", "tsx")), None)
    flags = [] if node is None else ["--import=tsx"] * (before[node] == "tsx") + _sorted_out(before[node + 1 :])[0]
    options, paths = _sorted_out(words[split + 1 :])
    paths = [path for path in paths if runner != "vitest" or path not in ("run", "watch", "dev")]
    build = next((command for command in commands[:index] if _BUILDS.match(command)), None)
    return Script(env, tuple(flags), tuple(option for option in options if option != "--run"), tuple(paths), build)


def _sorted_out(words: list[str]) -> tuple[list[str], list[str]]:
    options, paths, pending = [], [], list(words)
    while pending and pending[0] not in ("|", "||", ";", ">", "2>&1"):
        word = pending.pop(0)
        if not word.startswith("-"):
            paths.append(word)
            continue
        value = [pending.pop(0)] if pending and _TAKES_A_VALUE.fullmatch(word) else []
        options += [] if _OURS.match(word) else [word, *value]
    return options, paths
