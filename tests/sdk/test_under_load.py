"""Many children at once: the loop stays free, and keepers are reused and then let go."""

import asyncio
import contextlib
import gc
import itertools
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import exeunt
from exeunt._asyncio.spawn import _STARTS_AT_ONCE
from exeunt._owner import live, pool
from exeunt._owner.output import Output
from exeunt.interrupts import Cancelled, Token
from support.owners import keeper_of
from support.stopping import until

pytestmark = pytest.mark.posix

SLEEP = ["sleep", "40"]


@pytest.mark.parametrize("grouped", [False, True])
def test_other_tasks_run_in_the_middle_of_a_burst(grouped, loop_factory):
    async def main():
        async with exeunt.Group() as group:
            owner, counts = group if grouped else exeunt, [len(live.trees)]
            burst = asyncio.gather(*(owner.spawn(SLEEP) for _ in range(30)))
            while not burst.done():
                await asyncio.sleep(0)
                counts.append(len(live.trees))
            for child in burst.result():
                group.add(child)
        return [after - before for before, after in itertools.pairwise(counts)]

    with asyncio.Runner(loop_factory=loop_factory) as runner:
        starts_in_each_turn = runner.run(main())
    assert 0 < max(starts_in_each_turn) <= _STARTS_AT_ONCE


def test_a_start_that_is_cancelled_while_it_waits_its_turn_runs_nothing(tmp_path):
    async def main():
        runs = [asyncio.create_task(exeunt.run(["touch", tmp_path / str(n)])) for n in range(30)]
        await asyncio.sleep(0)
        for each in runs[::2]:
            each.cancel()
        await asyncio.wait(runs)

    asyncio.run(main())
    assert sorted(int(path.name) for path in tmp_path.iterdir()) == list(range(1, 30, 2))


@contextlib.contextmanager
def a_wave_that_has_ended():
    """Yields the keepers of 12 children that have ended, while 8 others still run."""
    pool.shared(identity=None)  # so that the next start has a pool with no past
    with exeunt.sync.Group() as others:
        for _ in range(8):
            others.spawn(SLEEP)
        with exeunt.sync.Group() as wave:
            keepers = {keeper_of(wave.spawn(SLEEP).pid) for _ in range(12)}
        yield keepers


@pytest.mark.contained  # a keeper that may have lost a daemon is never used again
def test_the_keepers_of_one_wave_serve_the_next_and_few_outlast_the_load():
    with a_wave_that_has_ended() as keepers, exeunt.sync.Group() as wave:
        assert {keeper_of(wave.spawn(SLEEP).pid) for _ in range(12)} == keepers
    assert len(pool._shared._idle) == pool._FEW_IDLE


@pytest.mark.contained
def test_a_start_succeeds_although_every_idle_keeper_was_killed():
    with a_wave_that_has_ended() as keepers:
        for keeper in keepers:
            keeper.kill()
        assert exeunt.sync.run(["true"]).ok


def test_a_run_whose_token_is_cancelled_while_it_waits_its_turn_runs_nothing(tmp_path):
    async def main():
        token, argv = Token(), ["touch", tmp_path / "ran"]
        runs = asyncio.gather(
            *(exeunt.run(argv, token=token) for _ in range(30)), return_exceptions=True
        )
        await asyncio.sleep(0)
        token.cancel()
        return await runs

    assert {type(each) for each in asyncio.run(main())} == {Cancelled}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("use", ["run", "spawn"])
def test_output_that_nobody_holds_is_freed_without_a_garbage_collection(use, loop_factory):
    async def main():
        argv = ["head", "-c", "5000000", "/dev/zero"]
        for _ in range(5):
            if use == "run":
                await exeunt.run(argv)
            else:
                async with exeunt.spawn(argv, stdout=exeunt.PIPE) as child:
                    await child.wait()

    gc.disable()
    tracemalloc.start()
    try:
        with asyncio.Runner(loop_factory=loop_factory) as runner:
            runner.run(main())
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < 5_000_000


def test_a_dropped_child_is_collected_behind_many_that_still_run():
    reader, writer = os.pipe()
    for _ in range(2 * live._LOOKS):
        exeunt.sync.spawn(["cat"], stdin=reader)
    link = exeunt.sync.spawn(["true"])._link
    until(lambda: exeunt.sync.run(["true"]) and link not in live.trees)
    assert len(live._dropped) >= 2 * live._LOOKS
    os.close(reader), os.close(writer)
    until(lambda: live.collect() or not live._dropped)


def test_a_pipe_that_another_thread_closes_under_a_wait_is_no_error(monkeypatch):
    """The close falls between the wait's look at `done` and its call to `fileno`."""
    with exeunt.sync.spawn(["sleep", "40"], stdout=exeunt.PIPE) as child:
        child.stdout.close()
        with monkeypatch.context() as patch, pytest.raises(TimeoutError):
            patch.setattr(Output, "done", False)
            child.wait(timeout=0)


def test_a_burst_holds_the_descriptors_of_only_a_few_starts(loop_factory):
    async def main():
        async with exeunt.Group() as group:
            burst, most = asyncio.gather(*(group.spawn(SLEEP) for _ in range(60))), 0
            while not burst.done():
                await asyncio.sleep(0)
                most = max(most, sum(not child.pid for child in group.members))
        return most

    with asyncio.Runner(loop_factory=loop_factory) as runner:
        assert 0 < runner.run(main()) <= _STARTS_AT_ONCE


def test_the_long_writes_of_threads_that_share_a_child_are_not_mixed():
    lines = [letter * 200_000 for letter in "abcd" * 5]
    with exeunt.sync.spawn(["cat"], stdin=exeunt.PIPE, stdout=exeunt.PIPE) as child:
        with ThreadPoolExecutor(4) as threads:
            threads.map(child.stdin.write, [f"{line}\n".encode() for line in lines])
            came = [*itertools.islice(child.lines(), len(lines))]
    assert [len(set(line)) for line in came] == [1] * len(lines)
