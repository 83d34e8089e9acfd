"""Stop many things side by side under one deadline, for async and blocking groups alike."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar, cast

from .._keeper.ladder import KILL_MARGIN
from .._model.checks import seconds
from .._model.ending import Ending, Process
from .._model.plan import Intent, Mode, check_intent
from .child import BaseChild, log
from .threads import in_thread
from .watch import Watch

_MARGIN = KILL_MARGIN + 0.5  # long enough for a keeper to name its survivors


class Member(Protocol):
    """Anything that can be stopped. `stop` is called again, with force, at the deadline."""

    def stop(self, intent: Intent, /) -> Any: ...


M = TypeVar("M", bound=Member)


@dataclass(frozen=True)
class GroupEnding:
    """How a group's members ended."""

    members: tuple[Member, ...]
    endings: tuple[Any, ...]
    """For each member, what its `stop` returned or raised; `None` if it did neither."""
    forced: tuple[Member, ...]
    """The members that needed force."""
    failed: tuple[Member, ...]
    """The members whose `stop` raised, never returned, or left survivors."""
    cause: Member | None = None
    """After `wait`, the first child that did not succeed."""

    @property
    def ok(self) -> bool:
        """Whether every child's ending is `ok`, and every other member stopped unforced."""
        ours = (each for each in self.endings if isinstance(each, Ending | GroupEnding))
        trouble = self.failed or self.forced or self.cause  # which may have been discarded
        return not trouble and all(ending.ok for ending in ours)

    @property
    def survivors(self) -> tuple[Process, ...]:
        ours = (each for each in self.endings if isinstance(each, Ending | GroupEnding))
        return tuple(process for ending in ours for process in ending.survivors)


class GroupStopping(RuntimeError):
    """Nothing can start in, or join, a group whose stop has begun."""


class BaseGroup:
    def __init__(self, deadline: float = 30) -> None:
        """`deadline` is the seconds from the start of a stop to force, for all members together."""
        self.deadline = seconds("deadline", deadline)
        self._owner = os.getpid()
        self._members: dict[int, Member] = {}
        self._changed = threading.Condition()
        self._intent: Intent | None = None
        self._cause: Member | None = None
        self._watch = Watch()
        self._watches: list[Watch] = []  # ours and those of groups around us, once they have waited
        self._begun = threading.Lock()
        self._force_at = float("inf")
        self._outcome: Future[GroupEnding] = Future()
        self._outcome.set_running_or_notify_cancel()  # so that no waiter can cancel it

    @property
    def members(self) -> tuple[Member, ...]:
        with self._changed:
            return tuple(self._members.values())

    @property
    def alive(self) -> bool:
        """Whether any process of its children's trees is left, in nested groups too."""
        return any(_has_processes(member) for member in self.members)

    def add(self, member: M) -> M:
        """Take in a child, a group, or anything else with `stop(intent)`."""
        if not callable(getattr(member, "stop", None)):
            raise TypeError(f"a member needs a stop(intent) method, and {member!r} has none")
        if isinstance(member, BaseGroup) and member._holds(self):
            raise ValueError("a group cannot be a member of itself")
        with self._changed:
            self._check_open()
            if id(member) not in self._members:
                self._members[id(member)] = member
                for watch in self._watches:
                    _join(member, watch)
        return member

    def discard(self, member: Member) -> None:
        """Forget a member without stopping it, as a long-lived group should once it has ended.

        If it is still running, `wait` will not wait for it, nor count its failure.
        """
        with self._changed:
            if self._members.pop(id(member), None) is not None:
                for watch in self._watches:
                    _leave(member, watch)

    def send(self, intent: Intent) -> None:
        """Act on `intent` without waiting. Safe from any thread."""
        check_intent(intent)
        if self._owner != os.getpid():
            raise RuntimeError(f"this group belongs to process {self._owner}, not to its fork")
        with self._changed:
            if intent.mode is not Mode.FORWARD:
                limit = 0 if intent.mode is Mode.FORCE else self.deadline
                within = limit if intent.within is None else min(limit, intent.within)
                intent = replace(intent, within=within)
                if self._intent is None:  # a failure after this may be the stop's own doing
                    self._intent, self._cause = intent, cast(Member | None, self._watch.cause)
                self._force_at = min(self._force_at, time.monotonic() + within)
                self._changed.notify_all()
            members = self.members
        try:
            for member in members:
                if isinstance(member, BaseChild | BaseGroup):
                    member.send(intent)
        finally:
            if self._intent is not None and not self._begun.locked():
                in_thread(self._see_out_once)  # so that it outlasts a cancelled caller

    def _waiting(self, stop_on_failure: bool) -> AbstractContextManager[Future[None]]:
        with self._changed:
            if self._watch not in self._watches:
                _join(self, self._watch)
        return self._watch.wait(stop_on_failure)

    def _see_out_once(self) -> None:
        """The thread makes the claim, as a KeyboardInterrupt may have cut an earlier `send`."""
        if self._intent is not None and self._begun.acquire(blocking=False):
            try:
                self._outcome.set_result(self._see_out(self.members, self._intent))
            except BaseException as error:
                self._outcome.set_exception(error)

    def _check_open(self) -> None:
        if self._intent is not None:
            raise GroupStopping("this group is stopping, so nothing can start in it or join it")

    def _holds(self, group: "BaseGroup") -> bool:
        nested = (member for member in self.members if isinstance(member, BaseGroup))
        return group is self or any(member._holds(group) for member in nested)

    def _call_stop(self, member: Member, intent: Intent) -> Future[Any]:
        """Begin `member.stop(intent)`, wherever it can run. Nested groups never come here."""
        raise NotImplementedError

    def _see_out(self, members: tuple[Member, ...], intent: Intent) -> GroupEnding:
        calls = [
            member._outcome if isinstance(member, BaseGroup) else self._call_stop(member, intent)
            for member in members
        ]
        self._wait(calls, lambda: self._force_at)
        forced = set(range(len(members))) if intent.mode is Mode.FORCE else set()
        for index, (member, call) in enumerate(zip(members, calls, strict=True)):
            # Our own kinds keep the deadline themselves, and `send` has passed on any force.
            needs_force = not call.done() or call.exception() is not None
            if (
                needs_force
                and index not in forced
                and not isinstance(member, BaseChild | BaseGroup)
            ):
                forced.add(index)
                calls[index] = self._call_stop(member, Intent.force(reason=intent.reason))
        give_up_at = time.monotonic() + _MARGIN
        self._wait(calls, lambda: give_up_at)
        return replace(_summarise(members, calls, forced), cause=self._cause)

    def _wait(self, calls: list[Future[Any]], until: Callable[[], float]) -> None:
        for call in calls:
            call.add_done_callback(self._wake)
            with self._changed:
                while not call.done() and (left := until() - time.monotonic()) > 0:
                    self._changed.wait(min(left, threading.TIMEOUT_MAX))

    def _wake(self, call: Future[Any]) -> None:
        with self._changed:
            self._changed.notify_all()


def _join(member: object, watch: Watch) -> None:
    if isinstance(member, BaseChild):
        watch.join(member)
    elif isinstance(member, BaseGroup):
        with member._changed:
            member._watches.append(watch)
            for each in member.members:
                _join(each, watch)


def _leave(member: object, watch: Watch) -> None:
    if isinstance(member, BaseChild):
        watch.leave(member)
    elif isinstance(member, BaseGroup):
        with member._changed:
            member._watches.remove(watch)
            for each in member.members:
                _leave(each, watch)


def _has_processes(member: Member) -> bool:
    if isinstance(member, BaseChild):
        return member.ending is None or bool(member.ending.survivors)
    return isinstance(member, BaseGroup) and member.alive


def _summarise(
    members: tuple[Member, ...], calls: list[Future[Any]], sent_force: set[int]
) -> GroupEnding:
    endings, forced, failed = [], [], []
    for index, (member, call) in enumerate(zip(members, calls, strict=True)):
        done = call.done()
        ending = (call.exception() or call.result()) if done else None
        if isinstance(ending, Ending):
            needed_force, trouble = ending.applied is Mode.FORCE, bool(ending.survivors)
        elif isinstance(ending, GroupEnding):
            needed_force, trouble = bool(ending.forced), bool(ending.failed)
        else:
            needed_force, trouble = index in sent_force, not done or call.exception() is not None
            if trouble:
                log.error("could not stop %r: %r", member, ending or "its stop did not return")
        endings.append(ending)
        if needed_force:
            forced.append(member)
        if trouble:
            failed.append(member)
    return GroupEnding(members, tuple(endings), tuple(forced), tuple(failed))
