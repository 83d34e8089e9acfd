"""The keeper's event loop. It holds one child at a time and never blocks on anyone."""

import _socket
import errno
import os
import sys
import time

from .._system import NEVER, _signal
from .._system.pipe_end import PipeEnd
from .._system.posix import pipes, sockets
from . import launch, tree
from .base import BaseKeeper
from .protocol import (
    Abandon,
    Accepted,
    Message,
    NotStarted,
    Signal,
    Spawn,
    Started,
    Stop,
    decode,
    encode,
)

assert sys.platform != "win32"

_OUTBOX_LIMIT = 1 << 20  # of watched output that the owner has not read


class Keeper(BaseKeeper):
    def __init__(
        self, sock: _socket.socket, owner_pid: int, owner: int | None, wake: tuple[int, int]
    ) -> None:
        super().__init__(self._wake_up)
        sock.setblocking(False)
        self._sock = sock
        self._owner = owner  # a fork of the owner may hold the socket open, so watch the pid too
        self._owner_pid = owner_pid
        self._connected = True
        self._woken, self._waker = wake
        self._inbox = self._outbox = b""
        self._fds: list[int] = []
        self._tree: tree.Tree | None = None
        self._terminal = PipeEnd(-1)
        self._mirrored_at = 0.0

    def run(self) -> None:
        while self._connected or self._stop or self._holds_pipes():
            self._turn()
        for copy in self._copies():
            copy.end()
            copy.join()

    def _turn(self) -> None:
        look_at = self._tree.look_at if self._stop and self._tree else NEVER
        until = min(self._stop.wake_at, look_at) if self._stop else NEVER
        ready = pipes.wait(self._interests(), until)
        self._drain(ready)
        reaped = False
        if self._woken in ready:
            os.read(self._woken, 4096)
        # A program that has been resumed sends no SIGCHLD until it runs, and orders can be quicker.
        stirred = self._woken in ready or (self._tree and self._tree.suspended)
        if self._tree and (stirred or look_at <= time.monotonic()):
            reaped = self._reap(self._tree)
        if self._tree and self._terminal.fileno() in ready:
            self._terminal.close()
            self._tree.hang_up()
        # Orders are read after deaths, and heard before them: a program that ends on EOF can be
        # quicker than the stop order that was sent just before its stdin closed.
        if self._owner in ready:
            self._lose_owner()
        elif self._connected and (reaped or self._sock.fileno() in ready):
            self._read_orders()
        for report in self._advance(reaped):
            self._outbox += encode(report)
        if self._stop is None:
            self._terminal.close()
        self._flush()

    def _reap(self, tree: tree.Tree) -> bool:
        """`exeunt run` is suspended while its command is, so that its own parent sees that."""
        # By count too: a second suspension hides the resumption before it, if we come late.
        before, reaped = (tree.suspended, tree.suspensions), tree.reap()
        changed = (tree.suspended, tree.suspensions) != before
        if changed and self._connected and self._owner_pid > 1:
            self._mirrored_at = time.monotonic()
            try:
                os.kill(self._owner_pid, _signal.SIGSTOP if tree.suspended else _signal.SIGCONT)
            except OSError:  # it has just died
                pass
        return reaped

    def _interests(self) -> dict[int, int]:
        # Once it is ready, nothing more is added, and a blocking owner may never read the rest.
        full = len(self._outbox) >= _OUTBOX_LIMIT and any(d.watched for d in self._drains.values())
        interests = {} if full else super()._interests()
        if self._terminal.open:
            interests[self._terminal.fileno()] = pipes.POLLHUP
        interests[self._woken] = pipes.POLLIN
        if self._connected:
            interests[self._sock.fileno()] = pipes.POLLIN | (pipes.POLLOUT if self._outbox else 0)
            if self._owner is not None:
                interests[self._owner] = pipes.POLLIN
        return interests

    def _read_orders(self) -> None:
        try:
            data, fds = sockets.receive(self._sock)
        except BlockingIOError:
            return
        if not data:
            self._lose_owner()
        self._fds += fds
        orders, self._inbox = decode(self._inbox + data)
        for order in orders:
            if isinstance(order, Spawn):
                self._spawn(order)
            elif not self._is_stale(order):
                if isinstance(order, Stop) and self._tree:
                    self._tree.remember()
                self._obey(order)

    def _is_stale(self, order: Message) -> bool:
        """The SIGCONT of an earlier `fg` must not undo the Ctrl-Z that came after it."""
        return (
            isinstance(order, Signal)
            and order.number == _signal.SIGCONT
            and order.at < self._mirrored_at
        )

    def _spawn(self, spawn: Spawn) -> None:
        self._outbox += encode(Accepted())
        self._flush()
        received, self._fds = self._fds, []
        fds = dict(zip(spawn.roles, received, strict=False))
        try:
            if len(received) < len(spawn.roles):  # the kernel drops what does not fit
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            self._start(spawn, fds)
        except OSError as error:
            self._outbox += encode(
                NotStarted(errno=error.errno, text=error.strerror, filename=error.filename)
            )
        finally:
            for fd in fds.values():
                os.close(fd)

    def _start(self, spawn: Spawn, fds: dict[int | str, int]) -> None:
        """Launch the program, and take from `fds` those that must stay open."""
        streams = self._make_pipes(spawn, fds)
        at = time.monotonic()
        pid, group = launch.launch(
            spawn, streams, fds.get("cwd"), fds.get("terminal"), self._owner_pid
        )
        missed = launch.signals_not_from(pid) if spawn.wrapped else []
        started = Started(pid=pid, keeper=os.getpid(), group=group, at=at, missed=missed)
        self._outbox += encode(started)
        self._terminal = PipeEnd(fds.pop("terminal", -1))
        kind = tree.Tree if tree.Tree.contained else tree.LooseTree
        self._tree = kind(pid, group, streams, spawn)
        self._take_charge(spawn, self._tree, fds)

    def _wake_up(self) -> None:
        try:
            os.write(self._waker, b"\0")
        except BlockingIOError:  # it is awake already
            pass

    def _lose_owner(self) -> None:
        self._connected = False
        if self._tree:
            self._tree.remember()
        self._obey(Abandon())

    def _flush(self) -> None:
        try:
            if self._outbox:
                self._outbox = self._outbox[self._sock.send(self._outbox) :]
        except BlockingIOError:
            pass
        except OSError:
            self._outbox = b""
