"""Makes new cases out of old ones, one small change at a time."""

from __future__ import annotations

import ast
import builtins
import contextlib
import copy
import inspect
import json
import pathlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from . import sweeps
from .calls import Calls, Parameter, find, variable_for
from .cases import GIVES_WAY, STANDARD, PinnedCase, Scenario, bound_name, is_expression, needed, typing
from .drafts import NAMEABLE, Draft, bound, names_in, put, without_twin_keys
from .values import parse

MAX_STEPS = 40
_ANSWERS = ("y", "n", "1", "2", "abc", "")
_READY_MADE = re.compile(r"(?i)default|deepcopy")


class Variations:
    """`entries` are the (module, name) ways in to the code under test.

    A test of a net is about the unit's own call, so steps are seldom added after that.
    """

    def __init__(self, calls: Calls, entries: list[tuple[str, str]], allow: frozenset[str], is_a_net: bool) -> None:
        self.is_a_net = is_a_net
        self.calls = calls
        self.values = calls.values
        self.chance = calls.chance
        self.entries = entries
        self.names = calls.known.attributes
        self.allow = allow
        self.modes: list[Scenario] = []

    def learn(self, pin: PinnedCase) -> None:
        """Keep the arguments that need nothing else of their case, for parameters of the same name."""
        draft = Draft(pin)
        for call in ast.walk(ast.parse(pin.case.text)):
            if isinstance(call, ast.Constant) and isinstance(call.value, str) and len(call.value) > 1:
                self.values.texts.append(call.value)
            for parameter, argument in bound(call, draft.signature(call)[1]) if isinstance(call, ast.Call) else ():
                nodes = list(ast.walk(argument))
                names = {n.id for n in nodes if isinstance(n, ast.Name)} - {n.arg for n in nodes if type(n) is ast.arg}
                if all(name in STANDARD or name in draft.imports or hasattr(builtins, name) for name in names):
                    self.values.remember(parameter.name, ast.unparse(argument))
                    self.values.imports.update(draft.imports[name] for name in names & draft.imports.keys())

    def learn_keywords(self, pin: PinnedCase) -> None:
        """What `**options` takes is told only by the calls that others make."""
        draft = Draft(pin)
        for call in (node for node in ast.walk(ast.parse(pin.case.text)) if isinstance(node, ast.Call)):
            for word in (word for word in call.keywords if word.arg and isinstance(word.value, ast.Constant)):
                known = self.values.keywords[id(draft.resolve(call.func))]
                known.setdefault(word.arg or "", []).append(ast.unparse(word.value))

    def fresh(self) -> Scenario | None:
        self.values.strained, self.values.local = False, []
        steps = self.calls.steps(*self.chance.choice(self.entries)) if self.entries else []
        if "filesystem" in self.allow and "input.txt" in "".join(steps) and self.chance.random() < 0.8:
            steps[:0] = self._making("input.txt")
        return self._case(steps, (), 0)

    def vary(self, pin: PinnedCase) -> Scenario | None:
        self.values.strained = False
        draft = Draft(pin)
        self.values.local = draft.words()
        if pin.variables and self.chance.random() < 0.12:
            value = self.chance.choice((self.values.of_kind("str"), repr(self.values.of_kind("int"))))
            draft.steps.insert(0, f"monkeypatch.setenv({self.chance.choice(pin.variables)!r}, {value})")
        asks = [at for at, step in enumerate(draft.steps) if "'sys.stdin'" in step]
        if asks and self.chance.random() < 0.3:
            draft.steps[asks[0]] = typing(
                "".join(f"{self.chance.choice(_ANSWERS)}\n" for _ in range(self.chance.randint(1, 3)))
            )
        if pin.lacks and self.chance.random() < 0.5:
            self._provide(draft, *self.chance.choice(pin.lacks))
            return self._case(draft.steps, pin.case.imports, pin.case.strain)
        if self.modes and not any(mode.steps[0] in draft.steps for mode in self.modes) and self.chance.random() < 0.08:
            mode = self.chance.choice(self.modes)
            return self._case([*mode.steps, *draft.steps], (*pin.case.imports, *mode.imports), pin.case.strain)
        awaited = re.fullmatch(r"asyncio\.run(\(.*\))", draft.steps[-1])
        if awaited and GIVES_WAY not in draft.steps and self.chance.random() < 0.25:
            steps = [GIVES_WAY, *draft.steps[:-1], f"asyncio.run(gives_way{awaited[1]})"]
            return self._case(steps, pin.case.imports, pin.case.strain)
        for _ in range(self.chance.choice((1, 1, 1, 2, 2, 3))):
            roll = self.chance.random()
            if (roll < 0.2 and self._restep(draft)) or (roll > 0.94 and self._rename(draft)):
                continue
            at = len(draft.steps) - 1 if self.chance.random() < 0.4 else self.chance.choice(draft.free())
            with contextlib.suppress(SyntaxError, ValueError, OverflowError):
                tree = ast.parse(draft.steps[at])
                self._edit(tree, draft)
                draft.steps[at] = ast.unparse(tree)
        return self._case(draft.steps, pin.case.imports, pin.case.strain)

    def _provide(self, draft: Draft, kind: str, name: str) -> None:
        """Give a case what it has looked for."""
        if kind == "path":
            draft.steps[:0] = self._making(name)
            return
        value, trees = parse(self.values.named(name)), [ast.parse(step) for step in draft.steps]
        nodes = [node for tree in trees for node in ast.walk(tree)]
        tables = [node for node in nodes if isinstance(node, ast.Dict) and kind == "key"]
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        open_ended = [c for c in calls if any(p.kind is Parameter.VAR_KEYWORD for p in draft.signature(c)[1])]
        spaces = [call for call in calls if ast.unparse(call.func).endswith("Namespace")]
        ready = [call for call in calls if _READY_MADE.search(ast.unparse(call.func)) and kind == "key"]
        if ready and self.chance.random() < 0.7:
            call = self.chance.choice(ready)
            for tree in trees:
                put(tree, call, ast.Dict([None], [copy.copy(call)]))
            tables = [
                node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Dict) and None in node.keys
            ]
        holders: list[Any] = [*tables, *open_ended * name.isidentifier()] if kind == "key" else spaces
        if holders and isinstance(holder := self.chance.choice(holders), ast.Dict):
            holder.keys.append(ast.Constant(name))
            holder.values.append(value)
        elif holders and name not in (word.arg for word in holder.keywords):
            holder.keywords.append(ast.keyword(name, value))
        draft.steps[:] = map(ast.unparse, trees)

    def _making(self, name: str) -> list[str]:
        """Statements that make it a folder, or a file with some content."""
        path = pathlib.PurePosixPath(name)
        if name.endswith("/") or self.chance.random() < (0.1 if path.suffix else 0.6):
            return [f"(tmp_path / {str(path)!r}).mkdir(parents=True, exist_ok=True)"]
        folder = [f"(tmp_path / {str(path.parent)!r}).mkdir(parents=True, exist_ok=True)"] * bool(path.parent.name)
        return [*folder, f"(tmp_path / {str(path)!r}).write_text({self.values.content()}, encoding='utf-8')"]

    def edges(self, pin: PinnedCase) -> list[Scenario]:
        return self._swept(pin, sweeps.edges(pin, self.values))

    def options(self, pin: PinnedCase) -> list[Scenario]:
        return self._swept(pin, sweeps.options(pin, self.values))

    def each_input(self, pin: PinnedCase) -> list[Scenario]:
        names = {name.removesuffix(".__init__").rpartition(".")[2] for _, name in self.entries}
        changes = (
            sweeps.switches(pin),
            sweeps.folders(pin, self.values),
            sweeps.arguments(pin, self.calls, names),
            sweeps.matches(pin, self.values),
            sweeps.fewer_keys(pin),
            sweeps.preludes(pin, self.calls) if pin.raises or not pin.case.steps[2:] else iter(()),
        )
        return [case for each in changes for case in self._swept(pin, each)]

    def provided(self, pin: PinnedCase) -> list[Scenario]:
        """With each thing that it has looked for in vain. A path may be a folder or a file."""

        def changes() -> Iterator[list[str]]:
            for kind, name in pin.lacks[:2]:
                for spelling in (name, name, f"{name.rstrip('/')}/" if kind == "path" else name):
                    self._provide(draft := Draft(pin), kind, spelling)
                    yield draft.steps

        return self._swept(pin, changes())

    def _swept(self, pin: PinnedCase, changes: Iterator[list[str]]) -> list[Scenario]:
        self.values.strained, cases = False, []
        with contextlib.suppress(SyntaxError, ValueError, OverflowError):
            for steps in changes:
                cases.append(self._case(steps, pin.case.imports, pin.case.strain))
        return [case for case in dict.fromkeys(cases) if case]

    def aim(self, pin: PinnedCase) -> Scenario | None:
        """Call a way in on an object that some other case knew how to build."""
        draft = Draft(pin)
        for module, name in self.entries:
            owner_name, _, member = name.rpartition(".")
            owner = find(module, owner_name) if owner_name and member != "__init__" else None
            for variable, kind in draft.classes.items():
                if inspect.isclass(owner) and inspect.isclass(kind) and owner in kind.__mro__ and variable != "result":
                    return self._case([*draft.steps[:-1], self.calls.use(variable, kind, member)], pin.case.imports, 0)
        return None

    def _case(self, steps: list[str], imports: tuple[str, ...], strain: int) -> Scenario | None:
        steps, self.calls.before = [*self.calls.before, *steps] if steps else [], []
        if not 0 < len(steps) <= MAX_STEPS:
            return None
        steps = [without_twin_keys(step) if "{" in step else step for step in steps]
        taken = {bound_name(line) for line in imports if not line.startswith("import ") or " as " in line}
        more = [line for line in self.values.imports if bound_name(line) not in taken]
        return Scenario(needed([*imports, *more], "\n".join(steps)), tuple(steps), strain + self.values.strained)

    def _restep(self, draft: Draft) -> bool:
        """Add, repeat or drop a step."""
        steps, pick = draft.steps, self.chance.choice
        objects: list[tuple[str, Any]] = [
            (name, kind) for name, kind in draft.classes.items() if inspect.isclass(kind) and self.calls.methods(kind)
        ]
        objects += [(name, None) for name in draft.functions if name == "result"]
        if objects and self.chance.random() < 0.75:
            name, kind = pick(objects)
            at = len(steps) - (self.chance.random() < (0.85 if self.is_a_net else 0.33))
            if name == "result" and is_expression(steps[-1]):
                if self.is_a_net and at < len(steps):
                    return False
                name, at = variable_for(kind.__name__ if kind else "function"), len(steps)
                steps[-1] = f"{name} = {steps[-1]}"
                del draft.classes["result"]
                draft.functions.clear()
            if kind is None:
                steps.append(f"{name}({', '.join(self.values.anything() for _ in range(pick((0, 1, 1, 2))))})")
            else:
                steps.insert(at, self.calls.use(name, kind, pick(self.calls.methods(kind))))
            return True
        if self.chance.random() < 0.5 and self._name_an_argument(draft):
            return True
        at = self.chance.randrange(len(steps))
        steps[at : at + 1] = pick(([], [steps[at]] * 2)) if len(steps) > 1 else steps
        return len(steps) != 1

    def _name_an_argument(self, draft: Draft) -> bool:
        """In a variable, an argument that the call changes can be looked at afterwards."""
        with contextlib.suppress(SyntaxError):
            call = getattr((tree := ast.parse(draft.steps[-1])).body[0], "value", None)
            callee, wanted = draft.signature(call) if isinstance(call, ast.Call) else (None, [])
            given = bound(call, wanted) if isinstance(call, ast.Call) and self.calls.is_own(callee) else ()
            if held := [pair for pair in given if isinstance(pair[1], (ast.Dict, ast.List, ast.Set, ast.Call))]:
                parameter, argument = self.chance.choice(held)
                put(tree, argument, ast.Name(name := variable_for(parameter.name)))
                if name not in draft.classes and name not in draft.imports:
                    draft.steps[-1:] = [f"{name} = {ast.unparse(argument)}", ast.unparse(tree)]
                    return True
        return False

    def _rename(self, draft: Draft) -> bool:
        """Changes a text wherever it stands. A file's name or a key is of no use if it changes in one place only."""
        texts = Counter(text for at in draft.free() for text in re.findall(r"'[\w./-]+'", draft.steps[at]))
        if repeated := [text for text, count in texts.items() if count > 1 and text != "'utf-8'"]:
            old = self.chance.choice(repeated)
            ends = self.values.endings
            new = (
                old[1:-1] + self.chance.choice(ends)
                if ends and self.chance.random() < 0.5
                else self.values.text(old[1:-1])
            )
            draft.steps[:] = [step.replace(old, repr(new)) for step in draft.steps]
        return bool(repeated)

    def _edit(self, tree: ast.AST, draft: Draft) -> None:
        nodes = list(ast.walk(tree))
        inert = {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
        inert |= {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        if self.chance.random() < 0.85:  # with another of these, most cases only fail sooner
            inert |= {id(part) for node in nodes for part in names_in(node)}
        constants = [node for node in nodes if isinstance(node, ast.Constant) and id(node) not in inert]
        groups = [n for n in nodes if isinstance(n, (ast.List, ast.Tuple, ast.Set, ast.Dict))]
        groups = [n for n in groups if not isinstance(getattr(n, "ctx", None), (ast.Store, ast.Del))]
        calls = [(node, *draft.signature(node)) for node in nodes if isinstance(node, ast.Call)]
        calls = [call for call in calls if call[2] and call[1] is not json.dumps]
        calls = [call for call in calls if not any(word.arg == "catch_exceptions" for word in call[0].keywords)]
        roll = self.chance.random()
        if calls and (roll < 0.45 or not (constants or groups)):
            self._edit_call(tree, *self.chance.choice(calls))
        elif groups and (roll < 0.6 or not constants):
            self._edit_group(tree, self.chance.choice(groups))
        elif constants:
            constant = self.chance.choice(constants)
            odd = constant.value is None or self.chance.random() < 0.08
            put(tree, constant, parse(self.values.anything() if odd else repr(self.values.tweak(constant.value))))

    def _edit_call(self, tree: ast.AST, call: ast.Call, callee: Any, wanted: list[Parameter]) -> None:
        given = list(bound(call, wanted))
        absent = [p for p in wanted if p.kind in NAMEABLE and p.name not in {taken.name for taken, _ in given}]
        spread = [p for p in wanted if p.kind is Parameter.VAR_POSITIONAL]
        open_ended = any(p.kind is Parameter.VAR_KEYWORD for p in wanted)
        words = [word for word in (*self.values.strings, *self.values.hints, *self.names) if word.isidentifier()]
        roll = self.chance.random()
        known = self.values.keywords[id(callee)]
        unused = sorted(known.keys() - {word.arg for word in call.keywords})
        if open_ended and unused and self.chance.random() < 0.5:
            name = self.chance.choice([name for name in unused if name in words] * 4 + unused)
            value = ast.literal_eval(self.chance.choice(known[name]))
            call.keywords.append(ast.keyword(name, parse(repr(self.values.tweak(value) if roll < 0.5 else value))))
            return
        words = [word for word in words if word not in (one.arg for one in call.keywords)]
        if open_ended and words and roll < 0.2:
            absent = [Parameter(self.chance.choice(words), Parameter.KEYWORD_ONLY)]
        if absent and (roll < 0.45 or not given):
            parameter = self.chance.choice([one for one in absent if one.name in self.names] * 4 + absent)
            call.keywords.append(ast.keyword(parameter.name, parse(self.calls.value(parameter, callee))))
        elif spread and roll < 0.55:
            call.args.append(parse(self.calls.value(spread[0], callee)))
        elif roll > 0.88 and (call.keywords or call.args):
            _ = call.keywords.pop(self.chance.randrange(len(call.keywords))) if call.keywords else call.args.pop()
        elif given:
            parameter, argument = self.chance.choice(given)
            put(tree, argument, parse(self.calls.value(parameter, callee)))

    def _edit_group(self, tree: ast.AST, group: Any) -> None:
        columns: list[Any] = [group.keys, group.values] if isinstance(group, ast.Dict) else [group.elts]
        size, roll = len(columns[0]), self.chance.random()
        if isinstance(group, ast.List) and roll < 0.1:
            put(tree, group, parse(f"{self.chance.choice(('iter', 'tuple'))}({ast.unparse(group)})"))
        elif size and roll < 0.7:
            at, to = self.chance.randrange(size), self.chance.randrange(size)
            for column in columns:
                if roll < 0.35:
                    del column[at]
                elif roll < 0.55:
                    column.insert(to, column[at])
                else:
                    column.insert(to, column.pop(at))
        elif isinstance(group, ast.Dict):
            group.keys.append(parse(self.values.of_kind("str")))
            group.values.append(parse(self.values.of_kind(self.chance.choice(("int", "str", "bool", "list")))))
        else:
            kind = type(getattr(group.elts[-1], "value", 0)).__name__ if size else self.chance.choice(("int", "str"))
            if kind == "str" and self.values.strings and self.chance.random() < 0.5:  # as an option precedes its value
                group.elts.append(ast.Constant(self.values.word()))
            group.elts.append(parse(self.values.of_kind(kind if kind in ("str", "float") else "int")))
