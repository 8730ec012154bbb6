"""Evidence about the repository as a whole, added after the stacks have run."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import decode_text, read_text, reader
from verifygate.gate import golden
from verifygate.gate.exempted_files import exempted_files
from verifygate.languages.base import Request
from verifygate.languages.paths import Roles
from verifygate.ledger import claims, loosening, openapi, proposals
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Finding, Gap, combine
from verifygate.model.items import deferred
from verifygate.model.options import Step
from verifygate.model.quality import Quality
from verifygate.proofs.baselines import Pin
from verifygate.settings import Settings, matcher


def read_specs(request: Request) -> list[claims.Claim]:
    """Before any test runs, so that a wrong path costs no time."""
    root, listed = request.change.root, matcher(request.settings.specs)
    texts = {f.path: decode_text(f.new, f.path) for f in request.change.files if f.new and listed(f.path)}
    for spec in map(Path.resolve, request.options.specs):
        texts[spec.relative_to(root).as_posix() if spec.is_relative_to(root) else str(spec)] = read_text(spec)
    texts[claims.PULL_REQUEST] = request.options.pr_text
    return [*(claim for path, text in texts.items() for claim in claims.read_claims(text, path)), *_lessons(request)]


def _lessons(request: Request) -> list[claims.Claim]:
    """Today's rules, and those of the parent that the change drops: it is judged by what it found."""
    change, name = request.change, posixpath.normpath(request.settings.rules)
    if not request.settings.rules:
        return []
    from verifygate.ledger.lessons import read_lessons

    edited = next((file for file in change.files if file.old_path == name), None)
    if not (edited or name in change.paths):
        raise VerifygateError(f"The setting `rules` names {name}, which git does not see.", "Add it, or mend the path.")
    texts = (
        [decode_text(side, name) for side in (edited.old, edited.new) if side]
        if edited
        else [read_text(change.root / name)]
    )
    paths = [path for file in change.files for path in (file.path, file.old_path) if path != name]
    is_test = Roles(change.paths, reader(change.root), request.settings, change.files).is_test
    product = [path for path in paths if not is_test(path)]
    found = {claim.text: claim for text in texts for claim in read_lessons(text, name, product)}
    return list(found.values())


def enrich(request: Request, current: Settings, claimed: list[claims.Claim], evidence: Evidence) -> Evidence:
    """`current` are the working tree's settings; `request.settings`, the parent's, judge the change."""
    steps, files = request.options.steps, request.change.files
    more = [Evidence(quality=Quality(waivers=tuple(loosening.added_waivers(files))))]
    if steps & {Step.LEDGER, Step.CHECKLIST}:
        if claimed:
            from verifygate.languages.python.rules.claiming import judge_claims

            more.append(judge_claims(claimed, request.change, request.settings, evidence))
        if request.options.specs and all(claim.is_a_lesson for claim in claimed):
            remedy = "Put its tables under a heading such as `Test Specification` or `Error Contracts`."
            more.append(Evidence(gaps=(Gap("claims", "The spec holds no table of claims.", remedy),)))
    if Step.CHECKLIST in steps:
        more.append(
            Evidence(findings=(*golden.drift(files, request.settings.golden), *_loosened(request, current, evidence)))
        )
        more.append(Evidence(findings=tuple(exempted_files(request))))
        if "openapi" not in deferred(request.options.stage):
            more += map(_compare_openapi, filter(openapi.is_openapi, files))
    if steps & {Step.PROOFS, Step.CHECKLIST}:
        found = proposals.survey(request.change.root, evidence.proofs, [file.path for file in files])
        more.append(Evidence(quality=Quality(proposals=found)))
    for part in more:
        evidence = combine(evidence, part)
    return replace(evidence, quality=replace(evidence.quality, passing=()))


def _loosened(request: Request, current: Settings, evidence: Evidence) -> Iterator[Finding]:
    files, root = request.change.files, request.change.root
    ran = {(proof.test, proof.kind, proof.ordinal) for proof in evidence.proofs}
    measured = {test for test, _, _ in ran}

    def lives(pin: Pin) -> bool:
        """Where its test did not run, its name in its file is the best sign."""
        if pin.test in measured:
            return pin.proof in ran
        path, _, name = pin.test.partition("[")[0].partition("::")
        text = (root / path).read_bytes() if path in request.change.paths and (root / path).is_file() else b""
        return f"def {name.rpartition('::')[2]}(".encode() in text and b"proofs" in text

    # Setting the gate up gently, in a change of its own, evades nothing.
    setting_up = request.settings == Settings() and not evidence.changed_sources and not evidence.quality.test_files
    for finding in loosening.of_settings(request.settings, current, files):
        yield replace(finding, advisory=setting_up and finding.subject.endswith(": advisory"))
    yield from loosening.of_coverage(files)
    for finding in loosening.of_baselines(files, lives):
        yield finding if "explained" in request.settings.self_granted else replace(finding, reason="")


def _compare_openapi(file: FileChange) -> Evidence:
    try:
        return Evidence(findings=tuple(openapi.breaks(file)), quality=Quality(apis=(file.path,)))
    except ValueError as error:
        return Evidence(gaps=(Gap("api-surface", f"{file.path} cannot be compared: {error}.", "Mend that file."),))
