"""What a client says to each kind of program: the handshake, and the declared requests."""

import asyncio
import json
import uuid
from pathlib import Path
from typing import Any

from . import tree, web
from .launch import Launch
from .peer import Message, Peer
from .subject import Request

MODERN_MCP, LEGACY_MCP = "2026-07-28", "2025-11-25"
_CLIENT = {"name": "exeunt", "version": "1"}
_SILENCE = 1.0  # an idle server that has not answered `server/discover` is taken for an older one


class Refused(Exception):
    """The program answered, but not with success. The message may hold the program's own text."""


class Conversation:
    """With a program that has no protocol: a line goes in, and some text comes out."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch

    async def shake_hands(self, folder: Path) -> None:
        pass

    async def ask(self, request: Request) -> None:
        """Make a request and wait for all of its answer, or raise `Refused`."""
        answered = asyncio.Event()
        self._launch.stdout.watch_for(request.expect or "", answered)
        self.send(request)
        await answered.wait()

    def send(self, request: Request) -> None:
        if not self._launch.stdin.is_closing():
            self._launch.stdin.write(f"{request.send}\n".encode())


class Http(Conversation):
    port: int | None = None

    async def ask(self, request: Request) -> None:
        assert request.http
        if self.port is None:
            raise Refused("it listens on no TCP port")
        try:
            status = await web.get(self.port, request.http)
        except web.NoAnswer as problem:
            raise Refused(str(problem)) from None
        if status >= 400:
            raise Refused(f"the HTTP status was {status}")


class Rpc(Conversation):
    headers = False
    question = "_exeunt/ping"  # No one knows it, and so everyone must answer it.

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.peer = Peer(launch, headers=self.headers)
        self._session: object = None

    async def ask(self, request: Request) -> None:
        assert request.method
        params = self._complete(request.params)
        if request.notify:
            self.peer.notify(request.method, params)
            return
        result = await self._result(request.method, params)
        if isinstance(result, dict):
            session = result["session"] if isinstance(result.get("session"), dict) else result
            self._session = session.get("sessionId", self._session)
            await self._follow(result)

    def provoke_a_write(self) -> asyncio.Future[Message]:
        return self.peer.call(self.question, self._complete({}))

    async def _result(self, method: str, params: object) -> Any:
        return _result_of(await self.peer.call(method, params))

    async def _follow(self, result: Message) -> None:
        """Look into a result that may not be the success that it seems."""

    def _complete(self, params: Message | None) -> Message | None:
        if params and params.get("sessionId") == "{session}":
            return params | {"sessionId": self._session}
        return params


class Mcp(Rpc):
    """`version` is None until the server's era is known."""

    version: str | None = None

    async def shake_hands(self, folder: Path) -> None:
        if self.version and self.version >= MODERN_MCP:
            await self._result("server/discover", self._complete({}))
        elif self.version or not await self._is_modern():
            await self._initialize()
        self.question = "server/discover" if self._modern else "ping"

    @property
    def _modern(self) -> bool:
        return (self.version or MODERN_MCP) >= MODERN_MCP

    async def _is_modern(self) -> bool:
        probe = self.peer.call("server/discover", self._complete({}))
        silence = asyncio.create_task(tree.comes_to_rest(self._launch.members, _SILENCE, 3600))
        try:
            await asyncio.wait((probe, silence), return_when=asyncio.FIRST_COMPLETED)
        finally:
            silence.cancel()
        self._probe = probe
        return self._adopt(probe.result()) if probe.done() else False

    def _adopt(self, answer: Message) -> bool:
        """Take a modern version from the probe's answer, if it offers one."""
        modern = [each for each in _versions_in(answer) if each >= MODERN_MCP]
        self.version = min(modern, default=None)
        return bool(modern)

    async def _initialize(self) -> None:
        probed, version = self.version is None, self.version or LEGACY_MCP
        answer = await self._offer(version)
        # A modern server that was only slow to start has answered the probe by now.
        if probed and self._probe.done() and self._adopt(self._probe.result()):
            if "error" in answer:
                return
        # A server may refuse a version, and list its own, rather than answer with one of them.
        older = [each for each in _versions_in(answer) if each < version]
        if probed and older and "error" in answer:
            answer = await self._offer(version := max(older))
        _result_of(answer)
        self.version = version
        self.peer.notify("notifications/initialized")

    def _offer(self, version: str) -> asyncio.Future[Message]:
        params = {"protocolVersion": version, "capabilities": {}, "clientInfo": _CLIENT}
        return self.peer.call("initialize", params)

    async def _follow(self, result: Message) -> None:
        if result.get("isError") is True:
            raise Refused(f"the tool failed: {_text(result.get('content'))}")

    def _complete(self, params: Message | None) -> Message | None:
        if not self._modern:
            return params
        meta = {
            "io.modelcontextprotocol/protocolVersion": self.version or MODERN_MCP,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": _CLIENT,
        }
        given = (params or {}).get("_meta")
        return {**(params or {}), "_meta": meta | given if isinstance(given, dict) else meta}


class Lsp(Rpc):
    headers = True
    question = "$/exeunt"

    async def shake_hands(self, folder: Path) -> None:
        # With no processId, a server cannot lean on watching a parent that is still there.
        params: Message = {"processId": None, "rootUri": folder.as_uri(), "capabilities": {}}
        await self._result("initialize", params | {"clientInfo": _CLIENT})
        self.peer.notify("initialized", {})


class Acp(Rpc):
    async def shake_hands(self, folder: Path) -> None:
        params = {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": _CLIENT}
        await self._result("initialize", params)


class Msp(Rpc):
    async def shake_hands(self, folder: Path) -> None:
        self._completions: asyncio.Queue[Any] = asyncio.Queue(maxsize=1024)
        self.peer.on_notification = self._note
        await self._result("initialize", {"clientInfo": _CLIENT})
        self.peer.notify("initialized")

    def _note(self, message: Message) -> None:
        if message["method"] == "turn/completed" and not self._completions.full():
            self._completions.put_nowait(message.get("params"))

    async def _follow(self, result: Message) -> None:
        """A turn is over when its terminal comes, not when it is accepted."""
        while result.get("startedNewTurn"):
            match await self._completions.get():
                case {"turnId": turn, "terminal": terminal} if turn == result.get("turnId"):
                    if terminal != "completed":
                        raise Refused(f"the turn's terminal was {_text(terminal)}")
                    return

    def _complete(self, params: Message | None) -> Message | None:
        if params and params.get("commandId") == "{id}":
            params = params | {"commandId": str(uuid.uuid4())}
        return super()._complete(params)


BY_KIND: dict[str, type[Conversation]] = {
    "mcp": Mcp,
    "lsp": Lsp,
    "acp": Acp,
    "msp": Msp,
    "service": Http,
}


def _versions_in(answer: Message) -> list[str]:
    """Return the MCP versions that a server lists, as it describes itself or refuses ours."""
    match answer:
        case {"result": {"supportedVersions": [*versions]}} | {
            "error": {"data": {"supported": [*versions]}}
        }:
            return [each for each in versions if isinstance(each, str)]
    return []


def _result_of(answer: Message) -> Any:
    if answer.get("error") is not None:
        raise Refused(f"the answer was the error {_text(answer['error'])}")
    return answer.get("result")


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
