"""Groups for asyncio."""

import asyncio
import inspect
import os
from concurrent.futures import Future
from typing import Any, Self, Unpack

from .._model.plan import Intent, stopping
from .._owner.group import BaseGroup, GroupEnding, Member
from .._owner.options import Command, SpawnOptions
from .._owner.threads import in_thread
from .child import Child
from .leave import leave
from .spawn import Spawning, require_asyncio, start


class Group(BaseGroup):
    """Members that stop side by side under one deadline. Make it inside the running loop.

    A member's `stop` may be a coroutine, or a blocking function, which gets a thread.
    `deadline` is the seconds from the start of a stop to force, for all members together.
    """

    def __init__(self, deadline: float = 30) -> None:
        super().__init__(deadline)
        require_asyncio()
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Future[Any]] = set()

    def spawn(self, argv: Command, **options: Unpack[SpawnOptions]) -> Spawning:
        """Start a child as a member. See `exeunt.spawn`."""
        return Spawning(start(argv, options, self.add, self.discard, self._check_open))

    async def wait(self, *, stop_on_failure: bool = False) -> GroupEnding:
        """Wait until every child has ended, in nested groups too, and then stop any other member.

        With `stop_on_failure`, the first child that does not succeed stops the whole group.
        """
        with self._waiting(stop_on_failure) as over:
            await asyncio.wrap_future(over)
            return await self.stop()

    async def stop(self, intent: Intent | None = None) -> GroupEnding:
        """Stop every member, gracefully unless `intent` says otherwise.

        Concurrent calls share one run, and force overtakes grace.
        """
        self.send(stopping(intent))
        return await asyncio.wrap_future(self._outcome)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._owner != os.getpid():
            return
        await leave(error, self.send, asyncio.wrap_future(self._outcome))
        for task in self._tasks:  # graceful stops that force has overtaken
            task.cancel()

    def _call_stop(self, member: Member, intent: Intent) -> Future[Any]:
        call: Future[Any] = Future()
        self._loop.call_soon_threadsafe(self._begin, member, intent, call)
        return call

    def _begin(self, member: Member, intent: Intent, call: Future[Any]) -> None:
        def settle(work: asyncio.Future[Any]) -> None:
            self._tasks.discard(work)
            if error := asyncio.CancelledError() if work.cancelled() else work.exception():
                call.set_exception(error)
            else:
                call.set_result(work.result())

        if isinstance(member, Child):
            # `send` has reached it. Watching it takes no task, so nothing can cancel that.
            member._gone.add_done_callback(settle)
        else:
            self._tasks.add(task := self._loop.create_task(_stop(member, intent)))
            task.add_done_callback(settle)


async def _stop(member: Member, intent: Intent) -> Any:
    if inspect.iscoroutinefunction(member.stop):
        return await member.stop(intent)
    result = await asyncio.wrap_future(in_thread(lambda: member.stop(intent)))
    return await result if inspect.isawaitable(result) else result
