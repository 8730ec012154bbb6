"""A function that Click has made into a command can only be run by a command line, so a case writes one."""

from __future__ import annotations

import ast
import sys
from typing import Any

from .values import Values

_KINDS = {"integer": "int", "float": "float", "path": "path", "file": "path", "datetime": "moment", "date": "moment"}


def is_a_command(thing: Any) -> bool:
    return isinstance(thing, getattr(sys.modules.get("click"), "Command", ()))


def _route(command: Any, modules: list[str]) -> tuple[str, str, Any, list[str]]:
    """The outermost group that leads to it, as a module's name for it, and the words on the way.

    A group sets up what its commands are handed.
    """
    held = [
        (module, *pair) for module in modules for pair in vars(sys.modules[module]).items() if is_a_command(pair[1])
    ]
    module, name, _ = next(one for one in held if one[2] is command)
    words: list[str] = []
    for _ in range(4):
        for owner, variable, group in held:
            if found := [word for word, one in getattr(group, "commands", {}).items() if one is command]:
                module, name, command, words = owner, variable, group, [found[0], *words]
    return module, name, command, words


def _value(parameter: Any, values: Values) -> str:
    if choices := [str(getattr(one, "name", one)) for one in getattr(parameter.type, "choices", ())]:
        return values.chance.choice(choices)
    kind = _KINDS.get(str(parameter.type.name).partition(" ")[0].lower().removesuffix("name"))
    text = values.of_kind(kind) if kind else values.named(parameter.name)
    value = getattr(ast.parse(text, mode="eval").body, "value", None)
    return str(value) if type(value) in (str, int, float) else "input.txt" if kind == "path" else "abc"


def _words(command: Any, values: Values) -> list[str]:
    words: list[str] = []
    for parameter in command.params:
        is_option = parameter.param_type_name == "option"
        if parameter.required or values.chance.random() < (1 / (1 + len(command.params) / 2) if is_option else 0.7):
            words += [values.chance.choice([*parameter.opts[-1:], *parameter.secondary_opts[-1:]])] * is_option
            takes = 0 if is_option and (parameter.is_flag or parameter.count) else abs(parameter.nargs)
            words += [_value(parameter, values) for _ in range(takes)]
    return words


def invocations(command: Any, modules: list[str], values: Values) -> list[str]:
    """Statements that run it, now and then after others of its group. `modules` are the project's, its own first."""
    module, name, root, route = _route(command, modules)
    values.imports.update(("import click.testing", f"import {module}"))
    siblings = sorted(getattr(root, "commands", {}).items())
    earlier = values.chance.choices(siblings, k=values.chance.choice((0, 1, 2))) if route else []
    lines = [*([word, *_words(other, values)] for word, other in earlier), [*route, *_words(command, values)]]
    runs = (f"runner.invoke({module}.{name}, {line!r}, catch_exceptions=False)" for line in lines)
    return ["runner = click.testing.CliRunner()", *runs]
