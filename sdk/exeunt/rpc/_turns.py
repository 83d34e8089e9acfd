"""How MSP turns end, and the matching of those ends to the turns that we started."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

import exeunt
from exeunt.rpc._errors import ProtocolError

M = TypeVar("M", bound=BaseModel)
_MAX_UNCLAIMED = 1024


class Message(BaseModel):
    """Unknown fields are ignored, so a newer host does not break an older client."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True)


class TurnError(Message):
    kind: str
    """Such as `modelError` or `launchError`. Hosts may add kinds."""
    message: str = ""
    retryable: bool = False


class TurnOutcome(Message):
    """How a turn ended. It says nothing about the host, which goes on serving."""

    turn_id: str
    terminal: str
    """`completed`, `failed`, `cancelled`, or `unqueued` if it was withdrawn. Hosts may add more."""
    error: TurnError | None = None


def is_launch_failure(outcome: TurnOutcome) -> bool:
    """Whether the turn failed before it could start.

    Only the host's marker counts. A missing `turn/started` proves nothing: we may have missed it.
    """
    error = outcome.error
    return outcome.terminal == "failed" and error is not None and error.kind == "launchError"


def parse(model: type[M], what: str, value: Any) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, [what, *first["loc"]]))
        raise ProtocolError(exeunt.printable(f"the host's {where}: {first['msg']}")) from None


class Terminals:
    """The `turn/completed` of each turn, which can overtake the acknowledgement that names it."""

    def __init__(self) -> None:
        self._claimed: WeakValueDictionary[str, asyncio.Future[Any]] = WeakValueDictionary()
        self._unclaimed: dict[str, Any] = {}
        self._starting = 0

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Keep unclaimed terminals meanwhile. At any other time, none of them can be ours."""
        self._starting += 1
        try:
            yield
        finally:
            self._starting -= 1
            if not self._starting:
                self._unclaimed.clear()

    def claim(self, turn_id: str) -> asyncio.Future[Any]:
        terminal = self._claimed.setdefault(turn_id, asyncio.get_running_loop().create_future())
        if turn_id in self._unclaimed:
            terminal.set_result(self._unclaimed.pop(turn_id))
        return terminal

    def arrived(self, params: Any) -> None:
        turn_id = params.get("turnId") if isinstance(params, dict) else None
        if not isinstance(turn_id, str):
            return
        if (terminal := self._claimed.get(turn_id)) is not None:
            if not terminal.done():
                terminal.set_result(params)
        elif self._starting:
            self._unclaimed.setdefault(turn_id, params)
            if len(self._unclaimed) > _MAX_UNCLAIMED + self._starting:
                del self._unclaimed[next(iter(self._unclaimed))]
