"""Groups for blocking code."""

import inspect
import os
from concurrent.futures import Future
from typing import Any, Self, Unpack

from .._model.plan import Intent, stopping
from .._owner.group import BaseGroup, GroupEnding, M, Member
from .._owner.options import Command, SpawnOptions
from .._owner.threads import in_thread
from ._child import Child
from ._leave import Uninterrupted, leave
from ._spawn import start


class Group(BaseGroup):
    """Members that stop side by side under one deadline, each watched by a thread meanwhile."""

    def spawn(self, argv: Command, **options: Unpack[SpawnOptions]) -> Child:
        """Start a child as a member. See `exeunt.sync.spawn`."""
        self._check_open()
        return start(argv, options, adopt=self.add, disown=self.discard)

    def add(self, member: M) -> M:
        """Take in a child, a group, or anything else with a blocking `stop(intent)`."""
        if inspect.iscoroutinefunction(getattr(member, "stop", None)):
            raise TypeError(f"{member!r} stops asynchronously, so it belongs in an exeunt.Group")
        return super().add(member)

    def stop(self, intent: Intent | None = None) -> GroupEnding:
        """Stop every member, gracefully unless `intent` says otherwise.

        Concurrent calls share one run, and force overtakes grace.
        """
        self.send(stopping(intent))
        return self._outcome.result()

    def wait(self, *, stop_on_failure: bool = False) -> GroupEnding:
        """Wait until every child has ended, in nested groups too, and then stop any other member.

        With `stop_on_failure`, the first child that does not succeed stops the whole group.
        """
        with Uninterrupted():  # or a later wait would follow only some of the children
            waiting = self._waiting(stop_on_failure)
        with waiting as over:
            over.result()
            return self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._owner == os.getpid():
            leave(error, self.send, self._outcome.result)

    def _call_stop(self, member: Member, intent: Intent) -> Future[Any]:
        return in_thread(member.ended if isinstance(member, Child) else lambda: member.stop(intent))
