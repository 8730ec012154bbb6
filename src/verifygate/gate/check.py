"""`verifygate check`, as a function."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from verifygate.change.diff import read_change, whole_files
from verifygate.change.fix import is_fix, lines_beside_the_fix
from verifygate.change.git import Git
from verifygate.checklist.judge import judge
from verifygate.errors import VerifygateError
from verifygate.files import MAX_TEXT_BYTES, reader
from verifygate.gate.approval import sift_waivers
from verifygate.gate.modes import choose_mode, hardened_lines, stage_environment
from verifygate.gate.released_waivers import with_own_digests
from verifygate.gate.remarks import remarks
from verifygate.gate.repository_evidence import enrich, read_specs
from verifygate.gate.watching import Watch
from verifygate.lab.checkout import working_tree
from verifygate.lab.progress import Progress
from verifygate.lab.session import Lab
from verifygate.languages.base import Language, Request
from verifygate.languages.python.language import Python
from verifygate.languages.registry import other_stacks
from verifygate.ledger.waivers import Waiver, load_waivers
from verifygate.model.change import Change, FileChange
from verifygate.model.evidence import Evidence, Gap, Unmutated, combine
from verifygate.model.options import Mode, Options, Step
from verifygate.model.report import Report, Rules, Shard, Verdict
from verifygate.settings import Settings, load_settings, matcher, read_settings

# A caller's last word on the evidence and the waivers, before they are judged.
Amend = Callable[[Request, Evidence, Sequence[Waiver]], tuple[Evidence, Sequence[Waiver]]]

_INTERRUPTED = Evidence(
    gaps=tuple(
        Gap(item, "The run was interrupted.") for item in ("suite", "ledger", "mutation", "red-green", "isolation")
    )
)


def run_check(options: Options, progress: Progress | None = None, amend: Amend | None = None) -> Report:
    """Judge the repository around the current folder. KeyboardInterrupt ends it early, with what is known."""
    return run_check_in(None, options, progress, amend)


def run_check_in(
    git: Git | None,
    options: Options,
    progress: Progress | None = None,
    amend: Amend | None = None,
    settings: Settings | None = None,
) -> Report:
    """`settings` take the place of the parent's."""
    started = time.monotonic()
    try:
        report = _check(git or Git.find(Path.cwd()), options, progress or Progress(), amend, settings)
    except KeyboardInterrupt:
        rules = Rules(options.mode or Mode.CHANGE_SET, bool(options.fix), tuple(Step))
        report = _as_interrupted(judge(_INTERRUPTED, (), rules))
    return replace(report, seconds=round(time.monotonic() - started, 2))


def _check(git: Git, options: Options, progress: Progress, amend: Amend | None, given: Settings | None) -> Report:
    current = read_settings(git.root)
    waivers: Sequence[Waiver] = load_waivers(git.root)
    change = whole_files(git, options.audit) if options.audit else read_change(git, options.base)
    parents = current if options.audit else parents_settings(change, current)
    settings = given or parents
    options = replace(options, workers=options.workers or settings.workers)
    fix = is_fix(change, options.pr_text) if options.fix is None else options.fix
    beside = lines_beside_the_fix(git, change, options.pr_text) if fix and options.fix is None else {}
    hardened = () if options.mode else hardened_lines(change, settings)
    with Lab.open(working_tree(git, change), options, progress) as lab:
        request = Request(change, options, settings, choose_mode(options, hardened), fix, lab, hardened, beside)
        claims = read_specs(request)
        lab.progress = Watch(progress, waivers, settings.advisory, lab.budget if options.fail_fast else None)
        lab.environment.update(stage_environment(change, options, lab.environment))
        evidence = combine(_examine(request), remarks(request))
        interrupted, tree = lab.stopped, lab.judged.digest
        if not interrupted:
            evidence = enrich(request, given or current, claims, evidence)
            evidence, waivers = amend(request, evidence, waivers) if amend else (evidence, waivers)
        loosenings = {finding.id for finding in evidence.findings if finding.rule == "gate-loosened"}
        waivers, refused = sift_waivers(git, change.base, waivers, settings, loosenings)
        waivers = with_own_digests(git, change.base, waivers, evidence.mutants)
        evidence = combine(evidence, Evidence(findings=refused))
    rules = Rules(request.mode, fix, tuple(sorted(options.steps)), options.strict, options.stage, settings.advisory)
    rules = replace(rules, branch_target=settings.branch_target, negative_target=settings.negative_target)
    rules = replace(rules, hardened=hardened, may_exempt="wont-test" in settings.self_granted)
    report = replace(
        judge(evidence, waivers, rules), base=change.base, head=change.head, base_name=change.base_name, tree=tree
    )
    if options.shard:
        report = replace(report, shard=Shard(*options.shard, rules, evidence, tuple(map(asdict, waivers))))
    return _as_interrupted(report) if interrupted else report


def _as_interrupted(report: Report) -> Report:
    return replace(report, verdict=Verdict.INCONCLUSIVE, done=False, interrupted=True)


def parents_settings(change: Change, current: Settings) -> Settings:
    """A change is judged by the settings that it found. It may mend broken ones, and say how its tests run."""
    changed = {file.old_path: file.old for file in change.files}
    added = {file.path for file in change.files if file.path != file.old_path}

    def read(name: str) -> bytes | None:
        if name in changed or name in added:
            return changed.get(name)
        return reader(change.root, MAX_TEXT_BYTES + 1)(name)

    try:
        parents = load_settings(read)
    except VerifygateError:
        parents = Settings()
    return replace(
        parents,
        memory_mb=max(parents.memory_mb, current.memory_mb),
        thorough=parents.thorough or current.thorough,
        workers=current.workers,
        isolation=current.isolation,
        prepare_command=current.prepare_command,
        reset_command=current.reset_command,
    )


def _examine(request: Request) -> Evidence:
    python = Python()
    stacks: list[Language] = [python, *other_stacks()]
    excluded = matcher(request.settings.exclude)
    claimed: dict[int, list[FileChange]] = {0: []}
    set_aside = []
    for file in request.change.files:
        owner = next((at for at, stack in enumerate(stacks) if stack.claims(file) and not file.too_large), None)
        if owner is not None and not excluded(file.path):
            claimed.setdefault(owner, []).append(file)
        elif owner is not None and (lines := file.changed_lines):
            set_aside.append(Unmutated(file.path, min(lines), max(lines), "excluded by the settings"))
    evidence = Evidence(unmutated=tuple(set_aside))
    try:
        for at, files in sorted(claimed.items()):
            evidence = combine(evidence, stacks[at].examine(request, files))
            if request.lab.stopped:
                break
    except KeyboardInterrupt:
        request.lab.stop()
        evidence = combine(evidence, _INTERRUPTED)
    return evidence
