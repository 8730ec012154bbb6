"""What a call to a built-in costs, by the size of what it is given.

A rule takes the line, the built-in and its arguments (for a method, its owner first); it charges the
line and makes the call. A built-in without a rule costs nothing beyond its line's step. That includes
`clear`: freeing an item was paid for when it was put in, as it is when a container is dropped.
"""

import bisect
import collections
import functools
import heapq
import itertools
import json
import math
import operator
import pickle
import re
from collections import OrderedDict, deque
from collections.abc import Callable
from types import BuiltinFunctionType, MethodDescriptorType, MethodWrapperType, WrapperDescriptorType
from typing import Any

from verifygate.proofs.counting.line import WORD, Line, size

Rule = Callable[..., Any]
_BOUND = (BuiltinFunctionType, MethodWrapperType)
_UNBOUND = (MethodDescriptorType, WrapperDescriptorType)


def charged(line: Line, function: Any) -> Any:
    """`function` itself, or for a built-in with a rule, a stand-in that charges `line`."""
    kind = type(function)
    if rule := _FUNCTIONS.get(id(function)):
        return functools.partial(rule, line, function)
    if kind in _BOUND or kind in _UNBOUND:
        owner = type(function.__self__) if kind in _BOUND else function.__objclass__
        owner = function.__self__ if owner is type else owner
        for base in owner.__mro__:
            if rule := _METHODS.get((base, function.__name__)):
                if kind in _UNBOUND or function.__self__ is owner:
                    return functools.partial(rule, line, function)
                return functools.partial(rule, line, _unbound(function, owner), function.__self__)
    return function


def _unbound(method: Any, owner: type) -> Any:
    """The very method that was asked for: `defaultdict.copy` costs what `dict.copy` does, and is not it."""
    descriptors = (vars(base).get(method.__name__) for base in owner.__mro__)
    return next(d for d in descriptors if isinstance(d, _UNBOUND) and d.__get__(method.__self__) == method)


def _log(items: Any) -> int:
    return len(items).bit_length() if isinstance(items, list | tuple | range) else 0


def _keyed(line: Line, options: dict[str, Any]) -> dict[str, Any]:
    return {**options, "key": charged(line, options["key"])} if "key" in options else options


def _consumes(line: Line, call: Any, /, *args: Any, **options: Any) -> Any:
    """`list(items)`, `max(items)`; but `max(a, b)` and `tuple(a_tuple)` go through nothing."""
    several = call in (min, max) and len(args) > 1
    if args and not several and not (call in (tuple, frozenset, bytes) and type(args[0]) is call):
        args = (line.each(args[0]), *args[1:])
    return call(*args, **(_keyed(line, options) if call in (min, max) else options))


def _stops_early(line: Line, call: Any, items: Any, /) -> Any:
    return call(line.pulled(items))


def _sum(line: Line, call: Any, items: Any, /, start: Any = 0) -> Any:
    if isinstance(start, list | tuple):
        return functools.reduce(functools.partial(line.binary, "add"), items, start)
    return call(line.each(items), start)


def _sorts(line: Line, call: Any, items: Any, /, **options: Any) -> Any:
    """Always the worst case: a test's input is often in order already, and production's is not."""
    result = call(items, **_keyed(line, options))
    length = len(items if result is None else result)
    line.hidden += round(length * math.log2(length)) if length else 0
    return result


def _applies(line: Line, call: Any, function: Any, /, *args: Any, **options: Any) -> Any:
    if call is functools.reduce and args:
        args = (line.each(args[0]), *args[1:])
    return call(charged(line, function), *args, **options)


def _by(cost: Callable[..., int]) -> Rule:
    """Charge `cost(result, *arguments)` after the call."""

    def rule(line: Line, call: Any, /, *args: Any, **options: Any) -> Any:
        result = call(*args, **options)
        line.hidden += cost(result, *args) if args else 0
        return result

    return rule


def _takes_in(line: Line, call: Any, owner: Any, /, *args: Any, **options: Any) -> Any:
    return call(owner, *(line.each(arg) if arg is not owner else line.whole(arg) for arg in args), **options)


def _combines(line: Line, call: Any, owner: Any, /, *args: Any) -> Any:
    return _takes_in(line, call, line.whole(owner), *args)


def _intersects(line: Line, call: Any, owner: Any, /, *args: Any) -> Any:
    sets = [arg for arg in args if isinstance(arg, set | frozenset)]
    line.hidden += sum(min(size(owner), size(arg)) for arg in sets)
    return call(owner, *(arg if isinstance(arg, set | frozenset) else line.each(arg) for arg in args))


def _joins(line: Line, call: Any, glue: Any, parts: Any, /) -> Any:
    parts = list(parts)
    result = call(glue, parts)
    line.hidden += len(parts) + sum(len(part) // WORD for part in parts)
    return result


def _finds(line: Line, call: Any, owner: Any, /, *args: Any) -> Any:
    """`index` and `find` go as far as what they find."""
    start = args[1] if len(args) > 1 and isinstance(args[1], int) and args[1] > 0 else 0
    unit = WORD if isinstance(owner, str | bytes | bytearray) else 1
    found = -1
    try:
        found = call(owner, *args)
        return found
    finally:
        backwards = call.__name__.startswith("r")
        scanned = len(owner) - start if found < 0 else len(owner) - found if backwards else found - start
        line.hidden += max(scanned, 0) // unit


def _removes(line: Line, call: Any, owner: Any, item: Any, /) -> Any:
    if isinstance(owner, deque):
        line.contains(item, owner)
    else:
        line.whole(owner)  # what is not scanned is moved
    return call(owner, item)


def _shifted(result: Any, owner: Any, index: Any = -1, *_: Any) -> int:
    index = operator.index(index)
    return max(0, min(len(owner), -index - 1 if index < 0 else len(owner) - index))


def _matched(result: Any, pattern: Any, text: Any = "", start: int = 0, *_: Any) -> int:
    return ((result.end() if result else len(text)) - start) // WORD


def _insorts(line: Line, call: Any, items: Any, /, *args: Any, **options: Any) -> Any:
    item, key = args[0] if args else options["x"], options.get("key")
    line.hidden += _log(items) + len(items) - bisect.bisect(items, key(item) if key else item, key=key)
    return call(items, *args, **options)


def _operates(name: str) -> Rule:
    return lambda line, call, left, right, /: line.binary(name, left, right)


def _contains(line: Line, call: Any, container: Any, item: Any, /) -> bool:
    own = getattr(type(container), "__contains__", None) is call or call is operator.contains
    return line.contains(item, container) if own else bool(call(line.whole(container), item))


_owner = _by(lambda result, owner, *_: size(owner))
_result = _by(lambda result, *_: size(result))
_arguments = _by(lambda result, *args: sum(map(size, args)))
_logarithm = _by(lambda result, items, *_: _log(items))
_FUNCTION_RULES: list[tuple[Rule, tuple[Any, ...]]] = [
    (_consumes, (list, tuple, set, frozenset, dict, deque, OrderedDict, bytes, bytearray, min, max)),
    (_consumes, (math.fsum, math.prod)),
    (_stops_early, (any, all)),
    (_sum, (sum,)),
    (_sorts, (sorted,)),
    (_applies, (map, filter, functools.reduce, itertools.filterfalse, itertools.starmap)),
    (_by(lambda result, value, *_: 0 if result is value else size(result)), (str, repr, format)),
    (_result, (json.dumps, pickle.dumps)),
    (_owner, (heapq.heapify, json.loads, pickle.loads, operator.countOf)),
    (_logarithm, (heapq.heappush, heapq.heappop, heapq.heapreplace, heapq.heappushpop)),
    (_logarithm, (bisect.bisect_left, bisect.bisect_right)),
    (_insorts, (bisect.insort_left, bisect.insort_right)),
    (_contains, (operator.contains,)),
    (_operates("add"), (operator.add, operator.concat)),
    (_operates("or"), (operator.or_,)),
]
_FUNCTIONS = {id(function): rule for rule, functions in _FUNCTION_RULES for function in functions}
if (_tally := getattr(collections, "_count_elements", None)) is not None:
    _FUNCTIONS[id(_tally)] = _takes_in  # the loop of `Counter`

_TEXT = (str, bytes, bytearray)
_TEXT_PASSES = """capitalize casefold center count decode encode expandtabs hex isalnum isalpha isdigit islower isspace
    isupper ljust lower lstrip partition removeprefix removesuffix replace rjust rpartition rsplit rstrip split
    splitlines strip swapcase title translate upper zfill"""
_METHOD_RULES: list[tuple[Rule, tuple[type, ...], str]] = [
    (_owner, (list, tuple, deque, dict, OrderedDict, set, bytearray), "copy count reverse"),
    (_owner, _TEXT, _TEXT_PASSES),
    (_result, (str,), "format format_map"),
    (_finds, (list, tuple, deque, *_TEXT), "index find rindex rfind"),
    (_joins, _TEXT, "join"),
    (_by(_shifted), (list,), "pop insert"),
    (_by(lambda result, owner, index, *_: min(abs(index), abs(len(owner) - abs(index)))), (deque,), "insert"),
    (_removes, (list, deque), "remove"),
    (_sorts, (list,), "sort"),
    (_contains, (list, tuple, deque, *_TEXT), "__contains__"),
    (_takes_in, (list, deque, bytearray), "extend extendleft"),
    (_takes_in, (dict, OrderedDict, set), "update difference_update symmetric_difference_update"),
    (_consumes, (dict, OrderedDict), "fromkeys"),
    (_combines, (set, frozenset), "union symmetric_difference"),
    (_owner, (set, frozenset), "difference issubset"),
    (_intersects, (set, frozenset), "intersection intersection_update isdisjoint issuperset"),
    (_by(_matched), (re.Pattern,), "search"),
    (_by(lambda result, *args: _matched(result, *args) if result else 0), (re.Pattern,), "match fullmatch"),
    (_arguments, (re.Pattern,), "findall finditer split sub subn"),
]
_METHODS = {(kind, name): rule for rule, kinds, names in _METHOD_RULES for kind in kinds for name in names.split()}
