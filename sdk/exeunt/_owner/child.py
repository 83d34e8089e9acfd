"""What an async child and a blocking child share: everything but the waiting."""

import logging
import os
import sys
from concurrent.futures import Future
from dataclasses import replace

from .._keeper.protocol import AskTail, Ended, Force, IsReady, Lost, Signal, Stop
from .._model.ending import Ending, from_report, name_some
from .._model.exit import Exit, attribute
from .._model.lines import Lines, decoder
from .._model.plan import Intent, Mode, Reason, check_intent
from .._model.result import Failed, Result
from .._model.signals import signal_number
from .._model.text import printable
from .._system.owner import PlatformLink
from ..tables import DEFAULT
from . import live
from .foreground import Loan
from .options import Command, SpawnOptions, arguments, default_encoding, spawn_order, text_mode
from .output import Output
from .readiness import Probe
from .stdio import Stdio

log = logging.getLogger("exeunt")


class BaseChild:
    pid: int
    """The program's process id."""
    argv: tuple[str, ...]
    """The command that was run."""

    def __init__(self, command: Command, options: SpawnOptions) -> None:
        """Ask a keeper to start the program. `_started` waits for the answer."""
        _refuse_green_threads()
        argv = arguments(command)
        self._order = order = spawn_order(argv, options)
        self.pid, self.argv = 0, tuple(map(os.fsdecode, argv))
        self._table = options.get("table", DEFAULT)
        self._text = text_mode(options)
        self._owner = os.getpid()
        self._forced = False
        self._exit: Exit | None = None
        self._ending: Ending | None = None
        self._lines: Lines | None = None
        ready = options.get("ready")
        encoding = self._text[0] if self._text else "utf-8"
        self._probe = Probe(ready, order.cwd, encoding) if ready else None
        self._loan = Loan() if order.foreground else None
        live.collect()
        self._stdio = stdio = Stdio()
        try:
            stdio.open(options, order)
            self._link = link = PlatformLink(order, stdio.fds)
        except BaseException:
            self._undo()
            raise
        live.trees[link] = live.LiveTree(self, link, stdio)
        self._outputs = {n: Output(n, stdio.ours[n], link) for n in (1, 2) if n in stdio.ours}
        if self._probe and order.watched:
            link.watch = self._probe.feed

    def __repr__(self) -> str:
        state = self._exit.kind if self._exit else "running"
        return f"<Child {self.pid} {self.argv[0]!r} {state}>"

    @property
    def exit(self) -> Exit | None:
        """How the program ended, or `None` while it runs."""
        self._catch_up()
        return self._exit

    @property
    def ending(self) -> Ending | None:
        """How the tree ended, or `None` while any of it runs."""
        self._catch_up()
        return self._ending

    @property
    def stderr_tail(self) -> tuple[str, ...]:
        """The last lines of its stderr so far. Once it has exited, those of `exit`."""
        if self.exit is None:
            self._check_owner()
            if 2 in self._outputs:
                return self._own_tail()
            self._link.tail = None
            self._link.tell(AskTail())
            self._wait_for_tail()
        if self._link.tail and self._exit is None:
            return self._link.tail.lines
        return self._exit.stderr_tail if self._exit else ()

    def send(self, intent: Intent) -> None:
        """Act on `intent` without waiting. Safe from any thread, and from a signal handler."""
        self._check_owner()
        check_intent(intent)
        signal = None if intent.signal is None else signal_number(intent.signal)
        reason, within = intent.reason.value, intent.within and float(intent.within)
        if signal and intent.mode is Mode.FORWARD:
            self._link.tell(Signal(number=signal))
            return
        if intent.mode is Mode.FORCE:
            self._forced = True
            self._link.tell(Force(reason=reason))
        else:
            override = intent.allow_override
            self._link.tell(
                Stop(reason=reason, signal=signal, allow_override=override, within=within)
            )
        if not self._forced:  # an EOF ahead of the kill would start a drain that cannot finish
            self._stop_began()

    def send_signal(self, signal: int | str) -> None:
        """Send one signal to the program alone, starting no clock. SIGKILL forces a stop."""
        self.send(Intent(Mode.FORWARD, signal))

    def _catch_up(self) -> None:
        """Take in what the keeper has reported, without blocking."""
        raise NotImplementedError

    def _stop_began(self) -> None:
        """Close stdin, and keep the output moving."""
        raise NotImplementedError

    def _wait_for_tail(self) -> None:
        """Block until the keeper has sent the tail, or the program's exit."""
        raise NotImplementedError

    def _succeeds(self) -> Future[bool]:
        """For a group. A failed exit is known before its tree has ended."""
        raise NotImplementedError

    def _never_started(self, error: BaseException) -> None:
        """Let go of the pipes, which are about to be closed."""

    def _started(self) -> None:
        try:
            self._link.wait_for_start()
        except BaseException as error:
            self._never_started(error)
            live.forget(self._link)
            self._undo()
            raise
        self._stdio.close_theirs()
        self.pid = self._link.pid
        if self._loan:
            self._loan.lend_to(self.pid)

    def _undo(self) -> None:
        self._stdio.close()
        if self._loan:
            self._loan.end()

    def _absorb(self) -> None:
        self._link.listen()
        exited, last = self._link.exited, self._link.last
        if self._exit is None and exited:
            tail = exited.tail or self._own_tail()
            exit = attribute(exited.status, self._table, exited.sent, tail)
            self._exit = replace(exit, cpu_time=exited.cpu_time, peak_memory=exited.peak_memory)
        if self._ending is not None or not isinstance(last, Ended | Lost):
            return
        if self._exit is None:
            tail = last.tail if isinstance(last, Ended) else ()
            self._exit = attribute(None, self._table, (), tail or self._own_tail())
        if self._loan:
            self._loan.end(self._link)
        self._ending = from_report(self._exit, last)
        self._log(self._ending)

    def _own_tail(self) -> tuple[str, ...]:
        output = self._outputs.get(2)
        if output is None or output.tail is None:
            return ()
        output.catch_up()
        return output.tail.lines()

    def _release(self, reuse: bool = True) -> None:
        self._link.release(reuse)
        live.forget(self._link)

    def _log(self, ending: Ending) -> None:
        name = self.argv[0]
        if ending.reason is Reason.KEEPER_DIED:
            log.warning("the keeper of %r (pid %d) was killed", name, self.pid)
        owned = self._order.leftovers == "own"
        if ending.stopped and not owned:  # only these deserve a line on an unconfigured stderr
            log.warning("%r left behind, and exeunt ended: %s", name, name_some(ending.stopped))
        elif ending.leftovers:
            log.info("%r left behind: %s", name, name_some(ending.leftovers))
        if ending.survivors:
            log.error("could not end, from %r: %s", name, name_some(ending.survivors))
        if ending.error:
            log.error("%r: %s", name, ending.error)

    def _line_buffer(self) -> Lines:
        if 1 not in self._outputs:
            raise ValueError("lines() reads stdout, so spawn the child with stdout=exeunt.PIPE")
        if self._lines is None:
            self._lines = Lines()
            self._decoder = decoder(default_encoding(), "replace", translate=False)
        return self._lines

    def _feed_lines(self, lines: Lines, chunk: bytes | str) -> None:
        text = chunk if isinstance(chunk, str) else self._decoder.decode(chunk, not chunk)
        lines.feed(text, last=not chunk)

    @property
    def _cannot_get_ready(self) -> bool:
        """A daemon that we own or keep may still get ready after the program that started it."""
        if self._exit is None:
            return False
        daemonises = self._exit.returncode == 0 and self._order.leftovers != "stop"
        return self._ending is not None or not daemonises

    def _became_ready(self) -> None:
        self._link.watch = None
        self._link.tell(IsReady())

    def _not_ready(self, missing: str, ended_first: bool) -> Exception:
        """The error for a program that was never ready, once its tree has ended."""
        assert self._probe is not None and self._ending is not None
        error: Exception
        if ended_first:
            empty = "" if self._text else b""
            error = Failed(
                Result(self.argv, empty, empty, self._ending), "ended before it was ready"
            )
        else:
            waited = f"waited {self._probe.ready.timeout:g} s for {printable(missing)}"
            explained = self._ending.exit.explain()
            error = TimeoutError(f"{self.argv[0]!r} was not ready: {waited}. {explained}")
            vars(error)["exit"] = self._ending.exit
        if lines := self._probe.recent[1].splitlines()[-20:]:
            shown = (f"  | {printable(line.expandtabs())}" for line in lines)
            error.add_note("\n".join(["The end of its stdout:", *shown]))
        return error

    @property
    def _inherited(self) -> bool:
        """Whether this is a fork's copy, which has no say over the child."""
        return self._owner != os.getpid()

    def _check_owner(self) -> None:
        if self._inherited:
            raise RuntimeError(f"{self!r} belongs to process {self._owner}, not to its fork")


def _refuse_green_threads() -> None:
    """These libraries replace the threads, locks and system calls that exeunt relies on."""
    if (gevent := sys.modules.get("gevent.monkey")) and gevent.is_anything_patched():
        library = "gevent"
    elif (eventlet := sys.modules.get("eventlet.patcher")) and eventlet.already_patched:
        library = "eventlet"
    else:
        return
    raise RuntimeError(
        f"exeunt cannot start a child in a process that {library} has monkey-patched;"
        " start `exeunt run -- COMMAND` with subprocess instead"
    )
