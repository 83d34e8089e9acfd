"""A process of its own, in the process group that `exeunt run` shares with its command.

A signal does not say whether it was sent to one process or to many. If this process has had it
too, it was sent to the group, or to all, and the command needs no second copy.

It is fed to Python on stdin, so that a `pkill` of exeunt, which misses the command, misses it as
well. It is born with the signals blocked, and is asked on descriptor 3, by signals' numbers.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys
import time

assert sys.platform != "win32"

SOCKET = 3
RECENT = 2.0  # an older signal was meant for this process alone
STRAGGLER = 0.01  # a service manager signals each process in turn

seen: dict[int, list[float]] = {}


def note(arrivals: int) -> None:
    """Python calls a handler once for several signals, but writes a byte for each."""
    try:
        for number in os.read(arrivals, 1 << 16):
            seen.setdefault(number, []).append(time.monotonic())
    except BlockingIOError:
        pass


def has_seen(number: int) -> bool:
    times = seen.setdefault(number, [])
    while times:
        if times.pop(0) > time.monotonic() - RECENT:
            return True
    # A SIGCONT discards a suspending signal that has not been handled yet.
    continued = seen.get(_signal.SIGCONT, [-RECENT])[-1] > time.monotonic() - RECENT
    return continued and number in (_signal.SIGTSTP, _signal.SIGTTIN, _signal.SIGTTOU)


def main() -> None:
    if sys.platform == "linux":
        try:
            with open("/proc/self/comm", "w") as name:
                name.write(sys.argv[1])
        except OSError:
            pass
    arrivals, wakeup = os.pipe()
    for end in (arrivals, wakeup):
        os.set_blocking(end, False)
    _signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in _signal.pthread_sigmask(_signal.SIG_BLOCK, []):
        _signal.signal(number, lambda *_: note(arrivals))
    _signal.pthread_sigmask(_signal.SIG_SETMASK, [])
    while asked := os.read(SOCKET, 4096):
        if not all(answers := [*map(has_seen, asked)]):
            time.sleep(STRAGGLER)
            answers = [yes or has_seen(number) for yes, number in zip(answers, asked, strict=True)]
        unsent = bytes(answers)
        while unsent:
            unsent = unsent[os.write(SOCKET, unsent) :]


if __name__ == "__main__":
    main()
