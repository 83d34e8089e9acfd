"""The helper processes that own every child, and the owner's line to them.

    owner ──socket── keeper ── child ── descendants

A keeper is the child's parent and adopts its orphans, so the tree is exactly the keeper's
descendants. Keepers fork from one zygote, which cleans up after any that is killed. That is
Linux; `portable` and `windows` say how the other systems differ.

Everything here also runs under `python -I -S`, once for each owner and in memory once for each
child. So it imports very little: the C modules behind `signal` and `socket`, and not `typing`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as _signal
else:
    import _signal

__all__ = ["ADAPTER", "LAST_REPORTS", "NAME", "_signal"]

NAME = "exeunt-keeper"
ADAPTER = "EXEUNT_ADAPTER"
LAST_REPORTS = ("ended", "lost", "failed")
