"""Argument values as source text: from hints, from calls already seen, from the code's constants and their edges."""

from __future__ import annotations

import ast
import enum
import inspect
import random
import re
import string
from collections import defaultdict
from typing import Any

from .literals import source

READY_MADE = "()"  # among the hints, the key of values for any parameter that nothing else is known of
_BY_KIND = {
    "int": ["0", "1", "2", "3", "4", "5", "7", "10", "-1", "-2", "100"],
    "float": ["0.0", "0.5", "1.0", "1.5", "-1.5", "2.25", "100.0", "0.001", "float('inf')", "float('-inf')"],
    "str": ["''", "'a'", "'abc'", "'Hello World'", "' a b '", "'a,b'", "'1'", "'42'", "'é'", "'a\\nb'", "'a_b-c'"],
    "bytes": ["b''", "b'a'", "b'abc'", "b'\\xff'"],
    "bool": ["True", "False"],
    "None": ["None"],
    "list": ["[]", "[1]", "[1, 2]", "[3, 1, 2]", "[0, 1, 2, 3, 4, 5]", "[1, 1, 2, 2, 1]", "['a', 'b', 'c']"],
    "nested": ["[[1, 2], [3, 4]]", "[[1], [], [2, 3]]", "[('a', 1), ('b', 2)]", "['ab', 'cd']"],
    "tuple": ["()", "(1,)", "(1, 2)", "('a', 'b')", "(3, 1, 2)"],
    "set": ["set()", "{1}", "{1, 2, 3}"],
    "dict": ["{}", "{'a': 1}", "{'a': 1, 'b': 2}", "{1: 'x'}", "{'a': {'b': 1}}"],
    "callable": [
        *("lambda x: x", "lambda x: -x", "lambda x: x % 2", "lambda x: x > 1", "lambda x, y: x + y"),
        *("lambda *args: args", "lambda: 1", "str", "len", "sum", "bool"),
    ],
    "callable for text": ["str.upper", "str.lower", "str.strip", "lambda *args: 'ab'", "lambda *args: ''"],
    # In the past, so that no result changes on the day that one of them comes.
    "datetime": ["datetime.datetime(2020, 1, 2, 3, 4, 5)", "datetime.datetime(2019, 12, 31)"],
    "date": ["datetime.date(2020, 2, 29)", "datetime.date(2019, 1, 1)"],
    "timedelta": [f"datetime.timedelta({part})" for part in ("0", "seconds=90", "days=2", "hours=-5", "days=400")],
    "decimal": ["decimal.Decimal('0')", "decimal.Decimal('1.50')", "decimal.Decimal('-19.995')"],
    "moment": ["'2020-01-02'", "'2019-12-31 10:30'", "'10:30'", "'yesterday'", "'March 5'", "'2019'", "'2020-02-30'"],
    "path": ["'input.txt'", "'output.txt'", "pathlib.Path('input.txt')"],
    "address": ["'https://example.com/'", "'http://ann:secret@example.com:8080/a/b?c=1#d'", "'example.com'"],
}
_BY_KIND["moment"] += ["'December 25'", "'February'", "'2020-03-10'", "'2020-04-07'"]  # around the stopped clock
_BY_KIND["float"].append("float('nan')")
_BY_KIND["list"] += ["range(7)", "iter([1, 2, 3])", "(x for x in [1, 2, 3])"]
_ANNOTATION_WORDS = {
    **{kind.lower(): kind for kind in _BY_KIND},
    **dict.fromkeys(("sequence", "iterable", "iterator", "collection"), "list"),
    "mapping": "dict",
    "mutablemapping": "dict",
    "optional": "None",
    "frozenset": "set",
    "pathlike": "path",
}
_NAME_WORDS = {
    "list": "iterable iterables it iterator seq sequence items values xs data numbers elements rows lines lst args",
    "int": "n k r i j x y a b size count index start stop step length limit width num number maxsize total value age"
    " amount price quantity qty percent precision depth times level offset year month day",
    "callable": "func function fn f key pred predicate callback keyfunc",
    "str": "s text string name word prefix suffix sep message msg line label title key code value format pattern",
    "dict": "mapping config options kwargs settings record obj data",
    "bool": "strict reverse flag enabled is has",
    "path": "path file filename filepath",
    "address": "url uri endpoint link href",
    "moment": "date time when since until",
}


def parse(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class Values:
    """`imports` gathers what the values handed out need."""

    def __init__(self, chance: random.Random, constants: list[str], hints: dict[str, list[str]]) -> None:
        self.chance = chance
        self.hints = hints
        self.seen: dict[str, list[str]] = defaultdict(list)
        self.imports: set[str] = set()
        self.texts: list[str] = []
        self.local: list[str] = []  # the words of the case being varied, which a later step may have to repeat
        self.keywords: dict[object, dict[str, list[str]]] = defaultdict(dict)
        self.strained = False
        self.compared: list[Any] = []  # what the code tests its values against
        own = [ast.literal_eval(text) for text in constants]
        self.numbers = [value for value in own if type(value) in (int, float)]
        self.strings = [value for value in own if type(value) is str]
        self.endings = [word for word in self.strings if re.fullmatch(r"\.\w[\w.]*|/", word)]  # of a path
        settings = (
            text for key in self.strings for text in hints.get(key, ()) if re.fullmatch(r"'[^\w\s'\\]{1,3}'", text)
        )
        self.marks = sorted({mark for text in settings for mark in text[1:-1]})  # such as what opens a tag

    def remember(self, name: str, text: str) -> None:
        if text not in self.seen[name] and len(self.seen[name]) < 60:
            self.seen[name].append(text)

    def of_kind(self, kind: str) -> str:
        pick = self.chance.choice
        if kind == "str" and self.local and self.chance.random() < 0.15:
            return repr(pick(self.local))
        if kind == "str" and self.marks and self.chance.random() < 0.25:
            words = (
                pick(("", pick(self.marks))) + pick(("ab", "Cd")) + pick(("", "", ".", "\n"))
                for _ in range(pick((1, 2, 4)))
            )
            return repr(" ".join(words))
        if self.chance.random() < 0.5:
            if kind in ("int", "float") and self.numbers:
                number = self.number(pick(self.numbers)) if self.chance.random() < 0.5 else pick(self.numbers)
                return repr(int(number) if kind == "int" else number)
            if kind == "int" and self.chance.random() < 0.5:
                return repr(self.chance.randint(0, 80))
            if kind == "str" and self.strings:
                return repr(self.word() if self.chance.random() < 0.8 else self.phrase())
            if kind == "dict" and self.strings:
                keys = self.chance.sample(self.strings, min(len(self.strings), pick((1, 2, 3, 5, 8))))
                return (
                    "{" + ", ".join(f"{k!r}: {self.of_kind(pick(('int', 'int', 'str', 'bool')))}" for k in keys) + "}"
                )
            if kind == "list":
                inner = pick(("int", "int", "int", "str", "str", "dict", "tuple"))
                return "[" + ", ".join(self.of_kind(inner) for _ in range(pick((1, 2, 3)))) + "]"
        return pick(_BY_KIND[kind])

    def word(self) -> str:
        """One of the code's own strings. The first are nearest to what is being tested, and are the likeliest."""
        return self.strings[int(len(self.strings) * self.chance.random() ** 2)]

    def phrase(self) -> str:
        """Code that reads a language compares its input with these words, and may act on their order."""
        return " ".join(self.word() for _ in range(self.chance.randint(2, 9)))

    def named(self, name: str) -> str:
        """For a key or an attribute."""
        known = self.hints.get(name)
        return (
            self.chance.choice(known)
            if known and self.chance.random() < 0.85
            else self.of_kind(self.chance.choice(("str", "str", "bool", "int", "dict")))
        )

    def content(self) -> str:
        """An expression for that of a file: JSON (which is YAML too), sections, or text."""
        pick = self.chance.choice
        tables = [text for texts in self.hints.values() for text in texts if text.startswith("{")]
        if self.chance.random() < 0.5:
            return f"json.dumps({pick([*tables, *(self.of_kind('dict') for _ in range(1 + len(tables) // 3))])})"
        words = [word for word in self.strings if word.replace("-", "_").isidentifier()] or ["name"]
        starts = (self.chance.randrange(len(words)) for _ in range(pick((1, 2, 3))))
        # The code names a section next to its options.
        runs = ([*words[at : at + pick((2, 4))], *self.chance.sample(words, min(len(words), 2))] for at in starts)
        sections = {run[0]: "".join(f"{word} = {pick(words)}\n" for word in dict.fromkeys(run[1:])) for run in runs}
        text = pick((repr("".join(f"[{name}]\n{body}" for name, body in sections.items())), self.of_kind("str")))
        return text.replace("é", "e")  # the code may read it in the encoding of the locale

    def anything(self) -> str:
        self.strained = True
        return self.of_kind(self.chance.choice([*_BY_KIND, "int", "int", "str", "str", "list", "list", "None"]))

    def for_parameter(self, parameter: inspect.Parameter) -> str:
        pick = self.chance.choice
        words = re.findall(r"\w+", str(parameter.annotation).lower()) * (parameter.annotation is not parameter.empty)
        kinds = [_ANNOTATION_WORDS[word] for word in words if word in _ANNOTATION_WORDS]
        if kinds[:1] == ["callable"] and [kind for kind in kinds if kind != "None"][-1] == "str":
            kinds = ["callable for text"]
        kinds = kinds[:1] if kinds[:1] in (["list"], ["dict"], ["callable"], ["set"], ["tuple"]) else kinds
        named = [kind for kind, names in _NAME_WORDS.items() if {*parameter.name.split("_")} & {*names.split()}]
        default = None if parameter.default is parameter.empty else source(parameter.default, self.imports)
        if not kinds:
            of_default = type(parameter.default).__name__
            kinds = [of_default] if of_default in _BY_KIND else named + ["nested"] * ("list" in named)
        elif "str" in kinds:
            kinds += [kind for kind in named if kind in ("path", "moment", "address")] * 2
        elif "path" in named:
            kinds.append("path")
        options = [pool for pool in (self.hints.get(parameter.name), self.seen.get(parameter.name)) if pool] * 2
        options += [[self.of_kind(pick(kinds))]] * 3 if kinds else []
        options += [[default]] if default and default != "None" else []
        if READY_MADE in self.hints and not words and self.chance.random() < (0.1 if kinds else 0.3):
            return pick(self.hints[READY_MADE])
        if not options or self.chance.random() < 0.12:
            return self.anything()
        return pick(pick(options))

    def member(self, kind: type[enum.Enum]) -> str | None:
        return source(self.chance.choice(list(kind)), self.imports) if len(kind) else None

    def number(self, value: float) -> float:
        pick = self.chance.choice
        edge = pick(self.numbers or [1])
        options = [value + 1, value - 1, -value, value * 2, value // 2, 0, 1, 2, edge, edge + 1, edge - 1]
        options += [value + pick((2, 3, 5, 10)), self.chance.randint(-3, pick((12, 80))), value * pick((10, edge))]
        options += [edge * pick(self.numbers or [1]) + pick((0, 0, -1, 1))]
        if isinstance(value, float) or self.chance.random() < 0.15:
            options += [value + 0.5, edge - 0.5, edge + 0.5, value / 10, edge - 0.001, float(edge), value * 0.9999]
        chosen: float = pick(options)
        return round(chosen, 9) if abs(chosen) < 1e150 else 1

    def text(self, value: str) -> str:
        pick = self.chance.choice
        piece = self.word() if self.strings and self.chance.random() < 0.6 else pick(_PIECES)
        if self.chance.random() < 0.15:
            return str(ast.literal_eval(self.of_kind("str")))
        at = self.chance.randint(0, len(value))
        tokens = re.findall(r"\w+|\s+|.", value, re.DOTALL) or [""]
        spot = self.chance.randrange(len(tokens))

        def spliced(*middle: str) -> str:
            return "".join([*tokens[:spot], *middle, *tokens[spot + 1 :]])

        if self.strings and " " in value and self.chance.random() < 0.3:
            words = value.split(" ")
            for _ in range(pick((1, 1, 2, 3))):
                words.insert(self.chance.randint(0, len(words)), self.word())
            return " ".join(words)[:400]
        if self.texts and self.chance.random() < 0.3:  # cross it with another input
            other = re.findall(r"\w+|\s+|.", pick(self.texts), re.DOTALL)
            start = self.chance.randrange(len(other))
            part = "".join(other[start : start + pick((1, 3, 5, 9, 99))])
            crossed = (value + "".join(other), spliced(part), spliced(part, " ", tokens[spot]), value[:at] + part)
            return pick(crossed)[:400]
        longer = "a" * max(0, min(int(self.number(len(value))), 130))
        options = [piece, value + piece, piece + value, value[:at] + piece + value[at:], value[:at], value[at:], ""]
        options += [spliced(), spliced(piece), spliced(tokens[spot], " ", piece, " "), spliced(tokens[spot] * 2)]
        return pick([*options, value.upper(), value.lower(), value * 2, longer, spliced(pick(tokens))])[:400]

    def tweak(self, value: Any) -> Any:
        if isinstance(value, bool):
            return not value
        if isinstance(value, (int, float)):
            return self.number(value)
        if isinstance(value, bytes):
            return self.text(value.decode("latin-1")).encode("latin-1", "replace")
        return self.text(value) if isinstance(value, str) else value


_PIECES = [*string.punctuation, *"aZ019é \n\t", " ", "XX", "ab", "  ", "\r\n"]
