"""Start programs, read how they ended, and leave nothing behind.

Names load on first use, so a blocking program never imports asyncio, and only `rpc` and
`supervisor` import pydantic.
"""

import atexit
import sys


@atexit.register  # now, so that the hooks which the program registers later find their children
def _stop_children() -> None:
    if base := sys.modules.get("exeunt._base"):
        base.stop_all()


TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import interrupts as interrupts
    from . import rpc as rpc
    from . import supervisor as supervisor
    from . import sync as sync
    from . import tables as tables
    from ._cancel import finish as finish
    from ._child import Child as Child
    from ._child import spawn as spawn
    from ._ending import Ending as Ending
    from ._ending import Process as Process
    from ._ending import Rung as Rung
    from ._ending import Step as Step
    from ._exit import Exit as Exit
    from ._exit import classify as classify
    from ._group import Group as Group
    from ._members import GroupEnding as GroupEnding
    from ._members import GroupStopping as GroupStopping
    from ._members import Member as Member
    from ._options import DEVNULL as DEVNULL
    from ._options import INHERIT as INHERIT
    from ._options import PIPE as PIPE
    from ._options import STDOUT as STDOUT
    from ._options import SpawnOptions as SpawnOptions
    from ._plan import Intent as Intent
    from ._plan import Mode as Mode
    from ._plan import Reason as Reason
    from ._plan import StopPlan as StopPlan
    from ._platform import can_contain as can_contain
    from ._result import Failed as Failed
    from ._result import Result as Result
    from ._run import run as run
    from ._signals import signal_name as signal_name
    from ._signals import signal_number as signal_number
    from ._text import printable as printable
    from ._wrap import wrap as wrap
    from .rpc import Connection as Connection
    from .rpc import HostExited as HostExited
    from .rpc import RpcError as RpcError
    from .rpc import TurnOutcome as TurnOutcome
    from .rpc import is_launch_failure as is_launch_failure
    from .tables import ExitTable as ExitTable
    from .tables import Kind as Kind
    from .tables import Retry as Retry
    from .tables import Row as Row
else:
    _SUBMODULES = ("interrupts", "rpc", "supervisor", "sync", "tables")
    _HOMES = {
        name: module
        for module, names in {
            "_cancel": "finish",
            "_child": "Child spawn",
            "_ending": "Ending Process Rung Step",
            "_exit": "Exit classify",
            "_group": "Group",
            "_members": "GroupEnding GroupStopping Member",
            "_options": "DEVNULL INHERIT PIPE STDOUT SpawnOptions",
            "_plan": "Intent Mode Reason StopPlan",
            "_platform": "can_contain",
            "_result": "Failed Result",
            "_run": "run",
            "_signals": "signal_name signal_number",
            "_text": "printable",
            "_wrap": "wrap",
            "rpc": "Connection HostExited RpcError TurnOutcome is_launch_failure",
            "tables": "ExitTable Kind Retry Row",
        }.items()
        for name in names.split()
    }
    __all__ = [*_HOMES, *_SUBMODULES]

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'exeunt' has no attribute {name!r}")
        module = __import__(f"exeunt.{_HOMES.get(name, name)}", fromlist=["*"])
        globals()[name] = value = getattr(module, name) if name in _HOMES else module
        return value

    def __dir__():
        return __all__
