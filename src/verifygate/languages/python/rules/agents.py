"""Code that sends data to a language model or an agent makes six claims, whether or not it says so."""

import re
from collections.abc import Iterator

from verifygate.languages.python.rules.units import ChangedFunction
from verifygate.languages.python.source.model_calls import sends_to_a_model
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
    "an audit record is written": ("audit, log", r"audit|\blog(s|ged)?\b"),
    "a failure of the model fails closed": ("fail closed", r"fail\w* closed"),
}


def claim_rows(unit: ChangedFunction) -> Iterator[Row]:
    call = sends_to_a_model(unit.module, unit.node)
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
