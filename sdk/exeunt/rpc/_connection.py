"""Calls, notifications and the host's own requests, over a child's pipes."""

from __future__ import annotations

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from pydantic_core import to_json

import exeunt
from exeunt._model.checks import plain_callback
from exeunt.rpc._clues import ANY_CALL, DOUBT
from exeunt.rpc._errors import ProtocolError, RpcError
from exeunt.rpc._frames import EDGE, MAX_FRAME, BadFrame, FrameReader, has_outcome
from exeunt.rpc._pipes import BACKLOG, Pipes

T = TypeVar("T")
Handler = Callable[[Any], Awaitable[Any]]

_MAX_REQUESTS = 1024  # of the host's, being handled at once
_MAX_LOGGED = 10
_LONG_DOUBT = 60.0  # in place of DOUBT, for what is more likely a refusal of a notification
_NO_NEWLINE = 1.0  # seconds of silence after which a whole message counts without its newline
_NO_SUCH_METHOD = -32601
_OUTCOMES = {"result", "error"}
_ANSWER_KEYS = {"id", "method", "params", *_OUTCOMES}
_log = logging.getLogger("exeunt.rpc")


class Connection:
    """JSON-RPC with a child that was spawned with `stdin=PIPE` and `stdout=PIPE`.

    It reads from now until the child ends, so it needs no closing of its own.

    Args:
        on_notification: Called with the method and params of each notification, in order.
            Nothing is queued, so without it notifications are dropped.
        handlers: An async function of the params for each method that the host may call.
            Any other request is answered with `methodNotFound`.
        on_bad_frame: Called for each line that is skipped. By default the first ten are logged.
        max_frame: The longest line to accept or send, in bytes.
    """

    def __init__(
        self,
        child: exeunt.Child,
        *,
        on_notification: Callable[[str, Any], None] | None = None,
        handlers: Mapping[str, Handler] | None = None,
        on_bad_frame: Callable[[BadFrame], None] | None = None,
        max_frame: int = MAX_FRAME,
    ) -> None:
        plain_callback("on_notification", on_notification)
        plain_callback("on_bad_frame", on_bad_frame)
        self.child = child
        self.bad_frames = 0
        """How many lines have been skipped."""
        self._on_notification = on_notification
        self._handlers = handlers or {}
        self._on_bad_frame = on_bad_frame or self._log_bad_frame
        self._max_frame = max_frame
        self._loop = asyncio.get_running_loop()
        self._last_id = self._logged = 0
        self._calls: dict[int, tuple[str, asyncio.Future[Any]]] = {}  # method and answer
        self._serving: set[asyncio.Task[None]] = set()
        self._waits: set[asyncio.Future[None]] = set()
        self._has_notified = False
        self._deadlines: dict[int, asyncio.TimerHandle] = {}  # of calls that are in doubt
        self._silence: asyncio.TimerHandle | None = None
        self._frames = FrameReader(max_frame)
        self._pipes = Pipes(child, self._take)
        self._pipes.closed.add_done_callback(self._on_closed)
        self._pipes.deaf.add_done_callback(self._on_deaf)

    async def call(self, method: str, params: Any = None) -> Any:
        """Send a request, with `params` if any, and return its result.

        Bound the wait with `asyncio.timeout`.

        Raises:
            RpcError: The host answered with an error.
            HostExited: The host ended without answering.
            ProtocolError: The answer was unreadable, over the limit, or named no call.
        """
        self._last_id += 1
        id = self._last_id
        # A lone call has nothing to share a write with, so it need not wait for the loop.
        await self._send(
            {"jsonrpc": "2.0", "id": id, "method": method}, params, now=not self._calls
        )
        answer = self._loop.create_future()
        self._calls[id] = method, answer
        try:
            return await answer
        finally:
            del self._calls[id]
            if deadline := self._deadlines.pop(id, None):
                deadline.cancel()

    async def notify(self, method: str, params: Any = None) -> None:
        """Send a notification, with `params` if any. It waits only if the host is slow to read."""
        self._has_notified = True
        # At once, because a stop may close stdin next.
        await self._send({"jsonrpc": "2.0", "method": method}, params, now=True)

    async def wait_for(self, event: asyncio.Future[T]) -> T:
        """Wait for a future that a notification will settle, or raise `HostExited`."""
        if not (event.done() or self._pipes.closed.done()):
            # One for each wait: to leave a future that is shared takes a search of its waiters.
            self._waits.add(closed := self._loop.create_future())
            try:
                await asyncio.wait((event, closed), return_when="FIRST_COMPLETED")
            finally:
                self._waits.remove(closed)
        if not event.done():
            raise self._pipes.failure()
        return event.result()

    async def stop(self, intent: exeunt.Intent | None = None) -> exeunt.Ending:
        """Stop the child by its plan, or by `intent`. What it writes meanwhile is delivered."""
        self._pipes.flush()
        ending = await self.child.stop(intent)
        await asyncio.wait((self._pipes.closed, self._pipes.deaf))
        if others := self._serving - {asyncio.current_task()}:
            await asyncio.wait(others)
        return ending

    async def _send(self, message: dict[str, Any], params: Any, *, now: bool) -> None:
        if params is not None:
            message["params"] = params
        if self._pipes.must_wait():
            await self._pipes.wait_for_room()
        self._pipes.write(self._encode(message), now=now)

    def _encode(self, message: dict[str, Any]) -> bytes:
        frame = to_json(message)
        if len(frame) > self._max_frame:
            limit = self._max_frame
            raise ValueError(f"a message of {len(frame)} bytes is over the limit of {limit}")
        if frame.find(b"NaN") >= 0 or frame.find(b"Infinity") >= 0:  # unless they are only text
            json.loads(frame, parse_constant=_refuse_constant)
        return frame + b"\n"

    async def _take(self, data: bytes) -> None:
        if self._silence:
            self._silence.cancel()
        for frame in self._frames.feed(data) if data else self._frames.end():
            is_full = len(self._serving) >= _MAX_REQUESTS
            if is_full and isinstance(frame, dict) and frame.keys() >= {"id", "method"}:
                await asyncio.sleep(0)  # for the requests of a burst to begin
                await asyncio.sleep(0)  # and for the finished to be counted out
            self._receive(frame)
        if data and not data.endswith(b"\n"):
            self._silence = self._loop.call_later(_NO_NEWLINE, self._supply_a_newline)

    def _supply_a_newline(self) -> None:
        if self._frames.lacks_only_a_newline():
            for frame in self._frames.end():
                self._receive(frame)

    def _receive(self, frame: dict[str, Any] | BadFrame) -> None:
        try:
            if isinstance(frame, BadFrame):
                self._skip(frame)
            elif (method := frame.get("method")) is None or self._is_answer(frame):
                self._answered(frame)
            elif not isinstance(method, str):
                self._skip(_misshapen("its method is not a string", frame))
            elif "id" in frame:
                self._requested(frame)
            elif self._on_notification is not None:
                self._on_notification(method, frame.get("params"))
        except Exception:
            _log.exception("a callback failed; the connection carries on")

    def _is_answer(self, frame: dict[str, Any]) -> bool:
        """Some servers repeat the method in an answer, and a result may be null."""
        if has_outcome(frame):
            return "id" in frame
        if "result" not in frame or "params" in frame:
            return False
        call = self._calls.get(_as_number(frame.get("id")) or 0)
        return call is not None and call[0] == frame["method"]

    def _awaited(self, id: int) -> asyncio.Future[Any] | None:
        """Where the answer to a call goes, unless it has one or its caller gave up."""
        _, answer = self._calls.get(id, ("", None))
        return None if answer is None or answer.done() else answer

    def _answered(self, frame: dict[str, Any]) -> None:
        id, error = _as_number(frame.get("id")), frame.get("error")
        if id is None or not 0 < id <= self._last_id:
            self._answered_nobody(frame)
        elif (answer := self._awaited(id)) is None:
            pass
        elif not _is_rpc(frame):
            suspects = frozenset([id] if frame.keys() & _OUTCOMES else [])
            self._skip(_misshapen("it has keys that no answer has", frame, suspects=suspects))
        elif error is None and "result" in frame:
            answer.set_result(frame["result"])
        elif isinstance(error, dict) and type(error.get("code")) is int:
            message = str(error.get("message", ""))
            answer.set_exception(RpcError(error["code"], message, error.get("data")))
        else:
            self._skip(_misshapen("neither a result nor an error", frame, answers=id))

    def _answered_nobody(self, frame: dict[str, Any]) -> None:
        answers = _is_rpc(frame) and frame.keys() & _OUTCOMES
        suspects = frozenset([ANY_CALL] if answers else [])
        # Some servers refuse a notification that they do not know, and go on with the calls.
        error = frame.get("error")
        unknown = isinstance(error, dict) and error.get("code") == _NO_SUCH_METHOD
        patience = _LONG_DOUBT if unknown and self._has_notified else DOUBT
        self._skip(_misshapen("it names no call", frame, suspects=suspects), patience)

    def _requested(self, frame: dict[str, Any]) -> None:
        id, handler = frame["id"], self._handlers.get(frame["method"])
        if handler is None:
            self._refuse(
                id, RpcError(_NO_SUCH_METHOD, "no such method", {"kind": "methodNotFound"})
            )
        elif len(self._serving) >= _MAX_REQUESTS:
            self._refuse(id, RpcError(-32000, "too many open requests", {"kind": "overloaded"}))
        else:
            task = self._loop.create_task(self._serve(id, handler, frame.get("params")))
            self._serving.add(task)
            task.add_done_callback(self._serving.discard)

    async def _serve(self, id: Any, handler: Handler, params: Any) -> None:
        try:
            try:
                self._reply({"jsonrpc": "2.0", "id": id, "result": await handler(params)})
            except RpcError as error:
                self._refuse(id, error)  # which fails too if its data cannot be sent
        except (Exception, asyncio.CancelledError):
            if (task := asyncio.current_task()) and task.cancelling():
                raise  # we were cancelled, and not just something that the handler awaited
            _log.exception("a request handler failed")
            self._refuse(id, RpcError(-32603, "the client's handler failed", {"kind": "internal"}))

    def _refuse(self, id: Any, error: RpcError) -> None:
        body = {"code": error.code, "message": error.message, "data": error.data}
        self._reply({"jsonrpc": "2.0", "id": id, "error": body})

    def _reply(self, message: dict[str, Any]) -> None:
        # Waiting here would stop our reading, and deadlock with a host that waits to write.
        if self._pipes.backlog() > BACKLOG + 4 * self._max_frame:
            self._skip(_misshapen("the host asks but does not read", {"id": message["id"]}))
        else:
            self._pipes.write(self._encode(message), now=True)  # a stop may close stdin next

    def _skip(self, frame: BadFrame, patience: float | None = None) -> None:
        self.bad_frames += frame.lines
        if frame.answers is not None:
            self._fail(frame.answers, f"the answer was skipped: {frame}")
        due = self._loop.time() + (patience or DOUBT)
        for id in self._calls if ANY_CALL in frame.suspects else frame.suspects:
            if id in self._calls:
                self._doubt(id, due, frame)
        self._on_bad_frame(frame)

    def _doubt(self, id: int, due: float, frame: BadFrame) -> None:
        """Fail a call unless a proper answer comes by `due`. A result is never guessed."""
        if earlier := self._deadlines.get(id):
            if earlier.when() <= due:
                return
            earlier.cancel()
        why = f"what may have been the answer was skipped, and no other came: {frame}"
        self._deadlines[id] = self._loop.call_at(due, self._fail, id, why)

    def _fail(self, id: int, why: str) -> None:
        if answer := self._awaited(id):
            answer.set_exception(ProtocolError(why))

    def _log_bad_frame(self, frame: BadFrame) -> None:
        self._logged += 1
        if self._logged <= _MAX_LOGGED:
            more = " (later ones are only counted)" if self._logged == _MAX_LOGGED else ""
            _log.warning("skipped a line from pid %d%s: %s", self.child.pid, more, frame)

    def _on_closed(self, _: object) -> None:
        self._fail_calls("stdout")
        for closed in self._waits:
            closed.set_result(None)
        for task in self._serving:
            task.cancel()

    def _on_deaf(self, deaf: asyncio.Task[bool]) -> None:
        if not deaf.cancelled() and deaf.result():
            self._fail_calls("stdin")

    def _fail_calls(self, pipe: str) -> None:
        for _, answer in self._calls.values():
            if not answer.done():
                answer.set_exception(self._pipes.failure(pipe))


def _is_rpc(frame: dict[str, Any]) -> bool:
    """A line of a JSON log may have an `id` and a `result` too, but it has other keys as well."""
    return "jsonrpc" in frame or frame.keys() <= _ANSWER_KEYS


def _as_number(id: object) -> int | None:
    """Our ids are integers, but a server may send 7 back as 7.0 or as "7"."""
    if type(id) is int:
        return id
    found = isinstance(id, str | float) and re.fullmatch(r"([0-9]{1,18})(\.0+)?", str(id))
    return int(found[1]) if found else None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"JSON has no {name}, so the message cannot be sent")


def _misshapen(reason: str, frame: dict[str, Any], **more: Any) -> BadFrame:
    return BadFrame(reason, json.dumps(frame)[:EDGE].encode(), **more)
