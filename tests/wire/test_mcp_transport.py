"""`exeunt.mcp.stdio_client`, under the official session and client, and as bare streams."""

import asyncio
import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

import anyio
import psutil
import pytest
from mcp import Client, ClientSession, MCPError, StdioServerParameters, types
from mcp.shared.message import SessionMessage

import exeunt
from exeunt.mcp import stdio_client
from support.owners import QUICK, all_end, living, owner
from support.programs import programs_of
from support.wire import on_both_loops

pytestmark = pytest.mark.posix
program = programs_of(__file__)
REAL = StdioServerParameters(
    command=sys.executable, args=[str(Path(__file__).parent / "programs/mcp_server.py")]
)
PATIENT = exeunt.StopPlan(eof=60, grace=60, linger=0)


def odd(name, *arguments, **settings):
    command, *args = program(name, *arguments)
    return StdioServerParameters(command=command, args=args, **settings)


def notification(**params):
    return SessionMessage(types.JSONRPCNotification(jsonrpc="2.0", method="n", params=params))


@asynccontextmanager
async def session_on(transport):
    async with transport as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield session


@pytest.mark.contained
@pytest.mark.parametrize("opener", [session_on, Client])
def test_a_real_server_works_ends_by_eof_and_leaves_no_daemon(opener):
    async def main():
        async with opener(transport) as client:
            result = await client.call_tool("repeat", {"times": 11_000_000})
            assert len(result.content[0].text) == 11_000_000
            result = await client.call_tool("start_daemon", {})
            return psutil.Process(int(result.content[0].text))

    transport = stdio_client(REAL, errlog := io.StringIO(), stop=PATIENT)
    assert not living([asyncio.run(main())])
    assert (transport.exit.code, transport.child.ending.leftovers != ()) == (0, True)
    assert errlog.getvalue().endswith("clean exit\n")


def test_a_crash_is_explained_on_the_error_that_leaves_the_block():
    async def main():
        async with Client(transport) as client:
            await client.call_tool("crash")

    transport = stdio_client(REAL, exeunt.DEVNULL)
    with pytest.raises(Exception) as caught:
        asyncio.run(main())
    assert caught.group_contains(MCPError, match="Connection closed")
    assert "out of glue" in caught.value.__notes__[0] and transport.exit.code == 9


@on_both_loops
async def test_a_death_fails_calls_while_a_helper_holds_the_pipes():
    for size in (1, 3_000_000):  # the larger one leaves later calls waiting for room
        transport = stdio_client(odd("die_behind_a_stubborn_helper"), exeunt.DEVNULL, stop=PATIENT)
        async with session_on(transport) as session:
            calls = [session.call_tool("t", {"text": "x" * size}) for _ in range(3)]
            for error in await asyncio.gather(*calls, return_exceptions=True):
                assert error.code == types.CONNECTION_CLOSED
            assert (transport.exit.code, transport.exit.stderr_tail) == (9, ("out of glue",))
            assert transport.child.ending is None
            transport.child.send(exeunt.Intent.force())


@on_both_loops
async def test_a_server_that_closes_its_stdin_fails_calls():
    with patch("exeunt.rpc._pipes._EXIT_LAG", 0.05):
        async with session_on(stdio_client(odd("close_stdin"), stop=QUICK)) as session:
            with pytest.raises(MCPError, match="Connection closed"):
                await session.call_tool("t", {"text": "x" * 900_000})


@on_both_loops
async def test_a_cancelled_client_waits_for_its_server_to_be_ended():
    transport = stdio_client(odd("ignore_everything"), stop=QUICK)
    with anyio.CancelScope() as scope:
        async with transport as (incoming, _):
            await incoming.receive()
            scope.cancel()
            await incoming.receive()
    assert scope.cancelled_caught and transport.exit.kind == "killed"


def test_a_killed_client_takes_its_server_with_it():
    with owner(program("hold_a_server", *program("ignore_everything"))) as client:
        server = psutil.Process(int(client.stdout.readline()))
        client.send_signal(signal.SIGKILL)
        all_end([server])


@on_both_loops
async def test_a_slow_reader_gets_all_that_a_dead_server_wrote():
    transport = stdio_client(odd("notify", 3000))
    async with transport as (incoming, _):
        await transport.child.wait()
        assert incoming.statistics().current_buffer_used < 100
        assert [each.message.params["n"] async for each in incoming] == list(range(3000))


@on_both_loops
async def test_at_the_end_what_was_sent_arrives_and_unread_output_holds_nothing_up():
    transport = stdio_client(odd("talk_on_after_eof"), exeunt.DEVNULL, stop=PATIENT)
    async with transport as (_, outgoing):
        for _ in range(5):
            await outgoing.send(notification(text="x" * 100_000))
    assert (transport.exit.code, transport.exit.stderr_tail) == (0, ("5",))
    with pytest.raises(anyio.ClosedResourceError):
        await outgoing.send(notification())


@on_both_loops
async def test_errlog_gets_every_byte():
    for as_descriptor in (False, True):
        with tempfile.TemporaryFile("w+") as log:
            async with stdio_client(odd("log_much"), log.fileno() if as_descriptor else log):
                pass
            assert os.pread(log.fileno(), 1 << 22, 0) == bytes(range(256)) * 10_000


@on_both_loops
async def test_an_errlog_that_does_not_block_gets_every_byte_too():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with open(reader, "rb") as log, ThreadPoolExecutor() as threads:
        copied = threads.submit(log.read)
        with open(writer, "wb") as errlog:
            async with stdio_client(odd("log_much"), errlog):
                pass
        assert copied.result() == bytes(range(256)) * 10_000


@on_both_loops
async def test_an_errlog_of_bytes_in_memory_gets_them():
    async with stdio_client(odd("log_much"), log := io.BytesIO()):
        pass
    assert log.getvalue() == bytes(range(256)) * 10_000


def test_an_errlog_that_nobody_reads_does_not_hold_up_the_loops_end(caplog, monkeypatch):
    async def main():
        async with stdio_client(odd("log_much"), writer, stop=PATIENT):
            pass

    monkeypatch.setattr("exeunt.mcp._LOG_LAG", 0.1)
    (reader, writer), before = os.pipe(), set(threading.enumerate())
    asyncio.run(main())
    os.close(reader)
    for thread in set(threading.enumerate()) - before:
        thread.join()
    os.close(writer)
    assert "the rest is dropped" in caplog.text


def test_an_errlog_that_fails_is_reported_and_costs_no_tail(caplog):
    async def main():
        async with transport:
            pass

    with open(os.devnull) as unwritable:
        transport = stdio_client(odd("log_much"), unwritable, stop=PATIENT)
        asyncio.run(main())
    assert "can no longer be copied" in caplog.text and transport.exit.stderr_tail


def test_the_server_gets_the_safe_variables_and_its_own(monkeypatch, tmp_path):
    async def main():
        server = odd("show_surroundings", env={"GIVEN": "yes"}, cwd=tmp_path)
        async with stdio_client(server) as (incoming, _):
            return (await incoming.receive()).message.params

    monkeypatch.setenv("SECRET", "no")
    seen = asyncio.run(main())
    assert (seen["env"]["GIVEN"], seen["env"]["PATH"]) == ("yes", os.environ["PATH"])
    assert "SECRET" not in seen["env"] and seen["cwd"] == str(tmp_path)


@on_both_loops
async def test_each_encoding_is_used_both_ways_however_the_bytes_are_split():
    for encoding in ("utf-8", "latin-1", "utf-16-le"):
        async with stdio_client(odd("echo", encoding=encoding)) as (incoming, outgoing):
            for _ in range(2):
                await outgoing.send(notification(text="é\n"))
                assert (await incoming.receive()).message.params == {"text": "é\n"}


@on_both_loops
async def test_text_that_cannot_be_encoded_is_refused():
    async with stdio_client(odd("echo", encoding="ascii")) as (_, outgoing):
        with pytest.raises(UnicodeEncodeError):
            await outgoing.send(notification(text="é"))


@on_both_loops
async def test_a_bad_byte_is_replaced_or_fails_its_call():
    async with stdio_client(odd("answer_in_latin_1")) as (incoming, _):
        assert (await incoming.receive()).message.result == {"a": "\ufffd"}
    strict = odd("answer_in_latin_1", encoding_error_handler="strict")
    async with stdio_client(strict) as (incoming, _):
        answer = (await incoming.receive()).message
        assert (answer.id, answer.error.code) == (1, types.PARSE_ERROR)


@on_both_loops
async def test_no_call_waits_on_an_answer_that_came():
    def ping():
        return session.send_request(types.PingRequest(), types.EmptyResult)

    with patch("exeunt.mcp._wire.DOUBT", 0.05):
        async with session_on(stdio_client(odd("answer_oddly"))) as session:
            for _ in range(3):
                await ping()
            for _ in range(4):
                with pytest.raises(MCPError, match="skipped"):
                    await ping()
            await ping()


@on_both_loops
async def test_what_cannot_start_is_named():
    with pytest.raises(FileNotFoundError, match="not on PATH"):
        async with stdio_client(StdioServerParameters(command="no-such-server")):
            pass
    with pytest.raises(TypeError, match="env is no option"):
        stdio_client(REAL, env={})


def test_without_the_package_the_error_names_the_extra():
    sdk = Path(exeunt.__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-S", "-c", "import exeunt.mcp"], cwd=sdk, capture_output=True, text=True
    )
    assert 'pip install "exeunt[mcp]"' in done.stderr
