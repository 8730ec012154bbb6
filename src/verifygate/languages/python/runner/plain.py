"""A plain pytest run in a snapshot, for commands that need outcomes and records and no verdict."""

from collections.abc import Mapping, Sequence

from verifygate.errors import VerifygateError
from verifygate.lab.session import Lab
from verifygate.languages.python.pool import Pool, run_to_the_end
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.languages.python.runner.results import Result, Route
from verifygate.languages.python.runner.worker import Bench


def run_plain(
    lab: Lab, interpreter: Interpreter, args: Sequence[str] = (), env: Mapping[str, str] | None = None
) -> dict[str, Result]:
    with Pool(lab, Bench(interpreter, tuple(args)), 1) as pool:
        run = pool.submit(run_to_the_end, pool, Route.SPAWN, {"explain": True, "env": dict(env or {})}).result()
    if run.collected is None or run.collected.errors:
        said = run.collected.errors[0]["output"] if run.collected else run.explanation
        raise VerifygateError(f"pytest could not collect the tests:\n{said}", "Make `python -m pytest` work first.")
    return {result.id: result for result in run.results}
