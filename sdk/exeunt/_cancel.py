"""Wait for cleanup although the waiter is being cancelled."""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


async def finish(
    cleanup: Awaitable[T],
    on_second_cancel: Callable[[], object] | None = None,
    *,
    cancelled: bool = False,
) -> T:
    """Await `cleanup` to its end, then raise any cancellation that came meanwhile.

    Args:
        cleanup: Work that must not be cut short. It must end by itself.
        on_second_cancel: Called for each cancellation after the first, to hurry the work.
        cancelled: Whether a first cancellation is what brought the caller here.
    """
    work = asyncio.ensure_future(cleanup)
    caught: asyncio.CancelledError | None = None
    with _shield_from_anyio():
        while not work.done():
            try:
                await asyncio.wait([work])
            except asyncio.CancelledError as error:
                if (cancelled or caught) and on_second_cancel:
                    on_second_cancel()
                caught = error
    if caught is None:
        return work.result()
    raise caught from (None if work.cancelled() else work.exception())


def _shield_from_anyio() -> contextlib.AbstractContextManager[object]:
    """A cancelled anyio scope cancels again at every await, which would spin and then force."""
    if "anyio._backends._asyncio" not in sys.modules:
        return contextlib.nullcontext()
    scope: contextlib.AbstractContextManager[object] = sys.modules["anyio"].CancelScope(shield=True)
    return scope
