"""The targets that a Zig project declares, for each of which it must still compile."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from verifygate.languages.projects import Projects
from verifygate.languages.syntax.bench import Overlay
from verifygate.languages.syntax.tool_run import Position, ToolRun
from verifygate.model.evidence import Evidence, Failure, Gap, Suite

MOST_TARGETS = 8
_SYSTEMS = "linux|macos|windows|wasi|freestanding|freebsd|netbsd|openbsd|ios|emscripten|uefi"
_TRIPLE = re.compile(
    rf"(?<![\w/.-])(?:x86(?:_64)?|aarch64|arm|thumb|riscv(?:32|64)|wasm(?:32|64)|powerpc64le|s390x)-(?:{_SYSTEMS})(?:-[a-z]+)?(?![\w/.-])"
)
_QUERY = re.compile(r"\.\{([^{}]*\.os_tag\b[^{}]*)\}")
_PIPELINE = re.compile(r"(?:\.(?:github|forgejo|gitea)/workflows/[^/]+|\.gitlab-ci)\.ya?ml")


def declared_targets(layout: Projects, folder: str) -> list[str]:
    """In its build script, and in a CI file that passes some target to Zig."""
    script = re.sub(r"//.*", "", layout.read(posixpath.join(folder, "build.zig")))
    pipelines = (re.sub(r"#.*", "", layout.read(path)) for path in sorted(layout.paths) if _PIPELINE.fullmatch(path))
    texts = [script, *(one for one in pipelines if re.search(r"zig\b.*-D?target\b", one))]
    return list(dict.fromkeys([*_queries(script), *(found for one in texts for found in _TRIPLE.findall(one))]))


def _queries(script: str) -> Iterator[str]:
    for fields in (dict(re.findall(r"\.(\w+)\s*=\s*\.(\w+)", found)) for found in _QUERY.findall(script)):
        if "os_tag" in fields:
            yield "-".join(filter(None, (fields.get("cpu_arch", "native"), fields["os_tag"], fields.get("abi"))))


def _fails(ran: ToolRun) -> bool:
    return bool(ran.broken or (ran.fault and not ran.timed_out))


def check_targets(targets: Sequence[str], parent: Overlay, build: Callable[[Overlay, str], ToolRun]) -> Evidence:
    """One that the parent does not compile for either is only noted."""
    failures, notes, gaps = [], [], []
    for target in targets[:MOST_TARGETS]:
        ran = build({}, target)
        if ran.timed_out:
            gaps.append(Gap("suite", f"The build for {target} did not end."))
        elif _fails(ran) and _fails(build(parent, target)):
            notes.append(f"It does not compile for {target}, and nor does the parent.")
        elif ran.broken:
            place = next(iter(ran.broken[0].places), Position("build.zig"))
            failures.append(Failure(f"compiling for {target}", place.path, place.line, ran.broken[0].message))
        elif _fails(ran):
            gaps.append(Gap("suite", f"The build for {target} failed with no error of the compiler's: {ran.fault}"))
    if unbuilt := targets[MOST_TARGETS:]:
        notes.append(f"It was compiled for {MOST_TARGETS} targets, and not for {', '.join(unbuilt)}.")
    return Evidence(Suite(failed=len(failures), failures=tuple(failures)), gaps=tuple(gaps), notes=tuple(notes))
