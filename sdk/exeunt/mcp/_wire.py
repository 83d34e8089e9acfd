"""The official client's two streams of messages, over a child's pipes."""

from __future__ import annotations

import asyncio
import codecs
import logging
import math
import sys
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import ObjectSendStream
from mcp import types
from mcp.client.stdio import StdioServerParameters
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

import exeunt
from exeunt.rpc import BadFrame, ConnectionClosed
from exeunt.rpc._clues import ANY_CALL, DOUBT
from exeunt.rpc._frames import EDGE, FrameReader, has_outcome
from exeunt.rpc._pipes import Pipes

_READ_AHEAD = 64  # messages
_log = logging.getLogger("exeunt.mcp")


class Wire(ObjectSendStream[SessionMessage]):
    """This is the stream to the server, and `incoming` is the one from it."""

    def __init__(self, child: exeunt.Child, server: StdioServerParameters) -> None:
        self._server, self._closed = server, False
        self._is_utf8 = codecs.lookup(server.encoding).name == "utf-8"
        # Under "strict" a bad byte must spoil only its own line, so it is carried that far.
        self._strict = server.encoding_error_handler == "strict"
        errors = "surrogateescape" if self._strict else server.encoding_error_handler
        self._decoder = codecs.getincrementaldecoder(server.encoding)(errors)
        self._pieces: list[bytes] = []  # of the unfinished line
        streams = anyio.create_memory_object_stream[SessionMessage | Exception](_READ_AHEAD)
        self._deliveries, self.incoming = streams
        # Last words need no limit: a helper that floods the pipe is about to be stopped.
        self.pipes = Pipes(child, self._take, last_words=math.inf)
        self.pipes.closed.add_done_callback(lambda _: self._deliveries.close())
        self.pipes.deaf.add_done_callback(self._on_deaf)

    async def send(self, item: SessionMessage) -> None:
        if self._closed:
            raise anyio.ClosedResourceError
        text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        # The lenient default is for what the server writes. It must not alter what we send.
        chosen = "encoding_error_handler" in self._server.model_fields_set
        errors = self._server.encoding_error_handler if chosen else "strict"
        line = (text + "\n").encode(self._server.encoding, errors)
        if self.pipes.must_wait():
            try:
                await self.pipes.wait_for_room()
            except ConnectionClosed as error:
                raise anyio.BrokenResourceError from error
        self.pipes.write(line, now=True)

    async def aclose(self) -> None:
        self._closed = True

    def hang_up(self) -> None:
        """From now on the server's output is read and dropped, so that it is free to exit."""
        self._closed = True
        self.incoming.close()

    def _on_deaf(self, deaf: asyncio.Task[bool]) -> None:
        if not deaf.cancelled() and deaf.result():
            self._deliveries.close()

    async def _take(self, data: bytes) -> None:
        piece = data
        if not self._is_utf8:
            piece = self._decoder.decode(data).encode(errors="surrogateescape")
        if data and piece.find(b"\n") < 0:  # far quicker than a split, inside a large result
            self._pieces.append(piece)
            return
        *lines, rest = (piece if data else b"\n").split(b"\n")
        lines[0], self._pieces = b"".join([*self._pieces, lines[0]]), [rest]
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):  # nobody listens
            for line in lines:
                for message in self._messages_of(line):
                    try:
                        self._deliveries.send_nowait(message)  # which saves a pass of the loop
                    except anyio.WouldBlock:
                        await self._deliveries.send(message)

    def _messages_of(self, line: bytes) -> list[SessionMessage | Exception]:
        with suppress(ValueError):
            message = jsonrpc_message_adapter.validate_json(line, by_name=False)
            if not isinstance(message, types.JSONRPCRequest):  # which may really be an answer
                return [SessionMessage(message)]
        if not self._strict:
            line = line.decode(errors=self._server.encoding_error_handler).encode()
        # This reader knows byte order marks and batches, and whose answer a bad line is.
        frames = FrameReader(sys.maxsize).feed(line + b"\n")
        return [self._message_of(frame) for frame in frames]

    def _message_of(self, frame: dict[str, Any] | BadFrame) -> SessionMessage | Exception:
        if isinstance(frame, dict):
            if "id" in frame and has_outcome(frame):
                frame.pop("method", None)  # some servers repeat it in the answer
            try:
                return SessionMessage(jsonrpc_message_adapter.validate_python(frame, by_name=False))
            except ValueError:
                is_empty = frame.keys() == {"jsonrpc", "id"}  # JavaScript drops an undefined result
                id = frame.get("id") if is_empty or frame.keys() & {"result", "error"} else None
                start = repr(frame).encode()[:EDGE]
                frame = BadFrame("not a valid message", start, id if type(id) is int else None)
        _log.warning("skipped a line from the MCP server: %s", frame)
        for id in frame.suspects - {ANY_CALL}:
            self._fail_later(id, frame)
        return ValueError(str(frame)) if frame.answers is None else _failure(frame.answers, frame)

    def _fail_later(self, id: int, frame: BadFrame) -> None:
        """If a proper answer comes meanwhile, the client drops this second one."""

        def fail() -> None:
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                try:
                    self._deliveries.send_nowait(_failure(id, frame))
                except anyio.WouldBlock:
                    self._fail_later(id, frame)

        asyncio.get_running_loop().call_later(DOUBT, fail)


def _failure(id: int, frame: BadFrame) -> SessionMessage:
    error = types.ErrorData(code=types.PARSE_ERROR, message=f"The answer was skipped: {frame}")
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=id, error=error))
