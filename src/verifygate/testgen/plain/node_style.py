"""How a Node project writes its tests, read from the one that is nearest to a source file."""

import os
import posixpath
import re
from dataclasses import dataclass

from verifygate.languages import paths
from verifygate.languages.projects import Project, Projects, within
from verifygate.languages.suffixes import SUFFIXES

_ENDING = re.compile(r"(?:[._-](?:test|spec)s?)?\.[cm]?[jt]sx?$")
_RELATIVE = re.compile(r"""(?:from |require\()["'](\.[^"']*)["']""")


@dataclass(frozen=True)
class Style:
    """A test file is in `folder` and has that `ending`. It takes the runner's names from `runner`, if from anywhere.

    `checks` is `expect`, `chai` or `assert`. An import of the source ends in `extension`.
    """

    folder: str
    ending: str
    requires: bool
    runner: str
    word: str
    checks: str
    extension: str
    quote: str
    end: str
    indent: str


def style_for(source: str, layout: Projects, project: Project) -> Style:
    own = posixpath.splitext(source)[1]
    tests = [path for path in layout.paths if within(path, project.folder) and path.endswith(SUFFIXES["node"])]
    named = [path for path in tests if paths.named_as_test(path) and "-d." not in path]
    tests = named or [
        path for path in tests if paths.is_test_code(path) and re.search(r"\b(?:it|test)\(", layout.read(path))
    ]
    nearest = max(sorted(tests), key=lambda path: _nearness(source, path), default="")
    code = layout.read(nearest or source)
    folder = posixpath.dirname(nearest) if nearest else posixpath.join(project.folder, "test")
    is_beside = nearest and not paths.in_test_folder(nearest)
    ending = found[0] if (found := _ENDING.search(nearest)) else f".test{own.removesuffix('x')}"
    is_module = own in (".mjs", ".ts", ".tsx", ".mts") or re.search(r"(?m)^(?:import|export)\b", code)
    requires = not is_module and project.runner != "vitest"
    imported = _RELATIVE.findall(code)
    extension = next((posixpath.splitext(one)[1] for one in imported if one.endswith(SUFFIXES["node"])), "")
    if not extension and (
        own in (".mjs", ".cjs") or (not requires and project.runner in ("node:test", "mocha") and not imported)
    ):
        extension = own
    elif extension:
        extension = own if "ts" in extension or "js" in own else own.replace("ts", "js").removesuffix("x")
    runner = {"vitest": "vitest", "node:test": "node:test"}.get(
        project.runner, "@jest/globals" * ("@jest/globals" in code)
    )
    checks = (
        "expect"
        if project.runner in ("vitest", "jest")
        else "chai"
        if re.search(r"expect.*['\"]chai['\"]|chai.*expect", code)
        else "assert"
    )
    indents = re.findall(r"(?m)^[ \t]+(?=[^\s*])", code)
    return Style(
        folder=posixpath.dirname(source) if is_beside else folder,
        ending=ending,
        requires=bool(requires),
        runner="" if nearest and runner == "vitest" and "vitest" not in code else runner,
        word="test"
        if code.count("test(") > len(re.findall(r"\bit\(", code)) and nearest and project.runner != "mocha"
        else "it",
        checks=checks,
        extension=extension,
        quote="'" if code.count("'") > code.count('"') else '"',
        end=";" * bool(re.search(r"(?m);$", code)),
        indent=min(indents, key=len, default="  "),
    )


def _nearness(source: str, test: str) -> tuple[bool, int]:
    stem = posixpath.splitext(posixpath.basename(source))[0]
    return _ENDING.sub("", posixpath.basename(test)) == stem, len(os.path.commonprefix([source, test])) - test.count(
        "/"
    )
