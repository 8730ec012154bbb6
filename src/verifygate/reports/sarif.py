"""SARIF 2.1.0, within what GitHub's code scanning accepts."""

import gzip
import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from verifygate import __version__
from verifygate.model.report import ItemStatus, Report, Verdict
from verifygate.reports.problems import Problem, problems
from verifygate.reports.rule_help import HELP
from verifygate.reports.wording import clip, visible

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
MAX_RESULTS = 25_000
MAX_GZIPPED_BYTES = 10_000_000


def _message(text: str) -> dict[str, str]:
    """In SARIF, braces make a placeholder and `[a](b)` makes a link."""
    text = clip(visible(text), 1000).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"([\\\[\]])", r"\\\1", text) if "](" in text else text}


def _result(problem: Problem, rules: Sequence[str]) -> dict[str, Any]:
    line = max(problem.line, 1)
    place = {
        "artifactLocation": {"uri": quote(problem.path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": line, "endLine": max(problem.end_line, line)},
    }
    return {
        "ruleId": problem.rule,
        "ruleIndex": rules.index(problem.rule),
        "level": "error" if problem.blocks else "warning",
        "message": _message(f"{problem.title}: {problem.message}"),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"verifygateId/v1": visible(problem.id)},
    }


def _rule(name: str) -> dict[str, Any]:
    title = name.replace("-", " ").capitalize()
    said = {"text": HELP.get(name, title)}
    advice = {"text": f"{said['text']} `verifygate show` lists each with its remedy."}
    return {"id": name, "shortDescription": {"text": title}, "fullDescription": said, "help": advice}


def _log(report: Report, kept: Sequence[Problem], notices: Sequence[str]) -> str:
    rules = sorted({problem.rule for problem in kept})
    invocation = {
        "executionSuccessful": report.verdict is not Verdict.INCONCLUSIVE,
        "exitCode": int(report.exit_code),
        "toolExecutionNotifications": [{"level": "warning", "message": _message(notice)} for notice in notices],
    }
    run = {
        "tool": {"driver": {"name": "verifygate", "version": __version__, "rules": list(map(_rule, rules))}},
        "invocations": [invocation],
        "results": [_result(problem, rules) for problem in kept],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def render_sarif(report: Report) -> str:
    """Code scanning refuses a result with no file, so those are notifications."""
    found = problems(report)
    notices = [f"{problem.title}: {problem.message}" for problem in found if not problem.path]
    notices += [f"{i.id}: {i.evidence}" for i in report.checklist if i.status is ItemStatus.FAIL]
    notices += [f"Inconclusive: {gap.message}" for gap in report.gaps]
    located = [problem for problem in found if problem.path]
    count = min(len(located), MAX_RESULTS)
    while True:
        cut = [f"{len(located) - count} less important results were left out."] if count < len(located) else []
        text = _log(report, located[:count], [*cut, *notices[:1000]])
        if len(gzip.compress(text.encode(), 1)) <= MAX_GZIPPED_BYTES:
            return text
        count = count * 3 // 4
