"""The blocking API: the same names as `exeunt`, without `await`."""

from ._child import Child, run, spawn
from ._group import Group

__all__ = ["Child", "Group", "run", "spawn"]
