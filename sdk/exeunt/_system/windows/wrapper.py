"""How `exeunt run` passes its own streams to a command."""

import os
import signal
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ..descriptors import Descriptor, inheritable, pipe
from . import api, pipes

assert sys.platform == "win32"

SUSPENDING: set[int] = set()
ASK_TO_END = (signal.SIGINT, signal.SIGBREAK)
CAN_SIGNAL = False  # the command is in our own group, where CTRL_BREAK cannot be aimed at it
_LOOK_EVERY = 0.05


class Signals:
    """The console's keys. Nothing else can be sent to us but termination, which ends the job."""

    def __init__(self, passed: list[int]) -> None:
        self.ignored: list[int] = []
        self._keys, self._handlers_end = pipe(we_write=False)
        self.fd = self._keys.fileno()
        pipes.set_blocking(self.fd, False)
        for key in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(key, self._on_key)

    def seen_before(self, moment: float) -> list[int]:
        """Any key that has come may have been too early for the command."""
        return list(ASK_TO_END)

    def take(self, command: int, born_in: int) -> list[tuple[int, bool]]:
        """The console gives each key to the command too."""
        return [(number, True) for number in self._keys.read()]

    def close(self) -> None:
        pass

    def _on_key(self, number: int, _: object) -> None:
        os.write(self._handlers_end.fileno(), bytes([number]))


class Client:
    """Watches, without reading or writing, the client at the far end of our stdin and stdout.

    Windows has no event for the closing of a pipe, and a question about one waits while the
    server is reading or writing it. So a thread asks again and again, for each.
    """

    def __init__(self) -> None:
        self.events: dict[int, int] = {}
        self._bells: dict[int, Descriptor] = {}
        self._closed = threading.Event()
        stdin, stdout = _pipe_at(0), _pipe_at(1)
        self._stdin = self._watch(lambda: api.far_end_is_closed(stdin)) if stdin else None
        if stdout:
            self._watch(lambda: api.far_end_is_closed(stdout))
        # Another of its children may hold its pipes too, so its death may close nothing. Our
        # parent would not do: it is a launcher, from pip or of a virtual environment.
        if (either := stdin or stdout) and (maker := api.maker_of(either)):
            if not api.has_ended(maker):
                self._watch(lambda: api.has_ended(maker))
        self.sent_eof = not stdin and not api.is_console(0)  # a file has its end already
        self.gone = False

    def note(self, ready: dict[int, int]) -> None:
        for fd in ready.keys() & self.events.keys():
            del self.events[fd]
            self._bells.pop(fd).close()
            self.sent_eof |= fd == self._stdin
            self.gone |= fd != self._stdin

    def close(self) -> None:
        """Let the client see the end of the server's output: the threads hold our copies."""
        self.events.clear()
        self._closed.set()

    def _watch(self, has_happened: Callable[[], bool]) -> int:
        """Returns a pipe that ends when it has."""

        def look() -> None:
            while not has_happened() and not self._closed.wait(_LOOK_EVERY):
                pass
            far.close()

        bell, far = pipe(we_write=False)
        self._bells[bell.fileno()], self.events[bell.fileno()] = bell, pipes.POLLIN
        threading.Thread(target=look, name="exeunt-client", daemon=True).start()
        return bell.fileno()


def _pipe_at(fd: int) -> api.Handle | None:
    with suppress(OSError):
        if stat.S_ISFIFO(os.fstat(fd).st_mode):
            return api.duplicate(fd)
    return None


def passed_descriptors() -> list[int]:
    return [fd for fd in range(3) if inheritable(fd)]


def environment() -> dict[bytes, bytes]:
    return {os.fsencode(name): os.fsencode(value) for name, value in os.environ.items()}


def end(status: int) -> NoReturn:
    os._exit(status if status < 1 << 31 else status - (1 << 32))
