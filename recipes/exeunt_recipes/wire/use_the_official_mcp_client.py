"""Use the official MCP client, and leave no server behind

The official Python client leaves a server's helpers running when it closes. If the server dies
while a helper holds its stdout, the call hangs. Take `stdio_client` from `exeunt.mcp`, and keep the
rest of your code. It needs the extra `exeunt[mcp]`.

Symptoms: MCP server processes pile up; browser left running after the MCP client closed; call_tool
hangs when the server crashes; Connection closed with no reason
"""

import asyncio
import importlib.util

import exeunt_fixture
from exeunt_kit import Lab, NotApplicable, segment


async def greet(argv: list[str]) -> str:
    """Return the protocol version that a server speaks, or else how it died."""
    from mcp import Client, MCPError, StdioServerParameters

    # isort: split
    from exeunt.mcp import stdio_client

    transport = stdio_client(StdioServerParameters(command=argv[0], args=argv[1:]))
    try:
        async with Client(transport) as client:
            answer = f"it speaks MCP {client.protocol_version}"
    except* MCPError:
        if transport.exit is None:
            raise
        answer = transport.exit.explain()
    return answer


def _need_mcp() -> None:
    if importlib.util.find_spec("mcp") is None:
        raise NotApplicable('the mcp package is not installed: pip install "exeunt[mcp]"')


@segment(
    "The server's helper goes with it",
    rule="mcp-client-leaves-nothing",
    needs_containment=True,
    timeout=60,
)
async def helper(lab: Lab) -> None:
    """This server starts a helper in a session of its own, as one that drives a browser does. The
    server ends when its stdin closes, and exeunt ends the helper."""
    _need_mcp()
    script = 'setsid sleep 50 & echo $! > helper; exec "$@"'
    answer = await greet(["sh", "-c", script, "sh", *lab.command("subject", "mcp")])
    lab.observe(answer=answer)
    assert answer.startswith("it speaks MCP")
    assert not lab.alive(int((lab.tmp / "helper").read_text()))


@segment(
    "A death fails the call, and you learn why",
    rule="death-reaches-waiters",
    platforms="posix",
    timeout=60,
)
async def death(lab: Lab) -> None:
    """This server dies on the first request, and its helper keeps stdout open."""
    _need_mcp()
    script = "sleep 50 & read request; echo 'no API key' >&2; exit 3"
    answer = await greet(["sh", "-c", script])
    lab.observe(answer=answer)
    assert "code 3" in answer and "no API key" in answer


if __name__ == "__main__":
    print(asyncio.run(greet(exeunt_fixture.command("subject", "mcp"))))
