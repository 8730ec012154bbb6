"""How work in progress is announced."""


class Progress:
    """Says nothing; the command line's subclass draws a bar. Called from any thread."""

    def start(self, task: str, total: int | None = None) -> None:
        """A task begins, with `total` steps where that is known."""

    def advance(self, task: str) -> None:
        """One step of the task is done."""

    def finish(self, task: str) -> None:
        """The task is over."""
