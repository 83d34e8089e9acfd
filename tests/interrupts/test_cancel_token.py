import asyncio
import math
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import exeunt
import exeunt_fixture
from exeunt.interrupts import Cancelled, Interrupts, Token


@pytest.fixture(params=["asyncio", "uvloop"][: 1 if sys.platform == "win32" else 2])
def run(request):
    return __import__(request.param).run


def test_the_first_reason_stays_and_passes_except_exception():
    token = Token()
    token.check()
    token.cancel("first")
    token.cancel("second")
    with pytest.raises(Cancelled, match="first") as caught:
        token.check()
    assert caught.value.signal is None
    assert not isinstance(caught.value, Exception)


def test_waits_run_out_without_a_cancel_and_leave_nothing_behind():
    token = Token()
    assert [token.wait(seconds) for seconds in (-1, 0, 0.001)] == [False] * 3
    token.sleep(0.001)
    assert not token._callbacks


def test_a_cancel_ends_every_wait():
    token = Token()
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(token.wait, seconds) for seconds in (None, 60, math.inf)]
        sleep = pool.submit(token.sleep, 60)
        token.cancel()
        assert [wait.result(10) for wait in waits] == [True] * 3
        assert isinstance(sleep.exception(10), Cancelled)


def test_callbacks_run_once_though_one_fails_and_withdrawn_ones_never():
    token, calls = Token(), []
    token.on_cancel(lambda: calls.append("before"))
    token.on_cancel(lambda: 1 / 0)
    token.on_cancel(lambda: calls.append("after"))
    token.on_cancel(lambda: calls.append("withdrawn"))()
    with pytest.raises(ZeroDivisionError):
        token.cancel()
    token.cancel()
    token.on_cancel(lambda: calls.append("late"))
    assert sorted(calls) == ["after", "before", "late"]


def test_a_callback_that_races_with_the_cancel_runs_exactly_once():
    for _ in range(300):
        token, calls = Token(), []
        thread = threading.Timer(0, token.cancel)
        thread.start()
        for number in range(50):
            token.on_cancel(lambda calls=calls, number=number: calls.append(number))
        thread.join()
        assert sorted(calls) == list(range(50))


def test_async_waits_hear_another_thread(run):
    async def main():
        token = Token()
        assert not await token.wait_async(0.001)
        waits = asyncio.gather(token.wait_async(), token.sleep_async(60), return_exceptions=True)
        await asyncio.to_thread(token.cancel)
        return await asyncio.wait_for(waits, 10)

    waited, slept = run(main())
    assert waited is True
    assert isinstance(slept, Cancelled)


def test_run_waits_for_the_work_to_unwind_and_starts_nothing_once_cancelled(run):
    token, log = Token(), []

    async def work():
        log.append("started")
        try:
            token.cancel()
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0)
            log.append("unwound")

    async def main():
        for _ in range(2):
            with pytest.raises(Cancelled):
                await token.run(work())

    run(main())
    assert log == ["started", "unwound"]


def test_run_gives_the_result_of_work_that_finished_first(run):
    token = Token()

    async def work():
        token.cancel()
        return 7

    assert run(token.run(work())) == 7


def test_run_does_not_swallow_the_cancellation_of_its_caller(run):
    async def main():
        token = Token()
        task = asyncio.create_task(token.wait_async())
        await asyncio.sleep(0)
        token.cancel()
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert run(main())


def test_a_token_stops_a_child_and_a_group_but_not_a_withdrawn_one():
    token, argv = Token(), exeunt_fixture.command("serve-fixture")
    with (
        exeunt.sync.spawn(argv) as child,
        exeunt.sync.spawn(argv) as spared,
        exeunt.sync.Group() as group,
    ):
        member = group.spawn(argv)
        token.stops(child)
        token.stops(group, exeunt.Intent.force())
        token.stops(spared)()
        token.cancel()
        assert child.ended().reason == "cancelled"
        assert member.ended().rung == "kill"
        assert spared.stop().reason == "requested"


def test_a_callback_that_would_never_run_is_refused():
    async def release(): ...

    scope = Interrupts()
    with pytest.raises(TypeError, match="the callback is never awaited"):
        Token().on_cancel(release)
    with pytest.raises(TypeError, match="the hook is never awaited"):
        scope.on_force_quit(asyncio.Event().wait)
    with (
        pytest.raises(TypeError, match="release is never awaited"),
        scope.holding("a lease", remedy="wait", release=release),
    ):
        pass
