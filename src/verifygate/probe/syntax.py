"""Parses standard input and prints its tree as JSON, for syntax that is newer than the gate's own interpreter."""

from __future__ import annotations

import ast
import json
import sys


def _plain(value: object) -> object:
    if isinstance(value, ast.AST):
        names = (*value._fields, *value._attributes)
        return {"node": type(value).__name__, **{name: _plain(getattr(value, name, None)) for name in names}}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    return {"literal": "..." if value is Ellipsis else repr(value)}


if __name__ == "__main__":
    try:
        print("\n" + json.dumps(_plain(ast.parse(sys.stdin.buffer.read().decode("utf-8", "surrogatepass")))))
    except SyntaxError as error:
        print("\n" + json.dumps({"error": error.msg, "line": error.lineno}))
