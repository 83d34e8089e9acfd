"""How every subject starts and ends."""

import os
import sys
import time

from .. import life
from .._signals import signal
from .orders import Orders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

LOCKED = 4


def start(orders: Orders, finish_requests: "Callable[[], None]" = lambda: None) -> None:
    def on_signal(number: int, _: object) -> None:
        if not orders.has("drops-requests"):
            finish_requests()
        if number == signal.SIGTERM:
            end(orders, 1 if orders.has("exits-1-on-term") else 0)
        end(orders, 130 if orders.has("exits-on-int") else -number)

    if orders.lock:
        _lock(orders.lock)
    if orders.has("never-ready"):
        print("waiting for the database", file=sys.stderr)
        hang()
    if orders.has("leaves-a-helper"):
        _leave_a_helper()
    for number, fault in ((signal.SIGTERM, "ignores-term"), (signal.SIGINT, "ignores-int")):
        signal.signal(number, signal.SIG_IGN if orders.has(fault) else on_signal)


def end(orders: Orders, returncode: int) -> "NoReturn":
    if orders.has("crashes"):
        life.die_of(signal.SIGSEGV)
    if orders.has("prints-a-traceback"):
        try:
            raise RuntimeError("the event loop is closed")
        except RuntimeError as error:
            sys.excepthook(RuntimeError, error, error.__traceback__)
    if returncode < 0:
        life.die_of(-returncode)
    os._exit(returncode)


def write(orders: Orders, data: bytes) -> None:
    try:
        os.write(1, data)
    except BrokenPipeError:
        if not orders.has("ignores-broken-stdout"):
            end(orders, 1)


def hang() -> "NoReturn":
    while True:
        time.sleep(life.remaining())


def _lock(path: str) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(os.open(path, os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("another copy holds the lock", file=sys.stderr)
            os._exit(LOCKED)


def _leave_a_helper() -> None:
    if sys.platform != "win32":
        settled, settling = os.pipe()
        if os.fork() == 0:
            life.cap(life.remaining())
            os.setsid()
            os.close(settling)
            hang()
        os.close(settling)
        os.read(settled, 1)
