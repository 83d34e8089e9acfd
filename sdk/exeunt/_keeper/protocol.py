"""What an owner and its keeper tell each other. Each message is a length, then marshalled fields.

Both ends run one interpreter and share a private socket pair, which is what makes marshal safe.

    owner to keeper   Spawn, then any other order
    keeper to owner   Accepted, then NotStarted or: Started, any Drained and TailNow, Exited, Ended
    zygote to owner   NotStarted (no keeper could be forked), Lost (the keeper was killed)

Descriptors come with Spawn, each in a role:

    0, 1, 2, ...     the child's own. If 1 or 2 is missing, the keeper makes a pipe and drains it
    source1          drain this as stdout, in place of such a pipe
    copy1, copy2     where to copy what is drained; receipt1 or receipt2 closes when that is done
    spare1, spare2   the read end of an owner's pipe, to drain once the owner has gone
    terminal         the child's controlling terminal
    cwd              its directory
"""

from __future__ import annotations

import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import dataclass_transform

    @dataclass_transform(kw_only_default=True)
    class Message: ...

else:  # takes keywords as a dataclass does, at a hundredth of the time to import
    from types import SimpleNamespace as Message

Described = list[tuple[int, list[str]]]  # processes, by pid and command
_LENGTH = 4


class Spawn(Message):
    argv: list[bytes]
    env: dict[bytes, bytes]
    cwd: str | None = None
    foreground: bool = False
    leads_group: bool = False
    ignored: Sequence[int] = ()  # signals that the child is born ignoring
    leftovers: str = "stop"
    timeout: float | None = None
    signal: int | None = None
    eof: float | None = None  # None if stdin is not the owner's pipe
    grace: float = 10
    linger: float = 2
    filters: float | None = None  # in place of `linger`, if a pipeline ends in our stdout
    whole_tree: bool = False
    resend: float | None = None
    merged: bool = False  # stderr goes wherever stdout does
    watched: bool = False  # report what is drained, until told that it IsReady
    awaited: bool = False  # an IsReady will follow; until then, no daemon is kept for good
    wrapped: bool = False  # the owner is `exeunt run`, which stands for the program
    umask: int | None = None
    roles: Sequence[int | str] = ()  # what each descriptor that comes with it is for


class Stop(Message):
    reason: str
    signal: int | None = None
    allow_override: bool = True
    within: float | None = None
    signal_after: float | None = None  # in place of the plan's waits before the signal


class Force(Message):
    reason: str


class Signal(Message):
    number: int
    delivered: bool = False  # the program's process group has it already
    at: float = 0  # when `exeunt run` passed it on, by `time.monotonic()`
    begins_stop: bool = False  # it counts as the signal of the Stop that follows


class DropSpare(Message):
    """Close the spare read end, which would keep SIGPIPE from a child whose reader has left."""

    stream: int


class AskTail(Message):
    pass


class IsReady(Message):
    pass


class Abandon(Message):
    """The owner is about to exit."""


class Accepted(Message):
    """From here on the program may have run, so the owner must not ask another keeper."""


class NotStarted(Message):
    errno: int | None
    text: str | None
    filename: str | None = None


class Started(Message):
    pid: int
    keeper: int = 0  # its pid, where it is a process
    group: int = 0  # the process group that the program was born in
    at: float = 0  # just before the program's birth, by `time.monotonic()`
    missed: Sequence[int] = ()  # signals to the owner's group that may have come too soon for it


class Drained(Message):
    stream: int
    data: bytes


class TailNow(Message):
    lines: tuple[str, ...]


class Exited(Message):
    at: float  # by `time.monotonic()`
    status: int
    sent: set[int]
    tail: tuple[str, ...]
    cpu_time: float | None
    peak_memory: int | None


class Ended(Message):
    rung: str
    reason: str
    requested: str | None
    contained: bool
    leftovers: Described
    stopped: Described
    survivors: Described
    steps: list[tuple[float, str, int]]  # when, to whom, and which signal
    tail: tuple[str, ...]
    error: str | None = None


class Lost(Message):
    swept: bool
    survivors: Described


Order = Spawn | Stop | Force | Signal | DropSpare | AskTail | IsReady | Abandon
Report = Accepted | NotStarted | Started | Drained | TailNow | Exited | Ended | Lost


def encode(message: Order | Report) -> bytes:
    body = marshal.dumps((type(message).__name__, vars(message)))
    return len(body).to_bytes(_LENGTH) + body


def decode(data: bytes) -> tuple[list[Message], bytes]:
    """The whole messages in `data`, and the remainder."""
    messages = []
    while len(data) >= (end := _LENGTH + int.from_bytes(data[:_LENGTH])):
        kind, fields = marshal.loads(data[_LENGTH:end])
        messages.append(globals()[kind](**fields))
        data = data[end:]
    return messages, data
