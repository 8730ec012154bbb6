"""Whether one Python file imports another."""

import ast
import posixpath
import sys
import warnings
from collections.abc import Collection, Iterator


def module_word(path: str) -> bytes:
    """What the text of any importer has in it."""
    return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__")).encode(errors="replace")


def imports(importer: str, content: bytes, path: str, paths: Collection[str], eagerly: bool = False) -> bool:
    """With `eagerly`, an import inside a function does not count. `paths` are all the repository's."""
    target, home = path.removesuffix(".py").removesuffix("/__init__"), posixpath.dirname(importer)
    for level, name in _names(content, eagerly):
        tail = name.replace(".", "/")
        if level:
            if posixpath.normpath(posixpath.join(home, *[".."] * (level - 1), tail)) == target:
                return True
        elif f"/{target}".endswith(f"/{tail}") and name.partition(".")[0] not in sys.stdlib_module_names:
            root = target.removesuffix(tail)
            is_above = importer.startswith(root) and f"{root}__init__.py" not in paths
            if is_above or root == "src/" or b"sys.path" in content:
                return True
    return False


def _names(content: bytes, eagerly: bool) -> Iterator[tuple[int, str]]:
    try:
        warnings.filterwarnings("ignore", module="<unknown>")
        pending: list[ast.AST] = [ast.parse(content)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    while pending:
        match node := pending.pop():
            case ast.Import(names):
                yield from ((0, alias.name) for alias in names)
            case ast.ImportFrom(module, names, level):
                yield from ((level, ".".join(filter(None, (module, name)))) for name in ("", *(a.name for a in names)))
            case ast.Call(
                ast.Name("__import__" | "import_module") | ast.Attribute(_, "import_module"), [ast.Constant(str(name))]
            ):
                yield 0, name
            case ast.If(test) if any(word in ast.dump(test) for word in ("'TYPE_CHECKING'", "'__main__'")):
                pending += node.orelse
            case ast.FunctionDef() | ast.AsyncFunctionDef() if eagerly:
                pass
            case _:
                pending += ast.iter_child_nodes(node)
