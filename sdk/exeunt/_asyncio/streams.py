"""asyncio streams over a child's pipes.

The loop's own pipe transports take turns of the loop to open and to close, which a cancellation
can fall between, and cannot be emptied on the spot when a tree ends. These can.
"""

import asyncio
import codecs
import os
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Self

from .._model.lines import MAX_LINE, decoder
from .._owner.output import SPILL_LIMIT, Output
from .._system.adapter import pipes
from .._system.descriptors import Descriptor
from .._system.owner import terminal, watcher

_READ_AHEAD = 1 << 20
_HIGH_WATER = 1 << 16


class Reader(asyncio.StreamReader):
    """A `StreamReader` that can be closed, or given to another child as its stdin."""

    _buffer: bytearray
    _limit: int

    def __init__(self, loop: asyncio.AbstractEventLoop, transport: "OutputTransport") -> None:
        super().__init__(_READ_AHEAD, loop)
        self.set_transport(transport)
        self._source = transport

    async def read(self, n: int = -1) -> bytes:
        if n >= 0:
            return await super().read(n)
        blocks = []
        try:
            while block := await super().read(_READ_AHEAD):
                blocks.append(block)
        except asyncio.CancelledError:  # as by a timeout. The next read gets them
            self._buffer[:0] = b"".join(blocks)
            raise
        return b"".join(blocks)

    async def readuntil(self, separator: Any = b"\n") -> bytes:
        # One limit bounds both a line and the read-ahead, so it is raised only when it must be.
        try:
            return await super().readuntil(separator)
        except asyncio.LimitOverrunError:
            self._limit = MAX_LINE
            try:
                return await super().readuntil(separator)
            finally:
                self._limit = _READ_AHEAD

    def fileno(self) -> int:
        """Hand the rest of the output over. It can no longer be read here."""
        output = self._source.output
        if not output.shared:
            self._source.stop_reading()
            output.share(bytes(self._buffer))
            self._buffer.clear()
            self.set_exception(RuntimeError("this output has been handed over with fileno()"))
        return output.pipe.fileno()

    def close(self) -> None:
        """Stop reading. The child gets SIGPIPE if it writes more."""
        self._source.close()


class TextReader:
    """Reads strings, with the methods of `Reader`."""

    def __init__(self, reader: Reader, encoding: str, errors: str) -> None:
        self._reader, self._decoder = reader, decoder(encoding, errors, translate=True)
        self._text, self._at = "", 0
        self._has_read = False
        self.close = reader.close

    def fileno(self) -> int:
        if self._has_read:  # decoding reads ahead, and cannot be undone
            raise ValueError("text has been read from it, so the rest cannot be handed over whole")
        return self._reader.fileno()

    def at_eof(self) -> bool:
        return self._at == len(self._text) and self._reader.at_eof()

    async def read(self, n: int = -1) -> str:
        if n < 0:
            self._decode(await self._reader.read(), last=True)
        while n > 0 and self._at == len(self._text) and await self._fill():
            pass
        return self._take(len(self._text) if n < 0 else self._at + n)

    async def readline(self) -> str:
        if (end := self._text.find("\n", self._at)) < 0:
            await self._fill_a_line()
            end = self._text.find("\n", self._at)
        return self._take(end + 1 or len(self._text))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        if line := await self.readline():
            return line
        raise StopAsyncIteration

    async def _fill(self) -> bool:
        self._decode(data := await self._reader.read(_READ_AHEAD), last=not data)
        return bool(data)

    async def _fill_a_line(self) -> None:
        pieces, length = [], 0
        try:
            while (length := length + len(self._text) - self._at) <= MAX_LINE:
                pieces.append(self._take(len(self._text)))
                if not await self._fill() or "\n" in self._text:
                    return
            raise ValueError(f"a line is longer than {MAX_LINE} characters; use read()")
        finally:  # also after a cancel, so that the next read gets them
            self._text, self._at = "".join([*pieces, self._text[self._at :]]), 0

    def _decode(self, data: bytes, last: bool) -> None:
        self._has_read = True
        self._text, self._at = self._text[self._at :] + self._decoder.decode(data, last), 0

    def _take(self, end: int) -> str:
        text = self._text[self._at : end]
        self._at += len(text)
        return text


class OutputTransport(asyncio.ReadTransport):
    """Feeds `stream` from a pipe."""

    def __init__(
        self, loop: asyncio.AbstractEventLoop, output: Output, fail: Callable[[Exception], object]
    ) -> None:
        super().__init__()
        self.output, self.stream = output, Reader(loop, self)
        self._watcher, self._fd, self._fail = watcher(loop), output.pipe.fileno(), fail
        self._reading = self._paused = self._spilling = self._stopped = False
        self._spilled = 0
        output.deliver = self._deliver

    def spill(self) -> None:
        """Keep reading although `stream` is full, so that the child is not held up."""
        self._spilling = True
        self._update()

    def finish(self) -> None:
        self.stop_reading()
        self.output.finish()
        self.stream.feed_eof()

    def let_go(self) -> None:
        """Break our cycles, or output would stay in memory until a garbage collection."""
        self.stream = weakref.proxy(self.stream)
        del self._fail

    def pause_reading(self) -> None:
        self._paused, self._spilled = True, 0
        self._update()

    def resume_reading(self) -> None:
        self._paused = False
        self._update()

    def stop_reading(self) -> None:
        self._stopped = True
        self._update()

    def is_closing(self) -> bool:
        return self._stopped

    def close(self) -> None:
        self.stop_reading()
        self.output.close()
        self.stream.feed_eof()

    def _update(self) -> None:
        has_room = not self._paused or (self._spilling and self._spilled < SPILL_LIMIT)
        if (wanted := has_room and not self._stopped) != self._reading:
            self._reading = wanted
            if wanted:
                self._watcher.add_reader(self._fd, self._read)
            else:
                self._watcher.remove_reader(self._fd)

    def _read(self) -> None:
        try:
            self.output.take()
        except Exception as error:  # out of memory, say. The loop would only log it
            self.stream.set_exception(error)
            self._fail(error)
            self.close()
        if self.output.pipe.at_eof:
            self.close()

    def _deliver(self, data: bytes) -> None:
        self.stream.feed_data(data)
        if self._paused:
            self._spilled += len(data)
            self._update()


class InputTransport(asyncio.WriteTransport):
    """Writes to a pipe what is given to `stream`."""

    def __init__(
        self, loop: asyncio.AbstractEventLoop, pipe: Descriptor, text: tuple[str, str] | None
    ) -> None:
        super().__init__()
        self._encode = text and codecs.getincrementalencoder(text[0])(text[1]).encode
        self._protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader(loop=loop), loop=loop)
        self._watcher, self._pipe, self._fd = watcher(loop), pipe, pipe.fileno()
        self._pending: deque[memoryview] = deque()
        self._size = 0
        self._closing = self._paused = self._waiting = False
        pipes.set_blocking(self._fd, False)
        self.stream: asyncio.StreamWriter = _Writer(self, self._protocol, None, loop)
        # Elsewhere, and on a terminal, the next write finds out.
        self._hears_reader = sys.platform == "linux" and not isinstance(pipe, terminal.Keyboard)
        if self._hears_reader:
            self._watcher.add_reader(self._fd, self._reader_left)

    def write(self, data: Any) -> None:
        if not isinstance(data, str if self._encode else bytes | bytearray | memoryview):
            wanted = "strings in text mode" if self._encode else "bytes"
            raise TypeError(f"stdin takes {wanted}, not {type(data).__name__}")
        if self._encode:
            data = self._encode(str(data).replace("\n", os.linesep))
        if self._closing or not data:
            return
        self._pending.append(view := memoryview(bytes(data)))
        self._size += len(view)
        if not self._waiting:
            self._flush()
        if self._size > _HIGH_WATER and not self._paused:
            self._paused = True
            pipes.enlarge(self._fd)
            self._protocol.pause_writing()

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    def get_write_buffer_size(self) -> int:
        return self._size

    def can_write_eof(self) -> bool:
        return True

    def is_closing(self) -> bool:
        return self._closing

    def close(self) -> None:
        """Close once the pending input has gone out."""
        self._closing = True
        if not self._pending:
            self.abort()

    write_eof = close

    def abort(self, error: OSError | None = None) -> None:
        if self._pipe.fileno() < 0:
            return
        if self._pending and error is None:
            error = BrokenPipeError("the child ended before it had read its input")
        self._closing, self._size = True, 0
        self._pending.clear()
        self._wait_for_room(False)
        if self._hears_reader:
            self._watcher.remove_reader(self._fd)
        self._pipe.close()
        self._protocol.connection_lost(error)

    def _reader_left(self) -> None:
        lost = self._pipe.fileno() >= 0 and pipes.unread(self._fd)
        self.abort(BrokenPipeError("the child left its input unread") if lost else None)

    def _flush(self) -> None:
        try:
            while self._pending:
                written = pipes.write(self._fd, self._pending[0])
                self._size -= written
                self._pending[0] = self._pending[0][written:]
                if self._pending[0]:
                    break
                self._pending.popleft()
        except BlockingIOError:
            pass
        except OSError as error:
            self.abort(error)
            return
        self._wait_for_room(bool(self._pending))
        if self._paused and not self._pending:
            self._paused = False
            self._protocol.resume_writing()
        if self._closing:
            self.close()

    def _wait_for_room(self, wanted: bool) -> None:
        if wanted and not self._waiting:
            self._watcher.add_writer(self._fd, self._flush)
        elif self._waiting and not wanted:
            self._watcher.remove_writer(self._fd)
        self._waiting = wanted


class _Writer(asyncio.StreamWriter):
    def __del__(self, warnings: object = None) -> None:
        """The child closes its stdin, so an unclosed writer is no mistake to warn about."""
