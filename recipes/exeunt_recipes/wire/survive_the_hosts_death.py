"""Survive the death of a JSON-RPC host

When a host dies, the answers that you are waiting for never come. A client that watches only for
EOF says "connection closed" at best, and hangs if a helper of the host still holds the pipe. Here
every wait fails at once with `HostExited`, which carries the classified exit and the stderr tail,
so you can decide whether a new host is worth starting.

Symptoms: MCP client hangs when the server crashes; connection closed with no reason; request never
returns
"""

import asyncio
from collections.abc import Callable

import pytest

import exeunt
import exeunt_fixture
from exeunt import rpc
from exeunt_kit import Lab, segment


async def run_turn(argv: list[str], prompt: str) -> rpc.TurnOutcome:
    async with rpc.open_host(argv) as host:
        session = await host.start_session()
        turn = await session.start_turn(prompt)
        return await turn.outcome()


async def run_with_fallback(
    hosts: list[list[str]], prompt: str, report: Callable[[str], None] = print
) -> rpc.TurnOutcome:
    """Try each host. A dead one may have done part of the work, so repeating it must be safe."""
    for argv in hosts[:-1]:
        try:
            return await run_turn(argv, prompt)
        except rpc.HostExited as error:
            report(error.exit.explain())
    return await run_turn(hosts[-1], prompt)


@segment("A death before the handshake comes with its evidence", rule="death-reaches-waiters")
async def before_handshake(lab: Lab) -> None:
    """The first host dies on `initialize`. Its exit is reported, and the second does the work."""
    said: list[str] = []
    hosts = [lab.host("--die-on", "initialize"), lab.host()]
    outcome = await run_with_fallback(hosts, "hello", said.append)
    lab.observe(said=said, terminal=outcome.terminal)
    assert outcome.terminal == "completed"
    assert len(said) == 1 and "unhandled error on initialize" in said[0]


@segment("A death in mid-turn reaches every waiter", rule="death-reaches-waiters")
async def in_mid_turn(lab: Lab) -> None:
    """A turn and two calls are waiting when the host dies. Its helper keeps stdout open, so EOF
    does not come, and all three fail all the same."""
    argv = lab.host("--helper", "--die-on", "session/read")
    async with rpc.open_host(argv, stop=exeunt.StopPlan(linger=60)) as host:
        session = await host.start_session()
        turn = await session.start_turn("hold")
        waits = turn.outcome(), session.read(), session.read()
        for error in await asyncio.gather(*waits, return_exceptions=True):
            assert isinstance(error, rpc.HostExited)
            assert (error.exit.code, error.exit.kind) == (1, "unhandled_error")
            assert "unhandled error" in error.exit.stderr_tail[-1]
        assert lab.alive(int(lab.events("helper")[0].detail))
        with pytest.raises(rpc.HostExited) as later:
            await session.start_turn("hello")
        lab.observe(kind=later.value.exit.kind, stderr=later.value.exit.stderr_tail)
        await host.stop(exeunt.Intent.force())


@segment("A cancelled handshake leaves no process", rule="death-reaches-waiters")
async def cancelled_handshake(lab: Lab) -> None:
    """This host reads `initialize` and hangs. By the time the cancellation reaches you, it has
    gone. The same holds for a handshake that fails, or outlasts `handshake_timeout`."""

    async def open_it() -> None:
        plan = exeunt.StopPlan(eof=0.05)
        async with rpc.open_host(lab.host("--hang-on", "initialize"), stop=plan):
            pass

    opening = asyncio.create_task(open_it())
    hung = await lab.event("hanging")
    opening.cancel()
    with pytest.raises(asyncio.CancelledError):
        await opening
    lab.observe(left=lab.alive(hung.pid))
    assert not lab.alive(hung.pid)


async def main() -> None:
    host = exeunt_fixture.command("serve")
    outcome = await run_with_fallback([[*host, "--die-on", "turn/start"], host], "hello")
    print(f"on the second host, the turn {outcome.terminal}")


if __name__ == "__main__":
    asyncio.run(main())
