"""The audit log: append-only JSON Lines, one record for each requester of each request."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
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
        at: When the outcome was known.
        request_id: None if it was turned away, and so never became a request.
        ask: Whose record this is, and what they asked for.
        deadline: The end of the window, or None if none was needed.
        ran: What was carried out, joiners' additions included, or None if nothing was.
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


def append(path: str, records: Iterable[AuditRecord]) -> None:
    """Add records in one write, so that supervisors can share a log, and wait for the disk."""
    # json.dumps escapes all but printable ASCII, so `cat` of the log is safe in a terminal.
    lines = [json.dumps(each.model_dump(), default=datetime.isoformat) for each in records]
    data = "".join(f"{line}\n" for line in lines).encode()
    with open(path, "a+b", buffering=0, opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                data = b"\n" + data  # or a torn line would take our first record with it
        while data:
            data = data[file.write(data) :]
        if os.path.isfile(path):  # not os.devnull
            os.fsync(file.fileno())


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
