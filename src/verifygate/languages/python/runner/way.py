"""How one project's tests are run, and reading that from a command that a person typed."""

import re
import shlex
from dataclasses import dataclass

from verifygate.errors import VerifygateError
from verifygate.probe.way import Command

_PYTHON = re.compile(r"(?:.*/)?(?:python[\d.]*|py)(?:\.exe)?")
_EXAMPLES = "`python -m unittest discover -s tests`, `python manage.py test` or `pytest`"


@dataclass(frozen=True)
class Way:
    """Without a `command`, pytest runs the tests, with `args`. `why` says how that was found.

    One that is `guessed` must be seen to run the tests that the change adds or edits.
    """

    command: Command | None = None
    args: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    why: str = ""
    guessed: bool = False


def read_command(text: str) -> Way:
    """As a person would type it."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise VerifygateError(f"The test command `{text}` cannot be read: {error}.", "Close its quotes.") from error
    env = []
    while words and (variable := re.fullmatch(r"(\w+)=(.*)", words[0])):
        env.append((variable[1], variable[2]))
        del words[0]
    words = words[1:] if words and _PYTHON.fullmatch(words[0]) else words
    if words[:1] == ["-W"] and words[1:]:
        env, words = [*env, ("PYTHONWARNINGS", words[1])], words[2:]
    programs = {"pytest": ["-m", "pytest"], "django-admin": ["-m", "django"]}
    words[:1] = programs.get(words[0], words[:1]) if words else []
    if words[:2] == ["-m", "pytest"]:
        return Way(None, tuple(words[2:]), tuple(env), "as named")
    is_python = bool(words) and (words[0].endswith(".py") or (words[0] == "-m" and len(words) > 1))
    if not is_python or any(word in ("&&", "||", "|", ";") for word in words):
        raise VerifygateError(f"The test command `{text}` is not one run of Python.", f"Give one such as {_EXAMPLES}.")
    return Way(Command(tuple(words)), (), tuple(env), "as named")
