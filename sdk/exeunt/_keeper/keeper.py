"""The keeper's event loop. It holds one child at a time and never blocks on anyone."""

from __future__ import annotations

import _socket
import errno
import os
import time
from select import POLLIN, POLLOUT

from . import pipes, wire
from .custody import Custody
from .ladder import NEVER
from .launch import launch
from .stderr import Stderr
from .tree import Tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Keeper:
    def __init__(self, sock: _socket.socket, owner: int | None) -> None:
        sock.setblocking(False)
        self._sock = sock
        self._owner = owner  # a fork of the owner may hold the socket open, so watch the pid too
        self._connected, self._abandoned = True, False
        self._woken, self._wake = pipes.wake_on_child_signal()
        self._inbox = self._outbox = b""
        self._fds: list[int] = []
        self._custody: Custody | None = None
        self._tree: Tree | None = None
        self._stderr: Stderr | None = None
        self._stdout: int | None = None  # a spare read end, for when the owner has gone

    def run(self) -> None:
        while self._connected or self._custody or self._holds_pipes():
            self._turn()
        if self._stderr:
            self._stderr.wait_for_copy()

    def _turn(self) -> None:
        ready = pipes.wait(self._interests(), self._custody.wake_at if self._custody else NEVER)
        if self._stderr and self._stderr.fd in ready:
            self._stderr.read()
        if self._stdout in ready and not os.read(self._stdout, pipes.CHUNK):
            self._drop_stdout()
        reaped = False
        if self._woken in ready:
            os.read(self._woken, 4096)
            reaped = self._tree is not None and self._tree.reap()
        # Orders are read after deaths, and heard before them: a program that ends on EOF can be
        # quicker than the stop order that was sent just before its stdin closed.
        if self._owner in ready:
            self._lose_owner()
        elif self._connected and (reaped or self._sock.fileno() in ready):
            self._read_orders()
        if self._custody:
            for report in self._custody.advance(time.monotonic(), reaped):
                self._outbox += wire.encode(*report)
                if report[0] == "ended":
                    self._let_go()
        self._flush()

    def _interests(self) -> dict[int, int]:
        interests = {self._woken: POLLIN}
        if self._connected:
            interests[self._sock.fileno()] = POLLIN | (POLLOUT if self._outbox else 0)
            if self._owner is not None:
                interests[self._owner] = POLLIN
        if self._abandoned and self._stdout is not None:
            interests[self._stdout] = POLLIN
        if self._stderr and self._stderr.fd is not None and self._stderr.wants_data:
            interests[self._stderr.fd] = POLLIN
        return interests

    def _read_orders(self) -> None:
        try:
            data, fds = wire.receive(self._sock)
        except BlockingIOError:
            return
        if not data:
            self._lose_owner()
        self._fds += fds
        orders, self._inbox = wire.decode(self._inbox + data)
        for order, *details in orders:
            if order == "spawn":
                self._spawn(*details)
            elif self._custody is None:
                continue  # it crossed our report that the tree had ended
            elif order == "stop":
                self._custody.stop(time.monotonic(), *details)
            elif order == "force":
                self._custody.force(time.monotonic(), *details)
            elif order == "signal":
                self._custody.forward(*details)
            elif order == "drop-stdout":
                self._drop_stdout()
            elif order == "abandon":
                self._abandon()

    def _spawn(self, request: dict[str, Any], roles: list[int | str]) -> None:
        self._outbox += wire.encode("accepted")
        self._flush()
        received, self._fds = self._fds, []
        fds = dict(zip(roles, received, strict=False))
        try:
            if len(received) < len(roles):  # the kernel drops what does not fit
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            self._start(request, fds)
        except OSError as error:
            self._outbox += wire.encode("failed", error.errno, error.strerror, error.filename)
        finally:
            for fd in fds.values():
                os.close(fd)

    def _start(self, request: dict[str, Any], fds: dict[int | str, int]) -> None:
        """Launch the program, and take from `fds` those that must stay open."""
        if 2 not in fds:
            fds["stderr"], fds[2] = os.pipe()
        streams = {role: fd for role, fd in fds.items() if isinstance(role, int)}
        pid = launch(request, fds.get("cwd"), streams)
        self._outbox += wire.encode("started", pid)
        self._tree = Tree(pid, os.fstat(fds[0]).st_ino, request["foreground"])
        self._stdout, self._abandoned = fds.pop("stdout", None), False
        self._stderr = None
        if "stderr" in fds:
            self._stderr = Stderr(fds.pop("stderr"), fds.pop("stderr-copy", None), self._wake)
        tail = self._stderr.tail if self._stderr else tuple
        self._custody = Custody(request, self._tree, tail, time.monotonic())

    def _let_go(self) -> None:
        """The ladder is over. Only a daemon that was kept still needs its pipes drained."""
        assert self._custody is not None
        kept, self._custody = self._custody.kept, None
        if self._stderr:
            self._stderr.end_copy()
        if not kept:
            self._drop_stdout()
            if self._stderr:
                self._stderr.close()

    def _holds_pipes(self) -> bool:
        return self._stdout is not None or bool(self._stderr and self._stderr.fd is not None)

    def _drop_stdout(self) -> None:
        if self._stdout is not None:
            os.close(self._stdout)
            self._stdout = None

    def _lose_owner(self) -> None:
        self._connected = False
        self._abandon()

    def _abandon(self) -> None:
        """The owner has died, or is about to: stop the tree, and drain stdout in its place."""
        self._abandoned = True
        if self._custody:
            self._custody.stop(time.monotonic(), "owner-died", None, True, None)

    def _flush(self) -> None:
        try:
            if self._outbox:
                self._outbox = self._outbox[self._sock.send(self._outbox) :]
        except BlockingIOError:
            pass
        except OSError:
            self._outbox = b""
