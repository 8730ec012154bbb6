"""Exit statuses, and the one exception that is shown to people without a traceback."""

from enum import IntEnum


class ExitCode(IntEnum):
    PASS = 0
    BLOCKED = 1
    USAGE = 2
    INCONCLUSIVE = 3
    INTERRUPTED = 130


class VerifygateError(Exception):
    """Wrong usage, settings or set-up: what is wrong, and what to do about it."""

    def __init__(self, cause: str, remedy: str = "", *, exit_code: int = ExitCode.USAGE) -> None:
        super().__init__(f"{cause}\n{remedy}".rstrip())
        self.cause = cause
        self.remedy = remedy
        self.exit_code = exit_code
