"""Answer the host when it asks you something

JSON-RPC runs both ways: a host may ask for approval in mid-turn, and wait. If the client drops the
question, the turn never ends. A connection answers every request, with your handler's result or
with an error.

Symptoms: turn hangs waiting for approval; server request is never answered; method not found
"""

import asyncio
from typing import Any

import exeunt_fixture
from exeunt import rpc
from exeunt_kit import Lab, segment

ALLOWED = {"read the notes"}


async def approve(params: Any) -> dict[str, bool]:
    """Each request runs as a task, so this may wait for a person while other messages flow."""
    if params["text"] not in ALLOWED:
        raise rpc.RpcError(-32000, "the user said no", {"kind": "denied"})
    return {"approved": True}


async def run_turns(argv: list[str], *prompts: str) -> list[rpc.TurnOutcome]:
    async with rpc.open_host(argv, handlers={"fixture/approve": approve}) as host:
        session = await host.start_session()
        return [await (await session.start_turn(prompt)).outcome() for prompt in prompts]


@segment("The handler's result or refusal is the answer", rule="bad-frames-are-contained")
async def handled(lab: Lab) -> None:
    """The fixture host asks at the start of each turn, and ends the turn by what it hears.
    `fixture/approve` is its own method, and not part of the protocol."""
    argv = lab.host("--ask", "fixture/approve")
    allowed, refused = await run_turns(argv, "read the notes", "delete the notes")
    lab.observe(allowed=allowed.terminal, refused=refused.terminal)
    assert allowed.terminal == "completed"
    assert refused.error is not None and "the user said no" in refused.error.message


@segment("A request that you do not know is answered too", rule="bad-frames-are-contained")
async def unknown(lab: Lab) -> None:
    """The host gets error -32601 at once, and so is not left waiting."""
    [outcome] = await run_turns(lab.host("--ask", "something/new"), "read the notes")
    assert outcome.error is not None
    lab.observe(host_heard=outcome.error.message)
    assert "-32601" in outcome.error.message and "methodNotFound" in outcome.error.message


async def main() -> None:
    argv = exeunt_fixture.command("serve", "--ask", "fixture/approve")
    for outcome in await run_turns(argv, "read the notes", "delete the notes"):
        print(outcome.terminal)


if __name__ == "__main__":
    asyncio.run(main())
