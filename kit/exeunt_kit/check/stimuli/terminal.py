"""What happens at a terminal: Ctrl-C, which signals the whole foreground group, and a hang-up."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...processes import UNREADABLE, LiveProcess, alive
from ...verdicts import NotApplicable
from ..copies.instance import Instance
from ..copies.trial import Trial
from ..process import tree
from ..subject import Subject
from ..waiting import until
from .base import Situation, Stimulus
from .situations import OnATerminal

_CTRL_C = b"\x03"
_LONGEST_HOLD = 2.0
_ECHO = (0.2, 2.0)  # seconds of rest after which no more is being forwarded, and the longest wait


@dataclass(frozen=True)
class CtrlC(Stimulus):
    terminal = "controlling"
    needs_a_control = True
    rank = 1

    def is_orderly(self, subject: Subject) -> bool:
        return True

    def variations(self, subject: Subject) -> list[Stimulus]:
        return [] if subject.role == "stdio" else [replace(self, when=OnATerminal())]

    async def apply(self, instance: Instance) -> Trial:
        assert instance.process.terminal
        trial = instance.begin("pressed Ctrl-C once at the terminal of {leader}, stdin held open")
        instance.process.terminal.type(_CTRL_C)
        return await instance.watch(trial, instance.subject.deadlines.stop)


@dataclass(frozen=True)
class HangUp(Stimulus):
    when: Situation = field(default=OnATerminal(), kw_only=True)
    needs_a_control = True
    rough = True

    async def apply(self, instance: Instance) -> Trial:
        process = instance.process
        assert process.terminal
        deadline = instance.subject.deadlines.stop

        def workers() -> set[LiveProcess]:
            return {each for each in process.members() if each.pid != process.pid}

        before = workers()
        trial = instance.begin("closed the terminal of {leader}")
        process.terminal.hang_up()
        await instance.watch(trial, deadline)
        if instance.subject.role == "service" and not trial.ended:
            now = workers()
            if before - now and (new := now - before):
                await asyncio.sleep(deadline / 2)
                if new & workers():  # unlike helpers, which come and go all the time
                    raise NotApplicable("it replaced its workers, so SIGHUP is its order to reload")
        return trial


@dataclass(frozen=True)
class CountPresses(Stimulus):
    """Two presses, at a wrapper whose child only counts them."""

    # Some wrappers tell by their stdin whether the terminal has signalled their child.
    when: Situation = field(default=OnATerminal(), kw_only=True)
    rough = True

    def child_orders(self, subject: Subject) -> list[str]:
        return ["--counts"]

    async def apply(self, instance: Instance) -> Trial:
        trial = instance.begin("pressed Ctrl-C at the terminal of {leader}")
        trial.arrivals.append(await self._press(instance))
        if trial.arrivals == [1]:
            trial.did += ", and then again"
            trial.arrivals.append(await self._press(instance))
        trial.stderr = instance.process.stderr.last_lines(instance.redact)
        return trial

    async def _press(self, instance: Instance) -> int:
        child, process = instance.child, instance.process
        assert child and process.terminal
        pid, earlier = child.events("ready")[0].pid, len(child.events("press"))

        def settled() -> bool:
            return len(child.events("press")) > earlier or not alive(pid)

        # Two signals that are pending together arrive as one. So the wrapper is held still until
        # the child has taken the terminal's own.
        with _held_still(_wrappers_in_its_group(pid, process.members())) as held:
            process.terminal.type(_CTRL_C)
            await until(settled, _LONGEST_HOLD if held else 0)
        await until(lambda: settled() or instance.has_ended, instance.subject.deadlines.stop)
        await tree.comes_to_rest(process.members, *_ECHO)
        return len(child.events("press")) - earlier


def _wrappers_in_its_group(pid: int, members: list[LiveProcess]) -> list[LiveProcess]:
    """Return those of a child's ancestors that a terminal signals along with it, eldest first."""
    ancestors = tree.lineage_of(pid, members)[:-1]
    with contextlib.suppress(OSError):
        if sys.platform != "win32" and all(
            os.getpgid(each.pid) == os.getpgid(pid) for each in ancestors
        ):
            return ancestors
    return []


@contextlib.contextmanager
def _held_still(processes: list[LiveProcess]) -> Iterator[bool]:
    """The eldest is stopped first and continued last, so that no parent sees its child stop."""
    with contextlib.ExitStack() as stack:
        for each in processes:
            with contextlib.suppress(*UNREADABLE):
                each.process.suspend()
                stack.callback(_resume, each)
        yield bool(processes)


def _resume(stopped: LiveProcess) -> None:
    with contextlib.suppress(*UNREADABLE):
        stopped.process.resume()
