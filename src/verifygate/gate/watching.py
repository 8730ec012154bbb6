"""What a run finds, as it finds it: which of that is worth telling, and when `--fail-fast` has seen enough."""

from collections.abc import Sequence

from verifygate.lab.budget import Budget
from verifygate.lab.progress import Progress
from verifygate.ledger.waivers import Waiver
from verifygate.model.evidence import Mutant, MutantStatus


class Watch(Progress):
    """With a `budget`, the first thing that blocks ends it. The items that are `advisory` block nothing."""

    def __init__(
        self, shown: Progress, waivers: Sequence[Waiver], advisory: Sequence[str], budget: Budget | None
    ) -> None:
        self._shown, self._advisory, self._budget = shown, advisory, budget
        self._are_final = True
        self._waived = {waiver.id for waiver in waivers}
        self._with_waived_rows = {waiver.path for waiver in waivers if waiver.id.startswith("r-")}

    def start(self, task: str, total: int | None = None) -> None:
        self._shown.start(task, total)

    def advance(self, task: str) -> None:
        self._shown.advance(task)

    def finish(self, task: str) -> None:
        self._shown.finish(task)

    def escaped(self, mutant: Mutant) -> None:
        """Whether a waiver still holds is decided later, so any that might is enough to go on."""
        is_unreached = mutant.status is MutantStatus.NO_COVERAGE
        may_be_waived = mutant.id in self._waived or (is_unreached and mutant.path in self._with_waived_rows)
        if may_be_waived or not self._are_final:
            return
        self._shown.escaped(mutant)
        if not mutant.of_a_message:
            self._fails("mutation")

    def doubt_escapes(self) -> None:
        self._are_final = False

    def suite_failed(self) -> None:
        self._fails("suite")

    def _fails(self, item: str) -> None:
        if self._budget and item not in self._advisory:
            self._budget.end()
