"""How `exeunt run` passes its own streams and signals to a command."""

from __future__ import annotations

import os
import resource
import select
import stat
import sys
import time

from .. import WITNESS, _signal, descriptors
from ..adapter import system
from . import pipes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

assert sys.platform != "win32"

ASK_TO_END = (_signal.SIGINT, _signal.SIGHUP)
CAN_SIGNAL = True
_OURS = "KILL STOP CHLD PIPE XFSZ SEGV BUS FPE ILL TRAP SYS"  # the faults are this process's own
_FORWARDED = _signal.valid_signals() - {getattr(_signal, f"SIG{n}") for n in _OURS.split()}
SUSPENDING = {_signal.SIGTSTP, _signal.SIGTTIN, _signal.SIGTTOU}
_MOST_AT_ONCE = 4096
_PEER_CLOSED = getattr(select, "POLLRDHUP", select.POLLHUP)  # Node gives sockets, not pipes


class Signals:
    """Catches the signals that are meant for the command, and knows which it has had already."""

    def __init__(self, passed: list[int]) -> None:
        self.ignored = [each for each in _FORWARDED if _signal.getsignal(each) == _signal.SIG_IGN]
        self._group = 0  # the command's, when we last saw it
        self.fd, _ = pipes.wake_on_child_signal()
        os.set_blocking(self.fd, False)
        self._first_seen: dict[int, float] = {}
        for number in _FORWARDED:
            _signal.signal(number, lambda n, _: self._first_seen.setdefault(n, time.monotonic()))
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [*_FORWARDED, _signal.SIGCHLD])
        self._witness, theirs = descriptors.socket_pair()
        python = os.path.realpath(sys.executable)  # a virtual environment may be named for us
        source = os.path.join(os.path.dirname(__file__), "witness.py")
        actions: list[tuple[object, ...]] = [
            *((os.POSIX_SPAWN_CLOSE, fd) for fd in passed),
            (os.POSIX_SPAWN_DUP2, theirs.fileno(), 4 if theirs.fileno() == 3 else 3),
            *([(os.POSIX_SPAWN_DUP2, 4, 3)] if theirs.fileno() == 3 else []),
            (os.POSIX_SPAWN_OPEN, 0, source, os.O_RDONLY, 0),
            *((os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)),
        ]
        self._pid = os.posix_spawn(
            python,
            [python, "-I", "-S", "-", WITNESS],
            {name: value for name, value in os.environ.items() if name},
            file_actions=actions,
            setsigmask=_FORWARDED,
        )
        theirs.close()

    def seen_before(self, moment: float) -> list[int]:
        return [number for number, at in self._first_seen.copy().items() if at < moment]

    def take(self, command: int, born_in: int) -> list[tuple[int, bool]]:
        """Each signal that has come, and whether the `command` has had it too."""
        try:
            self._group = os.getpgid(command)
        except OSError:  # The signal has ended it already. Its workers are where it was.
            self._group = self._group or born_in
        taken: list[tuple[int, bool]] = []
        while came := self._read():
            numbers = came.replace(bytes([_signal.SIGCHLD]), b"")
            if numbers != came:
                self._reap()
            for number, witnessed in zip(numbers, self._witnessed(numbers), strict=True):
                if number == _signal.SIGCONT:
                    taken = [each for each in taken if each[0] not in SUSPENDING]
                taken.append((number, witnessed and self._group == os.getpgrp()))
            # We may have been suspended with a Ctrl-Z in hand. To pass it on would undo the `fg`.
            if not any(number in SUSPENDING for number, _ in taken) or len(taken) > _MOST_AT_ONCE:
                break
        return taken

    def close(self) -> None:
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _FORWARDED)
        self._reap()
        if self._pid:
            os.kill(self._pid, _signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def _reap(self) -> None:
        """As PID 1, we are given every orphan of the container."""
        try:
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                if pid == self._pid:
                    self._pid = 0
        except ChildProcessError:
            self._pid = 0

    def _read(self) -> bytes:
        try:
            return os.read(self.fd, _MOST_AT_ONCE)
        except BlockingIOError:
            return b""

    def _witnessed(self, numbers: bytes) -> list[bool]:
        """Asks about all at once, because the witness takes its time before it says no."""
        # The keeper knows whether the command needs a SIGCONT.
        if not (asked := numbers.replace(bytes([_signal.SIGCONT]), b"")):
            return [False] * len(numbers)
        answers, fd = b"", self._witness.fileno()
        try:
            self._witness.sendall(asked)
            while len(answers) < len(asked):
                while self._pid and not pipes.wait({fd: pipes.POLLIN}, time.monotonic() + 0.25):
                    os.kill(self._pid, _signal.SIGCONT)  # it may have been suspended with the group
                if not (more := self._witness.recv(len(asked))):
                    break
                answers += more
        except OSError:  # it was killed
            pass
        said = iter(answers)
        return [number != _signal.SIGCONT and bool(next(said, 0)) for number in numbers]


class Client:
    """Watches, without reading or writing, the client at the far end of our stdin and stdout."""

    def __init__(self) -> None:
        self.events: dict[int, int] = {}
        self._stdin = self._watch(0, _PEER_CLOSED)
        self._watch(1, pipes.POLLHUP)
        # Another of its children may hold its pipes too, so its death may close nothing.
        if os.getppid() > 1 and (parent := system.watch(os.getppid())) is not None:
            self.events[parent] = pipes.POLLIN
        self.sent_eof = self._stdin is None and not os.isatty(0)  # a file has its end already
        self.gone = False

    def note(self, ready: dict[int, int]) -> None:
        for fd in ready.keys() & self.events.keys():
            del self.events[fd]
            os.close(fd)
            self.sent_eof |= fd == self._stdin
            self.gone |= fd != self._stdin

    def close(self) -> None:
        """Let the client see the end of the server's output."""
        while self.events:
            os.close(self.events.popitem()[0])

    def _watch(self, fd: int, mask: int) -> int | None:
        if not descriptors.inheritable(fd):
            return None
        mode = os.fstat(fd).st_mode
        if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
            return None
        self.events[copy := os.dup(fd)] = mask
        return copy


def passed_descriptors() -> list[int]:
    passed = [fd for fd in pipes.descriptor_numbers() if descriptors.inheritable(fd)]
    limit = os.sysconf("SC_OPEN_MAX")
    if 0 < limit <= (fd := max(passed, default=0)):  # then no call can move or copy it
        raise ValueError(f"descriptor {fd} is open, but the limit on open files is {limit}")
    return passed


def environment() -> dict[bytes, bytes]:
    """Ours, without the LC_CTYPE that Python gives itself when it starts in the C locale."""
    env = {name: value for name, value in os.environb.items() if name}
    if b"LC_CTYPE" in env and (given := _environment_at_start()) is not None:
        del env[b"LC_CTYPE"]
        env.update((name, value) for name, value in given if name == b"LC_CTYPE")
    return env


def _environment_at_start() -> list[tuple[bytes, bytes]] | None:
    if sys.platform == "linux" and os.path.exists("/proc/self/environ"):
        with open("/proc/self/environ", "rb") as file:
            return [entry.partition(b"=")[::2] for entry in file.read().split(b"\0")]
    if not sys.flags.utf8_mode:  # The C locale turns this on too, so nothing was added.
        return None
    import psutil

    try:
        given = psutil.Process().environ()
    except (psutil.Error, OSError, SystemError):
        return None
    return [(os.fsencode(name), os.fsencode(value)) for name, value in given.items()]


def end(status: int) -> NoReturn:
    if status < 0:
        # The core that matters is the command's.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status in _signal.valid_signals() - {_signal.SIGKILL}:
            _signal.signal(-status, _signal.SIG_DFL)
            _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [-status])
        _signal.raise_signal(-status)
    os._exit(status if status >= 0 else 128 - status)  # PID 1 survives its own signal
