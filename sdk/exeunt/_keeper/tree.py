"""A program and its descendants, as their keeper sees and signals them on POSIX."""

from __future__ import annotations

import os
import resource
import sys
import time

from .._system import NAME, NEVER, WITNESS, _signal
from .._system.adapter import system
from . import ladder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .._system.contract import Entry
    from .protocol import Spawn

assert sys.platform != "win32"

_HELPERS = (NAME, WITNESS)
_STEPS = {ladder.REST: 1, ladder.READERS: 2, ladder.NESTED: 3}
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_LONGEST_COMMAND = 4096  # characters, so that a report on hundreds stays small
_LOOK_SOONEST, _LOOK_LATEST = 0.01, 1.0


class Tree:
    contained = system.CONTAINED
    look_at = NEVER  # when to `reap` although no child has died

    def __init__(self, leader: int, group: int, streams: dict[int, int], spawn: Spawn) -> None:
        self.leader, self._group = leader, group
        self.status: int | None = None
        self.usage: tuple[float | None, int | None] = (None, None)
        self.empty = self.suspended = False
        self.suspensions = 0
        self._outside_input = system.pipe_at(os.getpid(), streams[0])  # the owner gave this one
        self._outside_output = system.pipe_at(os.getpid(), streams[1]) if spawn.filters else None
        self._spawn = spawn
        self._step = 0
        self._signalled: set[tuple[int, object]] = set()
        self._put_off: set[tuple[int, object]] = set()

    def reap(self) -> bool:
        """Collect the dead, and say whether there were any."""
        mirrored = os.WUNTRACED | os.WCONTINUED if self._spawn.wrapped else 0
        changed, self.empty = reap(os.WNOHANG | mirrored)
        for pid, status, usage in changed:
            if pid == self.leader and self.status is None:
                self.suspended = os.WIFSTOPPED(status)
                self.suspensions += self.suspended
                if os.WIFEXITED(status) or os.WIFSIGNALED(status):
                    self.status = os.waitstatus_to_exitcode(status)
                    self.usage = (usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT)
        return bool(changed)

    def remember(self) -> None:
        """Note who is in the tree, before a stop orphans them. A subreaper has no need to."""

    def describe(self) -> list[tuple[int, list[str]]]:
        return describe(system.descendants())

    def forward(self, signal: int) -> bool:
        """Signal the leader. Until it is reaped, its pid cannot pass to another process."""
        if self.status is not None:
            return False
        try:
            os.kill(self.leader, signal)
        except (PermissionError, ProcessLookupError):  # some BSDs cannot find a zombie
            return False
        return True

    def group_was_signalled(self) -> None:
        """Someone has sent the ladder's signal to the program's group. Once is enough."""
        self._signalled.update((member.pid, member.born) for member in self._in_group())

    def hang_up(self) -> None:
        """Do what a shell does for its job when the terminal closes."""
        others = [member for member in self._in_group() if not self._is_leader(member)]
        self.signal_leader(_signal.SIGHUP)
        send(others, _signal.SIGHUP, _signal.SIGCONT)

    def signal_leader(self, signal: int) -> None:
        if self.forward(signal):
            self.forward(_signal.SIGCONT)

    def signal_rest(self, signal: int, step: str) -> bool:
        """Signal those descendants whose turn it is at this step of the ladder.

        The far end of a pipeline is put off, so that it can see EOF first. A nested owner's tree is
        put off longer, as it has a ladder of its own. What a signalled process starts is its
        cleanup at work, and is left alone unless it is orphaned.
        """
        self._step = max(self._step, _STEPS.get(step, 0))
        chosen: list[Entry] = []
        put_off = []
        unsignalled, nested = {os.getpid()}, set()
        for member in system.descendants():
            if member.name in _HELPERS or member.parent in nested:
                nested.add(member.pid)
            key = (member.pid, member.born)
            if key in self._signalled or self._is_leader(member):
                continue
            if (
                step != ladder.REST
                and key not in self._put_off
                and member.parent not in unsignalled
            ):
                continue
            unsignalled.add(member.pid)
            if member.pid in nested:
                turn = ladder.NESTED
            else:
                turn = ladder.READERS if self._reads_a_pipe(member) else ladder.REST
            if _STEPS[turn] <= self._step:
                self._signalled.add(key)
                if member.name not in _HELPERS:
                    chosen.append(member)
            elif key not in self._put_off:
                self._put_off.add(key)
                put_off.append(member)
        reached = send(chosen, signal, _signal.SIGCONT)
        send(put_off, _signal.SIGCONT)
        return reached

    def has_a_filter(self) -> bool:
        """Whether a descendant reads a pipe and writes to the owner's stdout, as `tee` does."""
        return self._outside_output is not None and any(
            system.pipe_at(member.pid, 1) == self._outside_output and self._reads_a_pipe(member)
            for member in system.descendants()
        )

    def resend(self, signal: int) -> None:
        again = [m for m in system.descendants() if (m.pid, m.born) in self._signalled]
        self.signal_leader(signal)
        send(again, signal, _signal.SIGCONT)

    def kill(self) -> None:
        self.forward(_signal.SIGKILL)
        members = system.descendants()
        if not self._spawn.foreground:  # in the owner's session, a group may hold strangers
            _kill_groups(members)
        send(members, _signal.SIGKILL)

    def _in_group(self) -> list[Entry]:
        return [member for member in system.descendants() if _group_of(member) == self._group]

    def _reads_a_pipe(self, member: Entry) -> bool:
        return system.pipe_at(member.pid, 0) not in (None, self._outside_input)

    def _is_leader(self, member: Entry) -> bool:
        return member.pid == self.leader and self.status is None


class LooseTree(Tree):
    """Without a subreaper, having no children proves nothing, and orphans die unannounced."""

    def __init__(self, leader: int, group: int, streams: dict[int, int], spawn: Spawn) -> None:
        super().__init__(leader, group, streams, spawn)
        self._living: set[int] = set()
        self._stirred = time.monotonic()
        self.look_at = self._stirred + _LOOK_SOONEST

    def reap(self) -> bool:
        reaped, before = super().reap(), self._living
        if reaped:
            self._stirred = time.monotonic()
        self._look()
        if self.empty and not self._living:
            self._look()  # one look can miss a process that forks and exits under it
        self.empty = self.empty and not self._living
        return reaped or not before <= self._living

    def remember(self) -> None:
        self._stir()
        system.descendants()

    def signal_leader(self, signal: int) -> None:
        self._stir()
        # Else the leader's end would orphan a group with a suspended member, and the kernel
        # answers that with SIGHUP.
        send((m for m in system.descendants() if m.pid != self.leader), _signal.SIGCONT)
        super().signal_leader(signal)

    def signal_rest(self, signal: int, step: str) -> bool:
        self._stir()
        return super().signal_rest(signal, step)

    def kill(self) -> None:
        self.remember()
        super().kill()

    def _stir(self) -> None:
        """Look often after something has happened, and less often as time passes."""
        self._stirred = time.monotonic()
        self.look_at = min(self.look_at, self._stirred + _LOOK_SOONEST)

    def _look(self) -> None:
        self._living = {member.pid for member in system.descendants() if not member.zombie}
        now = time.monotonic()
        self.look_at = now + min(_LOOK_SOONEST + (now - self._stirred) / 8, _LOOK_LATEST)


def reap(flags: int) -> tuple[list[tuple[int, int, resource.struct_rusage]], bool]:
    """The children that changed state, with their statuses, and whether no child is left."""
    changed: list[tuple[int, int, resource.struct_rusage]] = []
    try:
        # Bounded, so that a tree that keeps forking cannot hold up the ladder.
        while len(changed) < 1000 and (found := os.wait4(-1, flags))[0]:
            changed.append(found)
    except ChildProcessError:
        return changed, True
    if len(changed) == 1000:
        _signal.raise_signal(_signal.SIGCHLD)  # come back for the rest
    return changed, False


def describe(members: Iterable[Entry]) -> list[tuple[int, list[str]]]:
    """Pid and command of the living, without the helpers of a nested owner."""
    living = (member for member in members if not member.zombie and member.name not in _HELPERS)
    return [
        (member.pid, "\0".join(member.command())[:_LONGEST_COMMAND].split("\0"))
        for member in living
    ]


def send(members: Iterable[Entry], *signals: int) -> bool:
    """Signal members that were found since the last `reap`."""
    me, reached = os.getpid(), False
    for member in members:
        if member.zombie:
            continue
        reached = True
        try:
            if system.CONTAINED and member.parent == me:  # unreaped, so its pid is still its own
                for signal in signals:
                    os.kill(member.pid, signal)
            else:
                member.send(*signals)
        except (ProcessLookupError, PermissionError):
            pass
    return reached


def _group_of(member: Entry) -> int:
    try:
        return os.getpgid(member.pid)
    except OSError:
        return 0


def _kill_groups(members: Iterable[Entry]) -> None:
    """Kill the groups of our own children. Unlike a walk, that cannot be outrun by forking."""
    me, spared = os.getpid(), {0, 1, os.getpgrp()}
    for member in members:
        try:
            if member.parent == me and (group := _group_of(member)) not in spared:
                spared.add(group)
                os.killpg(group, _signal.SIGKILL)
        except (ProcessLookupError, PermissionError):  # macOS gives EPERM for a group of zombies
            pass
