"""`--affected` for one project: which tests run, whether their run can be believed, and what the report says of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from verifygate.change.git import Git
from verifygate.languages.base import Doubt, Request, stating_scope
from verifygate.languages.python.affected.selection import Affected, Now, select
from verifygate.languages.python.affected.test_map import Surroundings, load_map
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.codebase import Codebase
from verifygate.model.evidence import Evidence, Outcome, family
from verifygate.probe.messages import LeftOut


@dataclass(frozen=True)
class RunScope:
    """Without `affected` every test runs; if it was asked for, that is because of the `doubt`."""

    affected: Affected | None = None
    doubt: str = ""

    @classmethod
    def of(cls, request: Request, project: PytestProject, code: Codebase, codes: Sequence[ChangedCode]) -> "RunScope":
        if files := request.options.left_out:
            return cls(Affected(LeftOut(files), {}, len(files)))
        if not request.options.affected:
            return cls()
        if not request.change.files:
            return cls(doubt="with no change to judge, the run is for its map")
        try:
            known = load_map(request, project)
            edited = [path for file in request.change.files for path in (file.path, file.old_path)]
            then = known.tree.reader(Git(request.change.root))
            now = Now(code, request.lab.copied.digests, Surroundings.of(request, project), edited, codes, then)
            affected = select(known, now)
        except Doubt as doubt:
            return cls(doubt=str(doubt))
        return cls(affected) if affected.spared else cls(doubt="the change can reach each of them")

    def needs_the_others(self, coverage: CoverageMap, evidence: Evidence) -> str:
        """Why the run says too little, if it does: a test that passed among all may need one that was left out."""
        if self.affected is None:
            return ""
        chosen, results = self.affected.chosen, coverage.results
        old = (
            name for name in evidence.suite.already_failing if not getattr(chosen.get(family(name)), "failed", False)
        )
        skips = dict.fromkeys(family(name) for name, result in results.items() if result.outcome is Outcome.SKIPPED)
        skipped = (name for name in skips if name in chosen and not chosen[name].skipped)
        needy = next(old, None) or next(skipped, None)
        return f"{needy} passed when the map was made, and may need a test that was left out" if needy else ""

    def stated(self, evidence: Evidence) -> Evidence:
        return stating_scope(evidence, self.affected.spared if self.affected else 0, self.doubt)
