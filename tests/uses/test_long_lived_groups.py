"""Members join and leave a group while someone waits for it."""

import asyncio
import contextlib
import gc
import weakref

import pytest

import exeunt
from exeunt import PIPE
from support.programs import programs_of

program = programs_of(__file__)


@pytest.fixture
def job():
    """Starts a child in a group. It exits with `code` when its stdin is closed."""

    def start(group, code=0):
        return group.spawn(program("exit_on_eof", code), stdin=PIPE)

    return start


@contextlib.asynccontextmanager
async def being_waited_for(job):
    """Yields a group, its one child, and a wait that a failure would end."""
    async with exeunt.Group() as group:
        steady = await job(group)
        waiting = asyncio.create_task(group.wait(stop_on_failure=True))
        await asyncio.sleep(0)
        yield group, steady, waiting


async def finish(child):
    child.stdin.close()
    await child.ended()


def test_a_wait_covers_the_children_of_a_group_that_joined_later(job):
    async def main():
        async with being_waited_for(job) as (group, _, waiting):
            await finish(failing := await job(group.add(exeunt.Group()), code=1))
            assert (await waiting).cause is failing

    asyncio.run(main())


def test_so_does_the_wait_of_a_blocking_group(lab):
    with exeunt.sync.Group() as group:
        group.spawn(lab.fixture())
        with group._waiting(stop_on_failure=True) as over:  # as `wait` does, in another thread
            failing = group.add(exeunt.sync.Group()).spawn(lab.fixture("--exit-code", 1))
            over.result(30)
            assert group.stop().cause is failing


@pytest.mark.parametrize("discarded", ["child", "nested child", "nested group"])
def test_a_failure_after_a_discard_stops_nobody(job, discarded):
    async def main():
        async with being_waited_for(job) as (group, steady, waiting):
            home = group if discarded == "child" else group.add(exeunt.Group())
            failing = await job(home, code=1)
            if discarded == "nested group":
                group.discard(home)
            else:
                home.discard(failing)
            await finish(failing)
            await finish(steady)
            ending = await waiting
            assert (ending.ok, ending.cause, steady.ending.reason) == (True, None, "exited")

    asyncio.run(main())


def test_a_failure_before_a_discard_counts(job):
    async def main():
        async with being_waited_for(job) as (group, _, waiting):
            await finish(failing := await job(group, code=1))
            group.discard(failing)
            ending = await waiting
            assert (ending.ok, ending.cause) == (False, failing)

    asyncio.run(main())


def test_a_child_that_moves_to_a_nested_group_is_still_followed(job):
    async def main():
        async with being_waited_for(job) as (group, _, waiting):
            failing = group.add(exeunt.Group()).add(await job(group, code=1))
            group.discard(failing)
            await finish(failing)
            assert (await waiting).cause is failing

    asyncio.run(main())


def test_a_discarded_child_is_freed(job):
    async def main():
        async with being_waited_for(job) as (group, _, _):
            await finish(child := await job(group))
            group.discard(child)
            child = weakref.ref(child)
            await finish(await job(group))  # by which time the wait has heard of the first
            gc.collect()
            assert child() is None

    asyncio.run(main())


def test_waits_that_are_given_up_do_not_pile_up(job):
    async def main():
        async with exeunt.Group() as group:
            await job(group)
            for _ in range(20):
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(group.wait(), 0.001)
            assert len(asyncio.all_tasks()) <= 2  # this one, and one that follows the child

    asyncio.run(main())
