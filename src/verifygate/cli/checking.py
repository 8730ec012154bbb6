"""One `check` as the commands run it: with the spikes' warnings, and remembered for `recheck`."""

from collections.abc import Sequence

from verifygate.cli.running import run_gate
from verifygate.languages.base import Request
from verifygate.ledger.waivers import Waiver
from verifygate.model.evidence import Evidence
from verifygate.model.options import Options
from verifygate.model.report import Report
from verifygate.recheck.asked import save_asked
from verifygate.spike import traces


def check_once(options: Options) -> Report:
    judged: list[Request] = []

    def amend(request: Request, evidence: Evidence, waivers: Sequence[Waiver]) -> tuple[Evidence, Sequence[Waiver]]:
        judged.append(request)
        return traces.amend(request, evidence, waivers)

    report = run_gate(options, amend)
    for request in judged:
        save_asked(request.change, options, report)
    return report
