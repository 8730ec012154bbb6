"""The parts of an expression that may do more than give a value."""

import ast
import datetime
import decimal
import pathlib
import re
from collections.abc import Iterator

from verifygate.languages.python.source.bindings import definition, meaning, reachable
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.logs import is_log_call, makes_a_logger
from verifygate.languages.python.source.nodes import Function, spelled

_PURE = re.compile(
    r"abs|all|any|ascii|bin|bool|bytes|callable|chr|dict|dir|divmod|enumerate|filter|float|format|frozenset|getattr"
    r"|hasattr|hash|hex|id|int|isinstance|issubclass|iter|len|list|map|max|min|oct|ord|range|repr|reversed|round|set"
    r"|sorted|str|sum|super|tuple|type|vars|zip|_|n?gettext(_lazy)?|[A-Z]\w*(Error|Exception|Warning)"
    r"|(base64|collections|copy|dataclasses|datetime|decimal|gettext|html|inspect|itertools|math|operator|platform"
    r"|re|reprlib|shlex|textwrap|typing|urllib\.parse|os\.path)\.[\w.]+|pathlib\.\w+"
    r"|json\.(dumps|loads)|pprint\.pformat|traceback\.format_\w+|sys\.(exc_info|get\w+)|os\.(get\w+|fspath|environ\.get)"
    r"|time\.(time|monotonic|perf_counter|process_time|strftime)(_ns)?|(threading|asyncio)\.(current_|get_)\w+"
)
_VALUES = (str, bytes, int, float, tuple, frozenset, datetime.datetime, datetime.timedelta, decimal.Decimal)
_READING_METHODS = frozenset(
    {name for kind in (*_VALUES, pathlib.PurePath, re.Match, re.Pattern) for name in dir(kind)}
    | {"get", "keys", "items", "values", "copy", "exists", "is_file", "is_dir", "resolve", "absolute", "getvalue"}
    | {"tell", "fileno", "qsize", "empty", "done", "cancelled", "locked", "is_set", "is_alive", "get_name"}
    | {"json", "dict", "model_dump", "model_dump_json", "errors"}
)
# A queue's, and a path's, told by how many arguments they take.
_LOOK_ALIKES = (("get", 0), ("replace", 1))
_DEPTH = 4


def effects(source: Source, root: ast.AST, depth: int = _DEPTH) -> Iterator[ast.expr]:
    """The outermost. A call has none only if it is known to have none."""
    if isinstance(root, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom) or (
        isinstance(root, ast.Call) and not _is_pure(source, root, depth)
    ):
        yield root
    elif not isinstance(root, ast.Lambda):
        for child in ast.iter_child_nodes(root):
            yield from effects(source, child, depth)


def _is_pure(source: Source, call: ast.Call, depth: int) -> bool:
    if _PURE.fullmatch(meaning(source, call.func)) or is_log_call(source, call) or makes_a_logger(call):
        return True
    made = definition(source, call.func)
    if (targets := reachable(source, call)) or (made and isinstance(made[1], ast.ClassDef)):
        return not depth or all(_only_computes(home, function, depth - 1) for home, function in targets)
    is_method = isinstance(call.func, ast.Attribute) and spelled(call.func).partition(".")[0] not in source.imports
    name = spelled(call.func).rpartition(".")[2]
    return is_method and name in _READING_METHODS and (name, len(call.args)) not in _LOOK_ALIKES


def _only_computes(source: Source, function: Function, depth: int) -> bool:
    """It may fill containers that it made itself."""
    if (key := ("computes", function)) not in source.memo:
        source.memo[key] = True  # for a call of itself
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        made = (node for node in nodes if isinstance(getattr(node, "value", None), ast.List | ast.Dict | ast.Set))
        own = {
            spelled(target)
            for node in made
            for target in getattr(node, "targets", [getattr(node, "target", node)])
            if isinstance(target, ast.Name)
        }

        def acts(node: ast.AST) -> bool:
            if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
                return spelled(node.value) not in (*own, *["self"] * (function.name == "__init__"))
            if isinstance(node, ast.Call) and spelled(node.func).rpartition(".")[0] not in own:
                return not _is_pure(source, node, depth)
            return isinstance(node, ast.Global | ast.Nonlocal | ast.Await | ast.Raise)

        source.memo[key] = not any(map(acts, nodes))
    return bool(source.memo[key])
