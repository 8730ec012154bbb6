"""The JSON Schema of the JSON report, derived from the model so that the two cannot drift apart."""

import json

import msgspec

from verifygate.model.report import SCHEMA, Report


def render_schema() -> str:
    schema = msgspec.json.schema(Report)
    schema["$defs"]["Report"]["properties"]["schema"] = {"const": SCHEMA}
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "verifygate report"}
    return json.dumps({**head, **schema}, indent=2) + "\n"
