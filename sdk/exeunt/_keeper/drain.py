"""Drain a child's stream into a tail, and copy it on if asked, without ever blocking on it."""

from __future__ import annotations

import _thread
import os

from .._model.tail import Tail
from .._system.adapter import pipes
from .._system.pipe_end import PipeEnd, copy_to

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BACKLOG = 1 << 20  # past this, a destination that is not reading holds the child up
_FLUSH_WAIT = 0.25


class Drain:
    def __init__(self, fd: int, copy: Copy | None, watched: bool) -> None:
        pipes.set_blocking(fd, False)
        self.pipe, self.copy, self.tail = PipeEnd(fd), copy, Tail()
        self.watched = watched
        self.news = b""  # what a watching owner has not been sent yet

    @property
    def wants_data(self) -> bool:
        return self.pipe.open and not (self.copy and self.copy.backlog > _BACKLOG)

    def read(self) -> None:
        self._pass_on(self.pipe.read(1 << 20))

    def catch_up(self) -> None:
        """Take in all that has been written so far, and give its copy a moment to get out."""
        if self.pipe.open:
            self._pass_on(self.pipe.read_waiting())
        if self.copy:
            self.copy.flush(_FLUSH_WAIT)

    def _pass_on(self, data: bytes) -> None:
        self.tail.feed(data)
        if self.watched:
            self.news += data
        if data and self.copy:
            self.copy.put(data)
        if self.pipe.at_eof:
            self.pipe.close()


class Copy:
    """Writes from a thread: the destination is shared, so it cannot be made non-blocking."""

    def __init__(self, fd: int, receipt: int, wake: Callable[[], object]) -> None:
        from _queue import SimpleQueue

        self.error: OSError | None = None
        self._queue: SimpleQueue[bytes | Callable[[], object]] = SimpleQueue()
        self._put = self._written = 0  # one writer each, so neither needs a lock
        self._ended = False
        self._receipt = PipeEnd(receipt)
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._run, (fd, wake))

    @property
    def backlog(self) -> int:
        return 0 if self._ended else self._put - self._written

    def put(self, data: bytes) -> None:
        if not self._ended:
            self._put += len(data)
            self._queue.put(data)

    def acknowledge(self) -> None:
        """Close the receipt once the backlog is out, and go on copying."""
        self._queue.put(self._receipt.close)

    def end(self) -> None:
        """Close the destination once the backlog is out."""
        self._ended = True
        self._queue.put(b"")

    def flush(self, timeout: float) -> None:
        if self.backlog:
            done = _thread.allocate_lock()
            done.acquire()
            self._queue.put(done.release)
            done.acquire(timeout=timeout)

    def join(self) -> None:
        self._running.acquire()

    def _run(self, fd: int, wake: Callable[[], object]) -> None:
        while item := self._queue.get():
            if not isinstance(item, bytes):
                item()
                continue
            try:
                copy_to(fd, item)
            except OSError as error:  # the tail still gets the rest
                self.error = self.error or error
            self._written += len(item)
            if self.backlog + len(item) > _BACKLOG:
                wake()
        os.close(fd)
        self._receipt.close()
        self._running.release()
