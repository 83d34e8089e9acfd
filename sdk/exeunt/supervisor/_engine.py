"""Gives the request book a clock, and carries out what it decides."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import exeunt
from exeunt.supervisor._agent import Agent, Roster
from exeunt.supervisor._audit import AuditRecord, AuditWriter
from exeunt.supervisor._events import AgentEnded, Event, GroupGone, Notice, Subscribers, log
from exeunt.supervisor._records import Action, Answer, Ask, Status, Summary, supervisors_ask
from exeunt.supervisor._reports import Reporter
from exeunt.supervisor._requests import Request, RequestBook, Shutdown, Trigger
from exeunt.supervisor._teardown import Resource, attempt, tear_down
from exeunt.supervisor._turns import Turns


@dataclass(frozen=True)
class Settings:
    audit: str
    resources: Sequence[Resource]
    notify: Callable[[Notice], Awaitable[object]] | None
    window: float
    turn_wait: float
    step_timeout: float
    remember: float
    clock: Callable[[], float]


class Engine:
    """Every decision is made between two awaits on one loop, so none can race with another."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.roster = Roster()
        self.subscribers = Subscribers()
        self.book = RequestBook(settings.window, settings.remember, lambda: secrets.token_hex(8))
        self.audit = AuditWriter(settings.audit)
        self.reporter = Reporter(self.book, self.roster, self.audit)
        self.loop = asyncio.get_running_loop()
        self.closed = False
        self.over: asyncio.Future[None] = self.loop.create_future()
        """Done once the supervisor is closed, and every teardown has ended."""
        self._resources = [(resource, Turns()) for resource in settings.resources]
        self._timer: asyncio.TimerHandle | None = None
        self._teardowns: set[asyncio.Task[None]] = set()
        self._notifiers: set[asyncio.Task[None]] = set()
        self._watchers: dict[exeunt.Child, asyncio.Task[None]] = {}
        self._waiting_for_turn: dict[Shutdown, asyncio.TimerHandle] = {}

    def tick(self) -> None:
        """Catch up with the clock. Each call does this first, so a late timer changes nothing."""
        now = self.settings.clock()
        self.book.forget(now)
        expired = self.book.expire(now)
        for shutdown in expired:
            self._proceed(shutdown)
        self._publish(expired)

    def add(self, agent: Agent) -> None:
        self.roster.add(agent)
        self._watch(agent, agent.child)

    def ask(self, ask: Ask) -> tuple[Request, list[Shutdown]]:
        """Open windows or join them. Return the request, and this ask's part of it."""
        try:
            request = self.book.ask(ask, self.settings.clock())
        except OverflowError as error:
            self.turn_away(ask, Status.FAILED, str(error))
            raise
        shutdowns = request.entries[-1].shutdowns
        self.reporter.audit_ask(request)
        self._publish(shutdowns, alert=True)
        return request, shutdowns

    def authorise(self, ask: Ask) -> Request:
        request = self.book.authorise(ask)
        self.reporter.audit_ask(request)
        for shutdown in request.shutdowns:
            self._proceed(shutdown)
        return request

    def keep(self, agent: Agent) -> bool:
        called_off = self.book.keep(agent.identity, self.settings.clock())
        for shutdown in called_off:  # a keep outranks the "then quit" that the user typed before it
            self.roster.agents[shutdown.agent.name]._taint_turn()
        self._publish(called_off)
        return any(
            s.agent == agent.identity and s.status is Status.KEPT_BY_USER for s in called_off
        )

    def turn_away(self, ask: Ask, outcome: Status, *errors: str) -> tuple[str, ...]:
        """Audit something that never becomes a request. Return what went wrong in doing so."""
        record = AuditRecord(outcome=outcome, ask=ask, opened_by=ask.requester, errors=errors)
        return self.audit.write([record])

    def quit_under_way(self, agent: Agent, *, begun: bool) -> Shutdown | None:
        """The agent's quit that has been decided. With `begun`, not one that awaits a turn."""
        for shutdown in self.book.of(agent.identity, Status.PROCEEDING):
            if shutdown.action is not Action.STOP:
                if not (begun and shutdown in self._waiting_for_turn):
                    return shutdown
        return None

    def already_quitting(self, ask: Ask, first: Shutdown) -> Answer:
        status = Status.ALREADY_QUITTING
        errors = self.turn_away(ask, status)
        return Answer(status=status, request_id=first.requests[0].id, errors=errors)

    def close(self) -> None:
        """Quit the agents that are left. That leaves the user nothing to keep."""
        self.closed = True
        if agents := [agent.identity for agent in self.roster.agents.values()]:
            self.authorise(supervisors_ask(Action.QUIT, agents, "the supervisor is closing"))
        self._publish(self._overtake(list(self.book.pending)))
        for task in self._notifiers:
            task.cancel()
        self._check_over()

    async def flush(self) -> None:
        await asyncio.gather(self.audit.synced(), *self._notifiers, return_exceptions=True)

    # What an Agent tells of itself.

    def user_wrote(self, agent: Agent) -> None:
        self.tick()
        waiting = self._stop_waiting(agent)
        for shutdown in waiting:
            self.book.reopen(shutdown, self.settings.clock(), datetime.now(UTC))
        self._publish(waiting, alert=True)

    def turn_ended(self, agent: Agent) -> None:
        for shutdown in self._stop_waiting(agent):
            self._begin(agent, shutdown, agent.child)

    def resume(self, agent: Agent, child: exeunt.Child) -> None:
        # No tick: a stop that has just come due was meant for the program that is gone.
        if self.book.of(agent.identity, Status.PROCEEDING) or not self.roster.find(agent.identity):
            raise RuntimeError(f"agent {agent.name!r} is being shut down, or has quit")
        agent.child, agent._stopped = child, False
        self._watch(agent, child)
        self._publish(self._overtake(self._pending(agent, up_to=Action.STOP)))

    # Carrying a shutdown out.

    def _watch(self, agent: Agent, program: exeunt.Child) -> None:
        async def watch() -> None:
            ending = await program.ended()
            how = f"{ending.exit.kind} ({ending.exit.signal or f'code {ending.exit.code}'})"
            ask = supervisors_ask(Action.STOP, [agent.identity], f"its program ended: {how}")
            request = self.book.note_exit(ask)
            self.reporter.audit_ask(request)
            self._begin(agent, request.shutdowns[0], program)

        if program not in self._watchers:
            self._watchers[program] = self.loop.create_task(watch())

    def _proceed(self, shutdown: Shutdown) -> None:
        agent = self.roster.agents[shutdown.agent.name]
        if (
            shutdown.own_wish
            and shutdown.action is Action.QUIT
            and agent.turn
            and not agent._stopped
        ):
            timer = self.loop.call_later(self.settings.turn_wait, self.turn_ended, agent)
            self._waiting_for_turn[shutdown] = timer
        else:
            self._begin(agent, shutdown, agent.child)

    def _stop_waiting(self, agent: Agent) -> list[Shutdown]:
        proceeding = self.book.of(agent.identity, Status.PROCEEDING)
        waiting = [each for each in proceeding if each in self._waiting_for_turn]
        for shutdown in waiting:
            self._waiting_for_turn.pop(shutdown).cancel()
        return waiting

    def _begin(self, agent: Agent, shutdown: Shutdown, program: exeunt.Child) -> None:
        """Mark the agent before anything else can run, which settles any race."""
        watcher = self._watchers.pop(program, None)
        if watcher:
            watcher.cancel()
        exited = bool(watcher and program.ending)
        so_far = Summary(
            agent=agent.identity,
            was_running=bool(watcher) and not exited,
            removed=shutdown.action is not Action.STOP,
            exited=exited,
        )
        resumed = program is not agent.child  # before we heard of the old program's end
        children = [program] if resumed else [program, *agent.shells]
        self._see_through(partial(self._carry_out, agent, shutdown, children, so_far))
        if not resumed:
            agent._stopped = True
            self.turn_ended(agent)

    async def _carry_out(
        self, agent: Agent, shutdown: Shutdown, children: list[exeunt.Child], so_far: Summary
    ) -> None:
        intent = exeunt.Intent.force() if shutdown.force else exeunt.Intent.graceful()
        if shutdown.force and agent._teardown.locked():
            for child in children:
                child.send(intent)  # overtake the teardown ahead of us
        async with agent._teardown:
            if self.roster.find(agent.identity):
                resources, limit = self._resources, self.settings.step_timeout
                shutdown.summary = await tear_down(
                    agent, children, so_far, intent, resources, limit
                )
            self._finish(agent, shutdown)

    def _finish(self, agent: Agent, shutdown: Shutdown) -> None:
        summary = shutdown.summary
        events: list[Event] = [AgentEnded(summary=summary)] if summary else []
        if summary and not summary.ok and self.closed:  # nobody is left to read the answer
            log.error("%s", summary.explain())
        needless = []
        if summary and summary.removed:
            self.roster.remove(agent)
            needless = self._pending(agent, up_to=Action.CLOSE)
            if agent.identity.group not in self.roster.groups:
                events.append(GroupGone(group=agent.identity.group))
        elif summary and summary.ok and agent._stopped:
            needless = self._pending(agent, up_to=Action.STOP)
        self.book.finish(shutdown, _verdict(summary), self.settings.clock())
        self._publish([shutdown, *self._overtake(needless)], events)

    def _pending(self, agent: Agent, up_to: Action) -> list[Shutdown]:
        pending = self.book.of(agent.identity, Status.PENDING)
        return [each for each in pending if each.action.strength <= up_to.strength]

    def _overtake(self, shutdowns: list[Shutdown]) -> list[Shutdown]:
        for shutdown in shutdowns:
            self.book.finish(shutdown, Trigger.OVERTAKE, self.settings.clock())
        return shutdowns

    def _publish(
        self, changed: list[Shutdown], first: Sequence[Event] = (), alert: bool = False
    ) -> None:
        """Tell of changes. A subscriber may call back, so this comes last in any decision."""
        if self._timer:
            self._timer.cancel()
        if not self.closed and (due := self.book.next_due()) is not None:
            self._timer = self.loop.call_later(due - self.settings.clock(), self.tick)
        events = self.reporter.changed(changed)
        for event in events:
            if alert and isinstance(event, Notice) and self.settings.notify:
                task = self.loop.create_task(self._notify(partial(self.settings.notify, event)))
                self._notifiers.add(task)
                task.add_done_callback(self._notifiers.discard)
        self.subscribers.tell(*first, *events)

    async def _notify(self, call: Callable[[], Awaitable[object]]) -> None:
        errors: list[str] = []
        await attempt("the notifier", call, self.settings.window, errors)
        for error in errors:
            log.error("%s", exeunt.printable(error))

    def _see_through(self, teardown: Callable[[], Coroutine[None, None, None]]) -> None:
        """Run it in a task of our own, so that a caller who goes away takes nothing with it."""

        def done(task: asyncio.Task[None]) -> None:
            self._teardowns.remove(task)
            if task.cancelled():  # asyncio.run does that to every task as it closes
                self._see_through(teardown)
            self._check_over()

        self._teardowns.add(task := self.loop.create_task(teardown()))
        task.add_done_callback(done)

    def _check_over(self) -> None:
        if self.closed and not self._teardowns and not self.over.done():
            self.over.set_result(None)


def _verdict(summary: Summary | None) -> Trigger:
    if summary is None:
        return Trigger.FIND_GONE
    if not summary.ok:
        return Trigger.FAIL
    if summary.exited and not summary.removed:
        return Trigger.FIND_EXITED
    return Trigger.SUCCEED if summary.was_running or summary.removed else Trigger.FIND_GONE
