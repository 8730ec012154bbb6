"""The order that a project's plugins and hooks impose on its tests, which every order of ours must keep."""

from __future__ import annotations

import contextlib
from typing import Any

from .messages import Imposed

_NOT_PLACING = {"parametrize", "usefixtures", "filterwarnings", "skip", "skipif", "xfail", "verifygate"}


def arranged(session: Any, items: list[Any]) -> list[Any]:
    """As pytest would run them, had it collected them in this order."""
    manager = session.config.pluginmanager
    hooks = manager.hook.pytest_collection_modifyitems.get_hookimpls()
    own = [hook.plugin for hook in hooks if hook.function.__module__.startswith("_pytest.")]
    if len(own) == len(hooks) or len(items) < 2:
        return items
    modify = manager.subset_hook_caller("pytest_collection_modifyitems", own)

    def modified(given: list[Any]) -> list[Any]:
        order = list(given)
        with contextlib.suppress(Exception):  # a hook may insist on the whole suite, or on being called once
            modify(session=session, config=session.config, items=order)
        # A hook that picks tests, as one that splits a suite does, would pick again from those that it picked.
        return order if sorted(map(id, order)) == sorted(map(id, given)) else given

    once = modified(items)
    return once if once == items or modified(once) == once else items  # one that shuffles imposes nothing


def imposed(session: Any, items: list[Any]) -> Imposed:
    """Whichever tests keep their order when they are offered backwards must keep it."""
    names, backwards = {item: item.nodeid for item in items}, items[::-1]
    order = arranged(session, backwards)
    if order == backwards:
        return Imposed()
    kinds = {kind for item in items for kind in _marks_with_values(item)}
    placing = {kind for kind in kinds if _without_marks(session, backwards, kind) != order}
    placed = (names[item] for item in items if not placing.isdisjoint(_marks_with_values(item)))
    return Imposed(tuple(names[item] for item in order), tuple(placed))


def _marks_with_values(item: Any) -> set[str]:
    """Those with a number or a name in them. A flag says what kind of test it is, and nothing of other tests."""
    marks = (mark for mark in item.iter_markers() if mark.name not in _NOT_PLACING)
    return {mark.name for mark in marks if any(type(v) is not bool for v in (*mark.args, *mark.kwargs.values()))}


def _without_marks(session: Any, items: list[Any], kind: str) -> list[Any]:
    """Their order, were there no mark of this kind."""
    marks = {node: node.own_markers for item in items for node in item.listchain()}
    for node, own in marks.items():
        node.own_markers = [mark for mark in own if mark.name != kind]
    try:
        return arranged(session, items)
    finally:
        for node, own in marks.items():
            node.own_markers = own
