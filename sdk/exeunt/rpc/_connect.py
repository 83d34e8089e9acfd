"""Spawn, connect and shake hands as one step, which leaves no process when it fails."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from os import PathLike
from typing import Any

import exeunt
from exeunt.rpc._connection import Connection, Handler
from exeunt.rpc._frames import MAX_FRAME, BadFrame

Argv = Sequence[str | PathLike[str]]
_STILLBORN = 2.0  # seconds for a host that never shook hands: it has accepted no work to drain


@asynccontextmanager
async def connect(
    argv: Argv,
    *,
    handshake: Callable[[Connection], Awaitable[object]] | None = None,
    handshake_timeout: float | None = 60,
    on_notification: Callable[[str, Any], None] | None = None,
    handlers: Mapping[str, Handler] | None = None,
    on_bad_frame: Callable[[BadFrame], None] | None = None,
    max_frame: int = MAX_FRAME,
    **spawn_options: Any,
) -> AsyncIterator[Connection]:
    """Spawn a program, run `handshake` with it, and stop its tree when the block is left.

    The other arguments are those of `Connection` and of `exeunt.spawn`.

    Raises:
        OSError: The program never ran.
        HostExited: It ended before the handshake was over.
        TimeoutError: The handshake took longer than `handshake_timeout` seconds.
    """
    async with exeunt.spawn(argv, stdin=exeunt.PIPE, stdout=exeunt.PIPE, **spawn_options) as child:
        connection = Connection(
            child,
            on_notification=on_notification,
            handlers=handlers,
            on_bad_frame=on_bad_frame,
            max_frame=max_frame,
        )
        reason = exeunt.Reason.REQUESTED
        within: float | None = _STILLBORN
        try:
            if handshake is not None:
                await _shake_hands(connection, handshake, handshake_timeout)
            within = None
            yield connection
        except asyncio.CancelledError:
            reason = exeunt.Reason.CANCELLED
            raise
        finally:
            stopped = connection.stop(exeunt.Intent.graceful(within=within, reason=reason))
            await exeunt.finish(stopped, on_second_cancel=lambda: child.send(exeunt.Intent.force()))


async def _shake_hands(
    connection: Connection,
    handshake: Callable[[Connection], Awaitable[object]],
    seconds: float | None,
) -> None:
    try:
        async with asyncio.timeout(seconds) as limit:
            await handshake(connection)
    except TimeoutError:
        if not limit.expired():
            raise
        raise TimeoutError(f"the host did not finish its handshake in {seconds} s") from None
