"""Keep the teardowns of many agents from swamping the store behind a resource."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_AT_ONCE = 8  # more would spend their time limit queuing for the store


class Turns:
    """A queue for the calls to one resource, whichever agent they are for."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[asyncio.Event, None] = OrderedDict()
        self._running: set[asyncio.Event] = set()

    @asynccontextmanager
    async def take(self, limit: float) -> AsyncIterator[None]:
        """If a call hangs, or nearly, all that wait go at once, and so share one time `limit`."""
        self._waiting[turn := asyncio.Event()] = None
        hung = False
        try:
            self._admit()
            await turn.wait()
            began = time.monotonic()
            yield
            hung = time.monotonic() - began > limit / 2
        finally:
            self._waiting.pop(turn, None)
            self._running.discard(turn)
            self._admit(everyone=hung)

    def _admit(self, everyone: bool = False) -> None:
        while self._waiting and (everyone or len(self._running) < _AT_ONCE):
            turn, _ = self._waiting.popitem(last=False)
            self._running.add(turn)
            turn.set()
