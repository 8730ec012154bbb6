"""Code that sends data to a language model or an agent makes six claims, whether or not it says so."""

import ast
import re
from collections.abc import Iterator

from verifygate.languages.python.rules.units import ChangedFunction
from verifygate.languages.python.source.nodes import spelled
from verifygate.model.evidence import Row, RowKind, RowStatus
from verifygate.model.ids import make_id

# What each claim says, and how the name of a test of it is known.
_CLAIMS = {
    "user input is bounded and kept in structured roles": (
        "bound, truncate, role, injection",
        r"bound(s|ed)?\b|truncat|\broles?\b|inject",
    ),
    "secrets are stripped before sending": ("secret, redact, credential", r"secret|redact|credential"),
    "tool permissions are scoped, and authorization is rechecked": (
        "permission, authorize, scope",
        r"permission|authori[sz]|scope",
    ),
    "output is validated before any effect": ("validate, invalid, malformed", r"validat|invalid|malformed"),
    "an audit record is written": ("audit", r"audit"),
    "a failure of the model fails closed": ("fail closed", r"fail\w* closed"),
}
_LIBRARIES = re.compile(
    r"(openai|anthropic|litellm|ollama|cohere|mistralai|groq|google\.(generativeai|genai)|vertexai|langchain\w*|langgraph"
    r"|llama_index|pydantic_ai|crewai|autogen\w*|smolagents|dspy|claude_agent_sdk|instructor)\b"
)
_SURE = re.compile(
    r"\.(completions\.(create|parse|stream)|ChatCompletion\.a?create|generate_content\w*|invoke_model\w*)$"
)
_WITH_A_MODEL = re.compile(r"\.((messages|responses)\.(create|stream|parse)|converse|chat|generate|complete)$")
_VERBS = re.compile(
    r"(^|\.)a?(completion|chat|generate|invoke|run|run_sync|stream|query|kickoff|predict|complete|create)$"
)
_RECEIVERS = re.compile(r"(^|[._])llm(_\w+)?\.\w+$", re.IGNORECASE)
_ADDRESSES = re.compile(r"api\.(openai|anthropic)\.com|generativelanguage\.googleapis|/chat/completions")


def sends_to_a_model(unit: ChangedFunction) -> ast.Call | None:
    libraries = any(_LIBRARIES.match(origin) for origin in unit.module.imports.values())
    for call in (node for node in ast.walk(unit.node) if isinstance(node, ast.Call)):
        name, keywords = spelled(call.func), {keyword.arg for keyword in call.keywords}
        ours: object = _LIBRARIES.match(unit.module.resolve(call.func)) or _RECEIVERS.search(name)
        ours = ours or (libraries and re.search(r"agent|chain|model|graph|crew", name, re.IGNORECASE))
        if _SURE.search(name) or (ours and _VERBS.search(name)):
            return call
        if _WITH_A_MODEL.search(name) and (keywords & {"model", "modelId"} or (libraries and None in keywords)):
            return call
        if re.search(r"(post|request|urlopen)$", name, re.IGNORECASE):
            constants = (unit.module.names.get(spelled(arg)) for arg in call.args)
            if _ADDRESSES.search(" ".join(ast.unparse(node) for node in (call, *constants) if node)):
                return call
    return None


def claim_rows(unit: ChangedFunction) -> Iterator[Row]:
    call = sends_to_a_model(unit)
    if call is None:
        return
    for claim, (hint, pattern) in _CLAIMS.items():
        tests = tuple(
            sorted(t for t in unit.tests if re.search(pattern, t.rpartition("::")[2].lower().replace("_", " ")))
        )
        yield Row(
            id=make_id("r", "agent", unit.path, unit.name, claim),
            path=unit.path,
            line=call.lineno,
            unit=unit.name,
            kind=RowKind.CLAIM,
            label=f"sends data to a model: {claim}",
            test_type="Failure",
            digest=unit.digest,
            status=RowStatus.TESTED if tests else RowStatus.MISSING,
            tests=tests,
            note="" if tests else f"no passing test runs it and has one of these in its name: {hint}",
        )
