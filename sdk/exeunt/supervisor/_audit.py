"""The audit log: append-only JSON Lines, one record for each requester of each request."""

from __future__ import annotations

import asyncio
import io
import json
import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field, ValidationError

import exeunt
from exeunt.supervisor._events import log
from exeunt.supervisor._records import Ask, Plan, Record, Requester, Status, Summary

VERSION = 1


class AuditRecord(Record):
    """One line of the log. Readers ignore fields that they do not know.

    Attributes:
        version: The version of the format.
        at: When the outcome was known.
        request_id: None if it was turned away, and so never became a request.
        outcome: The request's final status, or `already_quitting`.
        ask: Whose record this is, and what they asked for.
        opened_by: The first requester.
        joined_by: The other requesters, in order.
        deadline: The end of the window, or None if none was needed.
        ran: What was carried out, joiners' additions included, or None if nothing was.
        summaries: One for each agent that was torn down.
        errors: What went wrong outside any one teardown.
    """

    version: Literal[1] = 1
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    request_id: str | None = None
    outcome: Status
    ask: Ask
    opened_by: Requester
    joined_by: tuple[Requester, ...] = ()
    deadline: datetime | None = None
    ran: Plan | None = None
    summaries: tuple[Summary, ...] = ()
    errors: tuple[str, ...] = ()


class AuditWriter:
    """Writes at once, which is enough to outlast SIGKILL, and syncs to disk on a thread.

    A sync on the event loop would hold up the user's keep, by milliseconds for every request.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._unsynced = False
        self._syncing: asyncio.Task[None] | None = None
        self._open().close()  # fail now if it cannot be written

    def write(self, records: list[AuditRecord]) -> tuple[str, ...]:
        """Append records. If that fails, log them and return the error."""
        # json.dumps escapes all but printable ASCII, so `cat` of the log is safe in a terminal.
        lines = [json.dumps(each.model_dump(), default=datetime.isoformat) for each in records]
        text = "".join(f"{line}\n" for line in lines)
        try:
            self._append(text.encode())
        except OSError as error:
            log.error("cannot write the audit log (%s), so here it is:\n%s", error, text)
            return (f"not audited: {error}",)
        self._unsynced = True
        if not self._syncing or self._syncing.done():
            self._syncing = asyncio.create_task(self._keep_syncing())
        return ()

    async def synced(self) -> None:
        if self._syncing:
            await self._syncing

    def _open(self) -> io.FileIO:
        return io.FileIO(self._path, "a+", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _append(self, data: bytes) -> None:
        with self._open() as file:
            if file.seekable() and file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    data = b"\n" + data  # or a torn line would take our first record with it
            while data:  # one write, unless the disk fills, so supervisors can share a log
                data = data[file.write(data) :]

    async def _keep_syncing(self) -> None:
        while self._unsynced:
            self._unsynced = False
            await asyncio.to_thread(self._sync)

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
    """Yield a log's records, oldest first.

    A line that was cut short is skipped. Its number goes to `on_torn`, or else into a warning.

    Raises:
        ValueError: A whole line is no audit record, or is in a later version of the format.
    """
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
            else:
                yield _parse(value, where)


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
