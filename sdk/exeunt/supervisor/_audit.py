"""The audit log: append-only JSON Lines, a line when an ask is made and another when it ends."""

from __future__ import annotations

import asyncio
import io
import json
import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Final, Literal

from pydantic import Field, ValidationError

import exeunt
from exeunt._owner.threads import in_thread
from exeunt.supervisor._events import log
from exeunt.supervisor._records import Ask, Plan, Record, Requester, Status, Summary, Target

VERSION: Final = 2


class AuditRecord(Record):
    """One ask, and what came of it. Readers ignore fields that they do not know.

    Attributes:
        version: The version of the format.
        at: When the line was written.
        ask_id: The same on both lines of one ask. None if it has only one, and in version 1.
        request_id: None if it was turned away, and so never became a request.
        outcome: What became of this ask's own agents. On its first line, `unfinished`.
        ask: Whose record this is, and what they asked for.
        opened_by: The first requester.
        joined_by: The other requesters so far, in order.
        deadline: The end of its agents' last window, or None if none was needed.
        targets: The action, deadline and status of each of its agents. Empty in version 1.
        ran: Its agents that were torn down, and the least that was done to any. None if none was.
        summaries: One for each of those agents.
        errors: What went wrong outside any one teardown.
    """

    version: Literal[1, 2] = VERSION
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    ask_id: str | None = None
    request_id: str | None = None
    outcome: Status
    ask: Ask
    opened_by: Requester
    joined_by: tuple[Requester, ...] = ()
    deadline: datetime | None = None
    targets: tuple[Target, ...] = ()
    ran: Plan | None = None
    summaries: tuple[Summary, ...] = ()
    errors: tuple[str, ...] = ()


class AuditWriter:
    """Writes at once, which is enough to outlast SIGKILL, and syncs to disk on a thread.

    A sync on the event loop would hold up the user's keep, by milliseconds for every request.
    """

    def __init__(self, path: str) -> None:
        self._path, self._loop = path, asyncio.get_running_loop()
        self._unsynced = False
        self._syncing: asyncio.Future[None] | None = None
        self._open().close()  # fail now if it cannot be written

    def write(self, records: list[AuditRecord]) -> tuple[str, ...]:
        """Append records, and have them synced soon. Return what went wrong."""
        errors = self.append(records)
        self._unsynced = True
        self._keep_syncing()
        return errors

    def append(self, records: list[AuditRecord]) -> tuple[str, ...]:
        """Append records, from any thread. If that fails, log them and return the error."""
        # json.dumps escapes all but printable ASCII, so `cat` of the log is safe in a terminal.
        lines = [json.dumps(each.model_dump(), default=datetime.isoformat) for each in records]
        text = "".join(f"{line}\n" for line in lines)
        try:
            self._write_lines(text.encode())
        except OSError as error:
            log.error("cannot write the audit log (%s), so here it is:\n%s", error, text)
            return (f"not audited: {error}",)
        return ()

    async def synced(self) -> None:
        while self._syncing:
            await asyncio.wait([self._syncing])

    def _open(self) -> io.FileIO:
        return io.FileIO(self._path, "a+", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _write_lines(self, data: bytes) -> None:
        with self._open() as file:
            if file.seekable() and file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    data = b"\n" + data  # or a torn line would take our first record with it
            while data:  # one write, unless the disk fills, so supervisors can share a log
                data = data[file.write(data) :]

    def _keep_syncing(self, finished: object = None) -> None:
        # Not a task, which asyncio.run would cancel as it closes.
        if finished:
            self._syncing = None
        if self._unsynced and not self._syncing:
            self._unsynced = False
            self._syncing = asyncio.wrap_future(in_thread(self._sync), loop=self._loop)
            self._syncing.add_done_callback(self._keep_syncing)

    def _sync(self) -> None:
        try:
            if os.path.isfile(self._path):  # not os.devnull
                with self._open() as file:
                    os.fsync(file.fileno())
        except OSError as error:
            log.error("cannot sync the audit log: %s", error)


def read_audit(
    path: str | os.PathLike[str], on_torn: Callable[[int], object] | None = None
) -> Iterator[AuditRecord]:
    """Yield one record for each ask: those that ended, oldest first, and then the `unfinished`.

    A line that was cut short is skipped. Its number goes to `on_torn`, or else into a warning.

    Raises:
        ValueError: A whole line is no audit record, or is in a later version of the format.
    """
    unfinished: dict[str | None, AuditRecord] = {}
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            where = exeunt.printable(f"{os.fspath(path)}, line {number}")
            try:
                value = json.loads(line)
            except (ValueError, RecursionError):
                if line.strip() and on_torn:
                    on_torn(number)
                elif line.strip():
                    log.warning("%s: skipped, because it is not whole", where)
                continue
            record = _parse(value, where)
            if record.outcome is Status.UNFINISHED:
                unfinished[record.ask_id] = record
            else:
                unfinished.pop(record.ask_id, None)
                yield record
    yield from unfinished.values()


def _parse(value: object, where: str) -> AuditRecord:
    version = value.get("version") if isinstance(value, dict) else None
    if not isinstance(version, int):
        raise ValueError(f"{where}: not an audit record, since it has no format version")
    if version > VERSION:
        raise ValueError(f"{where}: format version {version} needs a newer exeunt")
    try:
        return AuditRecord.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise ValueError(exeunt.printable(f"{where}: {field}: {first['msg']}")) from None
