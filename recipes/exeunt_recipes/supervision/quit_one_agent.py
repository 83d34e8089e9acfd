"""Quit one agent and keep its sibling

An agent is more than its process. It has helper shells, claims on files, schedules that wake it,
and perhaps containers. A quit should end the shells, free the claims, leave the rest alone, and say
truthfully what it did. Describe each kind of thing once, as a `Resource`, and the teardown does so.

Symptoms: closing a tab leaves its shells running; stale lock after an agent quit; quit one agent
"""

import asyncio
import sqlite3
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import closing
from pathlib import Path

import pytest

import exeunt
import exeunt_fixture
from exeunt import rpc
from exeunt.supervisor import (
    Event,
    GroupGone,
    Identity,
    NotFound,
    Resource,
    Summary,
    Supervisor,
    belongs_to,
    read_audit,
)
from exeunt_kit import Lab, segment

LABEL = "com.docker.compose.project.working_dir"


async def sql(database: Path, query: str, *values: str | None) -> list[tuple[str, str, str | None]]:
    def run() -> list[tuple[str, str, str | None]]:
        with closing(sqlite3.connect(database)) as connection, connection:
            for table in ("claims", "schedules"):
                connection.execute(f"CREATE TABLE IF NOT EXISTS {table} (item UNIQUE, name, uid)")
            return connection.execute(query, values).fetchall()

    return await asyncio.to_thread(run)  # a wait for the lock must not block the loop


def resources(
    database: Path, docker: Sequence[str] = ("docker",), patience: float = 3
) -> list[Resource]:
    async def claims(agent: Identity) -> list[str]:
        rows = await sql(database, "SELECT * FROM claims")
        return [item for item, name, uid in rows if belongs_to(agent, name, uid)]

    async def release(agent: Identity, item: str) -> None:
        # Name the holder again: the claim may have changed hands since it was found.
        query = "DELETE FROM claims WHERE item = ? AND (uid = ? OR uid IS NULL AND name = ?)"
        await sql(database, query, item, agent.uid, agent.name)

    async def schedules(agent: Identity) -> list[str]:
        rows = await sql(database, "SELECT * FROM schedules")
        return [item for item, name, uid in rows if belongs_to(agent, name, uid, ignore_case=True)]

    async def containers(agent: Identity) -> list[str]:
        if agent.folder is None:
            return []
        columns = '{{.Names}} {{.Label "' + LABEL + '"}}'
        argv = [*docker, "ps", "--filter", f"label={LABEL}", "--format", columns]
        # A docker that is missing, fails or hangs raises here, which the summary calls "unknown".
        result = await exeunt.run(argv, timeout=patience, stop=exeunt.StopPlan(grace=1), check=True)
        rows = [line.split(" ", 1) for line in result.stdout.decode().splitlines()]
        ours = Path(agent.folder).resolve()
        return [name for name, folder in rows if Path(folder).resolve().is_relative_to(ours)]

    return [
        Resource("claims", claims, release),
        Resource("schedules", schedules),  # with no `release`, they are left on purpose
        Resource("containers", containers),
    ]


_DOCKER = """
import sys
LABEL = "com.docker.compose.project.working_dir"
assert sys.argv[2:5] == ["ps", "--filter", "label=" + LABEL] and sys.argv[5] == "--format"
for name, folder in ("web-1", "app"), ("db-1", "app/db"), ("other-1", "apple"):
    line = sys.argv[6].replace("{{.Names}}", name)
    print(line.replace('{{.Label "%s"}}' % LABEL, sys.argv[1] + "/" + folder))
"""


def _docker(lab: Lab) -> list[str]:
    return [sys.executable, "-I", "-S", "-c", _DOCKER, str(lab.tmp)]


async def _worker(lab: Lab, *flags: str) -> exeunt.Child:
    child = await exeunt.spawn(lab.fixture(*flags))
    await lab.ready(child)
    return child


@segment("Two agents share a group")
async def supervisor(lab: Lab) -> AsyncIterator[Supervisor]:
    """Each is a fixture host. The builder also has a helper shell, which has started a daemon."""
    database = lab.tmp / "state.db"
    async with (
        rpc.open_host(lab.host()) as first,
        rpc.open_host(lab.host()) as second,
        Supervisor("audit.jsonl", resources=resources(database, _docker(lab))) as supervisor,
    ):
        builder = supervisor.add("builder", first.child, group="left", folder="app")
        reviewer = supervisor.add("reviewer", second.child, group="left")
        builder.add_shell(await _worker(lab, "--descendant", "daemon"))
        for table, *row in [
            ("claims", "a.py", "builder's old name", builder.identity.uid),
            ("claims", "b.py", "builder", None),
            ("claims", "c.py", "builder", "an earlier builder's uid"),
            ("claims", "d.py", "Builder", None),
            ("claims", "e.py", "reviewer", reviewer.identity.uid),
            ("schedules", "nightly", "BUILDER", None),
            ("schedules", "weekly", "builder", "an earlier builder's uid"),
        ]:
            await sql(database, f"INSERT INTO {table} VALUES (?, ?, ?)", *row)
        yield supervisor


@segment(
    "The quit ends one agent, once",
    rule=("quit-ends-one-agent", "second-quit-changes-nothing"),
    needs_containment=True,
)
async def summary(supervisor: Supervisor, lab: Lab) -> Summary:
    """Two quits race. One does the work, and the other is told so."""
    builder, reviewer = supervisor.agents.values()
    tree = [builder.child.pid, builder.shells[0].pid, *lab.descendants(builder.shells[0])]
    events: list[Event] = []
    supervisor.subscribe(events.append)
    answers = await asyncio.gather(supervisor.user.quit("builder"), supervisor.user.quit("builder"))
    lab.observe(answers=[each.status for each in answers], groups=supervisor.groups)
    assert [each.status for each in answers] == ["shut_down", "already_quitting"]
    assert len(tree) == 3 and lab.alive(*tree, reviewer.child) == [reviewer.child.pid]
    assert supervisor.groups == {"left": ["reviewer"]}
    assert [event.type for event in events] == ["agent_ended", "finished"]
    with pytest.raises(NotFound, match="no agent named 'builder'"):
        await supervisor.user.quit("builder")
    return answers[0].summaries[0]


@segment("The summary says what went and what stays", rule="quit-reports-the-truth")
def reported(summary: Summary, lab: Lab) -> None:
    """No Docker engine runs here: the containers come from a stand-in executable, which checks
    the arguments of `docker ps` and fills in its template."""
    lab.observe(summary=summary.explain().splitlines())
    assert (summary.agent.name, summary.shells_stopped, summary.survivors) == ("builder", 1, ())
    assert summary.resources["schedules"].left == ("nightly",)
    assert summary.resources["containers"].left == ("web-1", "db-1")


@segment("A uid outranks a name", rule="claims-match-by-identity")
async def claims_left(summary: Summary, lab: Lab) -> None:
    """A claim under an old name goes with its uid. An earlier builder's claim stays."""
    left = [row[0] for row in await sql(lab.tmp / "state.db", "SELECT * FROM claims")]
    lab.observe(released=summary.resources["claims"].released, left=left)
    assert summary.resources["claims"].released == ("a.py", "b.py")
    assert left == ["c.py", "d.py", "e.py"]
    assert len(await sql(lab.tmp / "state.db", "SELECT * FROM schedules")) == 2
    assert not belongs_to(None, "builder")


@segment("A stop leaves the agent in its group, which goes when empty", rule="quit-ends-one-agent")
async def emptied(supervisor: Supervisor, summary: Summary, lab: Lab) -> None:
    reviewer, events = supervisor.agents["reviewer"], list[Event]()
    supervisor.subscribe(events.append)
    await supervisor.user.stop("reviewer")
    assert not lab.alive(reviewer.child) and supervisor.groups == {"left": ["reviewer"]}
    await supervisor.user.close("left")
    assert GroupGone(group="left") in events and not supervisor.groups


@segment("Nothing cuts the teardown short", rule=("one-teardown", "quit-reports-the-truth"))
async def troubled(lab: Lab) -> None:
    """One docker is missing and one hangs, one resource cannot be released, and the caller is
    cancelled. Stop, quit and close each still end the process and free the claim."""
    database = lab.tmp / "troubled.db"
    claims, _, missing = resources(database, [str(lab.tmp / "no-docker")])
    *_, hung = resources(database, [sys.executable, "-Sc", "import time; time.sleep(20)"], 0.05)

    async def lease(agent: Identity) -> list[str]:
        return ["gpu-0"]

    async def refuse(agent: Identity, item: str) -> None:
        raise ConnectionError("the lease server is down")

    kinds = [Resource("leases", lease, refuse), claims, missing, Resource("hung", hung.find)]
    async with Supervisor("troubled.jsonl", resources=kinds) as supervisor:
        callers, ended = [], asyncio.Queue[Event]()
        for action in ("stop", "quit", "close"):
            supervisor.add(action, await _worker(lab), folder="app")
            await sql(database, "INSERT INTO claims VALUES (?, ?, NULL)", f"{action}.py", action)
        children = [agent.child for agent in supervisor.agents.values()]
        supervisor.subscribe(ended.put_nowait)
        for action in ("stop", "quit", "close"):
            callers.append(asyncio.create_task(getattr(supervisor.user, action)(action)))
        await asyncio.sleep(0)  # one turn of the loop, in which they ask
        for caller in callers:
            assert caller.cancel()
        for _ in callers:
            while (await ended.get()).type != "finished":
                pass
        assert not lab.alive(*children) and list(supervisor.agents) == ["stop"]
        records = list(read_audit("troubled.jsonl"))
        assert len(records) == 3
        for record in records:
            tallies = record.summaries[0].resources
            assert record.outcome == "failed" and tallies["leases"].left == ("gpu-0",)
            assert tallies["claims"].released == (f"{record.ask.plan.action}.py",)
            assert tallies["containers"].left is None and tallies["hung"].left is None
        lab.observe(outcome=record.outcome, leases=tallies["leases"].errors)


async def main() -> None:
    docker = [sys.executable, "-c", "import os; print('web-1', os.getcwd())"]  # a stand-in
    with tempfile.TemporaryDirectory() as folder:
        database, audit = Path(folder, "state.db"), Path(folder, "audit.jsonl")
        async with Supervisor(audit, resources=resources(database, docker)) as supervisor:
            worker = exeunt_fixture.command("serve-fixture")
            for name in ("builder", "reviewer"):
                agent = supervisor.add(name, await exeunt.spawn(worker), group="left", folder=".")
                agent.add_shell(await exeunt.spawn(worker))
                for table, item in ("claims", f"{name}.py"), ("schedules", f"wake {name}"):
                    query = f"INSERT INTO {table} VALUES (?, ?, ?)"
                    await sql(database, query, item, name, agent.identity.uid)
            answer = await supervisor.user.quit("builder")
            print(answer.summaries[0].explain())
            print("still here:", supervisor.groups)


if __name__ == "__main__":
    asyncio.run(main())
