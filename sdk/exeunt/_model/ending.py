"""The end of a whole tree."""

import shlex
import sys
from dataclasses import dataclass, field
from enum import StrEnum

from .._keeper.protocol import Described, Ended, Lost
from .._system.adapter import can_contain
from ..tables import Kind
from .exit import Exit
from .plan import Mode, Reason
from .signals import signal_name
from .text import printable


class Rung(StrEnum):
    """The highest step of the ladder that any process of the tree needed."""

    NONE = "none"
    EOF = "eof"
    SIGNAL = "signal"
    KILL = "kill"


@dataclass(frozen=True)
class Process:
    pid: int
    command: str
    """Its command line. On POSIX, what follows the first 4,096 characters is left out."""

    def __str__(self) -> str:
        return f"{self.pid} {printable(self.command)}"


@dataclass(frozen=True)
class Step:
    """One observed event of an ending, `at` seconds after the first."""

    at: float
    what: str


@dataclass(frozen=True)
class Ending:
    """How a program and all its descendants ended."""

    exit: Exit
    rung: Rung
    reason: Reason
    requested: Mode | None
    """The strongest mode asked for, or `None` if the tree ended before anyone asked."""
    applied: Mode | None
    """The mode that it took, or `None` if the tree ended by itself."""
    mechanism: str
    """The last means used: `"none"`, `"eof"`, or a signal's name.

    Windows has `"CTRL_BREAK"` and `"TERMINATE"` in place of signals.
    """
    contained: bool
    """True only if every descendant is known to be gone."""
    leftovers: tuple[Process, ...] = ()
    """Descendants that outlived a program which ended without being signalled."""
    survivors: tuple[Process, ...] = ()
    """What could not be ended, for want of permission for instance."""
    steps: tuple[Step, ...] = field(default=(), repr=False, compare=False)
    """What happened, in order and with times."""
    stopped: tuple[Process, ...] = ()
    """The leftovers that did not finish by themselves, and that exeunt ended."""
    error: str | None = None
    """What else went wrong, such as a copy of the output that could not be written."""

    @property
    def ok(self) -> bool:
        """Whether the program ended cleanly, in time, and exeunt had to end nothing."""
        return (
            self.exit.kind == Kind.CLEAN_SHUTDOWN
            and self.rung in (Rung.NONE, Rung.EOF)
            and self.reason not in (Reason.TIMEOUT, Reason.OUTPUT_LIMIT, Reason.KEEPER_DIED)
            and not (self.survivors or self.error)
        )


_STEPS = {
    "eof": "EOF",
    "program": "{} to the program",
    "rest": "{} to descendants",
    "readers": "{} to pipe readers",
    "nested": "{} to nested trees",
    "orphans": "{} to new orphans",
    "tree": "{} to the tree",
    "exit": "exit",
    "gone": "tree gone",
}
_APPLIED = {Rung.NONE: None, Rung.KILL: Mode.FORCE}
_ON_WINDOWS = {"SIGBREAK": "CTRL_BREAK", "SIGKILL": "TERMINATE"} if sys.platform == "win32" else {}


def from_report(exit: Exit, report: Ended | Lost) -> Ending:
    survivors = _processes(report.survivors)
    if isinstance(report, Lost):  # the zygote has swept up with SIGKILL, unless it died as well
        rung, means = (Rung.KILL, _means(9)) if report.swept else (Rung.NONE, "none")
        contained = report.swept and not survivors and can_contain()
        return Ending(
            exit, rung, Reason.KEEPER_DIED, None, _APPLIED[rung], means, contained, (), survivors
        )
    rung, steps = Rung(report.rung), report.steps
    signals = [signal for _, _, signal in steps if signal]
    return Ending(
        exit,
        rung,
        Reason(report.reason),
        Mode(report.requested) if report.requested else None,
        _APPLIED.get(rung, Mode.GRACEFUL),
        _means(signals[-1]) if signals else rung.value,
        report.contained,
        _processes(report.leftovers),
        survivors,
        tuple(Step(at - steps[0][0], _STEPS[what].format(_means(n))) for at, what, n in steps),
        _processes(report.stopped),
        report.error,
    )


def name_some(processes: tuple[Process, ...]) -> str:
    more = f" and {len(processes) - 5} more" if len(processes) > 5 else ""
    return ", ".join(str(process)[:200] for process in processes[:5]) + more


def _means(signal: int) -> str:
    name = signal_name(signal)
    return _ON_WINDOWS.get(name, name)


def _processes(described: Described) -> tuple[Process, ...]:
    return tuple(Process(pid, shlex.join(argv)) for pid, argv in described)
