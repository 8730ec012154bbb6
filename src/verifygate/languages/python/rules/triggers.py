"""Changed code that calls for a proof: retries, locks, resources that must be given back, hot paths."""

import ast
import fnmatch
import re
from collections.abc import Iterator, Sequence

from verifygate.languages.python.rules.units import ChangedFunction
from verifygate.languages.python.source.declarations import takes_a_row_lock
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import in_scope, spelled
from verifygate.model.quality import Trigger

_CONCURRENT = re.compile(
    r"(threading|multiprocessing)\.(Thread|Timer|Process|Pool|R?Lock|(Bounded)?Semaphore|Condition|Barrier)"
    r"|asyncio\.(create_task|ensure_future|gather|wait|to_thread|TaskGroup|Lock|(Bounded)?Semaphore|Condition)"
    r"|concurrent\.futures\.\w+Executor|multiprocessing\.pool\.\w+|anyio\.(create_task_group|Lock)|trio\.(open_nursery|Lock)"
    r"|.*\.(run_in_executor|create_task)|(?i:.*(pool|executor)\.(submit|map|apply_async))"
)
_LOCK = re.compile(r"(?:^|[._])(?:r?lock|mutex|semaphore)s?(?:\[\])?(?:\.acquire\(\))?$", re.IGNORECASE)
_RESOURCES = re.compile(
    r"open|io\.open|os\.(open|pipe|dup)|tempfile\.mkstemp|socket\.(socket|create_connection|socketpair)|mmap\.mmap"
    r"|subprocess\.Popen|(sqlite3|psycopg2?|pymysql|asyncpg)\.connect|threading\.Thread|concurrent\.futures\.\w+Executor"
    r"|asyncio\.(create_task|open_connection)|(?i:.*pool\.(acquire|getconn))"
)
_RETRYING = re.compile(r"tenacity\.|backoff\.on_|stamina\.retry|urllib3\..*Retry|(^|\.)retry(ing)?(\(\))?$|autoretry")
_AGAIN = re.compile(r"attempt|retr(y|ies)|\btries\b|backoff", re.IGNORECASE)


def words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def triggers(unit: ChangedFunction, hot: Sequence[str], *, audit: bool) -> Iterator[Trigger]:
    def trigger(item: str, node: ast.stmt | ast.expr, why: str) -> Trigger:
        return Trigger(item, unit.path, node.lineno, unit.name, why, unit.digest)

    if node := next((node for node in unit.changed if concurrency(unit.module, node)), None):
        yield trigger("concurrency", node, f"uses `{concurrency(unit.module, node)}`")
    if retry := _retry(unit):
        yield trigger("idempotency", retry, "retries")
        yield trigger("failure-injection", retry, "retries")
    elif {"webhook", "webhooks"} & words(" ".join([unit.name, *map(ast.unparse, unit.node.decorator_list)])):
        yield trigger("idempotency", unit.node, "takes webhooks")
    if resource := _resource(unit):
        yield trigger("leaks", resource, f"takes `{spelled(resource.func)}` outside a `with`")
    names = (f"{unit.module.name}.{unit.name}", f"{unit.path}::{unit.name}", unit.name, unit.path, unit.module.name)
    if any(fnmatch.fnmatchcase(name, pattern) for name in names for pattern in hot):
        yield trigger("performance", unit.node, "is listed as hot")
    elif audit and not unit.node.name.startswith("_"):
        yield trigger("performance", unit.node, "is public code in a deep audit")


def concurrency(module: Source, node: ast.AST) -> str:
    """The lock, thread, task or pool that this node uses, if any."""
    if isinstance(node, ast.Call) and (_CONCURRENT.fullmatch(module.resolve(node.func)) or _is_acquire(node)):
        return spelled(node.func)
    if takes_a_row_lock(node):
        return "SELECT ... FOR UPDATE"
    if isinstance(node, ast.With | ast.AsyncWith):
        return next((name for item in node.items if _LOCK.search(name := spelled(item.context_expr))), "")
    return ""


def _is_acquire(call: ast.Call) -> bool:
    return spelled(call).endswith(".acquire()") and bool(_LOCK.search(spelled(call)))


def _retry(unit: ChangedFunction) -> ast.stmt | ast.expr | None:
    """A retrying decorator, or a loop that tries one thing again after catching its error."""
    for node in (*unit.node.decorator_list, *(node for node in unit.changed if isinstance(node, ast.Call))):
        if _RETRYING.search(unit.module.resolve(node)):
            return node
    for loop in in_scope(unit.node.body):
        if not isinstance(loop, ast.For | ast.While) or unit.lines.isdisjoint(
            range(loop.lineno, (loop.end_lineno or 0) + 1)
        ):
            continue
        header = unit.module.lines[loop.lineno - 1]
        counted = bool(re.search(r"for _\w* in range\(|while True", header))
        for attempt in (node for node in in_scope(loop.body) if isinstance(node, ast.Try) and node.handlers):
            done = (*attempt.body, *attempt.orelse)
            leaves = any(isinstance(node, ast.Return | ast.Break) for node in done)
            goes_on = any(not isinstance(h.body[-1], ast.Return | ast.Break | ast.Raise) for h in attempt.handlers)
            if goes_on and (_AGAIN.search(header) or (counted and leaves)):
                return loop
    return None


def _resource(unit: ChangedFunction) -> ast.Call | None:
    """What a `with` holds is given back by it; what is returned or stored is its new owner's to give back."""
    safe: set[ast.AST] = set()
    for node in ast.walk(unit.node):
        if isinstance(node, ast.withitem):
            safe.update(ast.walk(node.context_expr))
        elif isinstance(node, ast.Return) and node.value:
            safe.add(node.value)
        elif isinstance(node, ast.Call) and spelled(node.func).endswith("enter_context"):
            safe.update(node.args)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Attribute):
            safe.add(node.value)
    calls = (node for node in unit.changed if isinstance(node, ast.Call) and node not in safe)
    return next((call for call in calls if _RESOURCES.fullmatch(unit.module.resolve(call.func))), None)
