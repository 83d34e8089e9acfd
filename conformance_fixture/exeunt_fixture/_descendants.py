"""The processes that `serve-fixture` leaves. POSIX only."""

import os
import sys
import time

from . import command, life
from ._flags import STDIN_CLOSED, Flags
from ._signals import signal

assert sys.platform != "win32"


def start(flags: Flags) -> tuple[Flags, int | None]:
    """Start the descendants, and wait until each is set up.

    Like fork, this returns in every process: with that process's flags and, in a descendant,
    the pipe on which to send one byte when it is set up.
    """
    reader, writer = os.pipe()
    forks = 0
    for each in flags.descendants:
        if each.sort == "daemon":
            _start_daemons(each)
            continue
        for _ in range(each.count):
            forks += 1
            lifetime = min(each.lifetime, life.remaining())
            if os.fork() == 0:
                life.cap(lifetime)
                os.close(reader)
                _settle(each)
                mine, pipe = start(each)
                if pipe is None:
                    return mine, writer
                os.close(writer)
                return mine, pipe
    os.close(writer)
    with open(reader, "rb") as reports:
        if len(reports.read()) != forks:
            raise OSError("a descendant could not set itself up")
    return flags, None


def keep_forking(flags: Flags) -> None:
    number: int
    # Blocked for good in this thread, so that a new fork cannot run its parent's handlers.
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    for _ in range(flags.keep_forking):
        if os.fork() == 0:
            life.cap(life.remaining())
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
                signal.signal(number, signal.SIG_DFL)
            for number in {*flags.trap, *flags.ignore} - {STDIN_CLOSED}:
                signal.signal(number, signal.SIG_IGN if number in flags.ignore else signal.SIG_DFL)
            _drop_pipes()
            life.emit("descendant", "fork")
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            while True:
                signal.pause()
        time.sleep(0.002)


def _settle(flags: Flags) -> None:
    if flags.sort == "setsid":
        os.setsid()
    elif flags.sort == "group":
        os.setpgid(0, 0)
    if not flags.hold_pipes:
        _drop_pipes()


def _drop_pipes() -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    if null > 2:
        os.close(null)


def _start_daemons(flags: Flags) -> None:
    """Fork twice. Only an exec empties an environment, so the process in the middle does one."""
    import shlex

    daemons = shlex.join(["setsid", *flags.words])
    argv = command(life.option(), "serve-fixture", "--middle", life.remaining(), daemons)
    middle = os.fork()
    if middle == 0:
        os.execve(argv[0], argv, {})
    if os.waitpid(middle, 0)[1]:
        os._exit(1)  # It has said why.
