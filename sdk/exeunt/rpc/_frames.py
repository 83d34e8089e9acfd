"""Bytes in, messages out: one JSON object to a line. No I/O."""

import codecs
import json
import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

import exeunt
from exeunt.rpc._clues import Clues, answered_call

MAX_FRAME = 10 * 1024 * 1024
"""The default of `max_frame`: the longest line that a connection accepts or sends, 10 MiB."""
EDGE = 120  # how much of each end of a bad line is kept
_Message = dict[str, Any]
_FLOOD = 1000  # lines in one read
# A key can be written with escapes, or in UTF-16.
_MAYBE_MESSAGE = re.compile(rb"""["'](?:id|method|result|error)["']|\\u00|"\0""")
_OBJECT_OR_BATCH = re.compile(rb"\s*(?:\[\s*)?\{")


@dataclass(frozen=True, slots=True)
class BadFrame:
    """A line that was skipped."""

    reason: str
    start: bytes
    """Its first 120 bytes."""
    answers: int | None = None
    """The id of the call that it answers, if its outline says so."""
    lines: int = 1
    """In a flood, one `BadFrame` stands for many lines."""
    suspects: frozenset[int] = frozenset()
    """The ids of calls that it may answer. 0 stands for any call."""

    def __str__(self) -> str:
        return f"{self.reason}: {exeunt.printable(self.start.decode(errors='replace'))}"


def has_outcome(message: _Message) -> bool:
    """Some servers write every unused key as null, so a key alone says nothing."""
    return message.get("result") is not None or message.get("error") is not None


class FrameReader:
    """Splits a byte stream into messages, holding at most `limit` bytes however long a line is."""

    def __init__(self, limit: int = MAX_FRAME) -> None:
        if limit < 2 * EDGE:
            raise ValueError(f"the frame limit must be at least {2 * EDGE} bytes, not {limit}")
        self._limit = limit
        self._partial = bytearray()  # of an oversize line, only the two ends
        self._oversize = False
        self._clues = Clues()

    def feed(self, data: bytes) -> list[_Message | BadFrame]:
        """Return the frames that `data` completes. Blank lines are not frames.

        If it has over 1,000 lines, those with no key of a message make one `BadFrame` together.
        """
        *lines, rest = data.split(b"\n")
        frames: list[_Message | BadFrame] = []
        if len(lines) > _FLOOD:
            # One by one, a pipeful of short lines would block the loop for seconds.
            first, *others = lines
            lines = [first, *filter(_MAYBE_MESSAGE.search, others)]
            if noise := len(others) - others.count(b"") - len(lines[1:]):
                sample = next(each for each in others if each and not _MAYBE_MESSAGE.search(each))
                frames.append(BadFrame(f"{noise} lines of noise", sample[:EDGE], lines=noise))
        for line in lines:
            if self._partial or len(line) > self._limit:
                self._hold(line)
                line, oversize = bytes(self._partial), self._oversize
                self._partial, self._oversize = bytearray(), False
                if oversize:
                    frames.append(self._bad(f"over the limit of {self._limit} bytes", line))
                    continue
            if line and not line.isspace():
                frames += self._frames_of(line)
        if rest:
            self._hold(rest)
        return frames

    def end(self) -> list[_Message | BadFrame]:
        """Return the last frame, if the stream ended without a newline."""
        return self.feed(b"\n")

    def lacks_only_a_newline(self) -> bool:
        """Whether the unfinished line ends as a message does, and more could not make it one."""
        if self._oversize or not self._partial.rstrip().endswith((b"}", b"]")):
            return False
        line = bytes(self._partial).removeprefix(codecs.BOM_UTF8)
        return not _OBJECT_OR_BATCH.match(line) or _parse(line) is not None

    def _hold(self, piece: bytes) -> None:
        self._partial += piece
        if self._oversize or len(self._partial) > self._limit:
            self._clues.scan(piece if self._oversize else self._partial)
            self._oversize = True
            self._partial = self._partial[:EDGE] + self._partial[-EDGE:]

    def _frames_of(self, line: bytes) -> list[_Message] | list[BadFrame]:
        if (messages := _parse(line)) is not None:
            self._clues.forget()
            return messages
        self._clues.scan(line)
        reason = "not JSON" if line.lstrip().startswith(b"{") else "not a JSON object"
        return [self._bad(reason, line)]

    def _bad(self, reason: str, line: bytes) -> BadFrame:
        answers = answered_call(line if len(line) <= 2 * EDGE else line[:EDGE] + line[-EDGE:])
        suspects = self._clues.end_line(outlined=answers is not None)
        return BadFrame(reason, line[:EDGE], answers, suspects=suspects)


def _parse(line: bytes) -> list[_Message] | None:
    """The one message of a line, or those of a batch."""
    line = line.removeprefix(codecs.BOM_UTF8)
    if not _OBJECT_OR_BATCH.match(line):
        return None  # cheaply, for a flood of log lines
    try:
        value = from_json(line)
    except ValueError:
        # The fast parser refuses half a surrogate pair, which JavaScript writes when it cuts text.
        try:
            value = json.loads(line.decode())
        except (ValueError, RecursionError):
            return None
    if isinstance(value, dict):
        return [value]
    return value if all(isinstance(each, dict) for each in value) else None
