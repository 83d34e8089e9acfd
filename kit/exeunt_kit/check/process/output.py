"""The end of what a program has written to one stream, in bounded memory."""

import asyncio
from collections.abc import Callable
from typing import Any

from ...report.redaction import Redactor

_KEPT = 1 << 16
_EARLY = 1 << 22  # a flood can bury a sign of readiness before anything listens for it
_LINES_SHOWN = 12


class Output(asyncio.Protocol):
    """`total` counts the bytes that have been read, and `listeners` hear each chunk."""

    def __init__(self) -> None:
        self.total = 0
        self.listeners: list[Callable[[bytes], None]] = []
        self._tail = self._head = b""
        self._closed = asyncio.Event()

    async def read_from(self, pipe: Any) -> None:
        loop = asyncio.get_running_loop()
        self._pipe, _ = await loop.connect_read_pipe(lambda: self, pipe)

    async def close(self) -> None:
        """Stop reading. The program's next write fails."""
        self._pipe.close()
        await self._closed.wait()

    def connection_lost(self, error: Exception | None) -> None:
        self._closed.set()

    def data_received(self, chunk: bytes) -> None:
        if not self.listeners and self.total < _EARLY:
            self._head += chunk
        self.total += len(chunk)
        self._tail = (self._tail + chunk)[-_KEPT:]
        for listener in self.listeners:
            listener(chunk)

    def listen(self, listener: Callable[[bytes], None]) -> None:
        """Have `listener` hear what is still held, and each later chunk."""
        listener(self._head)
        if self.total > len(self._head):
            listener(self._tail)
        self.listeners.append(listener)

    def watch_for(self, text: str, seen: asyncio.Event, *, earlier_too: bool = False) -> None:
        """Set `seen` when `text` is written."""
        wanted, recent = text.encode(), b""

        def search(chunk: bytes) -> None:
            nonlocal recent
            recent = recent[-len(wanted) :] + chunk
            if wanted in recent:
                seen.set()

        self.listeners.append(search)
        if earlier_too:
            search(self._tail)

    def text(self) -> str:
        """Return what is still held of the output. It is raw."""
        return self._tail.decode(errors="replace")

    def last_lines(self, redact: Redactor) -> list[str]:
        """Return the end of the output, fit for a report."""
        text = self.text()
        if self.total > _KEPT:  # It may begin with the second half of a hidden value.
            text = redact.after_a_cut(text)
        lines = [line.rstrip() for line in redact(text).split("\n") if line.strip()]
        return [redact.shorten(line) for line in lines[-_LINES_SHOWN:]]
