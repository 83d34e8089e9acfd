"""One fresh copy of a program, which exeunt owns but does not help to end."""

import asyncio
import contextlib
import os
import signal
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import exeunt

from ...marks import Mark
from ...processes import LiveProcess, descendants_of, in_session, living, other_pids
from ...verdicts import Untested
from .output import Output
from .terminal import Terminal

T = TypeVar("T")
TerminalUse = Literal["controlling", "all streams"] | None
_POLL = 0.02
_LONGEST_SEARCH = 5.0
_MOST_UNREAD = 64 << 20


class Ended(Exception):
    """The program ended while something else was awaited."""


class ObservedProcess:
    """A running program. Its stdin stays open, and nothing signals it, unless you say so."""

    _child: exeunt.Child
    _leader: list[LiveProcess]  # empty if it ended at once

    def __init__(self) -> None:
        self.stdout, self.stderr = Output(), Output()
        self.terminal: Terminal | None = None
        self.stdin_inode: int | None = None
        self._stdin: asyncio.WriteTransport | None = None
        self._known: list[LiveProcess] = []
        # Without a subreaper, orphans leave the keeper's family, and have to be known otherwise.
        self._mark = None if exeunt.can_contain() else Mark.new("EXEUNT_CHECKED")
        if self._mark:  # To read every process would hold up the loop, which times other copies.
            self._mark.unmarked.update(other_pids())

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def returncode(self) -> int | None:
        return self._child.exit.returncode if self._child.exit else None

    @property
    def ended_at(self) -> float:
        """By the keeper's clock, since this loop may be late to hear of it."""
        assert self._child._link.exited
        return self._child._link.exited.at

    def send_signal(self, name: str) -> None:
        """Signal the leader alone, and behind the back of the keeper, which would follow it up."""
        for leader in self._leader:
            try:
                if sys.platform == "win32":
                    assert name == "SIGKILL"
                    leader.kill()
                else:
                    leader.send_signal(signal.Signals[name])
            except PermissionError:
                raise Untested("it may not be signalled by this user") from None

    def write(self, data: bytes) -> None:
        if self._stdin is None:
            assert self.terminal
            self.terminal.type(data)
        elif self.stdin_is_open and self._stdin.get_write_buffer_size() < _MOST_UNREAD:
            self._stdin.write(data)

    @property
    def stdin_is_open(self) -> bool:
        """False once we have closed it, or no process has it any more."""
        return self._stdin is not None and not self._stdin.is_closing()

    def close_stdin(self) -> None:
        assert self._stdin
        self._stdin.close()

    def members(self) -> list[LiveProcess]:
        if sys.platform == "win32":
            if (pids := self._child._link.pids_in_job()) is None:
                raise Untested("Windows refused it a job, without which an orphan cannot be seen")
            # Each is read once: that is slow there, and its parent and arguments never change.
            read = [each for each in self._known if each.pid in pids and each.process.is_running()]
            self._known = read + living({*pids} - {each.pid for each in read})
            return [each for each in self._known if not each.is_a_console]
        # Once the tree has gone, its keeper may be another copy's.
        keeper = self._child._link.keeper_pid
        family = [] if self._child.ending else descendants_of(keeper)
        if self._mark and not self._child.ending:
            family += [each for each in in_session(keeper) if each.pid != keeper]
        self._known = living({each.process for each in (*self._known, *family)})
        return self._known

    async def ends_within(self, seconds: float) -> bool:
        """Wait for the leader to end."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._child.wait(), seconds)
        if self._child.exit and self.returncode is None:
            raise Untested("it killed the process that watches it")
        if self.terminal:
            self.terminal.catch_up()
        return self.returncode is not None

    async def left_after(self, seconds: float) -> list[LiveProcess]:
        """Wait for the whole tree to end, and return what has not."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._child.ended()
                while self._left():
                    await asyncio.sleep(_POLL)
        if sys.platform == "win32":  # where the job lists them all, and a console may linger in it
            return self._left()
        # The keeper knows whether any is left. A look can miss one that keeps starting itself anew.
        give_up_at = time.monotonic() + _LONGEST_SEARCH
        while not (left := self._left()) and not self._child.ending:
            if time.monotonic() > give_up_at:
                raise Untested("its tree has not ended, but no process of it could be seen")
            await asyncio.sleep(_POLL / 10)
        return left

    def _left(self) -> list[LiveProcess]:
        if self._mark:
            self._known += self._mark.find()
        return self.members()

    def _kill_the_escaped(self) -> None:
        if self._mark:
            for each in self._known:
                each.kill()
            self._mark.sweep()

    async def while_alive(self, awaitable: Awaitable[T]) -> T:
        """Wait for something, or raise `Ended` when the program ends without it."""
        wanted, ended = asyncio.ensure_future(awaitable), asyncio.create_task(self._child.wait())
        try:
            await asyncio.wait((wanted, ended), return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([wanted], timeout=_POLL)  # Its last words may be what we wait for.
            if not wanted.done():
                raise Ended
            return wanted.result()
        finally:
            wanted.cancel()
            ended.cancel()

    async def _open_pipes(
        self, ours: contextlib.AsyncExitStack, theirs: contextlib.ExitStack
    ) -> list[int]:
        """These are not `exeunt.PIPE`, whose keeper spares a program from SIGPIPE."""
        loop = asyncio.get_running_loop()
        stdin, their_stdin = _pipe(we_write=True)
        theirs.callback(os.close, their_stdin)
        self.stdin_inode = os.fstat(their_stdin).st_ino
        self._stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, stdin)
        ours.callback(self._drop_stdin)
        streams = [their_stdin]
        for output in (self.stdout, self.stderr):
            reader, writer = _pipe(we_write=False)
            theirs.callback(os.close, writer)
            await output.read_from(reader)
            ours.push_async_callback(output.close)
            streams.append(writer)
        return streams

    def _drop_stdin(self) -> None:
        if self._stdin and (self.stdin_is_open or self._stdin.get_write_buffer_size()):
            self._stdin.abort()


def _pipe(we_write: bool) -> tuple[Any, int]:
    """Return our end, as the event loop takes it, and the program's descriptor."""
    if sys.platform == "win32":
        import msvcrt
        from asyncio import windows_utils

        # The loop learns that a pipe has lost its reader by reading from it.
        ends = windows_utils.pipe(duplex=we_write, overlapped=(not we_write, we_write))
        theirs, ours = ends if we_write else ends[::-1]
        return windows_utils.PipeHandle(ours), msvcrt.open_osfhandle(theirs, os.O_NOINHERIT)
    else:
        reader, writer = os.pipe()
        return (open(writer, "wb", 0), reader) if we_write else (open(reader, "rb", 0), writer)


@contextlib.asynccontextmanager
async def observe(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    terminal: TerminalUse,
    stop: exeunt.StopPlan,
) -> AsyncIterator[ObservedProcess]:
    """Start a program, with a terminal if asked. Leaving the block ends its tree."""
    process = ObservedProcess()
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(process._kill_the_escaped)
        with contextlib.ExitStack() as theirs:
            if terminal:
                process.terminal = stack.enter_context(contextlib.closing(Terminal()))
            if process.terminal and terminal == "all streams":
                stdin = stdout = stderr = process.terminal.slave
                process.stdout = process.stderr = process.terminal.output
                if env.get("TERM", "dumb") == "dumb":
                    env = {**env, "TERM": "xterm"}
            else:
                stdin, stdout, stderr = await process._open_pipes(stack, theirs)
            starting = exeunt.spawn(
                argv,
                cwd=cwd,
                env={**env, **process._mark.environment} if process._mark else env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pty=process.terminal.slave if process.terminal else False,
                leads_group=True,  # as under a shell, Docker or systemd
                leftovers="own",
                stop=stop,
            )
            process._child = await stack.enter_async_context(starting)
        process._leader = living([process.pid])
        yield process
