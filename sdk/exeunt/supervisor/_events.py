"""What subscribers are told, and the telling."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Literal

import exeunt
from exeunt.supervisor._records import Answer, Ask, Plan, Record, Status, Summary

log = logging.getLogger("exeunt.supervisor")


class Notice(Record):
    """A shutdown is pending. A later notice with the same id replaces this one.

    Attributes:
        asks: The opener's, then those of the joiners who changed the plan.
        due: The deadline again, by the supervisor's clock, for a countdown.
    """

    type: Literal["notice"] = "notice"
    request_id: str
    plan: Plan
    asks: tuple[Ask, ...]
    deadline: datetime
    due: float

    def explain(self) -> str:
        """Say what will happen, when, and who asked why, in lines that are safe to print."""
        names = ", ".join(agent.name for agent in self.plan.agents)
        what = f"close {', '.join(self.plan.groups)} and quit" if self.plan.groups else None
        force = " by force" if self.plan.force else ""
        when = f"{self.deadline.astimezone():%H:%M:%S}"
        lines = [f"At {when}: {what or self.plan.action} {names}{force}"]
        lines += [
            f"  {ask.requester.name} ({ask.requester.channel}) asked to {ask.plan.action}:"
            f" {ask.reason or 'no reason given'}"
            for ask in self.asks
        ]
        return "\n".join(map(exeunt.printable, lines))


class Cleared(Record):
    """A notice is over. `outcome` is `kept_by_user` or `proceeding`."""

    type: Literal["cleared"] = "cleared"
    request_id: str
    outcome: Status


class AgentEnded(Record):
    """An agent was stopped, and removed too if `summary.removed`."""

    type: Literal["agent_ended"] = "agent_ended"
    summary: Summary


class GroupGone(Record):
    """A group's last agent has quit."""

    type: Literal["group_gone"] = "group_gone"
    group: str


class Finished(Record):
    """A request has its final status, and has been audited."""

    type: Literal["finished"] = "finished"
    answer: Answer


Event = Notice | Cleared | AgentEnded | GroupGone | Finished
Subscriber = Callable[[Event], object]


class Subscribers:
    """Everyone hears events in the same order, even if a subscriber's reaction causes more."""

    def __init__(self) -> None:
        self._callbacks: dict[object, Subscriber] = {}
        self._queue: deque[tuple[object, Event]] = deque()
        self._telling = False

    def add(self, callback: Subscriber, missed: Iterable[Event]) -> Callable[[], None]:
        key = object()
        self._callbacks[key] = callback
        self._queue.extend((key, event) for event in missed)
        self.tell()

        def unsubscribe() -> None:
            self._callbacks.pop(key, None)

        return unsubscribe

    def tell(self, *events: Event) -> None:
        self._queue.extend((key, event) for event in events for key in self._callbacks)
        if self._telling:
            return
        self._telling = True
        try:
            while self._queue:
                key, event = self._queue.popleft()
                try:
                    if callback := self._callbacks.get(key):
                        callback(event)
                except Exception:
                    log.exception("a subscriber failed; the supervisor carries on")
        finally:
            self._telling = False
