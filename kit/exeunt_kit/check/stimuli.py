"""The things that are done to a program. Each is done to a fresh copy, and at most once."""

import asyncio
import time
from dataclasses import dataclass
from typing import ClassVar

from ..catalogue.conformance import STDIO_KINDS
from ..verdicts import NotApplicable
from . import tree, web
from .conversation import Lsp, Refused, Rpc
from .launch import Ended, set_within
from .specimen import Specimen
from .subject import ExitRow, Subject
from .trial import Trial, duration, status_of

_UNDER_WAY = 0.2  # A request gives no sign that it has been taken up.
_LISTEN = 2.0


@dataclass(frozen=True)
class Stimulus:
    terminal: ClassVar[bool] = False
    needs_readiness: ClassVar[bool] = True
    warm: ClassVar[bool] = True

    def row(self, subject: Subject) -> ExitRow | None:
        """Return more arguments and environment for the program."""
        return None

    def child_orders(self, subject: Subject) -> list[str]:
        return []

    async def apply(self, specimen: Specimen) -> Trial:
        raise NotImplementedError


@dataclass(frozen=True)
class Signal(Stimulus):
    """A signal to the leader alone."""

    name: str

    async def apply(self, specimen: Specimen) -> Trial:
        trial = specimen.begin(f"sent {self.name} to {{leader}}, stdin held open")
        specimen.launch.send_signal(self.name)
        return await specimen.watch(trial, specimen.subject.deadlines.stop)


@dataclass(frozen=True)
class CtrlC(Stimulus):
    """One press at a real terminal, which signals the whole foreground group."""

    terminal = True

    async def apply(self, specimen: Specimen) -> Trial:
        trial = specimen.begin("pressed Ctrl-C once at the terminal of {leader}, stdin held open")
        specimen.launch.press_ctrl_c()
        return await specimen.watch(trial, specimen.subject.deadlines.stop)


@dataclass(frozen=True)
class LeaveAlone(Stimulus):
    """The control for a tool that was slow to heed a signal: would it have ended anyway?"""

    seconds: float

    async def apply(self, specimen: Specimen) -> Trial:
        return await specimen.watch(
            specimen.begin("left {leader} alone"), self.seconds, drain=False
        )


@dataclass(frozen=True)
class CloseStdin(Stimulus):
    def child_orders(self, subject: Subject) -> list[str]:
        return ["--reads"]

    async def apply(self, specimen: Specimen) -> Trial:
        when = ", after the warm-up calls" if self.warm and specimen.subject.warm_up else ""
        trial = specimen.begin(f"closed the stdin of {{leader}}{when}")
        specimen.launch.stdin.close()
        if specimen.child and specimen.child.said("no-stdin"):
            trial.shortfall = "its child's stdin was at an end from the start"
            return await specimen.watch(trial, 0)
        return await specimen.watch(trial, specimen.subject.eof_deadline)


@dataclass(frozen=True)
class CloseStdinAtOnce(CloseStdin):
    """Straight after the handshake, with no warm-up."""

    warm = False


@dataclass(frozen=True)
class ClientDies(Stimulus):
    async def apply(self, specimen: Specimen) -> Trial:
        trial = specimen.begin("closed both the stdin and the stdout of {leader}")
        specimen.launch.stdout.close()
        specimen.launch.stdin.close()
        return await specimen.watch(trial, specimen.subject.eof_deadline, drain=False)


@dataclass(frozen=True)
class BreakStdout(Stimulus):
    async def apply(self, specimen: Specimen) -> Trial:
        if isinstance(specimen.talk, Rpc):
            answer = specimen.talk.provoke_a_write()
            await asyncio.wait([answer], timeout=specimen.subject.deadlines.stop)
            if not answer.done():
                raise NotApplicable(
                    f"it ignores `{specimen.talk.question}`, so no write could fail"
                )
        asks = isinstance(specimen.talk, Rpc) or specimen.subject.warm_up
        then = " and sent a request" if asks else ""
        trial = specimen.begin(f"closed the stdout of {{leader}}{then}, stdin held open")
        specimen.launch.stdout.close()
        _provoke_a_write(specimen)
        return await specimen.watch(trial, specimen.subject.eof_deadline, drain=False)


@dataclass(frozen=True)
class Listen(Stimulus):
    """The control for `BreakStdout` where there is no protocol: would it have written at all?"""

    async def apply(self, specimen: Specimen) -> Trial:
        trial, wrote = specimen.begin("listened to {leader}"), asyncio.Event()
        specimen.launch.stdout.listeners.append(lambda _: wrote.set())
        _provoke_a_write(specimen)
        if not await set_within(wrote, seconds := min(_LISTEN, specimen.subject.eof_deadline)):
            raise NotApplicable(f"it wrote nothing in {duration(seconds)}, so no write could fail")
        return trial


@dataclass(frozen=True)
class LspExit(Stimulus):
    shutdown: bool

    async def apply(self, specimen: Specimen) -> Trial:
        talk, deadline = specimen.talk, specimen.subject.deadlines.stop
        assert isinstance(talk, Lsp)
        words = "`shutdown` and then `exit`" if self.shutdown else "`exit` with no `shutdown`"
        trial = specimen.begin(f"sent {words} to {{leader}}, stdin held open")
        try:
            if self.shutdown:
                async with asyncio.timeout(deadline):
                    await specimen.launch.while_alive(talk.peer.call("shutdown"))
            talk.peer.notify("exit")
        except (Ended, TimeoutError):
            trial.shortfall = "it never answered `shutdown`"
        return await specimen.watch(trial, deadline)


@dataclass(frozen=True)
class StopInFlight(Stimulus):
    """The declared slow request, and then the kind's orderly end: EOF, or the stop signal."""

    async def apply(self, specimen: Specimen) -> Trial:
        assert specimen.subject.slow_request
        answer = asyncio.create_task(specimen.talk.ask(specimen.subject.slow_request))
        try:
            return await self._interrupt(specimen, answer)
        finally:
            answer.cancel()
            await asyncio.gather(answer, return_exceptions=True)

    async def _interrupt(self, specimen: Specimen, answer: asyncio.Task[None]) -> Trial:
        subject, launch = specimen.subject, specimen.launch
        await asyncio.wait([answer], timeout=_UNDER_WAY)
        await tree.comes_to_rest(launch.members, 0, _UNDER_WAY)
        if answer.done():
            await specimen.expect("the slow request's answer", answer, time.monotonic() + 1)
            raise specimen.untested("and answered the slow request at once; it needs a slower one")
        if subject.kind in STDIO_KINDS:
            trial = specimen.begin("made the slow request, and closed the stdin of {leader}")
            launch.stdin.close()
        else:
            did = f"made the slow request, and sent {subject.stop_signal} to {{leader}}"
            trial = specimen.begin(did)
            launch.send_signal(subject.stop_signal)
        deadline = subject.eof_deadline if subject.kind in STDIO_KINDS else subject.deadlines.stop
        await specimen.watch(trial, deadline)
        await asyncio.wait([answer], timeout=_UNDER_WAY)  # It may be in a buffer yet.
        try:
            answer.result()
        except asyncio.InvalidStateError:
            trial.shortfall = "the request got no answer"
        except Refused as refusal:
            trial.shortfall = specimen.redact.line(str(refusal))
        except web.TooLong as problem:
            raise specimen.untested(f"but {problem}") from None
        return trial


@dataclass(frozen=True)
class RunToTheEnd(Stimulus):
    """For a program that is to end of its own accord."""

    needs_readiness = False

    async def _run(self, specimen: Specimen, did: str) -> Trial:
        began, launch = time.monotonic(), specimen.launch
        trial = Trial(specimen.name, did, seconds=specimen.subject.deadlines.ready)
        if await launch.ends_within(trial.seconds):
            assert launch.returncode is not None
            trial.status = status_of(launch.returncode)
            trial.seconds = max(0, launch.ended_at - began)
        trial.stderr = launch.stderr.last_lines(specimen.redact)
        return trial


@dataclass(frozen=True)
class ChildEnds(RunToTheEnd):
    """A wrapper's child ends with this code, or by this signal."""

    status: int | str

    def child_orders(self, subject: Subject) -> list[str]:
        return ["--ends", str(self.status)]

    async def apply(self, specimen: Specimen) -> Trial:
        assert specimen.child
        deadline = time.monotonic() + specimen.subject.deadlines.ready
        await specimen.expect("it to start its child", specimen.child.ready(), deadline)
        how = "exit" if isinstance(self.status, int) else "die of"
        return await self._run(specimen, f"had the child of {specimen.name} {how} {self.status}")


@dataclass(frozen=True)
class Provoke(RunToTheEnd):
    """A row of the declared exit table."""

    index: int

    def row(self, subject: Subject) -> ExitRow:
        return subject.exits[self.index]

    async def apply(self, specimen: Specimen) -> Trial:
        row, redact, stderr = self.row(specimen.subject), specimen.redact, specimen.launch.stderr
        extras = [*(f"{redact.shorten(name)} set" for name in row.env), redact.command(row.args)]
        given = " and ".join(filter(None, extras)) or "nothing added"
        found = asyncio.Event()
        if row.stderr:
            stderr.watch_for(row.stderr, found, earlier_too=True)
        specimen.launch.stdin.close()
        trial = await self._run(specimen, f"ran {specimen.name} with {given}, stdin closed")
        if row.stderr and not found.is_set():
            trial.shortfall = f"its stderr lacks {redact.line(row.stderr)!r}"
        elif row.status != 0 and not trial.stderr:
            trial.shortfall = "its stderr was empty"
        return trial


def _provoke_a_write(specimen: Specimen) -> None:
    if isinstance(specimen.talk, Rpc):
        specimen.talk.provoke_a_write()
    elif specimen.subject.warm_up:
        specimen.talk.send(specimen.subject.warm_up[-1])
