"""Follow a group's children for its `wait`, as they join, end and leave."""

import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

from .child import BaseChild


class Watch:
    """Each child is followed once, however many waits come and go."""

    def __init__(self) -> None:
        self.cause: BaseChild | None = None  # the first failure that a wait has seen
        self._lock = threading.RLock()
        self._places: Counter[BaseChild] = Counter()  # a child may be in two nested groups
        self._running: set[BaseChild] = set()
        self._failed: dict[BaseChild, None] = {}  # in order
        self._waits: dict[Future[None], bool] = {}  # and whether a failure ends each

    @contextmanager
    def wait(self, stop_on_failure: bool) -> Iterator[Future[None]]:
        """Is done when every child has ended or, with `stop_on_failure`, when one has failed."""
        over: Future[None] = Future()
        over.set_running_or_notify_cancel()
        try:
            with self._lock:
                self._waits[over] = stop_on_failure
                self._review()
            yield over
        finally:
            with self._lock:
                self._waits.pop(over, None)

    def join(self, child: BaseChild) -> None:
        with self._lock:
            self._places[child] += 1
            if self._places[child] == 1:
                self._running.add(child)
                child._succeeds().add_done_callback(partial(self._judge, child))

    def leave(self, child: BaseChild) -> None:
        with self._lock:
            self._places[child] -= 1
            if self._places[child]:
                return
            del self._places[child]
            self._failed.pop(child, None)
            if child is self.cause and not self._waits:
                self.cause = None
            if child._exit is None or not self._waits:  # else it ended as a member, and that counts
                self._running.discard(child)
                self._review()

    def _judge(self, child: BaseChild, verdict: Future[bool]) -> None:
        failed = verdict.cancelled() or verdict.exception() or not verdict.result()
        with self._lock:
            if child not in self._running:
                return
            self._running.remove(child)
            if failed and child.pid != 0:  # one that never ran is its caller's to handle
                self._failed[child] = None
            self._review()
            if child not in self._places:
                self._failed.pop(child, None)

    def _review(self) -> None:
        for over, stop_on_failure in list(self._waits.items()):
            self.cause = self.cause or next(iter(self._failed), None)
            if not over.done() and (not self._running or (stop_on_failure and self._failed)):
                over.set_result(None)
