"""Blocking files over a child's pipes, which a wait or a stop can drain."""

import io
import math
import threading
import time
from collections import deque
from typing import Any

from .._owner.link import Link
from .._owner.output import Output, write_all
from .._system.adapter import pipes
from .._system.descriptors import Descriptor
from ._leave import Uninterrupted

SHARING = 0.05  # how often to look again while another thread is doing the work


class Unread:
    """Bytes in the chunks that they came in. Apart from its file, to make no cycle."""

    def __init__(self) -> None:
        self._chunks: deque[memoryview] = deque()
        self.size = 0

    def keep(self, data: bytes) -> None:
        self._chunks.append(memoryview(data))
        self.size += len(data)

    def give(self, buffer: Any) -> int:
        if not self._chunks:
            return 0
        part = self._chunks[0][: len(buffer)]
        buffer[: len(part)] = part
        if len(part) == len(self._chunks[0]):
            self._chunks.popleft()
        else:
            self._chunks[0] = self._chunks[0][len(part) :]
        self.size -= len(part)
        return len(part)

    def give_all(self) -> bytes:
        data, self._chunks, self.size = b"".join(self._chunks), deque(), 0
        return data


class OutputFile(io.RawIOBase):
    """Reads what a wait took in while nobody was reading, then the pipe."""

    def __init__(self, output: Output, listener: "threading.RLock") -> None:
        """Only the thread that holds `listener` may take the keeper's reports."""
        self.output, self._listener = output, listener
        self.unread = Unread()
        self._reader: int | None = None
        output.deliver = self.unread.keep

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        """Hand the output over, to another program or to `select`. Waits no longer drain it."""
        if self.closed:
            raise ValueError("I/O operation on closed file")
        with self.output.lock:
            if not self.output.shared:
                self.output.share(self.unread.give_all())
            return self.output.pipe.fileno()

    def readinto(self, buffer: Any) -> int:
        self._fill(1, len(buffer) if self.output.shared else pipes.BUSY_SIZE)
        with self.output.lock:
            return self.unread.give(buffer)

    def readall(self) -> bytes:
        self._fill(math.inf, pipes.BUSY_SIZE)
        with self.output.lock:
            return self.unread.give_all()

    def spill(self) -> bool:
        """Take in what is ready. False means that another thread is reading it instead."""
        with self.output.lock:
            if self._reader not in (None, threading.get_ident()):
                return False
            self._take(pipes.BUSY_SIZE)
            return True

    def close(self) -> None:
        self.output.close()
        super().close()

    def _fill(self, wanted: float, at_once: int) -> None:
        output = self.output
        with output.lock:
            self._reader = threading.get_ident()
        try:
            while self.unread.size < wanted and not output.done:
                if not output.shared and not output.link.last and self._take(at_once):
                    continue  # a busy pipe needs no wait
                over = bool(output.link.last) and not output.pumped
                if self._wait(over):
                    self._take(at_once)
                elif over:  # whoever still holds the pipe is not of the tree, or has been kept
                    output.finish()
                    return
                if over and not output.shared:
                    output.finish()
        finally:
            self._reader = None

    def _wait(self, over: bool) -> bool:
        """Wait for data, or for news of the tree's end. Returns whether there is data."""
        fd, link = self.output.pipe.fileno(), self.output.link
        events = {fd: pipes.POLLIN}
        if not link.last and link.fileno() >= 0:
            events[link.fileno()] = pipes.POLLIN
        # Not for ever, because another thread may take the report that would have woken us.
        ready = pipes.wait(events, 0 if over else time.monotonic() + 1) if fd >= 0 else {}
        if link.fileno() in ready and not _listen(link, self._listener) and fd not in ready:
            ready = pipes.wait({fd: pipes.POLLIN}, time.monotonic() + SHARING)
        return fd in ready

    def _take(self, most: int) -> bool:
        """Returns whether anything came."""
        with Uninterrupted(), self.output.lock:  # or Ctrl-C could drop what has just been read
            before = self.unread.size
            if not self.output.done:
                self.output.take(most)
            if self.output.pipe.at_eof and not self.output.shared:
                self.output.close()
            return self.unread.size > before


class InputFile(io.RawIOBase):
    """Unbuffered, so that a stop has nothing to flush and can never block on it."""

    def __init__(self, pipe: Descriptor, link: Link, listener: "threading.RLock") -> None:
        self._pipe, self._link, self._listener = pipe, link, listener
        self._writers = 0
        self._writing = threading.RLock()  # a pipe would mix the long writes of two threads

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._pipe.fileno()

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        self._writers += 1
        try:
            if self.closed:
                raise BrokenPipeError("the child's stdin has been closed")
            if len(view) > pipes.CHUNK:
                pipes.enlarge(self.fileno())
            with self._writing:
                write_all(self.fileno(), view, self._has_ended)
        finally:
            self._writers -= 1
            if self.closed:
                self.close()
        return len(view)

    def flush(self) -> None:
        """Nothing is buffered."""

    def close(self) -> None:
        """Close now or, if a thread is in mid-write, when that is done."""
        super().close()
        if not self._writers:
            self._pipe.close()

    def _has_ended(self) -> bool:
        _listen(self._link, self._listener)
        return bool(self._link.last)


def _listen(link: Link, listener: "threading.RLock") -> bool:
    """Take in the keeper's reports. False means that another thread is doing so."""
    if not listener.acquire(blocking=False):
        return False
    try:
        link.listen()
    finally:
        listener.release()
    return True
