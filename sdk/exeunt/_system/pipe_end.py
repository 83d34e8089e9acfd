"""One end of a pipe, which is closed when dropped."""

import errno
import os

from .adapter import pipes


class PipeEnd:
    """This is all that a keeper needs. An owner, which runs others' code, has `Descriptor`."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._enlarged = self.at_eof = False

    def fileno(self) -> int:
        """The number, or -1 once closed."""
        return self._fd

    @property
    def open(self) -> bool:
        return self.fileno() >= 0

    def close(self) -> None:
        self.fileno()  # which may find that the number is no longer ours
        fd, self._fd = self._fd, -1  # in one step, so that two threads cannot both close it
        if fd >= 0:
            pipes.close(fd)

    __del__ = close

    def read(self, most: int = pipes.BUSY_SIZE) -> bytes:
        """Drain a pipe that does not block. It gives nothing if it is empty, or `at_eof`."""
        try:
            data = pipes.read(self._fd, most if self._enlarged else min(most, pipes.CHUNK))
        except BlockingIOError:
            return b""
        except OSError as error:
            if error.errno != errno.EIO:  # which is how a terminal says EOF
                raise
            data = b""
        self.at_eof = not data
        if len(data) == pipes.CHUNK and not self._enlarged:
            self._enlarged = True
            pipes.enlarge(self._fd, max(most, pipes.BUSY_SIZE))
        return data

    def read_waiting(self) -> bytes:
        """All that has been written so far. A writer that keeps going cannot hold this up."""
        chunks = [self.read()]
        # A terminal counts only the first 4 KiB of what it holds.
        left = pipes.unread(self._fd) + pipes.CHUNK if chunks[0] else 0
        while chunks[-1] and left > 0:
            chunks.append(self.read())
            left -= len(chunks[-1])
        return b"".join(chunks)


def copy_to(fd: int, data: bytes) -> None:
    """Write all of `data` to a destination that the user gave, and that others may share."""
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(fd, view) :]
        except BlockingIOError:  # someone else made it non-blocking
            pipes.wait({fd: pipes.POLLOUT})
