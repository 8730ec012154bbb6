"""Calls that send data to a language model, or to an agent that calls tools."""

import ast
import re

from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import Function, spelled

_LIBRARIES = re.compile(
    r"(openai|anthropic|litellm|ollama|cohere|mistralai|groq|google\.(generativeai|genai)|vertexai|langchain\w*|langgraph"
    r"|llama_index|pydantic_ai|crewai|autogen\w*|smolagents|dspy|claude_agent_sdk|instructor|agents\.(Runner|Agent)|mcp)\b"
)
_SURE = re.compile(
    r"\.(completions\.(create|parse|stream)|ChatCompletion\.a?create|generate_content\w*|invoke_model\w*)$"
)
_WITH_A_MODEL = re.compile(r"\.((messages|responses)\.(create|stream|parse)|converse|chat|generate|complete)$")
_VERBS = re.compile(
    r"(^|\.)a?(completion|chat|generate|invoke|run|run_sync|stream|query|kickoff|predict|complete|create|call_tool)$"
)
_RECEIVERS = re.compile(r"(^|[._])llm(_\w+)?\.\w+$", re.IGNORECASE)
_ADDRESSES = re.compile(r"api\.(openai|anthropic)\.com|generativelanguage\.googleapis|/chat/completions")


def sends_to_a_model(module: Source, function: Function) -> ast.Call | None:
    libraries = any(_LIBRARIES.match(origin) for origin in module.imports.values())
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        name, keywords = spelled(call.func), {keyword.arg for keyword in call.keywords}
        ours: object = _LIBRARIES.match(module.resolve(call.func)) or _RECEIVERS.search(name)
        ours = ours or (libraries and re.search(r"agent|chain|model|graph|crew", name, re.IGNORECASE))
        if _SURE.search(name) or (ours and _VERBS.search(name)):
            return call
        if _WITH_A_MODEL.search(name) and (keywords & {"model", "modelId"} or (libraries and None in keywords)):
            return call
        if re.search(r"(post|request|urlopen)$", name, re.IGNORECASE):
            constants = (module.names.get(spelled(arg)) for arg in call.args)
            if _ADDRESSES.search(" ".join(ast.unparse(node) for node in (call, *constants) if node)):
                return call
    return None
