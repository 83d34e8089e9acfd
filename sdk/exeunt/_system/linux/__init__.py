"""Linux: a subreaper keeps the tree together, /proc lists it and pidfds signal it."""

from __future__ import annotations

import os
import stat
import sys

from .. import ADAPTER, NAME, NO_SUBREAPER, _signal
from . import inherited
from .kernel import NO_PROC, libc, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Container
    from typing import Any

assert sys.platform == "linux"

CONTAINED = True
DIRECTORY_FLAGS = os.O_PATH | os.O_DIRECTORY
AWAIT_RECEIPT = False
inheritance = inherited.inheritance

_PR_SET_NAME, _PR_SET_CHILD_SUBREAPER, _PR_GET_CHILD_SUBREAPER = 15, 36, 37
_CLONE_VM, _CLONE_VFORK = 0x100, 0x4000
_SYS_PIDFD_SEND_SIGNAL, _SYS_PIDFD_OPEN = 424, 434
_HAS_CHILDREN_FILE = os.path.exists("/proc/thread-self/children")

_clone_founder: Any = None


class ProcessEntry:
    def __init__(self, pid: int, listed_by: int = 0) -> None:
        """`hidepid` hides a process that is not dumpable, but its parent still lists it."""
        self.pid, self.parent, self.name, self.threads = pid, listed_by, "(hidden)", 0
        self.born: object = None
        self.zombie = False
        head, _, rest = read(f"/proc/{pid}/stat").rpartition(b") ")
        if rest:
            fields = rest.split(None, 20)
            self.parent, self.threads, self.born = int(fields[1]), int(fields[17]), fields[19]
            self.name = os.fsdecode(head.partition(b"(")[2])
            self.zombie = fields[0] == b"Z" and self.threads == 1  # else other threads still run
        elif not listed_by or pid not in _children(listed_by, 0):
            raise ProcessLookupError(pid)

    def command(self) -> list[str]:
        line = os.fsdecode(read(f"/proc/{self.pid}/cmdline")).rstrip("\0")
        return line.split("\0") if line else [self.name]

    def send(self, *signals: int) -> None:
        """Signal it, unless the pid has passed to another process."""
        pidfd = watch(self.pid)  # pins the process, so the check below cannot go stale
        try:
            if ProcessEntry(self.pid, self.parent).born == self.born:
                for signal in signals:
                    if pidfd is None:
                        os.kill(self.pid, signal)
                    else:
                        libc().syscall(_SYS_PIDFD_SEND_SIGNAL, pidfd, signal, None, 0)
        finally:
            if pidfd is not None:
                os.close(pidfd)


def can_contain() -> bool:
    """Whether a keeper may be a subreaper. This asks by setting our own flag to what it is."""
    import ctypes  # `libc` says why it is here

    prctl, flag = libc().prctl, ctypes.c_int()
    prctl(_PR_GET_CHILD_SUBREAPER, ctypes.byref(flag), 0, 0, 0)
    return not prctl(_PR_SET_CHILD_SUBREAPER, flag.value, 0, 0, 0)


def helper_environment() -> dict[str, str]:
    return {ADAPTER: ""}


def become_helper() -> None:
    """Adopt orphans, and take a name that `killall python` does not match."""
    global _clone_founder
    if _clone_founder is None:  # a fork inherits the name, but not the rest
        if not (status := read("/proc/self/status")):
            raise OSError(NO_PROC)
        # Each pid namespace that lies between /proc's and ours adds a number to this line.
        for line in status.splitlines():
            if line.startswith(b"NSpid:") and len(line.split()) > 2:
                raise OSError(
                    "/proc belongs to another pid namespace, so its numbers are strangers' here;"
                    " mount a new one, as `unshare --mount-proc` does"
                )
        libc().prctl(_PR_SET_NAME, NAME.encode(), 0, 0, 0)
        _clone_founder = _prepare_founder()
    if libc().prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(NO_SUBREAPER)


def watch(pid: int) -> int | None:
    """A descriptor that is readable once `pid` has ended, if the kernel gives one."""
    pidfd: int = libc().syscall(_SYS_PIDFD_OPEN, pid, 0)  # some builds lack os.pidfd_open
    return pidfd if pidfd >= 0 else None


def watch_after_fork(pid: int, inherited: int | None) -> int | None:
    return inherited


def descendants(apart_from: Container[int] = ()) -> list[ProcessEntry]:
    """Every descendant of this process, parents first, without the subtrees of `apart_from`."""
    scanned = None if _HAS_CHILDREN_FILE else _scan_for_children()
    me = os.getpid()
    found, parents, known = [], [(me, 0)], {me}
    for parent, threads in parents:
        for pid in _children(parent, threads) if scanned is None else scanned[parent]:
            if pid in known or pid in apart_from:
                continue
            try:
                member = ProcessEntry(pid, parent)
            except ProcessLookupError:
                continue
            if member.parent in known:  # else the pid was recycled since it was listed
                found.append(member)
                parents.append((pid, member.threads))
                known.add(pid)
    return found


def strays(alive: Container[int], killed: Collection[int]) -> list[ProcessEntry]:
    """What the `killed` keepers left to the zygote."""
    return descendants(apart_from=alive)


def claim_group(group: int, owner: int) -> bool:
    """Whether an orphan in this process group will be known as ours. A subreaper always knows."""
    return True


def start_group() -> int:
    """Start a process that only begins a process group. The caller kills and reaps it.

    This is a vfork that calls setpgrp() and exits, which costs far less than a fork of Python.
    """
    if (pid := int(_clone_founder())) < 0:
        import ctypes

        raise OSError(number := ctypes.get_errno(), f"{os.strerror(number)}: cannot fork")
    return pid


def _prepare_founder() -> Callable[[], Any]:
    """Called once, in the zygote, so that no keeper has to look these up."""
    import ctypes

    stack = ctypes.create_string_buffer(1 << 15)
    clone, setpgrp, top = libc().clone, libc().setpgrp, ctypes.byref(stack, len(stack))
    return lambda: clone(setpgrp, top, _CLONE_VM | _CLONE_VFORK | _signal.SIGCHLD, None)


def spawn(path: bytes, argv: list[bytes], env: dict[bytes, bytes], **how: Any) -> int:
    return os.posix_spawn(path, argv, env, **how)


def pipe_at(pid: int, fd: int) -> int | None:
    """Which pipe a process has at `fd`, or which socket, as Node uses for one. Else None."""
    try:
        status = os.fstat(fd) if pid == os.getpid() else os.stat(f"/proc/{pid}/fd/{fd}")
    except OSError:
        return None
    piped = stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)
    return status.st_ino if piped else None


def can_inspect(pid: int) -> bool:
    """A Landlock domain shows in no other way: on entering one, we lose sight of our helpers."""
    return os.access(f"/proc/{pid}/cwd", os.F_OK)


def _children(pid: int, threads: int) -> list[int]:
    try:
        tids = [str(pid)] if threads == 1 else os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [int(n) for tid in tids for n in read(f"/proc/{pid}/task/{tid}/children").split()]


def _scan_for_children() -> dict[int, list[int]]:
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    children: dict[int, list[int]] = {pid: [] for pid in pids}
    for pid in pids:
        try:
            children.setdefault(ProcessEntry(pid).parent, []).append(pid)
        except ProcessLookupError:
            pass
    return children
