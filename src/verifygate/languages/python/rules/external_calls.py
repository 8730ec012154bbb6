"""The outside systems that a function touches, in order, as far as its text shows."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from verifygate.languages.python.source.bindings import definition
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.declarations import takes_a_row_lock
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import Function, parameters, spelled

_HTTP_VERBS = "get|head|post|put|patch|delete|request|send|stream"
# System, whether it can change anything, and the call as the imports resolve it.
_BY_PATH = [
    (system, writes, re.compile(pattern))
    for system, writes, pattern in (
        ("network", False, r"(requests|httpx2?|aiohttp|urllib3)\.(\w+\(\)\.)?(get|head)"),
        ("network", True, rf"(requests|httpx2?|aiohttp|urllib3)\.(\w+\(\)\.)?({_HTTP_VERBS})|urllib\.request\.urlopen"),
        ("network", True, r"(smtplib|ftplib|http\.client)\.\w+\(\)\.(send\w*|stor\w+|request)|socket\..*\.send\w*"),
        (
            "network",
            True,
            r"stripe\.\w+\.(create|modify|delete|capture)|boto3\.\w+\(\)\.(put|delete|upload|create)_\w+",
        ),
        (
            "process",
            True,
            r"subprocess\.(run|call|check_call|check_output|Popen)|os\.system|asyncio\.create_subprocess_\w+",
        ),
        ("files", True, r"os\.(replace|rename|remove|unlink|write)|shutil\.(copy\w*|move|rmtree)"),
        ("database", True, r"redis\.[\w.]+\(\)\.(set\w*|del\w*|incr\w*|[hlrsz](set|push|add|del|rem))"),
    )
]
# The same by the receiver's name, for clients that are passed in.
_BY_NAME = [
    (system, writes, re.compile(pattern, re.IGNORECASE))
    for system, writes, pattern in (
        ("files", True, r".*\.(write_text|write_bytes|unlink)"),
        ("network", True, r".*\b_?(\w+_)?(http|client|session|gateway|api)\.(post|put|patch)"),
        ("network", True, r".*\.(sendmail|send_message|sendall)|.*\b_?(\w+_)?(mailer|smtp)\.send\w*"),
        ("queue", True, r".*\.(basic_publish|apply_async|send_task|enqueue|produce)"),
        ("queue", True, r".*\b_?(\w+_)?(producer|publisher|broker|bus|channel|sqs|sns|redis|queue)\.(publish|send)\w*"),
        (
            "database",
            True,
            r".*\b_?(\w+_)?(db|session)\.(add|add_all|merge|flush)|.*\.objects\.(bulk_)?(create|update)",
        ),
        ("database", True, r".*\.(insert|update|delete|replace)_(one|many)"),
    )
]
_DATABASES = r"(sqlite3|psycopg2?|pymysql|MySQLdb|asyncpg|aiosqlite|duckdb|sqlalchemy|pyodbc|mysql\.connector)\b"
_HANDLE = re.compile(r"(^|[._])(db|database|conn|con|connection|cur|cursor|session|tx|engine)(\(\))?$", re.IGNORECASE)
_TAKES = re.compile(
    rf"{_DATABASES}.*\.connect|.*(pool|engine)\.(connect|acquire|getconn|connection|begin)", re.IGNORECASE
)
_SQL = re.compile(r"\s*(select|insert|update|delete|create|drop|alter|replace|with|begin|pragma)\b", re.IGNORECASE)
_FETCHES = ("scalar", "scalars", "get", "refresh", "fetch", "fetchrow", "fetchval")
_DEPTH, _ALIASES = 2, 3


@dataclass(frozen=True)
class Interaction:
    """`arms` are the branches that lead to it, and `last` the arms within which nothing can follow it.

    What it opens is used as far as the line `until`.
    """

    system: str
    writes: bool
    text: str
    lines: range
    arms: tuple[tuple[int, int], ...] = ()
    last: tuple[tuple[int, int], ...] | None = None
    takes: bool = False
    until: int = 0
    commits: bool = False

    def can_precede(self, later: "Interaction") -> bool:
        chosen = dict(self.arms)
        if any(chosen.get(branch, arm) != arm for branch, arm in later.arms):
            return False
        return self.last is None or later.arms[: len(self.last)] == self.last


def interactions(
    project: Codebase, module: Source, name: str, function: Function, depth: int = _DEPTH
) -> list[Interaction]:
    made: dict[str, str] = {}
    found: list[Interaction] = []

    def resolved(node: ast.expr) -> str:
        first, dot, rest = spelled(node).partition(".")
        return made[first] + dot + rest if first in made and dot else module.resolve(node)

    def block(
        body: list[ast.stmt], arms: tuple[tuple[int, int], ...], last: tuple[tuple[int, int], ...] | None
    ) -> None:
        last = arms if arms and body and isinstance(body[-1], ast.Return | ast.Raise) else last
        for node in body:
            if isinstance(node, Function | ast.ClassDef):
                continue
            for part in ast.iter_child_nodes(node):
                if isinstance(part, ast.expr | ast.withitem):
                    for call in _calls(part):
                        found.extend(replace(each, arms=arms, last=last) for each in classify(call, node))
            bound = [(item.optional_vars, item.context_expr) for item in getattr(node, "items", ())]
            for target, value in [(node.targets[0], node.value)] if isinstance(node, ast.Assign) else bound:
                if isinstance(target, ast.Name) and isinstance(value, ast.Call | ast.Await):
                    made[target.id] = resolved(value)
            if isinstance(node, ast.If | ast.Match):
                choices = [node.body, node.orelse] if isinstance(node, ast.If) else [case.body for case in node.cases]
                for number, choice in enumerate(choices):
                    block(choice, (*arms, (node.lineno, number)), last)
                continue
            block(getattr(node, "body", []), arms, last)
            for handler in getattr(node, "handlers", ()):
                block(handler.body, (*arms, (handler.lineno, 0)), last)
            block([*getattr(node, "orelse", []), *getattr(node, "finalbody", [])], arms, last)

    def classify(call: ast.Call, statement: ast.stmt) -> Iterator[Interaction]:
        lines = range(call.lineno, (call.end_lineno or call.lineno) + 1)
        text, path = spelled(call.func), resolved(call.func)
        if _TAKES.fullmatch(path):
            yield Interaction("database", False, text, lines, takes=True, until=function.end_lineno or 0)
        elif _opens_to_write(path, call):
            # The writes themselves follow, on the lines that use the file.
            end = statement.end_lineno if isinstance(statement, ast.With) else function.end_lineno
            yield Interaction("files", True, text, lines, until=end or 0)
        elif _commits(path, text):
            yield Interaction("database", True, text, lines, commits=True)
        elif kind := _system(path, text, call):
            yield Interaction(*kind, text, lines)
        elif depth and (
            callee := project.callee(module, name.rpartition(".")[0], call) or _by_its_type(module, function, call)
        ):
            own = callee[2] is function or project.roles.is_test(callee[0].path)
            inner = [] if own else [each for each in interactions(project, *callee, depth - 1) if not each.takes]
            # A helper answers for its own order of steps. To its caller it is one step.
            if main := max(inner, key=lambda each: each.writes, default=None):
                yield Interaction(main.system, main.writes, text, lines, commits=main.commits)

    block(function.body, (), None)
    return found


def _by_its_type(module: Source, function: Function, call: ast.Call) -> tuple[Source, str, Function] | None:
    """The method of a parameter whose annotation names one of the project's classes, even through an alias."""
    receiver, _, method = spelled(call.func).partition(".")
    home, hint = module, next((one.annotation for one in parameters(function) if one.arg == receiver), None)
    for _hop in range(_ALIASES):
        while isinstance(hint, ast.Subscript | ast.Tuple | ast.BinOp):  # Annotated[Gateway, ...], Gateway | None
            hint = (
                hint.slice
                if isinstance(hint, ast.Subscript)
                else hint.left
                if isinstance(hint, ast.BinOp)
                else hint.elts[0]
            )
        home, given = (hint and definition(home, hint)) or (home, None)
        if isinstance(given, ast.ClassDef) and home.project:
            return home.project.method(home, given.name, method)
        hint = getattr(given, "value", None)
    return None


def _calls(node: ast.AST) -> Iterator[ast.Call]:
    """In the order in which they run: arguments first."""
    if not isinstance(node, ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _calls(child)
        if isinstance(node, ast.Call):
            yield node


def _opens_to_write(path: str, call: ast.Call) -> bool:
    if (path != "open" and not path.endswith(".open")) or re.search(r"/dev/|devnull", ast.unparse(call)):
        return False
    modes = [*call.args[:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    return any(isinstance(m, ast.Constant) and re.fullmatch(r"[wax][bt+]*|r[bt]?\+b?", str(m.value)) for m in modes)


def _commits(path: str, text: str) -> bool:
    receiver, _, method = text.rpartition(".")
    return method == "commit" and bool(re.match(_DATABASES, path) or _HANDLE.search(receiver))


def _system(path: str, text: str, call: ast.Call) -> tuple[str, bool] | None:
    receiver, _, method = text.rpartition(".")
    if method in _FETCHES and any(map(takes_a_row_lock, ast.walk(call))):
        return "database", False
    if method in ("execute", "executemany", "executescript"):
        words = (node.value for arg in call.args[:1] for node in ast.walk(arg) if isinstance(node, ast.Constant))
        sql = _SQL.match(str(next(words, "")))
        if sql or re.match(_DATABASES, path) or _HANDLE.search(receiver):
            reads = (sql and sql[1].lower() in ("select", "pragma", "begin")) or "select(" in ast.unparse(call)
            return "database", not reads
    if (
        path == "urllib.request.urlopen"
        and len(call.args) == 1
        and isinstance(call.args[0], ast.Constant | ast.JoinedStr)
    ):
        return "network", any(keyword.arg == "data" for keyword in call.keywords)
    for table, subject in ((_BY_PATH, path), (_BY_NAME, text)):
        for system, writes, pattern in table:
            if pattern.fullmatch(subject):
                return system, writes
    return None


def can_stop_halfway(steps: list[Interaction]) -> list[Interaction]:
    """The steps to list, if one run can touch two systems, change one twice, or take one resource twice."""
    pairs = [(first, second) for first, second in combinations(steps, 2) if first.can_precede(second)]
    twice = any(first.takes and second.takes and first.text == second.text for first, second in pairs)
    partial = any(
        first.system != second.system or (first.writes and second.writes and not second.commits)
        for first, second in pairs
        if not first.takes and not second.takes
    )
    partial |= any(first.commits and second.commits for first, second in pairs)
    return [step for step in steps if twice or not step.takes] if twice or partial else []
