"""A host of the Muse Session Protocol (MSP): its handshake, sessions and turns."""

from __future__ import annotations

import asyncio
import os
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import exeunt
from exeunt import tables
from exeunt.rpc._connect import Argv, connect
from exeunt.rpc._connection import Connection, require_plain
from exeunt.rpc._turns import Message, Terminals, TurnOutcome, parse


class _Accepted(Message):
    turn_id: str


class _SessionId(Message):
    session_id: str


class _Started(Message):
    session: _SessionId


@asynccontextmanager
async def open_host(
    argv: Argv,
    *,
    client_name: str = "exeunt",
    client_version: str = "0",
    on_notification: Callable[[str, Any], None] | None = None,
    **options: Any,
) -> AsyncIterator[Host]:
    """`connect` to an MSP host, with its handshake, `tables.SERVE` and 30 s to drain."""
    require_plain(on_notification=on_notification)
    terminals, info = Terminals(), None

    def notified(method: str, params: Any) -> None:
        if method == "turn/completed":
            terminals.arrived(params)
        elif method == "turn/unqueued" and isinstance(params, dict):  # it will get no terminal
            terminals.arrived({**params, "terminal": "unqueued"})
        if on_notification is not None:
            on_notification(method, params)

    async def handshake(connection: Connection) -> None:
        nonlocal info
        client = {"name": client_name, "version": client_version}
        info = await connection.call("initialize", {"clientInfo": client})
        await connection.notify("initialized")

    options = {"table": tables.SERVE, "stop": exeunt.StopPlan(eof=30, grace=2), **options}
    async with connect(argv, handshake=handshake, on_notification=notified, **options) as opened:
        yield Host(opened, info, terminals)


@dataclass(frozen=True)
class Host:
    """Made by `open_host`. Every wait on it raises `HostExited` as soon as the host has ended."""

    connection: Connection
    info: Any
    """The host's answer to `initialize`."""
    _terminals: Terminals = field(repr=False)

    @property
    def child(self) -> exeunt.Child:
        return self.connection.child

    async def command(self, method: str, params: dict[str, Any]) -> Any:
        """Call with a fresh `commandId`, unless `params` repeats an earlier one."""
        return await self.connection.call(method, {"commandId": _uuid7(), **params})

    async def start_session(self, workspace: str | os.PathLike[str] = ".") -> Session:
        result = await self.command("session/start", {"workspaceRoot": os.path.abspath(workspace)})
        return Session(self, parse(_Started, "session/start", result).session.session_id)

    async def stop(self, intent: exeunt.Intent | None = None) -> exeunt.Ending:
        """Close stdin, which is MSP's only shutdown call, and follow the stop plan from there."""
        return await self.connection.stop(intent)


@dataclass(frozen=True)
class Session:
    host: Host = field(repr=False)
    id: str

    async def start_turn(self, text: str) -> Turn:
        """Return once the host has accepted the turn."""
        params = {"sessionId": self.id, "input": [{"type": "text", "text": text}]}
        with self.host._terminals.starting():
            result = await self.host.command("turn/start", params)
            turn_id = parse(_Accepted, "turn/start", result).turn_id
            return Turn(self, turn_id, self.host._terminals.claim(turn_id))

    async def read(self) -> Any:
        """Return the host's view of the session, without its items."""
        params = {"sessionId": self.id, "excludeItems": True}
        return await self.host.connection.call("session/read", params)


@dataclass(frozen=True)
class Turn:
    session: Session = field(repr=False)
    id: str
    _terminal: asyncio.Future[Any] = field(repr=False)

    @property
    def done(self) -> bool:
        """Whether the host has reported the turn's end."""
        return self._terminal.done()

    async def outcome(self) -> TurnOutcome:
        """Wait for the turn's end. A failed turn is an outcome; only a lost host raises."""
        params = await self.session.host.connection.wait_for(self._terminal)
        return parse(TurnOutcome, "turn/completed", params)

    async def cancel(self) -> None:
        """Ask for the turn to end. It has ended only when `outcome` returns."""
        params = {"sessionId": self.session.id, "turnId": self.id}
        await self.session.host.command("turn/cancel", params)


def _uuid7() -> str:
    bits = time.time_ns() // 1_000_000 << 80 | int.from_bytes(os.urandom(10))
    return str(uuid.UUID(int=bits & ~(0xF << 76 | 3 << 62) | 7 << 76 | 2 << 62))
