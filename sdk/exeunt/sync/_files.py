"""Blocking files over a child's pipes, which a wait or a stop can drain."""

import io
import threading
from collections.abc import Callable
from typing import Any

from .._keeper import pipes
from .._keeper.descriptors import Descriptor


class Output(io.RawIOBase):
    """Reads what was spilled while nobody was reading, then the pipe."""

    def __init__(self, pipe: Descriptor, on_close: Callable[[], object]) -> None:
        self._pipe, self._on_close = pipe, on_close
        self._spill = io.BytesIO()
        self._taken = 0  # how much of the spill has been read
        self._size = pipes.CHUNK
        self._finished = False
        self._reader = threading.Lock()  # one at a time, or the bytes would be out of order

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._pipe.fileno()

    def readinto(self, buffer: Any) -> int:
        with self._reader:
            if self._finished:
                self._take_the_rest()
            if self.spilled:
                end = self._spill.tell()
                self._spill.seek(self._taken)
                count = self._spill.readinto(buffer)
                self._taken += count
                self._spill.seek(end)
                if not self.spilled:
                    self._spill, self._taken = io.BytesIO(), 0
                return count
            count = pipes.read_into(self.fileno(), [buffer]) if self.fileno() >= 0 else 0
            self._note(count)
            return count

    def readall(self) -> bytes:
        while self.fileno() >= 0 and not self._finished:
            with self._reader:
                self._read()
        with self._reader:
            self._take_the_rest()
            data = self._spill.getvalue()[self._taken :]
            self._spill, self._taken = io.BytesIO(), 0
            return data

    @property
    def spilled(self) -> int:
        return self._spill.tell() - self._taken

    @property
    def busy(self) -> bool:
        """Whether a thread is reading, and so draining the pipe itself."""
        return self._reader.locked()

    def spill(self) -> None:
        """Take in what is ready, unless a thread is reading."""
        if self._reader.acquire(blocking=False):
            try:
                if self.fileno() >= 0 and pipes.wait({self.fileno(): pipes.POLLIN}, 0):
                    self._read()
            finally:
                self._reader.release()

    def finish(self, to_eof: bool) -> None:
        """Take what remains, and close. `to_eof` is for a pipe whose writer is about to close."""
        self._to_eof, self._finished = to_eof, True
        if self._reader.acquire(blocking=False):  # else the reader will
            try:
                self._take_the_rest()
            finally:
                self._reader.release()

    def close(self) -> None:
        if self.fileno() >= 0:
            self._on_close()
        self._pipe.close()
        super().close()

    def _take_the_rest(self) -> None:
        while self.fileno() >= 0 and self._to_eof:
            self._read()
        if self.fileno() >= 0 and (waiting := pipes.unread(self.fileno())):
            self._spill.write(pipes.read(self.fileno(), waiting))
        self._pipe.close()

    def _read(self) -> None:
        if self.fileno() >= 0:
            self._note(self._spill.write(pipes.read(self.fileno(), self._size)))

    def _note(self, count: int) -> None:
        if count == 0:
            self._pipe.close()
        elif count == pipes.CHUNK == self._size:
            self._size = pipes.enlarge(self.fileno())


class Input(io.RawIOBase):
    """Unbuffered, so that a stop has nothing to flush and can never block on it."""

    def __init__(self, pipe: Descriptor) -> None:
        self._pipe = pipe
        self._writers = 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._pipe.fileno()

    def write(self, data: Any) -> int:
        view = rest = memoryview(data).cast("B")
        self._writers += 1
        try:
            if self.closed:
                raise BrokenPipeError("the child's stdin has been closed")
            while rest:
                rest = rest[pipes.write(self.fileno(), rest) :]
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
