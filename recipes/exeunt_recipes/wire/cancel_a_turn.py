"""Cancel a turn, and know when it has ended

A host acknowledges a cancel as soon as it has heard it. The turn may still be running a tool or
writing a file. If you start the next turn on the acknowledgement, the two overlap. Wait for the
turn's terminal event, and stop the host only if that does not come.

Symptoms: turn keeps running after cancel; output arrives after cancellation; time limit for a turn
"""

import asyncio
from collections.abc import AsyncIterator

import pytest

import exeunt
import exeunt_fixture
from exeunt import rpc
from exeunt_kit import Lab, segment


async def cancel(turn: rpc.Turn, patience: float = 10) -> rpc.TurnOutcome:
    """Return only when the turn is over. Raise HostExited if it took the host's end to do that."""
    try:
        async with asyncio.timeout(patience):
            await turn.cancel()
            return await turn.outcome()
    except TimeoutError:
        await turn.session.host.stop(exeunt.Intent.graceful(within=patience))
        return await turn.outcome()


async def run_turn(session: rpc.Session, prompt: str, limit: float) -> rpc.TurnOutcome:
    turn = await session.start_turn(prompt)
    try:
        async with asyncio.timeout(limit):
            return await turn.outcome()
    except TimeoutError:
        return await cancel(turn)


@segment("Start a host and a session")
async def session(lab: Lab) -> AsyncIterator[rpc.Session]:
    """On the fixture host, the prompt says how a turn behaves."""
    async with rpc.open_host(lab.host()) as host:
        yield await host.start_session()


@segment("The acknowledgement is not the end", rule="cancelled-turn-ends-by-event")
async def acknowledged(session: rpc.Session, lab: Lab) -> None:
    """This turn winds down only when the test releases it. After the acknowledgement, and another
    round trip, it is still open."""
    turn = await session.start_turn("linger")
    await turn.cancel()
    await session.read()
    lab.observe(done_when_acknowledged=turn.done)
    assert not turn.done
    await session.host.connection.call("fixture/release")
    outcome = await turn.outcome()
    lab.observe(terminal=outcome.terminal)
    assert outcome.terminal == "cancelled"


@segment("A turn over its limit is cancelled", rule="cancelled-turn-ends-by-event")
async def over_the_limit(session: rpc.Session, lab: Lab) -> None:
    """The host and the session are as good as before."""
    slow = await run_turn(session, "hang", limit=0.01)
    following = await run_turn(session, "hello", limit=10)
    lab.observe(slow=slow.terminal, following=following.terminal)
    assert (slow.terminal, following.terminal) == ("cancelled", "completed")


@segment("A cancel can come too late", rule="cancelled-turn-ends-by-event")
async def too_late(session: rpc.Session, lab: Lab) -> None:
    """The cancel is accepted, but the work was done. Report the terminal, not your intention."""
    outcome = await cancel(await session.start_turn("hello"))
    lab.observe(terminal=outcome.terminal)
    assert outcome.terminal == "completed"


@segment("A host that will not cancel is stopped", rule="death-reaches-waiters")
async def deaf_host(lab: Lab) -> None:
    """No terminal is made up for the turn. Nobody knows how far it got, and the error says so."""
    async with rpc.open_host(lab.host("--hang-on", "turn/cancel")) as host:
        turn = await (await host.start_session()).start_turn("hold")
        with pytest.raises(rpc.HostExited) as caught:
            await cancel(turn, patience=0.05)
    lab.observe(raised=caught.type.__name__, turn_done=turn.done)
    assert caught.value.exit.kind in ("stopped", "killed")
    assert not turn.done


async def main() -> None:
    async with rpc.open_host(exeunt_fixture.command("serve")) as host:
        outcome = await run_turn(await host.start_session(), "hang", limit=0.1)
        print(f"the turn ended as {outcome.terminal}")


if __name__ == "__main__":
    asyncio.run(main())
