"""Wait for cleanup although KeyboardInterrupt is being raised."""

from collections.abc import Callable

from .._base import leaving
from .._plan import Intent, Reason


def leave(
    error: BaseException | None, send: Callable[[Intent], object], wait: Callable[[], object]
) -> None:
    """Stop at the end of a block. The first interrupt is put off until then; a second forces."""
    intent = leaving(error)
    interrupted = intent.reason is Reason.CANCELLED
    caught = None
    while True:
        try:
            send(intent)
            wait()
            break
        except KeyboardInterrupt as interrupt:
            if interrupted:
                intent = Intent.force(reason=Reason.CANCELLED)
            interrupted, caught = True, interrupt
    if caught is not None:
        raise caught
