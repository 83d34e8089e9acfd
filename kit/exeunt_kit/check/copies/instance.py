"""One copy of a subject: started, brought to readiness, and watched as it ends."""

import asyncio
import contextlib
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Sequence

import exeunt
from exeunt._owner.readiness import accepts

from ... import processes
from ...processes import LiveProcess
from ...report.redaction import Redactor
from ...report.secret_parts import secrets_of_command
from ...verdicts import Untested
from ..process import tree
from ..process.activity import activities
from ..process.observed import Ended, ObservedProcess, TerminalUse, observe
from ..process.runtimes import runtimes_of
from ..process.tracebacks import TracebackWatch
from ..protocols import Conversation, Refused
from ..sections import ExitRow, Request
from ..subject import Subject
from ..waiting import until
from .cleanup import CleanupWatch
from .client_server import ClientServer
from .commands import Commands
from .places import Places, Setting
from .readiness import Lessons, Signs, rest_after_a_sign, rest_with_no_sign
from .trial import Trial, duration, ending, quoted, status_of
from .wrapper_child import WrapperChild

_LAST_GRACE = 1.0  # after the verdict, so that a program may still remove its lock files
_PORT_LAG = 1.0  # for workers that end together with their leader


class Instance:
    process: ObservedProcess
    talk: Conversation

    def __init__(
        self,
        subject: Subject,
        setting: Setting,
        places: Places,
        lessons: Lessons,
        row: ExitRow | None,
        child_orders: Sequence[str],
    ) -> None:
        self.subject, self.places, self._lessons = subject, places, lessons
        self.drain = subject.deadlines.drain
        given = {"wrapper": WrapperChild, "client": ClientServer}.get(subject.role)
        self.child = given(places, child_orders) if given else None
        args, env = (row.args, row.env) if row else ((), {})
        self.argv = [places.fill(word) for word in (*subject.command, *args)]
        self.cwd = (setting.cwd / places.fill(str(subject.cwd or "."))).resolve()
        declared = {name: places.fill(value) for name, value in {**subject.env, **env}.items()}
        self._env = {**setting.env, "PWD": str(self.cwd), **declared}
        hidden = [*secrets_of_command(self.argv), *subject.secret_headers, subject.env, declared]
        self.redact = Redactor(setting.env, *hidden)
        self.redact.abbreviate(str(places.tmp), "{tmp}")
        if self.child:
            for text in (str(places.server or places.child), " ".join(self.child.argv)):
                self.redact.abbreviate(text, f"{{{self.child.name}}}")
        self.name = self.redact.basename(self.argv[0])
        self.commands = Commands(self.cwd, self._env)
        self.started_at = self.stimulated_at = 0.0
        self._start_up = self._handled_for = 0.0
        self._before: list[LiveProcess] = []
        self._ports: set[int] = set()
        self._tracebacks: TracebackWatch | None = None

    def is_starting(self) -> bool:
        return not self.stimulated_at

    @property
    def has_ended(self) -> bool:
        return bool(self.started_at) and self.process.returncode is not None

    @contextlib.asynccontextmanager
    async def running(self, terminal: TerminalUse) -> AsyncIterator[None]:
        grace = min(_LAST_GRACE, self.subject.deadlines.stop)
        stop = exeunt.StopPlan(eof=0, grace=grace, linger=0, scope="tree")
        starting = observe(self.argv, cwd=self.cwd, env=self._env, terminal=terminal, stop=stop)
        async with contextlib.AsyncExitStack() as stack:
            try:
                self._signs = Signs(self.subject, self.places, self.cwd)
                self.process = await stack.enter_async_context(starting)
            except OSError as error:
                raise Untested(f"it could not be started: {self.redact.line(str(error))}") from None
            self.started_at, self._own_port = time.monotonic(), self._signs.port
            self.talk = self.subject.protocol(self.process, self._lessons.dialect)
            self.talk.web.headers = self.subject.headers
            stack.callback(self.talk.close)
            yield

    async def wait_for_signs(self) -> bool:
        """Wait for every sign of readiness, and return whether it has any."""
        deadline = time.monotonic() + self.subject.deadlines.ready
        if self._signs.exist:
            await self.expect(None, self._signs.wait(self.process), deadline)
        self.talk.web.port = self._signs.port
        if self.child:
            await self.expect(f"it to start its {self.child.name}", self.child.ready(), deadline)
        if self.talk.handshake:
            await self.expect(self.talk.handshake, self.talk.shake_hands(self.cwd), deadline)
        return bool(self._signs.exist or self.child or self.talk.handshake)

    async def handler_installed(self) -> float:
        """Wait until the leader has taken its stop signal over, and return when that was."""
        number = signal.Signals[self.subject.stop_signal]
        await until(lambda: processes.has_taken_over(self.process.pid, number))
        return time.monotonic()

    async def get_ready(self, *, warm: bool) -> None:
        installed = asyncio.create_task(self.handler_installed())
        try:
            signs = await self.wait_for_signs()
        finally:
            installed.cancel()
        if signs:
            self._start_up = time.monotonic() - self.started_at
        if signs and installed.done():
            self._handled_for = time.monotonic() - installed.result()
        warm_up = self.subject.warm_up if warm else ()
        for number, request in enumerate(warm_up, 1):
            await self.expect(f"the answer to warm-up call {number}", self.ask(request))
        if signs or warm_up:
            bare = self._signs.only_a_port and not self.talk.handshake
            await rest_after_a_sign(self.process, bare_port=bare)
        else:
            await rest_with_no_sign(self.process, self.subject, self._lessons)

    async def ask(self, request: Request) -> None:
        """Make a declared request and wait for all of its answer, or raise `Refused`."""
        request = self.places.fill_request(request, self.talk.web.port)
        await (self.commands.run(request.command) if request.command else self.talk.ask(request))

    async def expect(
        self, what: str | None, awaitable: Awaitable[object], deadline: float | None = None
    ) -> None:
        """Wait for something without which there can be no trial. `deadline` is a point in time.

        With no `what`, it is a declared sign of readiness.
        """
        deadline = deadline or time.monotonic() + self.subject.deadlines.ready

        def awaited() -> str:
            return what or self.redact.line(self._signs.missing)

        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await self.process.while_alive(awaitable)
        except Ended:
            await self.process.ends_within(0)
            raise self.untested(f"while waiting for {awaited()}") from None
        except TimeoutError:
            limit = duration(self.subject.deadlines.ready)
            raise self.untested(
                f"after {limit} (deadlines.ready) of waiting for {awaited()}"
            ) from None
        except Refused as refusal:
            problem = self.redact.line(str(refusal))
            raise self.untested(f"but in place of {awaited()}, {problem}") from None

    def untested(self, when: str) -> Untested:
        """Say what has become of the program, and show what it printed."""
        returncode, members = self.process.returncode, self.process.members()
        state = "was running" if returncode is None else ending(status_of(returncode))
        lines = [f"{self.name} {state} {when}"]
        if members and returncode is not None:
            lines += ["it left this running; a daemon is checked in the foreground:"]
            lines += tree.draw(members, self.redact)
        lines += quoted(self.process.stdout.last_lines(self.redact)[-3:], "stdout")
        lines += quoted(self.process.stderr.last_lines(self.redact)) or ["its stderr was empty"]
        return Untested("\n".join(lines))

    def begin(self, did: str) -> Trial:
        """Note how things stand. Call this just before the stimulus."""
        self._before = self.process.members()
        self._ports = tree.listeners(self._before) if self.subject.role == "service" else set()
        if self.process.returncode is not None:
            raise self.untested("before it was told to; give it work that lasts")
        self._tracebacks = TracebackWatch(self.process.stderr)
        if self.subject.cleans_up:
            self._cleanup = CleanupWatch(self.subject.cleans_up, self.places, self.cwd)
        self.stimulated_at = time.monotonic()
        did = did.replace("{leader}", f"{self.name} (pid {self.process.pid})")
        return Trial(
            self.name,
            did,
            age=self.stimulated_at - self.started_at,
            before=tree.draw(self._before, self.redact),
            runtimes=runtimes_of(self.process.pid, self._before),
            start_up=self._start_up,
            handled_for=self._handled_for,
            places=self.places,
        )

    async def watch(self, trial: Trial, deadline: float, *, drain: bool = True) -> Trial:
        """Fill in what follows the stimulus."""
        if await self.process.ends_within(self.stimulated_at + deadline - time.monotonic()):
            assert self.process.returncode is not None
            trial.status, trial.ended_at = status_of(self.process.returncode), self.process.ended_at
            trial.seconds = max(0, trial.ended_at - self.stimulated_at)
            trial.drain = self.drain if drain else 0
            left = await self._let_the_rest_follow(trial)
            if left and self.subject.role == "stdio" and self.process.stdin_is_open:
                self.process.close_stdin()
                trial.left_on_eof = not await self.process.left_after(max(self.drain, 1))
            if self.process.terminal:
                trial.terminal_changes = self.process.terminal.changes()
        else:
            trial.seconds, left = deadline, self.process.members()
            trial.busy = not await tree.comes_to_rest(self.process.members, 0.04, 0.2)
        doing = await activities(left, self.process.stdin_inode)
        trial.after = tree.draw(left, self.redact, self._before, doing)
        trial.stderr = self.process.stderr.last_lines(self.redact)
        trial.traceback = bool(self._tracebacks and self._tracebacks.found)
        if self.child:
            trial.child_events = [e for e in self.child.events() if e.at >= self.stimulated_at]
        return trial

    async def review_cleanup(self, trial: Trial) -> None:
        trial.files = self.places.files()
        if self.subject.cleans_up:
            trial.cleanup = await self._cleanup.review(self.commands, self.subject.deadlines.ready)
            trial.cleanup.problems = [*map(self.redact.line, trial.cleanup.problems)]

    async def _let_the_rest_follow(self, trial: Trial) -> list[LiveProcess]:
        """Return what is left. The ports are needed sooner, by whoever restarts the program."""
        lag, began = min(trial.drain, _PORT_LAG), time.monotonic()
        left = await self.process.left_after(lag)
        held = self._ports & tree.listeners(left)
        if left:
            left = await self.process.left_after(trial.drain - lag)
        trial.outlived_by = time.monotonic() - began
        # Its own port may be held from outside the tree, by a container for one. This comes last,
        # because a connection may wake a worker, which then finds that its leader has gone.
        if self._own_port is not None:
            if await asyncio.to_thread(accepts, self._own_port):
                held.add(self._own_port)
        trial.held_ports, trial.had_ports = sorted(held), bool(self._ports or self._own_port)
        return left
