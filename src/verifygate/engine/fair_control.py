"""When a failure may be put down to an edit. Replays, spikes and planted faults all go by this."""

from verifygate.model.evidence import Outcome


def is_earned(trial: Outcome | None, control: Outcome | None) -> bool:
    """One check has failed with the edit and passed without it.

    A check that was skipped, could not load or was not seen to run (None) has done neither.
    """
    return trial is Outcome.FAILED and control is Outcome.PASSED
