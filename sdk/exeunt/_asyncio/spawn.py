"""Start a child, or run one to its end, under asyncio."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Generator
from contextlib import ExitStack
from functools import partial
from typing import Any, Unpack
from weakref import WeakValueDictionary

from .._model.result import Result
from .._owner.capture import MAX_OUTPUT, Cancellable, Capture
from .._owner.options import Command, SpawnOptions
from .._owner.threads import in_thread
from .child import Child

_STARTS_AT_ONCE = 8
_queues: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()


class Spawning(Coroutine[Any, Any, Child]):
    """A child about to start: await it, or enter it with `async with`."""

    def __init__(self, start: Coroutine[Any, Any, Child]) -> None:
        self._start = start

    def __await__(self) -> Generator[Any, None, Child]:
        return self._start.__await__()

    def send(self, value: Any) -> Any:
        return self._start.send(value)

    def throw(self, *error: Any) -> Any:
        return self._start.throw(*error)

    def close(self) -> None:
        self._start.close()

    async def __aenter__(self) -> Child:
        self._child = await self._start
        return self._child

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        await self._child.__aexit__(kind, error, trace)


def spawn(argv: Command, **options: Unpack[SpawnOptions]) -> Spawning:
    """Start a program that cannot outlive this process.

    With `async with`, leaving the block stops the whole tree and waits for it. If the block is
    cancelled it still waits, and a second cancellation forces.

    Args:
        argv: The program and its arguments. No shell reads them.
        **options: See `SpawnOptions`.

    Raises:
        OSError: The program never ran. The message says what is at fault.
        Failed: With `ready`, it ended first.
        TimeoutError: With `ready`, it was not ready in time, and has been stopped.
    """
    return Spawning(start(argv, options))


async def start(
    argv: Command,
    options: SpawnOptions,
    adopt: Callable[[Child], object] | None = None,
    disown: Callable[[Child], object] | None = None,
    check: Callable[[], object] | None = None,
) -> Child:
    """`check` may refuse the start when its turn has come.

    `adopt` is given the child before anything more is awaited, and `disown` if it does not start.
    """
    require_asyncio()
    with ExitStack() as turn:
        await _take_turn(turn)
        if check:
            check()
        child = Child(argv, options)
        try:
            await child._start(adopt, on_answer=turn.close)
        except BaseException:  # it has ended, and its caller never saw it
            if disown:
                disown(child)
            raise
    return child


async def _take_turn(turn: ExitStack) -> None:
    """Let a few starts of a burst go at a time, until their `turn` is closed.

    Other tasks then run in between, and the descriptors that a start holds do not pile up.
    This always yields, so a task that is cancelled already starts nothing.
    """
    queue = _queues.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_STARTS_AT_ONCE))
    await queue.acquire()
    turn.callback(queue.release)
    await asyncio.sleep(0)


def require_asyncio() -> None:
    if asyncio._get_running_loop() is None:
        library = "trio" if "trio" in sys.modules else "another library"
        raise RuntimeError(
            f"exeunt's async API runs on asyncio, and no asyncio loop is running. Under {library},"
            " call exeunt.sync in a thread"
        )


async def run(
    argv: Command,
    *,
    input: bytes | str | None = None,
    check: bool = False,
    max_output: int | None = MAX_OUTPUT,
    token: Cancellable | None = None,
    **options: Unpack[SpawnOptions],
) -> Result:
    """Run a command until its whole tree has ended, and collect its stdout.

    A `timeout` does not raise: the result has `timed_out` and the output so far.

    Args:
        argv: The program and its arguments. No shell reads them.
        input: What to write to its stdin, which is then closed. A string in text mode.
        check: Raise `Failed` unless the result is `ok`.
        max_output: The most bytes to keep, 2 GiB by default, of stdout and stderr together. Past
            that the tree is stopped, and the result is not `ok`. `None` sets no limit.
        token: An `exeunt.interrupts.Token` whose cancellation stops the tree.
        **options: As for `spawn`, except that `stdout` is `PIPE` by default.

    Raises:
        Failed: With `check`, if the result is not `ok`.
        OSError: The program never ran.
        exeunt.interrupts.Cancelled: The `token` was cancelled.
    """
    capture = Capture(input, max_output, options, token)
    with capture:
        async with await start(argv, capture.options, capture.attach, check=capture.check) as child:
            if capture.input is not None:
                child.stdin.write(capture.input)
                child.stdin.close()
            ending = await child.ended()
    if capture.held:
        ending = await asyncio.wrap_future(in_thread(partial(capture.wait_for_outsiders, ending)))
    result = capture.result(ending)
    return result.check() if check else result
