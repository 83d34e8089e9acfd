"""Closing a program's pipes."""

import asyncio
from dataclasses import dataclass, replace

from ...verdicts import NotApplicable
from ..copies.instance import Instance
from ..copies.trial import Trial, duration
from ..process.tracebacks import TracebackWatch
from ..protocols import Rpc
from ..subject import Subject
from ..waiting import until
from .base import Stimulus
from .situations import Fresh, MidRequest

_LISTEN = 2.0
_ROUNDS = 5  # enough requests that a server which races its EOF loses some every time
_LAST_ANSWERS = 0.2  # They may be in a buffer yet.


@dataclass(frozen=True)
class CloseStdin(Stimulus):
    needs_a_control = True

    def is_orderly(self, subject: Subject) -> bool:
        return True

    def variations(self, subject: Subject) -> list[Stimulus]:
        others: list[Stimulus] = []
        if subject.warm_up:
            others.append(replace(self, when=Fresh()))
        if subject.slow_request:
            others.append(replace(self, when=MidRequest()))
        elif issubclass(subject.protocol, Rpc):
            others.append(AskAndCloseStdin())
        return others

    def child_orders(self, subject: Subject) -> list[str]:
        return ["--reads"]

    async def apply(self, instance: Instance) -> Trial:
        warmed = ", after the warm-up calls" if self.when.warm and instance.subject.warm_up else ""
        trial = instance.begin(f"closed the stdin of {{leader}}{warmed}")
        instance.process.close_stdin()
        if instance.child and instance.child.events("no-stdin"):
            trial.shortfall = "its child's stdin was at an end from the start"
            return await instance.watch(trial, 0)
        return await instance.watch(trial, instance.subject.eof_deadline)


@dataclass(frozen=True)
class CloseStdinAgain(CloseStdin):
    """A second timing, since a busy machine can make any one end slow."""

    alone = True


@dataclass(frozen=True)
class AskAndCloseStdin(CloseStdin):
    """The protocol's own cheap requests, followed at once by EOF."""

    async def apply(self, instance: Instance) -> Trial:
        talk = instance.talk
        assert isinstance(talk, Rpc)
        tracebacks = TracebackWatch(instance.process.stderr)
        methods = await _those_answered(instance, talk, talk.cheap_methods)
        logs_them = tracebacks.found
        if not methods:
            raise NotApplicable("it ignores unknown requests, and declares no slow request")
        names = " and ".join(f"`{method}`" for method in methods)
        trial = instance.begin(f"sent {names} to {{leader}}, and at once closed its stdin")
        answers = [talk.call(method) for _ in range(_ROUNDS) for method in methods]
        instance.process.close_stdin()
        await instance.watch(trial, instance.subject.eof_deadline)
        if logs_them:  # as it would without the EOF
            trial.traceback = False
        if lost := (await asyncio.wait(answers, timeout=_LAST_ANSWERS))[1]:
            trial.shortfall = f"{len(lost)} of {len(answers)} requests got no answer"
        return trial


@dataclass(frozen=True)
class ClientDies(Stimulus):
    needs_a_control = True

    def variations(self, subject: Subject) -> list[Stimulus]:
        return [replace(self, when=MidRequest())] if subject.slow_request else []

    async def apply(self, instance: Instance) -> Trial:
        trial = instance.begin("closed the stdin, stdout and stderr of {leader}")
        await instance.process.stdout.close()
        await instance.process.stderr.close()
        instance.process.close_stdin()
        return await instance.watch(trial, instance.subject.eof_deadline)


@dataclass(frozen=True)
class BreakStdout(Stimulus):
    needs_a_control = True
    rank = 1

    async def apply(self, instance: Instance) -> Trial:
        talk = instance.talk
        if isinstance(talk, Rpc) and not await _those_answered(instance, talk, [talk.question]):
            raise NotApplicable(f"it ignores `{talk.question}`, so no write could fail")
        then = " and sent a request" if isinstance(talk, Rpc) or instance.subject.warm_up else ""
        trial = instance.begin(f"closed the stdout of {{leader}}{then}, stdin held open")
        await instance.process.stdout.close()
        _provoke_a_write(instance)
        return await instance.watch(trial, instance.subject.eof_deadline)


@dataclass(frozen=True)
class Listen(Stimulus):
    """The control for `BreakStdout` where there is no protocol: would it have written at all?"""

    async def apply(self, instance: Instance) -> Trial:
        trial, stdout = instance.begin("listened to {leader}"), instance.process.stdout
        earlier, seconds = stdout.total, min(_LISTEN, instance.subject.eof_deadline)
        _provoke_a_write(instance)
        if not await until(lambda: stdout.total > earlier, seconds):
            raise NotApplicable(f"it wrote nothing in {duration(seconds)}, so no write could fail")
        return trial


async def _those_answered(instance: Instance, talk: Rpc, methods: list[str]) -> list[str]:
    """A request that it ignores at the best of times cannot be held against it."""
    answers = {method: talk.call(method) for method in methods}
    await asyncio.wait(answers.values(), timeout=instance.subject.deadlines.stop)
    return [method for method, answer in answers.items() if answer.done()]


def _provoke_a_write(instance: Instance) -> None:
    if isinstance(instance.talk, Rpc):
        instance.talk.call(instance.talk.question)
    elif instance.subject.warm_up:
        instance.talk.send(instance.places.fill_request(instance.subject.warm_up[-1], None))
