"""A stdio transport for the official MCP client, which leaves no process behind.

It needs the `mcp` package: `pip install "exeunt[mcp]"`.
"""

from __future__ import annotations

import asyncio
import codecs
import io
import logging
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import IO, Any, Unpack

try:
    from anyio.abc import ObjectSendStream
    from anyio.streams.memory import MemoryObjectReceiveStream
    from mcp.client.stdio import StdioServerParameters, get_default_environment
    from mcp.shared.message import SessionMessage

    from exeunt.mcp._wire import Wire
except ImportError as error:
    error.add_note('exeunt.mcp needs mcp 2.4 or later: pip install "exeunt[mcp]"')
    raise

import exeunt
from exeunt._owner.threads import in_thread
from exeunt._system.pipe_end import copy_to

__all__ = ["StdioTransport", "stdio_client"]

Streams = tuple[
    MemoryObjectReceiveStream[SessionMessage | Exception], ObjectSendStream[SessionMessage]
]

_PLAN = exeunt.StopPlan(eof=2, grace=2, linger=0.1)  # the official client's two waits
_LOG_PAUSE = 0.05  # seconds between copies: one for each line would double the time of a call
_LOG_LAG = 2.0  # seconds that the end of a block waits for a slow `errlog`
_log = logging.getLogger("exeunt.mcp")


def stdio_client(
    server: StdioServerParameters,
    errlog: IO[Any] | int | None = None,
    **options: Unpack[exeunt.SpawnOptions],
) -> StdioTransport:
    """Use this in place of `mcp.stdio_client`: enter it, or give it to `mcp.Client`.

    Args:
        server: The command, as for the official client.
        errlog: Gets a copy of the server's stderr: a file, a descriptor or `exeunt.DEVNULL`.
            By default it is `sys.stderr`.
        options: Those of `exeunt.spawn` that `server` does not settle, such as `stop` and
            `table`. By default the server gets 2 s after EOF, and 2 s after SIGTERM.
    """
    return StdioTransport(server, sys.stderr if errlog is None else errlog, options)


class StdioTransport:
    """Made by `stdio_client`. Entering it starts the server, and leaving it ends the whole tree.

    Raises:
        OSError: The server never ran. The message says what is at fault.
    """

    child: exeunt.Child | None = None
    """The server, from the time that the block is entered. Its pipes belong to the transport."""

    def __init__(
        self, server: StdioServerParameters, errlog: IO[Any] | int, options: exeunt.SpawnOptions
    ) -> None:
        if taken := options.keys() & {
            "env",
            "cwd",
            "stdin",
            "stdout",
            "stderr",
            "text",
            "encoding",
        }:
            raise TypeError(f"{min(taken)} is no option here: `server` and `errlog` settle it")
        self._block = self._run(server, errlog, options)

    @property
    def exit(self) -> exeunt.Exit | None:
        """How the server ended, with the tail of its stderr. `None` while it runs."""
        return self.child.exit if self.child else None

    async def __aenter__(self) -> Streams:
        return await self._block.__aenter__()

    async def __aexit__(self, *error: Any) -> bool | None:
        return await self._block.__aexit__(*error)

    @asynccontextmanager
    async def _run(
        self, server: StdioServerParameters, errlog: IO[Any] | int, options: exeunt.SpawnOptions
    ) -> AsyncIterator[Streams]:
        write_log = _writer_to(errlog)
        settled: exeunt.SpawnOptions = {
            "stop": _PLAN,
            **options,
            "env": _environment(server),
            "cwd": server.cwd,
            "stdin": exeunt.PIPE,
            "stdout": exeunt.PIPE,
            "stderr": exeunt.PIPE,
        }
        codecs.lookup(server.encoding)  # before there is a server to stop
        self.child = child = await exeunt.spawn([server.command, *server.args], **settled)
        wire = Wire(child, server)
        copying = asyncio.create_task(_copy(child.stderr, write_log, wire.pipes.closed))
        try:
            async with child:
                try:
                    yield wire.incoming, wire
                except Exception as error:
                    if child.exit is not None:  # the client itself says only "Connection closed"
                        error.add_note(f"The MCP server had ended. {child.exit.explain()}")
                    raise
                finally:
                    wire.hang_up()
        finally:
            await exeunt.finish(_wind_up(wire, copying))


def _environment(server: StdioServerParameters) -> dict[str, str]:
    given = server.env or {}
    if sys.platform == "win32":  # where names ignore case, and the defaults are in upper case
        given = {name.upper(): value for name, value in given.items()}
    return {**get_default_environment(), **given}


def _writer_to(errlog: IO[Any] | int) -> Callable[[bytes], object] | None:
    if isinstance(errlog, int):
        if errlog == exeunt.DEVNULL:
            return None
        fd = errlog
    else:
        try:
            fd = errlog.fileno()
        except (OSError, AttributeError):  # such as a StringIO
            if isinstance(errlog, io.BufferedIOBase | io.RawIOBase):
                return errlog.write
            decoder = codecs.getincrementaldecoder("utf-8")("replace")
            return lambda data: errlog.write(decoder.decode(data))
    return partial(copy_to, fd)


async def _copy(
    stderr: asyncio.StreamReader, write: Callable[[bytes], object] | None, over: asyncio.Task[None]
) -> None:
    while data := await stderr.read(sys.maxsize):
        if write is not None:
            try:
                # A stalled log must hold up neither the client nor its exit.
                await asyncio.wrap_future(in_thread(partial(write, data)))
            except Exception as error:
                _log.warning("the MCP server's stderr can no longer be copied: %s", error)
                write = None
        await asyncio.wait((over,), timeout=_LOG_PAUSE)


async def _wind_up(wire: Wire, copying: asyncio.Task[None]) -> None:
    await asyncio.wait((copying,), timeout=_LOG_LAG)
    if copying.cancel():
        _log.warning("errlog is not taking the MCP server's stderr, so the rest is dropped")
    await asyncio.gather(wire.pipes.closed, wire.pipes.deaf)
