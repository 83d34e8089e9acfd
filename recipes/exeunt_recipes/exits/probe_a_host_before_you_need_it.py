"""Probe a host before you need it

A host with an empty stdin starts up, sees EOF and ends. That makes a cheap health check for an
installer or a `doctor` command: whatever would stop the host from serving shows in its exit code.
This journey reaches every row of `tables.SERVE` that way, on the fixture host.

Symptoms: check that the agent host is installed properly; muse serve exit codes; another instance
is already running
"""

import asyncio
import os

import exeunt
import exeunt_fixture
from exeunt import rpc
from exeunt_kit import Lab, segment


async def probe(argv: list[str], env: dict[str, str] | None = None) -> exeunt.Exit:
    """Start the host with nothing to do, and return how it ended."""
    result = await exeunt.run(argv, env=env, table=exeunt.tables.SERVE, timeout=60)
    if result.timed_out:
        raise exeunt.Failed(result)  # its exit tells of our stop, and not of its health
    return result.exit


def _row(exit: exeunt.Exit) -> tuple[int | None, str, str | None]:
    return exit.code, exit.kind, exit.retry


@segment("Each way to fail at start-up has its own code", rule="exit-serve-table")
async def start_up(lab: Lab) -> None:
    """A healthy host, a lease in a missing folder, a bad flag, a corrupt configuration and a closed
    gate. Exit 3 is shown on the fixture only: the real host is documented to give 1 there."""
    (lab.tmp / "corrupt.json").write_text("{ not json")
    exits = await asyncio.gather(
        probe(lab.host()),
        probe(lab.host("--lease", "missing/lease")),
        probe(lab.host("--no-such-flag")),
        probe(lab.host("--config", "corrupt.json")),
        probe(lab.host(), os.environ | {"MUSE_EXPERIMENTAL_SDK_ENABLED": "off"}),
    )
    lab.observe(**{str(exit.kind): {"code": exit.code, "retry": exit.retry} for exit in exits})
    assert [_row(exit) for exit in exits] == [
        (0, "clean_shutdown", None),
        (1, "unhandled_error", None),
        (2, "usage_error", "never"),
        (3, "config_error", "fix-config"),
        (5, "sdk_surface_unavailable", "never"),
    ]
    assert all(exit.stderr_tail for exit in exits[1:])


@segment("Exit 4 lasts as long as the other host does", rule="exit-serve-table")
async def lease(lab: Lab) -> None:
    """The lease is a lock on a file, so it is free again even when its holder was killed."""
    async with rpc.open_host(lab.host("--lease", "lease")) as holder:
        held = await probe(lab.host("--lease", "lease"))
        await holder.stop(exeunt.Intent.force())
    freed = await probe(lab.host("--lease", "lease"))
    lab.observe(held=held.kind, retry=held.retry, afterwards=freed.kind)
    assert _row(held) == (4, "lease_unavailable", "after-lease-release")
    assert freed.kind == "clean_shutdown"


@segment("Anything else is a crash", rule="exit-serve-table", platforms="posix")
async def crash(lab: Lab) -> None:
    """The table makes no claim about whether a retry would help."""
    by_code = await probe(lab.fixture("--exit-code", 6))
    by_signal = await probe(lab.fixture("--signal", "ABRT"))
    lab.observe(code_6=by_code.kind, sigabrt=by_signal.kind)
    assert (_row(by_code), _row(by_signal)) == ((6, "crash", None), (None, "crash", None))


async def main() -> None:
    host = exeunt_fixture.command("serve")
    for argv in (host, [*host, "--config", "missing.json"]):
        print((await probe(argv)).explain())


if __name__ == "__main__":
    asyncio.run(main())
