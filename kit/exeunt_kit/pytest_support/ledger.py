"""Works out which test or fixture each new process belongs to, and ends what one has left.

A process is the run's only if it descends from this one or carries one of the run's marks.
"""

import contextlib
import itertools
import os
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import psutil

from .. import marks, processes
from ..processes import LiveProcess
from .handles import pids_held_by

VARIABLE = "EXEUNT_TEST_RUN"
_MARKS_PER_RUN = 1 << 24
_POLL = 0.02
_MOST_LOOKS = 10  # in a row, on a machine where short-lived processes never stop coming
# Python starts these on first use, and they end with it.
_PYTHON_HELPERS = ("from multiprocessing.resource_tracker ", "from multiprocessing.forkserver ")


@dataclass(eq=False)
class Account:
    """A test, or a fixture of a wider scope. One with no mark is never judged."""

    name: str
    mark: marks.Mark | None = None
    fixture: object = None  # pytest's record of it, which leads to its value and its finalizers
    threads: set[threading.Thread] = field(default_factory=set)  # those that a fixture started


NOBODY = Account("excused tests, plugins and collection")


def new_run() -> int:
    """Return a number for a test run. Its marks are that number and the ones just above it."""
    return 1 << 61 | secrets.randbits(37) * _MARKS_PER_RUN


class Ledger:
    """The living processes of one pytest process, each with its account."""

    def __init__(self, run: int) -> None:
        self._run = run
        # Tests share a mark, since exeunt starts a new zygote whenever a limit has changed.
        self._tests = marks.Mark(run, VARIABLE)
        self._numbers = itertools.count(run + 1)
        self._fixtures: dict[int, Account] = {}
        self._current = NOBODY
        self._threads: set[threading.Thread] = set()  # as at the last switch
        self._background: Account | None = None  # gets our new children while an account closes
        self._marking = contextlib.ExitStack()
        self._arrivals = processes.Arrivals()
        self._accounts = dict.fromkeys(psutil.Process().children(recursive=True), NOBODY)

    def open_test(self, name: str) -> Account:
        return Account(name, self._tests)

    def open_fixture(self, name: str, fixture: object) -> Account:
        number = next(self._numbers)
        self._fixtures[number] = Account(name, marks.Mark(number, VARIABLE), fixture)
        return self._fixtures[number]

    def switch(self, account: Account) -> Account:
        """Put what starts from now on down to `account`. Return the account that it replaces."""
        self._look()
        before, self._threads = self._threads, set(threading.enumerate())
        if self._current.fixture is not None:
            self._current.threads |= self._threads - before
        self._marking.close()
        if account.mark:
            self._marking.callback(_restore_variable, os.environ.get(VARIABLE))
            self._marking.enter_context(account.mark.applied())
        previous, self._current = self._current, account
        return previous

    def close(self, account: Account) -> tuple[list[LiveProcess], list[LiveProcess]]:
        """End what the current account has left. Return that, and whatever could not be ended."""
        if account.mark is None:
            return [], []
        self._look()
        self._fixtures.pop(account.mark.number, None)
        # What pytest starts from now on is a thread's doing, so it may be a wider fixture's.
        busy = (each for each in self._fixtures.values() if each.threads & self._threads)
        self._background = next(busy, None)
        try:
            self._hand_over(self._running(account))
            # Again, because a handle is stored a moment after its process has started.
            left = self._hand_over(_wait_for_none(lambda: self._running(account)))
            survivors = _end(lambda: self._running(account)) if left else []
        finally:
            self._background = None
        self._accounts.update((each.process, NOBODY) for each in survivors)
        return left, survivors

    def _hand_over(self, held: list[LiveProcess]) -> list[LiveProcess]:
        """Give each process, with its descendants, to the oldest fixture that has a handle to it.

        Return the rest.
        """
        for fixture in self._fixtures.values():
            if not held:
                break
            pids = pids_held_by(fixture.fixture) & {each.pid for each in held}
            while children := {each.pid for each in held if each.parent in pids} - pids:
                pids |= children
            self._accounts.update((each.process, fixture) for each in held if each.pid in pids)
            held = [each for each in held if each.pid not in pids]
        return held

    def _running(self, account: Account) -> list[LiveProcess]:
        while held := [process for process, its in self._accounts.items() if its is account]:
            running = processes.living(held)
            for process in set(held) - {each.process for each in running}:
                del self._accounts[process]
            left = [each for each in running if not self._is_helper(each)]
            if not left and len(running) == len(held):
                break
            self._look(thorough=True)  # One that has just ended may have forked first.
            if left:
                return left
        return []

    def _look(self, thorough: bool = False) -> None:
        for _ in range(_MOST_LOOKS):
            pids = self._arrivals.take(thorough)
            arrived = {each.pid: each for each in processes.living(pids)}
            thorough = len(arrived) < len(pids)  # One that ended unread may have left a child.
            while arrived:
                self._enter(arrived.pop(next(iter(arrived))), arrived)
            if not thorough:
                return

    def _enter(self, new: LiveProcess, others: dict[int, LiveProcess]) -> None:
        if new.parent in others:
            self._enter(others.pop(new.parent), others)
        if new.process not in self._accounts and (account := self._account_for(new)):
            self._accounts[new.process] = account

    def _account_for(self, new: LiveProcess) -> Account | None:
        parent = processes.parent_of(new)
        if parent and parent.process in self._accounts:
            if not self._is_helper(parent):
                return self._accounts[parent.process]
            # A helper starts processes for whoever is asking just now. A keeper adopts orphans too.
            number = marks.HELPER in parent.argv and _mark_of_run(new.pid, self._run)
            return self._fixtures.get(number or 0, self._current)
        # As a container's first process, we would also adopt the orphans of strangers.
        is_our_child = parent is not None and parent.pid == os.getpid() != 1
        if is_our_child and self._background:
            return self._background
        if number := _mark_of_run(new.pid, self._run):
            return self._fixtures.get(number, self._current)
        return self._current if is_our_child else None

    def _is_helper(self, process: LiveProcess) -> bool:
        if marks.HELPER in process.argv or process.is_a_console:
            return True
        if not any(helper in word for word in process.argv for helper in _PYTHON_HELPERS):
            return False
        # The workers of a fork server have its command line.
        return process.parent == os.getpid()


def clear_up_after(run: int) -> None:
    """End the processes of a run whose own process has died."""

    def marked() -> list[LiveProcess]:
        return processes.living(pid for pid in processes.other_pids() if _mark_of_run(pid, run))

    _end(marked)


def _mark_of_run(pid: int, run: int) -> int | None:
    numbers = marks.numbers_on(pid, VARIABLE)
    return next((number for number in numbers if run <= number < run + _MARKS_PER_RUN), None)


def _end(find: Callable[[], list[LiveProcess]]) -> list[LiveProcess]:
    """Send SIGTERM, so that a server can remove its files, and then SIGKILL. Return survivors."""

    def kill() -> list[LiveProcess]:
        for each in (found := find()):
            each.kill()
        return found

    for each in find():
        each.terminate()
    return _wait_for_none(find) and _wait_for_none(kill)


def _wait_for_none(find: Callable[[], list[LiveProcess]]) -> list[LiveProcess]:
    # The waits are counted, because a fixture may have frozen the clock.
    for _ in range(round(marks.SETTLE / _POLL)):
        if not find():
            return []
        time.sleep(_POLL)
    return find()


def _restore_variable(value: str | None) -> None:
    if value is None:
        os.environ.pop(VARIABLE, None)
    else:
        os.environ[VARIABLE] = value
