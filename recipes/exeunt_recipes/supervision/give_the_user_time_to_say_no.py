"""Give the user 15 seconds to say no

A timer or another agent wants an agent gone, and the user may be in the middle of something. Show
who asked and why, count down, and take one key for "Keep running". Alert a user who is looking
elsewhere through the notifier hook. If nobody objects, the shutdown goes ahead.

Symptoms: agent was closed without warning; countdown before shutdown; cancel a pending shutdown
"""

import asyncio
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager

import exeunt
import exeunt_fixture
from exeunt.supervisor import Cleared, Event, Notice, Status, Supervisor
from exeunt_kit import Lab, segment
from exeunt_kit.terminal import Terminal


class Banner:
    """Prints each notice, and keeps a countdown to the nearest deadline on the last line."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.user = supervisor.user
        self.notices: dict[str, Notice] = {}
        self.timer: asyncio.TimerHandle | None = None
        supervisor.subscribe(self.show)

    def show(self, event: Event) -> None:
        erase = "\r\x1b[K" if sys.stdout.isatty() else ""
        match event:
            case Notice():
                self.notices[event.request_id] = event
                print(erase + event.explain(), flush=True)  # explain() defuses names and reasons
            case Cleared():
                del self.notices[event.request_id]
                print(erase + event.outcome, flush=True)
        self.count_down()

    def count_down(self) -> None:
        if self.timer:
            self.timer.cancel()
        if self.notices and sys.stdout.isatty():
            left = max(0, min(each.due for each in self.notices.values()) - time.monotonic())
            print(f"\r\x1b[K{math.ceil(left)} s left   [k] Keep running", end="", flush=True)
            self.timer = asyncio.get_running_loop().call_later(left % 1 + 0.01, self.count_down)

    def press(self, keys: bytes) -> None:
        if b"k" in keys.lower():
            for notice in list(self.notices.values()):
                for agent in notice.plan.agents:
                    self.user.keep(agent.name)


@contextmanager
def single_keys(press: Callable[[bytes], None]) -> Iterator[None]:
    """Hear keys without Enter, and put the terminal back afterwards."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios
        import tty

        loop, modes = asyncio.get_running_loop(), termios.tcgetattr(0)
        tty.setcbreak(0)
        loop.add_reader(0, lambda: press(os.read(0, 100)))
        try:
            yield
        finally:
            loop.remove_reader(0)
            termios.tcsetattr(0, termios.TCSANOW, modes)
    else:
        yield


async def ring(notice: Notice) -> None:
    """The notifier hook. A desktop alert or a push message goes here just as well."""
    if sys.stdout.isatty():
        print("\a", end="", flush=True)


@segment("Start the program on a terminal", platforms="posix")
def terminal(lab: Lab) -> Iterator[Terminal]:
    """It makes two requests in turn, with windows of 15 s and of a twentieth of a second."""
    with Terminal(lab.program("idle\nkept_by_user\x1b[2J", 15, 0.05)) as terminal:
        yield terminal


@segment(
    "The key keeps the agent running",
    rule=("outside-shutdown-waits", "keep-or-expiry-never-both"),
)
def kept(terminal: Terminal, lab: Lab) -> None:
    """The reason holds a newline and the sequence that clears the screen, and both are shown
    as text."""
    terminal.expect(re.compile(r"At \d\d:\d\d:\d\d: quit builder"))
    shown = terminal.expect(r"janitor (outside) asked to quit: idle\nkept_by_user\x1b[2J")
    terminal.expect(re.compile(r"1\d s left   \[k\] Keep running"))
    terminal.expect("\a")
    terminal.type("k")
    lab.observe(notice=shown[0], said=terminal.expect("outcome: kept_by_user; agents: builder")[0])
    assert "\x1b[2J" not in terminal.output


@segment("Without the key, the countdown runs out", rule="outside-shutdown-waits")
def expired(terminal: Terminal, kept: None, lab: Lab) -> None:
    terminal.expect("s left")
    terminal.expect("proceeding")
    lab.observe(said=terminal.expect("outcome: shut_down; agents: none")[0])
    assert terminal.wait() == 0 and terminal.usable


@segment("Start three agents")
async def supervisor(lab: Lab) -> AsyncIterator[Supervisor]:
    async with Supervisor("audit.jsonl") as supervisor:
        for name in ("builder", "reviewer", "bystander"):
            supervisor.add(name, await exeunt.spawn(lab.fixture()))
        yield supervisor


@segment(
    "A late subscriber sees the notice, and any covered agent can keep",
    rule=("outside-shutdown-waits", "keep-or-expiry-never-both"),
)
async def late(supervisor: Supervisor, lab: Lab) -> None:
    """Only `supervisor.user` has `keep`. Give it to your interface, and not to agents' tools."""
    answer = supervisor.request("quit", "builder", "reviewer", by="janitor", reason="idle")
    events: list[Event] = []
    supervisor.subscribe(events.append)
    [notice] = events
    assert isinstance(notice, Notice) and notice.request_id == answer.request_id
    assert (notice.deadline - notice.asks[0].at).total_seconds() == 15
    assert [agent.name for agent in notice.plan.agents] == ["builder", "reviewer"]
    keeps = [supervisor.user.keep(name) for name in ("bystander", "reviewer", "builder")]
    lab.observe(first_answer=answer.status, keeps=keeps)
    assert keeps == ["too_late", "kept_by_user", "too_late"]
    assert events[1] == Cleared(request_id=notice.request_id, outcome=Status.KEPT_BY_USER)
    assert len(lab.alive(*(agent.child for agent in supervisor.agents.values()))) == 3


@segment(
    "Once the shutdown has begun, a keep is too late",
    rule="keep-or-expiry-never-both",
    platforms="posix",
)
async def too_late(lab: Lab) -> None:
    """The agent ignores SIGTERM, so it is still there when the user presses the key."""
    async with Supervisor("audit.jsonl", window=0.01) as supervisor:
        child = await exeunt.spawn(lab.fixture("--ignore", "TERM"))
        await lab.ready(child)
        supervisor.add("builder", child)
        first = supervisor.request("stop", "builder", by="janitor", reason="idle")
        await lab.event("signal", child)
        keep = supervisor.user.keep("builder")
        child.send(exeunt.Intent.force())
        outcome = await supervisor.outcome(first.request_id)
        second = supervisor.request("stop", "builder", by="janitor", reason="idle")
        again = await supervisor.outcome(second.request_id)
    lab.observe(keep=keep, outcome=outcome.status, asked_again=again.status)
    assert (keep, outcome.status, again.status) == ("too_late", "shut_down", "superseded")
    assert len(lab.events("signal", child)) == 1


async def ask_the_user(reason: str, window: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with Supervisor(f"{folder}/audit.jsonl", window=window, notify=ring) as supervisor:
            supervisor.add("builder", await exeunt.spawn(exeunt_fixture.command("serve-fixture")))
            with single_keys(Banner(supervisor).press):
                asked = supervisor.request("quit", "builder", by="janitor", reason=reason)
                answer = await supervisor.outcome(asked.request_id)
            print(f"outcome: {answer.status}; agents: {', '.join(supervisor.agents) or 'none'}")


def main(reason: str = "idle for an hour", *windows: str) -> None:
    for window in windows or [15 if sys.stdin.isatty() else 0.1]:  # short, with no keyboard
        asyncio.run(ask_the_user(reason, float(window)))


if __name__ == "__main__":
    main(*sys.argv[1:])
