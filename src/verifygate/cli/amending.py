"""What `check` adds to the gate's evidence before it is judged."""

from collections.abc import Sequence
from dataclasses import replace

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.languages.base import Request
from verifygate.ledger.waivers import Waiver
from verifygate.model.evidence import Evidence, Finding
from verifygate.spike.traces import spike_warnings


def amend(request: Request, evidence: Evidence, waivers: Sequence[Waiver]) -> tuple[Evidence, Sequence[Waiver]]:
    git = Git(request.change.root)
    findings: tuple[Finding, ...] = ()
    notes = []
    try:
        findings += spike_warnings(git, request.change)
    except VerifygateError as error:  # a spike never stops a check
        notes.append(f"The change was not compared with the spikes. {error.cause}")
    if request.settings.approvers:  # the parent's, so that a change cannot appoint its own
        from verifygate.gate.approval import sift_waivers

        waivers, unsigned = sift_waivers(git, request.change.base, waivers, request.settings.approvers)
        findings += unsigned
    if request.options.no_network:
        from verifygate.lab.network import describe_denial

        elsewhere = " On the cluster's workers it is as strong as their machines allow."
        notes.append(describe_denial() + (elsewhere if request.options.scheduler else ""))
    return replace(evidence, findings=evidence.findings + findings, notes=(*evidence.notes, *notes)), waivers
