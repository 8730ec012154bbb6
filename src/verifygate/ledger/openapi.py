"""Changes to an OpenAPI file that break its clients."""

import json
import re
from collections.abc import Iterator
from typing import Any

from verifygate.ledger.waivers import EXPLAIN
from verifygate.model.change import FileChange
from verifygate.model.evidence import Finding
from verifygate.model.ids import digest, make_id

MAX_BYTES = 16 << 20
_MAX_DEPTH = 40
_METHODS = ("get", "put", "post", "delete", "patch", "head", "options", "trace")
_VERSION = re.compile(rb"""(?m)(?:^|[{,]\s*|^\s+)["']?(?:openapi|swagger)["']?\s*:\s*["']?[23]\.""")
_UPPER_LIMITS = ("maximum", "maxLength", "maxItems")
_LOWER_LIMITS = ("minimum", "minLength", "minItems")


def is_openapi(file: FileChange) -> bool:
    named = file.old_path.lower().endswith((".json", ".yaml", ".yml"))
    return named and bool(_VERSION.search((file.old or b"").removeprefix(b"\xef\xbb\xbf")))


def breaks(file: FileChange) -> list[Finding]:
    """Raises ValueError where a side cannot be read. References to other files are not followed."""
    comparison = _Comparison(_load(file.old), _load(file.new))
    found = []
    for operation, problems in comparison.operations():
        if said := list(dict.fromkeys(problems)):
            text = "; ".join(said[:5]) + (f"; and {len(said) - 5} more" if len(said) > 5 else "")
            at = (file.new or b"").find(operation.partition(" ")[2].encode(errors="replace"))
            line = (file.new or b"").count(b"\n", 0, max(at, 0)) + 1
            identity, remedy = (
                make_id("f", "api-break", file.path, operation),
                f"Keep the old form, or say why: {EXPLAIN}.",
            )
            message = f"Clients of {operation} may break: {text}."
            found.append(Finding(identity, "api-break", operation, file.path, line, message, remedy, digest(*said)))
    return found


def _load(content: bytes | None) -> dict[str, Any]:
    import yaml

    if content and len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
    try:
        is_json = (content or b"").lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        # The pure loader is slower, but meets deep nesting with an exception and not a crash.
        return _table(json.loads(content or b"") if is_json else yaml.safe_load(content or b""))
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(" ".join(str(error).split())[:200]) from error


def _table(value: Any) -> dict[str, Any]:
    return {str(key): inner for key, inner in value.items()} if isinstance(value, dict) else {}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _follow(document: dict[str, Any], node: Any) -> dict[str, Any]:
    for _ in range(_MAX_DEPTH):
        reference = _table(node).get("$ref")
        if not isinstance(reference, str) or not reference.startswith("#/"):
            break
        node = document
        for part in reference[2:].split("/"):
            node = _table(node).get(part.replace("~1", "/").replace("~0", "~"))
    return _table(node)


def _schema(document: dict[str, Any], node: Any) -> dict[str, Any]:
    """With `allOf` merged in."""
    merged = _follow(document, node)
    pending = _items(merged.pop("allOf", None))[:]
    for _ in range(_MAX_DEPTH):
        if pending:
            part = _follow(document, pending.pop())
            pending += _items(part.pop("allOf", None))
            properties = {**_table(part.get("properties")), **_table(merged.get("properties"))}
            required = [*_items(part.get("required")), *_items(merged.get("required"))]
            merged = {**part, **merged, "properties": properties, "required": required}
    return merged


def _types(schema: dict[str, Any]) -> set[str]:
    named = {name for name in _items(schema.get("type")) or [schema.get("type")] if isinstance(name, str)}
    return (
        named
        | ({"null"} if named and schema.get("nullable") else set())
        | ({"integer"} if "number" in named else set())
    )


class _Comparison:
    def __init__(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        self._old, self._new = old, new
        self._seen: set[tuple[int, int, bool]] = set()

    def operations(self) -> Iterator[tuple[str, Iterator[str]]]:
        def shape(path: str) -> str:
            return re.sub(r"\{[^}]*\}", "{}", path)

        today = {shape(path): _follow(self._new, item) for path, item in _table(self._new.get("paths")).items()}
        for path, item in _table(self._old.get("paths")).items():
            before, after = _follow(self._old, item), today.get(shape(path), {})
            for method in (method for method in _METHODS if method in before):
                self._seen.clear()
                problems = self._operation(before, after, method) if method in after else iter(["it was removed"])
                yield f"{method.upper()} {path}", problems

    def _operation(self, old_item: dict[str, Any], new_item: dict[str, Any], method: str) -> Iterator[str]:
        old, new = _table(old_item[method]), _table(new_item[method])

        def parameters(document: dict[str, Any], *owners: dict[str, Any]) -> dict[str, dict[str, Any]]:
            listed = [_follow(document, each) for owner in owners for each in _items(owner.get("parameters"))]
            return {f"{p.get('in')} parameter `{p.get('name')}`": p for p in listed if p.get("in") != "path"}

        before, after = parameters(self._old, old_item, old), parameters(self._new, new_item, new)
        yield from (f"the {name} was removed" for name in before if name not in after)
        before["request body"] = _follow(self._old, old.get("requestBody"))
        after["request body"] = _follow(self._new, new.get("requestBody"))
        for name, part in after.items():
            if part.get("required") is True and not before.get(name, {}).get("required"):
                yield f"the {name} is now required"
            if before.get(name):
                yield from self._content(before[name], part, f"the {name}", sent=True)
        responses = _table(new.get("responses"))
        for status, response in _table(old.get("responses")).items():
            if status in responses:
                pair = _follow(self._old, response), _follow(self._new, responses[status])
                yield from self._content(*pair, f"the {status} response", sent=False)
            elif status.startswith("2"):
                yield f"the {status} response was removed"
        if new.get("security", self._new.get("security")) and not old.get("security", self._old.get("security")):
            yield "it now needs credentials"

    def _content(self, old: dict[str, Any], new: dict[str, Any], where: str, *, sent: bool) -> Iterator[str]:
        yield from self._values(old.get("schema", old), new.get("schema", new), where, sent, 0)
        offered = _table(new.get("content"))
        for media, body in _table(old.get("content")).items():
            if media in offered:
                yield from self._values(
                    _table(body).get("schema"), _table(offered[media]).get("schema"), where, sent, 0
                )
            else:
                yield f"{where} is no longer {media}"

    def _values(self, old_node: Any, new_node: Any, where: str, sent: bool, depth: int) -> Iterator[str]:
        """What clients send may only widen, and what they receive may only narrow."""
        if old_node is None or depth > _MAX_DEPTH or (id(old_node), id(new_node), sent) in self._seen:
            return
        self._seen.add((id(old_node), id(new_node), sent))
        old, new = _schema(self._old, old_node), _schema(self._new, new_node)
        narrow, wide = (old, new) if sent else (new, old)
        if _types(narrow) and _types(wide) and not _types(narrow) <= _types(wide):
            yield f"{where} changed type from {'|'.join(sorted(_types(old)))} to {'|'.join(sorted(_types(new)))}"
        if sent:
            values = [[v for v in _items(side.get("enum")) if not isinstance(v, list | dict)] for side in (old, new)]
            if values[1] and (not values[0] or set(values[0]) - set(values[1])):
                yield f"{where} accepts fewer values"
            for limit in (*_UPPER_LIMITS, *_LOWER_LIMITS):
                was, now = old.get(limit), new.get(limit)
                numbers = isinstance(was, int | float) and isinstance(now, int | float)
                if (was is None and now) or (numbers and was != now and (now < was) == (limit in _UPPER_LIMITS)):  # type: ignore[operator]
                    yield f"{where} has a tighter {limit}"
        before, after = _table(old.get("properties")), _table(new.get("properties"))
        for name in _items(wide.get("required")):
            if isinstance(name, str) and name not in _items(narrow.get("required")) and (sent or name in after):
                yield f"`{name}` in {where} is {'now required' if sent else 'no longer always there'}"
        for name, schema in before.items():
            if name in after:
                yield from self._values(schema, after[name], f"`{name}` in {where}", sent, depth + 1)
            elif not sent or new.get("additionalProperties") is False:
                yield f"`{name}` was removed from {where}"
        yield from self._values(old.get("items"), new.get("items"), where, sent, depth + 1)
