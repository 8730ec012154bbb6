"""Who refers to whom in a Python project, and what I/O each name leads to. No code is run."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from verifygate.languages.python.source.nodes import Function
from verifygate.testgen.net.python_effects import group_of_method, groups_of
from verifygate.testgen.net.seams import Touch
from verifygate.testgen.search.groups import NEVER
from verifygate.testgen.search.source import Subject

_MAX_HOPS = 10


def _dotted(node: ast.AST) -> str | None:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None


def _running(roots: Iterable[ast.AST], into_functions: bool) -> Iterator[ast.AST]:
    """The nodes that run, less annotations, type-checking blocks and the main block."""
    pending = list(roots)
    for node in pending:
        yield node
        if isinstance(node, ast.If) and any(word in ast.unparse(node.test) for word in ("TYPE_CHECKING", "__main__")):
            pending += node.orelse
        elif isinstance(node, Function | ast.Lambda):
            pending += [*getattr(node, "decorator_list", ()), *node.args.defaults, *filter(None, node.args.kw_defaults)]
            pending += (node.body if isinstance(node.body, list) else [node.body]) if into_functions else []
        elif isinstance(node, ast.AnnAssign):
            pending += filter(None, [node.value])
        elif not _dotted(node):
            pending += ast.iter_child_nodes(node)


class Graph:
    """A node is a dotted name: a function, a method, a module-level value, or a module for what its import runs."""

    def __init__(self, sources: Sequence[Subject], tests: Sequence[Subject]) -> None:
        self._modules = {source.module: source for source in sources}
        self._aliases: dict[str, dict[str, str]] = {}
        self._stars: dict[str, list[str]] = defaultdict(list)
        self._bases: dict[str, list[tuple[Subject, str]]] = {}
        self._names = set(self._modules)
        self._edges: dict[str, dict[str, None]] = defaultdict(dict)
        self._direct: dict[str, dict[str, str]] = defaultdict(dict)
        self._loose: Counter[str] = Counter()
        self.inbound: Counter[str] = Counter()
        for source in (*sources, *tests):
            self._read_imports(source)
        for source in sources:
            self._names.update(
                f"{source.module}.{n}" for n in (*source.assigned, *(d.name for d in source.definitions))
            )
            for node in _running(source.tree.body, False):
                if isinstance(node, ast.ClassDef):
                    self._names.add(name := f"{source.module}.{node.name}")
                    self._bases[name] = [(source, base) for base in map(_dotted, node.bases) if base]
        for source in sources:
            self._link_module(source)
        self._methods = Counter(d.node.name for source in sources for d in source.definitions if "." in d.name)

    def _read_imports(self, source: Subject) -> None:
        aliases = self._aliases[source.path] = {}
        for node in ast.walk(source.tree):
            if isinstance(node, ast.Import):
                aliases.update(
                    {a.asname or a.name.split(".")[0]: a.name if a.asname else a.name.split(".")[0] for a in node.names}
                )
            elif isinstance(node, ast.ImportFrom):
                origin = _origin(source, node)
                aliases.update({alias.asname or alias.name: f"{origin}.{alias.name}" for alias in node.names})
                self._stars[source.path] += [origin] * (node.names[0].name == "*")

    def resolve(self, source: Subject, dotted: str, hops: int = 0) -> str:
        """The project's own name for it, or else its full name outside the project."""
        head, dot, rest = dotted.partition(".")
        if f"{source.module}.{head}" in self._names and head not in self._aliases[source.path]:
            return self._member(f"{source.module}.{head}", rest, hops)
        if head in self._aliases[source.path]:
            return self._follow(self._aliases[source.path][head] + dot + rest, hops)
        starred = (self._follow(f"{origin}.{dotted}", hops) for origin in self._stars[source.path])
        return next((name for name in starred if name in self._names), dotted if head == "open" else "")

    def _follow(self, full: str, hops: int) -> str:
        parts = full.split(".")
        for end in range(len(parts) - 1, 0, -1) if hops < _MAX_HOPS and full not in self._names else ():
            if module := self._modules.get(".".join(parts[:end])):
                return self.resolve(module, ".".join(parts[end:]), hops + 1)
        return full

    def _member(self, owner: str, rest: str, hops: int) -> str:
        name = f"{owner}.{rest.partition('.')[0]}"
        if name in self._names or not rest or hops >= _MAX_HOPS:
            return name if name in self._names else owner
        for source, base in self._bases.get(owner, ()):
            inherited = self.resolve(source, f"{base}.{rest}", hops + 1)
            if inherited in self._names and inherited not in self._bases:
                return inherited
        return owner

    def _link_module(self, source: Subject) -> None:
        module = source.module
        if package := module.rpartition(".")[0]:
            self._edges[module][package] = None
        for node in _running(source.tree.body, False):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{_origin(source, node)}." if isinstance(node, ast.ImportFrom) else ""
                named = (start[:-1], *(start + alias.name for alias in node.names))
                self._edges[module].update(dict.fromkeys(name for name in named if name in self._modules))
            elif isinstance(node, ast.Call | ast.Subscript):
                self._link(source, module, [node.func if isinstance(node, ast.Call) else node.value], count=False)
        for name, value in source.assigned.items():
            self._link(source, f"{module}.{name}", [value])
        for definition in source.definitions:
            name = f"{module}.{definition.name}"
            self._link(source, name, [definition.node])
            if "." in definition.name:
                self._edges[name][name.rpartition(".")[0]] = None
        for name in [name for name in self._bases if name.rpartition(".")[0] == module]:
            self._edges[name].update({self._member(name, maker, 0): None for maker in ("__init__", "__post_init__")})

    def _link(self, source: Subject, name: str, roots: list[ast.AST], count: bool = True) -> None:
        nodes = list(_running(roots, True))
        local = {n.arg for root in roots for n in ast.walk(root) if isinstance(n, ast.arg)}
        local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        seeded = {id(n.func) for n in nodes if isinstance(n, ast.Call) and n.args}
        called = {id(n.func) for n in nodes if isinstance(n, ast.Call)} | {id(root) for root in roots if not count}
        uses_paths = any(full.startswith("pathlib") for full in self._aliases[source.path].values())
        for node in nodes:
            dotted = _dotted(node) or ""
            head, _, rest = dotted.partition(".")
            if head in ("self", "cls") and rest:
                found = self._member(name.rpartition(".")[0], rest, 0)
            else:
                found = self.resolve(source, dotted) if dotted and head not in local else ""
            if found in self._names:
                self._edges[name][found] = None
                self.inbound[found] += (
                    count and found != name and not (head in ("self", "cls") and found in self._bases)
                )
            elif not (found == "random.Random" and id(node) in seeded):
                self._direct[name].update(dict.fromkeys(groups_of(found), found))
            if isinstance(node, ast.Attribute) and not found.endswith(f".{node.attr}"):
                self._loose[node.attr] += count
                if id(node) in called and (group := group_of_method(node.attr, uses_paths)):
                    self._direct[name].setdefault(group, f".{node.attr}()")

    def references(self, source: Subject, name: str) -> int:
        """A method called on an object of unknown class counts if no other method of the project has its name."""
        owner, _, member = name.rpartition(".")
        shared = self._methods[member] > 1 or any(hasattr(kind, member) for kind in (list, dict, str, set))
        loose = self._loose[member] if owner and not shared else 0
        made = self.inbound[f"{source.module}.{owner}"] if member == "__init__" else 0
        return self.inbound[f"{source.module}.{name}"] + loose + made

    def touched(self, source: Subject, name: str) -> dict[str, Touch]:
        """Each group that calling it may touch. Of what importing its module does, only what can never be allowed."""
        found: dict[str, Touch] = {}
        for start, at_import in ((f"{source.module}.{name}", False), (source.module, True)):
            pending, first = [start], {start: ""}
            for node in pending:
                is_loading = at_import or node in self._modules
                for group, call in self._direct.get(node, {}).items():
                    if group in NEVER or not is_loading:
                        found.setdefault(group, Touch(call, node, first[node], is_loading))
                pending += (fresh := [to for to in self._edges.get(node, ()) if to not in first])
                first |= {to: first[node] or to for to in fresh}
        return found

    def named_in(self, source: Subject, function: Function) -> set[str]:
        """The project's names that a test uses."""
        dotted = filter(None, map(_dotted, _running([function], True)))
        return {self.resolve(source, name) for name in dotted} & self._names


def _origin(source: Subject, node: ast.ImportFrom) -> str:
    package = source.module.split(".") + ["__init__"] * source.path.endswith("__init__.py")
    return ".".join([*(package[: -node.level] if node.level else ()), *filter(None, [node.module])])
