"""A test's name, from what it does: `test_price_returns_90_when_given_100_and_member_true`."""

import ast
import re
from collections.abc import Collection

from verifygate.testgen.search.explore import Draft

_EMPTY = {"''": "empty_text", "b''": "empty_bytes", "[]": "empty_list", "()": "empty_tuple", "{}": "empty_dict"}


def words(text: str, limit: int) -> str:
    text = re.sub(r"(?<![\w)])-(?=\d|inf)", " minus ", re.sub(r"\\[nrt]", " ", text))
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", re.sub(r"(?<=\d)\.(?=\d)", " point ", text))
    kept: list[str] = []
    for word in re.findall(r"[a-z0-9]+", text.lower()):
        if len("_".join([*kept, word])) > limit:
            break
        kept.append(word)
    return "_".join(kept)


def _value(node: ast.expr) -> str:
    text = ast.unparse(node)
    if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict) and text not in _EMPTY:
        size = len(node.keys if isinstance(node, ast.Dict) else node.elts)
        return f"{size}_item{'s' * (size > 1)}"
    if isinstance(node, ast.Lambda):
        return "a_function"
    if isinstance(node, ast.Call):
        text = f"{ast.unparse(node.func).rpartition('.')[2]} {text.partition('(')[2]}".removeprefix("float ")
    return _EMPTY.get(text) or words(text, 22) or ("text" if text[0] in "'\"" else "a_long_value")


def _behaviour(draft: Draft) -> str:
    if draft.raises or draft.warns:
        kind = (draft.raises or draft.warns).rpartition(".")[2]
        return f"{'raises' if draft.raises else 'gives'}_{words(kind, 40)}"
    actual, expected = draft.checks[0]
    value = _value(ast.parse(expected, mode="eval").body)
    if actual == "result" and "gives_way(" in draft.steps[-1]:
        return "lets_other_tasks_run" if expected == "True" else "ends_without_waiting"
    if actual.startswith("caplog"):
        return f"logs_{value}"
    if actual.startswith("std"):
        return f"prints_{value}"
    if re.fullmatch(r"(\w+\()?result\)?", actual) and not actual.startswith("len"):
        return f"returns_{value}"
    return f"leaves_{words(actual.replace('result.', ''), 24)}_at_{value}"


def _condition(draft: Draft, name: str) -> str:
    calls = [node for step in reversed(draft.steps) for node in ast.walk(ast.parse(step)) if isinstance(node, ast.Call)]
    own = [call for call in calls if ast.unparse(call.func).rpartition(".")[2] == name]
    wrappers = ("list", "tuple", "itertools.islice", "asyncio.run", "gives_way", "len", "str", "repr")
    for call in (*own, *(call for call in calls if ast.unparse(call.func) not in wrappers)):
        given = [_value(argument) for argument in call.args if not isinstance(argument, ast.Name)]
        given += [f"{word.arg or 'keywords'}_{_value(word.value)}" for word in call.keywords]
        if given:
            while len(given) > 1 and len("_and_".join(given)) > 48:
                del given[-2 if len(given) > 2 else -1]
            return "given_" + words(" and ".join(given), 60)
    return "called"


def name_for(unit: str, draft: Draft, taken: Collection[str]) -> str:
    subject = words(unit.replace(".__init__", ""), 40) or "code"
    callee = unit.removesuffix(".__init__").rpartition(".")[2]
    try:
        name = f"test_{subject}_{_behaviour(draft)}_when_{_condition(draft, callee)}"
    except SyntaxError:  # the project's Python is newer than ours
        name = f"test_{subject}_keeps_its_result_when_called"
    numbered = (name, *(f"{name}_variant_{number}" for number in range(2, len(taken) + 3)))
    return next(each for each in numbered if each not in taken)
