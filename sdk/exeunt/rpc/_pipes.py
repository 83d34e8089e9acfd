"""A child's stdin and stdout, as a pair of streams that end when the child does."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import exeunt
from exeunt.rpc._errors import ConnectionClosed, HostExited

BACKLOG = 1 << 20  # unsent bytes at which senders start to wait
_BATCH = 16  # frames to a write: enough to spread its cost, few enough to keep the host busy
_CHUNK = 1 << 16
_LAST_WORDS = 1 << 20  # all that a pipe can hold, so whatever follows is a descendant's
_EXIT_LAG = 2.0  # seconds by which an exit may trail the closing of a pipe


class Pipes:
    """Gives `take` each piece of the child's output, and then an empty one.

    After the child's exit, at most `last_words` more bytes are read from its pipe.
    """

    def __init__(
        self,
        child: exeunt.Child,
        take: Callable[[bytes], Awaitable[None]],
        last_words: float = _LAST_WORDS,
    ) -> None:
        if child.stdin is None or child.stdout is None:
            raise ValueError("a connection needs a child spawned with stdin=PIPE and stdout=PIPE")
        self._child, self._stdin, self._stdout = child, child.stdin, child.stdout
        self._take, self._last_words = take, last_words
        self._taking = asyncio.Lock()
        self._loop = asyncio.get_running_loop()
        self._batch: list[bytes] = []
        self._batch_size = 0
        self._bytes_read = 0
        self._queue = asyncio.Lock()  # senders that wait for room keep their order
        self._waiting = 0
        self.closed = self._loop.create_task(self._watch())
        self.deaf = self._loop.create_task(self._watch_stdin())

    def failure(self, pipe: str = "stdout") -> ConnectionClosed:
        if self._child.exit is not None:
            return HostExited(self._child.exit)
        return ConnectionClosed(f"the host is still running, but its {pipe} is closed")

    def backlog(self) -> int:
        if self._stdin.is_closing():
            return 0
        return self._batch_size + self._stdin.transport.get_write_buffer_size()

    def must_wait(self) -> bool:
        closed = self.closed.done() or self._stdin.is_closing()
        return closed or self._waiting > 0 or self.backlog() > BACKLOG

    async def wait_for_room(self) -> None:
        """Wait until the host has caught up; raise if it never will."""
        self._waiting += 1
        try:
            async with self._queue:
                self.flush()
                if self.backlog() > BACKLOG:
                    # Not a bare drain(): a descendant can hold a dead host's stdin.
                    drained = self._loop.create_task(self._drain())
                    try:
                        await asyncio.wait((drained, self.closed), return_when="FIRST_COMPLETED")
                    finally:
                        drained.cancel()
        finally:
            self._waiting -= 1
        if self.closed.done():
            raise self.failure()
        if self._stdin.is_closing():
            await asyncio.wait((self.closed,), timeout=_EXIT_LAG)
            raise self.failure("stdin")

    def write(self, frame: bytes, *, now: bool) -> None:
        """Send `frame`: now, or with whatever else is sent in this pass of the loop."""
        self._batch.append(frame)
        self._batch_size += len(frame)
        if now or len(self._batch) >= _BATCH:
            self.flush()
        elif len(self._batch) == 1:
            self._loop.call_soon(self.flush)

    def flush(self) -> None:
        batch, self._batch, self._batch_size = self._batch, [], 0
        if batch and not self._stdin.is_closing():
            self._stdin.write(b"".join(batch))

    async def _drain(self) -> None:
        with suppress(OSError):
            await self._stdin.drain()

    async def _read(self) -> None:
        with suppress(OSError):
            while data := await self._stdout.read(_CHUNK):
                self._bytes_read += len(data)
                async with self._taking:
                    await self._take(data)

    async def _watch_stdin(self) -> bool:
        """Return whether what we sent was lost on a child that runs on."""
        try:
            await self._stdin.wait_closed()
        except OSError:
            await asyncio.wait((self.closed,), timeout=_EXIT_LAG)
            return self._child.exit is None
        return False

    async def _watch(self) -> None:
        """Read until the child has ended and all that it wrote has been read."""
        reading = self._loop.create_task(self._read())
        exited = self._loop.create_task(self._child.wait())
        try:
            await asyncio.wait((reading, exited), return_when="FIRST_COMPLETED")
            await self._read_last_words(reading)
            if not reading.cancel():
                reading.result()  # it is done, and `take` may have failed
            await self._take(b"")
            await asyncio.wait((exited,), timeout=_EXIT_LAG)
        finally:
            reading.cancel()
            exited.cancel()

    async def _read_last_words(self, reading: asyncio.Task[None]) -> None:
        # EOF never comes while a descendant holds stdout. But all that the child wrote is in the
        # pipe by now, and the loop polls the pipe on every pass: a few passes that bring nothing
        # show that it is empty. A timer would show only that the loop was busy.
        await asyncio.sleep(0)  # for `reading` to take what has left the pipe already
        enough = self._bytes_read + len(self._stdout._buffer) + self._last_words
        idle = 0
        while not reading.done() and idle < 8 and self._bytes_read < enough:
            before = self._bytes_read
            async with self._taking:  # a pass in which `take` held up the reading shows nothing
                pass
            await asyncio.sleep(0)
            idle = idle + 1 if self._bytes_read == before else 0
