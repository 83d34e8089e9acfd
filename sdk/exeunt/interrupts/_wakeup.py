"""Hear each signal the moment that it arrives.

Python runs a handler only when the main thread is between bytecodes, and merges repeats. But its
C handler also writes one byte per signal to the wakeup descriptor, which any thread can read.
A process has one such descriptor and event loops want it too, so we pass on what is not ours.
"""

import contextlib
import os
import selectors
import signal
import socket
import sys


class Wakeup:
    def __init__(self) -> None:
        # Sockets, because Windows can neither wake on a pipe nor select on one.
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._reader, selectors.EVENT_READ)
        # Displaced descriptors, each with our duplicate: its owner may close it without telling us.
        self._others: dict[int, int] = {}
        self._first = self._install()

    def retake(self) -> bool:
        """Take the descriptor back, on the main thread. True means that someone else had it."""
        return self._install() != self._writer.fileno()

    def wait(self, timeout: float | None) -> None:
        self._selector.select(timeout)

    def read(self) -> bytes:
        try:
            return self._reader.recv(4096)
        except BlockingIOError:
            return b""

    def write(self, signum: int = 0) -> None:
        """Act as if a signal had arrived. Zero only ends `wait`."""
        with contextlib.suppress(BlockingIOError):
            self._writer.send(bytes([signum]))

    def pass_on(self, signum: int) -> None:
        for other in self._still_open():
            with contextlib.suppress(OSError):
                os.write(self._others[other], bytes([signum]))

    def close(self, *, hand_back: bool) -> None:
        holder = signal.set_wakeup_fd(-1)
        if holder == self._writer.fileno():
            earlier = [self._first] if sys.platform == "win32" else self._still_open()
            holder = earlier[-1] if earlier else -1
        if hand_back:
            with contextlib.suppress(OSError, ValueError):
                signal.set_wakeup_fd(holder)
        for duplicate in self._others.values():
            os.close(duplicate)
        self._selector.close()
        self._reader.close()
        self._writer.close()

    def _install(self) -> int:
        other = signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        # On Windows a loop has no signal handlers of its own, so there is nothing to pass on.
        if other not in (-1, self._writer.fileno()) and sys.platform != "win32":
            with contextlib.suppress(OSError):
                if other in self._others:
                    os.close(self._others.pop(other))
                self._others[other] = os.dup(other)
        return other

    def _still_open(self) -> list[int]:
        found = []
        for other, duplicate in self._others.copy().items():
            with contextlib.suppress(OSError):
                if os.path.sameopenfile(other, duplicate):
                    found.append(other)
        return found
