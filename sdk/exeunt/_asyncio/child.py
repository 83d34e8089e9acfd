"""Children for asyncio."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Any, Self

from .._model.ending import Ending
from .._model.exit import Exit
from .._model.plan import Intent, stopping
from .._owner.child import BaseChild
from .._owner.options import Command, SpawnOptions
from .._owner.readiness import Probe
from .._owner.threads import in_thread
from .._system.adapter import pipes
from .._system.owner import watcher
from ..tables import Kind
from .leave import leave
from .streams import InputTransport, OutputTransport, Reader, TextReader


class Child(BaseChild):
    """A running program and all its descendants. Get one from `spawn`."""

    # `| Any` spares callers an assert for each pipe that they asked for, as typeshed does.
    stdin: asyncio.StreamWriter | Any
    """The program's input if `stdin=PIPE`, else `None`."""
    stdout: Any
    """Its output if `stdout=PIPE`, else `None`: an `asyncio.StreamReader` that also has `close()`,
    and `fileno()` so that it can be another child's stdin. It can still be read after the end.
    In text mode it has `read` and `readline`, which give strings."""
    stderr: Any
    """Likewise, if `stderr=PIPE`."""

    def __init__(self, command: Command, options: SpawnOptions) -> None:
        self._loop = loop = asyncio.get_running_loop()
        super().__init__(command, options)
        ours = self._stdio.ours
        self._input = InputTransport(loop, ours[0], self._text) if 0 in ours else None
        self._transports = {
            number: OutputTransport(loop, output, self._fail)
            for number, output in self._outputs.items()
        }
        self.stdin = self._input and self._input.stream
        self.stdout, self.stderr = self._reader(1), self._reader(2)
        self._exited = asyncio.Event()
        self._gone: asyncio.Future[Ending] = loop.create_future()
        self._news: asyncio.Future[None] | None = None
        self._error: Exception | None = None
        self._watcher = watcher(loop)

    async def wait(self) -> Exit:
        """Wait for the program itself to end, whoever still holds its pipes."""
        self._spill()
        await self._exited.wait()
        return self._exit or self._gone.result().exit

    async def ended(self) -> Ending:
        """Wait for the whole tree to end, without asking it to."""
        self._spill()
        if not self._gone.done():
            await asyncio.wait([self._gone])
        return self._gone.result()

    async def stop(self, intent: Intent | None = None) -> Ending:
        """End the whole tree, gracefully unless `intent` says otherwise.

        Cancelling this does not cancel the stop.
        """
        self.send(stopping(intent))
        return await self.ended()

    async def lines(self) -> AsyncIterator[str]:
        """The lines of stdout as they come, decoded and without their endings.

        Outside text mode, bytes that cannot be decoded become U+FFFD. A later call goes on where an
        earlier one left off.

        Raises:
            ValueError: A line has over 67 million (2**26) characters.
        """
        lines = self._line_buffer()
        while True:
            while lines.ready:
                yield lines.ready.popleft()
            if lines.ended:
                return
            self._feed_lines(lines, await self.stdout.read(pipes.CHUNK))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if not (self._gone.done() or self._inherited):
            await leave(error, self.send, self._gone)

    async def _start(
        self, adopt: Callable[["Child"], object] | None, on_answer: Callable[[], object]
    ) -> None:
        """Wait for the keeper's answer, and then for readiness. On any error, nothing is left."""
        try:
            try:
                if adopt:
                    adopt(self)
                await self._await_keeper()
            except BaseException:
                with contextlib.suppress(OSError):  # a cancel outranks a failure to start
                    self._begin()
                raise
            finally:
                on_answer()
            self._begin()
            if self._probe:
                await self._get_ready(self._probe)
        except BaseException as error:
            await self.__aexit__(None, error, None)
            raise

    async def _await_keeper(self) -> None:
        link = self._link

        def listen() -> None:
            link.listen()
            if link.pid or link.last:
                self._announce()

        if (fd := link.fileno()) >= 0 and not link.last:
            self._watcher.add_reader(fd, listen)
            try:
                await self._next_news()
            finally:
                self._watcher.remove_reader(fd)

    def _begin(self) -> None:
        """This blocks only after a cancel, or if a keeper was killed, and then for a moment."""
        self._started()
        for transport in self._transports.values():
            transport.resume_reading()
        self._watcher.add_reader(self._link.fileno(), self._hear)
        if self._link.exited or self._link.last:  # it came with the start
            self._loop.call_soon(self._hear)

    async def _get_ready(self, probe: Probe) -> None:
        if self._link.watch:

            def watch(stream: int, data: bytes) -> None:
                probe.feed(stream, data)
                self._announce()

            self._link.watch = watch
        self._spill()
        while True:
            hopeless, late = self._cannot_get_ready, time.monotonic() >= probe.deadline
            if probe.polls:
                missing = await asyncio.wrap_future(in_thread(probe.missing))
            else:
                missing = probe.missing()
            if missing is None:
                self._became_ready()
                return
            if hopeless or late or self._error:
                await self.stop()
                raise self._not_ready(missing, ended_first=hopeless)
            await self._next_news(probe.pause)

    async def _next_news(self, timeout: float | None = None) -> None:
        self._news = self._loop.create_future()
        timer = None if timeout is None else self._loop.call_later(timeout, self._announce)
        try:
            await self._news
        finally:
            if timer:
                timer.cancel()

    def _announce(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)

    def _reader(self, number: int) -> Reader | TextReader | None:
        if number not in self._transports:
            return None
        reader = self._transports[number].stream
        return TextReader(reader, *self._text) if self._text else reader

    def _succeeds(self) -> Future[bool]:
        async def succeeds() -> bool:
            return (await self.wait()).kind == Kind.CLEAN_SHUTDOWN and (await self.ended()).ok

        return asyncio.run_coroutine_threadsafe(succeeds(), self._loop)

    def _catch_up(self) -> None:
        """The loop does it."""

    def _wait_for_tail(self) -> None:
        link = self._link
        while not (link.tail or link.exited or link.last):
            # In slices, because from another thread, the loop may take the report first.
            pipes.wait({link.fileno(): pipes.POLLIN}, time.monotonic() + 0.05)
            link.listen()
        self._in_loop(self._hear)

    def _stop_began(self) -> None:
        if self._input or self._transports:
            self._in_loop(self._wind_down)

    def _in_loop(self, callback: Callable[[], None]) -> None:
        if asyncio._get_running_loop() is self._loop:
            callback()
        else:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(callback)

    def _wind_down(self) -> None:
        self._spill()
        if self._input:
            self._input.close()

    def _spill(self) -> None:
        self._check_owner()
        if self._ending is None and asyncio.get_running_loop() is not self._loop:
            raise RuntimeError(f"{self!r} can be awaited only in the loop that spawned it")
        for transport in self._transports.values():
            transport.spill()

    def _fail(self, error: Exception) -> None:
        """A fault of our own ends the tree, and is raised to whoever waits for that."""
        self._error = self._error or error
        self.send(Intent.force())

    def _hear(self) -> None:
        if self._gone.done():
            return
        try:
            self._absorb()
            if self._exit is not None and not self._exited.is_set():
                self._exited.set()
                for output in self._outputs.values():  # its last words must not trail its exit
                    output.catch_up()
            if self._ending is not None:
                for transport in self._transports.values():
                    transport.finish()
        except Exception as error:  # the loop would only log it, and leave every wait hanging
            self._fail(error)
            for transport in self._transports.values():
                transport.stream.set_exception(error)
        if self._ending is not None or (self._error and self._link.last):
            self._watcher.remove_reader(self._link.fileno())
            self._release()
            self._settle(self._error)
        self._announce()

    def _never_started(self, error: BaseException) -> None:
        self._settle(error)

    def _settle(self, error: BaseException | None) -> None:
        if self._input:
            self._input.abort()
        self._exited.set()
        if error is None and self._ending is not None:
            self._gone.set_result(self._ending)
        elif error is not None:
            for transport in self._transports.values():
                transport.close()
            self._gone.set_exception(error)
            self._gone.exception()  # whoever asks will hear of it, so the loop need not log it
        for transport in self._transports.values():
            transport.let_go()
