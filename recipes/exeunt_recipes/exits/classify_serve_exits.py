"""Classify the exits of an agent host

"The agent failed" can mean three things: its host never ran, its host ended, or one turn went
wrong while the host carries on. Each needs a different response, and none should be guessed from
the text on stderr. This journey meets all three.

`tables.SERVE` is the exit contract of `muse serve`, a host of the Muse Session Protocol. The
fixture host stands in for it here.

Symptoms: agent host exits at start-up; muse serve exit code 5; a failed turn restarts the host
"""

import asyncio
import errno
import json
import os
from collections.abc import AsyncIterator

import pytest

import exeunt
import exeunt_fixture
from exeunt import Retry, rpc
from exeunt_kit import Lab, segment

GATE = "MUSE_EXPERIMENTAL_SDK_ENABLED"


def advise_on_exit(exit: exeunt.Exit) -> str:
    match exit.retry:
        case Retry.NEVER:
            return "do not start it this way again"
        case Retry.FIX_CONFIG:
            return "fix its configuration, then start it again"
        case Retry.AFTER_LEASE_RELEASE:
            return "start it again when the other host has gone"
    return "nothing to do" if exit.kind == "clean_shutdown" else "read its stderr"


def advise_on_turn(outcome: rpc.TurnOutcome) -> str:
    if rpc.is_launch_failure(outcome):
        return "the turn never started; keep the host"
    if outcome.error is not None:
        return f"the turn failed ({exeunt.printable(outcome.error.message)}); keep the host"
    return f"the turn ended as {exeunt.printable(outcome.terminal)}"


async def ask(argv: list[str], prompt: str, env: dict[str, str] | None = None) -> str:
    """Run one turn on a fresh host, and say what came of it."""
    try:
        async with rpc.open_host(argv, env=env) as host:
            session = await host.start_session()
            turn = await session.start_turn(prompt)
            return advise_on_turn(await turn.outcome())
    except rpc.HostExited as error:
        return f"the host ended ({error.exit.kind}); {advise_on_exit(error.exit)}"
    except OSError as error:  # TimeoutError too: it ran, but never shook hands
        return f"the host could not be started: {error}"


async def _refusal(argv: list[str], env: dict[str, str] | None = None) -> exeunt.Exit:
    with pytest.raises(rpc.HostExited) as caught:
        async with rpc.open_host(argv, env=env):
            pass
    return caught.value.exit


@segment("With the gate off, the host exits 5: never retry", rule="gate-answers-first")
async def gate_is_off(lab: Lab) -> None:
    """The gate answers before any argument is parsed, so even a bad flag gives 5 and not 2."""
    exit = await _refusal(lab.host("--no-such-flag"), os.environ | {GATE: "off"})
    lab.observe(code=exit.code, kind=exit.kind, retry=exit.retry, stderr=exit.stderr_tail)
    assert (exit.code, exit.kind, exit.retry) == (5, "sdk_surface_unavailable", "never")
    assert GATE in exit.stderr_tail[-1]
    assert advise_on_exit(exit) == "do not start it this way again"


@segment("A missing binary raises, and has no exit", rule="spawn-failure-is-no-exit")
async def missing_binary(lab: Lab) -> None:
    """No process ran, so there is no status to classify. Nothing invents a 127 for it."""
    with pytest.raises(FileNotFoundError) as caught:
        await _refusal(["no-such-host"])
    lab.observe(raised=caught.type.__name__)
    assert caught.value.errno == errno.ENOENT
    assert (await ask(["no-such-host"], "hello")).startswith("the host could not be started")


@segment("Exit 3 is a configuration error", rule="exit-serve-table")
async def corrupt_config(lab: Lab) -> None:
    """This is shown on the fixture only: the real host is documented to answer a corrupt
    configuration with 1."""
    (lab.tmp / "config.json").write_text("{ not json")
    exit = await _refusal(lab.host("--config", "config.json"))
    lab.observe(code=exit.code, kind=exit.kind, retry=exit.retry, advice=advise_on_exit(exit))
    assert (exit.code, exit.kind, exit.retry) == (3, "config_error", "fix-config")


@segment("A logged-out host starts", rule="failed-turn-is-no-exit")
async def session(lab: Lab) -> AsyncIterator[rpc.Session]:
    """Missing credentials are not a configuration error. The handshake works, and so does a
    session."""
    async with rpc.open_host(lab.host("--logged-out", "--end-record", "end.json")) as host:
        session = await host.start_session()
        lab.observe(server=host.info["serverInfo"]["name"], exit=host.child.exit)
        assert host.child.exit is None
        yield session


@segment("Its turn fails, and the host still answers", rule="failed-turn-is-no-exit")
async def failed_turn(session: rpc.Session, lab: Lab) -> rpc.TurnOutcome:
    """A failed turn is an event on the wire. Restarting the host would lose the session and cure
    nothing."""
    outcome = await (await session.start_turn("hello")).outcome()
    lab.observe(terminal=outcome.terminal, advice=advise_on_turn(outcome))
    assert outcome.terminal == "failed"
    assert outcome.error is not None and outcome.error.kind == "modelError"
    assert (await session.read())["session"]["sessionId"] == session.id
    assert session.host.child.exit is None
    return outcome


@segment("A launch failure is told apart", rule="launch-failure-is-a-marker")
async def launch_failure(session: rpc.Session, failed_turn: rpc.TurnOutcome, lab: Lab) -> None:
    """Both turns are `failed`, and only the error kind `launchError` marks the one that never
    started. This is shown on the fixture only: the real host cannot be made to fail a launch on
    demand."""
    outcome = await (await session.start_turn("fail-launch")).outcome()
    lab.observe(terminal=outcome.terminal, advice=advise_on_turn(outcome))
    assert outcome.terminal == "failed"
    assert rpc.is_launch_failure(outcome)
    assert not rpc.is_launch_failure(failed_turn)


@segment("Closing stdin drains cleanly", rule="eof-drains-cleanly")
async def drain(session: rpc.Session, launch_failure: None, lab: Lab) -> None:
    """The protocol has no shutdown call. The host sees EOF, writes its end record and exits 0,
    with no signal sent. Its failed turns do not change that."""
    ending = await session.host.stop()
    record = json.loads((lab.tmp / "end.json").read_text())
    lab.observe(rung=ending.rung, kind=ending.exit.kind, end_record=record)
    lab.timeline(ending)
    assert (ending.rung, ending.exit.code, ending.exit.kind) == ("eof", 0, "clean_shutdown")
    assert list(record["turns"].values()) == ["failed", "failed"]


async def main() -> None:
    host = exeunt_fixture.command("serve")
    print(await ask(host, "hello", os.environ | {GATE: "off"}))
    print(await ask(["no-such-host"], "hello"))
    print(await ask([*host, "--logged-out"], "hello"))
    print(await ask(host, "fail-launch"))


if __name__ == "__main__":
    asyncio.run(main())
