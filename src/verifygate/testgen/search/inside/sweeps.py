"""Changes to a case that are too likely to matter to be left to chance. Each yields the steps of new cases."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from typing import Any

from .calls import Calls
from .cases import NO, YES, PinnedCase, typing
from .drafts import NAMEABLE, Draft, bound, names_in, put
from .values import Values, parse

_DRAWS, _WORDS, _MOST_NAMES, _MOST_MATCHES = 3, 3, 12, 24
_LONGEST = 130
_EMPTY: dict[type, str] = {ast.List: "[]", ast.Dict: "{}", str: "''", int: "0"}


def _constants(tree: ast.AST) -> list[ast.Constant]:
    fixed = {id(part) for node in ast.walk(tree) for part in names_in(node)}
    return [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in fixed]


def edges(pin: PinnedCase, values: Values) -> Iterator[list[str]]:
    """Each number of the last step, set to each of the code's own and to its neighbours."""
    tree = ast.parse(pin.case.steps[-1])
    numbers = [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and type(n.value) in (int, float)]
    for node in numbers[:3]:
        original = node.value
        for edge in values.numbers[:12]:
            for node.value in (edge, edge + 1, abs(edge - 1)):
                yield [*pin.case.steps[:-1], ast.unparse(tree)]
        node.value = original


def options(pin: PinnedCase, values: Values) -> Iterator[list[str]]:
    """Adds each of the code's nearest options to a list of strings in the last step, with a value and without."""
    nodes = ast.walk(tree := ast.parse(pin.case.steps[-1]))
    lists = [n for n in nodes if isinstance(n, ast.List) and all(type(getattr(e, "value", 0)) is str for e in n.elts)]
    flags = [word for word in dict.fromkeys(values.strings) if re.fullmatch(r"--?\w[\w-]*", word)]
    for node, original in [(node, node.elts) for node in lists[:1]]:
        for more in (words for flag in flags[:4] for words in ([flag], [flag, "1"])):
            node.elts = [*original, *map(ast.Constant, more)]
            yield [*pin.case.steps[:-1], ast.unparse(tree)]


def switches(pin: PinnedCase) -> Iterator[list[str]]:
    """Each truth value turned round, each answer to its questions, and each variable that it reads switched on."""
    steps = list(pin.case.steps)
    for at in Draft(pin).free():
        for node in _constants(tree := ast.parse(steps[at])):
            if isinstance(node.value, bool):
                node.value = not node.value
                yield [*steps[:at], ast.unparse(tree), *steps[at + 1 :]]
                node.value = not node.value
    for answer in (YES, NO) if typing("") in steps else ():
        yield [typing(answer) if step == typing("") else step for step in steps]
    for name in pin.variables[:_MOST_NAMES]:
        yield [f"monkeypatch.setenv({name!r}, '1')", *steps]


def fewer_keys(pin: PinnedCase) -> Iterator[list[str]]:
    """For a case that is refused: its last step, without each key in turn."""
    tree = ast.parse(pin.case.steps[-1])
    places = [(node, at) for node in ast.walk(tree) if isinstance(node, ast.Dict) for at in range(len(node.keys))]
    for table, at in places[:_MOST_NAMES] if pin.raises else ():
        key, value = table.keys.pop(at), table.values.pop(at)
        yield [*pin.case.steps[:-1], ast.unparse(tree)]
        table.keys.insert(at, key)
        table.values.insert(at, value)


def preludes(pin: PinnedCase, calls: Calls) -> Iterator[list[str]]:
    """Each other method of the object, before the last step's own: one of them may put it in the state it needs."""
    *setup, act = pin.case.steps
    for name, kind in Draft(pin).classes.items():
        if inspect.isclass(kind) and calls.is_own(kind) and re.match(rf"(?:list\()?{name}\.", act):
            methods = [one for one in calls.methods(kind) if one[0] != "_" and f"{name}.{one}(" not in act]
            for method in calls.chance.sample(methods, min(len(methods), _MOST_MATCHES)):
                calls.values.strained = False
                yield [*setup, calls.use(name, kind, method), act]


def folders(pin: PinnedCase, values: Values) -> Iterator[list[str]]:
    """A folder that it makes, with each of the code's endings to its name, and with each of its words inside."""
    for name in re.findall(r"(?m)^\(tmp_path / '([\w./-]+)'\)\.mkdir", pin.case.text)[:1]:
        for ending in values.endings[:_WORDS]:
            yield [step.replace(repr(name), repr(name + ending)) for step in pin.case.steps]
        for word in [word for word in values.strings if word.isidentifier()][:_MOST_NAMES]:
            yield [f"(tmp_path / {f'{name}/{word}'!r}).mkdir(parents=True, exist_ok=True)", *pin.case.steps]


def _like(value: Any, compared: list[Any]) -> list[Any]:
    """Those of its type. A text is also made as long as each small number, and one longer."""
    found = [one for one in compared if type(one) is type(value)]
    if isinstance(value, (str, bytes)) and value:
        sizes = [size for one in compared if type(one) is int and 1 < one < _LONGEST for size in (one, one + 1)]
        found += [(value * size)[:size] for size in sizes[:4]]
    return [one for one in found if one != value]


def matches(pin: PinnedCase, values: Values) -> Iterator[list[str]]:
    """Its constants, set to those of their type that the code compares with. An ending is added at each use."""
    steps, found = list(pin.case.steps), []
    for at in Draft(pin).free():
        for node in _constants(tree := ast.parse(steps[at])):
            original = node.value
            for node.value in _like(original, values.compared):
                if node.value in values.endings:
                    found.append([step.replace(repr(original), repr(f"{original!s}{node.value!s}")) for step in steps])
                else:
                    found.append([*steps[:at], ast.unparse(tree), *steps[at + 1 :]])
            node.value = original
    yield from values.chance.sample(found, min(len(found), _MOST_MATCHES))


def arguments(pin: PinnedCase, calls: Calls, names: set[str]) -> Iterator[list[str]]:
    """For each parameter in turn an empty value and a few others, where the case calls something of these `names`.

    Text is also taken from the case itself: a filter or a look-up has to repeat what an earlier step stored.
    """
    draft, chance = Draft(pin), calls.chance
    calls.values.local = draft.words()
    for at in draft.free()[::-1]:
        tree = ast.parse(draft.steps[at])
        nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        if call := next((node for node in nodes if ast.unparse(node.func).rpartition(".")[2] in names), None):
            break
    else:
        return
    callee, wanted = draft.signature(call)
    given = {parameter.name: argument for parameter, argument in bound(call, wanted)}
    for parameter in (one for one in wanted if one.name in given or one.kind in NAMEABLE):
        place = given.get(parameter.name)
        if place is None:
            call.keywords.append(ast.keyword(parameter.name, place := ast.Constant(None)))
        original, kinds = place, set()
        if empty := _EMPTY.get(type(getattr(place, "value", place))):
            calls.values.strained = False
            put(tree, place, place := parse(empty))
            yield [*draft.steps[:at], ast.unparse(tree), *draft.steps[at + 1 :]]
        draws = _DRAWS + min(len(calls.known.tested.get(parameter.name, ())), _MOST_NAMES)
        for turn in range(draws + _WORDS):
            calls.values.strained = False
            if turn < draws:
                text = calls.value(parameter, callee)
                kinds.update(re.findall(r"^\[?'", text))
            elif kinds and calls.values.local:
                word = chance.choice(calls.values.local)
                text = repr([word] if "['" in kinds else word)
            else:
                break
            put(tree, place, place := parse(text))
            yield [*draft.steps[:at], ast.unparse(tree), *draft.steps[at + 1 :]]
        put(tree, place, original)
        if parameter.name not in given:
            call.keywords.pop()
