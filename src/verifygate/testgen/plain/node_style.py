"""How a Node project writes its tests, read from the one that is nearest to a source file."""

import os
import posixpath
import re
from dataclasses import dataclass

from verifygate.languages import paths
from verifygate.languages.projects import Project, Projects, within
from verifygate.languages.suffixes import SUFFIXES

_MODULES = {"vitest": "vitest", "jest": "@jest/globals", "node:test": "node:test"}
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
    """With no test to go by, the source's own style."""
    own, nearest = posixpath.splitext(source)[1], _nearest_test(source, layout, project)
    code = layout.read(nearest or source)
    folder = posixpath.dirname(nearest) if paths.in_test_folder(nearest) else posixpath.dirname(source)
    ending = found[0] if (found := _ENDING.search(nearest)) else f".test{own.removesuffix('x')}"
    if own in (".mjs", ".cjs", ".mts", ".cts"):
        ending = posixpath.splitext(ending)[0] * (ending.count(".") > 1) + own
    is_module = own in (".mjs", ".ts", ".tsx", ".mts") or re.search(r"(?m)^(?:import|export)\b", code)
    requires = (own == ".cjs" or not is_module) and project.runner != "vitest"
    module = _MODULES.get(project.runner, "")
    is_imported = project.runner == "node:test" or module in code or (project.runner == "vitest" and not nearest)
    says_test = nearest and project.runner != "mocha" and code.count("test(") > len(re.findall(r"\bit\(", code))
    checks = "chai" if re.search(r"expect.*['\"]chai['\"]|chai.*expect", code) else "assert"
    return Style(
        folder=folder if nearest else posixpath.join(project.folder, "test"),
        ending=ending,
        requires=requires,
        runner=module if is_imported else "",
        word="test" if says_test else "it",
        checks="expect" if project.runner in ("vitest", "jest") else checks,
        extension=_extension(own, code, is_by_node=not requires and project.runner in ("node:test", "mocha")),
        quote="'" if code.count("'") > code.count('"') else '"',
        end=";" * bool(re.search(r"(?m);$", code)),
        indent=min(re.findall(r"(?m)^[ \t]+(?=[^\s*])", code), key=len, default="  "),
    )


def _nearest_test(source: str, layout: Projects, project: Project) -> str:
    files = [path for path in layout.paths if within(path, project.folder) and path.endswith(SUFFIXES["node"])]
    named = [path for path in files if paths.named_as_test(path) and "-d." not in path]
    placed = (path for path in files if paths.is_test_code(path) and re.search(r"\b(?:it|test)\(", layout.read(path)))
    return max(sorted(named or placed), key=lambda path: _nearness(source, path), default="")


def _extension(own: str, code: str, is_by_node: bool) -> str:
    """Node's own loader of modules guesses none. TypeScript may be imported by the name that it is compiled to."""
    imported = _RELATIVE.findall(code)
    usual = next((posixpath.splitext(one)[1] for one in imported if one.endswith(SUFFIXES["node"])), "")
    if usual:
        return own if "ts" in usual or "js" in own else own.replace("ts", "js").removesuffix("x")
    return own if own in (".mjs", ".cjs") or (is_by_node and not imported) else ""


def _nearness(source: str, test: str) -> tuple[bool, int]:
    stem = posixpath.splitext(posixpath.basename(source))[0]
    return _ENDING.sub("", posixpath.basename(test)) == stem, len(os.path.commonprefix([source, test])) - test.count(
        "/"
    )
