"""Children for blocking code."""

import io
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import IO, Any, Self

from .._model.checks import seconds
from .._model.ending import Ending
from .._model.exit import Exit
from .._model.plan import Intent, stopping
from .._owner import live
from .._owner.child import BaseChild
from .._owner.options import Command, SpawnOptions
from .._owner.output import SPILL_LIMIT
from .._owner.readiness import Probe
from .._owner.threads import in_thread
from .._system.adapter import pipes
from ..tables import Kind
from ._leave import leave
from ._streams import SHARING, InputFile, OutputFile


class Child(BaseChild):
    """A running program and all its descendants. Get one from `spawn`. Threads may share it."""

    stdin: IO[Any] | Any
    """The program's input if `stdin=PIPE`, else `None`. Unbuffered."""
    stdout: Any
    """Its output if `stdout=PIPE`, else `None`: a `BufferedReader`, or in text mode a
    `TextIOWrapper`. It can still be read after the end."""
    stderr: Any
    """Likewise, if `stderr=PIPE`."""

    def __init__(self, command: Command, options: SpawnOptions) -> None:
        super().__init__(command, options)
        self._listener = threading.RLock()  # re-entrant, for a stop from a signal handler
        self._files = {n: OutputFile(each, self._listener) for n, each in self._outputs.items()}
        stdin = self._stdio.ours.get(0)
        self._input = InputFile(stdin, self._link, self._listener) if stdin else None
        self.stdin = self._input
        if self._input and self._text:
            self.stdin = io.TextIOWrapper(self._input, *self._text, write_through=True)
        self.stdout, self.stderr = self._reader(1), self._reader(2)
        live.trees[self._link].streams = (self.stdout, self.stderr)
        self._being_read: list[OutputFile] = []
        self._unsent = memoryview(b"")
        self._polling = self._settled = self._stopping = False

    def wait(self, timeout: float | None = None) -> Exit:
        """Wait for the program itself to end, whoever still holds its pipes.

        Raises:
            TimeoutError: It is still running after `timeout` seconds, and is left running.
        """
        self._wait_until(lambda: self._exit is not None, timeout)
        assert self._exit is not None
        return self._exit

    def ended(self, timeout: float | None = None) -> Ending:
        """Wait for the whole tree to end, without asking it to. `timeout` is as for `wait`."""
        self._wait_until(lambda: self._settled, timeout)
        assert self._ending is not None
        return self._ending

    def stop(self, intent: Intent | None = None) -> Ending:
        """End the whole tree, gracefully unless `intent` says otherwise.

        Interrupting this does not end the stop.
        """
        self.send(stopping(intent))
        return self.ended()

    def lines(self) -> Iterator[str]:
        """The lines of stdout as they come, decoded and without their endings.

        Outside text mode, bytes that cannot be decoded become U+FFFD. A later call goes on where an
        earlier one left off.

        Raises:
            ValueError: A line has over 67 million (2**26) characters.
        """
        lines = self._line_buffer()
        read = self.stdout.readline if self._text else self.stdout.read1
        while True:
            while lines.ready:
                yield lines.ready.popleft()
            if lines.ended:
                return
            piece = read(pipes.CHUNK)
            if self._text and lines.at_start and piece[-1:] == "\n":  # cut and decoded already
                yield piece[:-1]
            else:
                self._feed_lines(lines, piece)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if not (self._settled or self._inherited):
            leave(error, self.send, self.ended)

    def _stop_began(self) -> None:
        self._stopping = True
        if self._input is not None and not self._unsent:  # else the thread that feeds it closes it
            self._input.close()

    def _reader(self, number: int) -> IO[Any] | None:
        if number not in self._files:
            return None
        reader = io.BufferedReader(self._files[number])
        return io.TextIOWrapper(reader, *self._text) if self._text else reader

    def _get_ready(self, probe: Probe) -> None:
        while True:
            self._catch_up()
            known = self._signs()
            hopeless, late = self._cannot_get_ready, time.monotonic() >= probe.deadline
            if (missing := self._missing(probe)) is None:
                self._became_ready()
                return
            if hopeless or late:
                self.stop()
                raise self._not_ready(missing, ended_first=hopeless)
            with suppress(TimeoutError):  # a group's thread may be the one that hears the news
                self._wait_until(partial(self._has_changed, known), probe.pause)

    def _missing(self, probe: Probe) -> str | None:
        if not (probe.ready.http and probe.logged):
            return probe.missing()
        look = in_thread(probe.missing)  # a server may not answer until its output has been read
        while not look.done():
            with suppress(TimeoutError):
                self._wait_until(look.done, 0.001)
        return look.result()

    def _succeeds(self) -> Future[bool]:
        return in_thread(lambda: self.wait().kind == Kind.CLEAN_SHUTDOWN and self.ended().ok)

    def _signs(self) -> tuple[object, ...]:
        return self._probe and self._probe.logged, self._exit, self._settled

    def _has_changed(self, known: tuple[object, ...]) -> bool:
        return self._signs() != known

    def _wait_for_tail(self) -> None:
        self._wait_until(lambda: bool(self._link.tail or self._exit), None)

    def _catch_up(self) -> None:
        if not self._inherited and self._listener.acquire(blocking=False):
            try:
                self._hear()
            finally:
                self._listener.release()

    def _wait_until(self, done: Callable[[], bool], timeout: float | None) -> None:
        self._check_owner()
        until = math.inf if timeout is None else time.monotonic() + seconds("timeout", timeout)
        while not done():
            if self._listener.acquire(timeout=SHARING):
                try:
                    self._hear()
                    if not done():
                        self._poll(until)
                        self._hear()
                finally:
                    self._listener.release()
            if not done() and time.monotonic() >= until:
                raise TimeoutError(f"{self!r} has not ended within {timeout} s")

    def _poll(self, until: float) -> None:
        """Wait for a report, and keep the pipes moving."""
        events = {self._link.fileno(): pipes.POLLIN}
        ours = {}
        for file in self._files.values():
            if file in self._being_read or file.unread.size >= SPILL_LIMIT:
                until = min(until, time.monotonic() + SHARING)
            elif not (file.output.done or file.output.shared):
                ours[file.output.pipe.fileno()] = file
        events.update(dict.fromkeys(ours, pipes.POLLIN))
        if self._unsent:
            events[self.stdin.fileno()] = pipes.POLLOUT
        outer, self._polling = self._polling, True
        try:
            ready = pipes.wait(events, until)
        finally:
            self._polling = outer
        self._being_read = [file for fd, file in ours.items() if fd in ready and not file.spill()]
        if self._unsent and self.stdin.fileno() in ready:
            self._feed()

    def _give_input(self, data: bytes) -> None:
        """Have the waits write `data` and close stdin. No other thread may know the child yet."""
        pipes.set_blocking(self.stdin.fileno(), False)
        self._unsent = memoryview(data).cast("B")
        if len(self._unsent) > pipes.CHUNK:
            pipes.enlarge(self.stdin.fileno())
        self._feed()

    def _feed(self) -> None:
        rest = memoryview(b"")
        try:
            if not self._stopping:
                rest = self._unsent[pipes.write(self.stdin.fileno(), self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            pass
        self._unsent = rest
        if not rest:
            self.stdin.close()

    def _hear(self) -> None:
        had_exited = self._exit is not None
        self._absorb()
        if self._exit is not None and not had_exited and self._link.watch:
            for output in self._outputs.values():  # its last words may say that it is ready
                output.catch_up()
        if self._ending is not None and not self._settled:
            self._unsent = memoryview(b"")
            self._stop_began()
            for output in self._outputs.values():
                output.finish()
            # Under a signal handler, the interrupted poll must find the socket closed.
            self._release(reuse=not self._polling)
            self._settled = True
