"""Run a blocking call on the side."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread waits in no queue, and never holds up Python's exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="exeunt-worker", daemon=True).start()
    except RuntimeError:  # no more threads, or the interpreter is exiting
        run()
    return outcome
