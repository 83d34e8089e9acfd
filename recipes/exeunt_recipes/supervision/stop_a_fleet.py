"""Stop a fleet that spans two supervisors

Each window of your application has its own supervisor, and a script wants every agent stopped. The
notice must appear where the agent's user is, so pass each request to the supervisor that owns the
agent. Ask them all before waiting for any, and the windows run side by side.

Symptoms: stop all agents; agent belongs to another instance; stopping ten agents takes ten windows
"""

import asyncio
import json
import os
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

import psutil
import pytest

import exeunt
import exeunt_fixture
from exeunt.supervisor import Answer, NotFound, Notice, Supervisor, read_audit
from exeunt_kit import Lab, segment


async def handle(supervisor: Supervisor, call: dict[str, Any]) -> Answer | None:
    """Answer a call, or return None if it is not ours. There is no call that can keep."""
    if "agent" in call:
        if call["agent"] not in supervisor.agents:
            return None
        return supervisor.request("stop", call["agent"], by=call["by"], reason=call["reason"])
    with suppress(NotFound):
        with suppress(TimeoutError):
            await asyncio.wait_for(supervisor.outcome(call["id"]), call.get("wait", 0))
        return supervisor.status(call["id"])
    return None


@asynccontextmanager
async def listen(supervisor: Supervisor, card: Path) -> AsyncIterator[None]:
    """Serve on loopback. The port and the key go in `card`, which only this user can read."""
    key = secrets.token_hex(32)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError):
            async with asyncio.timeout(5):
                if secrets.compare_digest(await reader.readline(), f"{key}\n".encode()):
                    try:
                        answer = await handle(supervisor, json.loads(await reader.readline()))
                        reply = {"answer": answer.model_dump(mode="json") if answer else None}
                        writer.write(json.dumps(reply).encode())
                    except (KeyError, OverflowError, TypeError, ValueError) as error:
                        writer.write(json.dumps({"error": str(error)}).encode())

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as server:
        with tempfile.NamedTemporaryFile("w", dir=card.parent, delete=False) as file:  # mode 0600
            json.dump({"port": server.sockets[0].getsockname()[1], "key": key}, file)
        os.replace(file.name, card)
        try:
            yield
        finally:
            card.unlink()


async def ask_peer(card: Path, call: dict[str, Any]) -> Answer | None:
    peer = json.loads(card.read_text())
    async with asyncio.timeout(5):
        reader, writer = await asyncio.open_connection("127.0.0.1", peer["port"])
        with closing(writer):
            writer.write(f"{peer['key']}\n{json.dumps(call)}\n".encode())
            if not (data := await reader.read()):
                raise ConnectionError(f"the supervisor of {card.name} hung up")
    if "error" in (reply := json.loads(data)):
        raise ValueError(reply["error"])
    return Answer.model_validate(reply["answer"]) if reply["answer"] else None


async def route(supervisor: Supervisor, cards: Path, **call: Any) -> Answer:
    """Try this supervisor, then each peer with a card in the folder."""
    if answer := await handle(supervisor, call):
        return answer
    failure: Exception = NotFound(f"no supervisor knows {call.get('agent') or call['id']!r}")
    for card in sorted(cards.glob("*.card")):
        try:
            if answer := await ask_peer(card, call):
                return answer
        except (OSError, ValueError) as error:
            failure = error  # a peer that cannot be reached, or understood, may be the owner
    raise failure


async def stop_fleet(
    supervisor: Supervisor, cards: Path, names: list[str], by: str, reason: str
) -> dict[str, Answer | BaseException]:
    async def stop(name: str) -> Answer:
        answer = await route(supervisor, cards, agent=name, by=by, reason=reason)
        while answer.status in ("pending", "proceeding"):
            answer = await route(supervisor, cards, id=answer.request_id, wait=2)
        return answer

    results = await asyncio.gather(*map(stop, names), return_exceptions=True)
    return dict(zip(names, results, strict=True))


@asynccontextmanager
async def _two(
    lab: Lab, name: str, window: float
) -> AsyncIterator[tuple[Supervisor, exeunt.Child]]:
    (lab.tmp / name).mkdir()
    argv = lab.program(lab.tmp / name, window)
    async with (
        exeunt.spawn(argv, cwd=name, stdin=exeunt.PIPE, stdout=exeunt.PIPE) as peer,
        Supervisor(f"{name}/first.jsonl", window=window) as supervisor,
    ):
        supervisor.add("builder", await exeunt.spawn(lab.fixture()))
        assert (await peer.stdout.readline()).strip() == b"ready"
        yield supervisor, peer


def _running_in(folder: Path) -> dict[int, str]:
    here = str(folder.resolve())
    found = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == here]
    return {each.pid: " ".join(each.cmdline()) for each in found}


@segment("Start a second supervisor, in a process of its own")
async def pair(lab: Lab) -> AsyncIterator[tuple[Supervisor, exeunt.Child]]:
    """The first has the builder. The second has the tester and the writer."""
    async with _two(lab, "slow", window=15) as pair:
        yield pair


@segment("A wrong key gets nothing", rule="remote-requests-are-proxied", platforms="posix")
async def wrong_key(pair: tuple[Supervisor, exeunt.Child], lab: Lab) -> None:
    card = lab.tmp / "slow/second.card"
    wrong = lab.tmp / "wrong.card"
    wrong.write_text(json.dumps(json.loads(card.read_text()) | {"key": "0" * 64}))
    with pytest.raises(ConnectionError):
        await ask_peer(wrong, {"agent": "tester", "by": "stranger", "reason": "none"})
    lab.observe(card_mode=oct(card.stat().st_mode & 0o777))
    assert card.stat().st_mode & 0o777 == 0o600


@segment(
    "The windows open side by side, each where its agent is",
    rule=("remote-requests-are-proxied", "outside-shutdown-waits"),
)
async def kept(pair: tuple[Supervisor, exeunt.Child], lab: Lab) -> None:
    """All three notices are up at once. Each user keeps their own agents, and the first
    supervisor reports all three outcomes. The key is in no log and on no command line."""
    (supervisor, peer), cards = pair, lab.tmp / "slow"
    names = ["builder", "tester", "writer"]
    fleet = asyncio.create_task(stop_fleet(supervisor, cards, names, "deploy", "a new release"))
    shown = b"".join([await peer.stdout.readline() for _ in range(4)]).decode()
    assert "stop tester" in shown and "stop writer" in shown and shown.count("deploy") == 2
    assert supervisor.user.keep("tester") == "too_late"  # not this user's to keep
    assert supervisor.user.keep("builder") == "kept_by_user"
    peer.stdin.write(b"tester\nwriter\n")
    outcomes = {name: getattr(each, "status", each) for name, each in (await fleet).items()}
    lab.observe(**outcomes)
    assert outcomes == dict.fromkeys(names, "kept_by_user")
    assert [each.ask.requester.name for each in read_audit(cards / "second.jsonl")] == [
        "deploy"
    ] * 2
    key, commands = json.loads((cards / "second.card").read_text())["key"], _running_in(cards)
    seen = [shown, *(log.read_text() for log in cards.glob("*.jsonl"))]
    assert peer.pid in commands and not any(key in text for text in [*seen, *commands.values()])


@segment("When nobody objects, the whole fleet stops", rule="remote-requests-are-proxied")
async def stopped(lab: Lab) -> None:
    """A name that nobody knows is an error of its own, and holds up no other."""
    async with _two(lab, "quick", window=0.05) as (supervisor, peer):
        remote = [pid for pid, line in _running_in(lab.tmp / "quick").items() if "serve-" in line]
        names = ["builder", "tester", "writer", "nobody"]
        results = await stop_fleet(supervisor, lab.tmp / "quick", names, "deploy", "a new release")
        outcomes = [getattr(each, "status", type(each).__name__) for each in results.values()]
        lab.observe(**dict(zip(names, outcomes, strict=True)))
        assert outcomes == ["shut_down", "shut_down", "shut_down", "NotFound"]
        assert len(remote) == 2
        assert lab.alive(supervisor.agents["builder"].child, *remote, peer) == [peer.pid]


async def second(folder: str, window: str) -> None:
    """The other supervisor. Its user keeps an agent by typing its name."""
    async with Supervisor(Path(folder, "second.jsonl"), window=float(window)) as supervisor:
        for name in ("tester", "writer"):
            supervisor.add(name, await exeunt.spawn(exeunt_fixture.command("serve-fixture")))
        supervisor.subscribe(lambda e: isinstance(e, Notice) and print(e.explain(), flush=True))
        async with listen(supervisor, Path(folder, "second.card")):
            print("ready", flush=True)
            while line := await asyncio.to_thread(sys.stdin.readline):
                supervisor.user.keep(line.strip())


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        argv = [sys.executable, __file__, folder, "0.1"]
        async with (
            exeunt.spawn(argv, stdin=exeunt.PIPE, stdout=exeunt.PIPE) as peer,
            Supervisor(Path(folder, "first.jsonl"), window=0.1) as supervisor,
        ):
            supervisor.add("builder", await exeunt.spawn(exeunt_fixture.command("serve-fixture")))
            await peer.stdout.readline()
            names = ["builder", "tester", "writer"]
            results = await stop_fleet(supervisor, Path(folder), names, "deploy", "a new release")
            for name, result in results.items():
                print(name, result.status if isinstance(result, Answer) else repr(result))


if __name__ == "__main__":
    asyncio.run(second(*sys.argv[1:]) if sys.argv[1:] else main())
