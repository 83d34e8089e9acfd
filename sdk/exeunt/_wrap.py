"""Stand in for a command, as `exec` would, but leave nothing behind.

This is `exeunt run`. It speaks to the keeper directly, because the rest of the SDK takes longer
to import than a short command takes to run.
"""

from __future__ import annotations

import _thread
import errno
import os
import resource
import sys

from ._keeper import _signal
from ._keeper.descriptors import inheritable
from ._keeper.link import Link
from ._text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

TIMED_OUT, FAILED, CANNOT_RUN, NOT_FOUND = 124, 125, 126, 127
_SI_KERNEL = 0x80
# Job control must act on this process too, and the faults are this process's own.
_OURS = "KILL STOP CHLD TSTP TTIN TTOU PIPE XFSZ SEGV BUS FPE ILL TRAP SYS"
_FORWARDED = _signal.valid_signals() - {getattr(_signal, f"SIG{name}") for name in _OURS.split()}


def wrap(argv: Sequence[str], *, timeout: float | None = None, grace: float = 10) -> NoReturn:
    """Run `argv` with this process's streams, terminal and signals, then end as it did.

    Exits 124 after `timeout`, 125 if the status was lost, and 126 or 127 if it cannot start.
    Call it from the main thread, before any other thread has started.
    """
    ignored = [each for each in _FORWARDED if _signal.getsignal(each) == _signal.SIG_IGN]
    _signal.pthread_sigmask(_signal.SIG_BLOCK, _FORWARDED)
    passed = [fd for fd in map(int, os.listdir("/dev/fd")) if inheritable(fd)]
    fds: dict[int | str, int] = {fd: fd for fd in passed}
    null = os.open(os.devnull, os.O_RDWR)
    try:
        link = Link(_request(argv, timeout, grace, ignored), {0: null, 1: null, 2: null, **fds})
    except OSError as error:
        _say(f"{error.filename or argv[0]}: {error.strerror or error}")
        os._exit(NOT_FOUND if error.errno == errno.ENOENT else CANNOT_RUN)
    except RuntimeError as error:
        _say(str(error))
        os._exit(FAILED)
    for fd in passed:  # our copies would hide an EOF or a broken pipe from the other end
        if fd != 2:
            os.dup2(null, fd)
    _thread.start_new_thread(_forward, (link, _signal.sigpending()))
    while not link.over:
        link.listen(block=True)
    _end_as(link, timeout)


def _request(
    argv: Sequence[str], timeout: float | None, grace: float, ignored: Sequence[int]
) -> dict[str, object]:
    return {
        "argv": [os.fsencode(word) for word in argv],
        "env": _environment(),
        "cwd": None,
        "foreground": True,
        "ignored": ignored,
        "keep": False,
        "timeout": timeout,
        "has_stdin": False,
        "signal": None,
        "ladder": {"eof": 0, "grace": grace, "linger": 2, "whole_tree": False, "resend": None},
    }


def _environment() -> dict[bytes, bytes]:
    """Ours, without the LC_CTYPE that Python gives itself when it starts in the C locale."""
    env = dict(os.environb)
    if sys.platform == "linux" and env.pop(b"LC_CTYPE", None) is not None:
        with open("/proc/self/environ", "rb") as file:
            given = [entry.partition(b"=") for entry in file.read().split(b"\0")]
        env.update((name, value) for name, _, value in given if name == b"LC_CTYPE")
    return env


def _forward(link: Link, early: set[int]) -> None:
    """Pass signals on, except those that the terminal has given to the command as well."""
    while True:
        info = _signal.sigwaitinfo(_FORWARDED)
        signal = info.si_signo
        # A hang-up goes to the session's leader alone; the keys go to the whole group.
        to_group = info.si_code == _SI_KERNEL and (
            signal in (_signal.SIGINT, _signal.SIGQUIT, _signal.SIGWINCH)
            or (signal == _signal.SIGHUP and os.getsid(0) != os.getpid())
        )
        if signal in early or not (to_group and _in_our_group(link.pid)):
            link.tell("signal", signal)
        early.discard(signal)


def _in_our_group(pid: int) -> bool:
    try:
        return os.getpgid(pid) == os.getpgrp()
    except OSError:
        return False


def _end_as(link: Link, timeout: float | None) -> NoReturn:
    report = link.reports["ended"][0] if "ended" in link.reports else {}
    for pid, command in report.get("survivors", ()):
        _say(f"could not end {pid} {' '.join(command)}")
    if report.get("reason") == "timeout":
        _say(f"timed out after {timeout:g} s")
        os._exit(TIMED_OUT)
    if "exited" not in link.reports:
        _say("the command's keeper was killed, and its status is lost")
        os._exit(FAILED)
    status = link.reports["exited"][0]
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the core that matters is the command's
        if -status in _signal.valid_signals() - {_signal.SIGKILL}:
            _signal.signal(-status, _signal.SIG_DFL)
            _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [-status])
        _signal.raise_signal(-status)
    os._exit(status if status >= 0 else 128 - status)  # PID 1 survives its own signal


def _say(message: str) -> None:
    try:
        os.write(2, os.fsencode(f"exeunt run: {printable(message)}\n"))
    except OSError:
        pass
