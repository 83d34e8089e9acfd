"""Small operations on pipes, for the owner and the helpers alike."""

import fcntl
import os
import select
import sys
import termios
import time

from .. import NEVER, _signal

assert sys.platform != "win32"

POLLIN, POLLOUT, POLLHUP = select.POLLIN, select.POLLOUT, select.POLLHUP
CHUNK = 1 << 16  # what a new pipe holds
BUSY_SIZE = 1 << 18
_LONGEST_POLL = 86400  # poll() takes a C int of milliseconds
_HANG_UP_POLL = 0.25
_F_SETNOSIGPIPE = 73
_DESCRIPTOR_FOLDERS = {"linux": "/proc/self/fd", "darwin": "/dev/fd"}
_MOST_TRIED = 1 << 16

read, close, set_blocking = os.read, os.close, os.set_blocking


def write(fd: int, data: bytes | memoryview) -> int:
    """A child that has gone gives an error, even in an owner that SIGPIPE would kill."""
    if _signal.getsignal(_signal.SIGPIPE) == _signal.SIG_IGN:
        return os.write(fd, data)
    if sys.platform == "darwin":  # the signal would go to any thread that has not blocked it
        fcntl.fcntl(fd, _F_SETNOSIGPIPE, 1)
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGPIPE])
    try:
        return os.write(fd, data)
    finally:
        if _signal.SIGPIPE in _signal.sigpending():
            _signal.sigwait([_signal.SIGPIPE])
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


def create(we_write: bool) -> tuple[int, int]:
    return os.pipe()


def wait(events: dict[int, int], until: float = NEVER) -> dict[int, int]:
    """The descriptors that are ready, by the monotonic time `until`. It may give up sooner."""
    if sys.platform == "darwin" and POLLHUP in events.values():
        # There, data that passes through ends the watch for a hang-up, until poll() is called anew.
        until = min(until, time.monotonic() + _HANG_UP_POLL)
    poll = select.poll()
    for fd, mask in events.items():
        if fd >= 0:  # else another thread has just closed it
            poll.register(fd, mask)
    return dict(poll.poll(1000 * min(max(until - time.monotonic(), 0), _LONGEST_POLL)))


def descriptor_numbers() -> list[int]:
    """Those that may be open. Some sandboxes have no /dev/fd, and FreeBSD's lists only three."""
    try:
        return [int(name) for name in os.listdir(_DESCRIPTOR_FOLDERS[sys.platform])]
    except (KeyError, OSError):
        return list(range(min(os.sysconf("SC_OPEN_MAX"), _MOST_TRIED)))


def unread(fd: int) -> int:
    """How many bytes are waiting in a pipe."""
    return int.from_bytes(fcntl.ioctl(fd, termios.FIONREAD, bytes(4)), sys.byteorder)


def enlarge(fd: int, size: int = BUSY_SIZE) -> None:
    """Grow a pipe that has proved busy. Not every pipe, because users have a quota."""
    if sys.platform == "linux":
        try:
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, size)
        except OSError:
            pass


def wake_on_child_signal() -> tuple[int, int]:
    """A pipe that becomes readable whenever a child of this process changes state."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    _signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    return reader, writer
