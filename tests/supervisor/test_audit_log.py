import asyncio
import json
import os
import sys
import threading
from pathlib import Path

import pytest

from exeunt.supervisor import NotFound, Resource, Supervisor, read_audit
from support.supervision import on_a_loop, worker

# Written by the first release. Never edit or regenerate it: every later release must open it.
SAMPLE = Path(__file__).with_name("audit_version_1.jsonl")
NASTY = 'x\n{"version": 1}\r\x1b[2J\x1b]0;title\x07\x9b31m\u2028\u202e\x7f\x00é'


def still_holds(stored, read):
    """Later releases may add fields, but what was stored must read the same."""
    if isinstance(stored, dict):
        return all(key in read and still_holds(value, read[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(read) and all(map(still_holds, stored, read))
    return stored == (read.isoformat() if hasattr(read, "isoformat") else read)


def test_the_stored_sample_of_version_1_reads_as_it_was_written():
    stored = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    records = list(read_audit(SAMPLE, on_torn=pytest.fail))
    assert still_holds(stored, [record.model_dump() for record in records])
    assert {record.outcome for record in records} == {
        "shut_down",
        "kept_by_user",
        "failed",
        "superseded",
        "already_quitting",
    }
    assert {each.ask.requester.channel for each in records} == {
        "user",
        "self",
        "outside",
        "supervisor",
    }


def test_the_stored_sample_of_version_2_gives_the_last_line_of_each_ask():
    sample = SAMPLE.with_name("audit_version_2.jsonl")
    lines = [json.loads(line) for line in sample.read_text().splitlines()]
    stored = {line["ask_id"]: line for line in lines}
    records = list(read_audit(sample, on_torn=pytest.fail))
    assert all(still_holds(stored[record.ask_id], record.model_dump()) for record in records)
    outcomes = [record.outcome for record in records]
    assert outcomes == ["shut_down", "partly_kept", "exited", "unfinished"]


def test_a_log_that_an_editor_has_saved_reads_the_same(tmp_path):
    text = SAMPLE.read_text().replace("\n", "\r\n\r\n").rstrip()
    (tmp_path / "audit").write_bytes(text.encode("utf-8-sig"))
    assert list(read_audit(tmp_path / "audit", on_torn=pytest.fail)) == list(read_audit(SAMPLE))


def test_a_tear_at_any_byte_loses_only_that_line(tmp_path):
    first, second = SAMPLE.read_bytes().splitlines(keepends=True)[:2]
    for cut in range(1, len(second) - 1):
        (tmp_path / "audit").write_bytes(first + second[:cut])
        torn = []
        assert len(list(read_audit(tmp_path / "audit", torn.append))) == 1 and torn == [2]


@pytest.mark.parametrize("tear", [b'{"version": 1, "at', b"\0" * 64, b"\xff\xfe"])
@on_a_loop
async def test_records_after_a_tear_are_whole(tmp_path, tear, caplog):
    audit = tmp_path / "audit"
    audit.write_bytes(before := SAMPLE.read_bytes() + tear)
    async with Supervisor(audit) as supervisor:
        supervisor.add("a", await worker())
    *old, new = read_audit(audit)
    assert old == list(read_audit(SAMPLE)) and new.ran.agents[0].name == "a"
    assert audit.read_bytes().startswith(before) and "not whole" in caplog.text


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ('{"version": 3}', "line 1: format version 3 needs a newer exeunt"),
        ('{"name": "something else"}', "line 1: not an audit record"),
        ("[1]", "line 1: not an audit record"),
        ('{"version": 1}', "line 1: outcome: Field required"),
    ],
)
def test_what_is_no_known_version_is_an_error(tmp_path, line, error):
    (tmp_path / "audit").write_text(line)
    with pytest.raises(ValueError, match=error):
        list(read_audit(tmp_path / "audit"))


def test_unknown_fields_are_ignored(tmp_path):
    record = json.loads(SAMPLE.read_text().splitlines()[0])
    record["later"] = record["ask"]["later"] = True
    (tmp_path / "audit").write_text(json.dumps(record))
    assert list(read_audit(tmp_path / "audit")) == list(read_audit(SAMPLE))[:1]


@on_a_loop
async def test_names_and_reasons_stay_text(tmp_path):
    async def find(agent):
        return [NASTY, "\udcff"]  # the second is a file name that is not UTF-8

    async def release(agent, item):
        raise OSError(item)

    events, resources = [], [Resource(NASTY, find, release)]
    async with Supervisor(tmp_path / "audit", window=0.01, resources=resources) as supervisor:
        supervisor.subscribe(events.append)
        supervisor.add(NASTY, await worker(), folder="caf\udce9")
        asked = supervisor.request("close", NASTY, by=NASTY, reason=NASTY)
        answer = await supervisor.outcome(asked.request_id)
    for text, lines in (events[0].explain(), 2), (answer.summaries[0].explain(), 5):
        assert len(text.splitlines()) == lines and text.replace("\n", "").isprintable()
        assert r"\x1b[2J" in text
    _, line = (tmp_path / "audit").read_text("ascii").splitlines()
    [record] = read_audit(tmp_path / "audit")
    assert line.isprintable() and record.summaries == answer.summaries
    assert record.ask.reason == record.ask.requester.name == record.ran.agents[0].name == NASTY


@on_a_loop
async def test_each_ask_has_its_own_record_and_so_has_a_failure(tmp_path):
    async with Supervisor(tmp_path / "audit") as supervisor:
        for name in "ab":
            supervisor.add(name, await worker())
        supervisor.request("stop", "a", by="timer", reason="slow")
        supervisor.request("quit", "a", "b", by="timer", reason="stuck")
        with pytest.raises(NotFound):
            supervisor.request("quit", "a", "nobody", by="janitor", reason="idle")
        assert [each.outcome for each in read_audit(tmp_path / "audit")] == [
            "failed",
            "unfinished",
            "unfinished",
        ]
        supervisor.user.keep("b")
        failed, *kept = read_audit(tmp_path / "audit")
    assert (failed.outcome, failed.errors) == ("failed", ("there is no agent named 'nobody'",))
    assert [(r.outcome, r.ask.reason, r.ask.plan.action, len(r.ask.plan.agents)) for r in kept] == [
        ("kept_by_user", "slow", "stop", 1),
        ("kept_by_user", "stuck", "quit", 2),
    ]
    assert sys.platform == "win32" or (tmp_path / "audit").stat().st_mode & 0o777 == 0o600


@on_a_loop
async def test_a_log_that_cannot_be_written_is_reported_and_stops_no_teardown(tmp_path, caplog):
    with pytest.raises(FileNotFoundError):
        async with Supervisor(tmp_path / "missing/audit"):
            pass
    async with Supervisor(audit := tmp_path / "audit") as supervisor:
        agent = supervisor.add("a", await worker())
        audit.unlink()
        audit.mkdir()
        answer = await supervisor.user.quit("a", reason="for the record")
    assert answer.status == "shut_down" and not agent.running
    assert answer.errors[0].startswith("not audited") and "for the record" in caplog.text


@on_a_loop
async def test_a_slow_disk_holds_up_no_keep_and_is_synced_by_the_end(tmp_path, monkeypatch):
    may_sync, synced = threading.Event(), []

    def fsync(descriptor):
        size = os.fstat(descriptor).st_size
        assert may_sync.wait(20)
        synced.append(size)

    monkeypatch.setattr(os, "fsync", fsync)
    async with Supervisor(tmp_path / "audit") as supervisor:
        supervisor.add("a", await worker())
        for _ in range(10):
            supervisor.request("quit", "a", by="timer", reason="idle")
            supervisor.user.keep("a")
        await supervisor.user.quit("a")
        assert len(list(read_audit(tmp_path / "audit"))) == 11 and not synced
        may_sync.set()
    assert len(synced) <= 2 and synced[-1] == (tmp_path / "audit").stat().st_size


@on_a_loop
@pytest.mark.linux  # a FIFO is opened to read and write
async def test_the_log_can_be_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "audit")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        async with Supervisor(path) as supervisor:
            supervisor.add("a", await worker())
            assert (await supervisor.user.quit("a")).errors == ()
        assert json.loads(pipe.read().splitlines()[-1])["outcome"] == "shut_down"


@on_a_loop
async def test_the_log_needs_no_executor_which_python_shuts_down_before_other_threads_end(tmp_path):
    await asyncio.get_running_loop().shutdown_default_executor()
    async with Supervisor(tmp_path / "audit") as supervisor:
        agent = supervisor.add("a", await worker())
    assert not agent.running
    assert [record.outcome for record in read_audit(tmp_path / "audit")] == ["shut_down"]
