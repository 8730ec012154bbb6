"""How work in progress is announced."""

from verifygate.model.evidence import Mutant


class Progress:
    """Says nothing; the command line's subclass draws a bar. Called from any thread."""

    def start(self, task: str, total: int | None = None) -> None:
        """A task begins, with `total` steps where that is known."""

    def advance(self, task: str) -> None:
        """One step of the task is done."""

    def finish(self, task: str) -> None:
        """The task is over."""

    def escaped(self, mutant: Mutant) -> None:
        """No test has caught this mutant. The report may yet take that back."""

    def suite_failed(self) -> None:
        """The change makes a test fail. Only a run that fails fast waits to know that."""

    def doubt_escapes(self) -> None:
        """From now on, another project's tests may catch a mutant that escapes."""
