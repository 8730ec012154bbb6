"""What a project's results depend on besides the repository's files, and the reuse of a whole unchanged run."""

import datetime
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import msgspec

from verifygate.lab.cache import Cache, environment_digest, own_digest
from verifygate.lab.tree import file_digest
from verifygate.languages.base import Request
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.model.evidence import Evidence
from verifygate.model.ids import digest


class CacheKey:
    def __init__(self, request: Request, interpreter: Interpreter, folder: str, args: tuple[str, ...]) -> None:
        self._request, self._interpreter, self._folder, self._args = request, interpreter, folder, args
        # A change that commits `.verifygate/` could bring its own verdicts along.
        trusted = not any(path.startswith(".verifygate/") for path in request.change.paths)
        self.cache = Cache(request.change.root) if request.options.cache and trusted else None

    @cached_property
    def digest(self) -> str:
        """The interpreter, its packages, the environment, the settings and verifygate itself."""
        request, python = self._request, self._interpreter
        packages = [(entry.name, file_digest(entry) if entry.suffix == ".pth" else "") for entry in python.installed]
        how = (self._folder, self._args, request.settings, request.options.isolation, request.options.no_network)
        environment = environment_digest(request.lab.environment)
        return digest(python.executable, python.build, packages, how, environment, own_digest())

    def outside(self, paths: Iterable[str]) -> dict[str, str]:
        """Digests of the files beyond the snapshot that a run read. The standard library goes with the interpreter."""
        standard = os.path.join(self._interpreter.base_prefix, "lib")
        return {path: file_digest(path) for path in paths if not path.startswith(standard) or "-packages" in path}

    @cached_property
    def _whole_key(self) -> str:
        request, change = self._request, self._request.change
        options = replace(request.options, workers=None, budget=None, scheduler=None, steps=frozenset(), base=None)
        records = [p for p in change.paths if p.startswith("ledgers/") and not p.startswith("ledgers/waivers/")]
        files = (request.lab.tree.digests, [file_digest(change.root / p) for p in records if not p.endswith(".jsonl")])
        asked = (options, sorted(request.options.steps), request.mode, request.fix, change.base, change.head)
        # Tests may read the calendar, so the suite itself runs at least once a day.
        return "run-" + digest(self.digest, files, asked, datetime.date.today())

    def recall(self) -> Evidence | None:
        entry = self.cache.get(self._whole_key) if self.cache else None
        if entry is None or self.outside(entry["outside"]) != entry["outside"]:
            return None
        return msgspec.convert(entry["evidence"], Evidence)

    def remember(self, evidence: Evidence, outside: dict[str, str]) -> None:
        if self.cache:
            self.cache.put(self._whole_key, {"outside": outside, "evidence": msgspec.to_builtins(evidence)})
