"""One child's life under its keeper: orders and deaths in, signals and reports out."""

from __future__ import annotations

from .._system import NEVER, _signal
from . import ladder
from .ladder import Ladder
from .protocol import Ended, Exited, Report, Signal, Spawn, Stop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .._system.contract import Tree

SIGKILL, _SIGCONT = 9, getattr(_signal, "SIGCONT", 0)  # Windows has no names for them


class Undeliverable(Exception):
    """A tree cannot be signalled politely at all, so there is no grace period to wait out."""


class TreeStop:
    """Runs the ladder on a tree and records what happened. It does no I/O of its own."""

    def __init__(
        self, spawn: Spawn, tree: Tree, tail: Callable[[], tuple[str, ...]], now: float
    ) -> None:
        self.tree = tree
        self._spawn, self._tail = spawn, tail
        self._ladder = Ladder(
            spawn.eof or 0,
            spawn.grace,
            spawn.linger,
            spawn.whole_tree,
            spawn.resend,
            own=spawn.leftovers == "own" or (spawn.leftovers == "keep" and spawn.awaited),
        )
        self._signal = spawn.signal or _signal.SIGTERM
        self._timeout_at = NEVER if spawn.timeout is None else now + spawn.timeout
        self._sent: set[int] = set()
        self._exited = self._left_some = self._leader_was_told = False
        self.kept, self._awaited = False, spawn.awaited
        self._rung = "none"
        self._reason: str | None = None
        self._requested: str | None = None
        self._leftovers: dict[int, list[str]] = {}
        self._stopped: dict[int, list[str]] = {}
        self._steps: list[tuple[float, str, int]] = []

    @property
    def wake_at(self) -> float:
        return min(self._ladder.wake_at, self._timeout_at)

    def stop(self, now: float, order: Stop) -> None:
        if self._requested is None and self._rung == "none":
            own = self._spawn.signal if order.allow_override else None
            self._signal = own or order.signal or _signal.SIGTERM
        has_eof = self._spawn.eof is not None and order.signal_after is None
        if self._ladder.phase == ladder.RUNNING and has_eof:
            self._climb(now, "eof", "eof")
        self._note(order.reason, "graceful")
        warned = self._spawn.foreground and order.reason == "cancelled"
        if order.signal_after is None:
            self._ladder.stop(now, order.within, warned)
        else:
            self._ladder.hurry(now, order.signal_after)

    def is_ready(self) -> None:
        self._awaited = False
        if self._may_keep and self._exited and self._ladder.phase == ladder.RUNNING:
            self._leftovers.update(self.tree.describe())
            self._keep()

    def force(self, now: float, reason: str) -> None:
        self._note(reason, "force")
        self._ladder.force(now)

    def forward(self, order: Signal) -> None:
        signal = order.number
        if self._spawn.wrapped and signal == _SIGCONT and not self.tree.suspended:
            return  # the echo of our own, or the whole group has had it
        if not order.delivered:
            if self.tree.forward(signal):
                self._sent.add(signal)
        elif signal == self._signal:
            self.tree.group_was_signalled()
            self._sent.add(signal)
        self._leader_was_told |= order.begins_stop and signal in self._sent

    def advance(self, now: float, reaped: bool) -> list[Report]:
        """Act on the time and on any deaths. Returns the reports for the owner."""
        reports: list[Report] = []
        if reaped:
            self._ladder.process_ended(now)
        if self.tree.status is not None and not self._exited:
            reports.append(self._leader_ended(now, self.tree.status))
        if self.tree.empty:
            self._ladder.finish()
        if self._timeout_at <= now and self._ladder.phase != ladder.DONE:
            self._timeout_at = NEVER
            if self._reason == "exited":  # but what it left behind is not done
                self._reason = None
            self._note("timeout", "graceful")
            self._ladder.hurry(now)
        for action in self._ladder.due(now):
            try:
                self._act(now, action)
            except Undeliverable:
                self._ladder.force(now)
        if self._ladder.phase == ladder.DONE:
            reports.append(self._ending(now))
        return reports

    def _leader_ended(self, now: float, status: int) -> Exited:
        self._exited = True
        self._reason = self._reason or "exited"
        self._steps.append((now, "exit", 0))
        told_to_end = self._sent & {_signal.SIGTERM, -status, status - 128}
        if self._rung in ("none", "eof") and not self.tree.empty:
            self._left_some = True
            self._leftovers.update(self.tree.describe())
            if self._may_keep and not told_to_end and self._requested != "force":
                self._keep()
            elif told_to_end:  # by a forwarded signal: the rest has no reason to finish by itself
                self._ladder.hurry(now)
        self._ladder.leader_ended(now)
        cpu_time, peak_memory = self.tree.usage
        return Exited(
            at=now,
            status=status,
            sent=self._sent.copy(),
            tail=self._tail(),
            cpu_time=cpu_time,
            peak_memory=peak_memory,
        )

    def _act(self, now: float, action: str) -> None:
        tree, signal = self.tree, self._signal
        if action == ladder.KILL:
            self._sent.add(SIGKILL)
            if self._rung != "kill":
                self._name_the_stopped()
            tree.kill()
            if self._rung != "kill":
                self._climb(now, "kill", "tree", SIGKILL)
        elif action == ladder.LEADER:
            if not self._leader_was_told:
                tree.signal_leader(signal)
                self._sent.add(signal)
                self._climb(now, "signal", "program", signal)
        elif action == ladder.RESEND:
            tree.resend(signal)
        elif action != ladder.DONE:
            if action == ladder.REST:
                self._name_the_stopped()
                if self._spawn.filters and tree.has_a_filter():
                    self._ladder.give_readers(now, self._spawn.filters)
            if tree.signal_rest(signal, action):
                self._climb(now, "signal", action.removeprefix("signal-"), signal)

    @property
    def _may_keep(self) -> bool:
        return self._spawn.leftovers == "keep" and not self._awaited

    def _keep(self) -> None:
        self.kept, self._timeout_at = True, NEVER
        self._ladder.finish()

    def _name_the_stopped(self) -> None:
        if self._left_some:
            self._stopped.update(self.tree.describe())
            self._leftovers.update(self._stopped)  # some had forked but not yet exec'd

    def _note(self, reason: str, mode: str) -> None:
        self._reason = self._reason or reason
        if self._requested != "force":
            self._requested = mode

    def _climb(self, now: float, rung: str, target: str, signal: int = 0) -> None:
        self._rung = rung
        if not self._steps or self._steps[-1][1] != target:
            self._steps.append((now, target, signal))

    def _ending(self, now: float) -> Ended:
        gave_up = self._rung == "kill" and not self.tree.empty
        survivors = self.tree.describe() if gave_up else []
        had_to_end = self._rung in ("signal", "kill")
        error = None
        if gave_up and not survivors:
            error = "some of its tree could be neither seen nor ended"
        elif had_to_end and self._left_some and not self._stopped and self._requested != "force":
            error = "a leftover was ended before it could be named"  # it kept starting itself anew
        if self.tree.empty:
            self._steps.append((now, "gone", 0))
        return Ended(
            rung=self._rung,
            reason=self._reason or "exited",
            requested=self._requested,
            contained=self.tree.contained and self.tree.empty,
            leftovers=list(self._leftovers.items()),
            stopped=list(self._stopped.items()) if had_to_end else [],
            survivors=survivors,
            steps=self._steps,
            tail=self._tail(),
            error=error,
        )
