"""Choosing the mode, and the work that a stage asks for."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import groupby

from verifygate.files import reader
from verifygate.languages.paths import MIGRATION, Roles
from verifygate.languages.python.runner.interpreter import PROBE_PACKAGE
from verifygate.languages.suffixes import language_of
from verifygate.model.change import Change, FileChange
from verifygate.model.items import deferred
from verifygate.model.options import Mode, Options
from verifygate.model.report import A_MODEL, Hardened
from verifygate.settings import Settings, matcher

_DEFINITION = re.compile(r"(\s*)(?:\w+(?:\(\w+\))? )*?(?:def|class|fn|function|func(?: \([^)]*\))?) +(\w+)")
_AT_ONCE = re.compile(
    r"(?i)\b(?:await|async|yield|go func|chan|select)\b|lock|mutex|semaphore|thread|spawn|task|pool|executor|atomic"
)
_MAY_CALL_A_MODEL = re.compile(
    rb"(?i)llm|openai|anthropic|ollama|cohere|mistral|groq|gen(?:erative)?_?(?:ai|language)|vertexai|lang(?:chain|graph)"
    rb"|llama_index|pydantic_ai|crewai|autogen|agent|dspy|instructor|\bmcp\b|completion|generate_content|invoke_model"
    rb"|\bmodel(?:id)?="
)
# These words name a way of running, so the code must show it too.
_SHOWN_BY = {
    "streaming": re.compile(r"\b(?:yield|async for|for await|chan)\b|\.(?:pipe|write|flush|read|send)\("),
    "concurrency": _AT_ONCE,
    "concurrent": _AT_ONCE,
}


@dataclass
class _Definition:
    indent: int
    name: str
    line: int
    text: list[str] = field(default_factory=list)


def choose_mode(options: Options, hardened: Sequence[Hardened]) -> Mode:
    return options.mode or (Mode.HARDENING if hardened else Mode.CHANGE_SET)


def hardened_lines(change: Change, settings: Settings) -> tuple[Hardened, ...]:
    """Changed code in a file, class or function whose name has one of the settings' words, or that calls a model."""
    excluded, roles = matcher(settings.exclude), Roles(change.paths, reader(change.root), settings, change.files)
    found: list[Hardened] = []
    for file in change.files:
        is_code = file.path.endswith((".py", ".sql")) or language_of(file)
        if is_code and file.hunks and file.new is not None and not excluded(file.path):
            changed = file.changed_lines | {max(1, hunk.new.start - 1) for hunk in file.hunks if not hunk.new}
            if any(_places(file, changed, settings.hardening_words)) and _is_shipped(roles, file.path):
                found += _places(file, _with_behaviour(file, changed), settings.hardening_words)
            if file.path.endswith(".py") and _MAY_CALL_A_MODEL.search(file.new) and _is_shipped(roles, file.path):
                found += _model_calls(file, changed)
    return tuple(found)


def _model_calls(file: FileChange, changed: frozenset[int]) -> Iterator[Hardened]:
    from verifygate.languages.python.source.file import Unreadable, read_source
    from verifygate.languages.python.source.model_calls import sends_to_a_model
    from verifygate.languages.python.source.nodes import span

    with contextlib.suppress(Unreadable):  # the language's own reading reports that
        module = read_source(file.path, file.new or b"")
        for function in module.functions.values():
            if not changed.isdisjoint(lines := span(function)) and sends_to_a_model(module, function):
                edited = _with_behaviour(file, changed).intersection(lines)
                yield from [Hardened(file.path, lines.start, max(edited), A_MODEL)] if edited else ()


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name.replace("OAuth", "Oauth"))).lower()


def _is_shipped(roles: Roles, path: str) -> bool:
    """A migration gets no mutants, and is as risky as any code."""
    return not roles.is_test(path) and roles.why_not_judged(path) in ("", MIGRATION)


def _with_behaviour(file: FileChange, changed: frozenset[int]) -> frozenset[int]:
    """In Python, not those of a docstring, an import, a type hint or a reformat."""
    if not file.path.endswith(".py"):
        return changed
    from verifygate.languages.python.source.changed_code import lines_with_behaviour

    lines = lines_with_behaviour(file)
    return changed if lines is None else lines


def _places(file: FileChange, changed: Set[int], words: Sequence[str]) -> Iterator[Hardened]:
    """One for each innermost definition. They are found by indentation, which serves every language."""
    around = [_Definition(-1, file.path, 0)]
    touched: dict[int, tuple[list[_Definition], list[int]]] = {}
    for number, line in enumerate((file.new or b"").decode(errors="replace").split("\n"), 1):
        code = line.strip()
        if code and not code.startswith(("#", "//")):
            indent = len(line) - len(line.lstrip())
            while around[-1].indent >= indent and not code.startswith(")"):
                around.pop()
            if definition := _DEFINITION.match(line[:300]):
                around.append(_Definition(indent, definition[2], number))
            around[-1].text.append(code)
            if number in changed:
                touched.setdefault(around[-1].line, (list(around), []))[1].append(number)
    for definitions, lines in touched.values():
        names, text = f" {' / '.join(_words(one.name) for one in definitions)} ", "\n".join(definitions[-1].text)
        named = (word for word in words if f" {_words(word)} " in names)
        if word := next((word for word in named if word not in _SHOWN_BY or _SHOWN_BY[word].search(text)), ""):
            runs = [lines] if definitions[-1].line else _runs(lines)
            yield from (Hardened(file.path, definitions[-1].line or run[0], run[-1], word) for run in runs)


def _runs(lines: list[int]) -> list[list[int]]:
    return [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]


def stage_environment(change: Change, options: Options, environment: Mapping[str, str]) -> dict[str, str]:
    """What makes `probe/staging.py` skip the tests and proofs of later stages."""
    if not (later := deferred(options.stage)):
        return {}
    plugins = ",".join(filter(None, (environment.get("PYTEST_PLUGINS"), f"{PROBE_PACKAGE}.staging")))
    roles = Roles(change.paths, reader(change.root))
    touched = [file.path for file in change.files if file.path.endswith(".py") and not roles.is_product(file.path)]
    return {"PYTEST_PLUGINS": plugins, "VERIFYGATE_LATER": json.dumps([later, touched[:1000]])}
