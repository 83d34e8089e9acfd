import asyncio
import logging
import time
from unittest.mock import patch

import psutil
import pytest

import exeunt
import exeunt_fixture
from exeunt import rpc
from support.programs import programs_of
from support.wire import on_both_loops

program = programs_of(__file__)

HOST = exeunt_fixture.command("serve")
QUICK = exeunt.StopPlan(eof=0.1, grace=1, linger=0.1)
# Only the connection's own logic can end a wait before the test's time limit.
PATIENT = exeunt.StopPlan(eof=60, linger=60)


async def failures(*calls):
    return await asyncio.gather(*calls, return_exceptions=True)


@on_both_loops
async def test_many_calls_each_get_their_own_answer():
    async with rpc.connect(HOST) as connection:
        sent = [{"n": n, "text": "é\n\u2028" * (n % 7) ** 5} for n in range(500)]
        assert await asyncio.gather(*(connection.call("fixture/echo", p) for p in sent)) == sent


@on_both_loops
async def test_calls_larger_than_the_backlog_wait_their_turn_in_order():
    argv = program("check_the_order")
    async with rpc.connect(argv) as connection:
        calls = [connection.call("m", [n, "x" * (n % 2 * 3_000_000)]) for n in range(8)]
        earlier = asyncio.gather(*calls)
        await asyncio.sleep(0)
        while connection.child.stdin.transport.get_write_buffer_size():
            await asyncio.sleep(0)  # there is room now, but others have waited longer
        assert await connection.call("m", [8])
        assert all(await earlier)


@on_both_loops
async def test_an_error_answer_is_raised_and_the_host_carries_on():
    async with rpc.connect(HOST) as connection:
        with pytest.raises(rpc.RpcError, match="call initialize first") as caught:
            await connection.call("session/read")
        assert (caught.value.code, caught.value.kind) == (-32600, "notInitialized")
        assert await connection.call("fixture/echo", [1]) == [1]


@on_both_loops
async def test_what_cannot_be_sent_is_refused_and_spoils_nothing():
    async with rpc.connect(HOST, max_frame=1000) as connection:
        for params in (["x" * 1000], [object()], ["\ud83d"]):
            with pytest.raises(ValueError):
                await connection.call("fixture/echo", params)
        assert await connection.call("fixture/echo", [1]) == [1]


@pytest.mark.contained
@on_both_loops
async def test_last_answers_arrive_though_a_helper_holds_stdout_and_the_loop_was_blocked():
    argv = program("answer_fifty_and_exit")
    async with rpc.connect(argv, stop=PATIENT) as connection:
        size = await connection.call("size")
        calls = [asyncio.ensure_future(connection.call("m")) for _ in range(51)]
        await asyncio.sleep(0)
        await connection.notify("flush")
        while psutil.pid_exists(connection.child.pid):
            time.sleep(0.005)  # the answers and the exit now reach the loop together
        *answers, lost = await failures(*calls)
        await connection.stop(exeunt.Intent.force())
    assert answers == ["x" * size] * 50
    assert (lost.exit.code, lost.exit.stderr_tail) == (3, ("last words",))


@on_both_loops
async def test_a_large_last_answer_is_not_cut_by_the_exit():
    argv = program("answer_at_length_and_exit")
    async with rpc.connect(argv, stop=QUICK) as connection:
        assert len(await connection.call("m")) == 9_000_000


@on_both_loops
async def test_a_helper_that_floods_stdout_does_not_hide_the_exit():
    argv = program("exit_behind_a_flood")
    flooding = asyncio.Event()

    def slowly(method, params):
        flooding.set()
        time.sleep(0.002)  # so that the pipe is never empty

    async with rpc.connect(argv, stop=PATIENT, on_notification=slowly) as connection:
        await flooding.wait()
        [lost] = await failures(connection.call("m"))
        await connection.stop(exeunt.Intent.force())
    assert lost.exit.code == 7


@on_both_loops
async def test_a_host_that_never_reads_holds_senders_back_until_it_dies():
    argv = program("never_read")
    async with rpc.connect(argv, stop=PATIENT) as connection:
        await connection.call("up")
        big = ["x" * 500_000]
        for _ in range(40):  # a caller that gives up must not leave its bytes behind
            await failures(asyncio.wait_for(connection.call("m", big), 0.001))
        waiting = [asyncio.ensure_future(connection.notify("m", big)) for _ in range(40)]
        await asyncio.sleep(0)
        assert connection.child.stdin.transport.get_write_buffer_size() < 2_000_000
        psutil.Process(connection.child.pid).kill()  # not through exeunt, so the helper lives on
        assert {lost.exit.signal for lost in await failures(*waiting)} == {"SIGKILL"}
        await connection.stop(exeunt.Intent.force())


@on_both_loops
async def test_a_live_host_with_a_closed_pipe_fails_calls():
    for descriptor, pipe in enumerate(["stdin", "stdout"]):
        argv = program("close", descriptor)
        with patch("exeunt.rpc._pipes._EXIT_LAG", 0.05):
            async with rpc.connect(argv, stop=QUICK) as connection:
                for _ in range(2):
                    with pytest.raises(rpc.ConnectionClosed, match=f"running, but its {pipe}"):
                        await connection.call("m", ["x" * 900_000])


@pytest.mark.linux  # only Linux tells a writer at once
@on_both_loops
async def test_a_host_that_closes_stdin_on_an_unread_call_fails_it():
    argv = program("close_stdin_on_a_call")
    with patch("exeunt.rpc._pipes._EXIT_LAG", 0.05):
        async with rpc.connect(argv, stop=QUICK) as connection:
            with pytest.raises(rpc.ConnectionClosed, match="running, but its stdin"):
                await connection.call("m")


@on_both_loops
async def test_calls_during_and_after_a_stop_fail_with_the_exit():
    async with rpc.connect(HOST) as connection:
        await connection.call("initialize")
        await connection.stop()
        for lost in await failures(connection.call("m"), connection.notify("m")):
            assert lost.exit.kind == "clean_shutdown"


@on_both_loops
async def test_a_notification_sent_just_before_a_stop_arrives():
    argv = program("log_the_method")
    async with rpc.connect(argv) as connection:
        await connection.notify("goodbye")
        assert (await connection.child.stop()).exit.stderr_tail == ("goodbye",)


@on_both_loops
async def test_a_late_answer_to_an_abandoned_call_is_dropped():
    argv = program("answer_both_late")
    async with rpc.connect(argv) as connection:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(connection.call("m"), 0.001)
        assert (await connection.call("m"), connection.bad_frames) == (2, 0)


@on_both_loops
async def test_an_unusable_answer_fails_its_call_alone():
    argv = program("answer_badly")
    seen = []
    async with rpc.connect(argv, max_frame=1000, on_bad_frame=seen.append) as peer:
        for reason in ("over the limit", "not JSON", "neither"):
            with pytest.raises(rpc.ProtocolError, match=reason):
                await peer.call("m")
        assert await peer.call("m") == "fine"
    assert len(seen) == peer.bad_frames == 9


@on_both_loops
async def test_a_burst_of_notifications_is_delivered_whole_past_a_failing_callback():
    argv = program("notify_in_a_burst")
    seen = []

    def notified(method, params):
        seen.append(params)
        assert params != 3

    with patch.object(logging.getLogger("exeunt.rpc"), "exception") as logged:
        async with rpc.connect(argv, on_notification=notified) as connection:
            await connection.call("m")
    assert (seen, logged.call_count) == (list(range(20_000)), 1)


@on_both_loops
async def test_every_request_from_the_host_is_answered():
    argv = program("ask_five_things")

    async def double(params):
        return params * 2

    async def refuse(params):
        raise rpc.RpcError(7, "no")

    async def fail(params):
        raise KeyError

    async def unsendable(params):
        return object()

    handlers = {"double": double, "refuse": refuse, "break": fail, "unsendable": unsendable}
    async with rpc.connect(argv, handlers=handlers) as connection:
        assert await connection.call("m") == {
            "double": 42,
            "refuse": 7,
            "break": -32603,
            "unsendable": -32603,
            "unknown": -32601,
        }


@on_both_loops
async def test_open_requests_are_capped_and_end_with_the_host():
    argv = program("ask_too_much")
    handlers = {"wait": lambda _: asyncio.Event().wait()}
    async with rpc.connect(argv, handlers=handlers) as connection:
        refusal = await connection.call("m")
    assert (refusal["id"], refusal["error"]["data"]["kind"]) == (1024, "overloaded")


@on_both_loops
async def test_a_burst_of_requests_that_are_quick_to_answer_is_not_refused():
    async def at_once(_):
        return 1

    async with rpc.connect(program("ask_in_a_burst"), handlers={"a": at_once}) as connection:
        assert await connection.call("m") == 5000


@on_both_loops
async def test_an_answer_behind_a_flood_of_requests_outlasts_the_hosts_exit():
    handlers = {"wait": lambda _: asyncio.Event().wait()}
    async with rpc.connect(program("ask_too_much_and_exit"), handlers=handlers) as connection:
        assert await connection.call("m") == "last"


@on_both_loops
async def test_replies_to_a_host_that_asks_and_never_reads_are_bounded():
    argv = program("ask_and_never_read")
    async with rpc.connect(argv, max_frame=1000, stop=QUICK) as connection:
        await connection.call("m")
        assert connection.child.stdin.transport.get_write_buffer_size() < 2_000_000
        assert connection.bad_frames > 0


def test_a_connection_needs_both_pipes():
    async def attempt():
        async with exeunt.spawn(HOST) as child:
            rpc.Connection(child)

    with pytest.raises(ValueError, match="stdin=PIPE and stdout=PIPE"):
        asyncio.run(attempt())


@on_both_loops
async def test_a_request_is_answered_though_its_error_is_unsendable_or_its_work_was_cancelled():
    argv = program("ask_back")

    async def unsendable(params):
        raise rpc.RpcError(7, "no", object())

    async def cancelled(params):
        (work := asyncio.Future()).cancel()
        await work

    handlers = {"unsendable": unsendable, "cancelled": cancelled}
    for method in handlers:
        async with rpc.connect(argv, handlers=handlers) as connection:
            assert (await connection.call(method))["error"]["code"] == -32603


@on_both_loops
async def test_a_callback_that_would_never_run_is_refused():
    for opener in (rpc.connect, rpc.open_host):
        for name in ("on_notification", "on_bad_frame"):
            with pytest.raises(TypeError, match=f"{name} is never awaited"):
                async with opener(HOST, **{name: failures}):
                    pass


@on_both_loops
async def test_a_flood_of_short_lines_is_skipped_in_bulk_and_costs_no_answer():
    argv = program("answer_amid_noise")
    seen = []
    async with rpc.connect(argv, on_bad_frame=seen.append) as connection:
        assert await connection.call("m") == "found"
    assert connection.bad_frames == sum(frame.lines for frame in seen) == 1_000_000
    assert len(seen) < 100_000


@on_both_loops
async def test_a_reply_that_is_ready_goes_out_before_the_block_closes_stdin():
    saved = asyncio.Event()

    async def save(params):
        saved.set()
        return 7

    argv = program("ask_and_exit_with_the_answer")
    async with rpc.connect(argv, handlers={"save": save}) as connection:
        await saved.wait()
    assert connection.child.exit.code == 7

    saved.clear()
    async with exeunt.spawn(argv, stdin=exeunt.PIPE, stdout=exeunt.PIPE) as child:
        connection = rpc.Connection(child, handlers={"save": save})
        await saved.wait()
    assert child.exit.code == 7
    await connection.stop()  # its reading ends some turns of the loop after the child
