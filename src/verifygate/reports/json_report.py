"""The JSON report, written and read."""

import json

import msgspec

from verifygate.errors import VerifygateError
from verifygate.model.report import SCHEMA, Report

MAX_REPORT_BYTES = 1 << 30


def render_json(report: Report) -> str:
    return json.dumps(msgspec.to_builtins(report), indent=1) + "\n"


def parse_json(text: str, name: str) -> Report:
    again = "Make it again with `verifygate check --json`."
    try:
        data = json.loads(text)
        schema = data.get("schema") if isinstance(data, dict) else None
        if isinstance(schema, int) and schema > SCHEMA:
            raise VerifygateError(f"{name} has schema {schema}; this release reads {SCHEMA}.", "Upgrade verifygate.")
        return msgspec.convert(data, Report)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise VerifygateError(f"{name} is not a verifygate report: {error}.", again) from error
