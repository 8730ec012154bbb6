from verifygate.engine.runner import Ending
from verifygate.languages.python.runner.results import Transcript

STARTED = b'{"kind": "Started", "limit": 5, "id": "test_a.py::test_one"}\n'


def test_should_blame_no_test_when_a_message_was_written_in_part():
    said = Transcript.read(STARTED + b'{"kind": "Tested", "id": "te' + STARTED, 1, False, "")
    assert (said.ending, said.torn, said.pending) == (Ending.FAULT, True, None)
    assert "results was lost" in said.explanation


def test_should_blame_the_running_test_when_its_process_dies_between_messages():
    said = Transcript.read(STARTED, 1, False, "")
    assert (said.ending, said.torn, said.pending) == (Ending.DIED, False, "test_a.py::test_one")
