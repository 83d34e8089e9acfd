"""Restart a program only when that can help

A loop that restarts on every exit hammers a broken configuration, fights another instance for its
lease, and revives what someone has just stopped. The exit table gives each exit a retry posture.
Follow it, and back off where the table makes no claim.

Symptoms: crash loop; service restarts for ever; restarts after I stopped it; restart backoff
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

import exeunt
import exeunt_fixture
from exeunt import Retry, rpc
from exeunt_kit import Lab, segment


@dataclass
class Service:
    argv: list[str]
    config: Path | None = None
    lease_released: Callable[[], Awaitable[object]] | None = None
    report: Callable[[str], None] = print
    first_delay: float = 1
    longest_delay: float = 30
    healthy_after: float = 60  # a run this long forgives earlier failures
    most_failures: int = 10
    child: exeunt.Child | None = None

    async def keep_running(self) -> exeunt.Exit:
        """Run the program until it is done, or another start is of no use."""
        failures = 0
        while True:
            config, started = self.read_config(), time.monotonic()
            async with exeunt.spawn(self.argv, table=exeunt.tables.SERVE) as self.child:
                exit = await self.child.wait()
            failures = 1 if time.monotonic() - started > self.healthy_after else failures + 1
            meant = exit.kind in ("clean_shutdown", "stopped", "killed")
            if meant or exit.retry == Retry.NEVER or failures >= self.most_failures:
                return exit
            if exit.retry == Retry.FIX_CONFIG:
                if self.config is None:
                    return exit
                self.report(f"{exit.kind}: waiting for a new configuration")
                while self.read_config() == config:
                    await asyncio.sleep(self.first_delay)
            elif exit.retry == Retry.AFTER_LEASE_RELEASE and self.lease_released:
                self.report(f"{exit.kind}: waiting for the lease")
                await self.lease_released()
            else:
                delay = min(self.first_delay * 2 ** (failures - 1), self.longest_delay)
                self.report(f"{exit.kind}: starting again in {delay} s")
                await asyncio.sleep(delay)

    def read_config(self) -> bytes | None:
        try:
            return self.config.read_bytes() if self.config else None
        except OSError:
            return None


async def _assert_at_rest(service: Service, lab: Lab) -> None:
    last = service.child
    await exeunt.run(lab.fixture("--exit-code", 0))  # time enough for a restart, were one coming
    assert service.child is last


@segment("Done, or never going to work: one run only", rule="retry-follows-posture")
async def left_alone(lab: Lab) -> None:
    """Exit 0 needs no restart. A usage error would be the same on every run."""
    for code, kind in ((0, "clean_shutdown"), (2, "usage_error")):
        exit = await Service(lab.fixture("--exit-code", code)).keep_running()
        assert exit.kind == kind
    lab.observe(programs=2, runs=len(lab.events("ready")))
    assert len(lab.events("ready")) == 2


@segment("What we stopped stays stopped", rule="retry-follows-posture", platforms="posix")
async def stopped(lab: Lab) -> None:
    """Death by our own signal is `stopped` or `killed`. It is not a crash."""
    for intent, kind in ((exeunt.Intent.graceful(), "stopped"), (exeunt.Intent.force(), "killed")):
        said: list[str] = []
        service = Service(lab.fixture(), report=said.append)
        running = asyncio.create_task(service.keep_running())
        while service.child is None:
            await asyncio.sleep(0)
        await lab.ready(service.child)
        await service.child.stop(intent)
        assert ((await running).kind, said) == (kind, [])
    lab.observe(restarts=len(said))


@segment("A configuration error waits for a change", rule="retry-follows-posture")
async def bad_config(lab: Lab) -> None:
    """The file is read before each start, so an edit made while the program was failing counts."""
    config, said = lab.tmp / "config.json", asyncio.Queue[str]()
    config.write_text("{ not json")
    argv = lab.host("--config", config)
    service = Service(argv, config, report=said.put_nowait, first_delay=0)
    running = asyncio.create_task(service.keep_running())
    lab.observe(said=await said.get())
    await _assert_at_rest(service, lab)
    (lab.tmp / "new.json").write_text("{}")
    (lab.tmp / "new.json").replace(config)
    assert (await running).kind == "clean_shutdown"
    assert said.empty()


@segment("A held lease is waited for", rule=("retry-follows-posture", "exit-serve-table"))
async def held_lease(lab: Lab) -> None:
    """A second host really holds the lock. Here its end is the news that the lease is free."""
    said = asyncio.Queue[str]()
    async with rpc.open_host(lab.host("--lease", "lease")) as holder:
        argv = lab.host("--lease", "lease")
        service = Service(argv, lease_released=holder.child.wait, report=said.put_nowait)
        running = asyncio.create_task(service.keep_running())
        first = await said.get()
        await _assert_at_rest(service, lab)
    lab.observe(said=first)
    assert first == "lease_unavailable: waiting for the lease"
    assert (await running).kind == "clean_shutdown"
    assert said.empty()


@segment("Anything else backs off, up to a cap", rule="retry-follows-posture")
async def backs_off(lab: Lab) -> None:
    """The delay doubles until it reaches its cap, and the loop gives up in the end."""
    said: list[str] = []
    service = Service(lab.fixture("--exit-code", 9), report=said.append, most_failures=4)
    service.first_delay, service.longest_delay = 0.01, 0.03
    exit = await service.keep_running()
    lab.observe(said=said, last=exit.kind)
    assert said == [f"crash: starting again in {delay} s" for delay in (0.01, 0.02, 0.03)]


async def main() -> None:
    for code in (2, 9):
        argv = exeunt_fixture.command("serve-fixture", "--exit-code", code)
        exit = await Service(argv, first_delay=0.01, most_failures=3).keep_running()
        print(f"gave up: {exit.explain()}")


if __name__ == "__main__":
    asyncio.run(main())
