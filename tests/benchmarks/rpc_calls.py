"""JSON-RPC round trips a second: exeunt and the official MSP client, interleaved on one host."""

import asyncio
import statistics
import sys
import time

from muse_code.connection import Connection, MuseServeChild

from exeunt import rpc

# The host does next to nothing, so that the clients are what is measured.
HOST = r"""
import os, re, signal
signal.alarm(600)
ids, rest = re.compile(rb'"id": ?(\d+)'), b""
while data := os.read(0, 65536):
    lines, _, rest = (rest + data).rpartition(b"\n")
    answer = b'{"jsonrpc":"2.0","id":%b,"result":{"session":{"sessionId":"session-1"}}}\n'
    os.write(1, b"".join([answer % id for id in ids.findall(lines)]))
"""
ARGV = [sys.executable, "-I", "-S", "-c", HOST]
PARAMS = {"sessionId": "session-1", "excludeItems": True}


async def rate(call, in_flight, calls):
    async def caller():
        for _ in range(calls // in_flight):
            result = await call("session/read", PARAMS)
        assert result == {"session": {"sessionId": "session-1"}}

    start = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(in_flight)))
    return calls / (time.perf_counter() - start)


async def main(rounds=9):
    child = await MuseServeChild.spawn(ARGV[0], args=ARGV[1:])
    muse = Connection(child._transport)
    try:
        async with rpc.connect(ARGV) as ours:
            for in_flight, calls in ((1, 2048), (64, 8192)):
                pairs = [
                    [await rate(call, in_flight, calls) for call in (ours.call, muse.request)]
                    for _ in range(rounds)
                ]
                mine, theirs = map(statistics.median, zip(*pairs, strict=True))
                rates = f"exeunt {mine:,.0f}/s, muse-code-sdk {theirs:,.0f}/s"
                print(f"{in_flight:>2} in flight: {rates} ({mine / theirs:.1f}x)")
    finally:
        await muse.close()


if __name__ == "__main__":
    asyncio.run(main())
