"""Every tree that may still be running, so that the owner's exit can wait for them."""

import os
import sys
import time
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from .._keeper.protocol import Abandon, Force
from .._system.adapter import pipes
from .._system.descriptors import Descriptor
from .link import Link
from .stdio import Stdio

_LOOKS = 8  # at dropped children that still run, for each spawn


class LiveTree:
    def __init__(self, child: object, link: Link, stdio: Stdio) -> None:
        self.stdin = stdio.ours.get(0)
        self.receipts, stdio.receipts = stdio.receipts, []  # so that they close with no child held
        # Held for a child that nobody else holds, which must not die of SIGPIPE in its cleanup.
        self.streams: Sequence[object] = ()
        self._child = weakref.ref(child, lambda _: _dropped.append(link))


trees: dict[Link, LiveTree] = {}
receipts: set[Descriptor] = set()  # of ended trees' copies, which keepers may still be writing
_dropped: deque[Link] = deque()


def forget(link: Link) -> None:
    if tree := trees.get(link):
        receipts.update(tree.receipts)
        trees.pop(link, None)


def collect() -> None:
    """Free the keepers of children that nobody holds any more, once their trees have ended."""
    running: list[Link] = []
    with suppress(IndexError):  # none is left
        while len(running) < _LOOKS:
            (link := _dropped.popleft()).listen()
            if link.last:
                link.release(reuse=False)
                forget(link)
            else:
                running.append(link)
    _dropped.extend(running)
    if receipts:
        _wait_for_receipts(until=0)


def stop_all() -> None:
    """If the owner is PID 1, its exit would kill trees in mid-cleanup, and cut copies short."""
    live = dict(trees)
    for link, tree in live.items():
        receipts.update(tree.receipts)
        link.tell(Abandon())
        if tree.stdin is not None:
            tree.stdin.close()
    for link in live:
        while (fd := link.fileno()) >= 0 and not link.last:
            try:
                # In slices, because a daemon thread may take the report that we are waiting for.
                pipes.wait({fd: pipes.POLLIN}, time.monotonic() + 0.05)
                link.listen()
            except KeyboardInterrupt:
                for each in live:
                    each.tell(Force(reason="owner-died"))
    while receipts:
        _wait_for_receipts(until=time.monotonic() + 1)


def _wait_for_receipts(until: float) -> None:
    by_number = {receipt: receipt.fileno() for receipt in receipts.copy()}
    awaited = {fd: pipes.POLLIN for fd in by_number.values() if fd >= 0}
    written = pipes.wait(awaited, until) if awaited else {}
    for receipt, fd in by_number.items():
        if fd < 0 or fd in written:
            receipts.discard(receipt)


def _forget_all() -> None:
    for each in (trees, receipts, _dropped):
        each.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_all)
