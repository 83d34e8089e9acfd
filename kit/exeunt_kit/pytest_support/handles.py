"""Finds the processes that a fixture holds a handle to, such as a `Popen` in a list.

A factory, a pool that starts its workers late, and a server that is restarted all start
processes while a test runs. Only the handle shows that these are the fixture's.
"""

import contextlib
import gc
import inspect
from types import FrameType, FunctionType, ModuleType
from typing import Any

_MOST_DEPTH = 12
_CONTAINERS = (dict, list, tuple, set)
# From any of these, everything in the interpreter can be reached.
_HUB_TYPES = (type, ModuleType, FrameType)
_HUB_PACKAGES = {"_pytest", "pluggy", "logging", "exeunt_kit"}


def pids_held_by(root: object) -> set[int]:
    """Return the `pid` of each object that `root` refers to, directly or through others."""
    pids: set[int] = set()
    seen = {id(root)}
    containers: list[object] = []  # most of a large fixture, and quick to look through
    others: list[Any] = [root]
    for _ in range(_MOST_DEPTH + 1):
        found = gc.get_referents(*containers)
        for holder in others:
            found += _referents(holder)
        containers, others = [], []
        for each in filter(gc.is_tracked, found):
            if id(each) in seen:
                continue
            seen.add(id(each))
            if type(each) in _CONTAINERS:
                containers.append(each)
            elif not _is_hub(type(each)):
                others.append(each)
        for each in others:
            with contextlib.suppress(Exception):  # It may be a property, and raise anything.
                inspect.getattr_static(each, "pid")  # A mock or a proxy would make one up.
                pids.add(each.pid)
    return pids


def _referents(holder: object) -> list[Any]:
    if type(holder) is FunctionType:
        return list(holder.__closure__ or ())  # and not its globals
    return gc.get_referents(holder)


def _is_hub(sort: type) -> bool:
    return issubclass(sort, _HUB_TYPES) or str(sort.__module__).partition(".")[0] in _HUB_PACKAGES
