"""The one teardown: end an agent's processes, release what it held, and look again."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import exeunt
from exeunt.supervisor._agent import Agent, is_running
from exeunt.supervisor._records import Identity, Summary, Survivor, Tally
from exeunt.supervisor._turns import Turns

T = TypeVar("T")


@dataclass(frozen=True)
class Resource:
    """A kind of thing that agents hold. Neither function may block the event loop.

    Attributes:
        kind: Its key in a summary, such as "claims".
        find: Names what an agent holds now. If it cannot tell, it must raise.
        release: Lets go of one thing. Without it, the things are left on purpose, and reported.
    """

    kind: str
    find: Callable[[Identity], Awaitable[Iterable[str]]]
    release: Callable[[Identity, str], Awaitable[object]] | None = None


async def tear_down(
    agent: Agent,
    children: list[exeunt.Child],
    so_far: Summary,
    intent: exeunt.Intent,
    resources: Sequence[tuple[Resource, Turns]],
    limit: float,
) -> Summary:
    """Run every step, whichever of them fail. A resource's steps get `limit` seconds each.

    `children` are the program and its shells, and `so_far` is what was known at the start.
    """
    who, was_running = agent.identity, so_far.was_running or any(map(is_running, children))
    program, shells = children[0], list(filter(is_running, children[1:]))
    errors: list[str] = []

    async def end(child: exeunt.Child) -> exeunt.Ending | None:
        # No limit here: a stop is bounded by the child's own plan.
        return await attempt(f"stopping pid {child.pid}", lambda: child.stop(intent), None, errors)

    ending, *of_shells = await asyncio.gather(*map(end, [program, *shells]))
    # Only now, or the agent could take a claim again, or go on using one that it has lost.
    tallies = await asyncio.gather(*(_settle(*each, agent, program, limit) for each in resources))
    return Summary(
        agent=who,
        was_running=was_running,
        removed=so_far.removed,
        exited=so_far.exited,
        exit=str(ending.exit.kind) if ending else None,
        rung=str(ending.rung) if ending else None,
        shells_stopped=sum(1 for each in of_shells if each and not each.survivors),
        survivors=tuple(
            Survivor(pid=process.pid, command=process.command)
            for each in (ending, *of_shells)
            for process in (each.survivors if each else ())
        ),
        resources={str(r.kind): tally for (r, _), tally in zip(resources, tallies, strict=True)},
        errors=tuple(errors),
    )


async def look(
    what: str, resource: Resource, who: Identity, limit: float, errors: list[str]
) -> tuple[str, ...] | None:
    async def find() -> tuple[str, ...]:
        return tuple(map(str, await resource.find(who)))

    return await attempt(what, find, limit, errors)


async def _settle(
    resource: Resource, turns: Turns, agent: Agent, program: exeunt.Child, limit: float
) -> Tally:
    who, errors = agent.identity, list[str]()
    async with turns.take(limit):
        found = await look("looking", resource, who, limit, errors)
    if not found or (let_go := resource.release) is None:
        return Tally(left=found, on_purpose=resource.release is None, errors=tuple(errors))
    done: set[str] = set()

    async def release(item: str) -> None:
        if agent.child is program:  # once the agent is resumed, they are its new program's
            await let_go(who, item)
            done.add(item)

    async def release_in_turn(item: str) -> None:
        async with turns.take(limit):
            await attempt(f"releasing {item}", partial(release, item), limit, errors)

    await asyncio.gather(*map(release_in_turn, found))
    async with turns.take(limit):
        left = await look("verifying", resource, who, limit, errors)
    # What a second look shows outranks what `release` claimed.
    gone = done if left is None else set(found).difference(left)
    return Tally(
        released=tuple(item for item in found if item in gone),
        left=left,
        on_purpose=agent.child is not program,
        errors=tuple(errors),
    )


async def attempt(
    what: str, step: Callable[[], Awaitable[T]], limit: float | None, errors: list[str]
) -> T | None:
    """Return a step's result. If it fails or hangs, add to `errors` and return None."""

    async def run() -> T:
        return await step()

    task = asyncio.create_task(run())
    task.add_done_callback(lambda _: task.cancelled() or task.exception())  # if it fails late
    try:
        # Not asyncio.timeout, which would wait for a step that swallows its cancellation.
        await asyncio.wait([task], timeout=limit)
    finally:
        hung = task.cancel()
    if hung:
        errors.append(f"{what}: no answer in {limit:g} s")
    elif task.cancelled():
        errors.append(f"{what}: cancelled")
    elif error := task.exception():
        errors.append(f"{what}: {type(error).__name__}: {error}")
    else:
        return task.result()
    return None
