import asyncio
import dataclasses
import os
import signal

import pytest

import exeunt
from exeunt.supervisor import Resource, Supervisor, read_audit
from support.supervision import on_a_loop, stubborn_worker, worker


async def quit_with(tmp_path, *resources, **options):
    async with Supervisor(tmp_path / "audit", resources=resources, **options) as supervisor:
        supervisor.add("a", await worker())
        return await supervisor.user.quit("a")


def holding(*items):
    held = list(items)

    async def find(agent):
        return list(held)

    return held, find


@on_a_loop
async def test_counts_come_from_looking_again(tmp_path):
    held, find = holding("fine", "raises", "hangs", "lies", "cancels", "raises late")
    over = asyncio.Event()

    async def release(agent, item):
        if item in ("fine", "raises late"):
            held.remove(item)
        if item.startswith("raises"):
            raise OSError("no")
        if item == "cancels":
            raise asyncio.CancelledError
        if item == "hangs":
            try:
                await over.wait()
            finally:
                await over.wait()  # it does not even take a cancellation

    answer = await quit_with(tmp_path, Resource("claims", find, release), step_timeout=0.2)
    over.set()
    tally = answer.summaries[0].resources["claims"]
    assert answer.status == "failed" and tally.released == ("fine", "raises late")
    assert tally.left == ("raises", "hangs", "lies", "cancels")
    assert "releasing hangs: no answer in 0.2 s" in tally.errors and len(tally.errors) == 4


@on_a_loop
async def test_a_release_that_cannot_be_verified_is_counted_but_is_no_success(tmp_path):
    looks = [["one"]]

    async def find(agent):
        return looks.pop()

    async def release(agent, item):
        pass

    answer = await quit_with(tmp_path, Resource("claims", find, release))
    tally = answer.summaries[0].resources["claims"]
    assert (answer.status, tally.released, tally.left) == ("failed", ("one",), None)


@on_a_loop
async def test_not_knowing_what_is_left_on_purpose_fails_nothing(tmp_path):
    answer = await quit_with(tmp_path, Resource("containers", lambda agent: 1 / 0))
    assert answer.status == "shut_down"
    assert "containers: left on purpose: unknown" in answer.summaries[0].explain()


@pytest.mark.parametrize("trouble", ["survivor", "error"])
@on_a_loop
async def test_a_failed_ending_is_reported_and_the_other_steps_run(tmp_path, trouble):
    held, find = holding("one")

    async def release(agent, item):
        assert not owner.running, "claims go only after the processes"
        held.remove(item)

    async def stop(intent):
        ending = await exeunt.Child.stop(owner.child, intent)
        if trouble == "error":
            raise OSError("lost")
        return dataclasses.replace(ending, survivors=(exeunt.Process(7, "sudo sleep"),))

    resources = [Resource("claims", find, release)]
    async with Supervisor(tmp_path / "audit", resources=resources) as supervisor:
        owner = supervisor.add("a", await worker())
        owner.child.stop = stop
        owner.add_shell(await worker())
        owner.add_shell(finished := await worker("--exit-code", 0))
        await finished.ended()
        answer = await supervisor.user.close("a")
    [summary] = answer.summaries
    assert (answer.status, summary.shells_stopped, held) == ("failed", 1, [])
    assert {"survivor": "7 sudo sleep", "error": "OSError: lost"}[trouble] in summary.explain()


@on_a_loop
async def test_a_crashed_agent_loses_its_shells_and_claims_unasked(tmp_path):
    held, find = holding("one")

    async def release(agent, item):
        held.remove(item)

    resources, events = [Resource("claims", find, release)], asyncio.Queue()
    async with Supervisor(tmp_path / "audit", resources=resources) as supervisor:
        supervisor.subscribe(events.put_nowait)
        agent = supervisor.add("a", await worker())
        for _ in range(2):  # a resumed program is watched too
            agent.add_shell(await worker())
            os.kill(agent.child.pid, signal.SIGTERM)
            summary, finished = (await events.get()).summary, await events.get()
            assert (summary.exited, summary.shells_stopped, held) == (True, 1, [])
            assert finished.answer.status == "exited" and not agent.running
            agent.resume(await worker())
            held.append("two")
    assert [(each.outcome, each.ask.reason[:17]) for each in read_audit(tmp_path / "audit")] == [
        ("exited", "its program ended"),
        ("exited", "its program ended"),
        ("shut_down", "the supervisor is"),
    ]


@pytest.mark.parametrize("turns", range(6))
@on_a_loop
async def test_an_agent_resumed_straight_after_a_crash_keeps_what_it_takes(tmp_path, turns):
    held, find = holding("one")
    may_look, events = asyncio.Event(), asyncio.Queue()

    async def find_slowly(agent):
        await may_look.wait()
        return await find(agent)

    async def release(agent, item):
        held.remove(item)

    resources = [Resource("claims", find_slowly, release)]
    async with Supervisor(tmp_path / "audit", resources=resources) as supervisor:
        supervisor.subscribe(events.put_nowait)
        spare, shell, child = await worker(), await worker(), await worker("--exit-code", 3)
        await child.ended()
        agent = supervisor.add("a", child)
        for _ in range(turns):
            await asyncio.sleep(0)
        agent.resume(spare)
        agent.add_shell(shell)
        may_look.set()
        summary = (await events.get()).summary
        assert (summary.exited, summary.exit, summary.ok) == (True, "failed", True)
        assert held == ["one"] and not spare.ending and not shell.ending


@on_a_loop
async def test_a_forced_stop_overtakes_a_slow_quit(tmp_path):
    async with Supervisor(tmp_path / "audit") as supervisor:
        supervisor.add("a", await stubborn_worker())
        slow, forced = await asyncio.gather(
            supervisor.user.quit("a"), supervisor.user.stop("a", force=True)
        )
    assert (slow.summaries[0].exit, forced.status) == ("killed", "superseded")


@on_a_loop
async def test_leaving_the_block_quits_everyone_and_a_second_cancel_forces(tmp_path):
    ready, events, agents = asyncio.Event(), asyncio.Queue(), []

    async def application():
        async with Supervisor(tmp_path / "audit") as supervisor:
            agents.append(supervisor.add("a", await stubborn_worker()))
            supervisor.request("stop", "a", by="timer", reason="idle")
            supervisor.subscribe(events.put_nowait)
            ready.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(application())
    await ready.wait()
    task.cancel()
    assert [(await events.get()).type for _ in range(2)] == ["notice", "cleared"]
    task.cancel()
    await asyncio.wait([task], timeout=20)
    assert task.cancelled() and agents[0].child.exit.kind == "killed"
    assert {(each.ask.requester.name, each.outcome) for each in read_audit(tmp_path / "audit")} == {
        ("supervisor", "shut_down"),
        ("timer", "superseded"),
    }


@on_a_loop
@pytest.mark.parametrize(("hung", "at_once"), [(0, 8), (8, 92)])
async def test_releases_take_turns_until_they_hang(tmp_path, hung, at_once):
    held, busy, most = {f"{n:02}" for n in range(100)}, set(), 0

    async def find(agent):
        return sorted(held)

    async def release(agent, item):
        nonlocal most
        if int(item) < hung:
            await asyncio.Event().wait()
        busy.add(item)
        most = max(most, len(busy))
        await asyncio.sleep(0)
        busy.remove(item)
        held.remove(item)

    await quit_with(tmp_path, Resource("claims", find, release), step_timeout=0.3 if hung else 60)
    assert (most, held) == (at_once, {f"{n:02}" for n in range(hung)})


@on_a_loop
async def test_agents_that_close_together_share_the_turns_at_a_store(tmp_path):
    held = {name: {f"{name}{n}" for n in range(8)} for name in "abc"}
    busy, most, looked, all_looked = set(), 0, set(), asyncio.Event()

    async def find(agent):
        looked.add(agent.name)
        if len(looked) == len(held):
            all_looked.set()
        await all_looked.wait()
        return list(held[agent.name])

    async def release(agent, item):
        nonlocal most
        busy.add(item)
        most = max(most, len(busy))
        for _ in range(10):
            await asyncio.sleep(0)
        busy.remove(item)
        held[agent.name].remove(item)

    kinds = [Resource("claims", find, release)]
    async with Supervisor(tmp_path / "audit", resources=kinds, step_timeout=60) as supervisor:
        for name in held:
            supervisor.add(name, await worker())
    assert most <= 8 and not any(held.values())


@on_a_loop
async def test_a_pending_request_cannot_force_the_quit_at_the_end_of_the_block(tmp_path):
    async with Supervisor(tmp_path / "audit") as supervisor:
        agent = supervisor.add("a", await worker())
        supervisor.request("stop", "a", by="timer", reason="idle", force=True)
    assert agent.child.ending.requested == "graceful"
    [record, _] = read_audit(tmp_path / "audit")
    assert (record.outcome, record.ask.plan.force, record.ran) == ("superseded", True, None)


@on_a_loop
async def test_a_second_cancel_that_came_in_an_inner_block_forces_at_once(tmp_path):
    ready, children = asyncio.Event(), []

    async def application():
        async with Supervisor(tmp_path / "audit") as supervisor:
            children.append(supervisor.add("a", await stubborn_worker()).child)
            async with await stubborn_worker():
                ready.set()
                await asyncio.Event().wait()

    task = asyncio.create_task(application())
    await ready.wait()
    task.cancel()
    await asyncio.sleep(0)  # one turn of the loop, in which the inner block begins its stop
    task.cancel()
    await asyncio.wait([task], timeout=20)
    assert task.cancelled() and children[0].exit.kind == "killed"


@on_a_loop
async def test_what_cannot_be_released_at_the_end_of_the_block_is_named(tmp_path, caplog):
    async def release(agent, item):
        raise OSError("the store is down")

    resources = [Resource("claims", holding("app.py")[1], release)]
    async with Supervisor(tmp_path / "audit", resources=resources) as supervisor:
        supervisor.add("a", await worker())
    assert "claims: 0 released, left: app.py" in caplog.text
