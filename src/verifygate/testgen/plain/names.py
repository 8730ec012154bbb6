"""A test's name in words, from what it does: `clamp returns 3 when given 5 and 3`."""

import re

from verifygate.testgen.plain.dialect import Case
from verifygate.testgen.search.naming import words


def name_in_words(case: Case) -> list[str]:
    call, outcome = case.call, case.outcome
    given = words(" and ".join(map(_value, call.given)), 48).removesuffix("_and")
    said = (words(call.callee.name, 40), outcome.does, _value(outcome.what), f"when_given_{given}" if given else "")
    return [word for word in re.split(r"[_ ]", "_".join(said)) if word]


def _value(code: str) -> str:
    code = re.sub(r"String::from|vec!|^[][\w.*&]+(?=\{)", "", code)
    return words(code, 24) or ("empty" if re.fullmatch(r"""[][(){}&"]*""", code) else "signs")
