"""Stand in for a command, as `exec` would, but leave nothing behind.

This is `exeunt run`. It speaks to the keeper directly, because the rest of the SDK takes longer
to import than a short command takes to run.
"""

from __future__ import annotations

import errno
import os
import time

from .._keeper.protocol import Ended, Signal, Spawn, Stop
from .._model.text import printable
from .._system import _signal
from .._system.adapter import pipes
from .._system.owner import PlatformLink, wrapper
from .foreground import Loan
from .link import Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Literal, NoReturn

TIMED_OUT, FAILED, CANNOT_RUN, NOT_FOUND = 124, 125, 126, 127
_LAST_WORDS = 2.0  # for a stdio server whose client has gone, or that has had a Ctrl-C
_READERS = 0.25  # for a helper that reads a pipe from the server, to act on its EOF
_FILTERS = 2.0  # for one that writes to the client, and so can go no faster than that reads


def wrap(
    argv: Sequence[str],
    *,
    timeout: float | None = None,
    grace: float | None = None,
    leftovers: Literal["stop", "fail", "own", "keep"] = "stop",
    stdio: bool = False,
    eof: float = 5,
) -> NoReturn:
    """Run `argv` with this process's streams, terminal and signals, then end as it did.

    This is `exeunt run`. Call it from the main thread.

    Args:
        argv: The program and its arguments.
        timeout: Stop it and all its descendants after this many seconds.
        grace: The seconds from SIGTERM to SIGKILL. `None` is the `grace` of a default `StopPlan`.
            If you give it, it also bounds a SIGTERM that is passed on.
        leftovers: As for `spawn`. `"fail"` stops them and exits 125.
        stdio: It is a server on stdin and stdout: end it when its client dies, stops listening or
            closes stdin.
        eof: With `stdio`, the seconds from the end of stdin to SIGTERM.
    """
    if leftovers not in ("stop", "fail", "own", "keep"):
        raise ValueError(f"leftovers must be 'stop', 'fail', 'own' or 'keep', not {leftovers!r}")
    spawn = Spawn(
        argv=[os.fsencode(word) for word in argv],
        env=wrapper.environment(),
        foreground=True,
        wrapped=True,
        timeout=timeout,
        leftovers="stop" if leftovers == "fail" else leftovers,
    )
    if grace is not None:
        spawn.grace = grace
    if stdio:
        spawn.linger, spawn.filters = _READERS, _FILTERS
    signals, loan = None, Loan()
    try:
        passed = wrapper.passed_descriptors()
        null = os.open(os.devnull, os.O_RDWR)
        signals = wrapper.Signals(passed)
        spawn.ignored = signals.ignored
        client = wrapper.Client() if stdio else None
        link = PlatformLink(spawn, {0: null, 1: null, 2: null, **{fd: fd for fd in passed}})
        link.wait_for_start()
    except (OSError, ValueError, RuntimeError) as error:
        if signals:
            signals.close()
        _not_started(argv[0], error)
    for fd in passed:  # our copies would hide an EOF or a broken pipe from the other end
        if fd != 2:
            os.dup2(null, fd)
    # Whatever our group was sent before the command's birth, either we or the keeper saw it then.
    missed = {*link.started.missed, *signals.seen_before(link.started.at)}
    missed -= wrapper.SUSPENDING  # a second copy of one of these would undo an `fg`
    for number, delivered in signals.take(link.pid, link.started.group):
        signal = Signal(number=number, delivered=delivered and number not in missed)
        _pass_on(link, signal, stdio, grace is not None)
    _follow(link, signals, client, eof, bounded=grace is not None, own=leftovers == "own")
    signals.close()
    loan.end(link)
    link.release()
    if leftovers != "keep":
        link.wait_for_zygote()
    _end_as(link, spawn, strict=leftovers == "fail")


def _not_started(program: str, error: Exception) -> NoReturn:
    if isinstance(error, OSError) and error.errno:
        _say(f"{error.filename or program}: {error.strerror}")
        os._exit(NOT_FOUND if error.errno == errno.ENOENT else CANNOT_RUN)
    _say(str(error))
    os._exit(CANNOT_RUN if isinstance(error, ValueError) else FAILED)


def _follow(
    link: Link,
    signals: wrapper.Signals,
    client: wrapper.Client | None,
    eof: float,
    bounded: bool,
    own: bool,
) -> None:
    """Pass signals on until the tree has ended, and stop a stdio server when its time has come."""
    while not link.last:
        # An order that is repeated changes nothing: the earliest deadline stands.
        if client and link.exited and not own:
            client.close()
            link.tell(Stop(reason="exited", signal_after=0))
        elif client and (client.gone or client.sent_eof):
            link.tell(Stop(reason="requested", signal_after=_LAST_WORDS if client.gone else eof))
        events = {fd: pipes.POLLIN for fd in (link.fileno(), signals.fd) if fd >= 0}
        ready = pipes.wait({**events, **client.events} if client else events)
        link.listen()
        for number, delivered in signals.take(link.pid, link.started.group):
            _pass_on(link, Signal(number=number, delivered=delivered), client is not None, bounded)
        if client:
            client.note(ready)


def _pass_on(link: Link, signal: Signal, stdio: bool, bounded: bool) -> None:
    """Without `--grace` or `--stdio`, whoever sent a SIGTERM decides how long the command gets."""
    is_term = signal.number == _signal.SIGTERM
    signal.begins_stop = is_term and (stdio or bounded or link.exited is not None)
    signal.at = time.monotonic()
    link.tell(signal)
    if signal.begins_stop or (signal.number in wrapper.ASK_TO_END and link.exited):
        link.tell(Stop(reason="requested", signal_after=0))
    elif stdio and signal.number in wrapper.ASK_TO_END:
        link.tell(Stop(reason="requested", signal_after=_LAST_WORDS))


def _end_as(link: Link, spawn: Spawn, strict: bool) -> NoReturn:
    ended, exited = link.last, link.exited
    if not isinstance(ended, Ended):
        lost = "its leftovers with it" if exited else "its status is lost"
        _say(f"the command's keeper was killed, and {lost}")
        wrapper.end(exited.status if exited and exited.status else FAILED)
    for what, processes in (
        ("ended a leftover:", ended.stopped),
        ("could not end", ended.survivors),
    ):
        for pid, command in processes[:10]:
            _say(f"{what} {pid} {' '.join(command)[:200]}")
        if len(processes) > 10:
            _say(f"and {len(processes) - 10} more")
    if ended.error:
        _say(ended.error)
    if ended.reason == "timeout":
        _say(f"timed out after {spawn.timeout:g} s")
        os._exit(TIMED_OUT)
    if ended.rung == "kill" and not ended.stopped:
        grace = f" after {spawn.grace:g} s of grace" if wrapper.CAN_SIGNAL else ""
        _say(f"killed what was still running{grace}")
    elif ended.rung == "signal" and not ended.stopped:
        _say("sent SIGTERM to what was still running")
    cut_short = ended.stopped or ended.survivors or ended.error
    if exited is None or (strict and cut_short and exited.status == 0):
        os._exit(FAILED)
    wrapper.end(exited.status)


def _say(message: str) -> None:
    try:
        os.write(2, os.fsencode(f"exeunt run: {printable(message)}\n"))
    except OSError:
        pass
