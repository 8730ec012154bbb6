"""The values that a project's own text suggests for a function: in its code, and wherever it is called."""

import contextlib
import json
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from verifygate.languages.syntax.grammar import text, walk
from verifygate.languages.syntax.source import SyntaxFile

_STRING = r""""(?:\\.|[^"\\\n]){0,80}"|'(?:\\.|[^'\\\n]){0,80}'"""
_NUMBER = r"(?<![\w.])-?\d[\d_]{0,14}(?:\.\d{1,9})?(?![\w.])"
_LITERAL = re.compile(rf"{_STRING}|{_NUMBER}|\btrue\b|\bfalse\b")
_MOST = 400
_ATOM = re.compile(r"(\\.|\[(?:\\.|[^]])*\]|[^\\[])(\{\d+(?:,\d*)?\}|[*+?])?\??", re.DOTALL)
_GROUP = re.compile(r"(?<!\\)\((\?<?[=!]|\?:|\?P?<\w+>)?((?:\\.|\[(?:\\.|[^]])*\]|[^()\\[])*)\)([*+?]?)")
_ALPHABET = "aZ07 /.-_:?#@%+=&,\\\t"


@dataclass(frozen=True)
class Constants:
    """Those of its own code, those from `far` off, and the arguments of `calls` that have only literals."""

    texts: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()
    patterns: tuple[str, ...] = ()
    far_texts: tuple[str, ...] = ()
    far_numbers: tuple[float, ...] = ()
    calls: tuple[tuple[str | float, ...], ...] = ()


def constants_for(source: SyntaxFile, function: Node, name: str, others: Iterable[str]) -> Constants:
    """`others` are the texts of the files that may call it, and of the documents that may show how."""
    code = [function, *named_by(source, function)]
    patterns = [text(pattern) for top in code for node in walk(top) if (pattern := source.grammar.pattern(node))]
    own = list(_literals(" ".join(map(source.code_of, code))))
    users = [one for one in others if re.search(rf"\b{re.escape(name)}\b", one)]
    call = re.compile(rf"\b{re.escape(name)}\(\s*((?:(?:{_LITERAL.pattern})\s*,?\s*){{1,6}})\)")
    calls = [tuple(_literals(found)) for one in users for found in call.findall(one)]
    far = [*(value for one in calls for value in one), *(value for one in users for value in _literals(one))]
    return Constants(*_sorted_out(own), tuple(patterns), *_sorted_out(far), tuple(dict.fromkeys(calls))[:_MOST])


def named_by(source: SyntaxFile, function: Node) -> list[Node]:
    """The file's other declarations that it names, and that those name."""
    tops = [top for top in source.root.named_children if not source.is_test_code(top.start_byte)]
    declared = {top: source.declared_by(top) for top in tops}
    found, words = [], source.words(function)
    while more := [top for top, names in declared.items() if names & words]:
        found += more
        words = {word for top in more for word in source.words(top)}
        declared = {top: names for top, names in declared.items() if top not in more}
    return found


def _sorted_out(values: Iterable[str | float]) -> tuple[tuple[str, ...], tuple[float, ...]]:
    distinct = list(dict.fromkeys(value for value in values if not isinstance(value, bool)))
    texts = tuple(value for value in distinct if isinstance(value, str))
    return texts[:_MOST], tuple(value for value in distinct if not isinstance(value, str))[:_MOST]


def _literals(code: str) -> Iterator[str | float]:
    for found in _LITERAL.findall(code):
        inside = re.sub(r"""\\'|(?<!\\)\"""", lambda mark: "'" if mark[0] != '"' else '\\"', found[1:-1])
        with contextlib.suppress(ValueError):
            value = json.loads(f'"{inside}"' if found[0] in "'\"" else found.replace("_", ""))
            if not isinstance(value, str) or re.sub("[\n\t]", "", value).isprintable():
                yield value


def matching(pattern: str, chance: random.Random) -> str:
    """Text that is likely to match a regular expression, or nearly to."""

    def one_way(found: re.Match[str]) -> str:
        is_left_out = (found[1] or "").endswith(("=", "!")) or (found[3] in ("?", "*") and chance.random() < 0.5)
        return "" if is_left_out else chance.choice(re.split(r"(?<!\\)\|", found[2]))

    def filled(found: re.Match[str]) -> str:
        atom, repeat = found[1], found[2] or ""
        least = int(min(re.findall(r"\d+", repeat)[:1] or ["0" if repeat in ("*", "?") else "1"]))
        count = min(least, 20) + (chance.choice((0, 0, 1, 2)) if repeat else 0)
        members = atom[-1]
        with contextlib.suppress(re.error):
            candidates = _ALPHABET + atom.replace("\\", "")
            members = "".join(sign for sign in candidates if re.fullmatch(atom.replace("[[", r"[\["), sign))
        return "".join(chance.choice(members) for _ in range(count if members else 0))

    pattern = f"(?:{pattern})"
    while pattern != (pattern := _GROUP.sub(one_way, pattern)):
        pass
    return "".join(sign for sign in _ATOM.sub(filled, pattern) if sign.isprintable())
